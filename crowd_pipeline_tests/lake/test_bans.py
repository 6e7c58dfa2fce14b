import pandas as pd
import pytest

from crowd_pipeline import InputError
from crowd_pipeline.campaign import Campaign
from crowd_pipeline.lake import (
    Outcome,
    Partition,
    ban_worker,
    banned_workers,
    import_frames,
    refresh,
    unban_worker,
)
from crowd_pipeline_tests.campaign import shop
from crowd_pipeline_tests.kinds import simulated_answers
from crowd_pipeline_tests.lakes import command, crowd, csv


@pytest.fixture
def pets(lake):
    folder = crowd().save(lake.raw("pets"), 'method = "majority"')
    refresh(lake, "pets")
    return folder


def workers(lake, dataset="pets"):
    return set(refresh(lake, dataset).result().workers["worker"])


def test_a_ban_holds_for_past_and_future_batches_until_it_is_lifted(lake, pets, tmp_path):
    assert ban_worker(lake, "pets", "bo") == {"bo": 60}
    assert Outcome.open(lake, Partition("pets")).needs_run
    summary = refresh(lake, "pets").summary
    assert summary["rows"] == {"read": 180, "used": 120, "set_aside": {"banned": 60}}
    assert summary["changes"]["changed"] == ["votes", "bans"]

    command(lake, "add", "pets", csv(tmp_path / "more.csv", "i000,bo,fish"))
    turk = csv(tmp_path / "turk.csv", "i001,bo,cat", "i001,dee,cat", header="HITId,WorkerId,Answer.pet")
    command(lake, "add", "pets", turk)
    assert workers(lake) == {"long:ann", "long:cy", "mturk:dee"}
    assert banned_workers(lake, "pets") == {"bo"}
    assert "desk:bo" in banned_workers(lake, "pets")

    unban_worker(lake, "pets", "bo")
    assert {"long:bo", "mturk:bo"} < workers(lake)
    with pytest.raises(InputError, match="not banned"):
        unban_worker(lake, "pets", "bo")


def test_a_number_is_one_platforms_worker(lake, tmp_path):
    votes = crowd().votes.replace({"ann": "1", "bo": "2"})
    import_frames(lake, "pets", source="tests", votes=votes)
    ban_worker(lake, "pets", "1")
    turk = csv(tmp_path / "turk.csv", "i001,1,cat", "i001,2,cat", header="HITId,WorkerId,Answer.pet")
    command(lake, "add", "pets", turk)
    assert workers(lake) == {"long:2", "long:cy", "mturk:1", "mturk:2"}
    with pytest.raises(InputError, match="Several workers have the id 2"):
        ban_worker(lake, "pets", "2")


def test_a_person_with_two_ids_is_banned_under_both(lake, pets):
    with (pets / "dataset.toml").open("a") as config:
        config.write('[workers]\n"long:bo" = "w1"\n"desk:robert" = "w1"\n')
    ban_worker(lake, "pets", "bo")
    assert workers(lake) == {"ann", "cy"}
    assert "desk:robert" in banned_workers(lake, "pets")


def test_the_last_worker_cannot_be_banned(lake, pets):
    ban_worker(lake, "pets", "ann")
    ban_worker(lake, "pets", "bo")
    with pytest.raises(InputError, match="No vote is left"):
        ban_worker(lake, "pets", "cy")
    assert banned_workers(lake, "pets") == {"ann", "bo"}


@pytest.mark.parametrize("kind", ["numbers", "tags", "pairs"])
def test_a_ban_holds_for_other_kinds(lake, kind):
    votes = getattr(simulated_answers, kind)(items=60, workers=6, each=3)[0]
    votes["worker"] = "w" + votes["worker"].astype(str)
    if kind == "tags":
        votes["label"] = pd.Series([cell.split("|") if cell else [] for cell in votes["label"]])
    import_frames(lake, "other", source="tests", votes=votes)
    ban_worker(lake, "other", "w0")
    assert workers(lake, "other") == {"w1", "w2", "w3", "w4", "w5"}


def test_a_ban_holds_for_the_votes_and_gold_from_jobs(lake):
    shop.make_shop(lake)
    campaign = Campaign(lake)
    for kind in ("filter", "relabel"):
        job = campaign.launch(campaign.plan(shop.spec(kind=kind, size=4, answers=1))).name
        shop.work(campaign, job, "eve")

    def from_jobs():
        summary = refresh(lake, "shop").summary
        return summary["ledger_votes"], summary["sources"].get("expert", 0)

    assert from_jobs() == (4, 4)
    assert ban_worker(lake, "shop", "desk:eve") == {"desk:eve": 8}
    assert from_jobs() == (0, 0)
    shop.check_books(campaign, job)
    unban_worker(lake, "shop", "eve")
    assert from_jobs() == (4, 4)


def test_an_address_in_any_case_and_a_number_name_a_worker(lake):
    votes = crowd().votes.replace({"ann": "Ann.Lee@example.com", "bo": "4711"})
    import_frames(lake, "pets", source="tests", votes=votes)
    assert ban_worker(lake, "pets", "ann.lee@EXAMPLE.com") == {"Ann.Lee@example.com": 60}
    assert ban_worker(lake, "pets", 4711) == {"4711": 60}
    assert workers(lake) == {"cy"}
    for worker in ("Ann.Lee@example.com", 4711):
        unban_worker(lake, "pets", worker)
    assert not banned_workers(lake, "pets")
    assert "Did you mean cy?" in command(lake, "workers", "ban", "pets", "CY")
