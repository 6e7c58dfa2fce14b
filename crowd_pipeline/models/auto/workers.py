"""How workers err: `p(votes | class)`, and its M step.

Each estimate is shrunk toward the one before it: the crowd's accuracy, each worker's, their leaning toward
some labels, their confusion matrix, and that matrix on clear items and on hard ones.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit, gammaln, logit

from crowd_pipeline.arrays import Floats, sum_by
from crowd_pipeline.models import constants
from crowd_pipeline.models.auto.crowd import Crowd
from crowd_pipeline.models.candidates import entries
from crowd_pipeline.models.posterior import normalise, row_sum


@dataclass(frozen=True)
class ConfusionMatrices:
    """Two confusion matrices for each worker: for clear items, and for hard ones."""

    accuracy: Floats
    log_chances: Floats
    """`log p(pick | level, class)`, shape (workers, picks, 2, classes)."""
    log_levels: Floats
    """`log p(level | class)`, shape (2, classes)."""
    log_overall: Floats
    """`log p(pick | class)` over both levels, shape (workers, picks, classes)."""

    def log_likelihood(self, crowd: Crowd) -> tuple[Floats, Floats]:
        """`log p(votes | class)` less a constant a row, and `p(hard | votes, class)`."""
        n_classes = crowd.votes.n_classes
        joint = crowd.by_pick @ self.log_chances.reshape(-1, 2 * n_classes)
        joint += self.log_levels.ravel()
        normalise(joint)
        total = joint[:, :n_classes] + joint[:, n_classes:]
        return np.log(total), joint[:, n_classes:] / total

    def of_each_vote(self, crowd: Crowd) -> tuple[Floats, Floats]:
        """For each pick and candidate: the pick's log-likelihood, and its worker's accuracy on that class."""
        votes = crowd.votes
        right = np.exp(np.einsum("wkk->wk", self.log_overall))
        return self.log_overall[votes.worker, votes.label], right[votes.worker]


@dataclass(frozen=True)
class Accuracies:
    """One accuracy for each worker, and one sparse pattern of errors.

    For crowds that are too large for matrices.
    """

    accuracy: Floats
    log_floor: Floats
    """For each class, the log-share of its errors that goes to a pick which none was seen to go to."""
    log_pattern: sparse.csr_array
    """How much more than that goes to each pick, shape (picks, classes)."""

    def log_likelihood(self, crowd: Crowd) -> tuple[Floats, Floats]:
        """As for `ConfusionMatrices`. No item is hard."""
        return crowd.by_vote @ self.of_each_vote(crowd)[0], np.zeros(1, dtype=np.float32)

    def of_each_vote(self, crowd: Crowd) -> tuple[Floats, Floats]:
        """As for `ConfusionMatrices`, less a constant for each pick."""
        votes = crowd.votes
        classes, pick = crowd.candidates.classes[votes.item], votes.label[:, None]
        right = self.accuracy.astype(np.float32)[votes.worker, None]
        wrong = self.log_floor[classes] + entries(self.log_pattern, pick, classes)
        return np.where(classes == pick, logit(right), wrong), right


WorkerModel = ConfusionMatrices | Accuracies


def relative_skill(workers: WorkerModel, n_classes: int) -> Floats:
    """Each worker's accuracy above guessing, as a multiple of a newcomer's, who comes last."""
    skill: Floats = np.maximum(workers.accuracy - 1 / n_classes, 0.01)
    return skill / float(skill[-1])


def fit_workers(crowd: Crowd, targets: Floats, hard: Floats, dependence: float, simple: bool) -> WorkerModel:
    """The M step. An item whose row of `targets` is zero is left out.

    `hard` is the chance that each item is hard, if it has each class. `simple` fits no pattern of errors.
    """
    votes = crowd.votes
    right = crowd.candidates.look_up(targets, votes.item, votes.label)
    hits = sum_by(votes.worker, votes.weight * right, votes.n_workers)
    given = sum_by(votes.worker, votes.weight * row_sum(targets)[votes.item], votes.n_workers)
    mean = float(_shrunk(hits.sum(), given.sum(), constants.USUAL_ACCURACY, constants.CROWD_VOTES))
    cells = votes.n_workers * votes.n_classes**2
    if not 2 <= votes.n_classes <= constants.MATRIX_CLASSES or cells > constants.MATRIX_CELLS:
        return _accuracies(crowd, targets * (not simple), _shrunk(hits, given, mean, constants.WORKER_VOTES))

    own = np.eye(votes.n_classes)
    pattern = _rows((1 - own) * ((crowd.by_label.T @ targets).T * (not simple) + constants.PATTERN_VOTES))
    # Features alone cannot tell a hard class from a badly labelled one, so matrices come from items with two
    # votes.
    targets = targets * (votes.per_item > 1)[:, None]
    joint = np.hstack([targets * (1 - hard), targets * hard])
    by_level = (
        (crowd.by_pick.T @ joint).reshape(votes.n_workers, -1, 2, votes.n_classes).transpose(0, 2, 3, 1)
    )
    counts = by_level.sum(axis=1, dtype=np.float64)

    # A class is what the crowd calls it: its own name is picked at least as often as any other.
    by_class = np.maximum(mean, pattern.max(axis=1) / (1 + pattern.max(axis=1)))
    expected = _rows(counts.sum(axis=2) + 1e-9) @ by_class
    accuracy = _shrunk(hits, given, expected, constants.WORKER_VOTES)
    right = expit((logit(accuracy) - logit(expected))[:, None] + logit(by_class))[:, :, None]
    overall = _leaning(right * own + (1 - right) * pattern, counts, relative=simple)
    if not simple:
        overall = _rows(counts + _best_strength(counts, overall) * overall)

    sizes = (np.ones(len(joint), np.float32) @ joint).reshape(2, -1) + 1
    return ConfusionMatrices(
        accuracy,
        np.log(_by_level(overall, by_level, dependence).transpose(0, 3, 1, 2), dtype=np.float32, order="C"),
        np.log(sizes / sizes.sum(axis=0)),
        np.log(overall.transpose(0, 2, 1), dtype=np.float32, order="C"),
    )


def _leaning(matrices: Floats, counts: Floats, relative: bool) -> Floats:
    """Each worker's columns, scaled so that they expect each label about as often as the worker gave it.

    Otherwise a busy worker's favourite label is taken for a common class, which then swallows its neighbours.
    `relative` leaves out the median worker's leaning, which can swap classes as a free pattern can.
    """
    items, given = counts.sum(axis=2), counts.sum(axis=1)
    usual = _rows(np.einsum("wk,wkp->wp", items + 1e-9, matrices))
    prior, lean = _best_strength(given, usual) / usual.shape[1], np.ones_like(given)
    for _ in range(constants.LEAN_STEPS):
        expected = np.einsum("wk,wkp->wp", items / np.einsum("wkp,wp->wk", matrices, lean), matrices)
        lean = (given + prior) / (expected + prior)
    if relative:
        lean /= np.quantile(lean, 0.5, axis=0, weights=items.sum(axis=1) + 1e-9, method="inverted_cdf")
    return _rows(matrices * lean[:, None])


def _by_level(overall: Floats, counts: Floats, dependence: float) -> Floats:
    """Each worker's matrices for the two levels, which differ only as far as workers err together.

    `counts` has the shape (workers, levels, classes, picks).
    """
    given = counts.sum(axis=3, dtype=np.float64)

    def log_odds(hits: Floats) -> Floats:
        odds: Floats = logit(_shrunk(hits, given.sum(axis=(0, 2)), 0.5, 2))
        return odds

    own = np.eye(overall.shape[1])
    shift = log_odds(np.einsum("wlkk->l", counts)) - log_odds(np.einsum("wlk,wkk->l", given, overall))
    shifted = _rows(overall[:, None] * np.exp(dependence * shift[:, None, None] * own))
    chances = _rows(dependence * counts + constants.LEVEL_VOTES * (len(own) - 1) * shifted)

    # Otherwise the items on which the crowd splits evenly would all go to one class, as its hard items.
    crowd = np.einsum("wlk,wlkp->lkp", given + 1e-9, chances)
    lead = np.einsum("lkk->lk", crowd) / (crowd * (1 - own)).max(axis=2)
    chances = chances * np.maximum(1 / lead, 1)[:, :, None] ** own
    return _rows(chances)


def _accuracies(crowd: Crowd, targets: Floats, accuracy: Floats) -> Accuracies:
    n_classes = crowd.votes.n_classes
    errors = (crowd.by_label.T @ crowd.candidates.to_sparse(targets * (targets > 0.01))).tocsr()
    errors = errors - sparse.diags_array(errors.diagonal())
    even = constants.PATTERN_VOTES * min(1, 2 * constants.MATRIX_CLASSES / n_classes)
    floor = np.log(even / (errors.sum(axis=0) + even * max(n_classes - 1, 1)), dtype=np.float32)
    return Accuracies(accuracy, floor, (errors / even).log1p().astype(np.float32).tocsr().sorted_indices())


def _best_strength(counts: Floats, base: Floats) -> float:
    """The worth of `base`, in votes, that makes the counts likeliest (Dirichlet-multinomial evidence)."""
    # A few thousand counts settle a choice among so few.
    every = np.count_nonzero(counts > 1e-3) // constants.STRENGTH_CELLS + 1
    counts, base = counts[::every], base[::every]
    seen, totals = counts > 1e-3, counts.sum(axis=-1)
    counts, base = counts[seen], base[seen]

    def evidence(votes: float) -> float:
        cells = gammaln(votes * base + counts) - gammaln(votes * base)
        return float(cells.sum() - (gammaln(votes + totals) - gammaln(votes)).sum())

    return max(constants.MATRIX_VOTES, key=evidence)


def _shrunk(hits: Floats, given: Floats, expected: Floats | float, votes: float) -> Floats:
    """A share of hits, with `expected` worth so many votes beside them."""
    share: Floats = np.clip((hits + votes * expected) / (given + votes), 1e-4, 1 - 1e-4)
    return share


def _rows(values: Floats) -> Floats:
    """Scaled to sum to one along the last axis."""
    totals = row_sum(values.reshape(-1, values.shape[-1]))
    scaled: Floats = values / totals.reshape(*values.shape[:-1], 1)
    return scaled
