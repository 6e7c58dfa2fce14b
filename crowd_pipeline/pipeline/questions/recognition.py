"""Recognise the kind of votes, at little cost where they are plainly classes."""

from collections.abc import Mapping

import pandas as pd

from crowd_pipeline import kinds
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.ingest.answer_kinds.choice import KindChoice
from crowd_pipeline.ingest.frames import Question
from crowd_pipeline.kinds.number import MAX_LEVELS, all_numbers
from crowd_pipeline.settings.kind import KindSettings

_VOTES_A_CLASS = 100
"""Answers that recur this often are no transcripts."""


def kind_choice(settings: KindSettings, kept: Mapping[str, str] | None = None) -> KindChoice:
    """How the readers choose each question's kind. `kept` has the kinds of a stored dataset."""
    own = KindSettings(kind=settings.kind, levels=settings.levels)
    return KindChoice(own, tuple((kept or {}).items()), _recognise, kinds.kind_named)


def class_hint(question: Question) -> str | None:
    """Advice for votes that are read as classes, and may be something else."""
    kind, hint = question.recognition or _recognise(question.votes)
    return (
        hint
        if kinds.kind_named(kind).is_staged
        else f"The labels are read as classes, but look like --kind {kind}."
    )


def _recognise(votes: pd.DataFrame) -> kinds.Recognition:
    labels = pd.Series(votes["label"].unique()).dropna()
    numbers = all_numbers(labels)
    may_be_amounts = numbers is not None and (len(labels) > MAX_LEVELS or (numbers % 1 > 0).any())
    mostly_digits = len(labels) > MAX_LEVELS and labels.astype(STRING).str.isdigit().mean() > 0.8
    if may_be_amounts or mostly_digits or len(labels) * _VOTES_A_CLASS > len(votes):
        return kinds.recognise(votes[["item", "label"]])
    return kinds.recognise(labels.to_frame("label").assign(item=""))
