"""The assets inside someone else's Dagster project."""

import dagster as dg
import pandas as pd
import pytest

from crowd_pipeline import InputError, correct_labels, load_labels
from crowd_pipeline.defs import build_definitions
from crowd_pipeline.lake import Lake
from crowd_pipeline_tests.lakes import crowd, csv


def test_between_a_warehouse_asset_and_a_training_asset(lake, tmp_path):
    votes = crowd().votes.assign(item=lambda frame: frame["item"].str[1:].astype(int))
    votes["worker"] = votes["worker"].map({"ann": 7, "bo": 8, "cy": 10})
    warehouse = {"votes": votes, "gold": pd.DataFrame({"item": [0], "label": ["dog"]})}
    trained = []

    @dg.asset
    def ticket_votes() -> pd.DataFrame:
        return warehouse["votes"]

    @dg.asset
    def ticket_gold() -> pd.DataFrame:
        return warehouse["gold"]

    @dg.asset(ins={"labels": dg.AssetIn(["tickets", "corrected_labels"])})
    def model(labels: pd.DataFrame) -> int:
        trained.append(labels)
        return len(labels)

    host = dg.Definitions(
        [ticket_votes, ticket_gold, model],
        resources={"io_manager": dg.FilesystemIOManager(base_dir=str(tmp_path / "host"))},
        executor=dg.multiprocess_executor,
    )
    ours = build_definitions(lake, "tickets", dataset="tickets", votes=ticket_votes, gold="ticket_gold")
    defs = dg.Definitions.merge(host, ours, build_definitions(lake, "all"))
    dg.Definitions.validate_loadable(defs)

    def run(selection):
        assert dg.materialize(
            [*host.assets, *ours.assets], selection=selection, resources=defs.resources
        ).success
        return trained[-1]

    pd.testing.assert_frame_equal(run(None), correct_labels(votes, gold=warehouse["gold"]).labels)

    warehouse = {"votes": votes[votes["item"] < 30], "gold": warehouse["gold"].head(0)}
    expected = correct_labels(warehouse["votes"]).labels
    pd.testing.assert_frame_equal(run(None), expected)
    pd.testing.assert_frame_equal(run("model"), expected)
    pd.testing.assert_frame_equal(load_labels("tickets", lake=lake).labels, expected)


def test_nothing_global_is_claimed(lake):
    defs = build_definitions(lake, automation=False)
    assert (defs.executor, defs.sensors, defs.schedules) == (None, None, None)
    assert all(key.startswith("crowd_") for key in defs.resources)


def test_upstream_assets_need_a_dataset(lake):
    with pytest.raises(InputError, match="dataset="):
        build_definitions(lake, votes="ticket_votes")


def job_with_a_process_for_each_step():
    """Adds votes once the first table is made. Dagster calls this again in each step's process."""
    ours = build_definitions(dataset="pets", automation=False)

    @dg.success_hook
    def late_votes(context):
        if context.op.name == "raw_crowd_labels":
            csv(Lake.open().raw("pets") / "annotations-2.csv", "late,dee,cat")

    job = dg.define_asset_job("steps", "*aggregated_labels", hooks={late_votes})
    return dg.Definitions(ours.assets, jobs=[job], resources=ours.resources).resolve_job_def("steps")


def test_steps_in_separate_processes_keep_to_the_tables_of_their_run(lake, monkeypatch):
    monkeypatch.setenv("CROWD_PIPELINE_LAKE", lake.url)
    crowd().save(lake.raw("pets"), 'method = "majority"')
    job = dg.reconstructable(job_with_a_process_for_each_step)
    with dg.instance_for_test() as instance, dg.execute_job(job, instance) as run:
        assert run.success
        (made,) = run.asset_materializations_for_node("aggregated_labels")
    assert made.metadata["dagster/row_count"].value == 60
    assert (lake.raw("pets") / "annotations-2.csv").exists()
