import io
from decimal import Decimal

import pytest

from crowd_pipeline import InputError, load_labels
from crowd_pipeline.campaign import Campaign
from crowd_pipeline.lake import (
    Outcome,
    Partition,
    dataset_names,
    import_frames,
    refresh,
    remove_dataset,
    rename_dataset,
)
from crowd_pipeline.lake.storage.file_io import remove
from crowd_pipeline.lake.storage.journal import Unfinished
from crowd_pipeline_tests.campaign import shop
from crowd_pipeline_tests.lake.traces import traces
from crowd_pipeline_tests.lakes import command, contents, crowd


@pytest.fixture
def job(lake):
    shop.make_shop(lake)
    campaign = Campaign(lake)
    job = campaign.launch(campaign.plan(shop.spec(size=4, answers=1))).name
    shop.work(campaign, job, "eve")
    refresh(lake, "shop")
    return job


def stop(lake, dataset):
    raise KeyboardInterrupt


@pytest.mark.parametrize("deleted_by_hand", [False, True])
def test_a_removed_datasets_name_is_free_and_its_costs_stay(lake, job, deleted_by_hand):
    if deleted_by_hand:
        remove(lake.raw("shop"))
    remove_dataset(lake, "shop")
    assert [path for path in contents(lake.root) if "/shop" in path and ".locks" not in path] == []

    import_frames(lake, "shop", source="another project", votes=crowd().votes)
    summary, campaign = refresh(lake, "shop").summary, Campaign(lake)
    assert (summary["ledger_votes"], summary["changes"], campaign.jobs("shop")) == (0, None, [])
    assert [(each.spent, each.state) for each in campaign.jobs()] == [(Decimal("0.20"), "stopped")]
    assert campaign.statistics(job).workers == 0


def test_a_renamed_dataset_keeps_its_results_and_jobs(lake, job):
    labels = load_labels("shop", lake=lake).labels
    rename_dataset(lake, "shop", "store")
    assert dataset_names(lake) == ["store"]
    assert load_labels("store", lake=lake).labels.equals(labels)
    assert not Outcome.open(lake, Partition("store")).needs_run
    assert [each.spec.dataset for each in Campaign(lake).jobs("store")] == ["store"]
    import_frames(lake, "shop", source="another project", votes=crowd().votes)
    assert refresh(lake, "shop").summary["ledger_votes"] == 0
    with pytest.raises(InputError, match="already has"):
        rename_dataset(lake, "store", "shop")


def test_a_live_job_stops_both(lake, job):
    campaign = Campaign(lake)
    live = campaign.launch(campaign.plan(shop.spec(size=4, seed=1))).name
    for change in (lambda: remove_dataset(lake, "shop"), lambda: rename_dataset(lake, "shop", "store")):
        with pytest.raises(InputError, match=f"job stop {live}"):
            change()
    campaign.stop(live)
    remove_dataset(lake, "shop")
    with pytest.raises(InputError, match="no dataset called"):
        remove_dataset(lake, "shop")


def test_a_change_that_was_cut_short_closes_the_dataset_until_it_is_finished(lake, job):
    with pytest.raises(KeyboardInterrupt):
        rename_dataset(lake, "shop", "store", forget_runs=stop)
    for blocked in (lambda: refresh(lake, "store"), lambda: remove_dataset(lake, "shop")):
        with pytest.raises(Unfinished, match="crowd-pipeline rename shop store"):
            blocked()
    rename_dataset(lake, "shop", "store")
    assert refresh(lake, "store").summary["ledger_votes"] == 4


def test_the_commands_also_clear_dagsters_history(lake, tmp_path, monkeypatch):
    command(lake, "run", crowd().save(tmp_path / "pets", 'method = "majority"'), "--name", "Zq7first")
    assert "0 runs" in command(lake, "prune")
    command(lake, "rename", "Zq7first", "Zq7second")
    assert [path for path in traces(lake, "Zq7first") if ".locks" not in path] == []
    command(lake, "run", "Zq7second")
    monkeypatch.setattr("sys.stdin", io.StringIO("n\ny\n"))
    assert "3 raw files and 1 result" in command(lake, "remove", "Zq7second", status=1)
    assert dataset_names(lake) == ["Zq7second"]
    command(lake, "remove", "Zq7second")
    assert [path for path in traces(lake, "Zq7second") if ".locks" not in path] == []
