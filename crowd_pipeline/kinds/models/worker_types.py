"""Ratings: answer = level + the worker's offset + noise, rounded to a level, unless the worker guesses.

A worker is one of a grid of types, or always gives the same answer, and EM learns how common each type is.
Free confusion matrices would fit the answers better, but they let the levels drift from their names.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse
from scipy.special import expit

from crowd_pipeline.arrays import Floats, Ints, Mask, sum_by
from crowd_pipeline.features import Features
from crowd_pipeline.kinds.agreement import redundancy
from crowd_pipeline.kinds.models.feature_evidence import feature_scores, pooled
from crowd_pipeline.kinds.models.held_out import MIN_HELD_OUT, correlation_gain, folds, standard_errors
from crowd_pipeline.kinds.worker_flags import worker_mean
from crowd_pipeline.models.posterior import shares, softmax
from crowd_pipeline.votes import Votes

_ROUNDS = 10
_GUESSING = np.array([0.01, 0.1, 0.3, 0.6, 0.95])
"""The share of a worker's answers that are guesses."""
_OFFSETS = np.array([-1.2, -0.7, -0.3, 0, 0.3, 0.7, 1.2])
"""In fifths of the scale, or in levels if there are fewer than five."""
_LEAST_NOISE, _MOST_NOISE, _NOISES = 0.12, 1.2, 6
"""The scale of the logistic noise: the least in levels, the most in the offsets' unit."""
_PRIOR_WEIGHT = 0.6
"""Crowds understate extremes, so the levels' shares, as the answers show them, are not believed in full."""
_STUCK = 0.95
"""How often a worker who always gives the same answer does give it."""
_VOTES_SAY = 0.25
"""The raw vote shares' part in a label, so that only a clear posterior overrules the median."""


@dataclass(frozen=True)
class Ratings:
    method: str
    probabilities: Floats
    level: Ints
    median: Ints
    features_used: bool


def estimate_ratings(
    votes: Votes,
    answers: Ints,
    n_levels: int,
    gold: Ints,
    sampled: Mask,
    features: Features | None,
    rng: np.random.Generator,
) -> Ratings:
    """Each item's level. `gold` is -1 where there is none, and `sampled` where it is a fair sample."""
    voted, one_hot = votes.per_item > 0, np.eye(n_levels, dtype=np.float32)
    sampled = sampled & voted
    sampled = sampled & (sampled.sum() >= MIN_HELD_OUT)
    anchors = np.where(sampled, -1, gold)

    def counts_of(weight: Floats) -> Floats:
        cells = votes.item.astype(np.int64) * n_levels + answers
        return sum_by(cells, weight, votes.n_items * n_levels).reshape(-1, n_levels)

    def fit(weight: Floats, evidence: Floats | None) -> tuple[Floats, Floats, Floats]:
        return _fit(votes, answers, weight, shares(counts_of(weight)), anchors, evidence)

    evidence: Floats | None = None
    probabilities, log_prior, log_likelihood = fit(votes.weight, None)
    labelled = voted | (anchors >= 0)
    if features and (scores := feature_scores(features, labelled, probabilities, rng)) is not None:
        evidence = pooled(scores, features.present, log_prior, log_likelihood)
        probabilities = fit(votes.weight, evidence)[0]

    trials, vote_shares = [], shares(counts_of(votes.weight))
    centred = answers - worker_mean(votes, answers - _mean(vote_shares)[votes.item])[votes.worker]
    for weight, held in folds(votes, anchors < 0, rng):
        model, own = fit(weight, evidence)[0][votes.item[held]], counts_of(weight)[votes.item[held]]
        trials.append((centred[held], 1.0 * _median(model), 1.0 * _median(shares(own))))

    level = _median(shares(probabilities + _VOTES_SAY / (1 - _VOTES_SAY) * voted[:, None] * vote_shares))
    median, method = _median(vote_shares), "worker offset and noise"
    probabilities = shares(probabilities ** (1 / redundancy(votes)))
    if correlation_gain(trials)[1] < 2:
        probabilities = np.where(voted[:, None], (probabilities + vote_shares) / 2, probabilities)
        level, method = np.where(voted, _median(vote_shares, level), level), "median"
    if sampled.any() and (better := _calibrated(probabilities, level, gold, sampled)) is not None:
        probabilities, level, method = better, _median(better), f"{method}, calibrated on gold"
    probabilities[gold >= 0] = one_hot[gold[gold >= 0]]
    return Ratings(method, probabilities, np.where(gold >= 0, gold, level), median, evidence is not None)


def _mean(probabilities: Floats) -> Floats:
    return probabilities @ np.arange(probabilities.shape[1], dtype=np.float64)


def _median(probabilities: Floats, near: Ints | None = None) -> Ints:
    """The level with the least expected distance. Of several, the one nearest to `near`, or else the mean."""
    near = np.rint(_mean(probabilities)).astype(np.int64) if near is None else near
    below = probabilities.cumsum(axis=1)
    low, high = ((below < 0.5 + side).sum(axis=1) for side in (-1e-6, 1e-6))
    level: Ints = np.clip(near, low, high)
    return level


def _fit(
    votes: Votes, answers: Ints, weight: Floats, start: Floats, gold: Ints, evidence: Floats | None
) -> tuple[Floats, Floats, Floats]:
    """EM. Gives the posterior, the levels' log-shares, and each item's log-likelihood."""
    size, known = start.shape[1], np.flatnonzero(gold >= 0)
    cells = (votes.item, votes.worker.astype(np.int64) * size + answers)
    said = sparse.csr_array((weight.astype(np.float32), cells), (votes.n_items, votes.n_workers * size))
    certain = np.eye(size, dtype=np.float32)[gold[known]]
    posterior, voted = start.astype(np.float32), (said.sum(axis=1) > 0).astype(np.float32)
    posterior[known] = certain
    log_types, given = np.log(_worker_types(size, 0)).T, sum_by(votes.worker, weight, votes.n_workers)
    type_shares: Floats = np.ones(log_types.shape[1], dtype=np.float32)
    for _ in range(_ROUNDS):
        fit_of_types = (said.T @ posterior).reshape(votes.n_workers, -1) @ log_types
        for _ in range(2):
            of_worker = softmax(fit_of_types + np.log(type_shares))
            type_shares = _type_shares(of_worker.sum(axis=0))
        confusions = of_worker @ _worker_types(size, _shared_offset(given @ of_worker, size))
        log_prior = _PRIOR_WEIGHT * np.log((voted @ posterior + 5) / (voted.sum() + 5 * size))
        log_likelihood = said @ np.log(confusions).reshape(-1, size)
        log_likelihood[known] = 60 * (certain - 1)
        posterior = softmax(log_likelihood + log_prior + (0 if evidence is None else evidence))
    return posterior, log_prior, log_likelihood


@cache
def _grid(size: int) -> tuple[Floats, ...]:
    """The noise, offset and share of guesses of each type on the grid."""
    unit = max(size / 5, 1)
    noises = np.geomspace(_LEAST_NOISE, _MOST_NOISE * unit, _NOISES)
    return tuple(each.ravel() for each in np.meshgrid(noises, _OFFSETS * unit, _GUESSING, indexing="ij"))


def _worker_types(size: int, shared_offset: float) -> Floats:
    """`p(answer | level)`, shape (types, answers x levels): the grid, then a type stuck on each answer."""
    noise, offset, guessing = (each.astype(np.float32)[:, None] for each in _grid(size))
    below = expit((np.arange(-size, size) + 0.5 - offset + shared_offset) / noise).astype(np.float32)
    # What lies beyond either end of the scale is answered as that end.
    edges = size + np.subtract.outer(np.arange(size - 1), np.arange(size))
    meant = np.diff(below[:, edges], axis=1, prepend=np.float32(0), append=np.float32(1))
    on_grid = (1 - guessing) * meant.reshape(len(meant), -1) + guessing / size
    stuck = np.repeat(_STUCK * np.eye(size, dtype=np.float32) + (1 - _STUCK) / size, size, axis=1)
    return np.vstack([on_grid, stuck])


def _shared_offset(answers: Floats, size: int) -> float:
    """The mean offset, from the expected answers of each type. The precise workers count most.

    The answers can't tell it from a shift of every item, so it is taken out. Otherwise a pile of answers at
    one end of the scale is explained by lenient workers, and all labels slide away from that end.
    """
    noise, offset, guessing = _grid(size)
    return float(np.average(offset, weights=answers[:-size] * (1 - guessing) / noise**2 + 1e-9))


def _type_shares(workers: Floats) -> Floats:
    """From the expected workers of each type. Noise, offset and guessing are taken to be independent."""
    shape = _NOISES, len(_OFFSETS), len(_GUESSING)
    on_grid, stuck = np.split(workers, [np.prod(shape)])
    grid = (on_grid + 1 / len(on_grid)).reshape(shape)
    # The answers cannot show an offset that all workers share, so harsh ones are as common as lenient ones.
    grid = (grid + grid[:, ::-1]) / (2 * grid.sum())
    product = np.einsum("i,j,k->ijk", grid.sum((1, 2)), grid.sum((0, 2)), grid.sum((0, 1))).ravel()
    share = (stuck.sum() + 0.05) / (workers.sum() + 1)
    return np.append((1 - share) * product, np.full(len(stuck), share / len(stuck)))


def _calibrated(probabilities: Floats, level: Ints, gold: Ints, sampled: Mask) -> Floats | None:
    """Move probability to the levels that gold shows to be meant, if that helps gold that is left out."""
    size, own, true = probabilities.shape[1], probabilities[sampled], gold[sampled]
    counts = own.T @ np.eye(size)[true] + 2 * np.eye(size)
    ratio = own / (counts.sum(axis=1) - own)
    left_out = ratio @ counts - (ratio * own).sum(axis=1, keepdims=True) * np.eye(size)[true]
    gains = np.abs(level[sampled] - true) - np.abs(_median(left_out) - true)
    return probabilities @ shares(counts) if standard_errors(1.0 * gains) > 1.5 else None
