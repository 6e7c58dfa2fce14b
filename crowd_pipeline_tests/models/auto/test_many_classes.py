import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from crowd_pipeline import Settings, correct_labels, pipeline
from crowd_pipeline.models.candidates import Candidates, Probabilities, among_highest
from crowd_pipeline.models.feature_models.naive_bayes import NaiveBayesLearner

CLASSES, FAMILIES = 120, 30


def catalogue(items=9_000):
    """Long-tailed classes in families of four, whose titles share words and whose members are confused."""
    rng, shares = np.random.default_rng(0), 1 / np.arange(1, CLASSES + 1)
    truth = rng.choice(CLASSES, items, p=shares / shares.sum())
    item = np.repeat(np.arange(items), np.where(rng.random(items) < 0.8, 1, 3))
    slip = FAMILIES * rng.integers(1, 4, len(item)) * (rng.random(len(item)) < 0.22)
    votes = pd.DataFrame(
        {"item": item, "worker": np.arange(len(item)) % 50, "label": (truth[item] + slip) % CLASSES}
    )

    def word(k):
        forms = (
            f"own{k}x{rng.integers(12)}",
            f"family{k % FAMILIES}x{rng.integers(60)}",
            f"any{rng.integers(300)}",
        )
        return forms[rng.integers(3)]

    titles = [" ".join(word(k) for _ in range(7)) for k in truth]
    return votes, pd.DataFrame({"item": range(items), "text": titles}), truth


def test_titles_halve_the_errors_and_rare_classes_lose_nothing():
    votes, titles, truth = catalogue()
    result = correct_labels(votes, titles)
    true = truth[result.labels["item"]]
    right, majority = (result.labels[column] == true for column in ("label", "majority_label"))
    assert (~right).sum() < (~majority).sum() / 2
    assert right[true >= CLASSES / 2].mean() >= majority[true >= CLASSES / 2].mean()
    assert result.summary["feature_weights"]["words within families"] > 1

    new = result.model.predict(features=titles[:200]).labels.set_index("item")["label"]
    assert (new == truth[new.index]).mean() > 0.8
    assert result.model.predict(features=titles[7:8]).labels["label"][0] == new[7]


@pytest.fixture
def random_fits():
    rng = np.random.default_rng(0)
    words = sparse.random_array((600, 200), density=0.05, format="csr", dtype=np.float32, rng=rng)
    classes = np.sort(rng.integers(20, size=(600, 1)) * 2 + [0, 1])
    first = rng.choice([0.05, 0.95], 600).astype(np.float32)
    targets = Probabilities(np.column_stack([first, 1 - first]), Candidates(classes, 40))
    return targets, words, NaiveBayesLearner(words, np.arange(600)).fit(targets)


def test_the_candidates_scores_are_those_of_every_class(random_fits):
    targets, _, fits = random_fits
    for _, scorer in fits:
        expected = targets.candidates.gather(scorer.every_class)
        np.testing.assert_allclose(scorer.at(targets.candidates), expected, atol=1e-4)


def test_no_score_within_a_family_has_seen_its_own_target(random_fits):
    targets, words, (_, (model, left_out)) = random_fits

    def lead(scorer):
        scores = scorer.at(targets.candidates)
        return ((scores[:, 0] - scores[:, 1]) * np.sign(targets.values[:, 0] - 0.5)).mean()

    assert abs(lead(left_out)) < lead(model.scorer(words, np.ones(600, dtype=bool))) / 5


def test_each_row_keeps_its_highest_entries():
    scores = np.array([1, 5, 3, 2, 0, 0.5, 1e6, 4], dtype=np.float32)
    kept = among_highest(np.array([0, 3, 3, 4, 8]), scores, 2)
    assert scores[kept].tolist() == [5, 3, 2, 1e6, 4]


def test_thousands_of_classes_train_no_networks():
    votes = pd.DataFrame({"item": range(2_200), "worker": "a", "label": np.arange(2_200) // 2})
    roots = {
        "raw_crowd_labels": pipeline.raw_crowd_labels(votes),
        "gold_labels": pipeline.gold_labels(None),
        "item_features": pipeline.item_features(votes[["item"]].assign(x=np.sin(votes["item"])), Settings()),
    }
    assert (
        "over 1,000 classes"
        in pipeline.run_chain(roots, Settings(), until="loss_histories")["loss_histories"].facts["skipped"]
    )
