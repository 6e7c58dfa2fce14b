"""Names for the array types in signatures, and quick forms of NumPy's grouped sum, sort and look-up."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

SHORT_ROW = 4
"""Up to this many columns, it is quicker to work on one column at a time."""
_CACHED_CELLS = 2**16


def sum_by(group: Ints, values: Floats | Mask, n_groups: int = 0) -> Floats:
    """The sum of the values in each group."""
    return np.asarray(np.bincount(group, values, n_groups), dtype=np.float64)


def rising_order(keys: Ints) -> Ints:
    """A stable `argsort` of non-negative numbers.

    NumPy's is quick on keys that come in long rising runs. On others it sorts values several times as fast as
    it sorts indices, so each key carries its index in its low bits.
    """
    bits, spots = len(keys).bit_length(), keys[::256]
    in_runs = np.count_nonzero(spots[1:] < spots[:-1]) < len(spots) / 20
    if in_runs or int(keys.max(initial=0)).bit_length() + bits > 63:
        return np.argsort(keys, kind="stable")
    packed = np.empty(len(keys), dtype=np.int64)
    for rows in blocks(len(keys)):
        packed[rows] = keys[rows].astype(np.int64) << bits | np.arange(rows.start, rows.stop)
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


def blocks(rows: int, width: int = 1) -> Iterator[slice]:
    """Runs of rows that stay in the processor's cache from one pass over them to the next."""
    size = _CACHED_CELLS // max(width, 1) + 1
    return (slice(start, min(start + size, rows)) for start in range(0, rows, size))


def pair_codes(first: Ints, second: Ints) -> Ints:
    """A number for each pair of codes, in the pairs' order, and in 32 bits where they fit."""
    height, width = int(first.max(initial=0)) + 1, int(second.max(initial=0)) + 1
    pairs: Ints = first.astype(np.int32 if height * width < 2**31 else np.int64)
    pairs *= width
    pairs += second
    return pairs


def gathered(values: NDArray[Any], places: Ints) -> NDArray[Any]:
    """`values[places]`, without the 64-bit copy that NumPy makes of narrower places."""
    found = np.empty(len(places), values.dtype)
    for rows in blocks(len(places)):
        values.take(places[rows], out=found[rows], mode="wrap")
    return found


def row_argmax(values: Floats) -> Ints:
    """`argmax(axis=1)`, at which NumPy is slow where rows are short."""
    if not 0 < values.shape[1] <= SHORT_ROW:
        return np.asarray(values.argmax(axis=1))
    top, best = values[:, 0], np.zeros(len(values), dtype=np.int8)
    for number, column in enumerate(values.T[1:], start=1):
        np.maximum(best, (column > top) * np.int8(number), out=best)
        top = np.maximum(top, column)
    return best.astype(np.intp)
