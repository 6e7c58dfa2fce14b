"""The results of the other kinds, and of several questions."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn, cast

import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError, some
from crowd_pipeline.kinds import kind_in, kinds_that_give
from crowd_pipeline.pipeline.columns import matrix
from crowd_pipeline.pipeline.questions.stacking import is_stacked, is_staged, of_question, unstack
from crowd_pipeline.pipeline.results.provenance import Provenance
from crowd_pipeline.pipeline.results.result import Result
from crowd_pipeline.pipeline.results.summary import Summary
from crowd_pipeline.pipeline.table import Table, Tables
from crowd_pipeline.votes.ids import as_given

if TYPE_CHECKING:
    from crowd_pipeline.pipeline.results.model import Model

Given = Mapping[str, Sequence["pd.Series[Any]"]]
"""The user's own columns of items, workers and labels, whose types a result gives back."""


def result_for(
    table: Callable[[str], Table], given: Given | None = None, provenance: Provenance | None = None
) -> Result:
    """The result that suits the kind of `corrected_labels`."""
    facts = table("corrected_labels").facts
    make = Result if is_staged(facts) else SeveralQuestionsResult if is_stacked(facts) else KindResult
    return make(table, given, provenance)


def build_result(tables: Tables) -> Result:
    """The result held by `corrected_labels`, `worker_quality` and `review_queue`."""
    return result_for(tables.__getitem__)


class _WithoutClasses(Result):
    def _with_ids(self, frame: pd.DataFrame) -> pd.DataFrame:
        frame = frame.drop(columns=["probabilities", "candidates"], errors="ignore")
        if "left" in frame.columns and not frame["item"].count():  # Pairs without prompts.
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
        rows = self.table("corrected_labels").rows
        if "probabilities" not in rows.column_names:
            raise InputError(f"The kind {self._kind.name} has no probabilities. See result.labels.")
        names = self._classes if self.is_one_class else pd.Index(self.summary["classes"], dtype=STRING)
        index = self.labels.set_index([name for name in self._kind.key if name in self.labels.columns]).index
        return pd.DataFrame(matrix(rows["probabilities"], len(names)).copy(), index, names.rename("label"))

    @cached_property
    def workers(self) -> pd.DataFrame:
        return self._frame("worker_quality")

    @cached_property
    def scores(self) -> pd.DataFrame:
        if "scores" not in (parts := self.table("corrected_labels").parts):
            return super().scores
        scores: pd.DataFrame = parts["scores"].to_pandas()
        return scores.assign(item=self._typed_labels(scores["item"]))

    @cached_property
    def issues(self) -> pd.DataFrame:
        self._refuse("A list of label issues", "The review queue has the least sure labels first.")

    @cached_property
    def shares(self) -> pd.DataFrame:
        self._refuse("A table of shares", "Count result.labels, or take the mean of result.probabilities.")

    @cached_property
    def model(self) -> "Model":
        self._refuse("A model for new items", "Add their votes to the others, and run again.")

    def __repr__(self) -> str:
        return "<Result of kind {kind}: items {items:,}, changed {labels_changed:,}>".format_map(self.summary)

    def _frame(self, stage: str, *columns: str) -> pd.DataFrame:
        frame = self._with_ids(self.table(stage).frame())
        for column in frame.columns.intersection(["left", "right", "label", "majority_label"]):
            frame[column] = self._typed_labels(frame[column])
        return frame

    def _typed_labels(self, texts: "pd.Series[str]") -> "pd.Index[Any]":
        """Where the votes have sides, a label is one of their ids."""
        if "left" in self._kind.key and (sides := (self._given or {}).get("side")):
            return as_given(texts, *sides, pd.Series(["tie"], dtype=STRING))
        typed: pd.Index[Any] = pd.Index(self._kind.values(texts), tupleize_cols=False)
        return typed

    def _refuse(self, what: str, instead: str) -> NoReturn:
        raise InputError(f"{what} is made only for classes, and the kind is {self._kind.name}. {instead}")


class SeveralQuestionsResult(_WithoutClasses):
    """The result of several questions. Its labels are text, and `question` gives each in its own type."""

    def question(self, name: str) -> Result:
        if (name := str(name)) not in (questions := self.summary["questions"]):
            raise InputError(f"There is no question {name!r}. The result has {some(questions, 40)}.")
        given = self._given
        if given and f"label of {name}" in given:
            given = {**given, "label": given[f"label of {name}"]}
        result = result_for(
            lambda stage: of_question({stage: self.table(stage)}, name)[stage], given, self.provenance
        )
        result.summary = cast(Summary, questions[name])
        return result

    @cached_property
    def labels(self) -> pd.DataFrame:
        return self._frame("corrected_labels")

    @cached_property
    def issues(self) -> pd.DataFrame:
        issues = self._stacked("issues")
        return issues.sort_values("error_probability", ascending=False, kind="stable", ignore_index=True)

    @cached_property
    def shares(self) -> pd.DataFrame:
        return self._stacked("shares")

    @cached_property
    def scores(self) -> pd.DataFrame:
        return self._stacked("scores")

    @cached_property
    def worker_agreement(self) -> pd.DataFrame:
        return self._stacked("worker_agreement")

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        self._refuse("A table of probabilities")

    @cached_property
    def model(self) -> "Model":
        self._refuse("A model for new items")

    @property
    def is_one_class(self) -> bool:
        return False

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
        frame = self._with_ids(self.table(stage).frame())
        for name, facts in self.table(stage).facts["questions"].items():
            own, kind = frame["question"] == name, kind_in(facts)
            for column in frame.columns.intersection(["label", "majority_label"]):
                frame[column] = frame[column].mask(own, kind.written(frame[column]))
        return frame

    def _stacked(self, attribute: str) -> pd.DataFrame:
        """That table of each question that gives it, under a `question` column."""
        kinds = kinds_that_give(attribute)
        names = [name for name, own in self.summary["questions"].items() if kind_in(own).name in kinds]
        if not names:
            raise InputError(
                f"result.{attribute} is for the kind {' or '.join(kinds)}, which no question has."
            )
        tables = {name: getattr(self.question(name), attribute) for name in names}
        stacked: pd.DataFrame = pd.concat(tables, names=["question"]).reset_index(0)
        return stacked.reset_index(drop=True)

    def _refuse(self, what: str) -> NoReturn:
        raise InputError(
            f"{what} is made for one question, and there are {some(self.summary['questions'], 10)}. "
            "Run one as a dataset of its own with --question and --name. In Python, "
            "take it with result.question(name)."
        )
