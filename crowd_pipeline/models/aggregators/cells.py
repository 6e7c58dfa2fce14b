"""The (worker, label) pairs that occur: the only columns of the confusion matrices that a model needs."""

import numpy as np
import pandas as pd
from scipy import sparse

from crowd_pipeline.arrays import Floats, Ints, gathered
from crowd_pipeline.votes import Votes
from crowd_pipeline.votes.ids import distinct_values


class Cells:
    """Picks as a sparse items x cells matrix, so that each half of an EM step is one product.

    With hundreds of classes a worker uses few of them, and full matrices would not fit in memory.
    """

    def __init__(self, votes: Votes) -> None:
        of_vote, values = distinct_values(
            pd.Series(votes.worker.astype(np.int64) * votes.n_classes + votes.label)
        )
        order = values.argsort()
        self.of_vote: Ints = gathered(np.argsort(order).astype(np.int32), of_vote)
        pairs = values.to_numpy()[order]
        self.worker: Ints = pairs // votes.n_classes
        self.label: Ints = pairs % votes.n_classes
        starts = np.append(0, np.bincount(votes.item, minlength=votes.n_items).cumsum()).astype(np.int32)
        self.matrix = sparse.csr_array(
            (votes.weight, self.of_vote, starts), shape=(votes.n_items, len(pairs))
        )
        self.by_worker = membership(self.worker, votes.n_workers)
        self.by_label = membership(self.label, votes.n_classes)

    def of_items(self, rows: slice) -> sparse.csr_array:
        """Some rows of the matrix. SciPy's own slice would take as long as several products."""
        starts = self.matrix.indptr[rows.start : rows.stop + 1]
        own = slice(starts[0], starts[-1])
        shape = (len(starts) - 1, len(self.label))
        return sparse.csr_array((self.matrix.data[own], self.matrix.indices[own], starts - starts[0]), shape)

    def worker_totals(self, counts: Floats) -> Floats:
        """For each cell, the sum of `counts` over its worker's cells."""
        totals: Floats = (self.by_worker @ counts)[self.worker]
        return totals


def membership(group: Ints, n_groups: int) -> sparse.csc_array:
    """A groups x members matrix of ones: multiplying by it sums rows within each group."""
    ones = np.ones(len(group), dtype=np.float32)
    return sparse.csc_array((ones, group, np.arange(len(group) + 1)), shape=(n_groups, len(group)))
