"""A DataFrame with one vote in each row. It may have millions, so it is not made text first."""

import warnings
from collections.abc import Sequence
from typing import Any

import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.answer_kinds.choice import KindChoice
from crowd_pipeline.ingest.answer_kinds.readers import READERS, reader_of, recognised
from crowd_pipeline.ingest.answers import packed
from crowd_pipeline.ingest.checks.false_items import refuse_false_items
from crowd_pipeline.ingest.checks.plausibility import (
    check_labels,
    refuse_tallies,
    refuse_unshared_labels,
)
from crowd_pipeline.ingest.checks.unread_votes import refuse_given_labels, refuse_other_shapes
from crowd_pipeline.ingest.checks.worker_names import worker_notes
from crowd_pipeline.ingest.columns import ITEM, LABEL, TIME, USUAL, WORKER, has_any
from crowd_pipeline.ingest.export import read_questions
from crowd_pipeline.ingest.frames.usual_names import as_table, replaced, with_usual_names
from crowd_pipeline.ingest.labels.folding import fold
from crowd_pipeline.ingest.labels.opposites import with_opposite
from crowd_pipeline.ingest.labels.spelling import spellings_of
from crowd_pipeline.ingest.layouts import long
from crowd_pipeline.ingest.numbers import OTHER_SCALE, parse_confidence
from crowd_pipeline.ingest.reading import Reading, Recognition, Unclear
from crowd_pipeline.ingest.repeats import parse_times, with_local_times
from crowd_pipeline.ingest.tables import FileTable, is_text, keys_of, to_text
from crowd_pipeline.votes import as_text
from crowd_pipeline.votes.tidy import MAX_CLASSES

_ROLES = ["item", "left", "right", "worker", "label"]


def long_votes(
    frame: pd.DataFrame, question: str, models: Sequence[str], choice: KindChoice
) -> tuple[str, pd.DataFrame, Recognition | None] | None:
    """The kind, the votes and what their labels showed, or None for a frame in any other layout."""
    table, recognition = as_table(frame), None
    if not (label := table.find(*LABEL)) or (frame.columns.has_duplicates and not _is_long(frame)):
        return None
    kind = "class" if frame.columns.has_duplicates else choice.known(question, table.frame[label])
    for name in [kind] if kind else READERS:
        if roles := reader_of(name).frame_roles(table, label, is_asked=bool(kind)):
            kind, votes = name, with_usual_names(frame, "votes", roles).rename(columns={label: "label"})
            break
    else:
        if not _is_long(frame):
            return None
        votes = with_usual_names(frame, "votes", USUAL, coded="label")
        if long.is_judged_text(table, label, votes["item"]):
            return None
        kind = kind or (recognition := recognised(votes[["item", "label"]], choice)).kind
    reader = reader_of(kind)
    own = votes[votes.columns.intersection(["item", "worker", "label"] if reader.has_classes else _ROLES)]
    rest = as_table(votes).without(*own.columns)
    try:
        refuse_other_shapes(table, Reading())
        others = rest.without(*TIME, "batch", "confidence", *["answer"] * long.has_answers(rest))
        if reader.has_one_row_each and not rest.find("question"):
            refuse_false_items(own, others.frame, "item", models)
        if reader.has_classes:
            own = _checked_classes(own.copy(deep=False), rest, others)
    except Unclear:
        read_questions(frame, Reading(), None, models, choice)  # It refuses too, with the options for Python.
        raise
    for note in [
        *long.gold_notes(rest, own.get("item", own["label"])),
        *(worker_notes(own["worker"]) if "worker" in own else ()),
    ]:
        warnings.warn(note, stacklevel=4)
    if not reader.has_classes and is_text(own["label"]):
        own = own.assign(label=reader.labels(to_text(own["label"]), table, choice))
    if batch := rest.find("batch"):
        own = own.assign(batch=rest.frame[batch].array)
    if time := rest.find(*TIME):
        own = own.assign(time=_times(own, rest.frame[time], models).array)
    return kind, with_opposite(own), recognition


def _is_long(frame: pd.DataFrame) -> bool:
    """Whether it has an item, a worker and one label in each row."""
    keys, table = keys_of([*frame.columns, frame.index.name]), as_table(frame)
    if not (has_any(keys, ITEM) and has_any(keys, WORKER)):
        return False
    if frame.columns.has_duplicates:  # They are refused by name.
        return True
    workers, labels = (table.frame[table.require(*names)] for names in (WORKER, LABEL))
    are_packed = labels.dtype.kind not in "biuf" and packed.holds_lists(labels)
    return bool(workers.count()) and not (are_packed or packed.are_votes(labels, workers))


def _checked_classes(votes: pd.DataFrame, rest: FileTable, others: FileTable) -> pd.DataFrame:
    """The votes with any `answer` and `confidence`, which are in `rest`. `others` has no known role."""
    if long.has_answers(rest):
        votes["answer"] = rest.frame[rest.require("answer")]
    if questions := long.mixed_questions(rest, votes):
        raise InputError(
            f"The votes answer several questions: {some(questions, 40)}. Give the rows of one at a time, "
            f"such as votes[votes[{rest.require('question')!r}] == {questions[0]!r}]."
        )
    refuse_given_labels(votes, others, "label")
    if votes["label"].dtype.kind not in "biufM":
        votes["label"] = _one_spelling_each(votes)
    refuse_unshared_labels(votes)
    refuse_tallies(votes)
    if column := rest.find("confidence"):
        if (numbers := parse_confidence(rest.frame[column])) is None:
            warnings.warn(OTHER_SCALE, stacklevel=5)
        else:
            votes["confidence"] = numbers.array
    return votes


def _one_spelling_each(votes: pd.DataFrame) -> "pd.Series[Any]":
    labels = votes["label"]
    if not (isinstance(labels.dtype, pd.CategoricalDtype) and labels.cat.categories.dtype == STRING):
        labels = pd.Series(as_text(labels), index=votes.index)
    classes = labels.cat.categories
    if len(classes) > MAX_CLASSES:  # Free text, which `tidy_votes` refuses.
        return votes["label"]
    # A table that `read_annotations` gave may have `None` as a class, and a DataFrame has its own gaps.
    check_labels(labels, Reading(missing=""), None)
    if classes.map(fold).is_unique:
        return votes["label"]
    return replaced(votes["label"], spellings_of(votes.assign(label=labels), None))


def _times(votes: pd.DataFrame, given: "pd.Series[Any]", models: Sequence[str]) -> "pd.Series[Any]":
    if given.dtype.kind in "iufM":
        return given
    typed = to_text(given).reset_index(drop=True)
    times = parse_times(typed)
    if times.count() == typed.count():
        return times
    table = as_table(votes.reset_index(drop=True))
    names = ["item", "worker", "label", *votes.columns.intersection(["answer"])]
    counted = pd.DataFrame({name: table.text(name) for name in names}).assign(time=times)
    if "batch" in votes.columns:
        counted["batch"] = votes["batch"].array
    counted = counted.dropna(subset=["item", "worker", "label"])
    return with_local_times(counted, typed[counted.index], models).reindex(times.index)
