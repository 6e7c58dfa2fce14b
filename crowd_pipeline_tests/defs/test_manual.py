"""The examples of docs/assets.md work as they are printed."""

import re
from pathlib import Path

import dagster as dg
import httpx

from crowd_pipeline.defs.instance import open_instance
from crowd_pipeline_tests.lakes import command, crowd


def example(words):
    manual = (Path(__file__).parents[2] / "docs" / "assets.md").read_text()
    (code,) = (block for block in re.findall(r"```python\n(.*?)```", manual, re.DOTALL) if words in block)
    exec(code, names := {})
    return names


def test_testing_an_asset_alone(tmp_path):
    example("def test_aggregated_labels")["test_aggregated_labels"](tmp_path)
    assert len(list((tmp_path / "derived" / "aggregated_labels").rglob("*.parquet"))) == 1


def test_a_host_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    job = example("ticket_votes")["defs"].resolve_implicit_global_asset_job_def()
    assert job.execute_in_process().output_for_node("model") == 2


def test_an_alert_names_the_partition_and_the_gate(lake, tmp_path, monkeypatch):
    sent = []

    def post(url, json):
        sent.append(json["text"])
        return httpx.Response(200, request=httpx.Request("POST", url))

    monkeypatch.setenv("CROWD_PIPELINE_LAKE", lake.url)
    monkeypatch.setenv("ALERT_WEBHOOK", "http://127.0.0.1/hook")
    monkeypatch.setattr(httpx, "post", post)
    command(lake, "run", crowd().save(tmp_path / "pets", 'method = "majority"\nmin_accuracy = 1'), status=1)
    names = example("run_failure_sensor")
    dg.Definitions.validate_loadable(names["defs"])
    with open_instance(lake) as instance:
        (run,) = instance.get_runs()
        (failure,) = instance.all_logs(run.run_id, of_type=dg.DagsterEventType.RUN_FAILURE)
        context = dg.build_run_status_sensor_context("alert", failure.dagster_event, instance, run)
        names["alert"](context.for_run_failure())
    assert "pets__observed" in sent[0]
    assert "min_accuracy" in sent[0]
