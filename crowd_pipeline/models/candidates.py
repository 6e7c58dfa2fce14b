"""Items x classes arrays that keep only each item's likeliest classes, where there are many."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from crowd_pipeline.arrays import Floats, Ints, Mask, rising_order, row_argmax, sum_by
from crowd_pipeline.models.posterior import row_max, shares

Rows = Ints | slice

_CHUNK_CELLS = 2_000_000


@dataclass(frozen=True)
class Candidates:
    """The class that each column of an items x candidates array stands for."""

    classes: Ints
    """Shape (items, candidates), rising along each row."""
    n_classes: int

    @classmethod
    def all(cls, n_items: int, n_classes: int) -> Self:
        return cls(np.broadcast_to(np.arange(n_classes, dtype=np.int32), (n_items, n_classes)), n_classes)

    @classmethod
    def best(cls, scores: sparse.csr_array, width: int) -> Self:
        """Each row's highest scores, which are not negative. Every row must have at least `width` entries."""
        classes = scores.indices[among_highest(scores.indptr, scores.data, width)].reshape(-1, width)
        return cls(np.sort(classes, axis=1).astype(np.int32), scores.shape[1])

    @property
    def complete(self) -> bool:
        """Whether every class is a candidate, so that a column's number is its class."""
        return bool(self.classes.shape[1] == self.n_classes)

    def of(self, rows: Ints | slice) -> "Candidates":
        return Candidates(self.classes[rows], self.n_classes)

    def spread(self, by_class: Floats) -> Floats:
        """One value for each class, in a shape that broadcasts to items x candidates."""
        return by_class if self.complete else by_class[self.classes]

    def totals(self, values: Floats) -> Floats:
        """The sum over the items for each class."""
        if self.complete:
            return np.ones(len(values), values.dtype) @ values
        return sum_by(self.classes.ravel(), values.ravel(), self.n_classes)

    def tally(self, item: Ints, label: Ints, values: Floats) -> Floats:
        """Add each value to its item's column for its label, if there is one."""
        column, found = self.columns(item, label)
        entries = ((values * found).astype(np.float32), (item, column))
        total: Floats = sparse.coo_array(entries, shape=self.classes.shape).toarray()
        return total

    def look_up(self, values: Floats, item: Ints, label: Ints) -> Floats:
        """Each item's value for a label, and 0 where that is no candidate."""
        column, found = self.columns(item, label)
        own: Floats = values[item, column] * found
        return own

    def gather(self, score: Callable[[slice], Floats]) -> Floats:
        """The candidates' columns of an items x classes array, which `score` makes a few rows at a time."""
        values = np.empty(self.classes.shape, dtype=np.float32)
        for rows in chunks(len(values), self.n_classes):
            values[rows] = (
                score(rows) if self.complete else np.take_along_axis(score(rows), self.classes[rows], 1)
            )
        return values

    def to_sparse(self, values: Floats) -> sparse.csr_array:
        """The values as an items x classes matrix."""
        starts = np.arange(len(values) + 1) * values.shape[1]
        return sparse.csr_array((values.ravel(), self.classes.ravel(), starts), (len(values), self.n_classes))

    def columns(self, item: Ints, label: Ints) -> tuple[Ints, Floats]:
        """The column of each item's label, and 1 if it has one or 0 if not."""
        if self.complete:
            return label, np.ones(1, dtype=np.float32)
        match = self.classes[item] == label[:, None]
        return match.argmax(axis=1), match.any(axis=1).astype(np.float32)


@dataclass(frozen=True)
class Probabilities:
    """Each item's probability for each of its candidates. Rows sum to one."""

    values: Floats
    candidates: Candidates

    @classmethod
    def dense(cls, values: Floats) -> Self:
        return cls(values, Candidates.all(*values.shape))

    @property
    def labels(self) -> Ints:
        """Each item's likeliest class."""
        labels = row_argmax(self.values)
        if not self.candidates.complete:
            labels = self.candidates.classes[np.arange(len(labels)), labels]
        return labels

    @property
    def confidence(self) -> Floats:
        return row_max(self.values)

    def of(self, item: Ints, label: Ints) -> Floats:
        """The probability that each of these items has its label."""
        return self.candidates.look_up(self.values, item, label)

    def to_dense(self, rows: Ints | slice = slice(None)) -> Floats:
        """Some rows, with a column for every class."""
        if self.candidates.complete:
            return self.values[rows]
        dense: Floats = self.candidates.of(rows).to_sparse(self.values[rows]).toarray()
        return dense

    def sparse_from(self, least: float) -> sparse.csr_array:
        """Items x classes, without the probabilities below `least`."""
        matrix = self.candidates.to_sparse(self.values * (self.values >= least)).copy()
        matrix.eliminate_zeros()
        return matrix

    def favouring(self, columns: Ints) -> "Probabilities":
        """The nearest probabilities under which each item's label is the candidate in this column."""
        rows = np.flatnonzero(self.values.argmax(axis=1) != columns)
        if not len(rows):
            return self
        values = self.values.copy()
        values[rows, columns[rows]] = row_max(values[rows]) * 1.001
        values[rows] = shares(values[rows])
        return Probabilities(values, self.candidates)

    def with_gold(self, gold: Ints) -> "Probabilities":
        """A copy in which the items that have a class in `gold` are certain of it."""
        if not len(known := np.flatnonzero(gold >= 0)):
            return self
        values, classes = self.values.copy(), self.candidates.classes
        if len(missing := known[(classes[known] != gold[known, None]).all(axis=1)]):
            classes = classes.copy()
            classes[missing, 0] = gold[missing]
            classes[missing] = np.sort(classes[missing], axis=1)
        values[known] = classes[known] == gold[known, None]
        return Probabilities(values, Candidates(classes, self.candidates.n_classes))


def among_highest(starts: Ints, scores: Floats, most: int) -> Mask:
    """Which entries of a sparse matrix are among the `most` highest of their row. None may be negative.

    Scores are compared to three digits, by the leading bits of their floats.
    """
    lengths, kept = np.diff(starts), np.zeros(len(scores), dtype=bool)
    for rows in chunks(len(lengths), len(scores) // max(len(lengths), 1) + 1):
        run = slice(starts[rows.start], starts[rows.stop])
        leading = np.abs(scores[run], dtype=np.float32).view(np.int32) >> 13
        row = np.repeat(np.arange(rows.start, rows.stop), lengths[rows])
        order = rising_order(((row + 1) << 18) - leading)
        kept[run][order] = np.arange(run.start, run.stop) - starts[row] < most
    return kept


def chunks(n_rows: int, width: int) -> Iterator[slice]:
    """Runs of rows that are few enough to hold `width` numbers for each."""
    size = max(_CHUNK_CELLS // width, 1)
    return (slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size))


def entries(matrix: sparse.csr_array, row: Ints, column: Ints) -> Floats:
    """Single entries of a sparse matrix, in the shape that `row` and `column` broadcast to."""
    row, column = np.broadcast_arrays(row, column)
    found: Floats = matrix[row.flatten(), column.flatten()] if row.size else np.zeros(0, matrix.dtype)
    return found.reshape(row.shape)


def entries_in_order(matrix: sparse.csr_array, row: Ints, column: Ints) -> Floats:
    """`entries` for many columns of each row, with `row` rising.

    Each row is spread out once, not searched.
    """
    found, spread = np.empty(len(row), matrix.dtype), np.zeros(matrix.shape[1], matrix.dtype)
    rows = np.arange(row[0], row[-1] + 2, dtype=row.dtype) if len(row) else row
    starts = np.searchsorted(row, rows)
    for place in np.flatnonzero(np.diff(starts)):
        own, asked = slice(*matrix.indptr[rows[place] :][:2]), slice(starts[place], starts[place + 1])
        spread[matrix.indices[own]] = matrix.data[own]
        found[asked] = spread.take(column[asked])
        spread[matrix.indices[own]] = 0
    return found
