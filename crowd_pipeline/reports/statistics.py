"""What the votes say about the task, on coded arrays."""

import numpy as np
from scipy import sparse

from crowd_pipeline.arrays import Floats, Ints


def krippendorff_alpha(item: Ints, label: Ints, weight: Floats) -> float | None:
    """Agreement beyond chance on nominal labels: 1 is perfect, and 0 is what guessing gives.

    Each worker's weights on an item sum to 1. None where alpha is undefined: no item has two workers, or
    those that do all have one label. Krippendorff (2011), "Computing Krippendorff's Alpha-Reliability".
    """
    workers = np.rint(np.bincount(item, weight))
    paired = workers[item] > 1
    item, label, weight = item[paired], label[paired], weight[paired].astype(np.float64)
    totals = np.bincount(label, weight)
    if np.count_nonzero(totals) < 2:
        return None
    counts = sparse.csr_array((weight, (item, label)), shape=(len(workers), len(totals)))
    agreeing = counts.power(2).sum(axis=1) - np.bincount(item, weight**2, len(workers))
    n = totals.sum()
    observed = n - (agreeing / np.maximum(workers - 1, 1)).sum()
    expected = (n**2 - (totals**2).sum()) / (n - 1)
    return float(1 - observed / expected)


def most_confused(
    final: Ints, voted: Ints, weight: Floats, limit: int
) -> list[tuple[int, int, float, float]]:
    """The commonest wrong votes: the class, the class voted, how many, and their share of its votes."""
    wrong = final != voted
    if not wrong.any():
        return []
    pairs = sparse.csr_array((weight[wrong], (final[wrong], voted[wrong]))).tocoo()
    totals = np.bincount(final, weight)
    top = np.argsort(-pairs.data, kind="stable")[:limit]
    return [
        (int(row), int(column), float(votes), float(votes / totals[row]))
        for row, column, votes in zip(pairs.row[top], pairs.col[top], pairs.data[top], strict=True)
    ]
