import os
import shutil
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import dagster as dg
import pytest
import yaml

from crowd_pipeline.defs import build_definitions
from crowd_pipeline.defs.own_instance.history import quick_history
from crowd_pipeline.defs.own_instance.instance import open_instance
from crowd_pipeline.lake import import_frames, latest_result, refresh
from crowd_pipeline.pipeline import STAGES
from crowd_pipeline_tests import programs
from crowd_pipeline_tests.lakes import command, crowd, csv

MAJORITY = 'method = "majority"'


class Daemon:
    """Ticks the sensor and the schedule as Dagster's daemon does, and runs what they ask for."""

    def __init__(self, lake, instance):
        self.defs, self.instance, self.cursor = build_definitions(lake), instance, None
        self.failures = []

    def look(self):
        context = dg.build_sensor_context(
            self.instance, self.cursor, definitions=self.defs, instance_ref=self.instance.get_ref()
        )
        tick = self.defs.resolve_sensor_def("crowd_raw_files").evaluate_tick(context)
        self.cursor = tick.cursor
        for request in tick.dynamic_partitions_requests:
            if isinstance(request, dg.AddDynamicPartitionsRequest):
                self.instance.add_dynamic_partitions(request.partitions_def_name, request.partition_keys)
            else:
                for key in request.partition_keys:
                    self.instance.delete_dynamic_partition(request.partitions_def_name, key)
        return self._run(tick)

    def night(self):
        context = dg.build_schedule_context(self.instance, repository_def=self.defs.get_repository_def())
        return self._run(self.defs.resolve_schedule_def("crowd_nightly").evaluate_tick(context))

    def _run(self, tick):
        job, succeeded = self.defs.resolve_job_def("crowd_correct_labels"), {}
        for request in tick.run_requests or ():
            key, in_memory = request.partition_key, dg.DagsterInstance.ephemeral()
            assert self.instance.has_dynamic_partition("crowd_datasets", key)
            in_memory.add_dynamic_partitions("crowd_datasets", [key])
            self.last = run = job.execute_in_process(
                instance=in_memory,
                partition_key=key,
                asset_selection=request.asset_selection,
                raise_on_error=False,
            )
            tags = {**run.dagster_run.tags, **request.tags}
            self.instance.add_run(dg.DagsterRun(job.name, tags=tags, status=run.dagster_run.status))
            succeeded[key] = run.success
            self.failures += [
                event.step_failure_data.error.message for event in run.get_step_failure_events()
            ][:1]
        return succeeded


@pytest.fixture
def daemon(lake):
    with quick_history(lake.dagster_home), open_instance(lake) as instance:
        yield Daemon(lake, instance)


def test_the_workspace_loads_with_its_automation_on(lake, monkeypatch):
    monkeypatch.setenv("CROWD_PIPELINE_LAKE", lake.url)
    workspace = yaml.safe_load((Path(__file__).parents[2] / "workspace.yaml").read_text())
    defs = import_module(workspace["load_from"][0]["python_module"]["module_name"]).defs
    dg.Definitions.validate_loadable(defs)
    assert {each.default_status.value for each in (*defs.sensors, *defs.schedules)} == {"RUNNING"}


def test_the_sensor_waits_until_a_dropped_dataset_is_completely_written(lake, daemon):
    folder = crowd().save(lake.raw("pets"), MAJORITY)
    assert daemon.look() == {}
    csv(folder / "annotations-2.csv", "new,dee,cat")
    assert daemon.look() == {}
    (folder / "gold.csv.part").write_text("item,la")
    assert (daemon.look(), daemon.look()) == ({}, {})
    (folder / "gold.csv.part").unlink()
    assert (daemon.look(), daemon.look()) == ({}, {"pets__observed": True})
    assert (daemon.look(), daemon.look()) == ({}, {})


def test_the_sensor_repeats_nothing_that_run_has_done_or_tried(lake, tmp_path):
    command(lake, "run", crowd().save(tmp_path / "pets", MAJORITY))
    command(lake, "run", crowd().save(tmp_path / "held", f"{MAJORITY}\nmin_accuracy = 1"), status=1)
    with quick_history(lake.dagster_home), open_instance(lake) as instance:
        daemon = Daemon(lake, instance)
        assert (daemon.look(), daemon.look()) == ({}, {})
        command(lake, "add", "pets", csv(tmp_path / "more.csv", "new,dee,cat"))
        assert (daemon.look(), daemon.look()) == ({}, {"pets__observed": True})


def test_the_night_reruns_what_changed_in_inputs_settings_or_code(lake, daemon, monkeypatch):
    folders = {name: crowd().save(lake.raw(name), MAJORITY) for name in "abc"}
    assert daemon.night() == {f"{name}__observed": True for name in "abc"}
    assert daemon.night() == {}
    csv(folders["a"] / "annotations-2.csv", "new,dee,cat")
    (folders["b"] / "dataset.toml").write_text(f"[settings]\n{MAJORITY}\nseed = 1")
    assert list(daemon.night()) == ["a__observed", "b__observed"]
    monkeypatch.setitem(STAGES, "review_queue", replace(STAGES["review_queue"], version=99))
    assert len(daemon.night()) == 3


def test_broken_datasets_fail_alone_at_night(lake, daemon):
    crowd().save(lake.raw("bad-config"), "epochs = ")
    csv(lake.raw("bad-votes") / "annotations.csv", "a,b", header="p,q")
    crowd().save(lake.root / "raw" / "bad name", MAJORITY)
    lake.raw("empty").mkdir()
    crowd().save(lake.raw("good"), MAJORITY)
    expected = {"bad-config__observed": False, "bad-votes__observed": False, "good__observed": True}
    assert daemon.night() == expected


@pytest.mark.parametrize("stray", ["week2.csv", "notes.tmp", "gold.csv.part"])
def test_a_file_that_is_not_read_fails_the_run_by_its_name(lake, daemon, stray):
    folder = crowd().save(lake.raw("pets"), MAJORITY)
    (folder / "README.md").write_text("Pets.")
    refresh(lake, "pets")
    os.utime(csv(folder / stray, "new,dee,cat"), (0, 0))
    assert (daemon.look(), daemon.look()) == ({}, {"pets__observed": False})
    assert daemon.night() == {"pets__observed": False}
    assert [stray in message for message in daemon.failures] == [True, True]
    assert daemon.look() == {}
    (folder / stray).unlink()
    assert [daemon.look() for _ in range(3)] == [{}, {"pets__observed": True}, {}]


def test_a_dataset_that_is_as_it_was_before_a_failure_runs_again(lake, daemon):
    folder = crowd().save(lake.raw("pets"), MAJORITY)
    assert daemon.night() == {"pets__observed": True}
    bad = csv(folder / "annotations-2.csv", "a,b", header="p,q")
    assert [daemon.look() for _ in range(3)] == [{}, {"pets__observed": False}, {}]
    bad.unlink()
    assert [daemon.look() for _ in range(3)] == [{}, {"pets__observed": True}, {}]


def test_a_result_of_a_job_or_the_desk_gets_its_report(lake, daemon):
    crowd().save(lake.raw("pets"), MAJORITY)
    result = refresh(lake, "pets")
    assert [daemon.look() for _ in range(3)] == [{}, {"pets__observed": True}, {}]
    assert result.report.exists()
    assert latest_result(lake, "pets").id == result.id


def test_a_rollback_is_shown_once_and_stands_until_the_inputs_change(lake, daemon, monkeypatch):
    folder = crowd().save(lake.raw("pets"), MAJORITY)
    refresh(lake, "pets")
    csv(folder / "annotations-2.csv", "new,dee,cat")
    assert daemon.night() == {"pets__observed": True}
    command(lake, "rollback", "pets", 1)
    restored = latest_result(lake, "pets")
    assert [daemon.look() for _ in range(3)] == [{}, {"pets__observed": True}, {}]
    (shown,) = (event.materialization for event in daemon.last.get_asset_materialization_events())
    assert (shown.tags["dagster/data_version"], shown.metadata["dagster/row_count"].value) == (
        restored.id,
        60,
    )

    monkeypatch.setitem(STAGES, "review_queue", replace(STAGES["review_queue"], version=99))
    assert (daemon.night(), daemon.look(), daemon.look()) == ({}, {}, {})
    csv(folder / "annotations-3.csv", "newer,dee,cat")
    assert (daemon.look(), daemon.look()) == ({}, {"pets__observed": True})
    assert latest_result(lake, "pets").summary["items"] == 62


def test_the_partitions_follow_the_datasets(lake, daemon):
    def partitions():
        daemon.cursor = None
        daemon.look()
        return sorted(daemon.instance.get_dynamic_partitions("crowd_datasets"))

    import_frames(lake, "simulated", source="me", truth=crowd().truth)
    folder = crowd().save(lake.raw("pets"), MAJORITY)
    daemon.instance.add_dynamic_partitions("crowd_datasets", ["pets__bias"])
    with (lake.raw("simulated") / "dataset.toml").open("a") as config:
        config.write("typo = ")
    assert partitions() == ["pets__bias", "pets__observed", "simulated__bias", "simulated__gaussian"]
    shutil.rmtree(folder)
    assert partitions() == ["simulated__bias", "simulated__gaussian"]


def test_a_dataset_that_waits_for_its_first_vote_needs_no_run(lake, daemon):
    import_frames(lake, "inbox", source="me", features=crowd().features, classes=["cat", "dog"])
    assert (daemon.look(), daemon.look(), daemon.night()) == ({}, {}, {})


EVERY_MINUTE = """
import dagster as dg
from crowd_pipeline.defs import automation, build_definitions

automation.NIGHTLY = "* * * * *"
ours = build_definitions()
defs = dg.Definitions(ours.assets, ours.schedules, jobs=ours.jobs, resources=ours.resources)
"""


def test_the_real_daemon_fires_the_schedule_by_the_clock(lake, tmp_path, monkeypatch):
    crowd().save(lake.raw("pets"), MAJORITY)
    (tmp_path / "every_minute.py").write_text(EVERY_MINUTE)
    monkeypatch.setenv("CROWD_PIPELINE_LAKE", lake.url)
    monkeypatch.setenv("DAGSTER_HOME", str(lake.dagster_home))
    daemon = [sys.executable, "-m", "dagster._daemon", "run", "-f", "every_minute.py", "-a", "defs"]
    with open_instance(lake) as instance, programs.serve(daemon, cwd=tmp_path):
        finished = programs.wait_for(lambda: [run for run in instance.get_runs() if run.is_finished], 300)
    assert (finished[0].is_success, finished[0].tags["dagster/schedule_name"]) == (True, "crowd_nightly")
    assert latest_result(lake, "pets").report.exists()


def test_votes_under_another_name_or_outside_a_folder_are_not_passed_over(lake, daemon):
    dropped = csv(lake.raw("pets") / "votes.csv", "a,ann,cat")
    assert (daemon.look(), daemon.look()) == ({}, {"pets__observed": False})
    assert "rename it to annotations-votes.csv" in daemon.failures[0]
    dropped.rename(lake.root / "raw" / "votes.csv")
    with pytest.raises(dg.DagsterError) as failure:
        daemon.night()
    assert "raw/votes.csv is not read" in str(failure.value.__cause__)
