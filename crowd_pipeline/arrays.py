"""Names for the array types in signatures, and a typed grouped sum."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


def sum_by(group: Ints, values: Floats | Mask, n_groups: int = 0) -> Floats:
    """The sum of the values in each group."""
    return np.asarray(np.bincount(group, values, n_groups), dtype=np.float64)
