"""A DataFrame read by the rules of a file, with its ids and labels left in their own types."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.answer_kinds.choice import CLASSES_ONLY, LONE, KindChoice
from crowd_pipeline.ingest.answer_kinds.pairs import PROMPT, has_sides, names_a_side, with_prompts
from crowd_pipeline.ingest.checks.check_boxes import with_bars
from crowd_pipeline.ingest.checks.plausibility import check_labels, refuse_false_items, refuse_unshared_labels
from crowd_pipeline.ingest.columns import ITEM, LABEL, TIME, TRUTH, WORKER, has_any, pick_column
from crowd_pipeline.ingest.containers import Part
from crowd_pipeline.ingest.export import MAX_QUESTIONS, read_export, read_questions
from crowd_pipeline.ingest.labels.folding import fold
from crowd_pipeline.ingest.labels.spelling import follow, nearly_spelt, spellings_of
from crowd_pipeline.ingest.layouts import long
from crowd_pipeline.ingest.layouts.answers import SEVERAL
from crowd_pipeline.ingest.layouts.confidence import parse_confidence
from crowd_pipeline.ingest.layouts.packed import holds_lists, joint_of
from crowd_pipeline.ingest.layouts.wide import ROW_NUMBER
from crowd_pipeline.ingest.numbers import with_numbers
from crowd_pipeline.ingest.reading import Export, Reading, Unclear
from crowd_pipeline.ingest.repeats import parse_times, with_local_times
from crowd_pipeline.ingest.tables import FileTable, to_text
from crowd_pipeline.ingest.tables.cells import cell_text
from crowd_pipeline.ingest.tables.grid import keys_of
from crowd_pipeline.votes import as_text, require_columns
from crowd_pipeline.votes.ids import distinct_values
from crowd_pipeline.votes.own_output import refuse_own_output
from crowd_pipeline.votes.tidy import MAX_CLASSES


@dataclass(frozen=True)
class Question:
    """The votes to one question, as users give them, and the name of their kind."""

    kind: str
    votes: pd.DataFrame


def votes_and_features(
    frame: pd.DataFrame, models: Sequence[str] = ()
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The votes from any layout, and the features that a table with a row for each item has beside them.

    The votes are `item, worker, label` and any `answer`, `confidence`, `time` and `batch`.
    """
    questions, features = questions_and_features(frame, models, CLASSES_ONLY)
    return questions[LONE].votes, features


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
        if question := _long_question(rows, name, models, choice):
            questions[name] = question
            continue
        # Any other layout is read as a file is.
        read = read_questions(rows, Reading(), None, models, _within(choice, name))
        for own, export in read.items():
            votes, features = _typed_export(rows, export)
            questions[name or own] = Question(export.kind, with_prompts(votes))
        if name == LONE:
            return questions, features
    return questions, None


def _within(choice: KindChoice, question: str) -> KindChoice:
    """The choice for the rows of one question, once they are taken out of their table."""
    if question == LONE:
        return choice
    kind = choice.settings.kind_of(question) or dict(choice.kept).get(question, "auto")
    return KindChoice(choice.settings.model_copy(update={"kind": kind, "levels": ()}), (), choice.recognise)


def _by_question(frame: pd.DataFrame, choice: KindChoice) -> dict[str, pd.DataFrame]:
    table = _table(frame)
    if frame.columns.has_duplicates or not choice.allows_several or not (column := table.find("question")):
        return {LONE: frame}
    table = _table(frame.reset_index(drop=frame.index.name not in ITEM or bool(table.find(*ITEM))))
    item = table.text(*ITEM)
    if has_sides(table):
        item = item.fillna(table.text("left") + table.text("right"))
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


def _long_question(
    frame: pd.DataFrame, name: str, models: Sequence[str], choice: KindChoice
) -> Question | None:
    """The votes of a table with a row for each, which need not be made text first. None for any other."""
    table = _table(frame)
    label = None if frame.columns.has_duplicates else table.find(*LABEL)
    kind = choice.known(name, table.frame[label]) if label else "class"
    if (
        label
        and has_sides(table)
        and (kind == "pair" or (not kind and names_a_side(table, table.text(label))))
    ):
        optional = {"item": ITEM if table.find(*ITEM) else PROMPT, "worker": WORKER}
        roles = {role: names for role, names in optional.items() if table.find(*names)}
        votes = _named(frame, "votes", {"left": ["left"], "right": ["right"], "label": LABEL, **roles})
        return Question("pair", _with_order(votes, models))
    if label and kind in (None, "tags") and table.find(*ITEM) and (worker := table.find(*WORKER)):
        cells, workers = table.frame[label], table.frame[worker]
        has_lists = cells.dtype == object and any(map(_is_list, cells.iloc[:1000]))
        is_tags = kind or (has_lists and any(_is_flat_list(cell) and len(cell) > 1 for cell in cells))
        if is_tags and workers.count() and not holds_lists(workers):
            votes = _named(frame, "votes", {"item": ITEM, "worker": WORKER})
            if pd.api.types.infer_dtype(cells) == "string":
                votes[label] = with_bars(to_text(votes[label]))
            return Question("tags", _with_order(votes.rename(columns={label: "label"}), models))
    if not _is_long(frame):
        return None
    votes = _named(frame, "votes", {"item": ITEM, "worker": WORKER, "label": LABEL}, coded="label")
    if (kind := kind or choice.recognise(votes[["item", "label"]])) == "class":
        return Question(kind, _long_votes(votes, frame, models))
    if label and table.frame[label].dtype == STRING:
        votes["label"] = votes["label"].astype(STRING)
    return Question(kind, _with_order(votes, models))


def _is_list(cell: object) -> bool:
    return isinstance(cell, list | tuple | set | frozenset | np.ndarray)


def _is_flat_list(cell: Any) -> bool:
    return _is_list(cell) and not any(isinstance(part, dict) or _is_list(part) for part in cell)


def _with_order(votes: pd.DataFrame, models: Sequence[str]) -> pd.DataFrame:
    """The columns of a vote, with any `batch` and `time`, which decide between repeats."""
    table = _table(votes)
    own = votes[votes.columns.intersection(["item", "left", "right", "worker", "label"])]
    if batch := table.find("batch"):
        own = own.assign(batch=table.frame[batch])
    if time := table.find(*TIME):
        times = table.frame[time]
        if times.dtype.kind not in "iufM":
            texts = pd.DataFrame({name: table.text(name) for name in ("item", "worker", "label")})
            times = _parsed_times(texts.assign(time=times).reset_index(drop=True), models)
        own = own.assign(time=times.array)
    return own


def _typed_export(frame: pd.DataFrame, export: Export) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    for note in export.notes:
        warnings.warn(note, stacklevel=5)
    if len(lost := export.set_aside[export.set_aside["reason"].isin(["no item", "no worker", SEVERAL])]):
        raise InputError(
            f"Row {lost['row'].iloc[0]} of the votes, counting from 1, has {lost['reason'].iloc[0]}, and "
            f"{len(lost):,} in all cannot be used. Correct or drop those rows."
        )
    table = Part.of_frame(frame).records
    assert table is not None
    votes, features = export.votes.drop(columns="row"), export.features
    if (batch := table.find("batch")) and export.format == "long":
        votes["batch"] = table.frame[batch].loc[export.votes["row"]].array
    for role in ("item", "worker", "label"):
        used = ("votes", "counts") if role == "label" else (role,)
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


def _is_long(frame: pd.DataFrame) -> bool:
    """Whether it has an item, a worker and one label in each row, and so need not be made text first."""
    keys = keys_of([*frame.columns, frame.index.name])
    if not (has_any(keys, ITEM) and has_any(keys, WORKER) and has_any(keys, LABEL)):
        return False
    table = _table(frame)
    columns = [table.frame[name] for names in (WORKER, LABEL) if (name := table.find(*names))]
    if frame.columns.has_duplicates:
        return True
    return columns[0].notna().any() and not any(map(holds_lists, columns)) and not joint_of(*columns[::-1])


def _long_votes(votes: pd.DataFrame, frame: pd.DataFrame, models: Sequence[str]) -> pd.DataFrame:
    """`votes` is the user's `frame` with its columns under their usual names."""
    rest = _table(votes).without("item", "worker", "label")
    votes = votes[["item", "worker", "label"]].copy(deep=False)
    if long.has_answers(rest):
        votes["answer"] = rest.frame[rest.require("answer")]
    if batch := rest.find("batch"):
        votes["batch"] = rest.frame[batch]
    if questions := long.mixed_questions(rest, votes):
        raise InputError(
            f"The votes answer several questions: {some(questions, 40)}. Give the rows of one at a time, "
            f"such as votes[votes[{rest.require('question')!r}] == {questions[0]!r}]."
        )
    try:
        refuse_false_items(
            votes,
            rest.without(*filter(None, map(rest.find, (*TIME, "batch", "confidence")))).frame,
            "item",
            models,
        )
        if not _is_numeric(votes["label"]):
            votes["label"] = _one_spelling_each(votes)
        refuse_unshared_labels(votes)
    except Unclear:
        read_export(frame, models=models)  # It refuses too, and words the options for Python.
        raise
    if (column := rest.find("confidence")) and (
        confidence := parse_confidence(rest.frame[column])
    ) is not None:
        votes["confidence"] = confidence.array
    if time := rest.find(*TIME):
        votes["time"] = rest.frame[time]
        if votes["time"].dtype.kind not in "iufM":
            votes["time"] = _parsed_times(votes.reset_index(drop=True), models).array
    return votes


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
    if not all(text in values for text in distinct):
        return texts
    return pd.Series([values[text] for text in distinct]).take(codes).set_axis(texts.index)


def labels_from_frame(frame: pd.DataFrame, what: str, classes: Iterable[object] = ()) -> pd.DataFrame:
    """Gold or truth as `item, label` and its other columns, with the labels spelt as `classes` are."""
    labels = _named(frame, what, {"item": (*ITEM, "id"), "label": TRUTH})
    refuse_own_output(labels)
    if sample := _table(labels).find("sample"):
        labels = labels.rename(columns={sample: "sample"})
    if _is_numeric(labels["label"]):
        return labels
    typed = pd.Series(as_text(labels["label"])).dropna().astype(STRING)
    known = list(map(str, classes))
    spelt = follow(typed, known, None)
    if not any(
        isinstance(kind, pd.CategoricalDtype) and set(spelt) <= {*kind.categories} for kind in frame.dtypes
    ):
        _refuse_typos(set(spelt) - set(known), known, what)
    return labels.assign(label=_replaced(labels["label"], dict(zip(typed, spelt, strict=True))))


def answers_from_frame(frame: pd.DataFrame, what: str) -> pd.DataFrame:
    """Gold or truth of any kind, with the columns that it has under their usual names."""
    table = _table(require_columns(frame, (), what))
    usual = {"item": (*ITEM, "id"), **{name: [name] for name in ("left", "right", "question", "sample")}}
    roles = {role: names for role, names in usual.items() if table.find(*names) or frame.index.name in names}
    answers = _named(frame, what, roles).rename(columns={table.find(*TRUTH): "label"})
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
    if numbered and isinstance(frame, pd.DataFrame) and not _table(frame).find(*ITEM, "id"):
        frame = frame.reset_index(drop=True).assign(
            item=frame.index if frame.index.is_unique else range(len(frame))
        )
    features = _named(frame, "features", {"item": (*ITEM, "id")})
    others = features.drop(columns="item").reset_index(drop=True)
    texts = [name for name in others.columns if pd.api.types.infer_dtype(others[name]) == "string"]
    if texts:
        # Written to a file, a fraction would show that the decimal mark is a point.
        fractions = any((cells % 1 > 0).any() for _, cells in others.items() if cells.dtype.kind == "f")
        numbers = with_numbers(_table(others[texts]), {"."} if fractions else set())
        for name in texts:
            features[name] = numbers[str(name)].array
    return features


def _table(frame: pd.DataFrame) -> FileTable:
    return FileTable(frame.rename(columns=str))


def _named(
    frame: pd.DataFrame, what: str, roles: Mapping[str, Sequence[str]], coded: str | None = None
) -> pd.DataFrame:
    """The frame with these columns under their usual names, and no white space around their values.

    The text of the role `coded` becomes a categorical, so that each later check is of its distinct values.
    """
    if (
        isinstance(frame, pd.DataFrame)
        and frame.index.name in ITEM
        and not _table(frame).find("item", "task")
    ):
        frame = frame.reset_index()
    require_columns(frame, (), what)
    table = _table(frame)
    renamed = {}
    for role, names in roles.items():
        usual = [name for name in names if name != "id"]
        if table.find(*usual):
            renamed[pick_column(table, usual, f"Call the right one of the {what} {role!r}.")] = role
        elif column := table.find(*names):
            renamed[column] = role
    frame = require_columns(frame.rename(columns=renamed), list(roles), what)
    return frame.assign(**{role: _trimmed(frame[role], role == coded) for role in roles})


def _is_numeric(column: "pd.Series[Any]") -> bool:
    return column.dtype.kind in "biufM"


def _trimmed(column: "pd.Series[Any]", coded: bool) -> "pd.Series[Any]":
    if _is_numeric(column):
        return column
    if isinstance(column.dtype, pd.StringDtype) and not coded:
        return to_text(column)
    # Python objects are slow to go through. As a categorical, they are gone through only this once.
    codes, values = distinct_values(column)
    categorical = pd.Series(
        pd.Categorical.from_codes(codes, values, validate=False), index=column.index, name=column.name
    )
    texts = pd.Series(values, dtype=STRING)
    trimmed = to_text(texts)
    differs = trimmed != texts
    return _replaced(categorical, dict(zip(texts[differs], trimmed[differs], strict=True)))


def _replaced(column: "pd.Series[Any]", texts: Mapping[str, str | None]) -> "pd.Series[Any]":
    """The column with some of its texts replaced. Values of other types stay as they are."""
    if all(old == new for old, new in texts.items()):
        return column
    codes, values = column.factorize()
    replaced = pd.Series([texts.get(value, value) for value in values])
    return pd.Series(replaced.array.take(codes, allow_fill=True), index=column.index, name=column.name)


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
    return _replaced(votes["label"], spellings_of(votes.assign(label=labels), None))


def _parsed_times(votes: pd.DataFrame, models: Sequence[str]) -> "pd.Series[pd.Timestamp]":
    typed = to_text(votes["time"])
    times = parse_times(typed)
    if times.count() == typed.count():
        return times
    counted = votes.assign(time=times).dropna(subset=["item", "worker", "label"])
    return with_local_times(counted, typed[counted.index], models).reindex(votes.index)
