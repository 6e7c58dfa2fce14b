"""What every method promises."""

from typing import get_args

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crowd_pipeline import correct_labels
from crowd_pipeline.pipeline import LABEL_COLUMNS
from crowd_pipeline.settings.method import MethodName
from crowd_pipeline_tests.crowds import simulate, table

pytestmark = [
    pytest.mark.parametrize("method", get_args(MethodName)),
    pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:No column of the features"),
]
QUICK = {"epochs": 3, "corrector_epochs": 3}

EDGES = {
    "one class": "a w1 x; a w2 x; b w1 x",
    "one item": "a w1 x; a w2 y; a w3 y",
    "one vote": "a w1 x",
    "one worker": "a w1 x; b w1 y; c w1 y; d w1 z",
    "one vote an item": "a w1 x; b w2 y; c w3 y; d w1 x",
    "a class that never wins": "a w1 x; a w2 x; a w3 z; b w1 y; b w2 y; b w3 z",
    "a worker with one vote": "a w1 x; a w2 x; b w1 y; b w2 y; b w3 x",
    "all ties": "a w1 x; a w2 y; b w1 y; b w2 x; c w1 x; c w2 y",
    "a worker who ties with themself": "a w1 x; a w1 y; b w1 x",
}


def features_for(votes):
    items = sorted(set(votes["item"]))
    return pd.DataFrame(
        {"item": items, "size": np.arange(len(items)), "colour": (["red", None] * len(items))[: len(items)]}
    )


def assert_sound(result, votes):
    labels, probabilities = result.labels, result.probabilities
    assert tuple(labels.columns) == LABEL_COLUMNS
    assert sorted(labels["item"]) == sorted(set(votes["item"]))
    assert (probabilities >= 0).all(axis=None)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)
    assert probabilities.idxmax(axis=1).tolist() == labels["label"].tolist()
    np.testing.assert_allclose(probabilities.max(axis=1), labels["confidence"], atol=1e-5)
    workers = result.workers
    assert sorted(workers["worker"]) == sorted(set(votes["worker"]))
    assert (
        (workers["accuracy_low"] <= workers["accuracy"]) & (workers["accuracy"] <= workers["accuracy_high"])
    ).all()
    assert sorted(result.review["item"]) == sorted(labels.query("source != 'gold'")["item"])


@pytest.mark.parametrize("with_features", [False, True])
@pytest.mark.parametrize("edge", EDGES)
def test_edge_cases(method, edge, with_features):
    votes = table(EDGES[edge])
    result = correct_labels(
        votes, features_for(votes) if with_features else None, method=method, settings=QUICK
    )
    assert_sound(result, votes)


@pytest.mark.parametrize("edge", ["one class", "one vote", "one worker", "one vote an item"])
def test_votes_that_nothing_contradicts_stand(method, edge):
    labels = correct_labels(table(EDGES[edge]), method=method).labels
    assert labels["label"].tolist() == labels["majority_label"].tolist()


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    rows=st.lists(
        st.tuples(
            st.integers(0, 12),
            st.integers(0, 4),
            st.sampled_from("xyz"),
            st.sampled_from(["pick", "pick", "yes", "no"]),
        ),
        min_size=1,
        max_size=40,
    ),
    sample=st.sampled_from(["chosen", "random"]),
)
def test_any_small_crowd_with_gold(method, rows, sample):
    votes = pd.DataFrame(rows, columns=["item", "worker", "label", "answer"])
    gold = pd.DataFrame({"item": [rows[0][0]], "label": "unvoted", "sample": sample})
    result = correct_labels(votes, features_for(votes), gold, method, settings=QUICK)
    assert_sound(result, votes)
    kept = result.labels.set_index("item").loc[rows[0][0]]
    assert (kept["label"], kept["confidence"], kept["source"]) == ("unvoted", 1, "gold")


@pytest.mark.parametrize(("classes", "misread"), [(2, 0.5), (4, 0)])
def test_row_order_and_workers_names_do_not_matter(method, classes, misread):
    crowd = simulate(
        [0.9, 0.8, 0.7, 0.7, 0.6, 0.6], items=200, classes=classes, votes_each=4, misread=misread
    )
    renamed = crowd.votes.assign(worker=crowd.votes["worker"].map(lambda name: f"z{9 - int(name[1:])}"))
    first = correct_labels(crowd.votes, crowd.features, method=method, seed=3, settings=QUICK)
    shuffled = (frame.sample(frac=1, random_state=1) for frame in (renamed, crowd.features))
    second = correct_labels(*shuffled, method=method, seed=3, settings=QUICK)
    pd.testing.assert_frame_equal(first.labels, second.labels, check_exact=True)
    pd.testing.assert_frame_equal(first.probabilities, second.probabilities, check_exact=True)
