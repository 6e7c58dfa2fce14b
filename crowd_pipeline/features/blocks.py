"""Features as the algorithms take them: one block of numbers for each kind."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd
from scipy import sparse

from crowd_pipeline.arrays import Floats, Ints, Mask
from crowd_pipeline.features.reduction import reduced

BlockKind = Literal["table", "words", "embedding"]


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
            values = np.zeros((len(rows), self.values.shape[1]), dtype=self.values.dtype)
            values[found] = self.values[rows[found]]
        else:
            kept = self.values[rows[found]]
            starts = kept.indptr[np.concatenate([[0], np.cumsum(found)])]
            values = sparse.csr_array((kept.data, kept.indices, starts), shape=(len(rows), kept.shape[1]))
        return replace(self, values=values, present=np.append(self.present, False)[rows])

    def dense(self) -> Floats:
        """The values as an array.

        Sparse ones are reduced to the leading singular directions of these rows.
        """
        if isinstance(self.values, np.ndarray):
            return self.values
        return reduced(self.values, self.present)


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

    def aligned(self, items: "pd.Index[str]", names: Collection[str] | None = None) -> "Features":
        """The features of `items`, in their order.

        A block that none of them has is left out. With `names`, just those blocks are kept, even if empty.
        """
        blocks = [block for block in self.blocks if names is None or block.name in names]
        if not self.items.equals(items):
            rows = self.items.get_indexer(items)
            blocks = [block.take(rows) for block in blocks]
        elif names is None:
            return self
        return Features(items, tuple(block for block in blocks if names is not None or block.present.any()))

    def dense(self) -> Floats:
        """Every block side by side, shape (items, d). Read-only: it may be a block's own array."""
        return self._side_by_side

    @cached_property
    def _side_by_side(self) -> Floats:
        if len(self.blocks) == 1:
            return self.blocks[0].dense()
        nothing = np.zeros((len(self.items), 0), dtype=np.float32)
        return np.hstack([nothing, *(block.dense() for block in self.blocks)])
