"""Learn from fairly picked labels what the whole crowd gets wrong.

Gold that joined EM would be outweighed by thousands of votes. So a small conditional logit is fitted to the
gold alone, on top of the probabilities that the votes gave:

    score(item, class) = (1 + a) log probability + b share + sum of the voters' weights + inputs @ B[:, class]

`share` is the class's share of the item's votes. The inputs are a constant, every class's share, and the
item's features. All weights are pulled toward zero, where no label changes. How firmly is chosen by
cross-validation.
"""

from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

import numpy as np
import scipy
from scipy import sparse

from crowd_pipeline.arrays import Floats, Ints, Mask
from crowd_pipeline.features import Features
from crowd_pipeline.models import constants
from crowd_pipeline.models.auto.crowd import Crowd
from crowd_pipeline.models.auto.crowd_model import Opinion
from crowd_pipeline.models.candidates import Probabilities
from crowd_pipeline.models.posterior import normalise, shares, softmax

Matrix: TypeAlias = Floats | sparse.csr_array
Columns = dict[str, Ints]
"""For each block of features, the columns that the head reads."""

_SCALES = (0, 1, 2, 5)
"""The multiples of `HEAD_SPREAD` among which cross-validation chooses."""


@dataclass(frozen=True)
class Head:
    weights: Floats
    columns: Columns
    mean_shares: Floats
    random: int
    """How many of the labels that it learnt from were drawn at random."""
    confidences: Floats
    """The model's confidence in the others, sorted."""

    def apply(self, opinion: Opinion, crowd: Crowd, features: Features) -> Opinion:
        design = _Design.of(opinion, crowd, features, self.columns, self.mean_shares)
        return self._changed(opinion, design.change(self.weights))

    def _changed(self, opinion: Opinion, change: Floats) -> Opinion:
        # Labels that were picked by the model's doubt say nothing about items that are much surer.
        as_sure = len(self.confidences) - np.searchsorted(self.confidences, opinion.decided.confidence - 0.1)
        reach = np.minimum(
            (self.random + as_sure) / min(self.random + len(self.confidences), constants.HEAD_REACH), 1
        )
        change *= reach[:, None]
        decided = softmax(_smoothed(opinion.decided.values) + change)
        return Opinion(
            Probabilities(decided, opinion.decided.candidates), softmax(_smoothed(opinion.belief) + change)
        )


def fit_head(
    opinion: Opinion, crowd: Crowd, features: Features, targets: Probabilities, random: Mask, uncertain: Mask
) -> tuple[Head | None, Opinion]:
    """Learn the `targets` of the random and the uncertain items.

    Their rows come back made without their own.
    """
    confidence = opinion.decided.confidence
    # Where the model doubts an item no more than the others, something that it cannot see picked it.
    uncertain = uncertain & (confidence < confidence.mean() - 0.01)
    if not len(rows := np.flatnonzero(random | uncertain)):
        return None, opinion
    rows = rows[:: -(-len(rows) // constants.HEAD_ROWS)]
    candidates = crowd.candidates
    columns = _columns(features, rows) if candidates.complete else {}
    mean_shares = shares(crowd.counts).mean(axis=0)
    design = _Design.of(opinion, crowd, features, columns, mean_shares)
    seen, fold = design.take(rows), np.arange(len(rows)) % constants.HEAD_FOLDS
    classes = candidates.classes[rows]
    wanted = targets.of(np.repeat(rows, classes.shape[1]), classes.ravel()).reshape(classes.shape)
    scales = constants.HEAD_SPREAD * np.array(_SCALES) * len(rows) / (len(rows) + constants.HEAD_LABELS)

    @cache
    def fits(without: frozenset[int]) -> Floats:
        used = np.flatnonzero(~np.isin(fold, list(without)))
        part = seen.take(used)
        return np.stack([part.fit(wanted[used], scale) for scale in scales])

    def weights(without: frozenset[int]) -> Floats:
        """The fits of all scales, averaged by how well each predicts the folds that it has not seen."""
        evidence = -constants.HEAD_COST * (np.arange(len(scales)) + (scales > 0))
        for held_out in set(range(constants.HEAD_FOLDS)) - without:
            scored = wanted * (fold == held_out)[:, None]
            evidence += [-seen.loss(each, scored)[0] for each in fits(without | {held_out})]
        averaged: Floats = softmax(evidence[None])[0] @ fits(without)
        return averaged

    taught = np.sort(confidence[rows][uncertain[rows]])
    head = Head(weights(frozenset()), columns, mean_shares, len(rows) - len(taught), taught)
    change = design.change(head.weights)
    for held_out in range(constants.HEAD_FOLDS):
        change[rows[fold == held_out]] = seen.change(weights(frozenset({held_out})))[fold == held_out]
    return head, head._changed(opinion, change)


@dataclass(frozen=True)
class _Design:
    """The terms of the score, scaled so that all weights but the first have one spread."""

    log_probability: Floats
    share: Floats
    picks: sparse.csr_array
    """Shape (items x candidates, voters)."""
    inputs: tuple[Matrix, ...]

    @classmethod
    def of(
        cls, opinion: Opinion, crowd: Crowd, features: Features, columns: Columns, mean: Floats
    ) -> "_Design":
        votes, share = crowd.votes, shares(crowd.counts)
        column, found = crowd.candidates.columns(votes.item, votes.label)
        say = found * votes.weight / np.sqrt(votes.per_item[votes.item].clip(1), dtype=np.float32)
        cell = votes.item.astype(np.int64) * share.shape[1] + column
        picks = sparse.csr_array((say, (cell, votes.worker)), shape=(share.size, votes.n_workers))
        inputs: list[Matrix] = []
        if crowd.candidates.complete:
            inputs = [np.ones((len(share), 1), np.float32), share - mean]
            blocks = {block.name: block.values for block in features.blocks}
            for name, kept in columns.items():
                values = (
                    blocks[name][:, kept] if name in blocks else np.zeros((len(share), len(kept)), np.float32)
                )
                # A row of words has the length 1 already.
                inputs.append(values / (1 if sparse.issparse(values) else len(kept) ** 0.5))
        # More classes have more weights, which must not add up to more freedom.
        tighter = min(1, 2 / votes.n_classes**0.5)
        return cls(_smoothed(opinion.decided.values), share, picks, tuple(each * tighter for each in inputs))

    def take(self, rows: Ints) -> "_Design":
        width = self.share.shape[1]
        cells = (rows[:, None] * width + np.arange(width)).ravel()
        inputs = tuple(each[rows] for each in self.inputs)
        return _Design(self.log_probability[rows], self.share[rows], self.picks[cells], inputs)

    def change(self, weights: Floats) -> Floats:
        width, start = self.share.shape[1], 2 + self.picks.shape[1]
        change: Floats = weights[0] * self.log_probability + weights[1] * self.share
        change += (self.picks @ weights[2:start]).reshape(change.shape)
        for each in self.inputs:
            change += each @ weights[start : (start := start + each.shape[1] * width)].reshape(-1, width)
        return change

    def loss(self, weights: Floats, wanted: Floats) -> tuple[float, Floats]:
        """The cross-entropy, and its gradient in the scores."""
        scores = self.log_probability + self.change(weights)
        fit, mass = np.vdot(scores, wanted), wanted.sum(axis=1)
        return float(normalise(scores) @ mass - fit), scores * mass[:, None] - wanted

    def fit(self, wanted: Floats, scale: float) -> Floats:
        size = 2 + self.picks.shape[1] + sum(each.shape[1] for each in self.inputs) * self.share.shape[1]
        spread = np.append(constants.POSTERIOR_SPREAD, np.full(size - 1, scale))
        transposed = [self.picks.T, *(each.T for each in self.inputs)]

        def objective(standard: Floats) -> tuple[float, Floats]:
            loss, residual = self.loss(standard * spread, wanted)
            shared = [np.vdot(self.log_probability, residual), np.vdot(self.share, residual)]
            parts = [
                transposed[0] @ residual.ravel(),
                *((each @ residual).ravel() for each in transposed[1:]),
            ]
            return loss + float(standard @ standard) / 2, standard + spread * np.concatenate([shared, *parts])

        options = {"maxiter": 40, "ftol": 1e-5}
        weights = (
            scipy.optimize.minimize(objective, np.zeros(size), jac=True, method="L-BFGS-B", options=options).x
            * spread
        )
        weights[0] = max(weights[0], -0.9)  # The probabilities may be doubted, but not turned round.
        fitted: Floats = weights.astype(np.float32)
        return fitted


def _columns(features: Features, rows: Ints) -> Columns:
    """Every number, and the terms that at least two of these items have."""
    return {
        block.name: np.arange(block.values.shape[1])
        if isinstance(block.values, np.ndarray)
        else np.flatnonzero(np.bincount(block.values[rows].indices) > 1)
        for block in features.blocks
    }


def _smoothed(probabilities: Floats) -> Floats:
    smoothing = constants.HEAD_SMOOTHING
    logs: Floats = np.log(probabilities * (1 - smoothing) + smoothing / probabilities.shape[1])
    return logs
