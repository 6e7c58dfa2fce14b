"""A table with a column of labels: one vote in each row, or all of an item's votes in one cell."""

import re
from typing import Any

import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.answer_kinds import pairs
from crowd_pipeline.ingest.answers import nested, packed
from crowd_pipeline.ingest.answers.file_answers import FileAnswers, reasons, varies
from crowd_pipeline.ingest.answers.markers import ask_about_filler, ask_about_markers
from crowd_pipeline.ingest.answers.questions import is_free_text, question_named, several_questions
from crowd_pipeline.ingest.checks.unread_votes import refuse_given_labels, refuse_unread_votes
from crowd_pipeline.ingest.columns import (
    ITEM,
    LABEL,
    LABELS,
    TIME,
    WORKER,
    has_any,
    has_item,
    names_truth,
    truth_notes,
)
from crowd_pipeline.ingest.layouts import counts, question_columns
from crowd_pipeline.ingest.layouts.long_columns import is_packed, no_labels, row_items, worker_and_label
from crowd_pipeline.ingest.layouts.wide_tables import wide
from crowd_pipeline.ingest.offered import shows_item
from crowd_pipeline.ingest.reading import Reading, Unclear
from crowd_pipeline.ingest.tables import FileTable, key, to_text
from crowd_pipeline.votes.ids import one_of
from crowd_pipeline.votes.tidy import ANSWERS


def recognises(keys: set[str], reading: Reading) -> bool:
    """Whether there is a column for each of the item, the worker and the label."""
    has_items = has_item(keys, reading.item) if reading.item else has_any(keys, ITEM)
    has_workers = has_any(keys, [reading.worker] if reading.worker else WORKER)
    return has_items and has_workers and has_labels(keys, reading)


def has_labels(keys: set[str], reading: Reading) -> bool:
    if reading.label:
        return has_any(keys, [reading.label])
    return has_any(keys, (*LABEL, *LABELS)) or pairs.has_winner(keys)


def read(table: FileTable, reading: Reading) -> FileAnswers:
    table = pairs.with_winner(table)
    worker, label = worker_and_label(table, reading)
    if label is None and table.text(worker).iloc[-1:].hasnans:
        table = wide.without_total(table)
    is_pairs = bool(label and pairs.sides(table)) and pairs.names_a_side(table, table.text(label))
    items, item_key = row_items(table, reading, worker, label, is_pairs)
    if label and worker and not reading.label and is_judged_text(table, label, items):
        label = None
    columns = [name for name in (item_key, worker, label) if name]
    if len(set(columns)) < len(columns):
        raise InputError(f"The item, worker and label need a column each, not {some(columns)}.")
    rest = table.without(worker, label)
    rest = rest if item_key == pairs.PAIR_KEY else wide.without_ids(rest, item_key)
    roles = {item_key: "item"} | ({worker: "worker"} if worker else {})
    rows = pd.DataFrame({"item": items} | ({"worker": table.text(worker)} if worker else {}), copy=False)
    if label is None:
        question, voted, notes = question_columns.choose(rest, rows, reading)
        if not voted:
            raise no_labels(table.columns, reading)
        rest = rest.without(*voted)
    elif reading.columns:
        raise Unclear(f"Its labels are in the column {label!r}, so --columns has no use.", {"columns": None})
    else:
        question, voted, notes = None, [label], []
    roles |= dict.fromkeys(voted, "votes")
    if is_pairs and (sides := pairs.sides(table)):
        # The pair reader looks for the sides again, and a column `winner` is part of how it finds them.
        rest = FileTable(rest.frame.join(table.frame[voted]), rest.is_text)
        roles |= dict.fromkeys(sides, "sides")
    elif label and not worker and not reading.as_worker:
        refuse_unread_votes(table, rest, items, item_key, label, reading)

    if len(voted) == 1 and (votes := _unpacked(table, reading, voted[0], worker)) is not None:
        rest = rest.rows(places := votes.pop("place"))
        rows = votes.assign(item=items.iloc[places].array)
        if label and (keys := question_columns.object_keys(rows)):
            _refuse_inner_votes(table, keys, label)
            known = rows.dropna(axis=1, how="all")
            question, voted, notes = question_columns.choose(keys, known, reading, label)
            if voted:
                rows["label"] = question_columns.labels(keys, voted, question)
        rows = rows.set_axis(rest.frame.index)
    else:
        rows["label"] = question_columns.labels(table, voted, question)
        _refuse_swallowed_rows(rows)
        rows = rows if worker or reading.as_worker else packed.with_signers(rows, "item")
    roles |= _add_other_roles(rows, rest)
    if label and worker and not (reading.label or is_pairs):
        refuse_given_labels(rows, rest, label)
    if of_rows := _question(rest, rows, None if question else reading.question):
        rows["reason"] = reasons(another_question=rest.text("question") != of_rows).array
    notes += gold_notes(rest, rows["item"])
    is_labelled_table = not worker and bool(label)
    return FileAnswers(
        rows, item_key, question or of_rows, rest.frame, None, is_labelled_table, roles=roles, notes=notes
    )


def _add_other_roles(rows: pd.DataFrame, rest: FileTable) -> dict[str, str]:
    """Give the rows any answer, time and confidence, and say which columns held them."""
    roles = {}
    if has_answers(rest):
        answers = one_of(rest.text("answer").to_frame("answer"), "answer", ANSWERS, "votes")
        rows["answer"], roles[rest.require("answer")] = answers.astype(STRING), "answer"
    for role, names in (("time", TIME), ("confidence", ("confidence",))):
        if (column := rest.find(*names)) and role not in rows.columns:
            rows[role], roles[column] = rest.text(column).array, role
    return roles


def is_judged_text(table: FileTable, label: str, items: "pd.Series[Any]") -> bool:
    """Whether a column such as `response` holds the text that was judged, the same for all of its workers."""
    if key(label) not in ("response", "answer") or len(table.columns) < 4:
        return False
    cells, items = to_text(table.frame[label].iloc[:5000]), to_text(items.iloc[:5000])
    is_own = cells.nunique() > max(10, items.nunique() / 2) and not items.is_unique
    return is_own and shows_item(cells.dropna(), label) and not varies(cells, items)


def gold_notes(rest: FileTable, items: "pd.Series[Any]") -> list[str]:
    # Beside a column of labels, these names are as likely to describe the item.
    unread = [name for name in rest.columns if key(name) not in (*LABEL, *LABELS, "target")]
    unread = [
        name
        for name in unread
        if not (names_truth(name) and varies(rest.head(2000).text(name), items.iloc[:2000]))
    ]
    return truth_notes(unread, "a table of just the items and that column")


def has_answers(rest: FileTable) -> bool:
    """Whether a column `answer` holds picks, yeses and noes. It may as well hold the text that was judged."""
    return bool(rest.find("answer") and rest.text("answer").dropna().str.lower().isin(ANSWERS).mean() > 0.5)


def mixed_questions(rest: FileTable, rows: pd.DataFrame) -> list[str]:
    """The questions, if some item has several. A column `question` may as well hold each item's text."""
    # With yes and no answers, `question` holds the wording for each class, such as "Is it an oak?".
    if not rest.find("question") or "answer" in rows.columns:
        return []
    cells = rest.text("question")
    # A pair's rows have no item in common with the other questions', so they must show by their sides.
    has_sides = rest.text("left").notna().groupby(cells.factorize()[0]).any()
    return sorted(cells.dropna().unique()) if has_sides.nunique() > 1 or varies(cells, rows["item"]) else []


def _unpacked(table: FileTable, reading: Reading, label: str, worker: str | None) -> pd.DataFrame | None:
    if reading.as_worker:
        return None
    if not worker and not reading.format and counts.cells_are_counts(table.frame[label]):
        formats = ["counts"] if counts.NAMES_COUNTS.search(label) else ["counts", "long"]
        guesses = ({"format": name, "label": label} for name in formats)
        raise Unclear(f"Its column {label!r} looks as if it held counts.", *guesses)
    if not is_packed(table, label, worker):
        return None
    votes = packed.unpack(table.frame[label], table.frame[worker] if worker else None)
    said = votes.dropna(subset="label")
    ask_about_filler(said, reading)
    # Lists with a place for each worker are the rows of a matrix. Among -1, 0 and 1 alone, -1 is a point.
    labels = set(said["label"].unique())
    is_full = len(said) == len(votes) and not said["worker"].count()
    if is_full and "2" in labels and "-2" not in labels and votes["place"].value_counts().nunique() == 1:
        ask_about_markers(said["label"], reading, has_gaps=False)
    several = said["place"][said["place"].duplicated()].nunique()
    # Voters sometimes agree, so lists that never repeat a label are tags.
    are_tags = not said["worker"].count() and several >= 4 and not said.duplicated(["place", "label"]).any()
    return None if are_tags and not packed.holds_objects(table.frame[label]) else votes


def _refuse_inner_votes(table: FileTable, keys: FileTable, label: str) -> None:
    """In `{"fluency": {"scores": [4, 4, 5]}}`, `fluency` would pass for a worker who says 4 twice."""
    lists = [cell for name in keys.columns for cell in keys.frame[name].iloc[:100] if isinstance(cell, list)]
    if all(map(packed.all_differ, lists)):
        return
    inner = nested.flattened(FileTable(table.frame[[label]].iloc[:100]))
    if paths := [path for path in inner.without(label).columns if packed.holds_lists(inner.frame[path])]:
        cause = f"Its column {label!r} holds lists of votes, such as {paths[0]!r}. Choose one with --label."
        raise Unclear(cause, *({"label": path} for path in paths[:4]))


def _question(rest: FileTable, rows: pd.DataFrame, asked: str | None) -> str | None:
    if not rest.find("question"):
        if asked:
            cause = "--question needs a column 'question'. To choose a column of labels, use --label."
            raise Unclear(cause, {"question": None, "label": asked}, {"question": None})
        return None
    if asked:
        return question_named(asked, sorted(rest.text("question").dropna().unique()))
    if mixed := mixed_questions(rest, rows):
        raise several_questions(mixed)
    return None


def _refuse_swallowed_rows(rows: pd.DataFrame) -> None:
    """Two stray quotes make one cell of all the rows between them."""
    # An item may be named by its text, which can have lines. A worker or a class can't.
    for role in rows.columns.drop("item"):
        distinct = pd.Series(rows[role].dropna().unique())
        swallowed = distinct[distinct.str.contains(r"[\r\n].*[,;\t|]")]
        if len(swallowed) and role == "label" and is_free_text(rows["label"], rows["item"]):
            # A transcript may have lines too, but none that starts as a row does.
            ids = {*rows["item"], *rows.get("worker", ())}
            starts = (re.findall(r"[\r\n]([^\r\n,;\t|]*)[,;\t|]", text) for text in swallowed)
            swallowed = swallowed[[not ids.isdisjoint(found) for found in starts]]
        if len(swallowed):
            raise InputError(
                f"The {role} in row {rows[role].isin(swallowed).idxmax()} runs on over several lines. "
                'Is it free text, or is there a stray quote (")?'
            )
