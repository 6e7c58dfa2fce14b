"""Names for the array types in signatures, a typed grouped sum and a quick stable sort."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


def sum_by(group: Ints, values: Floats | Mask, n_groups: int = 0) -> Floats:
    """The sum of the values in each group."""
    return np.asarray(np.bincount(group, values, n_groups), dtype=np.float64)


def rising_order(keys: Ints) -> Ints:
    """A stable `argsort` of non-negative numbers.

    NumPy sorts values several times as fast as it sorts indices, so each key carries its index in its low
    bits.
    """
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        return np.argsort(keys, kind="stable")
    packed = keys.astype(np.int64)
    packed <<= bits
    packed |= np.arange(len(keys))
    packed.sort()
    packed &= (1 << bits) - 1
    return packed
