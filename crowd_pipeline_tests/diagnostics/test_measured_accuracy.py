import numpy as np
import pandas as pd
import pytest

from crowd_pipeline.diagnostics.measured_accuracy import Sample, class_shares, measure_accuracy, recalibration
from crowd_pipeline.models.candidates import Probabilities
from crowd_pipeline.votes import Votes


def overconfident(rng, items=3_000):
    """Labels that are all class 0, and wrong three times as often as they claim."""
    doubt = rng.beta(1, 12, items).clip(max=0.3)
    values = np.column_stack([1 - doubt, doubt]).astype(np.float32)
    return Probabilities.dense(values), (rng.random(items) < 3 * doubt).astype(int)


def sample(truth, random, known=False):
    return Sample(np.where(random | known, truth, -1), random, np.ones(len(truth)))


def voted(second_votes):
    """Two votes an item, of which the first is for class 0."""
    items = np.tile([f"{item:05}" for item in range(len(second_votes))], 2)
    workers, labels = np.repeat(["a", "b"], len(second_votes)), np.append(0 * second_votes, second_votes)
    return Votes.from_frame(pd.DataFrame({"item": items, "worker": workers, "label": labels}))


def drawn(rng, truth, size):
    return np.isin(np.arange(len(truth)), rng.choice(len(truth), size, replace=False))


@pytest.mark.parametrize("reviewed", [0, 300])
def test_the_interval_holds_the_accuracy_whatever_chosen_gold_was_taken_out(reviewed):
    rng, held = np.random.default_rng(0), []
    for _ in range(200):
        probabilities, truth = overconfident(rng)
        gold = sample(truth, drawn(rng, truth, 100), probabilities.confidence.argsort().argsort() < reviewed)
        measured = measure_accuracy(probabilities, gold)
        held.append(measured.low <= ((gold.gold >= 0) | (truth == 0)).mean() <= measured.high)
    assert np.mean(held) >= 0.92


@pytest.mark.parametrize("size", [25, 200])
def test_the_interval_holds_a_share_that_the_model_gets_wrong(size):
    rng, held, widths = np.random.default_rng(0), [], []
    for _ in range(200):
        probabilities, truth = overconfident(rng)
        _, low, high = class_shares(probabilities, sample(truth, drawn(rng, truth, size)), measured=True)
        held.append(low[1] <= truth.mean() <= high[1])
        widths.append(high[1] - low[1])
    assert np.mean(held) >= 0.9
    assert np.mean(widths) < 2 / size**0.5


def test_recalibration_moves_the_confidence_and_no_label():
    probabilities, truth = overconfident(np.random.default_rng(0))
    votes, gold = voted(np.arange(len(truth)) % 2), sample(truth, np.arange(len(truth)) < 300)
    moved = recalibration(probabilities, votes, gold).apply(probabilities, votes)
    assert (moved.labels == 0).all()
    assert moved.confidence.mean() == pytest.approx((truth == 0).mean(), abs=0.04)


def test_recalibration_learns_that_split_votes_are_wrong_more_often_than_the_model_says():
    rng, split = np.random.default_rng(0), np.arange(3_000) % 2
    truth = (rng.random(3_000) < np.where(split, 0.35, 0.05)).astype(int)
    probabilities = Probabilities.dense(np.tile(np.float32([0.8, 0.2]), (3_000, 1)))
    line = recalibration(probabilities, voted(split), sample(truth, np.arange(3_000) < 1_500))
    confidence = line.apply(probabilities, voted(split)).confidence
    assert confidence[:2].tolist() == pytest.approx([0.95, 0.65], abs=0.04)


def test_chosen_gold_and_a_handful_of_random_gold_measure_nothing():
    probabilities, truth = overconfident(np.random.default_rng(0))
    rows = np.arange(len(truth))
    assert recalibration(probabilities, voted(truth), sample(truth, rows < 0, rows < 500)) is None
    assert measure_accuracy(probabilities, sample(truth, rows < 0, rows < 500)) is None
    assert measure_accuracy(probabilities, sample(truth, rows < 5)) is None
    assert sample(truth, rows < 5).labels_needed == 15
