import numpy as np
import pandas as pd
import pytest

from crowd_pipeline import correct_labels
from crowd_pipeline.evaluation.scoring import calibration_error
from crowd_pipeline_tests.crowds import one_accuracy, simulate


def error(crowd, result):
    return calibration_error(result.labels["confidence"].to_numpy(), crowd.right(result))


def test_independent_workers_get_bayes_rule_and_a_true_confidence():
    crowd = simulate([0.5, 0.55, 0.6, 0.6, 0.7, 0.8], items=3_000)
    result = correct_labels(crowd.votes)
    assert result.summary["worker_model"] == "independent workers"
    assert error(crowd, result) < 0.025


def test_workers_who_err_together_are_believed_less():
    crowd = simulate([0.92] * 9, items=2_000, misread=0.4)
    result = correct_labels(crowd.votes)
    assert result.summary["worker_model"] == "workers who err together"
    sure = result.labels["confidence"] > 0.9
    assert crowd.right(result)[sure].mean() > 0.9
    peer, majority = (correct_labels(crowd.votes, method=name) for name in ("dawid-skene", "majority"))
    assert result.labels["confidence"].mean() < peer.labels["confidence"].mean() - 0.1
    assert crowd.accuracy(result) > crowd.accuracy(majority) - 0.05


@pytest.mark.parametrize("seed", range(3))
def test_the_label_that_some_workers_favour_is_not_taken_for_a_common_class(seed):
    fond_of_one = [0.15 * np.eye(5) + 0.85 * np.eye(5)[[label] * 5] for label in (3, 3, 3, 4)]
    crowd = simulate([*fond_of_one * 3, *[0.65] * 28], items=1_500, classes=5, votes_each=2, seed=seed)
    result = correct_labels(crowd.votes)
    assert (result.labels["label"] == 3).mean() < 0.35
    assert crowd.accuracy(result) > 0.55


def test_exact_copies_change_no_confidence():
    votes = simulate([0.85] * 5, misread=0.3).votes
    copies = [votes[votes["worker"] == "w0"].assign(worker=f"copy{number}") for number in range(6)]
    alone, copied = (correct_labels(each).labels for each in (votes, pd.concat([votes, *copies])))
    assert copied["confidence"].to_numpy() == pytest.approx(alone["confidence"], abs=1e-3)


def test_a_pattern_of_errors_is_learnt_without_swapping_classes():
    shifted = [
        accuracy * np.eye(4) + (1 - accuracy) * np.roll(np.eye(4), 1, axis=1)
        for accuracy in (0.5, 0.55, 0.6, 0.7) * 2
    ]
    crowd = simulate(shifted, classes=4)
    assert crowd.accuracy(correct_labels(crowd.votes)) > 0.97


def test_workers_with_one_answer_are_not_taken_for_experts():
    constant = np.eye(5)[np.zeros(5, dtype=int)]
    crowd = simulate([0.2] * 6 + [constant] * 4 + [0.75] * 10, items=2_000, classes=5, votes_each=5)
    peer = crowd.accuracy(correct_labels(crowd.votes, method="dawid-skene"))
    assert crowd.accuracy(correct_labels(crowd.votes)) > peer - 0.01


@pytest.mark.parametrize("seed", range(3))
def test_two_votes_an_item_do_not_drift_below_majority_vote(seed):
    rng = np.random.default_rng(seed)
    leaning = [0.6 * one_accuracy(0.75, 5) + 0.4 * np.eye(5)[rng.integers(5)] for _ in range(60)]
    crowd = simulate(leaning, items=2_000, classes=5, votes_each=2, misread=0.2, seed=seed)
    assert (
        crowd.accuracy(correct_labels(crowd.votes))
        > crowd.accuracy(correct_labels(crowd.votes, method="majority")) - 0.02
    )


@pytest.mark.parametrize("changed", [0, 0.05])
def test_copies_count_as_one(changed):
    crowd = simulate([0.6, 0.8, 0.8, 0.75, 0.7], items=1_000)
    own, rng = crowd.votes.query("worker == 'w0'"), np.random.default_rng(0)
    copies = [
        own.assign(worker=f"copy{n}", label=(own["label"] + (rng.random(len(own)) < changed)) % 3)
        for n in range(5)
    ]
    plain, copied = correct_labels(crowd.votes), correct_labels(pd.concat([crowd.votes, *copies]))
    assert copied.summary["copies"] == 5
    assert crowd.accuracy(copied) == pytest.approx(crowd.accuracy(plain), abs=0.01)
    assert copied.summary["estimated_accuracy"] == pytest.approx(
        plain.summary["estimated_accuracy"], abs=0.02
    )


@pytest.mark.parametrize("others", [0.5, 0.65])
def test_experts_who_agree_because_they_are_right_are_no_copies(others):
    crowd = simulate([1.0, 1.0, 0.98, *[others] * 6], classes=2)
    result = correct_labels(crowd.votes)
    assert result.summary["copies"] == 0
    assert crowd.accuracy(result) > 0.99


def test_a_crowd_that_is_right_half_the_time_gets_vote_shares_until_gold_names_the_classes():
    crowd = simulate([0.8, 0.8, 0.75, 0.2, 0.2, 0.28], classes=2)
    blind = correct_labels(crowd.votes)
    assert "vote shares" in blind.summary["worker_model"]
    assert blind.summary["estimated_accuracy"] < 0.65
    assert (
        crowd.accuracy(correct_labels(crowd.votes, gold=crowd.gold(np.arange(0, 600, 10), "random"))) > 0.88
    )


def test_random_gold_names_the_classes_of_a_crowd_that_is_mostly_wrong():
    crowd = simulate([0.8, 0.2, 0.2, 0.25, 0.25], classes=2)
    assert (
        crowd.accuracy(correct_labels(crowd.votes, gold=crowd.gold(np.arange(0, 600, 10), "random"))) > 0.88
    )


def test_gold_that_is_all_corrections_turns_nothing_round():
    crowd = simulate([0.75] * 5, classes=2)
    first = correct_labels(crowd.votes)
    wrong = first.labels["item"][~crowd.right(first)].to_numpy()
    assert crowd.accuracy(correct_labels(crowd.votes, gold=crowd.gold(wrong))) > 0.98


def test_random_gold_reveals_an_error_that_the_whole_crowd_shares():
    crowd = simulate([0.95] * 5, items=2_000)
    crowd.truth[::4] = (crowd.truth[::4] + 1) % 3
    believed = correct_labels(crowd.votes)
    sample = np.random.default_rng(0).choice(2_000, 150, replace=False)
    measured = correct_labels(crowd.votes, gold=crowd.gold(sample, "random"))
    assert believed.summary["estimated_accuracy"] > 0.95
    assert measured.summary["accuracy_low"] < crowd.accuracy(measured) < measured.summary["accuracy_high"]
    assert measured.labels["confidence"].mean() == pytest.approx(crowd.accuracy(measured), abs=0.07)


def test_workers_who_agree_are_believed_however_much_the_crowd_errs_together():
    crowd = simulate([0.9] * 8, items=1_000, classes=10, votes_each=4, misread=0.6)
    result = correct_labels(crowd.votes)
    unanimous = (crowd.votes.groupby("item")["label"].nunique() == 1)[result.labels["item"]].to_numpy()
    assert result.labels["confidence"][unanimous].min() > 0.7


def test_one_more_checked_item_moves_the_belief_only_a_little():
    votes, beliefs = simulate([0.9] * 2, items=300, classes=2).votes.sort_values(["item", "worker"]), []
    for twice in range(20):
        kept = votes[(votes["item"] < twice) | (votes["worker"] == "w0")]
        beliefs.append(correct_labels(kept).summary["estimated_accuracy"])
    assert np.abs(np.diff(beliefs)).max() < 0.05


def test_a_rejected_label_with_no_successor_is_unresolved_and_reviewed_first():
    picks = simulate([0.9], items=50, classes=5).votes.assign(answer="pick")
    denials = pd.concat(picks.query("item == 7").assign(worker=f"c{n}", answer="no") for n in range(3))
    result = correct_labels(pd.concat([picks, denials]))
    assert result.labels.set_index("item")["source"][7] == "unresolved"
    assert result.review["item"][0] == 7
