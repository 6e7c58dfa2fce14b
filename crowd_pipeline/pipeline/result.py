"""What a run gives back."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import pandas as pd

from crowd_pipeline.pipeline.stages.corrected_labels import probabilities_of
from crowd_pipeline.pipeline.table import Table, Tables
from crowd_pipeline.votes.ids import as_given

LABEL_COLUMNS = ("item", "label", "confidence", "source", "majority_label", "votes")


class Result:
    """Corrected labels, and what is known about them. Each table is made when it is first read."""

    def __init__(
        self, table: Callable[[str], Table], given: "Mapping[str, Sequence[pd.Series[Any]]] | None" = None
    ) -> None:
        self._table, self._given = table, given
        self.summary: dict[str, Any] = dict(table("corrected_labels").facts)
        """Counts, the estimated accuracy, and whether it was measured."""

    @cached_property
    def labels(self) -> pd.DataFrame:
        """`item, label, confidence, source, majority_label, votes`, a row for every item."""
        return self._frame("corrected_labels", *LABEL_COLUMNS)

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        """Items x classes. Each row sums to one."""
        return pd.DataFrame(
            probabilities_of(self._table("corrected_labels")),
            index=pd.Index(self.labels["item"]),
            columns=self._restore(pd.Series(self.summary["classes"]), "label").rename("label"),
        )

    @cached_property
    def workers(self) -> pd.DataFrame:
        """`worker, votes, accuracy, accuracy_low, accuracy_high, confusions, flag, reason`."""
        return self._frame("worker_quality")

    @cached_property
    def review(self) -> pd.DataFrame:
        """`rank, item, label, confidence, expected_fix, sample, reason, votes`, most urgent first."""
        return self._frame("review_queue")

    def __repr__(self) -> str:
        return (
            "<Result of {method}: items {items:,}, changed {labels_changed:,}, "
            "accuracy {estimated_accuracy:.1%} ({accuracy_basis})>"
        ).format_map(self.summary)

    def _frame(self, stage: str, *columns: str) -> pd.DataFrame:
        frame = self._table(stage).frame(*columns)
        for column in frame.columns.intersection(["item", "worker", "label", "majority_label"]):
            frame[column] = self._restore(frame[column], column.removeprefix("majority_"))
        return frame

    def _restore(self, texts: "pd.Series[Any]", kind: str) -> "pd.Index[Any]":
        return pd.Index(texts) if self._given is None else as_given(texts, *self._given[kind])


def build_result(tables: Tables) -> Result:
    """The result held by `corrected_labels`, `worker_quality` and `review_queue`."""
    return Result(tables.__getitem__)
