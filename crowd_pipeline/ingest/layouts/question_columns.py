"""One worker's answers in each row, with no column `label`: a column for each question or each class."""

from typing import NamedTuple

import pandas as pd

from crowd_pipeline.errors import some
from crowd_pipeline.ingest.answers import nested, packed
from crowd_pipeline.ingest.answers.agreement import closeness, splits_evenly
from crowd_pipeline.ingest.answers.choices import as_labels, ticked
from crowd_pipeline.ingest.answers.file_answers import varies
from crowd_pipeline.ingest.answers.questions import is_comment, question_named, several_questions
from crowd_pipeline.ingest.checks.regions import region_kind
from crowd_pipeline.ingest.columns import (
    ABOUT_THE_VOTE,
    ITEM,
    NAMES_PART,
    NAMES_VOTER,
    TIME,
    names_ids,
    names_truth,
)
from crowd_pipeline.ingest.layouts import counts
from crowd_pipeline.ingest.layouts.wide_tables import wide
from crowd_pipeline.ingest.offered import shows_item
from crowd_pipeline.ingest.reading import Reading
from crowd_pipeline.ingest.tables import FileTable, Texts, are_numbers, grouped, key

_FEWEST_REPEATS = 20
"""With this many votes beyond each item's first, a column on which nobody disagrees describes the item."""


class Chosen(NamedTuple):
    """One question's column, or the 0/1 column of each of its classes."""

    question: str | None
    columns: list[str]
    notes: list[str]


def choose(rest: FileTable, rows: pd.DataFrame, reading: Reading, within: str | None = None) -> Chosen:
    """The question to read. `rest` is the table less its items and workers, which `rows` has.

    `within` is the column whose objects were spread out to make `rest`.
    """
    asked = reading.question if within else reading.asked
    if reading.columns:
        named = wide.matching_columns(rest, reading.columns)
        rest = FileTable(rest.frame[named], rest.is_text)
    if asked and len(boxes := counts.class_columns(rest, asked, 1)) > 1:
        return Chosen(asked, boxes, [])
    questions = _questions(rest, rows, bool(reading.columns))
    if asked and (column := rest.find(asked)) and column not in questions:
        return Chosen(column, [column], [])
    if not questions or (reading.label and not within):
        return Chosen(None, [], [])
    used = {name for columns in questions.values() for name in columns}
    unread = [name for name in rest.columns if name not in used and key(name) not in map(key, TIME)]
    note = f"These columns were not read as questions: {some(unread, 20)}. --columns chooses the columns."
    notes = [note] if len(questions) > 1 and unread else []
    if len(questions) == 1 and (not asked or rest.find("question")):
        return Chosen(None, next(iter(questions.values())), notes)
    if not asked:
        raise several_questions(list(questions), label=within and reading.label)
    found = question_named(asked, questions, within and reading.label)
    return Chosen(found, questions[found], notes)


def object_keys(votes: pd.DataFrame) -> FileTable | None:
    """A column for each key, if the unpacked votes are objects such as `{"fluency": 4, "accuracy": 2}`."""
    said = votes["label"].dropna()
    if said.empty or not said.str.startswith("{").all() or region_kind(said):
        return None
    keys = nested.flattened(FileTable(nested.object_columns(FileTable(votes), "label")))
    keys = keys.without(*(keys.find(*names) for names in packed.ROLES.values()))
    cells = list(map(keys.text, keys.columns))
    # The turns of a dialogue and the names found in a text come as objects too.
    is_content = any(is_comment(each, votes["item"]) for each in cells) and not any(map(are_numbers, cells))
    return keys if votes["worker"].count() or not is_content else None


def without_workers(table: FileTable, reading: Reading) -> tuple[list[str], bool]:
    """The columns that may be questions where an item has several rows, and whether they evidently are."""
    table = table.head(5000)
    item = table.find(reading.item) if reading.item else table.find(*ITEM, "id")
    repeats = _repeats(items := table.text(item)) / max(len(items), 1)
    if not item or reading.label or repeats < 0.4 or any(map(NAMES_VOTER.fullmatch, table.columns)):
        return [], False
    rest = wide.without_ids(table, item)
    names = [name for own in _questions(rest, items.to_frame("item"), False).values() for name in own]
    agreed = [name for name in names if closeness(items, rest.text(name)) > 0.05]
    # A column that names the workers, or a part of the item, also differs between an item's rows.
    found = [name for name in names if name in agreed or are_numbers(rest.text(name))]
    found = [name for name in found if not (names_ids(name) or splits_evenly(items, rest.text(name)))]
    # With only two rows an item, the columns could be workers who each labelled it twice.
    are_evident = len(found) > 1 and found == agreed == names and repeats > 0.55
    return found, are_evident or bool(reading.columns or rest.find(reading.question))


def labels(rest: FileTable, columns: list[str], question: str | None) -> Texts:
    """Each row's answer, from its one column or from the 0/1 column of each class."""
    if len(columns) == 1:
        return rest.text(columns[0]) if rest.is_text else as_labels(rest.frame[columns[0]])
    is_prefix = bool(question) and len(wide.of_question(columns, question or "")) == len(columns)
    return ticked(counts.as_counts(rest, columns, question if is_prefix else None) > 0)


def _questions(rest: FileTable, rows: pd.DataFrame, are_named: bool) -> dict[str, list[str]]:
    boxes = counts.class_columns(rest, None, 1)
    others = [name for name in rest.columns if name not in boxes]
    if not are_named:
        others = [name for name in others if _holds_answers(name, rest.text(name), rows)]
        # Beside other questions, free text is a comment, or the item's own text with a slip in some rows.
        closed = [name for name in others if not _is_text(name, rest.text(name), rows["item"])]
        others = closed if closed or boxes else others
    groups = grouped(boxes, lambda name: name.rpartition(".")[0])
    loose = groups.pop("", []) + [names[0] for names in groups.values() if len(names) == 1]
    groups = {question: names for question, names in groups.items() if len(names) > 1}
    ticks = counts.as_counts(rest, loose) if len(loose) > 1 else pd.DataFrame()
    # A box that is ticked on top of exactly one of the others, such as `flagged`, is a question of its own.
    extra = ticks.rsub(ticks.sum(axis=1), axis=0).eq(1).all() & ticks.any()
    if not are_named and len(ticks) >= _FEWEST_REPEATS and extra.sum() == 1 < len(loose) - 1:
        others.append(loose.pop(int(extra.argmax())))
        ticks = ticks.loc[:, ~extra]
    are_classes = ticks.any().sum() > 1 and ticks.sum(axis=1).max() < 2
    if are_classes or (len(loose) > 1 and not (others or groups)):
        groups["label"] = loose
    else:
        others += [name for name in loose if are_named or _holds_answers(name, rest.text(name), rows)]
    return groups | {name: [name] for name in rest.columns if name in others}


def _is_text(name: str, cells: Texts, items: Texts) -> bool:
    is_own = cells.nunique() >= max(10, items.nunique()) and shows_item(cells.dropna()[:500], name)
    return is_comment(cells, items) or (is_own and closeness(items, cells) > 0.9)


def _holds_answers(name: str, cells: Texts, rows: pd.DataFrame) -> bool:
    """Whether the column is neither about the item, nor about the worker, nor about when they voted."""
    if names_truth(name) and varies(cells, rows["item"]):  # The truth would be the same for all workers.
        return True
    if ABOUT_THE_VOTE.search(name) or NAMES_PART.fullmatch(name) or wide.is_summary(name):
        return False
    if not cells.count() or (names_ids(name) and cells.is_unique):
        return False
    workers = rows.get("worker")
    if workers is not None and _repeats(workers) >= _FEWEST_REPEATS and not varies(cells, workers):
        return False
    if varies(cells, rows["item"]):
        return True
    is_small = cells.nunique() <= 10 and not shows_item(cells.dropna()[:500], name)
    is_truth = names_truth(name) and key(name) != "target"
    return is_small and not is_truth and _repeats(rows["item"]) < _FEWEST_REPEATS


def _repeats(ids: Texts) -> int:
    return len(ids) - ids.nunique()
