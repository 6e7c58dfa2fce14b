"""Random gold turns a model's belief into a measurement: of the accuracy, and of the classes' shares."""

from dataclasses import dataclass

import numpy as np

from crowd_pipeline.arrays import Floats, Ints, Mask, sum_by
from crowd_pipeline.intervals import Z_95, wilson
from crowd_pipeline.models.candidates import Probabilities
from crowd_pipeline.models.posterior import with_confidence
from crowd_pipeline.votes import Votes

MIN_RANDOM_GOLD = 20
"""With fewer, the interval would say next to nothing."""


@dataclass(frozen=True)
class _Prior:
    """What a recalibration's shift and slopes are taken to be, and how many labels it takes to move each."""

    expected: tuple[float, ...]
    firmness: tuple[float, ...]


_TAUGHT = _Prior((0, 0.05, 0.05), (150, 12, 12))
"""For a model that has learnt from the same gold. Its caution leaves sure and unsure items too much alike."""
_UNTAUGHT = _Prior((0, 0, 0), (20, 4, 12))
_UNBIASED = _Prior((0, 0), (0, 0.05))
"""For the mean of all labels."""
_CEILING = 0.995


@dataclass(frozen=True)
class Sample:
    """The gold, and how the random part of it was drawn. Every array has an entry for each item."""

    gold: Ints
    random: Mask
    stands_for: Floats
    """The sampling weight of the item's stratum: infinite without a sample, 0 for an item to leave out."""

    @property
    def weights(self) -> Floats:
        """Of the random gold, with a mean of one."""
        weights = self.stands_for[self.random]
        return weights / weights.mean() if len(weights) else weights

    @property
    def rest(self) -> Mask:
        """The items that the sample must speak for."""
        return (self.gold < 0) & (self.stands_for > 0)

    @property
    def size(self) -> int:
        """That of an even sample which is as precise (Kish)."""
        return round(float(self.random.sum() ** 2 / max(np.square(self.weights).sum(), 1e-9)))

    @property
    def unsampled(self) -> int:
        """The items that could not have been drawn."""
        return int(np.isinf(self.stands_for).sum())

    @property
    def labels_needed(self) -> int:
        """How many more random gold labels a measurement takes at least."""
        if self.unsampled:
            return min(MIN_RANDOM_GOLD, self.unsampled)
        return min(max(MIN_RANDOM_GOLD - self.size, 0), int(self.rest.sum()))


@dataclass(frozen=True)
class Recalibration:
    """A linear map from a label's confidence, and its share of the votes, to its chance of being right.

    It is not logistic, because an error that the crowd shares strikes sure items as often as others.
    """

    centre: Floats
    shift: float
    slopes: Floats

    @classmethod
    def fit(cls, inputs: Floats, right: Mask, weights: Floats, prior: _Prior) -> "Recalibration":
        """Ridge regression of a sample's residuals on its inputs, whose first column is the confidence."""
        centre = np.average(inputs, axis=0, weights=weights)
        design = np.column_stack([np.ones(len(inputs)), inputs - centre])
        seen, penalty = design.T * weights, np.diag(prior.firmness)
        fitted = np.linalg.solve(
            seen @ design + penalty, seen @ (right - inputs[:, 0]) + penalty @ prior.expected
        )
        return cls(centre, float(fitted[0]), np.maximum(fitted[1:], -0.9))

    def __call__(self, inputs: Floats) -> Floats:
        recalibrated: Floats = inputs[:, 0] + self.shift + ((inputs - self.centre) * self.slopes).sum(axis=1)
        return recalibrated

    def apply(self, probabilities: Probabilities, votes: Votes) -> Probabilities:
        """No label changes."""
        values, inputs = probabilities.values, _confidence_and_share(probabilities, votes)
        after = np.minimum(self(inputs), np.maximum(inputs[:, 0], _CEILING))
        return Probabilities(with_confidence(values, values.argmax(axis=1), after), probabilities.candidates)


@dataclass(frozen=True)
class Estimate:
    """A measurement with its 95% interval."""

    value: float
    low: float
    high: float


def recalibration(
    blind: Probabilities, votes: Votes, sample: Sample, taught: bool = False
) -> Recalibration | None:
    """From the random gold, whose rows of `blind` must have been made without it."""
    if not sample.random.any() or blind.candidates.n_classes < 2:
        return None
    inputs, prior = _confidence_and_share(blind, votes)[sample.random], _TAUGHT if taught else _UNTAUGHT
    return Recalibration.fit(inputs, _right(blind, sample), np.ones(len(inputs)), prior)


def measure_accuracy(blind: Probabilities, sample: Sample) -> Estimate | None:
    """The accuracy of all final labels, gold ones included, or None if the sample is too small or too narrow.

    It is what the sample says of items as sure as those without gold (a regression estimate). It therefore
    stays right when the least sure items have been taken out as gold.
    """
    if sample.labels_needed or not (sample.gold >= 0).any():
        return None
    if not (rest := sample.rest).any():
        return Estimate(1, 1, 1)
    confidence = blind.confidence.astype(np.float64)[:, None]
    line = Recalibration.fit(confidence[sample.random], _right(blind, sample), sample.weights, _UNBIASED)
    accuracy = float(np.clip(line(confidence[rest]).mean(), 0, 1))
    # The rest is itself a finite draw, which widens the interval when it is small.
    bounds = (accuracy, *wilson(accuracy, 1 / (1 / sample.size + 1 / rest.sum())))
    share = rest.sum() / (rest | (sample.gold >= 0)).sum()
    return Estimate(*(float(1 - share * (1 - bound)) for bound in bounds))


def class_shares(blind: Probabilities, sample: Sample, measured: bool) -> tuple[Floats, Floats, Floats]:
    """Each class's share of the items, and the ends of its 95% interval, which are NaN unless `measured`.

    Prediction-powered inference (Angelopoulos et al., Science 2023): the model's mean probability, plus the
    mean by which the random gold differs from it.
    """
    candidates, rest, known = blind.candidates, sample.rest, sample.gold[sample.gold >= 0]
    n_classes, total = candidates.n_classes, max(rest.sum() + len(known), 1)
    certain = np.bincount(known, minlength=n_classes)
    share = (certain + candidates.totals(blind.values * rest[:, None]).astype(np.float64)) / total
    if not measured:
        return share, share * np.nan, share * np.nan
    if not rest.any():
        return share, share, share
    rows, weights = np.flatnonzero(sample.random), sample.weights / sample.random.sum()
    predicted, gold = candidates.of(rows).to_sparse(blind.values[rows]), sample.gold[rows]
    bias = sum_by(gold, weights, n_classes) - weights @ predicted
    square = weights @ predicted.power(2) + sum_by(gold, weights * (1 - 2 * blind.of(rows, gold)), n_classes)
    # As in Agresti and Coull's interval, two imagined misses keep a lucky sample from claiming certainty.
    variance = (np.maximum(square - bias**2, 0) + 2 / sample.size) * (1 / sample.size + 1 / rest.sum())
    centre, reach = share + bias * rest.sum() / total, Z_95 * np.sqrt(variance) * rest.sum() / total
    least, most = certain / total, (certain + rest.sum()) / total
    estimate = centre.clip(least, most)
    estimate /= estimate.sum()
    low, high = (centre - reach).clip(least, most), (centre + reach).clip(least, most)
    return estimate, np.minimum(low, estimate), np.maximum(high, estimate)


def _right(blind: Probabilities, sample: Sample) -> Mask:
    """Whether each label of the sample is right."""
    right: Mask = (blind.labels == sample.gold)[sample.random]
    return right


def _confidence_and_share(probabilities: Probabilities, votes: Votes) -> Floats:
    """For each label. Where nobody picked a class, the confidence stands in for the share of the picks."""
    confidence, agrees = probabilities.confidence, votes.label == probabilities.labels[votes.item]
    backing, picks = (sum_by(votes.item, votes.weight * each, votes.n_items) for each in (agrees, 1))
    share = np.divide(backing, picks, out=confidence.astype(np.float64), where=picks > 0)
    return np.column_stack([confidence, share])
