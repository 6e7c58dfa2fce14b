"""One model for each block of features, and the log-linear pool that weighs their scores."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from crowd_pipeline.arrays import Floats, Mask
from crowd_pipeline.features import Block, Features
from crowd_pipeline.models import constants
from crowd_pipeline.models.candidates import Candidates, Probabilities
from crowd_pipeline.models.feature_models.kernel_ridge import KernelLearner, KernelRidge
from crowd_pipeline.models.feature_models.naive_bayes import NaiveBayes, NaiveBayesLearner
from crowd_pipeline.models.feature_models.scorer import Scorer
from crowd_pipeline.models.posterior import normalise

FeatureModel = KernelRidge | NaiveBayes
_WITHIN = " within families"
"""Ends the name of a block's second model."""


class Learners:
    """Fits a model to each block, on the items that have a label to learn from."""

    def __init__(self, features: Features, labelled: Mask, rng: np.random.Generator) -> None:
        self._learners: dict[str, KernelLearner | NaiveBayesLearner] = {}
        for block in features.blocks:
            if len(rows := np.flatnonzero(block.present & labelled)) >= 2:
                self._learners[block.name] = (
                    KernelLearner(block.values, block.present, rows, rng)
                    if isinstance(block.values, np.ndarray)
                    else NaiveBayesLearner(block.values, rows)
                )
        self.present = features.present

    def __len__(self) -> int:
        return len(self._learners)

    def fit(self, targets: Probabilities) -> tuple[dict[str, FeatureModel], list[Scorer]]:
        """Each block's model, and its leave-one-out scores."""
        fits: dict[str, tuple[FeatureModel, Scorer]] = {}
        for name, learner in self._learners.items():
            fits.update(zip((name, name + _WITHIN), learner.fit(targets), strict=False))
        return {name: model for name, (model, _) in fits.items()}, [scorer for _, scorer in fits.values()]


def scorers_of(models: dict[str, FeatureModel], features: Features) -> list[Scorer]:
    """The fitted models' scores for new items. A block that these lack scores zero."""
    blocks = {block.name: block for block in features.blocks}

    def scorer(model: FeatureModel, block: Block | None) -> Scorer:
        if block is not None:
            return model.scorer(block.values, block.present)
        zeros = np.broadcast_to(np.float32(0), (len(features.items), model.n_classes))
        return Scorer(features.present, model.n_classes, zeros.__getitem__)

    return [scorer(model, blocks.get(name.removesuffix(_WITHIN))) for name, model in models.items()]


@dataclass(frozen=True)
class Pool:
    """`log p(class | features) = log share + sum of weight x score + shift`, up to a constant."""

    weights: Floats
    shift: Floats
    """For each class. Empty where items have candidates."""

    @classmethod
    def first(cls, n_models: int, candidates: Candidates) -> "Pool":
        shifts = candidates.n_classes if candidates.complete else 0
        return cls(
            np.full(n_models, constants.FIRST_WEIGHT / n_models, np.float32), np.zeros(shifts, np.float32)
        )

    def evidence(self, scores: Floats, present: Mask) -> Floats:
        """What the features add to the log-shares of each item's candidates."""
        total: Floats = np.tensordot(self.weights, scores, 1)
        if len(self.shift) and self.weights.any():
            total += self.shift * present[:, None]
        return total

    def improved(self, scores: Floats, log_shares: Floats, log_likelihood: Floats) -> "Pool":
        """A few steps toward the weights under which the votes are likeliest, with the class summed out.

        `scores` has the shape (models, items, classes). No truth is needed.
        """
        count, flat = len(scores), scores.reshape(len(scores), -1)
        ones = np.ones(scores.shape[1], dtype=np.float32)

        def loss(fitted: Floats) -> tuple[float, Floats]:
            weights, shift = np.split(fitted.astype(np.float32), [count])
            prior = (weights @ flat).reshape(log_likelihood.shape) + log_shares + (shift if len(shift) else 0)
            posterior = prior + log_likelihood
            fit = (normalise(posterior) - normalise(prior)).sum(dtype=np.float64)
            posterior -= prior
            # The cost is linear, so that the weight of a model which says nothing is exactly zero.
            cost = constants.WEIGHT_COST * weights.sum() + shift @ shift / 2
            by_weight = constants.WEIGHT_COST - flat @ posterior.ravel()
            gradient = np.append(by_weight, shift - (ones @ posterior)[: len(shift)])
            return (cost - fit) / len(ones), gradient.astype(np.float64) / len(ones)

        start = np.append(self.weights, self.shift).astype(np.float64)
        bounds = [(0, None)] * count + [(None, None)] * len(self.shift)
        best = scipy.optimize.minimize(
            loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 5}
        )
        return replace(
            self, weights=best.x[:count].astype(np.float32), shift=best.x[count:].astype(np.float32)
        )
