import numpy as np
import pytest

from crowd_pipeline.campaign.audit import estimate_accuracy
from crowd_pipeline.lake import ledger
from crowd_pipeline_tests.campaign.shop import ITEMS, WRONG, spec, work


def test_a_crowd_that_lets_wrong_labels_through_is_allowed_for():
    rng = np.random.default_rng(0)
    right = rng.random(2000) < 0.7
    yes = rng.binomial(5, np.where(right, 0.93, 0.42))
    found = estimate_accuracy(yes, np.full(2000, 5), passed=(93, 100), caught=(58, 100))
    assert found.low < 0.7 < found.high < (yes > 2).mean()


def test_the_interval_narrows_with_more_items_and_can_reach_one():
    small, large = (estimate_accuracy(np.full(n, 5), np.full(n, 5)) for n in (20, 500))
    assert small.low < 0.9 < 0.98 < large.low
    assert small.high == large.high == 1


def test_audits_score_a_frozen_result_train_nothing_and_are_kept(campaign):
    def audit():
        job = campaign.launch(campaign.plan(spec(kind="audit", answers=3))).name
        position = ledger.position(campaign.lake.ledger_url, "shop")
        for worker in "abc":
            work(campaign, job, worker)
        assert ledger.position(campaign.lake.ledger_url, "shop") == position

    audit()
    work(campaign, campaign.launch(campaign.plan(spec(kind="relabel"), sorted(WRONG))).name, "expert")
    audit()
    before, after = campaign.audits("shop").itertuples()
    assert before.result != after.result
    assert before.accuracy == pytest.approx(1 - len(WRONG) / ITEMS, abs=0.03)
    assert before.high < after.low < after.high == 1
    url = campaign.lake.ledger_url
    assert ledger.contributions(url, "shop", ledger.position(url, "shop"))[0].empty
