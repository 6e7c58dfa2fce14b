import numpy as np
import pandas as pd
import pytest

from crowd_pipeline import InputError, correct_labels
from crowd_pipeline.models.aggregators import AGGREGATORS, aggregate
from crowd_pipeline.models.aggregators.dawid_skene import dawid_skene
from crowd_pipeline.models.aggregators.ebcc import ebcc
from crowd_pipeline.votes import Votes
from crowd_pipeline_tests.crowds import simulate, table

MIXED = [0.95, 0.9, 0.45, 0.45, 0.45, 0.4]


@pytest.mark.filterwarnings("ignore:::crowdkit")
@pytest.mark.parametrize("items", [300, 3001], ids=["on one thread", "in halves"])
def test_dawid_skene_agrees_with_crowd_kit(items):
    from crowdkit.aggregation import DawidSkene

    frame = simulate(MIXED, items=items, votes_each=4).votes
    peer = DawidSkene(n_iter=8, tol=-np.inf).fit_predict_proba(frame.rename(columns={"item": "task"}))
    votes = Votes.from_frame(frame)
    ours = dawid_skene(votes, prior_votes=0, iterations=8, tolerance=-np.inf)
    np.testing.assert_allclose(ours, peer.loc[votes.items.astype(int), [0, 1, 2]], atol=1e-3)


@pytest.mark.parametrize("method", ["weighted", "bayesian", "dawid-skene", "ebcc"])
def test_knowing_the_workers_beats_majority_vote(method):
    crowd = simulate(MIXED)
    majority = crowd.accuracy(correct_labels(crowd.votes, method="majority"))
    assert crowd.accuracy(correct_labels(crowd.votes, method=method)) > majority + 0.04


@pytest.mark.parametrize("method", ["weighted", "bayesian", "dawid-skene", "ebcc"])
@pytest.mark.parametrize("items", [10, 200])
@pytest.mark.parametrize("label", ["ash", "elm"])
def test_one_regular_does_not_overrule_three_newcomers(method, items, label):
    regulars = [f"q{n} {worker} {('oak', 'elm')[n % 2]}" for n in range(items) for worker in ("r1", "r2")]
    newcomers = [f"z n{n} {label}" for n in range(3)]
    votes = Votes.from_frame(table(";".join([*regulars, *newcomers, "z r1 oak"])))
    assert aggregate(votes, method)[-1, votes.classes.get_loc(label)] > 0.6


@pytest.mark.parametrize("method", ["weighted", "bayesian"])
def test_gold_shows_the_one_good_worker_whom_two_bad_ones_outvote(method):
    crowd = simulate([0.98, 0.5], classes=2)
    votes = crowd.votes
    echo = votes[votes["worker"] == "w1"].assign(worker="echo")
    votes = pd.concat([votes, echo])
    assert crowd.accuracy(correct_labels(votes, method=method)) < 0.6
    assert (
        crowd.accuracy(correct_labels(votes, gold=crowd.gold(np.arange(0, 600, 10), "random"), method=method))
        > 0.95
    )


@pytest.mark.parametrize("method", AGGREGATORS)
def test_evidence_decides_a_tie(method):
    votes = Votes.from_frame(table("a w1 cat; a w2 dog"))
    assert aggregate(votes, method, evidence=np.array([[0, 5]], dtype=np.float32)).argmax() == 1


@pytest.mark.parametrize("method", AGGREGATORS)
def test_a_no_counts_against_one_class_and_for_no_other(method):
    rows = "a w1 cat no; a w2 cat no; b w3 cat pick; c w3 dog pick; d w3 owl pick"
    votes = Votes.from_frame(table(rows, ("item", "worker", "label", "answer")))
    cat, dog, owl = aggregate(votes, method)[0]
    assert cat < dog / 2
    assert dog == pytest.approx(owl, rel=0.2)


@pytest.mark.parametrize(
    "fit",
    [
        lambda votes: dawid_skene(votes, iterations=2_000, tolerance=-np.inf),
        lambda votes: ebcc(votes, iterations=2_000),
    ],
)
def test_no_nan_after_many_iterations(fit):
    frame = simulate([1.0] * 40 + [0.3], items=40).votes
    frame.loc[0, "label"] = 9
    assert np.isfinite(fit(Votes.from_frame(frame))).all()


def test_a_users_function_is_an_aggregator():
    def trust_the_boss(votes, evidence):
        return votes.tally(np.where(votes.workers == "boss", 10, 1)[votes.worker])

    result = correct_labels(table("a w1 cat; a w2 cat; a boss dog"), method=trust_the_boss)
    assert result.labels[["label", "source"]].to_numpy().tolist() == [["dog", "corrected"]]
    assert result.summary["method"] == "trust_the_boss"


def test_a_users_function_with_the_wrong_shape_is_named():
    with pytest.raises(InputError, match=r"shape \(1, 2\)"):
        correct_labels(table("a w1 cat; a w2 dog"), method=lambda votes, evidence: np.ones(3))
