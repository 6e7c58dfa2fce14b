"""Medians within groups, and the width of a 90% interval."""

import numpy as np

from crowd_pipeline.arrays import Floats, Ints, sum_by

Z_90 = 1.644854


def middles_by(
    group: Ints, values: Floats, weight: Floats, order: Ints, n_groups: int
) -> tuple[Floats, Floats]:
    """Each group's lower and upper weighted median, which differ where the weight splits evenly, or NaN.

    `order` sorts by group and then by value. Sorting takes most of the time, and serves for any weights.
    """
    total = sum_by(group, weight, n_groups)
    share = np.cumsum((weight / np.where(total > 0, total, 1)[group])[order])
    half = np.cumsum(total > 0) - 0.5
    low, high = (
        values[order.take(np.searchsorted(share, half + side), mode="clip")] for side in (-1e-6, 1e-6)
    )
    return np.where(total > 0, low, np.nan), np.where(total > 0, high, np.nan)


def weighted_median(values: Floats, weight: Floats) -> float:
    """The median of a single group."""
    return float(np.mean(middles_by(np.zeros(len(values), int), values, weight, np.argsort(values), 1)))
