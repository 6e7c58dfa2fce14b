"""Row-wise arithmetic on items x classes arrays.

NumPy reduces a short last axis slowly, and these run in every iteration of every model.
"""

import numpy as np

from crowd_pipeline.arrays import Floats

_FEW_COLUMNS = 24


def row_sum(values: Floats) -> Floats:
    return values @ np.ones(values.shape[1], dtype=values.dtype)


def row_max(values: Floats) -> Floats:
    if values.shape[1] > _FEW_COLUMNS:
        top: Floats = values.max(axis=1)
        return top
    top = values[:, 0].copy()
    for column in values.T[1:]:
        np.maximum(top, column, out=top)
    return top


def normalise(log_scores: Floats) -> Floats:
    """Turn log-scores into probabilities, in place. Returns the logarithm of each row's total."""
    top = row_max(log_scores)
    log_scores -= top[:, None]
    # The floor keeps results out of the denormal range, where arithmetic is many times slower.
    np.exp(np.maximum(log_scores, -60, out=log_scores), out=log_scores)
    total = row_sum(log_scores)
    log_scores /= total[:, None]
    return top + np.log(total)


def softmax(log_scores: Floats) -> Floats:
    probabilities = log_scores.astype(np.float32)
    normalise(probabilities)
    return probabilities


def shares(scores: Floats) -> Floats:
    """Non-negative scores as shares of their row. A row of zeros is shared evenly."""
    total = row_sum(scores)[:, None]
    even = np.full(scores.shape, 1 / scores.shape[1], dtype=scores.dtype)
    result: Floats = np.divide(scores, total, out=even, where=total > 0)
    return result
