"""How well workers agree, as a whole and vote by vote."""

import numpy as np
from scipy import sparse

from crowd_pipeline.arrays import Floats, Ints, sum_by
from crowd_pipeline.kinds.worker_flags import worker_mean
from crowd_pipeline.votes import Votes


def alpha(votes: Votes, points: Floats | sparse.csr_array) -> float | None:
    """Krippendorff's alpha, for the squared distance between each vote's point. None if it is undefined.

    Numbers give the interval alpha, `midranks` the ordinal one, and indicator rows the nominal one.
    """
    if isinstance(points, np.ndarray):
        points = on_a_line(points)
    weight = votes.weight * (votes.per_item[votes.item] > 1)
    if not weight.any():
        return None
    sums = by_item(votes, weight) @ points
    squares = sum_by(votes.item, weight * points.power(2).sum(axis=1), votes.n_items)
    size, total = votes.per_item, weight.sum()
    observed = ((size * squares - sums.power(2).sum(axis=1)) / np.maximum(size - 1, 1)).sum()
    expected = (total * squares.sum() - np.square(sums.sum(axis=0)).sum()) / (total - 1)
    return float(1 - observed / expected) if expected > 1e-12 * squares.sum() else None


def on_a_line(values: Floats) -> sparse.csr_array:
    """A row for each number. They are centred, since sums of large squares lose their differences."""
    return sparse.csr_array(values[:, None] - values.mean())


def one_hot(codes: Ints) -> sparse.csr_array:
    """A row for each code, with a 1 in that column."""
    shape = (len(codes), int(codes.max(initial=0)) + 1)
    return sparse.csr_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)), shape)


def by_item(votes: Votes, weight: Floats) -> sparse.csr_array:
    """The matrix that sums votes into items."""
    shape = (votes.n_items, len(votes.item))
    starts = np.searchsorted(votes.item, np.arange(votes.n_items + 1))  # Votes are sorted by item.
    return sparse.csr_array((weight, np.arange(shape[1]), starts), shape=shape)


def turns(votes: Votes) -> Ints:
    """For each vote, a number that only its worker's repeats on the same item share."""
    return np.cumsum((np.diff(votes.item, prepend=-1) != 0) | (np.diff(votes.worker, prepend=-1) != 0))


def redundancy(votes: Votes) -> Floats:
    """What to divide each item's log-odds by. Workers share mistakes, so their worth grows like a root."""
    return np.sqrt(np.maximum(votes.per_item / 3, 1))[:, None]


def midranks(values: Floats | Ints) -> Floats:
    """The share of the values below each one, with equal values counted as half."""
    _, place, times = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Floats = (times.cumsum() - times / 2)[place] / len(values)
    return ranks


def others_mean(votes: Votes, values: Floats) -> Floats:
    """For each vote, the mean of the other workers' values on its item, or NaN."""
    turn = turns(votes)
    weighted, others = votes.weight * values, votes.per_item[votes.item] - 1
    total = sum_by(votes.item, weighted)[votes.item] - sum_by(turn, weighted)[turn]
    mean: Floats = total / np.where(others > 0, others, np.nan)
    return mean


def rank_match(votes: Votes, values: Floats | Ints) -> Floats:
    """Terms whose mean for a worker is their rank correlation with the others, whatever their harshness."""
    ranks = midranks(values)
    others = others_mean(votes, ranks)

    def standardised(x: Floats) -> Floats:
        x = x - worker_mean(votes, x)[votes.worker]
        return x / np.maximum(np.sqrt(worker_mean(votes, x**2)), 1e-9)[votes.worker]

    # A worker whose items are all alike, by the others' answers, has nothing to be correlated with.
    others = standardised(others)
    checked = np.where(worker_mean(votes, others**2)[votes.worker] > 0.5, others, np.nan)
    return standardised(ranks + 0 * others) * checked
