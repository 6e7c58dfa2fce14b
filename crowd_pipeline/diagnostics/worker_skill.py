"""What a posterior over the classes says about each worker."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from crowd_pipeline.arrays import Floats, Ints, sum_by
from crowd_pipeline.intervals import wilson
from crowd_pipeline.models.aggregators.evidence import answers_right
from crowd_pipeline.models.candidates import Probabilities, entries
from crowd_pipeline.votes import Votes


@dataclass(frozen=True)
class Skill:
    """One entry for each worker."""

    votes: Ints
    checked: Floats
    """The votes' worth as trials: a vote counts in full only where its item's class is known for sure."""
    accuracy: Floats
    low: Floats
    high: Floats
    chance: Floats
    """The accuracy of the same answers, dealt to the worker's items at random."""
    favourite: Ints
    favourite_share: Floats
    favourite_due: Floats
    """The share of the worker's items that belong to their most picked class."""
    consistency: Floats
    """Above chance, how often two items that the worker labelled alike are of one class, whichever it is."""


def _expected_accuracy(votes: Votes, posterior: Probabilities) -> tuple[Floats, Floats, Floats]:
    """Each worker's votes, their worth as trials (`Skill.checked`), and the share expected to be right."""
    n_workers, answers = votes.n_workers, votes.answers
    worker, weight = np.append(votes.worker, answers.worker), np.append(votes.weight, answers.weight)
    asked = posterior.of(answers.item, answers.label)
    right = np.append(posterior.of(votes.item, votes.label), answers_right(answers, asked)).astype(np.float64)
    given = sum_by(worker, weight, n_workers)
    accuracy = np.clip(sum_by(worker, weight * right, n_workers) / np.maximum(given, 1e-9), 0, 1)
    # Louis's identity: the information in the votes is that of known outcomes, less the doubt about them.
    doubt = sum_by(worker, weight * right * (1 - right), n_workers)
    smoothed = (accuracy * given + 1) / (given + 2)
    return given, np.clip(given - doubt / (smoothed * (1 - smoothed)), 0, given), accuracy


def worker_skill(votes: Votes, posterior: Probabilities) -> Skill:
    n_workers, answers = votes.n_workers, votes.answers
    given, checked, accuracy = _expected_accuracy(votes, posterior)
    picked = votes.picks_by_worker
    due = sparse.csr_array((votes.weight, (votes.worker, votes.item)), (n_workers, votes.n_items))
    due = due @ posterior.candidates.to_sparse(posterior.values)
    picks = np.maximum(picked.sum(axis=1), 1)
    yes = sum_by(answers.worker, answers.weight * answers.yes, n_workers)
    true = sum_by(answers.worker, answers.weight * posterior.of(answers.item, answers.label), n_workers)
    asked = sum_by(answers.worker, answers.weight, n_workers)
    lucky = (picked * due).sum(axis=1) / picks + (yes * true + (asked - yes) * (asked - true)) / np.maximum(
        asked, 1
    )
    favourite, rows = picked.argmax(axis=1), np.arange(n_workers)
    return Skill(
        np.rint(given).astype(np.int64),
        checked,
        accuracy,
        *wilson(accuracy, checked),
        chance=lucky / np.maximum(given, 1e-9),
        favourite=favourite,
        favourite_share=entries(picked, rows, favourite) / np.maximum(given, 1e-9),
        favourite_due=entries(due, rows, favourite) / picks,
        consistency=_consistency(votes, posterior.labels),
    )


def main_confusions(votes: Votes, labels: Ints, most: int = 3) -> tuple[Ints, Ints, Ints, Ints]:
    """Each worker's commonest mistakes, as parallel arrays: worker, true class, pick, and how often."""
    wrong = labels[votes.item] != votes.label
    shape = (votes.n_workers, votes.n_classes, votes.n_classes)
    keys = np.ravel_multi_index((votes.worker[wrong], labels[votes.item[wrong]], votes.label[wrong]), shape)
    keys, times = np.unique(keys, return_counts=True)
    worker, true, picked = np.unravel_index(keys, shape)
    order = np.lexsort((-times, worker))
    order = order[np.arange(len(order)) - np.searchsorted(worker, worker) < most]
    return worker[order], true[order], picked[order], times[order]


def _consistency(votes: Votes, labels: Ints) -> Floats:
    worker, true = votes.worker.astype(np.int64), labels[votes.item]

    def pairs(key: Ints, size: int) -> Floats:
        keys, times = np.unique(worker * size + key, return_counts=True)
        return sum_by(keys // size, times * (times - 1.0), votes.n_workers)

    size = votes.n_classes
    alike = pairs(votes.label, size)
    seen = pairs(votes.label.astype(np.int64) * size + true, size * size) / np.maximum(alike, 1)
    expected = pairs(true, size) / np.maximum(pairs(np.zeros_like(true), 1), 1)
    return np.where(alike >= 30, (seen - expected) / np.maximum(1 - expected, 1e-9), 0)
