"""What a run gives back."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from crowd_pipeline.archives import from_bytes
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import CrowdPipelineError, InputError, some
from crowd_pipeline.kinds import Kind, kind_in
from crowd_pipeline.pipeline.questions.stacking import is_staged
from crowd_pipeline.pipeline.results.fitted import FittedModel
from crowd_pipeline.pipeline.results.provenance import Provenance
from crowd_pipeline.pipeline.results.summary import Summary
from crowd_pipeline.pipeline.results.vote_tables import agreement_table, confusion_table, picked_votes
from crowd_pipeline.pipeline.stages.corrected_labels import error_probabilities, probabilities_of
from crowd_pipeline.pipeline.stages.worker_quality import MODEL_COLUMNS
from crowd_pipeline.pipeline.table import Table
from crowd_pipeline.votes.ids import as_given, as_text

if TYPE_CHECKING:
    from crowd_pipeline.export import Exported
    from crowd_pipeline.export.splits import Split
    from crowd_pipeline.pipeline.results.model import Model

LABEL_COLUMNS = ("item", "label", "confidence", "source", "majority_label", "votes")
MAX_DENSE_CLASSES = 1_000
_OWN_TABLES = ("corrected_labels", "worker_quality", "review_queue")
_INPUT_TABLES = ("raw_crowd_labels", "item_features", "clean_noisy_partitions")
"""Only their rows and facts are read. Their side tables, such as the features' blocks, can take gigabytes."""

# A column at a time, since `DataFrame.sparse.from_spmatrix` fills with NaN in some versions of pandas.
_sparse_column = pd.arrays.SparseArray.from_spmatrix  # type: ignore[attr-defined]


class Result:
    """Corrected labels, and what is known about them. Each table is made when it is first read.

    Get one from `correct_labels`, `load_labels` or `Model.predict`. A notebook shows it as its quality
    report, and it can be pickled.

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
        error = error_probabilities(self.table("corrected_labels"))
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
    def worker_agreement(self) -> pd.DataFrame:
        """`worker_a, worker_b, items, agreement, kappa`, for each two workers who share an item.

        `agreement` is the share of those items on which they gave the same answer, and `kappa` is Cohen's.
        """
        pairs = agreement_table(self._votes, self._kind)
        return pairs.assign(**{name: self._restore(pairs[name], "worker") for name in pairs.columns[:2]})

    @cached_property
    def confusions(self) -> pd.DataFrame:
        """`worker, label, voted, votes, share`: every worker's confusion matrix, without its zeros.

        `label` is the final one, and `share` is of the worker's votes on the items that have it.
        """
        table = self._confusions
        return table.assign(
            worker=self._restore(table["worker"], "worker"),
            **{name: self._typed_labels(table[name]) for name in ("label", "voted")},
        )

    def confusion_matrix(self, worker: object = None, normalize: bool = False) -> pd.DataFrame:
        """The votes against the final labels, for classes and ratings.

        The labels are estimates, to which these votes contributed. Gold labels make the matrix truer.

        Args:
            worker: One worker. By default, the whole crowd.
            normalize: Give each row as shares of its votes.

        Returns:
            A row for each final label, and a column for each class that could be voted for.

        Raises:
            InputError: There is no such worker, a label is not one class, or the votes are no longer kept.

        Example:
            >>> from crowd_pipeline import correct_labels
            >>> votes = pd.DataFrame({"item": 1, "worker": ["a", "b", "c"], "label": ["x", "x", "y"]})
            >>> correct_labels(votes).confusion_matrix().loc["x"].tolist()
            [2.0, 1.0]
        """
        cells, names = self._confusions, self.summary["classes"]
        if worker is not None:
            known = self.table("worker_quality").rows["worker"].to_pylist()
            if not (name := as_text(pd.Series([worker], name="worker")).categories).isin(known).any():
                raise InputError(f"There is no worker {worker!r}. The result has {some(known)}.")
            cells = cells[cells["worker"].isin(name)]
        counts = cells.groupby(["label", "voted"])["votes"].sum().unstack(fill_value=0)
        matrix = counts.reindex(index=names, columns=names, fill_value=0.0).astype(float)
        matrix = matrix.div(matrix.sum(axis=1), axis=0) if normalize else matrix
        return matrix.set_axis(self._classes.rename("label")).set_axis(self._classes.rename("voted"), axis=1)

    @property
    def is_one_class(self) -> bool:
        """Whether each label is one of `summary["classes"]`, as it is for classes and ratings."""
        return self._kind.is_one_class

    @cached_property
    def model(self) -> "Model":
        """The fitted model, which labels new items and can be saved."""
        from crowd_pipeline.pipeline.results.model import Model  # Its predictions are results.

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

    def report_html(self) -> str:
        """The quality report that a notebook shows.

        Returns:
            An HTML page that needs no other file. Sections on the votes are left out if the result has none.

        Example:
            >>> from crowd_pipeline import correct_labels
            >>> votes = pd.DataFrame({"item": 1, "worker": ["a", "b", "c"], "label": ["x", "x", "y"]})
            >>> "Label quality report" in correct_labels(votes).report_html()
            True
        """
        from crowd_pipeline.reports.notebook import report_page

        return report_page(self)

    def tables_kept(self, stages: Iterable[str]) -> dict[str, Table]:
        """The tables of those stages that are at hand. The lake prunes an earlier result's inputs.

        Args:
            stages: Names such as `raw_crowd_labels`.

        Returns:
            The tables, by their stage.

        Example:
            >>> from crowd_pipeline import correct_labels
            >>> votes = pd.DataFrame({"item": 1, "worker": ["a", "b", "c"], "label": ["x", "x", "y"]})
            >>> list(correct_labels(votes).tables_kept(["raw_crowd_labels"]))
            ['raw_crowd_labels']
        """
        labels = self.table("corrected_labels")
        tables = {}
        for stage in stages:
            with suppress(CrowdPipelineError, KeyError):
                # A prediction answers with its labels for a stage that it has not run.
                if (table := self.table(stage)) is not labels or stage == "corrected_labels":
                    tables[stage] = table
        return tables

    def __getstate__(self) -> dict[str, Any]:
        """The tables themselves, in place of the functions that make them or read them from a lake."""
        tables = {stage: self.table(stage) for stage in _OWN_TABLES}
        whole = {stage: Table(table.rows, table.facts, dict(table.parts)) for stage, table in tables.items()}
        shown = {
            stage: Table(
                table.rows, table.facts, {"layout": table.parts["layout"]} if "layout" in table.parts else {}
            )
            for stage, table in self.tables_kept(_INPUT_TABLES).items()
        }
        given = self._given
        if given is not None:
            # A lake's mapping fills itself as it is read.
            keys = ["item", "worker", *given, *["label"] * is_staged(self.summary)]
            given = {key: given[key] for key in keys}
        table = (whole | shown).__getitem__
        return {"table": table, "_given": given, "provenance": self.provenance, "summary": self.summary}

    def _repr_html_(self) -> str:
        from crowd_pipeline.reports.notebook import inline_report

        return inline_report(self)

    @property
    def _kind(self) -> Kind:
        return kind_in(self.table("corrected_labels").facts)

    @cached_property
    def _votes(self) -> pd.DataFrame:
        if not (kept := self.tables_kept(["raw_crowd_labels"])):
            raise InputError(
                "This result does not hold its votes: the lake keeps only those of the latest run, and a "
                "prediction keeps none. Use that run's result, or correct_labels(votes)."
            )
        return picked_votes(kept["raw_crowd_labels"])

    @cached_property
    def _confusions(self) -> pd.DataFrame:
        if not self.is_one_class:
            raise InputError(
                f"Confusions are for classes or ratings, and the kind is {self.summary['kind']}. "
                "See result.workers and result.worker_agreement, or take one with result.question(name)."
            )
        return confusion_table(self._votes, self.table("corrected_labels").frame("item", "label", "source"))

    @cached_property
    def _classes(self) -> "pd.Index[Any]":
        return self._typed_labels(pd.Series(self.summary["classes"], dtype=STRING))

    def _typed_labels(self, texts: "pd.Series[str]") -> "pd.Index[Any]":
        return self._restore(texts, "label")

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
