"""A run does nothing twice, and from Python nothing that is not read."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from crowd_pipeline import InputError, Settings, correct_labels, memory, pipeline
from crowd_pipeline.arrays import rising_order, row_argmax
from crowd_pipeline.models.aggregators import AGGREGATORS
from crowd_pipeline.models.auto.em import Em
from crowd_pipeline.votes import as_text
from crowd_pipeline_tests.crowds import simulate

CROWD = simulate([0.7] * 3, items=200)


def counted(function, calls):
    return lambda *arguments: calls.append(1) or function(*arguments)


@pytest.mark.parametrize("method", ["auto", "dawid-skene"])
def test_no_aggregator_is_fitted_twice(method, monkeypatch):
    calls, settings = [], Settings(method=method)
    if method == "auto":
        monkeypatch.setattr(Em, "fit", counted(Em.fit, calls))
    else:
        monkeypatch.setitem(AGGREGATORS, method, counted(AGGREGATORS[method], calls))
    roots = {
        "raw_crowd_labels": pipeline.raw_crowd_labels(CROWD.votes),
        "gold_labels": pipeline.gold_labels(None),
        "item_features": pipeline.item_features(CROWD.features, settings),
    }
    pipeline.run_chain(roots, settings)
    assert len(calls) == 1


def test_the_networks_train_only_when_the_issues_are_read():
    tasks = set()
    result = correct_labels(CROWD.votes, CROWD.features, progress=lambda task, *steps: tasks.add(task))
    assert len(result.labels) == len(result.review) == 200
    assert tasks == {"Weighing features against votes"}
    assert len(result.issues) == 200
    assert {"Training the filters", "Training the correctors"} <= tasks


@pytest.mark.parametrize("largest", [30, 10**6, 10**16 - 1, 2**63 - 1])
def test_whole_numbers_are_ordered_by_their_text_and_come_back_as_numbers(largest):
    rng = np.random.default_rng(0)
    ids = np.unique([0, 1, 10, largest, *(rng.integers(largest, size=300) >> rng.integers(60, size=300))])
    assert as_text(pd.Series(ids)).categories.tolist() == sorted(map(str, ids))
    assert (
        rising_order(ids[::-1].repeat(2)).tolist() == np.argsort(ids[::-1].repeat(2), kind="stable").tolist()
    )
    votes = pd.DataFrame({"item": ids, "worker": 1, "label": 2})
    assert sorted(correct_labels(votes, method="majority").labels["item"]) == ids.tolist()


def test_arrows_not_a_number_is_a_gap():
    labels = pd.arrays.ArrowExtensionArray(pa.array([2.5, float("nan"), None, 1.5]))
    coded = as_text(pd.Series(labels))
    assert (coded.categories.tolist(), coded.codes.tolist()) == (["1.5", "2.5"], [1, -1, -1, 0])
    result = correct_labels(pd.DataFrame({"item": [1, 1, 2, 2], "worker": list("abab"), "label": labels}))
    assert result.labels["label"].tolist() == [2.5, 1.5]


@pytest.mark.parametrize("disorder", [10, 10**6])
def test_equal_keys_keep_their_order_in_rising_runs_and_when_shuffled(disorder):
    keys = np.arange(20_000) // 3 + np.random.default_rng(0).integers(disorder, size=20_000)
    assert rising_order(keys).tolist() == sorted(range(len(keys)), key=keys.tolist().__getitem__)


@pytest.mark.parametrize("method", ["auto", "majority", "dawid-skene", "slnc"])
def test_what_would_not_fit_in_memory_is_refused_before_any_fit(method, monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 10_000)
    monkeypatch.delattr(Em, "fit")
    with pytest.raises(InputError, match=r"200 items and 3 classes would take about .* GB of memory"):
        correct_labels(CROWD.votes, CROWD.features, method=method)


@pytest.mark.parametrize("width", range(1, 7))
def test_the_quick_argmax_breaks_ties_as_numpy_does(width):
    values = np.random.default_rng(0).integers(3, size=(500, width)).astype(np.float32)
    assert row_argmax(values).tolist() == values.argmax(axis=1).tolist()
