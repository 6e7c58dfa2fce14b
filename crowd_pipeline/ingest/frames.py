"""A DataFrame read by the rules of a file, with its ids and labels left in their own types."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.answer_kinds import pairs
from crowd_pipeline.ingest.answer_kinds.choice import CLASSES_ONLY, LONE, KindChoice
from crowd_pipeline.ingest.answer_kinds.pairs import with_prompts
from crowd_pipeline.ingest.columns import ITEM, TRUTH
from crowd_pipeline.ingest.containers import Part
from crowd_pipeline.ingest.export import MAX_QUESTIONS, read_questions
from crowd_pipeline.ingest.frame_columns import as_table, replaced, with_usual_names
from crowd_pipeline.ingest.labels.opposites import without_opposite
from crowd_pipeline.ingest.labels.spelling import follow, nearly_spelt
from crowd_pipeline.ingest.layouts import long
from crowd_pipeline.ingest.layouts.answers import SEVERAL
from crowd_pipeline.ingest.layouts.wide import ROW_NUMBER
from crowd_pipeline.ingest.long_frames import long_votes
from crowd_pipeline.ingest.numbers import with_numbers
from crowd_pipeline.ingest.reading import Export, Reading, Recognition
from crowd_pipeline.ingest.tables.cells import cell_text
from crowd_pipeline.votes import as_text, require_columns
from crowd_pipeline.votes.own_output import refuse_own_output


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
    table = Part.of_frame(frame).any_table()
    votes, features = export.votes.drop(columns="row"), export.features
    if (batch := table.find("batch")) and export.format == "long":
        votes["batch"] = table.frame[batch].loc[export.votes["row"]].array
    sources = {"label": ("votes", "counts"), "left": ("sides",), "right": ("sides",), "prompt": ("item",)}
    for role in votes.columns.intersection(["item", "worker", *sources]):
        used = sources.get(role, (role,))
        columns = [
            table.frame[name] for name, use in export.roles.items() if use in used and name in table.frame
        ]
        numbered = role == "item" and export.item_key == ROW_NUMBER
        values = _typed(
            [pd.Series(range(len(frame)))] if numbered else [*columns, pd.Series(list(frame.columns))]
        )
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
            values |= {
                (type(each), each) for each in flat.dropna().tolist() if isinstance(each, Real | np.bool_)
            }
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


def labels_from_frame(frame: pd.DataFrame, what: str, classes: Iterable[object] = ()) -> pd.DataFrame:
    """Gold or truth as `item, label` and its other columns, with the labels spelt as `classes` are."""
    labels = with_usual_names(frame, what, {"item": (*ITEM, "id"), "label": TRUTH})
    refuse_own_output(labels)
    if sample := as_table(labels).find("sample"):
        labels = labels.rename(columns={sample: "sample"})
    if labels["label"].dtype.kind in "biufM":
        return labels
    typed = pd.Series(as_text(labels["label"])).dropna().astype(STRING)
    known = list(map(str, classes))
    spelt = follow(typed, known, None)
    if not any(
        isinstance(kind, pd.CategoricalDtype) and set(spelt) <= {*kind.categories} for kind in frame.dtypes
    ):
        _refuse_typos(set(spelt) - set(known), known, what)
    return labels.assign(label=replaced(labels["label"], dict(zip(typed, spelt, strict=True))))


def answers_from_frame(frame: pd.DataFrame, what: str) -> pd.DataFrame:
    """Gold or truth of any kind, with the columns that it has under their usual names."""
    table = as_table(require_columns(frame, (), what))
    usual = {"item": (*ITEM, "id"), **{name: [name] for name in ("left", "right", "question", "sample")}}
    roles = {role: names for role, names in usual.items() if table.find(*names) or frame.index.name in names}
    answers = with_usual_names(frame, what, roles).rename(columns={table.find(*TRUTH): "label"})
    refuse_own_output(answers)
    return answers


def _refuse_typos(new: Iterable[str], classes: Sequence[str], what: str) -> None:
    """A DataFrame has no class list to check against, so a label that nearly spells a class is refused."""
    for label in sorted(new):
        if close := nearly_spelt(label, classes):
            raise InputError(
                f"The {what} have the label {label!r}, which no vote has. Did you mean {close!r}? "
                "If it is a class of its own, make the label column a pandas Categorical."
            )


def features_from_frame(frame: pd.DataFrame, numbered: bool = False) -> pd.DataFrame:
    """`item` and the features, where text that spells numbers has become numbers.

    With `numbered`, a frame that has no ids takes them from its index.
    """
    if numbered and isinstance(frame, pd.DataFrame) and not as_table(frame).find(*ITEM, "id"):
        frame = frame.reset_index(drop=True).assign(
            item=frame.index if frame.index.is_unique else range(len(frame))
        )
    features = with_usual_names(frame, "features", {"item": (*ITEM, "id")})
    others = features.drop(columns="item").reset_index(drop=True)
    texts = [name for name in others.columns if pd.api.types.infer_dtype(others[name]) == "string"]
    if texts:
        # Written to a file, a fraction would show that the decimal mark is a point.
        fractions = any((cells % 1 > 0).any() for _, cells in others.items() if cells.dtype.kind == "f")
        numbers = with_numbers(as_table(others[texts]), {"."} if fractions else set())
        for name in texts:
            features[name] = numbers[str(name)].array
    return features
