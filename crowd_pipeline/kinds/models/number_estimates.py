"""Numbers: each item's estimate and interval.

The estimate starts from the mean or the median, and moves toward the model of the workers as far as held-out
answers support it. Where errors are in proportion to the value, as with prices, it is made in logarithms.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from crowd_pipeline.arrays import Floats, Ints, Mask, sum_by
from crowd_pipeline.kinds.models.held_out import MIN_HELD_OUT, folds, standard_errors
from crowd_pipeline.kinds.models.number_errors import by_rote, error_shape, errs_in_proportion
from crowd_pipeline.kinds.models.quantiles import Z_90, middles_by
from crowd_pipeline.kinds.models.worker_bias import fit_worker_bias
from crowd_pipeline.votes import Votes

_BLENDS = np.linspace(0, 1, 5)
_PILE = 0.35
"""With this share of the answers on one value, such as a slider's zero, a line fits workers badly."""
_HEAVY_90 = float(stdtrit(8, 0.95))
"""What stands for `Z_90` where errors have heavy tails."""
_MIN_GOLD = 10
_REACH = 8
"""An answer that lies this many typical errors beyond every item's value is a slip."""
_UNCHECKED = (
    "from the workers' disagreement alone. An error that they all share is not covered, so far fewer than "
    f"90% may hold. {_MIN_GOLD} random gold labels would size them"
)


@dataclass(frozen=True)
class Numbers:
    method: str
    value: Floats
    low: Floats
    high: Floats
    confidence: Floats
    plain_rule: str
    interval_basis: str
    """What the intervals' width rests on."""


@dataclass(frozen=True)
class _Answers:
    votes: Votes
    values: Floats
    order: Ints
    """Sorts them by item and then by value."""

    def only(self, kept: Mask) -> "_Answers":
        order = (np.cumsum(kept) - 1)[self.order[kept[self.order]]]
        return _Answers(self.votes.reweighted(self.votes.weight * kept), self.values[kept], order)

    def median(self, weight: Floats, reach: Floats | float = np.inf) -> Floats:
        """Halfway between two middle answers, unless one lies over `reach` beyond every item's value."""
        low, high = middles_by(self.votes.item, self.values, weight, self.order, self.votes.n_items)
        too_low, too_high = low < np.nanmin(high) - reach, high > np.nanmax(low) + reach
        median: Floats = (np.where(too_low, high, low) + np.where(too_high, low, high)) / 2
        return np.nan_to_num(median, nan=float(np.nanmedian(median)))

    def mean(self, weight: Floats, otherwise: Floats) -> Floats:
        total, size = (sum_by(self.votes.item, x, self.votes.n_items) for x in (weight * self.values, weight))
        return np.where(size > 0, total / np.maximum(size, 1e-9), otherwise)


def estimate_numbers(
    votes: Votes, answers: Floats, gold: Floats, sampled: Mask, rng: np.random.Generator
) -> tuple[Numbers, Floats]:
    """Each item's value with a 90% interval, and the plain rule's. `gold` is NaN where there is none."""
    kept, everyone = ~by_rote(votes), _Answers(votes, answers, np.lexsort((answers, votes.item)))
    given = everyone.only(kept)
    median = given.median(given.votes.weight)
    if min(given.values.min(), np.nanmin(gold, initial=1)) <= 0 or not errs_in_proportion(
        given.values, median[given.votes.item]
    ):
        found = _estimate(given, gold, sampled, rng)
    else:
        logs = _estimate(replace(given, values=np.log(given.values)), np.log(gold), sampled, rng)
        value, low, high = (
            np.where(np.isnan(gold), np.exp(x), gold) for x in (logs.value, logs.low, logs.high)
        )
        found = replace(logs, method=f"{logs.method}, in logarithms", value=value, low=low, high=high)
    median = everyone.median(votes.weight)
    plain = median if found.plain_rule == "median" else everyone.mean(votes.weight, median)
    return found, np.where(votes.per_item > 0, plain, np.nan)


def _estimate(answers: _Answers, gold: Floats, sampled: Mask, rng: np.random.Generator) -> Numbers:
    votes = answers.votes
    shape = error_shape(votes.item, answers.values, answers.median(votes.weight))
    median = answers.median(votes.weight, _REACH * shape.unit)
    voted, has_gold, heavy = votes.per_item > 0, np.isfinite(gold), shape.tails > 0.5
    sampled = sampled & voted
    sampled = sampled & (sampled.sum() >= _MIN_GOLD)
    anchors = np.where(sampled, np.nan, gold)

    def start(weight: Floats, median: Floats) -> Floats:
        """Where the tails are in doubt, a point between the mean and the median loses little to either."""
        return median + (1 - shape.tails) * (answers.mean(weight, median) - median)

    trials = [np.zeros((5, 0))]
    for weight, held in folds(votes, ~has_gold, rng):
        middle = answers.median(weight, _REACH * shape.unit)
        plain, fit = (
            start(weight, middle),
            fit_worker_bias(votes, answers.values, weight, middle, anchors, shape),
        )
        # A worker who gives one answer to everything would favour whichever estimate they pull on most.
        rows = held & np.isfinite(fit.corrected)
        own = votes.item[rows]
        trials.append(
            np.stack([fit.corrected[rows], fit.noise[rows], plain[own], fit.value[own], fit.variance[own]])
        )
    blend, widening = _blend(np.hstack(trials), heavy)
    if np.unique(answers.values, return_counts=True)[1].max() > _PILE * len(answers.values):
        blend = min(blend, _BLENDS[1])
    plain = start(votes.weight, median)
    fit = fit_worker_bias(votes, answers.values, votes.weight, median, anchors, shape)
    # Where nobody gave a negative number, it is a count, a price or a score that has none.
    least = 0 if min(answers.values.min(), gold[has_gold].min(initial=0)) >= 0 else -np.inf
    value: Floats = np.maximum(plain + blend * (fit.value - plain), least)
    half: Floats = Z_90 * np.sqrt(widening**2 * fit.variance + (value - fit.value) ** 2)

    basis, checked = _UNCHECKED, has_gold & voted
    if sampled.any():
        value = np.maximum(_without_shared_error(value, half, gold, sampled), least)
        half = half * _width_needed(value, half, gold, sampled)
        basis = f"sized on {sampled.sum():,} random gold labels"
    elif (answers.values == median[votes.item]).all() and votes.per_item.max() > 1:
        value, half = median, np.zeros(votes.n_items)
    elif checked.sum() >= _MIN_GOLD:
        # This gold may have been picked for being easy, so it can widen the intervals and never narrow them.
        half = half * max(_width_needed(value, half, gold, checked), 1)
        basis = f"wide enough for {checked.sum():,} gold labels, which are no random sample"
    value, half = np.where(has_gold, gold, value), np.where(has_gold, 0, half)
    rule, variance = "median" if heavy else "mean", (half / Z_90) ** 2
    return Numbers(
        "worker bias and noise" if blend else "between mean and median" if 0 < shape.tails < 1 else rule,
        value,
        np.maximum(value - half, least),
        value + half,
        1 - variance / np.maximum(variance + value.var(), 1e-300),
        rule,
        basis,
    )


def _blend(trials: Floats, heavy: bool) -> tuple[float, float]:
    """How far to move from the plain rule toward the model, and by how much to widen the intervals."""
    answer, noise, plain, model, variance = trials
    if len(answer) < MIN_HELD_OUT:
        return 0.0, 1.0
    errors = np.abs(answer - plain - _BLENDS[:, None] * (model - plain)) / np.sqrt(noise + variance)
    losses = errors if heavy else errors**2
    best = losses[losses.mean(axis=1).argmin()]
    as_good = [standard_errors(loss - best) < 1 for loss in losses]
    blend = _BLENDS[np.argmax(as_good)] if standard_errors(losses[0] - best) > 2 else 0.0
    due = _HEAVY_90 if heavy else Z_90
    return float(blend), float(np.clip(np.quantile(errors[-1], 0.9) / due, 0.8, 3))


def _without_shared_error(value: Floats, half: Floats, gold: Floats, sampled: Mask) -> Floats:
    """Remove the error that the crowd shares, as far as a random sample of gold shows it."""
    weight, offset = 1 / half[sampled] ** 2, value - np.average(value[sampled], weights=half[sampled] ** -2)
    for term in (np.ones(len(value)), offset):
        x, error = term[sampled], (gold - value)[sampled]
        evidence = standard_errors(weight * x * error)
        if abs(evidence) > 2:
            value = value + term * (1 - 1 / evidence**2) * ((weight * x) @ error) / (weight @ x**2)
    return value


def _width_needed(value: Floats, half: Floats, gold: Floats, checked: Mask) -> float:
    """The factor by which the intervals would hold 90% of the checked items' gold."""
    misses = np.abs(gold - value)[checked] / half[checked]
    # The share is that of split conformal prediction. A small sample narrows the width only part of the way.
    needed = np.quantile(misses, min(0.9 * (1 + 1 / len(misses)), 1))
    return float(max(needed, (len(misses) * needed + _MIN_GOLD / 2) / (len(misses) + _MIN_GOLD / 2)))
