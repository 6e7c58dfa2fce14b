"""Medians within groups, and the width of a 90% interval."""

import numpy as np

from crowd_pipeline.arrays import Floats, Ints, sum_by

Z_90 = 1.644854


def median_by(group: Ints, values: Floats, weight: Floats, order: Ints, n_groups: int) -> Floats:
    """Each group's weighted median, halfway where the weight splits evenly, or NaN where it has none.

    `order` sorts by group and then by value. Sorting takes most of the time, and serves for any weights.
    """
    total = sum_by(group, weight, n_groups)
    share = np.cumsum((weight / np.where(total > 0, total, 1)[group])[order])
    half = np.cumsum(total > 0) - 0.5
    low, high = (
        values[order.take(np.searchsorted(share, half + side), mode="clip")] for side in (-1e-6, 1e-6)
    )
    return np.where(total > 0, (low + high) / 2, np.nan)


def weighted_median(values: Floats, weight: Floats) -> float:
    """The median of a single group."""
    return float(median_by(np.zeros(len(values), int), values, weight, np.argsort(values), 1)[0])
