"""What EM fits, and how it turns an item's votes and features into probabilities."""

from dataclasses import dataclass

import numpy as np

from crowd_pipeline.arrays import Floats, Mask
from crowd_pipeline.models import constants
from crowd_pipeline.models.auto.crowd import Crowd
from crowd_pipeline.models.auto.voters import Voters
from crowd_pipeline.models.auto.workers import WorkerModel, relative_skill
from crowd_pipeline.models.candidates import Probabilities
from crowd_pipeline.models.feature_models.pool import FeatureModel, Pool
from crowd_pipeline.models.posterior import softmax


@dataclass(frozen=True)
class Opinion:
    """What a model makes of some items."""

    decided: Probabilities
    """Each item's label is its likeliest class here."""
    belief: Floats
    """For ranking label errors. Here a vote that was left standing may be less likely than another class."""


@dataclass(frozen=True)
class CrowdModel:
    voters: Voters
    workers: WorkerModel
    answer_accuracy: Floats
    sizes: Floats
    """The items of each class."""
    log_shares: Floats
    feature_models: dict[str, FeatureModel]
    pool: Pool | None
    correlation: float
    trust: float
    """1 if the workers clearly beat their mirror image. With less, the votes stand."""
    checked: float
    """From 0, where no item has two votes, toward 1."""

    def feature_evidence(self, scores: Floats | None, present: Mask) -> Floats | float:
        """`scores` holds each feature model's, shape (models, items, candidates)."""
        return 0.0 if self.pool is None or scores is None else self.pool.evidence(scores, present)

    def opinion(self, crowd: Crowd, evidence: Floats | float) -> Opinion:
        """Each item's row depends on nothing but its own votes and `evidence`, such as its features'."""
        votes, candidates = crowd.votes, crowd.candidates
        voted, answers = (votes.per_item > 0)[:, None], crowd.answer_evidence(self.answer_accuracy)
        scores = self.workers.log_likelihood(crowd)[0] + (
            candidates.spread(self.log_shares) + evidence + answers
        )

        # Where workers err together, many votes add up to no certainty: a split stays in doubt.
        skill = relative_skill(self.workers, votes.n_classes) ** (self.trust == 1)
        by_shares = log_vote_shares(crowd.tally(votes.weight * skill[votes.worker]), votes.n_classes)
        by_shares += answers
        kept = np.float32(self.trust * (1 - constants.SOFTENING * dependence_of(self.correlation)))
        belief = np.where(voted, kept, 1) * softmax(scores)
        # Features that were learnt from lone votes agree with their errors too, so they add no certainty
        # here.
        belief += np.where(voted, 1 - kept, 0) * softmax(by_shares + self.trust * self.checked * evidence)

        if self.trust < 1:
            scores = np.where(voted, by_shares, scores)
        scores += self._burden_of_proof(crowd)
        return Opinion(Probabilities(belief, candidates).favouring(scores.argmax(axis=1)), belief)

    def doubting_lone_votes(self, opinion: Opinion, crowd: Crowd, scores: Floats | None) -> Opinion:
        """The opinion, with the belief in a lone vote resting on the features and a usual accuracy alone.

        Class shares and patterns that were learnt from lone votes have learnt their errors too.
        """
        if self.pool is None or scores is None:
            return opinion
        votes, usual = crowd.votes, constants.USUAL_ACCURACY
        nats = np.float32(np.log(usual / (1 - usual) * max(votes.n_classes - 1, 1)))
        plain = nats * crowd.counts + np.tensordot(self.pool.weights, scores, 1)
        plain = softmax(plain + crowd.answer_evidence(self.answer_accuracy))
        share = np.float32(1 - self.checked) * (votes.per_item == 1)[:, None]
        return Opinion(opinion.decided, (1 - share) * opinion.belief + share * plain)

    def _burden_of_proof(self, crowd: Crowd) -> Floats:
        """Nats in favour of a vote that little can check: a lone one, or one for a rare class of many."""
        lone = np.float32(constants.LONE_MARGIN * (1 - self.checked)) * (crowd.votes.per_item == 1)[:, None]
        rare = np.log1p(np.square(constants.RARE_ITEMS / self.sizes), dtype=np.float32)
        nats: Floats = np.maximum(lone, 0 if crowd.candidates.complete else crowd.candidates.spread(rare))
        return nats * (crowd.counts > 0)


def dependence_of(correlation: float) -> float:
    """From 0, for independent workers, toward 1."""
    return float(1 - np.exp(-constants.DEPENDENCE_RATE * correlation))


def log_vote_shares(counts: Floats, n_classes: int) -> Floats:
    """Up to a constant a row. Half a vote is spread over the classes, so that a few votes are not certain."""
    logs: Floats = np.log(counts + np.float32(0.5 / n_classes))
    return logs
