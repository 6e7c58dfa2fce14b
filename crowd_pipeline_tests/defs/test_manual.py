"""The examples of docs/assets.md work as they are printed."""

import re
from pathlib import Path

import dagster as dg
import httpx
import pandas as pd
import pytest

from crowd_pipeline import correct_labels
from crowd_pipeline.defs.own_instance.instance import open_instance
from crowd_pipeline.lake import Lake, latest_result
from crowd_pipeline_tests.lakes import command, crowd


def block(language, words):
    manual = (Path(__file__).parents[2] / "docs" / "assets.md").read_text()
    (code,) = (each for each in re.findall(f"```{language}\n(.*?)```", manual, re.DOTALL) if words in each)
    return code


def example(words):
    exec(block("python", words), names := {})
    return names


def test_testing_an_asset_alone(tmp_path):
    example("def test_aggregated_labels")["test_aggregated_labels"](tmp_path)
    assert len(list((tmp_path / "derived" / "aggregated_labels").rglob("*.parquet"))) == 1


def test_a_host_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    job = example("ticket_votes")["defs"].resolve_implicit_global_asset_job_def()
    assert job.execute_in_process().output_for_node("model") == 2


def test_a_component_with_assets_that_take_soft_labels_and_the_model(tmp_path, monkeypatch):
    (folder := tmp_path / "shop_project" / "defs" / "tickets").mkdir(parents=True)
    (tmp_path / "pyproject.toml").write_text('[tool.dg.project]\nroot_module = "shop_project"')
    (folder / "defs.yaml").write_text(block("yaml", "CrowdDataset"))
    monkeypatch.syspath_prepend(tmp_path)
    ours, names = dg.load_from_defs_folder(path_within_project=tmp_path), example("def soft_labels")
    votes, new = crowd().votes, crowd(9, seed=1).votes
    own = [dg.asset(name="ticket_votes")(lambda: votes), dg.asset(name="new_votes")(lambda: new)]
    defs = dg.Definitions.merge(ours, dg.Definitions([*own, names["soft_labels"], names["new_labels"]]))
    run, expected = defs.resolve_implicit_global_asset_job_def().execute_in_process(), correct_labels(votes)
    pd.testing.assert_frame_equal(run.output_for_node("new_labels"), expected.model.predict(new).labels)
    assert run.output_for_node("soft_labels").to_numpy() == pytest.approx(expected.probabilities.to_numpy())
    assert (
        latest_result(Lake.open(tmp_path / "data_lake"), "tickets").manifest.settings["max_changed_share"]
        == 0.2
    )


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
