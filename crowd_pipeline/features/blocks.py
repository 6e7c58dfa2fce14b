"""Features as the algorithms take them: one block of numbers for each kind."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd
from scipy import sparse

from crowd_pipeline.arrays import Floats, Ints, Mask

BlockKind = Literal["table", "words", "embedding"]

SVD_COMPONENTS = 128
SVD_SAMPLE = 50_000


@dataclass(frozen=True)
class Block:
    """One kind of feature, in float32, with a row for each item. Rows that are not `present` are zero.

    A `words` block is a `csr_array` with rows of length 1 or 0. The others are dense and centred, with a
    variance of about 1 for each number.
    """

    name: str
    kind: BlockKind
    values: Floats | sparse.csr_array
    present: Mask

    def take(self, rows: Ints) -> Self:
        """These rows, with an absent one for each -1."""
        found = rows >= 0
        if isinstance(self.values, np.ndarray):
            values = self.values[rows]
            values[~found] = 0
        else:
            kept = self.values[rows[found]]
            starts = kept.indptr[np.concatenate([[0], np.cumsum(found)])]
            values = sparse.csr_array((kept.data, kept.indices, starts), shape=(len(rows), kept.shape[1]))
        return replace(self, values=values, present=self.present[rows] & found)

    def dense(self) -> Floats:
        """The values as an array. Sparse ones are reduced to their leading singular directions."""
        if isinstance(self.values, np.ndarray):
            return self.values
        return centred(self.values @ _leading_directions(self.values, self.present), self.present)


@dataclass(frozen=True)
class Features:
    """Blocks whose rows follow `items`, the ids as sorted text."""

    items: "pd.Index[str]"
    blocks: tuple[Block, ...]

    @cached_property
    def present(self) -> Mask:
        """Which items have features of any kind."""
        present = np.zeros(len(self.items), dtype=bool)
        for block in self.blocks:
            present |= block.present
        return present

    def aligned(self, items: "pd.Index[str]") -> "Features":
        """The features of `items`, in their order. A block that none of them has is left out."""
        if self.items.equals(items):
            return self
        rows = self.items.get_indexer(items)
        blocks = (block.take(rows) for block in self.blocks)
        return Features(items, tuple(block for block in blocks if block.present.any()))

    def dense(self) -> Floats:
        """Every block side by side, shape (items, d). Read-only: it may be a block's own array."""
        return self._side_by_side

    @cached_property
    def _side_by_side(self) -> Floats:
        if len(self.blocks) == 1:
            return self.blocks[0].dense()
        nothing = np.zeros((len(self.items), 0), dtype=np.float32)
        return np.hstack([nothing, *(block.dense() for block in self.blocks)])


def centred(values: Floats, present: Mask) -> Floats:
    """Centre the present rows in place, and scale them as a whole, which keeps their geometry."""
    values -= values.mean(axis=0, dtype=np.float64, where=present[:, None]).astype(np.float32)
    values[~present] = 0
    squares = np.einsum("ij,ij->i", values, values).sum(dtype=np.float64)
    if squares > 1e-10:
        values /= np.sqrt(squares / (present.sum() * values.shape[1]))
    return values


def _leading_directions(matrix: sparse.csr_array, present: Mask) -> Floats:
    """Randomised SVD (Halko et al. 2011), because importing scikit-learn's costs more than running it."""
    rows = np.flatnonzero(present)
    sample = matrix[rows[:: -(-len(rows) // SVD_SAMPLE)]]
    # The seed is fixed because this is a numerical method: the directions belong to the data, not to a run.
    shape = (sample.shape[1], min(SVD_COMPONENTS, *sample.shape))
    directions: Floats = np.random.default_rng(0).standard_normal(shape, dtype=np.float32)
    for _ in range(3):
        directions = sample.T @ (sample @ directions)
        lengths, axes = np.linalg.eigh((directions.T @ directions).astype(np.float64))
        kept = np.flatnonzero(lengths > 1e-6 * lengths[-1])[::-1]
        directions = directions @ (axes[:, kept] / np.sqrt(lengths[kept])).astype(np.float32)
    return directions
