"""Which of a wide table's columns hold votes, among those of text, truth, notes and other questions."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial
from itertools import permutations
from statistics import median

import pandas as pd

from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.answers.agreement import closeness, is_majority_of, linked_groups
from crowd_pipeline.ingest.answers.questions import no_such_question, numbered_series, several_questions, stem
from crowd_pipeline.ingest.columns import (
    ABOUT_THE_VOTE,
    LABEL,
    NAMES_VOTER,
    NAMES_WORKER,
    names_ids,
    names_truth,
)
from crowd_pipeline.ingest.labels.folding import labels_of, may_be_features
from crowd_pipeline.ingest.layouts.wide_tables import wide
from crowd_pipeline.ingest.layouts.wide_tables.added_columns import (
    added_columns,
    is_unrelated,
    item_codes,
    unrelated_columns,
)
from crowd_pipeline.ingest.layouts.wide_tables.amount_columns import amount_columns
from crowd_pipeline.ingest.layouts.wide_tables.outsiders import outsiders
from crowd_pipeline.ingest.layouts.wide_tables.paired_names import (
    Cells,
    are_separate,
    questions_in,
    remarks_on_votes,
)
from crowd_pipeline.ingest.reading import Reading, Unclear
from crowd_pipeline.ingest.tables import FileTable, Texts, are_numbers, grouped, key

_SECOND = re.compile(
    r"(?i)(?:second|2nd|other|double|your|\bmy)[ _.]?(?:label|cod|annot|rat|opinion|review)"
    r"|(?:label|annotat(?:or|ion)|rater|coder)(?:[ _.]?[2b]|\.1)$"
)
_SEAT = re.compile(r"\d+|(?<=[ _.])[A-Za-z]$")


def vote_columns(table: FileTable, reading: Reading, of_items: bool) -> tuple[dict[str, str], list[str]]:
    """The columns of votes with the worker or item that each names, and notes on those left out.

    `table` is without its ids. With `of_items` a column is an item, whose voters may all give one label.
    """
    if reading.columns:
        names = wide.matching_columns(table, reading.columns)
    else:
        names = [name for name in table.columns if not names_truth(name) and not _is_aside(name, of_items)]
        low, high = (pd.to_numeric(table.text(name), errors="coerce") for name in ("min", "max"))
        if (low < high).any() and not (low > high).any():  # Otherwise Min and Max may be workers.
            names = [name for name in names if key(name) not in ("min", "max")]
        described = set(wide.describing_columns(table, names, of_items)) - set(numbered_series(names, 3))
        names = [name for name in names if name not in described]
    cells = {name: column for name in names if (column := table.text(name)).count()}
    if reading.question:
        if not (chosen := wide.of_question(cells, reading.question)):
            if questions := questions_in(cells, of_items):
                raise no_such_question(reading.question, questions)
            raise Unclear(f"No column is for the question {reading.question!r}.", {"question": None})
        return chosen, []
    if reading.columns:
        return {name: name for name in cells}, []
    remarks = remarks_on_votes(cells)
    voters = _of_one_question({name: cells[name] for name in cells if name not in remarks}, of_items, table)
    strays = [name for name in cells if name not in voters]
    unrelated = [] if of_items else unrelated_columns({name: cells[name] for name in voters})
    causes = {
        "were not read as votes": strays,
        "agree with the others no better than by chance, and were read as workers": unrelated,
    }
    return voters, [
        f"These columns {cause}: {some(names, 20)}. --columns chooses the columns."
        for cause, names in causes.items()
        if names
    ]


def _of_one_question(cells: Cells, of_items: bool, table: FileTable) -> dict[str, str]:
    """The columns of votes among `cells`. Raises if they answer several questions."""
    if paired := questions_in(cells, of_items):
        by_question = {each: wide.of_question(cells, each) for each in paired}
        times = [
            each
            for each, names in by_question.items()
            if ABOUT_THE_VOTE.fullmatch(each) and any(cells[name].nunique() > 7 for name in names)
        ]
        questions = [each for each in paired if each not in times] or paired
        groups = [by_question[each] for each in questions]
        if len(groups) == 1:
            return groups[0]
        first, second = (labels_of(*(cells[name] for name in names)) for names in groups[:2])
        if not first & second or (not of_items and are_separate(paired, cells)):
            raise several_questions(questions)
        pooled = [name for name in cells if any(name in names for names in groups)]
        raise several_questions(questions, {"columns": wide.as_patterns(pooled, table.columns)})

    def without(strays: Collection[str]) -> Cells:
        return {name: column for name, column in cells.items() if name not in strays}

    if not of_items:
        cells = without([name for name in cells if wide.is_numbering(table, name)])
    cells = without(_strays(cells, of_items, amount_columns(table, cells, of_items), table.columns))
    if not of_items:
        cells = without(added_columns(cells))
    return {name: name for name in cells}


def agreeing_columns(table: FileTable) -> list[str]:
    """The columns that look like workers', as they share labels and agree more along the rows than down."""
    start = table.head(2000)
    with suppress(InputError):
        voters = vote_columns(start, Reading(), of_items=False)[0] if len(table.columns) <= 60 else {}
        cells = wide.stacked(start, voters, Reading())
        by_row, by_column = (closeness(cells[role], cells["label"]) for role in ("place", "name"))
        if len(start.frame) >= 12 and by_row > max(by_column, 0) + 0.15:
            apart = outsiders(list(voters), table.columns)
            return [name for name in voters if name not in apart]
    return []


def has_questions_by_worker(table: FileTable) -> bool:
    """Whether names such as `reader1_joy` pair numbered workers with questions."""
    cells = {name: table.text(name) for name in table.columns[:200] if not wide.is_summary(name)}
    questions = questions_in(cells)
    return bool(questions and numbered_series(wide.of_question(cells, questions[0]).values()))


def summed_up_columns(table: FileTable, labels: Texts, are_votes: bool = False) -> list[str]:
    """The columns beside a table's labels that have the same classes, and are likely to be votes."""
    classes = labels_of(labels)
    names = [name for name in table.columns if table.text(name).count() and not wide.is_summary(name)]
    alike = [name for name in names if labels_of(table.text(name)) <= classes]
    if is_majority_of(labels, list(map(table.text, series := numbered_series(alike)[:50]))):
        return series
    are_votes |= not may_be_features(classes) or is_majority_of(labels, list(map(table.text, alike[:50])))
    voters = [name for name in alike if are_votes or NAMES_VOTER.fullmatch(name)]
    return voters if len(voters) > 1 else []


def second_opinions(table: FileTable, labels: Texts) -> list[str]:
    """The columns beside a table's labels that are named like `label2` or `second_coder`, and have them."""
    names = [name for name in table.columns if _SECOND.search(name)]
    return [name for name in names if set() < labels_of(table.text(name)) <= labels_of(labels)]


def as_matrix(table: FileTable, voters: list[str]) -> dict[str, str | None]:
    """The options that read these columns as workers, with a column that differs in each row as the item."""
    unique = [name for name in table.columns if name not in voters and table.text(name).is_unique]
    item = None if wide.row_ids(table, None, voters)[0].is_unique else next(iter(unique), None)
    return {"format": "matrix", "item": item, "columns": wide.as_patterns(voters, table.columns)}


def worker_columns(table: FileTable) -> dict[str, str]:
    """By their seats, columns such as `rater1, rater2` that name who gave `label1, label2` in each row."""
    series = [names for names in grouped(table.columns, partial(_SEAT.sub, "*")).values() if len(names) > 1]
    for names, votes in permutations(series, 2):
        if NAMES_WORKER.search(names[0]) and [*map(seat_of, names)] == [*map(seat_of, votes)]:
            cells = pd.concat([table.text(name).iloc[:2000] for name in names]).dropna()
            # Votes in a row agree now and then, but nobody votes twice in one.
            are_people = len(cells) >= max(16, 2 * cells.nunique())
            are_people &= not cells.reset_index().duplicated().any()
            are_named = names_ids(names[0]) or key(_SEAT.sub("", votes[0])) in LABEL
            if are_people and (are_named or not are_numbers(cells)):
                return {seat_of(name): name for name in names}
    return {}


def seat_of(name: str) -> str:
    """The `2` of `label2`, or the `B` of `label_B`."""
    return " ".join(_SEAT.findall(name))


def _is_aside(name: str, of_items: bool) -> bool:
    # A survey's column is named by its question, which may use any word.
    return wide.is_summary(name) and not (of_items and len(name.split()) > 2)


def _strays(cells: Cells, of_items: bool, amounts: set[str], among: list[str]) -> list[str]:
    """The columns that hold something else than the others do. Raises if two sets could each be the votes."""
    labels = {name: labels_of(cells[name]) | ({"an amount"} if name in amounts else set()) for name in cells}
    if of_items and (apart := _other_questions(labels)):
        return apart + _strays(
            {name: cells[name] for name in cells if name not in apart}, of_items, amounts, among
        )
    groups = _linked(labels)
    rivals = [names for names in groups if names[1:] and len(set().union(*(labels[n] for n in names))) > 1]
    if len(rivals) > 1:
        raise Unclear(
            f"The columns {some(rivals[0], 3)} and the columns {some(rivals[1], 3)} share no label, so they "
            "answer different questions. Choose with --columns.",
            *({"columns": wide.as_patterns(names, among)} for names in [*rivals[:3], list(cells)]),
        )
    if not groups or len(main := set(groups[0])) < 2:
        return []
    series = sorted(numbered_series(cells))
    usual_labels = median(len(labels[name]) for name in main)
    usual_votes = median(cells[name].count() for name in main)
    classes = len(set().union(*(labels[name] for name in main)))
    details = [] if of_items else item_codes({name: cells[name] for name in groups[0]})

    def is_stray(name: str, column: Texts) -> bool:
        if name not in main:
            # An item that all agree on, or a worker with a few votes, may have a label that no other has.
            if of_items:
                return bool(series) or column.value_counts().iloc[0] <= column.count() / 2
            return bool(series) or column.count() >= max(3, min(len(column) / 2, 2 * classes))
        if name in amounts:
            return False
        # The mean of the votes, their number, or a flag of the item's.
        is_mean = key(name) in ("score", "rating", "mos") and any("." in label for label in labels[name])
        is_number = key(name) in ("n", "count") and len(labels[name]) == 1
        if (is_mean or is_number or name in details) and not of_items:
            return True
        is_varied = len(labels[name]) > 3 * usual_labels + 10 and column.count() <= 2 * usual_votes
        is_unnumbered = bool(series) and stem(name) == name
        return (is_varied and not of_items) or (is_unnumbered and is_unrelated(column, cells, series))

    return [name for name, column in cells.items() if is_stray(name, column)]


def _other_questions(labels: Mapping[str, set[str]]) -> list[str]:
    """A survey's columns with several answers that no other has, where most columns share a few classes."""
    uses = Counter(label for own in labels.values() for label in own)
    alone = [name for name, own in labels.items() if len(own) > 1 and all(uses[label] == 1 for label in own)]
    usual = [name for name, own in labels.items() if all(uses[label] > 2 for label in own)]
    return alone if len(usual) > 0.6 * len(labels) else []


def _linked(labels: Mapping[str, set[str]]) -> list[list[str]]:
    """The columns in groups that share labels or differ only in a number, the largest group first."""
    uses = [(name, each) for name, own in labels.items() for each in (*own, f"named {stem(name)}")]
    used = pd.DataFrame(uses, columns=["name", "label"])
    groups = used["name"].groupby(linked_groups(used["name"], used["label"])).unique()
    return sorted(map(list, groups), key=len, reverse=True)
