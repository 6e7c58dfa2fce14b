"""What a run gives back."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from crowd_pipeline.archives import from_bytes
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError
from crowd_pipeline.pipeline.columns import codes
from crowd_pipeline.pipeline.fitted import FittedModel
from crowd_pipeline.pipeline.provenance import Provenance
from crowd_pipeline.pipeline.stages.corrected_labels import probabilities_of
from crowd_pipeline.pipeline.stages.worker_quality import MODEL_COLUMNS
from crowd_pipeline.pipeline.summary import Summary
from crowd_pipeline.pipeline.table import Table
from crowd_pipeline.votes.ids import as_given

if TYPE_CHECKING:
    from crowd_pipeline.export import Exported
    from crowd_pipeline.export.splits import Split
    from crowd_pipeline.pipeline.model import Model

LABEL_COLUMNS = ("item", "label", "confidence", "source", "majority_label", "votes")
MAX_DENSE_CLASSES = 1_000

# A column at a time, since `DataFrame.sparse.from_spmatrix` fills with NaN in some versions of pandas.
_sparse_column = pd.arrays.SparseArray.from_spmatrix  # type: ignore[attr-defined]


class Result:
    """Corrected labels, and what is known about them. Each table is made when it is first read.

    Get one from `correct_labels`, `load_labels` or `Model.predict`.

    Example:
        >>> from crowd_pipeline import correct_labels
        >>> votes = pd.DataFrame({"item": [1, 1, 1], "worker": ["a", "b", "c"], "label": ["x", "x", "y"]})
        >>> correct_labels(votes).summary["accuracy_measured"]
        False
    """

    def __init__(
        self,
        table: Callable[[str], Table],
        given: "Mapping[str, Sequence[pd.Series[Any]]] | None" = None,
        provenance: Provenance | None = None,
    ) -> None:
        self.table, self._given = table, given
        """Gives a stage's table by its name, with ids and labels as text."""
        self.provenance = provenance or Provenance()
        """The settings, the time and the items' own columns, for exports and the report."""
        self.summary = cast(Summary, {"kind": "class", **table("corrected_labels").facts})
        """Counts, and the accuracy if it was measured."""

    @cached_property
    def labels(self) -> pd.DataFrame:
        """`item, label, confidence, source, majority_label, votes`, a row for every item."""
        return self._frame("corrected_labels", *LABEL_COLUMNS)

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        """Items x classes. Each row sums to one. Beyond 1,000 classes, `auto`'s columns are sparse."""
        found = probabilities_of(self.table("corrected_labels"))
        index, columns = pd.Index(self.labels["item"]), self._classes.rename("label")
        if found.candidates.complete or len(columns) <= MAX_DENSE_CLASSES:
            return pd.DataFrame(found.to_dense(), index=index, columns=columns)
        by_class = found.candidates.to_sparse(found.values).tocsc()
        arrays = (_sparse_column(by_class[:, [k]]) for k in range(len(columns)))
        return pd.DataFrame(dict(enumerate(arrays)), index=index).set_axis(columns, axis=1)

    @cached_property
    def issues(self) -> pd.DataFrame:
        """`item, given_label, label, error_probability`: every item, with the likeliest error first.

        The given label is the majority's, which for one label an item is that label.
        """
        table = self.table("corrected_labels")
        if "error_probability" in table.rows.column_names:
            error = table.rows["error_probability"].to_numpy()
        else:  # Lake format 1.
            given = codes(pd.Index(self.summary["classes"]), table.rows["majority_label"])
            error = np.where(given < 0, np.nan, 1 - probabilities_of(table).of(np.arange(len(given)), given))
        issues = self.labels[["item", "majority_label", "label"]].rename(
            columns={"majority_label": "given_label"}
        )
        return issues.assign(error_probability=error).sort_values(
            "error_probability", ascending=False, kind="stable", ignore_index=True
        )

    @cached_property
    def shares(self) -> pd.DataFrame:
        """`label, share, low, high`: each class's share, with a 95% interval if random gold measures it."""
        table = self.table("corrected_labels")
        if "shares" not in table.parts:  # Lake format 1.
            believed = self.probabilities.mean().to_numpy(float)
            return pd.DataFrame({"label": self._classes, "share": believed, "low": np.nan, "high": np.nan})
        shares: pd.DataFrame = table.parts["shares"].to_pandas().assign(label=self._classes)
        return shares

    @cached_property
    def workers(self) -> pd.DataFrame:
        """`worker, votes, accuracy, accuracy_low, accuracy_high, confusions, flag, reason`.

        With language models among them, also `agreement`, its interval, `people_agreement` and `agrees`.
        """
        workers = self._frame("worker_quality")
        return (
            workers
            if "models" in self.summary
            else workers.drop(columns=list(MODEL_COLUMNS), errors="ignore")
        )

    @cached_property
    def review(self) -> pd.DataFrame:
        """`rank, item, label, confidence, expected_fix, sample, reason, votes`, most urgent first."""
        return self._frame("review_queue")

    @cached_property
    def model(self) -> "Model":
        """The fitted model, which labels new items and can be saved."""
        from crowd_pipeline.pipeline.model import Model  # Its predictions are results.

        parts = self.table("corrected_labels").parts
        if "model" not in parts:
            raise InputError("This result is from version 0.1, which kept no model. Run the dataset again.")
        labels = self._classes.tolist()
        plain = all(isinstance(label, str | int | float) for label in labels)
        return Model(
            replace(
                from_bytes(parts["model"]["archive"][0].as_py(), FittedModel), labels=tuple(labels) * plain
            )
        )

    @cached_property
    def scores(self) -> pd.DataFrame:
        """For pairs, the ranking: `item, score, low, high, rank`, best first."""
        raise InputError(f"Only pairs give a ranking, and the kind is {self.summary['kind']}.")

    def question(self, name: str) -> "Result":
        """One question's own result, where there are several.

        Args:
            name: One of `summary["questions"]`.

        Returns:
            The result that the question would give alone.

        Raises:
            InputError: There is no such question.

        Example:
            >>> from crowd_pipeline import correct_labels
            >>> votes = pd.DataFrame({"question": ["size", "hue"], "label": ["S", "red"]})
            >>> correct_labels(votes.assign(item=1, worker="a")).question("hue").labels["label"][0]
            'red'
        """
        raise InputError(
            f"There is no question {name!r}: this result is that of one question. Use it as it is."
        )

    def export(
        self,
        path: str | os.PathLike[str],
        soft: bool = False,
        min_confidence: float = 0,
        split: "Split" = None,
        *,
        items: pd.DataFrame | None = None,
    ) -> "Exported":
        """Write a training set: each item's own columns and its label, with a card that describes them.

        Unsolvable items and tied pairs are left out. A file that you edited is renamed, never overwritten.

        Args:
            path: A .jsonl, .parquet, .csv, .tsv or .xlsx file, or a folder for Hugging Face `datasets`.
            soft: Add the probability of each class.
            min_confidence: Leave out the labels that are less sure than this.
            split: Shares for train and test, or for train, validation and test, such as `(80, 10, 10)`; or
                a dict that names them. A hash of the item decides, so an item keeps its split.
            items: `item` and the columns to write, in place of the features that the result was made from.

        Returns:
            The paths, the number of rows in each split, and what was left out.

        Raises:
            InputError: An argument cannot be used, or no label is left.

        Example:
            >>> from crowd_pipeline import correct_labels
            >>> votes = pd.DataFrame({"item": [1, 1, 2, 2], "worker": ["a", "b"] * 2, "label": list("xxyy")})
            >>> correct_labels(votes).export("train.jsonl", soft=True).rows
            2
        """
        from crowd_pipeline.export.writing import export_result

        exported = export_result(self, path, soft, min_confidence, split, items)
        for note in exported.notes:
            warnings.warn(note, stacklevel=2)
        return exported

    @cached_property
    def _classes(self) -> "pd.Index[Any]":
        return self._restore(pd.Series(self.summary["classes"], dtype=STRING), "label")

    def __repr__(self) -> str:
        accuracy = "{estimated_accuracy:.1%}" if self.summary["accuracy_measured"] else "not measured"
        text = "<Result of {method}: items {items:,}, changed {labels_changed:,}, accuracy " + accuracy + ">"
        return text.format_map(self.summary)

    def _frame(self, stage: str, *columns: str) -> pd.DataFrame:
        frame = self.table(stage).frame(*columns)
        for column in frame.columns.intersection(["item", "worker", "label", "majority_label"]):
            frame[column] = self._restore(frame[column], column.removeprefix("majority_"))
        return frame

    def _restore(self, texts: "pd.Series[Any]", kind: str) -> "pd.Index[Any]":
        return pd.Index(texts) if self._given is None else as_given(texts, *self._given[kind])
