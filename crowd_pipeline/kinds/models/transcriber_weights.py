"""Text: how much say each answer gets, from how many words its worker gets wrong."""

import numpy as np

from crowd_pipeline.arrays import Floats, Ints, sum_by
from crowd_pipeline.votes import Votes

_MOST_PARTNERS = 12
_PRIOR_ANSWERS = 3
_ROUNDS = 8


def partners(votes: Votes) -> tuple[Ints, Ints]:
    """Pairs of votes on the same item, each in both orders."""
    steps = range(1, min(int(np.bincount(votes.item).max()), _MOST_PARTNERS + 1))
    found = [np.flatnonzero(votes.item[step:] == votes.item[:-step]) for step in steps]
    first = np.concatenate([np.zeros(0, int), *found])
    second = first + np.repeat(list(steps), [len(part) for part in found]).astype(int)
    return np.append(first, second), np.append(second, first)


def errors_by_partners(votes: Votes, first: Ints, second: Ints, distance: Floats) -> Floats:
    """Each answer's error rate, if the distance of two answers is the sum of theirs. NaN if it is alone."""
    size = len(votes.item)
    rate: Floats = np.full(size, distance.sum() / max(2 * len(distance), 1))
    for _ in range(_ROUNDS):
        right = 1 - rate[second]
        # A partner who is mostly wrong tells little: d = e + r - e r, solved for e by least squares.
        total = sum_by(first, right**2, size)
        error = sum_by(first, (distance - rate[second]) * right, size) / np.where(total > 0, total, np.nan)
        # Half steps, or two workers would pass the blame back and forth.
        rate = (rate + _worker_rates(votes, error)) / 2
    return error


def say_of(votes: Votes, error: Floats) -> Floats:
    """The log-odds that a word of each answer is right, by its worker's record."""
    rate = _worker_rates(votes, error)
    return np.asarray(votes.weight * np.maximum(np.log((1 - rate) / rate), 0.1))


def _worker_rates(votes: Votes, error: Floats) -> Floats:
    """For each answer, its worker's mean error, shrunk toward the crowd's."""
    weight, error = votes.weight * np.isfinite(error), np.nan_to_num(error)
    usual = (weight @ error + 0.1) / (weight.sum() + 1)
    total = sum_by(votes.worker, weight * error) + _PRIOR_ANSWERS * usual
    rate: Floats = total / (sum_by(votes.worker, weight) + _PRIOR_ANSWERS)
    return np.clip(rate[votes.worker], 0.005, 0.99)
