"""Majority, weighted and Bayesian voting, the three aggregators of IDLE (Lee et al., EDBT 2018)."""

import numpy as np

from crowd_pipeline.aggregation.evidence import USUAL_ACCURACY, settled
from crowd_pipeline.aggregation.posterior import shares, softmax
from crowd_pipeline.arrays import Floats, Ints
from crowd_pipeline.votes import Votes

_ROUNDS = 10
_PRIOR_VOTES = 4


def majority_labels(votes: Votes) -> Ints:
    """The most picked class of each item. A tie goes to the first class, and an item with no pick gets -1."""
    return np.where(votes.counts.any(axis=1), votes.counts.argmax(axis=1), -1)


def majority(votes: Votes, evidence: Floats | None = None) -> Floats:
    """Each class's share of the item's votes."""
    return _with_evidence(votes.counts, evidence)


def weighted(votes: Votes, evidence: Floats | None = None) -> Floats:
    """Vote shares in which a worker weighs their accuracy above chance."""
    posterior = majority(votes, evidence)
    for _ in range(_ROUNDS):
        accuracy = worker_accuracy(votes, posterior, evidence)
        skill = np.maximum(accuracy - 1 / votes.n_classes, 0.01)
        posterior = _with_evidence(votes.tally((skill / skill.mean())[votes.worker]), evidence)
    return posterior


def bayesian(votes: Votes, evidence: Floats | None = None) -> Floats:
    """Bayes' rule with one accuracy per worker, whose errors fall evenly on the other classes."""
    posterior = majority(votes, evidence)
    for _ in range(_ROUNDS):
        accuracy = worker_accuracy(votes, posterior, evidence)
        scores = votes.tally(vote_log_odds(accuracy, votes.n_classes)[votes.worker])
        posterior = softmax(scores if evidence is None else scores + evidence)
    return posterior


def vote_log_odds(accuracy: Floats, n_classes: int) -> Floats:
    """How much a vote from a worker of this accuracy raises the log-probability of its class."""
    return np.log(accuracy * max(n_classes - 1, 1) / (1 - accuracy))


def worker_accuracy(votes: Votes, posterior: Floats, evidence: Floats | None = None) -> Floats:
    """Each worker's accuracy on gold, with their agreement with `posterior` worth a few votes beside it."""
    right = posterior[votes.item, votes.label]

    def shrunk(weight: Floats, prior: Floats | float) -> Floats:
        hits = np.bincount(votes.worker, weight * right, votes.n_workers)
        return (hits + _PRIOR_VOTES * prior) / (
            np.bincount(votes.worker, weight, votes.n_workers) + _PRIOR_VOTES
        )

    agreement = shrunk(votes.weight, USUAL_ACCURACY)
    return agreement if evidence is None else shrunk(votes.weight * settled(evidence)[votes.item], agreement)


def _with_evidence(tally: Floats, evidence: Floats | None) -> Floats:
    """Shares of the tally. Where there is other evidence, a vote weighs as much as one usual yes."""
    posterior = shares(tally)
    if evidence is not None:
        rows = evidence.any(axis=1)
        posterior[rows] = softmax(
            tally[rows] * np.log(USUAL_ACCURACY / (1 - USUAL_ACCURACY)) + evidence[rows]
        )
    return posterior
