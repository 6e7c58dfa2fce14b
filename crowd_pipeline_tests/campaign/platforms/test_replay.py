from decimal import Decimal

import pandas as pd
import pytest

from crowd_pipeline.campaign.platforms.replay import ReplayPlatform
from crowd_pipeline.errors import InputError
from crowd_pipeline.lake.ledger.exchange import JobFolder
from crowd_pipeline_tests.campaign.platforms.contract import ITEMS, Crowd, PlatformContract
from crowd_pipeline_tests.campaign.shop import TRUTH, check_books, recorded_votes, spec


class GrowingRecording(Crowd):
    """The contract's people come one by one, so here the recording gains each one's votes as they come."""

    platform = "replay"

    def __init__(self, campaign, monkeypatch):
        super().__init__(campaign)
        self.person, retrieve = None, ReplayPlatform.retrieve

        def while_someone_works(platform, order):
            if self.person:
                worker, decide = self.person
                rows = [(ask.item, worker, _pick(decide, ask)) for ask in order.asks]
                picks = pd.DataFrame(rows, columns=["item", "worker", "label"])
                JobFolder(campaign.lake, order.job).put("recorded.parquet", picks.to_parquet())
                # Others are still to come, so the recording has not run out.
                yield from (reply for reply in retrieve(platform, order) if reply.worker)

        monkeypatch.setattr(ReplayPlatform, "retrieve", while_someone_works)

    def launch(self, plan):
        return self.campaign.launch(plan, recorded_votes({"nobody": 1}))

    def work(self, job, worker, decide):
        self.person = worker, decide
        answers = self.campaign.collect(job).answers
        self.person = None
        return sum(answers.values())


def _pick(decide, ask):
    answer = decide(ask.item, ask.proposed)
    return {"yes": ask.proposed, "no": "another"}.get(answer, answer)


class TestReplay(PlatformContract):
    @pytest.fixture
    def crowd(self, campaign, monkeypatch):
        return GrowingRecording(campaign, monkeypatch)


def rehearse(campaign, accuracies, items=None, **settings):
    job = campaign.launch(
        campaign.plan(spec(platform="replay", **settings), items), recorded_votes(accuracies)
    )
    campaign.collect(job.name)
    return check_books(campaign, job.name)


def test_one_collection_runs_every_round(campaign):
    status = rehearse(
        campaign, dict.fromkeys("abcdefg", 0.85), assignment="sequential", threshold=0.97, question="choice"
    )
    results = campaign.results(status.name)
    assert status.state == "finished"
    assert results["answers"].nunique() > 1
    assert (results["label"] == results["item"].map(TRUTH)).mean() > 0.9


def test_a_question_is_closed_when_its_recorded_votes_run_out(campaign):
    status = rehearse(campaign, {"a": 1, "b": 1}, ITEMS, answers=5)
    assert (status.state, status.answers, status.reserved) == ("finished", 8, 0)


@pytest.mark.parametrize("assignment", ["plan", "sequential"])
def test_named_workers_are_paid_their_own_prices_and_an_absent_one_is_replaced(campaign, assignment):
    hires = [("absent", "0.01", 0.99), ("cheap", "0.02", 0.6), ("good", "0.03", 0.99)]
    workers = [dict(zip(("name", "price", "quality"), hire, strict=True)) for hire in hires]
    status = rehearse(
        campaign,
        {"cheap": 1, "good": 1},
        ["i21"],
        assignment=assignment,
        workers=workers,
        threshold=0.98,
        budget=1,
    )
    assert campaign.workers(status.name).set_index("worker")["owed"].to_dict() == {
        "absent": 0,
        "good": Decimal("0.03"),
    }


def test_votes_that_the_dataset_has_are_refused(campaign):
    with pytest.raises(InputError, match="shop has 60 of the recorded votes already"):
        rehearse(campaign, {"first": 1})
    assert campaign.jobs() == []
