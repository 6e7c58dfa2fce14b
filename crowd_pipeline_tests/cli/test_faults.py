"""After each fault every table is whole, the last good result can be read, and the next run works."""

import errno
import json
import multiprocessing
import os
import resource
import signal
from pathlib import Path

import dagster as dg
import pyarrow.parquet as pq
import pytest

from crowd_pipeline import CrowdPipelineError, load_labels
from crowd_pipeline.defs.own_instance.instance import end_dead_runs, open_instance
from crowd_pipeline.defs.resources import lock_tags
from crowd_pipeline.lake import Lake, dataset_names, latest_result, refresh, result_history
from crowd_pipeline.lake.results import build
from crowd_pipeline.pipeline import STAGES
from crowd_pipeline_tests.lakes import command, contents, crowd, csv

processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(
    [__name__, "crowd_pipeline.defs.own_instance.local", "crowd_pipeline.cli.runs.running"]
)


@pytest.fixture
def source(lake, tmp_path):
    """A folder that has been run once, and has had a vote added since."""
    folder = crowd().save(tmp_path / "pets", 'method = "majority"')
    command(lake, "run", folder)
    with (folder / "annotations.csv").open("a") as votes:
        votes.write("new,dee,cat\n")
    return folder


def items(lake):
    for path in lake.root.rglob("*.parquet"):
        pq.read_table(path)
    return len(load_labels("pets", lake=lake).labels)


def unfinished_runs(lake):
    with open_instance(lake) as instance:
        return [run for run in instance.get_runs() if not run.is_finished]


def start(target, *arguments):
    process = processes.Process(target=target, args=arguments)
    process.start()
    return process


def exit_code(process):
    process.join(300)
    process.kill()
    return process.exitcode


def run(url, source):
    command(Lake.open(url), "run", source)


def run_until_killed(url, source, deaths):
    """Die with a file written but not yet in its place: the first of a kind that `deaths` does not list."""
    rename = Path.replace

    def die_or_rename(draft, final):
        top, _, rest = str(final.relative_to(url)).partition("/")
        kind = {
            "raw": final.name.partition(".")[0],
            "derived": rest.partition("/")[0],
            "results": "manifest",
        }.get(top)
        if kind and kind not in deaths.read_text().split():
            deaths.write_text(f"{deaths.read_text()} {kind}")
            os.kill(os.getpid(), signal.SIGKILL)
        return rename(draft, final)

    Path.replace = die_or_rename
    run(url, source)


def run_with_little_room(url, source, room):
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    assert "Error: " in command(Lake.open(url), "run", source, status=1)


def test_a_kill_at_each_write_of_an_import_and_a_run(lake, source, tmp_path):
    (deaths := tmp_path / "deaths").touch()
    while (code := exit_code(start(run_until_killed, lake.url, source, deaths))) == -signal.SIGKILL:
        assert items(lake) == (61 if "quality_report" in deaths.read_text() else 60)  # It is written last.
    writes = {"annotations", "dataset", *STAGES, "quality_report", "label_changes", "manifest"}
    assert set(deaths.read_text().split()) == writes
    assert (code, items(lake), unfinished_runs(lake)) == (0, 61, [])
    assert not list(lake.root.rglob("*.unfinished"))


def test_a_killed_first_import_leaves_no_dataset(lake, tmp_path):
    folder = crowd().save(tmp_path / "pets", 'method = "majority"')
    (deaths := tmp_path / "deaths").write_text("annotations features truth")
    assert exit_code(start(run_until_killed, lake.url, folder, deaths)) == -signal.SIGKILL
    assert "holds no votes" in command(lake, "run", "pets", status=1)
    command(lake, "run", folder)
    assert items(lake) == 60


def test_only_a_run_whose_own_lock_is_free_is_taken_for_dead(lake):
    with dg.DagsterInstance.ephemeral() as instance:
        for run_id in ("first", "retry"):
            instance.add_run(dg.DagsterRun("job", run_id, tags=lock_tags(lake, "pets__observed", "first")))
        with lake.lock("pets__observed"):
            end_dead_runs(instance, lake)
        assert not instance.get_run_by_id("first").is_finished
        end_dead_runs(instance, lake)
        assert [run.run_id for run in instance.get_runs() if run.is_failure] == ["first"]


@pytest.mark.parametrize("writes", [0, 3, 9])
def test_a_disk_that_fills_up(lake, source, monkeypatch, writes):
    room = iter(range(writes))

    def sync(descriptor):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", sync)
        assert "No space left" in command(lake, "run", source, status=1)
    assert items(lake) == 60
    command(lake, "run", source)
    assert (items(lake), unfinished_runs(lake)) == (61, [])


@pytest.mark.parametrize("room", [1_000, 30_000, 150_000])
def test_a_disk_with_no_room_for_a_table_or_for_the_history_of_runs(lake, source, room):
    assert exit_code(start(run_with_little_room, lake.url, source, room)) == 0
    assert items(lake) == 60
    command(lake, "run", source)
    assert (items(lake), unfinished_runs(lake)) == (61, [])


def test_truncated_tables_are_named_and_rebuilt(lake, source):
    command(lake, "run", source)
    labels = load_labels("pets", lake=lake).labels
    for name in STAGES:
        for path in lake.derived(name, latest_result(lake, "pets").partition).rglob("*.parquet"):
            if latest_result(lake, "pets").manifest.tables[name] in str(path):
                path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(CrowdPipelineError, match="corrected_labels of pets__observed is damaged"):
        load_labels("pets", lake=lake)
    command(lake, "run", "pets")
    assert load_labels("pets", lake=lake).labels.equals(labels)


@pytest.mark.parametrize("state", ["is missing", "has changed"])
def test_a_missing_or_changed_raw_file_is_named_and_can_be_imported_again(lake, source, state):
    (copy,) = lake.raw("pets").glob("features*")
    copy.unlink() if state == "is missing" else copy.write_text("edited")
    assert f"{copy} {state}" in command(lake, "run", "pets", status=1)
    assert items(lake) == 60
    command(lake, "run", source)
    assert items(lake) == 61
    assert (b"edited" in contents(lake.raw("pets")).values()) == (state == "has changed")


def test_three_first_runs_of_one_partition_at_once_publish_one_result(lake, tmp_path):
    folder = crowd().save(tmp_path / "pets", 'method = "dawid-skene"')
    assert [exit_code(each) for each in [start(run, lake.url, folder) for _ in range(3)]] == [0, 0, 0]
    assert (items(lake), len(result_history(lake, "pets")), unfinished_runs(lake)) == (60, 1, [])


def test_votes_added_during_a_run_are_left_for_the_next(lake, source, tmp_path, monkeypatch):
    compute = build.compute

    def interrupted(name, *arguments):
        if name == "aggregated_labels":
            command(lake, "add", "pets", csv(tmp_path / "late.csv", "late,dee,cat"))
        return compute(name, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(build, "compute", interrupted)
        command(lake, "run", source)
    assert items(lake) == 61
    assert "late.csv" not in json.dumps(latest_result(lake, "pets").manifest.inputs)
    refresh(lake, "pets")
    assert items(lake) == 62


def test_a_lake_from_a_newer_version_is_refused_untouched(lake, source):
    (lake.root / "lake.json").write_text('{"format": 99}')
    before = contents(lake.root)
    for arguments in (["run", source], ["add", "pets", source / "annotations.csv"], ["demo"], ["ui"]):
        assert "newer crowd-pipeline" in command(lake, *arguments, status=1)
    with pytest.raises(CrowdPipelineError, match="newer"):
        load_labels("pets", lake=lake.url)
    assert contents(lake.root) == before
    assert dataset_names(lake) == ["pets"]
