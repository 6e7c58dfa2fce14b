import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from crowd_pipeline import correct_labels
from crowd_pipeline.models.candidates import Probabilities
from crowd_pipeline.models.feature_models.kernel_ridge import KernelLearner
from crowd_pipeline.models.feature_models.naive_bayes import NaiveBayesLearner
from crowd_pipeline_tests.crowds import simulate

WEAK = [0.5, 0.55, 0.6, 0.6, 0.7]


def test_features_halve_the_errors_and_keep_the_confidence_true():
    crowd = simulate(WEAK, separation=2.5)
    alone, both = correct_labels(crowd.votes), correct_labels(crowd.votes, crowd.features)
    assert 1 - crowd.accuracy(both) < (1 - crowd.accuracy(alone)) / 2
    assert both.summary["estimated_accuracy"] == pytest.approx(crowd.accuracy(both), abs=0.025)
    assert both.summary["noise_rate"] == pytest.approx(1 - crowd.accuracy(alone), abs=0.05)


def test_features_help_a_crowd_that_errs_together():
    crowd = simulate([0.9] * 12, items=1_000, votes_each=4, misread=0.5, separation=3)
    both = correct_labels(crowd.votes, crowd.features)
    assert both.summary["worker_model"] == "workers who err together"
    assert 1 - crowd.accuracy(both) < (1 - crowd.accuracy(correct_labels(crowd.votes))) / 2


@pytest.mark.parametrize("misread", [0, 0.5])
def test_useless_features_change_nothing(misread):
    crowd = simulate([0.8] * 5, separation=0, misread=misread)
    both = correct_labels(crowd.votes, crowd.features)
    assert both.summary["feature_weights"] == {}
    assert both.labels["label"].equals(correct_labels(crowd.votes).labels["label"])


@pytest.mark.parametrize(("sizes", "seed"), [([120, 40, 20, 10, 10], 1), ([100, 100, 20], 4)])
def test_large_groups_keep_their_names_where_the_crowd_leans_to_the_next_class(sizes, seed):
    rng, classes = np.random.default_rng(seed), len(sizes)
    truth = np.repeat(np.arange(classes), sizes)
    given = (truth + (rng.random((4, len(truth))) > 0.55)) % classes
    votes = pd.DataFrame(given.T).stack().rename_axis(["item", "worker"]).reset_index(name="label")
    features = pd.DataFrame(rng.normal(size=(len(truth), classes)) + 4 * np.eye(classes)[truth])
    labels = correct_labels(votes, features.add_prefix("x").reset_index(names="item")).labels
    found = pd.crosstab(truth[labels["item"]], labels["label"].to_numpy())
    assert found.idxmax(axis=1).head(2).tolist() == [0, 1]


def test_features_for_some_items_help_those_and_spare_the_rest():
    crowd = simulate(WEAK, separation=3)
    alone, some = correct_labels(crowd.votes), correct_labels(crowd.votes, crowd.features.iloc[:300])
    described = (some.labels["item"] < 300).to_numpy()
    assert crowd.right(some)[described].mean() > 0.94
    assert crowd.right(some)[~described].mean() > crowd.right(alone)[~described].mean() - 0.02


@pytest.mark.parametrize("method", ["auto", "slnc"])
def test_an_item_with_features_and_no_votes_gets_a_model_label(method):
    crowd = simulate([0.8] * 3, separation=4)
    result = correct_labels(crowd.votes.query("item < 500"), crowd.features, method=method)
    unvoted = result.labels["item"] >= 500
    assert result.labels[unvoted][["source", "votes"]].drop_duplicates().to_numpy().tolist() == [["model", 0]]
    assert crowd.right(result)[unvoted].mean() > 0.93


def test_gold_teaches_the_feature_models_a_class_that_nobody_voted_for():
    crowd = simulate([0.9] * 3, separation=4)
    votes = crowd.votes[(crowd.truth[crowd.votes["item"]] != 2) & (crowd.votes["label"] != 2)]
    result = correct_labels(votes, crowd.features, crowd.gold(np.flatnonzero(crowd.truth == 2)[:40]))
    assert crowd.right(result)[result.labels["source"] == "model"].mean() > 0.9


def test_a_lone_voter_is_not_made_certain_by_features_that_agree():
    crowd = simulate([1.0], separation=5)
    result = correct_labels(crowd.votes, crowd.features)
    assert crowd.accuracy(result) > 0.99
    assert result.labels["confidence"].max() < 0.95


def test_text_corrects_lone_votes_over_many_classes():
    crowd, rng = simulate([0.75] * 30, items=3_000, classes=40, votes_each=1), np.random.default_rng(0)
    text = [
        f"sturdy thing{true}x{rng.integers(3)} of kind{true} in size {rng.integers(50)}"
        for true in crowd.truth
    ]
    assert (
        crowd.accuracy(correct_labels(crowd.votes, pd.DataFrame({"item": range(3_000), "text": text}))) > 0.95
    )


def test_the_rare_class_boost_finds_more_of_a_rare_class():
    crowd = simulate([0.7] * 4, items=3_000, classes=2)
    votes = crowd.votes[(crowd.truth[crowd.votes["item"]] == 0) | (crowd.votes["item"] < 400)]
    found = [
        correct_labels(votes, settings={"rare_class_boost": boost}).labels["label"].sum() for boost in (0, 1)
    ]
    assert found[1] > found[0]


def test_no_prediction_has_seen_its_own_target():
    rng, rows = np.random.default_rng(0), np.arange(400)
    targets = np.eye(2, dtype=np.float32)[rng.integers(2, size=400)]
    words = sparse.random_array((400, 300), density=0.05, format="csr", dtype=np.float32, rng=rng)
    numbers, present = rng.standard_normal((400, 50), dtype=np.float32), np.ones(400, dtype=bool)
    for learner, x in (
        (KernelLearner(numbers, present, rows, rng), numbers),
        (NaiveBayesLearner(words, rows), words),
    ):
        [(model, left_out)] = learner.fit(Probabilities.dense(targets))
        seen, unseen = (
            (scorer.every_class(rows).argmax(1) == targets.argmax(1)).mean()
            for scorer in (model.scorer(x, present), left_out)
        )
        assert unseen < min(0.56, seen)


def test_gold_with_features_corrects_an_error_that_the_whole_crowd_shares():
    crowd = simulate([0.95] * 3, items=1_500, classes=2, separation=0)
    crowd.truth[crowd.features["x0"] > 0.5] = 1
    gold = crowd.gold(np.arange(0, 1_500, 12), "random")
    with_features, without = (
        correct_labels(crowd.votes, features, gold) for features in (crowd.features, None)
    )
    assert crowd.accuracy(with_features) > crowd.accuracy(without) + 0.05


def test_rare_classes_keep_their_votes_beside_large_siblings():
    rng, shares = np.random.default_rng(0), 1 / np.arange(1, 61)
    truth = rng.choice(60, 4_000, p=shares / shares.sum())
    label = np.where(rng.random(4_000) < 0.8, truth, (truth + 20 * rng.integers(1, 3, 4_000)) % 60)
    text = [
        f"family{k % 20}x{rng.integers(4)} kind{k}x{rng.integers(12)} size {rng.integers(30)}" for k in truth
    ]
    votes = pd.DataFrame({"item": range(4_000), "worker": rng.integers(40, size=4_000), "label": label})
    labels = correct_labels(votes, pd.DataFrame({"item": range(4_000), "text": text})).labels
    true = truth[labels["item"]]
    recall = [(labels[column] == true)[true >= 30].mean() for column in ("label", "majority_label")]
    assert recall[0] >= recall[1] - 0.01
