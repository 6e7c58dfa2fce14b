"""The table block: standardised numbers and one-hot categories."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crowd_pipeline.arrays import Floats, Ints, Mask
from crowd_pipeline.features.blocks import Block
from crowd_pipeline.features.columns import FEW_LEVELS

HEAVY_KURTOSIS = 10
LARGEST_SCORE = 6
ONE_HOT_CELLS = 2**27


class TableBuilder:
    """Takes columns one at a time, so that only one is ever held in double precision."""

    def __init__(self, items: int) -> None:
        self._present = np.zeros(items, dtype=bool)
        self._numbers: list[Floats] = []
        self._gaps: list[Mask] = []
        self._categories: list[Ints] = []

    def add_numbers(self, values: Floats) -> None:
        """Add a column of floats. A gap becomes the mean, and is marked in a column of its own."""
        gaps = np.isnan(values)
        self._present |= ~gaps
        if gaps.any():
            scores = np.zeros(len(values), dtype=np.float32)
            scores[~gaps] = standardise(values[~gaps])
            self._gaps.append(gaps)
        else:
            scores = standardise(values)
        if scores.any():
            self._numbers.append(scores)

    def add_category(self, text: pa.Array) -> None:
        """Add a column of levels. A gap is a level like any other."""
        self._present |= text.is_valid().to_numpy(zero_copy_only=False)
        codes = pc.dictionary_encode(text, null_encoding="encode").indices.to_numpy()
        rank = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
        self._categories.append(np.minimum(rank, FEW_LEVELS).astype(np.int8)[codes])

    def block(self) -> Block | None:
        """The columns side by side, or None if none of them tells items apart."""
        present, total = self._present, self._present.sum()
        levels = np.clip(ONE_HOT_CELLS // max(len(present) * len(self._categories), 1), 2, FEW_LEVELS)
        marks = [gaps for gaps in self._gaps if (gaps & present).sum() >= 0.01 * total]
        marks += [
            codes == level for codes in self._categories for level in range(min(levels, codes.max() + 1))
        ]
        marks = [mark for mark in marks if 1 < (mark & present).sum() < total]
        if not self._numbers and not marks:
            return None
        shares = np.array([mark[present].mean() for mark in marks], dtype=np.float32)
        values = np.empty((len(present), len(self._numbers) + len(marks)), dtype=np.float32)
        # Turning columns into rows is several times faster in pieces that fit the processor's cache.
        for start in range(0, len(present), 4096):
            rows = slice(start, start + 4096)
            values[rows] = np.array([column[rows] for column in (*self._numbers, *marks)]).T
        values[:, len(self._numbers) :] -= shares
        values[~present] = 0
        return Block("table", "table", values, present)


def standardise(values: Floats) -> Floats:
    """Scores of mean 0 and variance 1, in float32.

    A heavy tail is first drawn in by asinh, which is linear near the median and logarithmic far from it:
    otherwise a few huge values would press all the others into one point.
    """
    values = values / (max(values.max(), -values.min()) or 1)
    scores = _z_scores(values)
    if np.square(np.square(scores)).mean(dtype=np.float64) > HEAVY_KURTOSIS:
        sample = values[:: len(values) // 20_000 + 1]
        median = np.median(sample)
        if len(spread := np.abs(sample[sample != median] - median)):
            scores = _z_scores(np.arcsinh((values - median) / max(np.median(spread), 1e-300)))
    return np.clip(scores, -LARGEST_SCORE, LARGEST_SCORE, out=scores)


def _z_scores(values: Floats) -> Floats:
    deviations = values - values.mean()
    spread = np.sqrt(np.einsum("i,i", deviations, deviations) / len(values))
    deviations *= 1 / spread if spread > 1e-14 else 0
    return np.asarray(deviations, dtype=np.float32)
