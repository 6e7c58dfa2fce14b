"""Numbers: the size and shape of the answers' errors, judged around each item's median."""

from dataclasses import dataclass

import numpy as np

from crowd_pipeline.arrays import Floats, Ints, Mask, sum_by
from crowd_pipeline.kinds.agreement import midranks, others_mean
from crowd_pipeline.kinds.models.held_out import MIN_HELD_OUT
from crowd_pipeline.votes import Votes

_LIGHT, _HEAVY = 1.4, 1.6
"""RMS over mean absolute error, between which the mean gives way to the median. A Gaussian has 1.25."""
_ROTE = 0.75
"""Someone who gives one number of their own to more than this share of their items is not looking at them."""
_GROWING = 0.2
"""From this rank correlation between a value and its errors, they are taken to grow with it."""


@dataclass(frozen=True)
class ErrorShape:
    unit: Floats
    """The typical error at each item's value."""
    tails: float
    """0 where errors are Gaussian, so that the mean is best, and 1 where outliers call for the median."""


def by_rote(votes: Votes) -> Mask:
    """The votes of workers who keep to one number that the others do not give, where others have voted."""
    usual = votes.label == votes.picks_by_worker.argmax(axis=1).ravel()[votes.worker]
    checked, same = others_mean(votes, np.ones(len(usual))) > 0, votes.sparse_counts[votes.item, votes.label]
    unshared = usual * checked * (1 - (same - votes.weight) / np.maximum(votes.per_item[votes.item] - 1, 1))
    own, total = (sum_by(votes.worker, votes.weight * x, votes.n_workers) for x in (unshared, checked))
    rote = usual & (own > _ROTE * (total + 2))[votes.worker]
    return np.asarray(rote & (sum_by(votes.item, ~rote, votes.n_items) > 0)[votes.item])


def errs_in_proportion(answers: Floats, median: Floats) -> bool:
    """Whether errors grow with the value, and less so as ratios. `median` is that of each answer's item."""
    median, answers = median[answers != median], answers[answers != median]
    if len(answers) < MIN_HELD_OUT:
        return False
    ranks = [
        midranks(each) - 0.5 for each in (median, np.abs(answers - median), np.abs(np.log(answers / median)))
    ]
    differences, ratios = (12 * float(np.mean(ranks[0] * errors)) for errors in ranks[1:])
    return differences > max(_GROWING, abs(ratios))


def error_shape(item: Ints, answers: Floats, median: Floats) -> ErrorShape:
    """From each answer's item, and each item's median."""
    errors = np.abs(answers - median[item])
    level, errors = median[item][errors > 0], errors[errors > 0]
    if len(errors) < 5:
        return ErrorShape(np.full(len(median), errors.mean() if len(errors) else answers.std() or 1.0), 0.0)
    bands = np.array_split(np.argsort(level, kind="stable"), np.clip(len(errors) // 100, 1, 8))
    middles, band = np.unique([np.median(level[rows]) for rows in bands], return_inverse=True)
    sizes = sum_by(band, np.array([np.median(errors[rows]) for rows in bands])) / np.bincount(band)
    # Errors whose size depends on the value look heavy-tailed together, but not in their own unit.
    both = (errors, errors / np.interp(level, middles, sizes))
    ratio = min(np.sqrt(np.mean(each**2)) / each.mean() for each in both)
    # This is the ratio with that many errors of zero among the others.
    ratio *= np.sqrt(1 + _exact_answers(item, answers, median) / len(errors))
    return ErrorShape(np.interp(median, middles, sizes), float(np.interp(ratio, [_LIGHT, _HEAVY], [0, 1])))


def _exact_answers(item: Ints, answers: Floats, median: Floats) -> int:
    """How many answers confirm their item's median exactly, as when most workers look the number up.

    Rounding also makes answers equal, but it leaves about as many on the values next to the median. The
    commonest value is left out, since it may be where a slider rests.
    """
    values, place, times = np.unique(answers, return_inverse=True, return_counts=True)
    same = answers == median[item]
    beside = ~same & (np.abs(place - np.searchsorted(values, median)[item]) == 1)
    confirming = np.maximum(np.bincount(item[same & (place != times.argmax())]) - 1, 0)
    return max(int(confirming.sum() - 2 * beside.sum()), 0)
