"""The coded, sparse vote table."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from crowd_pipeline.arrays import Floats, Ints, Mask, blocks, gathered, pair_codes, rising_order, row_argmax
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.votes.tidy import ANSWERS, tidy_votes

_ROUNDING = 1e-6
"""Shares of a vote do not add up exactly."""
_FEW_CLASSES = 32
"""Up to here, an items x classes array is quicker than a sparse one."""


@dataclass(frozen=True)
class Answers:
    """Answers to "is this item of this class?", one entry per answer."""

    item: Ints
    worker: Ints
    label: Ints
    yes: Mask
    weight: Floats


@dataclass(frozen=True)
class Votes:
    """Votes as parallel arrays of codes, sorted by item and then worker.

    `item`, `worker` and `label` hold positions in `items`, `workers` and `classes`, for picks only; yes and
    no are in `answers`. `weight` is 1, or a share where a worker's repeats tie. Items and classes are sorted
    by their text. Workers are ordered by what they voted, so that not even a rounding error depends on their
    names. Some items may have no vote.
    """

    items: "pd.Index[str]"
    workers: "pd.Index[str]"
    classes: "pd.Index[str]"
    item: Ints
    worker: Ints
    label: Ints
    weight: Floats
    answers: Answers
    confidence: Floats | None = None
    """The voter's own in each pick, or NaN. None if no pick has one."""

    @classmethod
    def from_frame(
        cls, votes: pd.DataFrame, items: "pd.Index[str] | None" = None, classes: "pd.Index[str] | None" = None
    ) -> Self:
        """Check and code a table of `item, worker, label`, adding any `items` and `classes` without votes."""
        return cls.from_tidy(pa.Table.from_pandas(tidy_votes(votes)), items, classes)

    @classmethod
    def from_tidy(
        cls, tidy: pa.Table, items: "pd.Index[str] | None" = None, classes: "pd.Index[str] | None" = None
    ) -> Self:
        """`from_frame` for votes that `tidy_votes` has already checked."""
        item, items = _recode(tidy["item"], items)
        label, classes = _recode(tidy["label"], classes)
        worker, workers = _recode(tidy["worker"], None)
        said = tidy["answer"].combine_chunks()
        known = pd.Index(ANSWERS).get_indexer(said.dictionary.to_pylist()).astype(np.int8)
        answer = gathered(known, said.indices.to_numpy())

        signature = np.zeros(len(workers), dtype=np.uint64)
        for rows in blocks(len(item)):
            content = item[rows] * np.int64(3 * len(classes)) + (3 * label[rows] + answer[rows] + 1)
            np.add.at(signature, worker[rows], pd.util.hash_array(content))
        by_content = np.argsort(signature, kind="stable")
        worker = gathered(np.argsort(by_content).astype(np.int32), worker)

        order = rising_order(pair_codes(item, worker))
        weight = tidy["weight"].to_numpy()
        stated = tidy["confidence"] if "confidence" in tidy.column_names else pa.nulls(0)
        picks, asked = (
            (order[answer[order] == 0], order[answer[order] > 0]) if answer.any() else (order, order[:0])
        )
        answers = Answers(item[asked], worker[asked], label[asked], answer[asked] == 1, weight[asked])
        return cls(
            items,
            workers[by_content],
            classes,
            item[picks],
            worker[picks],
            label[picks],
            weight[picks],
            answers,
            stated.to_numpy()[picks] if stated.null_count < len(stated) else None,
        )

    @classmethod
    def none(cls, items: "pd.Index[str]", classes: "pd.Index[str]") -> Self:
        """Items that nobody voted on."""
        codes, weight = np.zeros(0, dtype=np.int32), np.zeros(0, dtype=np.float32)
        return cls(
            items,
            classes[:0],
            classes,
            codes,
            codes,
            codes,
            weight,
            Answers(codes, codes, codes, codes > 0, weight),
        )

    @property
    def n_items(self) -> int:
        return len(self.items)

    @property
    def n_workers(self) -> int:
        return len(self.workers)

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @cached_property
    def counts(self) -> Floats:
        """Picks per item and class, shape (items, classes)."""
        return self.tally(1)

    @cached_property
    def per_item(self) -> Ints:
        """Votes of any kind on each item."""
        weights = np.zeros(self.n_items, dtype=np.float32)
        for said in (self, self.answers):
            np.add.at(weights, said.item, said.weight.astype(np.float32, copy=False))
        total: Ints = np.rint(weights).astype(np.int32)
        return total

    @cached_property
    def per_worker(self) -> Ints:
        """Votes of any kind by each worker."""
        worker, weight = (
            np.append(self.worker, self.answers.worker),
            np.append(self.weight, self.answers.weight),
        )
        total: Ints = np.rint(np.bincount(worker, weight, self.n_workers)).astype(np.int64)
        return total

    @cached_property
    def picks_by_worker(self) -> sparse.csr_array:
        """Picks per worker and class, shape (workers, classes)."""
        return sparse.csr_array((self.weight, (self.worker, self.label)), (self.n_workers, self.n_classes))

    @cached_property
    def sparse_counts(self) -> sparse.csr_array:
        """`counts` without its zeros, which with thousands of classes would not fit in memory."""
        return sparse.csr_array((self.weight, (self.item, self.label)), shape=(self.n_items, self.n_classes))

    @cached_property
    def majority(self) -> Ints:
        """The most picked class of each item.

        A tie goes to the first class, and an item with no pick gets -1.
        """
        if self.n_classes <= _FEW_CLASSES:
            picked = self.counts @ np.ones(self.n_classes, dtype=np.float32) > 0
            return np.where(picked, row_argmax(self.counts), -1)
        item, label = self._most_picked
        labels = np.full(self.n_items, -1)
        labels[item[::-1]] = label[::-1]
        return labels

    @cached_property
    def tied(self) -> Mask:
        """The items on which two or more classes have the most picks."""
        if self.n_classes <= _FEW_CLASSES:
            most = self.counts[np.arange(self.n_items), self.majority]
            leaders = np.add.reduce([column >= most - _ROUNDING for column in self.counts.T], dtype=np.int8)
            return np.asarray((leaders > 1) & (most > 0))
        return np.bincount(self._most_picked[0], minlength=self.n_items) > 1

    @cached_property
    def _most_picked(self) -> tuple[Ints, Ints]:
        return most_picked(self.sparse_counts)

    def tally(self, worth: Floats | float) -> Floats:
        """Sum the picks per item and class, each multiplied by its `worth`.

        Args:
            worth: One number for each pick, or one for all.

        Returns:
            An array of shape (items, classes).

        Example:
            >>> picks = pd.DataFrame({"item": 1, "worker": ["a", "b", "c"], "label": ["x", "x", "y"]})
            >>> Votes.from_frame(picks).tally(2).tolist()
            [[4.0, 2.0]]
        """
        values = (self.weight * worth).astype(np.float32, copy=False)
        shape = (self.n_items, self.n_classes)
        dense: Floats = sparse.coo_array((values, (self.item, self.label)), shape=shape).toarray()
        return dense

    def of_items(self, kept: Mask) -> Self:
        """The picks on some of the items, which are numbered anew. Yes and no answers are left out."""
        picks, none = self.reweighted(self.weight * kept[self.item]), self.item[:0]
        return replace(
            picks,
            items=self.items[kept],
            item=(np.cumsum(kept) - 1)[picks.item],
            answers=Answers(none, none, none, none > 0, self.weight[:0]),
        )

    def of_workers(self, kept: Mask) -> Self:
        """The votes of some of the workers. Items, workers and classes keep their numbers."""
        asked = kept[self.answers.worker]
        answers = Answers(*(column[asked] for column in vars(self.answers).values()))
        return replace(self.reweighted(self.weight * kept[self.worker]), answers=answers)

    def reweighted(self, weight: Floats) -> Self:
        """The same table with other weights for its picks. Picks of weight 0 are dropped."""
        kept = weight > 0
        return replace(
            self,
            item=self.item[kept],
            worker=self.worker[kept],
            label=self.label[kept],
            weight=weight[kept].astype(np.float32),
            confidence=None if self.confidence is None else self.confidence[kept],
        )


def most_picked(picks: sparse.csr_array) -> tuple[Ints, Ints]:
    """Each item beside each class that has the most of its picks, in order. `picks` is items x classes."""
    counts = picks.tocoo()
    most = np.zeros(counts.shape[0], dtype=counts.dtype)
    np.maximum.at(most, counts.row, counts.data)
    top = counts.data >= most[counts.row] - _ROUNDING
    return counts.row[top], counts.col[top]


def _recode(column: pa.ChunkedArray, more: "pd.Index[str] | None") -> tuple[Ints, "pd.Index[str]"]:
    """In Arrow, since pandas would make a Python object of every id to look it up."""
    coded = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    own = names = coded.dictionary.cast(pa.large_string())
    if more is not None and len(more):
        names = pc.unique(pa.chunked_array([own, *pa.table({"name": more})["name"].cast(own.type).chunks]))
    codes = coded.indices.to_numpy().astype(np.int32, copy=False)
    if not pc.all(pc.less(names[:-1], names[1:]), min_count=0).as_py():
        names = names.sort()
        codes = pc.index_in(own, names).to_numpy()[codes]
    return codes, pd.Index(pd.array(names, dtype=STRING))
