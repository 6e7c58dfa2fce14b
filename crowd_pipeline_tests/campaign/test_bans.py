"""A dataset's jobs ask nothing of its banned or erased workers, and count none of their answers."""

import pandas as pd
import pytest

from crowd_pipeline.errors import InputError
from crowd_pipeline.lake import ban_worker, ledger, revising, unban_worker
from crowd_pipeline.lake.datasets.refused_workers import erasure_hash
from crowd_pipeline_tests.campaign.shop import check_books, recorded_votes, spec, work


def launch(campaign, recorded=None, **settings):
    return campaign.launch(campaign.plan(spec(size=3, answers=1, budget=1, **settings)), recorded)


def voters(lake):
    position = ledger.position(lake.ledger_url, "shop")
    return set(ledger.contributions(lake.ledger_url, "shop", position)[0]["worker"])


def mark_erased(lake, worker):
    with revising(lake, "shop") as revision:
        revision.configure(erasure_salt="salt", erased=(erasure_hash(worker, "salt"),))
        revision.commit(check=False)


def test_a_ban_opens_a_workers_items_and_an_unban_closes_them(lake, campaign):
    job = launch(campaign).name
    work(campaign, job, "ann")
    ban_worker(lake, "shop", "ann")
    assert [(status.state, status.settled) for status in campaign.jobs()] == [("running", 0)]
    assert (work(campaign, job, "ann"), voters(lake)) == ([], set())
    unban_worker(lake, "shop", "ann")
    assert check_books(campaign, job).state == "finished"
    ban_worker(lake, "shop", "desk:ann")
    assert len(work(campaign, job, "bob")) == 3
    assert voters(lake) == {"desk:bob"}


def test_the_question_in_a_banned_workers_hand_goes_to_another(lake, campaign):
    job = launch(campaign).name
    task = campaign.serving.next(job, "ann").task
    ban_worker(lake, "shop", "ann")
    taken, step = campaign.serving.submit(job, "ann", task.token, "yes")
    assert (taken, step.task) == (False, None)
    assert task.item in work(campaign, job, "bob")
    assert check_books(campaign, job).answers == 3


@pytest.mark.parametrize("refuse", [lambda lake, worker: ban_worker(lake, "shop", worker), mark_erased])
def test_a_refused_newcomer_is_kept_out_and_their_name_is_not_stored(lake, campaign, refuse):
    job, serving = launch(campaign), campaign.serving
    refuse(lake, "eve")
    for attempt in (
        lambda: serving.admit(job.key, "eve"),
        lambda: serving.next(job.name, "eve"),
        lambda: serving.submit(job.name, "eve", "0" * 32, "yes"),
    ):
        with pytest.raises(InputError, match="not open to you"):
            attempt()
    assert campaign.workers(job.name).empty
    with pytest.raises(InputError, match="has banned 'eve'"):
        campaign.plan(spec(assignment="sequential", workers=[{"name": "eve", "price": 1}]))


def test_a_platform_that_can_keep_workers_out_is_told(lake, campaign):
    ban_worker(lake, "shop", "replay:a")
    job = launch(campaign, recorded_votes({"a": 1, "b": 1}), platform="replay").name
    campaign.collect(job)
    assert campaign.workers(job)["worker"].tolist() == ["b"]


def test_a_delivery_keeps_banned_answers_aside_and_drops_erased_ones(lake, campaign, tmp_path):
    job = launch(campaign, platform="files").name
    ban_worker(lake, "shop", "eve")
    mark_erased(lake, "gone")
    tasks = pd.read_csv(lake.root / f"jobs/{job}/questions-001.csv")["task"]
    pd.DataFrame({"task": tasks, "worker": ["ann", "eve", "gone"], "label": "yes"}).to_csv(
        tmp_path / "a.csv", index=False
    )
    collected = campaign.collect(job, tmp_path / "a.csv")
    assert (collected.answers["erased worker"], collected.asked, collected.status.settled) == (1, 1, 1)
    assert campaign.workers(job)[["worker", "excluded"]].to_numpy().tolist() == [
        ["ann", False],
        ["eve", True],
    ]
    assert voters(lake) == {"files:ann"}
    [kept] = (lake.root / "jobs" / job).glob("answers-*")
    assert "gone" not in set(pd.read_parquet(kept)["worker"])


def test_a_banned_address_in_capitals_keeps_its_answers_for_an_unban(lake, campaign, tmp_path):
    job = launch(campaign, platform="files").name
    ban_worker(lake, "shop", "Eve@Example.com")
    tasks = pd.read_csv(lake.root / f"jobs/{job}/questions-001.csv")["task"]
    answers = pd.DataFrame({"task": tasks, "worker": "Eve@Example.com", "label": "yes"})
    answers.to_csv(tmp_path / "a.csv", index=False)
    campaign.collect(job, tmp_path / "a.csv")
    assert voters(lake) == set()
    unban_worker(lake, "shop", "Eve@Example.com")
    assert voters(lake) == {"files:Eve@Example.com"}
