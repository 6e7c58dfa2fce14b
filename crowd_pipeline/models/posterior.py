"""Row-wise arithmetic on items x classes arrays.

NumPy reduces a short last axis slowly, and these run in every iteration of every model.
"""

import numpy as np

from crowd_pipeline.arrays import SHORT_ROW, Floats, Ints, blocks

_FEW_COLUMNS = 24


def row_sum(values: Floats) -> Floats:
    return values @ np.ones(values.shape[1], dtype=values.dtype)


def row_max(values: Floats) -> Floats:
    if values.shape[1] > _FEW_COLUMNS:
        top: Floats = values.max(axis=1)
        return top
    top = values[:, 0].copy()
    for rows in blocks(*values.shape):
        for column in values[rows].T[1:]:
            np.maximum(top[rows], column, out=top[rows])
    return top


def _by_row(operation: np.ufunc, values: Floats, operands: Floats) -> None:
    """Combine each row with its operand, in place."""
    for part in values.T if values.shape[1] <= SHORT_ROW else [values.T]:
        operation(part, operands, out=part)


def add_row(values: Floats, row: Floats) -> None:
    """Add one row to each, in place."""
    if values.shape[1] > SHORT_ROW:
        values += row
        return
    for column, term in zip(values.T, row, strict=True):
        column += term


def normalise(log_scores: Floats) -> Floats:
    """Turn log-scores into probabilities, in place. Returns the logarithm of each row's total."""
    log_totals = np.empty(len(log_scores), dtype=log_scores.dtype)
    for rows in blocks(*log_scores.shape):
        block = log_scores[rows]
        top = row_max(block)
        _by_row(np.subtract, block, top)
        # The floor keeps results out of the denormal range, where arithmetic is many times slower.
        np.exp(np.maximum(block, -60, out=block), out=block)
        total = row_sum(block)
        _by_row(np.divide, block, total)
        log_totals[rows] = top + np.log(total)
    return log_totals


def softmax(log_scores: Floats) -> Floats:
    probabilities = log_scores.astype(np.float32)
    normalise(probabilities)
    return probabilities


def shares(scores: Floats) -> Floats:
    """Non-negative scores as shares of their row. A row of zeros is shared evenly."""
    total = row_sum(scores)
    empty = np.flatnonzero(~(total > 0))
    total[empty] = 1
    result: Floats = scores / total[:, None]
    result[empty] = 1 / scores.shape[1]
    return result


def with_confidence(probabilities: Floats, labels: Ints, confidence: Floats) -> Floats:
    """Move each row toward certainty or toward even odds, until its label has this confidence."""
    even = 1 / probabilities.shape[1]
    before, after = row_max(probabilities).astype(np.float64), np.maximum(confidence, even + 1e-4)
    rising = after > before
    goal = np.where(rising, 1, even)
    step = np.divide(after - before, goal - before, out=np.zeros_like(after), where=goal != before)
    moved: Floats = probabilities * (1 - step).astype(np.float32)[:, None]
    moved += (step * even * ~rising).astype(np.float32)[:, None]
    moved[np.arange(len(labels)), labels] += step * rising
    return moved
