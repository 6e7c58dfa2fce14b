"""A ranking from comparisons: Bradley-Terry with Davidson's ties, and each worker's skill and side bias.

With `x = skill * (left's score - right's) + bias`, the logits of left, right and tie are `x/2, -x/2, tie`.
Everything has a Gaussian prior, and is fitted by Newton steps on one group of terms at a time.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import cg

from crowd_pipeline.arrays import Floats, Ints, sum_by

_ROUNDS = 10
_SKILL_VARIANCE = 0.25
_BIAS_VARIANCE = 0.25
_MOST_DENSE = 150
"""Up to this many ids, a dense solve takes less time than setting up a sparse one."""
_MOST_EXACT = 2_000
"""Up to this many ids the Hessian is inverted. Past it, each variance looks only at the id's opponents."""


@dataclass(frozen=True)
class Comparisons:
    """One entry for each vote. `lead` is 1 if left won, -1 if right did, and 0 for a tie."""

    left: Ints
    right: Ints
    worker: Ints
    lead: Floats
    weight: Floats


@dataclass(frozen=True)
class Ranking:
    score: Floats
    hessian: sparse.csr_array
    prior_variance: float
    scale_variance: float
    """Scores are in the unit of these workers' average skill, which is itself a sample."""
    gradient: Floats
    """Of each vote's log-likelihood, by its left score."""
    information: Floats

    def variance(self) -> Floats:
        """Of each score, relative to the mean of all."""
        if (size := len(self.score)) <= _MOST_EXACT:
            root = linalg.lapack.dtrtri(linalg.cholesky(self.hessian.toarray()))[0]
            variance = np.square(root).sum(axis=1) - self.prior_variance / size
        else:
            own = self.hessian.diagonal()
            variance = 1 / (2 * own - self.hessian.power(2) @ (1 / own))
        return np.asarray(np.maximum(variance, 0) + self.scale_variance * self.score**2)


class _Graph:
    """The pairs of ids that were compared. Every step's Hessian has their pattern, so it is laid out once."""

    def __init__(self, left: Ints, right: Ints, n_ids: int) -> None:
        self.left, self.right, self._size = left, right, n_ids
        ids = np.arange(n_ids)
        cells = np.concatenate([left * n_ids + right, right * n_ids + left, ids * n_ids + ids])
        self._cells, self._cell = np.unique(cells, return_inverse=True)
        self._pattern = self._cells % n_ids, np.searchsorted(self._cells, np.arange(n_ids + 1) * n_ids)

    def hessian(self, links: Floats, diagonal: Floats) -> sparse.csr_array:
        """`links` is each pair's information."""
        return sparse.csr_array((self._entries(links, diagonal), *self._pattern), (self._size, self._size))

    def solve(self, links: Floats, diagonal: Floats, pull: Floats) -> Floats:
        """The Newton step."""
        if self._size > _MOST_DENSE:
            scaling = sparse.dia_array((1 / diagonal, 0), (self._size, self._size))
            return np.asarray(cg(self.hessian(links, diagonal), pull, rtol=1e-3, maxiter=50, M=scaling)[0])
        dense = sum_by(self._cells, self._entries(links, diagonal)).reshape(self._size, self._size)
        return np.asarray(np.linalg.solve(dense, pull))

    def _entries(self, links: Floats, diagonal: Floats) -> Floats:
        return sum_by(self._cell, np.concatenate([-links, -links, diagonal]))


def fit_ranking(votes: Comparisons, n_ids: int) -> Ranking:
    """The scores that are likeliest given the votes. They are log-odds for a worker of average skill."""
    worker, weight, n_workers = votes.worker, votes.weight, int(votes.worker.max()) + 1
    pairs, pair = np.unique(votes.left.astype(np.int64) * n_ids + votes.right, return_inverse=True)
    graph = _Graph(pairs // n_ids, pairs % n_ids, n_ids)
    skill: Floats = np.ones(n_workers)
    bias: Floats = np.zeros(n_workers)
    score, prior = np.zeros(n_ids), 1.0
    ties = weight @ (votes.lead == 0) + 1e-9
    tie, skill_prior = 2 * ties / (weight.sum() - ties + 1), _SKILL_VARIANCE

    def slopes(gap: Floats) -> tuple[Floats, Floats, Floats]:
        """By x: the log-likelihood's gradient and curvature. Then the chance of a tie."""
        wins = np.exp(np.clip(skill[worker] * gap + bias[worker], -30, 30) / 2)
        total = wins + 1 / wins + tie
        mean, tied = (wins - 1 / wins) / total, tie / total
        return weight * (votes.lead - mean) / 2, weight * (1 - tied - mean**2) / 4, tied

    gap = np.zeros(len(worker))
    for step in range(_ROUNDS):
        gradient, information, _ = slopes(gap)
        gradient, information = gradient * skill[worker], information * skill[worker] ** 2
        links, pulls = sum_by(pair, information), sum_by(pair, gradient)
        own = sum_by(graph.left, links, n_ids) + sum_by(graph.right, links, n_ids) + 1 / prior
        pull = sum_by(graph.left, pulls, n_ids) - sum_by(graph.right, pulls, n_ids) - score / prior
        score = score + np.clip(graph.solve(links, own, pull), -2, 2)
        gap = (score[graph.left] - score[graph.right])[pair]
        if step == _ROUNDS - 1:
            break
        prior = _prior_variance(score, own - 1 / prior, prior, 1.0)

        # A worker is judged by the gaps without their own vote, or every lone vote would look skilled.
        doubt = (1 / own[graph.left] + 1 / own[graph.right])[pair]
        others = gap - gradient * doubt / np.maximum(1 - information * doubt, 0.2)
        by_x, curvature, _ = slopes(others)
        damped = 1 / (1 + curvature * doubt * skill[worker] ** 2)
        known = sum_by(worker, damped * curvature * others**2)
        skill = _newton(skill, sum_by(worker, damped * by_x * others), known, 1, skill_prior)
        skill += 1 - np.average(skill[worker], weights=weight)
        skill_prior = _prior_variance(skill - 1, known, skill_prior, _SKILL_VARIANCE)
        by_x, curvature, tied = slopes(gap)
        known = sum_by(worker, curvature)
        bias = _newton(bias, sum_by(worker, by_x), known, bias.sum() / (n_workers + 2), _BIAS_VARIANCE)
        tie *= ties / (weight @ tied)
    scale = skill_prior * np.square(sum_by(worker, weight) / weight.sum()).sum()
    return Ranking(score - score.mean(), graph.hessian(links, own), prior, scale, gradient, information)


def _newton(values: Floats, gradient: Floats, information: Floats, mean: float, variance: float) -> Floats:
    """One cautious step, under a Gaussian prior."""
    return np.asarray(
        values + np.clip((gradient - (values - mean) / variance) / (information + 1 / variance), -0.7, 0.7)
    )


def _prior_variance(values: Floats, information: Floats, variance: float, usual: float) -> float:
    """MacKay's update, as if with two more values of the usual size."""
    measured = information / (information + 1 / variance)
    return float(min((values @ values + 2 * usual) / (measured.sum() + 2), 25 * usual))
