"""The table block: standardised numbers and one-hot categories."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crowd_pipeline.arrays import Floats, Mask
from crowd_pipeline.features.blocks import Block
from crowd_pipeline.features.columns import FEW_LEVELS

HEAVY_KURTOSIS = 10
LARGEST_SCORE = 6
ONE_HOT_CELLS = 2**27
MARKED_GAPS = 0.01
"""The share of items from which a column's gaps get a column of their own."""
_CACHED_CELLS = 2**18


@dataclass(frozen=True, eq=False)
class TableEncoder:
    """Gives the scores of numbers, then marks for their gaps, then marks for the levels of categories."""

    numbers: tuple[str, ...]
    scales: Floats
    """A row from `fit_scale` for each of the `numbers`."""
    marks_gaps: Mask
    """Which of the `numbers` have a mark for their gaps."""
    levels: dict[str, pa.Array]
    """The marked levels of each category. A gap is a level like any other."""
    shares: Floats
    """How often each mark was set in the fitted table. It is subtracted, which centres the mark."""

    def transform(self, columns: Mapping[str, Any], n_items: int) -> Block:
        """The block of these columns. A missing number is the mean, and an unknown level sets no mark."""
        varies = self.scales[:, -1] > 0
        n_scores = int(varies.sum())
        start = n_scores + int(self.marks_gaps.sum())
        values = np.zeros((n_items, n_scores + len(self.shares)), dtype=np.float32)
        present = np.zeros(n_items, dtype=bool)
        # Turning columns into rows is several times faster in pieces that fit the processor's cache.
        step = max(_CACHED_CELLS // max(len(self.numbers), 1), 1024)
        for first in range(0, n_items if self.numbers else 0, step):
            rows = slice(first, first + step)
            numbers = np.array([columns[name][rows] for name in self.numbers], dtype=np.float64)
            gaps = np.isnan(numbers)
            values[rows, :n_scores] = standardise(numbers, self.scales)[varies].T
            values[rows, n_scores:start] = gaps[self.marks_gaps].T
            present[rows] = ~gaps.all(axis=0)
        for name, levels in self.levels.items():
            level = pc.index_in(columns[name], levels).fill_null(-1).to_numpy()
            values[level >= 0, start + level[level >= 0]] = 1
            present |= _filled(columns[name])
            start += len(levels)
        values[:, n_scores:] -= self.shares
        values[~present] = 0
        return Block("table", "table", values, present)


def fit_table(
    numbers: Mapping[str, Floats], categories: Mapping[str, pa.Array], n_items: int
) -> TableEncoder | None:
    """Learn the columns' scales and levels. None if no column tells items apart."""
    present = np.zeros(n_items, dtype=bool)
    for values in numbers.values():
        present |= ~np.isnan(values)
    for text in categories.values():
        present |= _filled(text)
    total = present.sum()

    scales = np.array([fit_scale(values) for values in numbers.values()]).reshape(-1, 5)
    gaps = np.array([np.count_nonzero(np.isnan(values) & present) for values in numbers.values()])
    marks_gaps = (gaps >= MARKED_GAPS * total) & (gaps > 1) & (gaps < total)
    counts, levels = [gaps[marks_gaps]], {}
    most_levels = np.clip(ONE_HOT_CELLS // max(n_items * len(categories), 1), 2, FEW_LEVELS)
    for name, text in categories.items():
        coded = pc.dictionary_encode(text, null_encoding="encode")
        codes = coded.indices.to_numpy()
        commonest = np.argsort(-np.bincount(codes), kind="stable")[:most_levels]
        items_with = np.bincount(codes[present], minlength=len(coded.dictionary))[commonest]
        marked = (items_with > 1) & (items_with < total)
        levels[name] = coded.dictionary.take(commonest[marked])
        counts.append(items_with[marked])
    shares = (np.concatenate(counts) / max(total, 1)).astype(np.float32)
    if not scales[:, -1].any() and not len(shares):
        return None
    return TableEncoder(tuple(numbers), scales, marks_gaps, levels, shares)


def fit_scale(values: Floats) -> tuple[float, float, float, float, float]:
    """The `unit, median, width, mean, gain` with which `standardise` gives mean 0 and variance 1.

    A heavy tail is first drawn in by asinh, which is linear near the median and logarithmic far from it:
    otherwise a few huge values would press all the others into one point. Other columns get a width of 0.
    """
    values = values[~np.isnan(values)].astype(np.float64, copy=False)
    unit = max(values.max(), -values.min()) or 1
    values /= unit
    median = width = 0.0
    mean, gain = _mean_and_gain(values)
    if np.square(np.square((values - mean) * gain)).mean() > HEAVY_KURTOSIS:
        sample = values[:: len(values) // 20_000 + 1]
        median = float(np.median(sample))
        if len(distances := np.abs(sample[sample != median] - median)):
            width = max(float(np.median(distances)), 1e-300)
            mean, gain = _mean_and_gain(np.arcsinh((values - median) / width))
    return unit, median, width, mean, gain


def standardise(values: Floats, scales: Floats) -> Floats:
    """The scores of columns x items, given each column's scale. A gap scores 0."""
    unit, median, width, mean, gain = scales.T[:, :, None]
    heavy = width[:, 0] > 0
    # A new value may be so far beyond the fitted ones that it overflows. It is clipped like any other.
    with np.errstate(over="ignore", invalid="ignore"):
        scores: Floats = values / unit
        scores[heavy] = np.arcsinh((scores[heavy] - median[heavy]) / width[heavy])
        scores -= mean
        scores *= gain
    scores[np.isnan(scores)] = 0
    return np.clip(scores, -LARGEST_SCORE, LARGEST_SCORE, out=scores).astype(np.float32)


def _mean_and_gain(values: Floats) -> tuple[float, float]:
    """The mean and one over the standard deviation, or 0 for a constant."""
    mean = float(values.mean())
    deviations = values - mean
    spread = float(np.sqrt(np.einsum("i,i", deviations, deviations) / len(values)))
    return mean, 1 / spread if spread > 1e-14 else 0


def _filled(text: pa.Array) -> Mask:
    return np.asarray(text.is_valid().to_numpy(zero_copy_only=False))
