"""Simulated language models, who share their errors, beside simulated people."""

import numpy as np
import pandas as pd
import pytest

from crowd_pipeline import correct_labels
from crowd_pipeline_tests.crowds import simulate

MARKED = {"models": ["gpt*"]}


@pytest.fixture(scope="module")
def people():
    return simulate([0.92, 0.9, 0.88], items=1_500, classes=4)


@pytest.fixture(scope="module")
def models(people):
    """Six models that all call class 1 class 0, and mostly call class 2 class 1."""
    rng = np.random.default_rng(1)
    seen = np.where((people.truth == 2) & (rng.random(1_500) < 0.8), 1, people.truth)
    seen = np.where(people.truth == 1, 0, seen)
    right = rng.random((6, 1_500)) < np.array([0.95] * 5 + [0.5])[:, None]
    label = np.where(right, seen, rng.integers(4, size=right.shape))
    workers = np.repeat([f"gpt-{n}" for n in range(6)], 1_500)
    return pd.DataFrame({"item": np.tile(range(1_500), 6), "worker": workers, "label": label.ravel()})


def with_people_on_a_fifth(people, models):
    return pd.concat([models, people.votes[people.votes["item"] % 5 == 0]])


def test_what_people_show_of_the_models_is_applied_to_the_rest(people, models):
    result = correct_labels(with_people_on_a_fifth(people, models), settings=MARKED)
    rest = (result.labels["item"] % 5 > 0).to_numpy()
    assert (
        people.right(result)[rest].mean()
        > 0.7
        > people.accuracy(correct_labels(models, settings=MARKED)) + 0.1
    )
    assert people.right(result)[~rest].mean() > 0.95
    new = result.model.predict(models[models["item"] % 5 > 0])
    assert new.labels["label"].tolist() == result.labels["label"][rest].tolist()


def test_models_do_not_outvote_three_people_nor_change_how_they_are_judged(people, models):
    alone, both = (
        correct_labels(people.votes),
        correct_labels(pd.concat([people.votes, models]), settings=MARKED),
    )
    unanimous = (people.votes.groupby("item")["label"].nunique() == 1)[both.labels["item"]].to_numpy()
    assert both.labels["label"][unanimous].equals(alone.labels["label"][unanimous])
    judged = both.workers.query("agrees.isna()")[alone.workers.columns].reset_index(drop=True)
    pd.testing.assert_frame_equal(judged, alone.workers, atol=1e-3)


def test_each_model_is_compared_with_the_people(people, models):
    good = people.votes.query("worker == 'w0'").assign(worker="gpt-good", label=people.truth)
    workers = correct_labels(pd.concat([people.votes, models, good]), settings=MARKED).workers.set_index(
        "worker"
    )
    assert workers["agrees"][["gpt-good", "gpt-0"]].tolist() == ["as well as people", "less than people"]
    row = workers.loc["gpt-good"]
    assert row["agreement_low"] < 0.9 < row["agreement_high"]
    assert row["people_agreement"] == pytest.approx(0.81, abs=0.03)


def test_people_who_only_correct_a_model_turn_nothing_round():
    crowd = simulate([0.85], items=1_000, classes=2)
    model = crowd.votes.assign(worker="gpt-1")
    wrong = model[model["label"] != crowd.truth[model["item"]]].head(80)
    votes = pd.concat([model, wrong.assign(worker="ann", label=1 - wrong["label"])])
    assert crowd.accuracy(correct_labels(votes, settings=MARKED)) > 0.9


def test_the_run_says_when_models_are_unmarked_or_unchecked(people, models):
    assert "--models 'gpt*' --save" in correct_labels(models).summary["warnings"][0]
    assert "nothing has checked" in correct_labels(models, settings=MARKED).summary["warnings"][0]
    named_like_models = people.votes.replace({"w0": "Claude", "w1": "gemma", "w2": "Philip"})
    assert correct_labels(named_like_models).summary["warnings"] == []


@pytest.mark.parametrize("honest", [True, False])
def test_a_stated_confidence_counts_as_far_as_it_is_borne_out(honest):
    rng = np.random.default_rng(0)
    truth, chance = rng.integers(2, size=3_000), rng.choice([0.52, 0.97], (3, 3_000))
    label = np.where(rng.random(chance.shape) < chance, truth, 1 - truth)
    votes = pd.DataFrame(
        {"item": np.tile(range(3_000), 3), "worker": np.repeat(range(3), 3_000), "label": label.ravel()}
    )
    stated = votes.assign(confidence=chance.ravel() if honest else rng.random(9_000))
    without, used = (correct_labels(each).labels for each in (votes, stated))
    gain = np.subtract(*((labels["label"] == truth[labels["item"]]).mean() for labels in (used, without)))
    assert gain > 0.04 if honest else abs(gain) < 0.01


def test_repeated_samples_beat_the_last_one():
    crowd = simulate([0.6] * 5, items=500)
    votes = crowd.votes.assign(worker="gpt-1", time=crowd.votes["worker"].str[1].astype(int))
    assert (
        crowd.accuracy(correct_labels(votes, settings=MARKED)) > crowd.accuracy(correct_labels(votes)) + 0.1
    )
