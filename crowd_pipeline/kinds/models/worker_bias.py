"""Numbers: answer = value + bias + stretch x (value - centre) + noise, with each worker's own terms.

The terms have Gaussian priors of learnt widths, the noise is Student's t, and the fit is variational EM.
"""

from dataclasses import dataclass

import numpy as np

from crowd_pipeline.arrays import Floats, sum_by
from crowd_pipeline.kinds.models.number_errors import ErrorShape
from crowd_pipeline.kinds.models.quantiles import weighted_median
from crowd_pipeline.votes import Votes

_ROUNDS = 15
_PRIOR_ANSWERS = 5
"""A worker's noise is shrunk toward the crowd's as if by this many answers."""
_DEGREES_OF_FREEDOM = 8, 4
"""Of the noise, where the errors have light tails and heavy ones."""
_FAR_OUT = 5
"""A value whose square is over this many times the variance of all gets a wider prior."""
_NOISY, _FLAT = 2, 0.35
"""A worker's variance and slope, as multiples of the median ones, beyond which they may be spamming."""


@dataclass(frozen=True)
class BiasFit:
    value: Floats
    variance: Floats
    corrected: Floats
    """Each answer without its worker's bias and stretch. NaN if their answers hardly follow the values."""
    noise: Floats
    """The variance of each corrected answer."""


def fit_worker_bias(
    votes: Votes, answers: Floats, weight: Floats, median: Floats, gold: Floats, shape: ErrorShape
) -> BiasFit:
    """Each item's value, starting from its `median` answer. `gold` is NaN where there is none."""
    item, worker, known = votes.item, votes.worker, np.isfinite(gold)

    def by_item(values: Floats) -> Floats:
        return sum_by(item, values, votes.n_items)

    def by_worker(values: Floats) -> Floats:
        return sum_by(worker, values, votes.n_workers)

    size, given = by_item(weight), by_worker(weight)
    # The chance that two of a worker's answers differ.
    picks = votes.picks_by_worker
    variety = 1.001 - picks.power(2).sum(axis=1) / np.maximum(picks.sum(axis=1), 1e-9) ** 2
    centre, typical = np.average(median, weights=size), np.median(shape.unit)
    # In these units the noise is near 1, whatever the answers measure.
    y, start, gold = ((x - centre) / typical for x in (answers, median, gold))
    unit_squared, freedom = (shape.unit / typical) ** 2, np.interp(shape.tails, [0, 1], _DEGREES_OF_FREEDOM)
    value, variance = np.where(known, gold, start), np.where(known, 0, unit_squared / (size + 0.5))
    spread = np.average(start**2, weights=size) + 1
    # A Gaussian prior would drag a giant among the values inward, until its answers passed for outliers.
    prior = np.maximum(spread, start**2 / _FAR_OUT)
    bias_prior, stretch_prior = 0.5, min(0.05, 0.5 / spread)
    t, v, unit_squared = value[item], variance[item], unit_squared[item]
    squares = (y - t) ** 2 + v
    answer_noise: Floats = unit_squared

    for _ in range(_ROUNDS):
        trust = weight / unit_squared * (freedom + 1) / (freedom + squares / answer_noise)
        residual = by_worker(trust * squares)
        usual = (residual.sum() + 1) / (given.sum() + 1)
        noise = (residual + _PRIOR_ANSWERS * usual) / (given + _PRIOR_ANSWERS)
        precision, answer_noise = trust / noise[worker], unit_squared * noise[worker]

        # Each worker's bias and stretch solve the normal equations [[a, b], [b, c]] x = [off, tilt].
        weighted = precision * t
        b, moment = by_worker(weighted), by_worker(weighted * t + precision * v)
        a, c = by_worker(precision) + 1 / bias_prior, moment + 1 / stretch_prior
        off, tilt = by_worker(precision * y) - b, by_worker(weighted * y) - moment
        determinant = a * c - b * b
        bias_doubt, stretch_doubt = c / determinant, a / determinant
        bias, stretch = _without_what_is_shared(
            (c * off - b * tilt) / determinant, (a * tilt - b * off) / determinant, given, noise, variety
        )
        say = np.maximum(1 - bias_doubt / bias_prior, 1e-9)
        bias_prior = float(np.average(bias**2 + bias_doubt, weights=say)) + 1e-9
        stretch_prior = float(np.average(stretch**2 + stretch_doubt, weights=say)) + 1e-12

        slope, centred = (1 + stretch)[worker], y - bias[worker]
        weighted = precision * slope
        total, estimate = by_item(weighted * slope), by_item(weighted * centred)
        variance = np.where(known, 0, 1 / (total + 1 / prior))
        t, v = np.where(known, gold, estimate * variance)[item], variance[item]
        squares = (centred - slope * t) ** 2 + slope**2 * v + bias_doubt[worker]

    # No pull toward the centre in the end: crowds understate extremes, and values are seldom Gaussian.
    pull = 0.1 / prior
    value = (estimate + pull * start) / (total + pull)
    # Gold checks the intervals, so answers that it shows to be far off must not widen their own.
    total = np.where(known, by_item(weight * slope**2 / answer_noise), total)
    slope = np.where(slope > _FLAT, slope, np.nan)
    doubt = bias_doubt[worker] + stretch_doubt[worker] * value[item] ** 2
    shared = (bias_prior + stretch_prior * value**2) * (given @ given) / given.sum() ** 2
    # The average worker sets the scale. Where the median one differs, either may be right.
    shared += (weighted_median(bias, given) + weighted_median(stretch, given) * value) ** 2
    variance = (1 + by_item(precision**2 * doubt) / (total + pull)) / (total + pull) + shared
    return BiasFit(
        centre + typical * value,
        typical**2 * variance,
        centre + typical * centred / slope,
        typical**2 * (answer_noise + doubt) / slope**2,
    )


def _without_what_is_shared(
    bias: Floats, stretch: Floats, given: Floats, noise: Floats, variety: Floats
) -> tuple[Floats, Floats]:
    """The answers can't tell what all workers share from the values themselves, so it is taken to be zero.

    A spammer would then shrink every value. So a worker counts less in that average if they are far noisier
    than the usual one, or their answers hardly follow the values. One who repeats a number sets no level.
    """
    say = given / np.maximum(noise, _NOISY * weighted_median(noise, given))
    follows = np.clip((1 + stretch) / max(_FLAT * (1 + weighted_median(stretch, given)), 1e-9), 0.01, 1)
    # This rescales and shifts the values, so a worker who ignores them keeps a slope of zero and their bias.
    slope = (1 + stretch) / max(float(np.average(1 + stretch, weights=say * follows**2)), _FLAT)
    return bias - slope * np.average(bias, weights=say * variety), slope - 1
