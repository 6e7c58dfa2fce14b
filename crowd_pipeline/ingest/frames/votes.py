"""A DataFrame of votes in any layout."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.answer_kinds import pairs
from crowd_pipeline.ingest.answer_kinds.choice import CLASSES_ONLY, LONE, KindChoice
from crowd_pipeline.ingest.answer_kinds.pairs import with_prompts
from crowd_pipeline.ingest.answers.file_answers import SEVERAL
from crowd_pipeline.ingest.answers.nested import inner_rows
from crowd_pipeline.ingest.columns import ITEM
from crowd_pipeline.ingest.containers import frame_source
from crowd_pipeline.ingest.export import MAX_QUESTIONS, read_questions
from crowd_pipeline.ingest.frames.long_votes import long_votes
from crowd_pipeline.ingest.frames.usual_names import as_table
from crowd_pipeline.ingest.labels.opposites import without_opposite
from crowd_pipeline.ingest.layouts import long
from crowd_pipeline.ingest.layouts.wide_tables.wide import ROW_NUMBER
from crowd_pipeline.ingest.reading import Export, Reading, Recognition
from crowd_pipeline.ingest.tables import cell_text


@dataclass(frozen=True)
class Question:
    """The votes to one question, as users give them, and the name of their kind."""

    kind: str
    votes: pd.DataFrame
    recognition: Recognition | None = None
    """What the labels show, if the reader has looked already."""


def votes_and_features(
    frame: pd.DataFrame, models: Sequence[str] = ()
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The votes from any layout, and the features that a table with a row for each item has beside them.

    The votes are `item, worker, label` and any `answer`, `confidence`, `time` and `batch`.
    """
    questions, features = questions_and_features(frame, models, CLASSES_ONLY)
    return without_opposite(questions[LONE].votes), features


def questions_and_features(
    frame: pd.DataFrame, models: Sequence[str], choice: KindChoice
) -> tuple[dict[str, Question], pd.DataFrame | None]:
    """As `votes_and_features`, for each question of any kind. An only question has the name `LONE`."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"The votes must be a pandas DataFrame, not a {type(frame).__name__}.")
    if frame.empty:
        raise InputError("There are no votes. Give at least one row with an item and a label.")
    questions = {}
    for name, rows in _by_question(frame, choice).items():
        if found := long_votes(rows, name, models, choice):
            questions[name] = Question(*found)
            continue
        # Any other layout is read as a file is.
        read = read_questions(rows, Reading(), None, models, _within(choice, name))
        for note in dict.fromkeys(note for export in read.values() for note in export.notes):
            warnings.warn(note, stacklevel=3)
        for own, export in read.items():
            votes, features = _typed_export(rows, export)
            questions[name or own] = Question(export.kind, with_prompts(votes), export.recognition)
        if name == LONE:
            return questions, features
    return questions, None


def _within(choice: KindChoice, question: str) -> KindChoice:
    """The choice for the rows of one question, once they are taken out of their table."""
    if question == LONE:
        return choice
    kind = choice.settings.kind_of(question) or dict(choice.kept).get(question, "auto")
    return replace(choice, settings=choice.settings.model_copy(update={"kind": kind, "levels": ()}), kept=())


def _by_question(frame: pd.DataFrame, choice: KindChoice) -> dict[str, pd.DataFrame]:
    table = as_table(frame)
    if frame.columns.has_duplicates or not choice.allows_several or not (column := table.find("question")):
        return {LONE: frame}
    table = as_table(frame.reset_index(drop=frame.index.name not in ITEM or bool(table.find(*ITEM))))
    item = table.text(*ITEM)
    if sides := pairs.sides(table):
        item = item.fillna(table.text(sides[0]) + table.text(sides[1]))
    rows = item.to_frame("item").assign(**({"answer": ""} if long.has_answers(table) else {}))
    names = long.mixed_questions(table, rows)
    asked = table.text(column)
    if choice.expects_several:
        names = sorted(asked.dropna().unique())
    if not 0 < len(names) <= MAX_QUESTIONS:
        return {LONE: frame}
    if asked.isna().any():
        raise InputError(
            f"There is no question in {asked.isna().sum():,} of the votes (at index "
            f"{some(frame.index[asked.isna().to_numpy()])}). Fill it in, or drop those rows."
        )
    return {name: frame[(asked == name).to_numpy()].drop(columns=column).infer_objects() for name in names}


def _typed_export(frame: pd.DataFrame, export: Export) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    if len(lost := export.set_aside[export.set_aside["reason"].isin(["no item", "no worker", SEVERAL])]):
        raise InputError(
            f"Row {lost['row'].iloc[0]} of the votes, counting from 1, has {lost['reason'].iloc[0]}, and "
            f"{len(lost):,} in all cannot be used. Correct or drop those rows."
        )
    table = inner_rows(frame_source(frame).any_table())
    votes, features = export.votes.drop(columns="row"), export.features
    if (batch := table.find("batch")) and export.format == "long":
        votes["batch"] = table.frame[batch].loc[export.votes["row"]].array
    sources = {"label": ("votes", "counts"), "left": ("sides",), "right": ("sides",), "prompt": ("item",)}
    for role in votes.columns.intersection(["item", "worker", *sources]):
        used = sources.get(role, (role,))
        columns = [table.frame[name] for name in table.columns if export.roles.get(name) in used]
        numbered = role == "item" and export.item_key == ROW_NUMBER
        values = _typed([pd.Series(range(len(frame)))] if numbered else [*columns, pd.Series(list(frame))])
        votes[role] = _as_typed(votes[role], values)
        if role == "item" and features is not None:
            features = features.assign(item=_as_typed(features["item"], values))
    return votes, features


def _typed(columns: Iterable["pd.Series[Any]"]) -> dict[str | None, object]:
    """The numbers and booleans in the columns' cells, by the text that a reader makes of them."""
    values = set()
    for cells in columns:
        if not isinstance(cells.dtype, pd.StringDtype):
            flat = cells.explode() if cells.dtype == object else cells.drop_duplicates()
            values |= {(type(each), each) for each in flat.dropna() if isinstance(each, Real | np.bool_)}
    plain = (each.item() if isinstance(each, np.generic) else each for _, each in values)
    return {
        cell_text(each): int(each) if isinstance(each, float) and each.is_integer() else each
        for each in plain
    }


def _as_typed(texts: "pd.Series[str]", values: Mapping[str | None, object]) -> "pd.Series[Any]":
    codes, distinct = texts.factorize()
    if (codes < 0).any() or not all(text in values for text in distinct):
        return texts
    return pd.Series([values[text] for text in distinct]).take(codes).set_axis(texts.index)
