"""How well each two workers agree on the items that they share."""

import numpy as np
import pandas as pd
from scipy import sparse

from crowd_pipeline.arrays import Floats, Ints


def pairwise_agreement(
    item: Ints, worker: Ints, answer: Ints, weight: Floats, points: sparse.csr_array
) -> pd.DataFrame:
    """`worker_a, worker_b, items, agreement, kappa` for the workers, by number, who share an item.

    Each argument has an entry for each vote. `agreement` is the share of equal answers. `kappa` is
    1 - observed / expected, for the squared distance between the votes' `points`, where the expectation pairs
    the two workers' answers at random. Indicator rows make that Cohen's kappa, and numbers its quadratic
    weighted form (Cohen 1968). It is NaN if both gave one and the same answer throughout.
    """
    item, worker, weight = item.astype(np.int64), worker.astype(np.int64), weight.astype(np.float64)
    n_workers, n_items = int(worker.max(initial=0)) + 1, int(item.max(initial=0)) + 1

    def by_worker(values: Floats, who: Ints, keys: Ints) -> sparse.csr_array:
        """A column for each distinct key."""
        column = pd.factorize(keys)[0]
        return sparse.csr_array((values, (who, column)), (n_workers, int(column.max(initial=0)) + 1))

    seen = sparse.csr_array((weight, (worker, item)), (n_workers, n_items))
    shared = sparse.triu(seen @ seen.T, k=1, format="csr").sorted_indices().tocoo()
    a, b, size = shared.row.astype(np.int64), shared.col.astype(np.int64), shared.data
    if not len(size):
        return pd.DataFrame({"worker_a": a, "worker_b": b, "items": a, "agreement": size, "kappa": size})

    said = by_worker(weight, worker, answer * n_items + item)
    lengths = sparse.csr_array((weight * points.power(2).sum(axis=1), (worker, item)), seen.shape) @ seen.T
    squares = lengths[a, b] + lengths[b, a]

    entries = points.tocoo()
    vote, axis = entries.row, entries.col.astype(np.int64)
    values = entries.data * weight[vote]
    placed = by_worker(values, worker[vote], axis * n_items + item[vote])
    observed = squares - 2 * (placed @ placed.T)[a, b]

    # For each worker and axis, the sum of their points over the items of each other worker.
    row, keys = pd.factorize(axis * n_workers + worker[vote])
    sums = (sparse.csr_array((values, (row, item[vote])), (len(keys), n_items)) @ seen.T).tocoo()
    own_axis, own = np.divmod(keys[sums.row], n_workers)
    ordered = pd.Index(np.append(a * n_workers + b, b * n_workers + a))
    pair = ordered.get_indexer(pd.Index(own * n_workers + sums.col))
    totals = sparse.csr_array(
        (sums.data[pair >= 0], (pair[pair >= 0], own_axis[pair >= 0])), (len(ordered), points.shape[1])
    )
    expected = squares - 2 * (totals[: len(a)] * totals[len(a) :]).sum(axis=1) / size
    kappa = 1 - observed / np.where(expected > 1e-6 * squares, expected, np.nan)
    return pd.DataFrame(
        {
            "worker_a": a,
            "worker_b": b,
            "items": np.rint(size).astype(np.int64),
            "agreement": ((said @ said.T)[a, b] / size).round(4),
            "kappa": kappa.round(4),
        }
    )
