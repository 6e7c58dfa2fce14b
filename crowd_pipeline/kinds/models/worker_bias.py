"""Numbers: answer = value + bias + stretch x (value - centre) + noise, with each worker's own terms.

The terms have Gaussian priors whose widths are learnt, and the fit is variational EM. The noise is
Student's t where the answers have outliers, and its size may depend on the value. Where errors are in
proportion to the value, as with prices and sizes, the model is of the answers' logarithms.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from crowd_pipeline.arrays import Floats, Ints, Mask, sum_by
from crowd_pipeline.kinds.agreement import midranks
from crowd_pipeline.kinds.models.held_out import MIN_HELD_OUT, folds, standard_errors
from crowd_pipeline.kinds.models.quantiles import Z_90, median_by
from crowd_pipeline.votes import Votes

_ROUNDS = 15
_PRIOR_ANSWERS = 5
"""A worker's noise is shrunk toward the crowd's as if by this many answers."""
_HEAVY_TAILS = 1.5
"""RMS over mean absolute error: 1.25 for a Gaussian, and 1.41 for Laplace's, where the median wins."""
_DEGREES_OF_FREEDOM = 4
_BLENDS = np.linspace(0, 1, 5)
_PILE = 0.35
"""With this share of the answers on one value, such as a slider's zero, a line fits workers badly."""
_GROWING = 0.2
"""From this rank correlation between a value and its errors, they are taken to grow with it."""
_NOISY, _FLAT = 2, 0.35
"""A worker's variance and slope, as multiples of the median ones, beyond which they may be spamming."""
_MIN_GOLD = 10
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
    plain: Floats
    interval_basis: str
    """What the intervals' width rests on."""


@dataclass(frozen=True)
class _Fit:
    plain: Floats
    value: Floats
    variance: Floats
    corrected: Floats
    """Each answer without its worker's bias and stretch."""
    noise: Floats
    """The variance of each corrected answer."""


def estimate_numbers(
    votes: Votes, answers: Floats, gold: Floats, sampled: Mask, rng: np.random.Generator
) -> Numbers:
    """Each item's value with a 90% interval. `gold` is NaN where there is none."""
    if min(answers.min(), np.nanmin(gold, initial=1)) <= 0 or not _errs_in_proportion(votes, answers):
        return _estimate(votes, answers, gold, sampled, rng)
    logs = _estimate(votes, np.log(answers), np.log(gold), sampled, rng)
    value, low, high = (np.where(np.isnan(gold), np.exp(x), gold) for x in (logs.value, logs.low, logs.high))
    heavy = logs.plain_rule == "median"
    plain = np.where(votes.per_item > 0, _plain(votes, answers, votes.weight, heavy), np.nan)
    return replace(logs, method=f"{logs.method}, in logarithms", value=value, low=low, high=high, plain=plain)


def _errs_in_proportion(votes: Votes, answers: Floats) -> bool:
    """Whether errors grow with the value, and less so when they are taken as ratios."""
    median = _median(votes, answers, votes.weight)[votes.item]
    median, answers = median[answers != median], answers[answers != median]
    if len(answers) < MIN_HELD_OUT:
        return False
    ranks = [
        midranks(each) - 0.5 for each in (median, np.abs(answers - median), np.abs(np.log(answers / median)))
    ]
    differences, ratios = (12 * float(np.mean(ranks[0] * errors)) for errors in ranks[1:])
    return differences > max(_GROWING, abs(ratios))


def _estimate(
    votes: Votes, answers: Floats, gold: Floats, sampled: Mask, rng: np.random.Generator
) -> Numbers:
    voted, has_gold = votes.per_item > 0, np.isfinite(gold)
    median = _median(votes, answers, votes.weight)
    unit, heavy = _noise_shape(votes, answers, median)
    sampled = sampled & voted
    sampled = sampled & (sampled.sum() >= _MIN_GOLD)
    anchors = np.where(sampled, np.nan, gold)

    def fit(weight: Floats) -> _Fit:
        return _fit(votes, answers, weight, anchors, unit, heavy)

    trials = [_trial(fit(weight), votes.item, held) for weight, held in folds(votes, ~has_gold, rng)]
    blend, widening = _blend(np.hstack([np.zeros((5, 0)), *trials]), heavy)
    if np.unique(answers, return_counts=True)[1].max() > _PILE * len(answers):
        blend = min(blend, _BLENDS[1])
    found = fit(votes.weight)
    value: Floats = found.plain + blend * (found.value - found.plain)
    # Where nobody gave a negative number, it is a count, a price or a score that has none.
    least = 0 if min(answers.min(), gold[has_gold].min(initial=0)) >= 0 else -np.inf
    value = np.maximum(value, least)
    half: Floats = Z_90 * np.sqrt(widening**2 * found.variance + (value - found.value) ** 2)
    basis, checked = _UNCHECKED, has_gold & voted
    if sampled.any():
        value = np.maximum(_without_shared_error(value, half, gold, sampled), least)
        half = half * _width_needed(value, half, gold, sampled)
        basis = f"sized on {sampled.sum():,} random gold labels"
    elif (answers == median[votes.item]).all() and votes.per_item.max() > 1:
        value, half = median, np.zeros(votes.n_items)
    elif checked.sum() >= _MIN_GOLD:
        # This gold may have been picked for being easy, so it can widen the intervals and never narrow them.
        half = half * max(_width_needed(value, half, gold, checked), 1)
        basis = f"wide enough for {checked.sum():,} gold labels, which are no random sample"
    value, half = np.where(has_gold, gold, value), np.where(has_gold, 0, half)
    rule, variance = "median" if heavy else "mean", (half / Z_90) ** 2
    return Numbers(
        "worker bias and noise" if blend else rule,
        value,
        np.maximum(value - half, least),
        value + half,
        1 - variance / np.maximum(variance + value.var(), 1e-300),
        rule,
        np.where(voted, found.plain, np.nan),
        basis,
    )


def _median(votes: Votes, answers: Floats, weight: Floats) -> Floats:
    kept = weight > 0
    low, high = median_by(votes.item[kept], answers[kept], weight[kept], votes.n_items)
    return np.nan_to_num((low + high) / 2, nan=float(np.median(answers)))


def _plain(votes: Votes, answers: Floats, weight: Floats, heavy: bool) -> Floats:
    if heavy:
        return _median(votes, answers, weight)
    total, size = (sum_by(votes.item, each, votes.n_items) for each in (weight * answers, weight))
    return total / np.maximum(size, 1e-9)


def _noise_shape(votes: Votes, answers: Floats, median: Floats) -> tuple[Floats, bool]:
    """The typical error at each item's value, and whether errors have heavy tails even in that unit."""
    errors = np.abs(answers - median[votes.item])
    level, errors = median[votes.item][errors > 0], errors[errors > 0]
    if len(errors) < 5:
        return np.full(votes.n_items, errors.mean() if len(errors) else answers.std() or 1.0), False
    bands = np.array_split(np.argsort(level, kind="stable"), np.clip(len(errors) // 100, 1, 8))
    middles, band = np.unique([np.median(level[rows]) for rows in bands], return_inverse=True)
    sizes = sum_by(band, np.array([np.median(errors[rows]) for rows in bands])) / np.bincount(band)
    unit = np.interp(median, middles, sizes)
    both = (errors, errors / np.interp(level, middles, sizes))
    return unit, all(np.sqrt(np.mean(each**2)) > _HEAVY_TAILS * each.mean() for each in both)


def _fit(votes: Votes, answers: Floats, weight: Floats, gold: Floats, unit: Floats, heavy: bool) -> _Fit:
    item, worker, known = votes.item, votes.worker, np.isfinite(gold)

    def by_item(values: Floats) -> Floats:
        return sum_by(item, values, votes.n_items)

    def by_worker(values: Floats) -> Floats:
        return sum_by(worker, values, votes.n_workers)

    size, given = by_item(weight), by_worker(weight)
    plain = _plain(votes, answers, weight, heavy)
    centre, typical = np.average(plain, weights=size), np.median(unit)
    # In these units the noise is near 1, whatever the answers measure.
    y, start, gold = ((x - centre) / typical for x in (answers, plain, gold))
    unit_squared = (unit[item] / typical) ** 2
    spread = np.average(start**2, weights=size) + 1
    value, variance = np.where(known, gold, start), np.where(known, 0, (unit / typical) ** 2 / (size + 0.5))
    bias, stretch, noise = 0 * given, 0 * given, np.ones(len(given))
    bias_prior, stretch_prior = 0.5, min(0.05, 0.5 / spread)
    squares = (y - value[item]) ** 2 + variance[item]

    for _ in range(_ROUNDS):
        trust = weight / unit_squared
        if heavy:
            trust = (
                trust
                * (_DEGREES_OF_FREEDOM + 1)
                / (_DEGREES_OF_FREEDOM + squares / unit_squared / noise[worker])
            )
        residual = by_worker(trust * squares)
        usual = (residual.sum() + 1) / (given.sum() + 1)
        noise = (residual + _PRIOR_ANSWERS * usual) / (given + _PRIOR_ANSWERS)
        precision = trust / noise[worker]

        t, v = value[item], variance[item]
        a, b, c = (
            by_worker(precision) + 1 / bias_prior,
            by_worker(precision * t),
            by_worker(precision * (t * t + v)),
        )
        c = c + 1 / stretch_prior
        off, tilt = by_worker(precision * (y - t)), by_worker(precision * ((y - t) * t - v))
        determinant = a * c - b * b
        bias, stretch = (c * off - b * tilt) / determinant, (a * tilt - b * off) / determinant
        bias_doubt, stretch_doubt = c / determinant, a / determinant
        bias, stretch = _without_what_is_shared(bias, stretch, given, noise, worker)
        say = np.maximum(1 - bias_doubt / bias_prior, 1e-9)
        bias_prior = np.average(bias**2 + bias_doubt, weights=say) + 1e-9
        stretch_prior = float(np.average(stretch**2 + stretch_doubt, weights=say)) + 1e-12

        slope, centred = 1 + stretch[worker], y - bias[worker]
        total, estimate = by_item(precision * slope**2), by_item(precision * slope * centred)
        variance = np.where(known, 0, 1 / (total + 1 / spread))
        value = np.where(known, gold, estimate * variance)
        squares = (centred - slope * value[item]) ** 2 + slope**2 * variance[item] + bias_doubt[worker]

    # No pull toward the centre in the end: crowds understate extremes, and values are seldom Gaussian.
    pull = 0.1 / spread
    value = (estimate + pull * start) / (total + pull)
    slope = np.maximum(1 + stretch, 0.2)[worker]
    doubt = bias_doubt[worker] + stretch_doubt[worker] * value[item] ** 2
    shared = (bias_prior + stretch_prior * value**2) * (given @ given) / given.sum() ** 2
    # The average worker sets the scale. Where the median one differs, either may be right.
    shared += (np.median(bias[worker]) + np.median(stretch[worker]) * value) ** 2
    variance = (1 + by_item(precision**2 * doubt) / (total + pull)) / (total + pull) + shared
    return _Fit(
        plain,
        centre + typical * value,
        typical**2 * variance,
        centre + typical * (y - bias[worker]) / slope,
        typical**2 * (noise[worker] * unit_squared + doubt) / slope**2,
    )


def _without_what_is_shared(
    bias: Floats, stretch: Floats, given: Floats, noise: Floats, worker: Ints
) -> tuple[Floats, Floats]:
    """The answers can't tell what all workers share from the values themselves, so it is taken to be zero.

    A spammer would then shrink every value. So a worker counts less in that average if they are far noisier
    than the usual one, or their answers hardly follow the values.
    """
    say = given / np.maximum(noise, _NOISY * np.median(noise[worker]))
    follows = np.clip((1 + stretch) / max(_FLAT * (1 + float(np.median(stretch[worker]))), 1e-9), 0.01, 1)
    return bias - np.average(bias, weights=say), stretch - np.average(stretch, weights=say * follows**2)


def _trial(fit: _Fit, item: Ints, held: Mask) -> Floats:
    own = item[held]
    return np.stack([fit.corrected[held], fit.noise[held], fit.plain[own], fit.value[own], fit.variance[own]])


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
    due = stdtrit(2 * _DEGREES_OF_FREEDOM, 0.95) if heavy else Z_90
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
    # The share is that of split conformal prediction. A small sample moves the width only part of the way.
    needed = np.quantile(misses, min(0.9 * (1 + 1 / len(misses)), 1))
    return float((len(misses) * needed + _MIN_GOLD / 2) / (len(misses) + _MIN_GOLD / 2))
