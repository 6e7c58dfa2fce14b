"""Which kind of answer a question is read as."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest.answers.questions import is_free_text
from crowd_pipeline.ingest.labels.folding import fold
from crowd_pipeline.ingest.reading import Recognition
from crowd_pipeline.ingest.tables import NUMBER
from crowd_pipeline.settings.kind import KindSettings

LONE = ""
"""The name of the only question, where there are not several."""


def _numbers_or_classes(votes: pd.DataFrame) -> Recognition:
    """A rough rule for `read_annotations`. `correct_labels` looks more closely at numbers read as classes."""
    labels = votes["label"]
    are_numbers = labels.iloc[:1000].str.fullmatch(NUMBER).all() and not labels.equals(votes["item"])
    return Recognition("number" if are_numbers and is_free_text(labels, votes["item"]) else "class")


@dataclass(frozen=True)
class KindChoice:
    """The settings decide, then the kind that a stored dataset has, and last what the votes show."""

    settings: KindSettings = field(default_factory=KindSettings)
    kept: tuple[tuple[str, str], ...] = ()
    """A stored dataset's questions, each with its kind."""
    recognise: Callable[[pd.DataFrame], Recognition] = _numbers_or_classes
    """Names the kind of `item, label`. It is handed in, because the kinds are built on the readers."""
    kind_named: Callable[[str, Iterable[str]], Any] | None = None
    """`kinds.kind_named`, handed in for the same reason. It lets `check` name the row of a wrong answer."""

    @property
    def allows_several(self) -> bool:
        return LONE not in dict(self.kept)

    @property
    def expects_several(self) -> bool:
        return bool(self.kept) and self.allows_several

    def known(self, question: str, labels: "pd.Series[str]", title: str | None = None) -> str | None:
        """The kind, if it need not be recognised. `title` is the file's own name for a lone question."""
        if asked := self.settings.kind_of(title or question):
            return asked
        return "rating" if self._levels(question, labels) else dict(self.kept).get(question)

    def check(self, question: str, kind: str, votes: pd.DataFrame) -> None:
        """Refuse the first answer that the kind cannot parse. `votes` is indexed by the rows' numbers."""
        if self.kind_named is None:
            return
        parse = self.kind_named(kind, self._levels(question, votes["label"])).parse
        answers = votes[votes.columns.intersection(["left", "right", "label"])].drop_duplicates()

        def fault(rows: int) -> InputError | None:
            try:
                parse(answers.iloc[:rows], "votes")
            except InputError as error:
                return error
            return None

        if fault(len(answers)):
            rows = bisect_left(range(len(answers)), True, key=lambda last: bool(fault(last + 1))) + 1
            raise InputError(f"Row {answers.index[rows - 1]}: {fault(rows)}")

    def _levels(self, question: str, labels: "pd.Series[str]") -> tuple[str, ...]:
        levels = self.settings.levels
        return levels if levels and (question == LONE or has_levels(labels, levels)) else ()


def has_levels(labels: "pd.Series[str]", levels: Iterable[str]) -> bool:
    """Whether most labels are among the levels. Of several questions, only some may use them."""
    known, counts = set(map(fold, levels)), labels.dropna().astype(str).value_counts()
    return bool(counts[[fold(str(label)) in known for label in counts.index]].sum() > counts.sum() / 2)


CLASSES_ONLY = KindChoice(kept=((LONE, "class"),))
