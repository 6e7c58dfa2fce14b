"""Majority, weighted and Bayesian voting, the three aggregators of IDLE (Lee et al., EDBT 2018)."""

import numpy as np
from scipy.special import betaln

from crowd_pipeline.arrays import Floats, Mask, sum_by
from crowd_pipeline.models.aggregators.evidence import USUAL_ACCURACY, settled
from crowd_pipeline.models.posterior import row_sum, shares, softmax
from crowd_pipeline.votes import Votes

_ROUNDS = 10
_PRIOR_VOTES = 4
_GOLD_EVIDENCE = 5
"""Nats by which gold must contradict the agreement. A few labels would otherwise reshuffle the workers."""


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


def crowd_accuracy(votes: Votes, posterior: Floats) -> float:
    """How often a pick agrees with `posterior`. A lone pick agrees with itself, so it does not count."""
    checked = np.bincount(votes.item, minlength=votes.n_items) > 1
    hits = np.einsum("ik,ik->i", votes.counts, posterior).sum(dtype=np.float64, where=checked)
    given = row_sum(votes.counts).sum(dtype=np.float64, where=checked)
    # One more pick, of the usual accuracy, keeps the result below 1 and defined without any overlap.
    return float((hits + USUAL_ACCURACY) / (given + 1))


def worker_accuracy(votes: Votes, posterior: Floats, evidence: Floats | None = None) -> Floats:
    """Each worker's agreement with `posterior`, or their accuracy on gold where that is clearly another.

    Each starts with a few votes of the crowd's accuracy, so a newcomer counts as an average worker.
    """
    right = posterior[votes.item, votes.label]

    def record(items: Mask) -> tuple[Floats, Floats]:
        weight = votes.weight * items[votes.item]
        hits = sum_by(votes.worker, weight * right, votes.n_workers)
        return hits, sum_by(votes.worker, weight, votes.n_workers) - hits

    # A lone vote agrees with itself, which says nothing.
    checked = (votes.per_item > 1) | (False if evidence is None else evidence.any(axis=1))
    hits, misses = record(checked)
    agreement = (hits + _PRIOR_VOTES * crowd_accuracy(votes, posterior)) / (hits + misses + _PRIOR_VOTES)
    if evidence is None:
        return agreement
    hits, misses = record(settled(evidence))
    prior = _PRIOR_VOTES * agreement, _PRIOR_VOTES * (1 - agreement)
    if_free = betaln(hits + prior[0], misses + prior[1]) - betaln(*prior)
    if_as_agreed = hits * np.log(agreement) + misses * np.log1p(-agreement)
    if (if_free - if_as_agreed).sum() < _GOLD_EVIDENCE:
        return agreement
    on_gold: Floats = (hits + prior[0]) / (hits + misses + _PRIOR_VOTES)
    return on_gold


def _with_evidence(tally: Floats, evidence: Floats | None) -> Floats:
    """Shares of the tally. Where there is other evidence, a vote weighs as much as one usual yes."""
    posterior = shares(tally)
    if evidence is not None:
        rows = evidence.any(axis=1)
        posterior[rows] = softmax(
            tally[rows] * np.log(USUAL_ACCURACY / (1 - USUAL_ACCURACY)) + evidence[rows]
        )
    return posterior
