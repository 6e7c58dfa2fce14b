import pandas as pd
import pytest

from crowd_pipeline import correct_labels
from crowd_pipeline_tests.crowds import simulate, table


@pytest.fixture(scope="module")
def crowd():
    return simulate([0.75] * 5, items=1_500)


def test_the_head_of_the_queue_holds_the_errors(crowd):
    result = correct_labels(crowd.votes)
    chosen = result.review.query("sample == 'uncertain'")
    assert chosen["confidence"].is_monotonic_increasing
    head = chosen.head(100)
    assert (head["label"] != crowd.truth[head["item"]]).mean() > 4 * (1 - crowd.accuracy(result))


@pytest.mark.parametrize("size", [30, 200])
def test_the_first_review_measures_the_accuracy_and_each_further_one_narrows_it(crowd, size):
    first = correct_labels(crowd.votes, settings={"review_size": size})
    sheet = first.review.head(size)
    second = correct_labels(
        crowd.votes, gold=crowd.gold(sheet["item"].to_numpy(), sheet["sample"].to_numpy())
    )
    assert not first.summary["accuracy_measured"]
    assert "not measured: it takes 20" in first.summary["accuracy_basis"]
    assert second.summary["accuracy_low"] <= crowd.accuracy(second) <= second.summary["accuracy_high"]
    assert not second.review["item"].isin(sheet["item"]).any()

    assert (second.review["sample"].head(198) == "random").tolist() == [False, False, True] * 66
    both = pd.concat([sheet, second.review.head(200)])
    third = correct_labels(crowd.votes, gold=crowd.gold(both["item"].to_numpy(), both["sample"].to_numpy()))
    low, high = third.summary["accuracy_low"], third.summary["accuracy_high"]
    assert low <= crowd.accuracy(third) <= high
    assert high - low < 0.8 * (second.summary["accuracy_high"] - second.summary["accuracy_low"])


def test_an_item_shows_its_votes_and_an_unsolvable_one_leaves():
    rows = "a w1 dog pick; a w2 cat pick; a w3 dog pick; a w4 owl no; b w1 cat pick"
    unsolvable = pd.DataFrame({"item": ["b"], "label": [None], "origin": "unsolvable"})
    review = correct_labels(table(rows, ("item", "worker", "label", "answer")), gold=unsolvable).review
    assert review[["item", "votes"]].to_numpy().tolist() == [["a", "dog (2), cat (1), not owl (1)"]]
