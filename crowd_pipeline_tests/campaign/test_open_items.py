"""What is open and what is done, and how a job goes on: with more money, or in another job."""

from decimal import Decimal

import pytest

from crowd_pipeline.errors import InputError
from crowd_pipeline_tests.campaign.shop import GOLD, TRUTH, check_books, recorded_votes, spec, work

ASKED = list(TRUTH)[GOLD:]


def launch(campaign, items=None, **settings):
    return campaign.launch(campaign.plan(spec(**settings), items)).name


def open_items(campaign, job):
    """Every figure agrees with the list."""
    status, results, items = campaign.status(job), campaign.results(job), campaign.open_items(job)
    assert sorted(results["item"][results["outcome"] == "open"]) == items
    assert status.items - status.settled == campaign.statistics(job).outcomes.get("open", 0) == len(items)
    return items


def out_of_money(campaign, **settings):
    job = launch(campaign, ASKED[:4], **settings)
    for worker in ("ann", "bob", "eve"):
        work(campaign, job, worker)
    assert open_items(campaign, job) == []
    assert campaign.exclude(job, "eve").state == "finished"
    return job


def test_an_exclusion_opens_items_and_a_higher_budget_closes_them(campaign):
    job = out_of_money(campaign)
    assert open_items(campaign, job) == ASKED[:4]
    assert set(campaign.results(job)["note"]) == {"confirmed so far", "mislabelled so far"}
    assert work(campaign, job, "dan") == []
    assert campaign.raise_budget(job, "0.75").state == "running"
    assert len(work(campaign, job, "dan")) == 3
    assert len(open_items(campaign, job)) == 1
    assert check_books(campaign, job).spent == Decimal("0.75")


def test_a_higher_budget_sends_the_next_round(campaign):
    votes = recorded_votes(dict.fromkeys("abcd", 1))
    job = campaign.launch(campaign.plan(spec(platform="replay"), ASKED[:4]), votes).name
    campaign.collect(job)
    campaign.exclude(job, campaign.workers(job)["worker"][0])
    assert campaign.collect(job).asked == 0
    campaign.raise_budget(job, 2)
    assert open_items(campaign, job) == []


def test_a_budget_is_raised_only_within_the_total_and_while_the_items_are_free(campaign):
    job = out_of_money(campaign, total_budget=1)
    for budget, why in [("0.60", "Give more"), ("1.01", "at most 1.00"), ("lots", "plain number")]:
        with pytest.raises(InputError, match=why):
            campaign.raise_budget(job, budget)
    later = launch(campaign, campaign.open_items(job), answers=1)
    for budget, why in [("0.81", "at most 0.80"), ("0.80", f"{later} has taken over")]:
        with pytest.raises(InputError, match=why):
            campaign.raise_budget(job, budget)
    campaign.stop(later)
    with pytest.raises(InputError, match="stopped for good"):
        campaign.raise_budget(later, "0.30")
    assert campaign.raise_budget(job, 1).budget == 1


def test_an_excluded_expert_no_longer_counts(campaign):
    job = launch(campaign, ASKED[:3], kind="relabel")
    work(campaign, job, "ann")
    assert campaign.coverage("shop")["experts"] == 3
    campaign.exclude(job, "ann")
    assert (campaign.coverage("shop")["experts"], open_items(campaign, job)) == (0, ASKED[:3])


def test_the_review_queue_keeps_no_item_from_another_job(campaign):
    queue = campaign.review("shop")
    in_hand = campaign.serving.next(queue.name, "ann").task
    taken = sorted({in_hand.item, *ASKED[:19]})
    assert open_items(campaign, launch(campaign, taken, kind="relabel")) == taken
    assert open_items(campaign, queue.name) == sorted({*ASKED} - {*taken})
    counted, step = campaign.serving.submit(queue.name, "ann", in_hand.token, "hat")
    assert (counted, step.task.item in taken) == (False, False)
    assert sorted(work(campaign, queue.name, "ann")) == sorted({*ASKED} - {*taken})
    assert check_books(campaign, queue.name).answers == len(ASKED) - len(taken)
    assert campaign.status(queue.name).state == "finished"


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"levels": "bad,good"}, "filters or audits takes classes"),
        ({"kind": "label", "levels": "good,Good"}, "each once"),
        ({"kind": "label", "levels": "1,2", "answer_kind": "tags"}, "Levels go with"),
        ({"kind": "label", "answer_kind": "pair", "assignment": "plan"}, "number of answers"),
        ({"kind": "label", "answer_kind": "tags"}, "are of the kind class"),
    ],
)
def test_a_kind_of_answer_must_fit_the_job_and_the_dataset(campaign, settings, why):
    with pytest.raises(InputError, match=why):
        campaign.plan(spec(**settings))
