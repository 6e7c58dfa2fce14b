"""The results of the other kinds, and of several questions."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn, cast

import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError, some
from crowd_pipeline.pipeline.columns import matrix
from crowd_pipeline.pipeline.provenance import Provenance
from crowd_pipeline.pipeline.questions.kind_stages import kind_in
from crowd_pipeline.pipeline.questions.stacking import SEVERAL, kind_of, unstack
from crowd_pipeline.pipeline.result import Result
from crowd_pipeline.pipeline.summary import Summary
from crowd_pipeline.pipeline.table import Table, Tables
from crowd_pipeline.votes.ids import as_given

if TYPE_CHECKING:
    from crowd_pipeline.pipeline.model import Model

Given = Mapping[str, Sequence["pd.Series[Any]"]]
"""The user's own columns of items, workers and labels, whose types a result gives back."""


def result_for(
    table: Callable[[str], Table], given: Given | None = None, provenance: Provenance | None = None
) -> Result:
    """The result that suits the kind of `corrected_labels`."""
    kind = kind_of(table("corrected_labels").facts)
    return {"class": Result, SEVERAL: SeveralQuestionsResult}.get(kind, KindResult)(table, given, provenance)


def build_result(tables: Tables) -> Result:
    """The result held by `corrected_labels`, `worker_quality` and `review_queue`."""
    return result_for(tables.__getitem__)


class _WithoutClasses(Result):
    @cached_property
    def issues(self) -> pd.DataFrame:
        self._refuse("A list of label issues")

    @cached_property
    def shares(self) -> pd.DataFrame:
        self._refuse("A table of shares")

    @cached_property
    def model(self) -> "Model":
        self._refuse("A model for new items")

    def _refuse(self, what: str) -> NoReturn:
        raise InputError(
            f"{what} is made only for classes, and the kind is {self.summary['kind']}. The review queue has "
            "the least sure labels first. For new items, run again with their votes."
        )

    def _with_ids(self, frame: pd.DataFrame) -> pd.DataFrame:
        frame = frame.drop(columns=["probabilities", "candidates"], errors="ignore")
        if "left" in frame.columns and not frame["item"].count():
            frame = frame.drop(columns="item")
        for column in frame.columns.intersection(["item", "worker"]):
            frame[column] = self._restore(frame[column], column)
        return frame


class KindResult(_WithoutClasses):
    """The result of a rating, a number, tags, pairs or text."""

    @cached_property
    def labels(self) -> pd.DataFrame:
        return self._frame("corrected_labels")

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        table = self.table("corrected_labels")
        if "probabilities" not in table.rows.column_names:
            raise InputError(f"The kind {self.summary['kind']} has no probabilities. See result.labels.")
        names, kind = pd.Series(self.summary["classes"], dtype=STRING), kind_in(table.facts)
        columns = pd.Index(kind.values(names) if kind.name == "rating" else names, name="label")
        index = self.labels.set_index([name for name in kind.key if name in self.labels.columns]).index
        return pd.DataFrame(matrix(table.rows["probabilities"], len(names)).copy(), index, columns)

    @cached_property
    def workers(self) -> pd.DataFrame:
        return self._frame("worker_quality")

    @cached_property
    def scores(self) -> pd.DataFrame:
        if "scores" not in (parts := self.table("corrected_labels").parts):
            return super().scores
        scores: pd.DataFrame = parts["scores"].to_pandas()
        return scores.assign(item=self._as_sides(scores["item"]))

    def __repr__(self) -> str:
        return "<Result of kind {kind}: items {items:,}, changed {labels_changed:,}>".format_map(self.summary)

    def _frame(self, stage: str, *columns: str) -> pd.DataFrame:
        table = self.table(stage)
        frame, kind = self._with_ids(table.frame()), kind_in(table.facts)
        for column in frame.columns.intersection(["left", "right", "label", "majority_label"]):
            frame[column] = self._as_sides(frame[column]) if "left" in frame else kind.values(frame[column])
        return frame

    def _as_sides(self, texts: "pd.Series[str]") -> "pd.Index[Any]":
        sides = (self._given or {}).get("side")
        return as_given(texts, *sides, pd.Series(["tie"], dtype=STRING)) if sides else pd.Index(texts)


class SeveralQuestionsResult(_WithoutClasses):
    """The result of several questions. Its labels are text, and `question` gives each in its own type."""

    def question(self, name: str) -> Result:
        if (name := str(name)) not in (questions := self.summary["questions"]):
            raise InputError(f"There is no question {name!r}. The result has {some(questions, 40)}.")
        given = self._given
        if given and f"label of {name}" in given:
            given = {**given, "label": given[f"label of {name}"]}
        result = result_for(lambda stage: unstack(self.table(stage))[name], given, self.provenance)
        result.summary = cast(Summary, questions[name])
        return result

    @cached_property
    def labels(self) -> pd.DataFrame:
        return self._frame("corrected_labels").drop(columns="error_probability", errors="ignore")

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        self._refuse("A table of probabilities")

    @cached_property
    def scores(self) -> pd.DataFrame:
        self._refuse("A ranking")

    @cached_property
    def workers(self) -> pd.DataFrame:
        each = []
        for name, table in unstack(self.table("worker_quality")).items():
            rows = table.frame()
            if "skill" not in rows.columns:
                chance = 1 / max(len(self.summary["questions"][name]["classes"]), 2)
                rows["skill"] = (rows["accuracy"] - chance) / (1 - chance)
            rows["reason"] = (f"{name}: " + rows["reason"]).where(rows["flag"].notna())
            checked = rows["votes"] * rows["skill"].notna()
            each.append(rows.assign(checked=checked, skill=rows["skill"] * checked))
        workers = (
            pd.concat(each)
            .groupby("worker", as_index=False)
            .agg(
                votes=("votes", "sum"),
                questions=("votes", "size"),
                skill=("skill", "sum"),
                checked=("checked", "sum"),
                flag=("flag", "first"),
                reason=("reason", "first"),
            )
        )
        workers["skill"] = (workers["skill"] / workers.pop("checked")).round(4)
        return self._with_ids(workers)

    def __repr__(self) -> str:
        return f"<Result of the questions {some(self.summary['questions'], 10)}>"

    def _frame(self, stage: str, *columns: str) -> pd.DataFrame:
        return self._with_ids(self.table(stage).frame())

    def _refuse(self, what: str) -> NoReturn:
        raise InputError(
            f"{what} is made for one question, and there are {some(self.summary['questions'], 10)}. "
            "Take one with result.question(name), or run it as a dataset of its own with --question."
        )
