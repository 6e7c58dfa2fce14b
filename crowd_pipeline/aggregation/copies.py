"""Find workers who are one source under several names, and count them once."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import bdtr

from crowd_pipeline.aggregation.cells import Cells
from crowd_pipeline.aggregation.posterior import row_sum
from crowd_pipeline.aggregation.skill import expected_accuracy
from crowd_pipeline.arrays import Floats, Ints, Mask
from crowd_pipeline.intervals import wilson
from crowd_pipeline.votes import Votes

_MIN_SHARED_ITEMS = 15
_MAX_DISAGREEMENT = 0.2
_MAX_PAIRS_OF_VOTES = 10_000_000
_FALSE_ALARM = 0.01
_MAX_RATIO = 0.25
"""Real workers share hard items, which alone can cut their disagreement to a third."""


def find_copies(votes: Votes, fit: Callable[[Votes], Floats]) -> Ints:
    """For each worker, the worker whose copy they are, or -1. `fit` gives a posterior for a table of votes.

    Two good workers agree often too, so agreement only makes a pair suspect. Suspects are merged, which stops
    them vouching for each other, and the rest of the crowd then shows how often they err. They are copies if
    they disagree far less than two workers who err that often would.
    """
    first, second, shared, differing = _pairs(votes)
    if not len(first):
        return np.full(votes.n_workers, -1)
    needed = _FALSE_ALARM / len(first)
    with_crowd = _disagreement_with_crowd(votes)
    usual = np.maximum(np.minimum(with_crowd[first], with_crowd[second]), with_crowd[votes.worker].mean())
    # Several workers with the very same items and picks are more telling than two.
    given = np.bincount(votes.worker, votes.weight, votes.n_workers)
    same = (differing == 0) & (shared >= np.maximum(given[first], given[second]) - 0.5)
    twins = np.bincount(np.append(first, second), np.tile(same, 2), votes.n_workers)
    shared = shared * np.where(same, twins[first], 1)
    suspect = (differing <= _MAX_DISAGREEMENT * shared) & _far_below(differing, shared, usual, needed)
    if not suspect.any():
        return np.full(votes.n_workers, -1)

    first, second, shared, differing = first[suspect], second[suspect], shared[suspect], differing[suspect]
    expected = _least_disagreement(votes, fit(merge_copies(votes, _originals(votes, first, second))))
    proven = _far_below(differing, shared, np.minimum(expected[first], expected[second]), needed)
    return _originals(votes, first[proven], second[proven])


def merge_copies(votes: Votes, copy_of: Ints) -> Votes:
    """Give copies' picks to their original, who then has one vote an item, shared where they differ."""
    if (copy_of < 0).all():
        return votes
    worker = np.where(copy_of[votes.worker] < 0, votes.worker, copy_of[votes.worker])
    shape = (votes.n_items, votes.n_workers, votes.n_classes)
    picks, pick = np.unique(
        np.ravel_multi_index((votes.item, worker, votes.label), shape), return_inverse=True
    )
    weight = np.bincount(pick, votes.weight)
    question = np.unique(picks // votes.n_classes, return_inverse=True)[1]
    weight /= np.bincount(question, weight)[question]
    item, worker, label = np.unravel_index(picks, shape)
    return replace(votes, item=item, worker=worker, label=label, weight=weight.astype(np.float32))


def _pairs(votes: Votes) -> tuple[Ints, Ints, Floats, Floats]:
    """Pairs of workers with enough items in common: how many, and on how many they differ."""
    stride = int(np.square(votes.per_item, dtype=np.int64).sum()) // _MAX_PAIRS_OF_VOTES + 1
    used = votes.item % stride == 0
    item, worker = votes.item[used].astype(np.int64) // stride, votes.worker[used]

    def overlap(row: Ints) -> sparse.csr_array:
        seen = sparse.csr_array(
            (votes.weight[used], (row, worker)), shape=(row.max(initial=0) + 1, votes.n_workers)
        )
        return seen.T.tocsr() @ seen

    shared = overlap(item).tocoo()
    kept = (shared.row < shared.col) & (shared.data >= _MIN_SHARED_ITEMS)
    first, second, count = shared.row[kept], shared.col[kept], shared.data[kept]
    if not len(first):
        return first, second, count, count
    alike = overlap(np.unique(item * votes.n_classes + votes.label[used], return_inverse=True)[1])
    alike.sort_indices()
    return first, second, count, count - alike[first, second]


def _disagreement_with_crowd(votes: Votes) -> Floats:
    total, alike = row_sum(votes.counts)[votes.item], votes.counts[votes.item, votes.label]
    others = np.bincount(votes.worker, total - votes.weight, votes.n_workers)
    return np.bincount(votes.worker, total - alike, votes.n_workers) / np.maximum(others, 1)


def _far_below(differing: Floats, shared: Floats, rate: Floats, needed: float) -> Mask:
    unlikely = bdtr(np.floor(differing), np.rint(shared).astype(np.int64), np.clip(rate, 0, 1)) < needed
    below: Mask = unlikely & (differing < _MAX_RATIO * rate * shared)
    return below


def _least_disagreement(votes: Votes, posterior: Floats) -> Floats:
    """How often two independent workers like each of these would disagree, at the least."""
    cells = Cells(votes)
    counts = cells.matrix.T @ posterior
    alike = np.bincount(
        cells.worker, (counts**2 / np.maximum(cells.worker_totals(counts), 1e-9)).sum(axis=1), votes.n_workers
    )
    given, checked, accuracy = expected_accuracy(votes, posterior)
    certain_errors = (1 - wilson(accuracy, checked)[1]) / np.maximum(1 - accuracy, 1e-9)
    disagreement: Floats = (1 - alike / np.maximum(given, 1)) * certain_errors
    return disagreement


def _originals(votes: Votes, first: Ints, second: Ints) -> Ints:
    """Group the linked workers. The one with the most votes stands as the original of the others."""
    links = sparse.coo_array((np.ones(len(first)), (first, second)), shape=(votes.n_workers,) * 2)
    group = connected_components(links, directed=False)[1]
    busiest_first = np.argsort(-np.bincount(votes.worker, minlength=votes.n_workers), kind="stable")
    original = busiest_first[np.unique(group[busiest_first], return_index=True)[1]][group]
    return np.where(original == np.arange(votes.n_workers), -1, original)
