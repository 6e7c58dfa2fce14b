"""A `run` with nothing to do."""

import shutil
import subprocess
import sys
import time

import pytest

from crowd_pipeline.campaign import Campaign, JobSpec
from crowd_pipeline.cli.runs.last_run import LastRun
from crowd_pipeline.lake import ban_worker, import_source, latest_result, refresh
from crowd_pipeline_tests.campaign.shop import work
from crowd_pipeline_tests.lakes import command, crowd, csv


@pytest.fixture
def source(lake, tmp_path):
    """A dataset that is up to date, report and all."""
    source = crowd().save(tmp_path / "pets", 'method = "majority"')
    import_source(lake, str(source))
    report = refresh(lake, "pets").report
    report.parent.mkdir(parents=True)
    report.write_text("A report.")
    time.sleep(0.05)
    return source


def loaded_by(*arguments):
    script = (
        "import sys, atexit; atexit.register(lambda: print(*sys.modules)); "
        "import crowd_pipeline.cli as cli; cli.main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, *map(str, arguments)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    *said, modules = done.stdout.splitlines()
    return said, set(modules.split())


def test_it_loads_no_dagster_and_the_next_time_no_pandas(lake, source):
    (first, some), (second, few) = (loaded_by("run", source, "--lake", lake.url) for _ in range(2))
    assert first == second
    assert any("None since the result" in line for line in first)
    assert not some & {"dagster", "torch", "sklearn", "sqlalchemy", "alembic"}
    assert not few & {"pandas", "scipy", "pydantic"}


def answer_a_job(lake, source):
    campaign = Campaign(lake)
    job = campaign.launch(campaign.plan(JobSpec(dataset="pets", kind="label", size=1, answers=1))).name
    command(lake, "run", source)
    work(campaign, job, "eve", lambda item, proposed: "cat")


CHANGES = {
    "an edit of the same size": lambda lake, source: (source / "annotations.csv").write_text(
        (source / "annotations.csv").read_text().replace("cat", "dog", 1)
    ),
    "a new file in the source": lambda lake, source: csv(source / "annotations-2.csv", "i000,dee,cat"),
    "a dropped file": lambda lake, source: csv(lake.raw("pets") / "annotations-2.csv", "i000,dee,cat"),
    "a ban": lambda lake, source: ban_worker(lake, "pets", "bo"),
    "an answer": answer_a_job,
    "a damaged table": lambda lake, source: (
        latest_result(lake, "pets").file("worker_quality").path.write_text("")
    ),
    "a deleted result": lambda lake, source: shutil.rmtree(lake.root / "results"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_any_change_brings_a_real_run(lake, source, change):
    last_run = LastRun(["run", str(source), "--lake", lake.url])
    command(lake, "run", source)
    assert last_run.recall()
    CHANGES[change](lake, source)
    assert last_run.recall() is None


def test_an_output_is_written_again_only_once_it_is_touched(lake, source, tmp_path):
    out = tmp_path / "labels.csv"
    arguments = ("run", source, "--out", out, "--lake", lake.url)
    (first, _), labels, (second, few) = loaded_by(*arguments), out.read_bytes(), loaded_by(*arguments)
    assert first == second
    assert "pandas" not in few
    out.unlink()
    command(lake, *arguments[:-2])
    assert out.read_bytes() == labels


def test_nothing_is_remembered_outside_the_lake(lake, source, tmp_path, monkeypatch):
    """An erasure would not find it there."""
    (elsewhere := tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(elsewhere)
    loaded_by("run", source, "--lake", f"file://{lake.url}")
    assert list(elsewhere.iterdir()) == []
