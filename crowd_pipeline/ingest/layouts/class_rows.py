"""Counts the other way round: a row for each class, and a column for each item."""

from dataclasses import replace

import numpy as np
import pandas as pd

from crowd_pipeline.ingest.answers import packed
from crowd_pipeline.ingest.answers.file_answers import FileAnswers
from crowd_pipeline.ingest.columns import ITEM, LABEL, NAMES_VOTER
from crowd_pipeline.ingest.layouts.counts import as_objects, cell_counts, is_total, read, whole_numbers
from crowd_pipeline.ingest.layouts.wide_tables import wide
from crowd_pipeline.ingest.reading import Reading, Unclear
from crowd_pipeline.ingest.tables import FileTable, key
from crowd_pipeline.ingest.tables.grid import without_gaps

_MOST_CLASS_ROWS = 200
"""A longer table is not searched for a row for each class, unless the options say that it has them."""


def read_class_rows(table: FileTable, reading: Reading) -> FileAnswers | None:
    """The votes, if the table has a row for each class and a column for each item."""
    is_asked = reading.format == "counts" and table.find(reading.label) and not is_total(reading.label or "")
    is_wide = 1 < len(table.frame) < min(len(table.columns) - 1, _MOST_CLASS_ROWS)
    is_open = is_wide and not (reading.worker or reading.label)
    if reading.item or reading.question or reading.columns or table.find(*ITEM) or not (is_asked or is_open):
        return None
    table = FileTable(without_gaps(table.frame)).without(*filter(is_total, table.columns))
    table = wide.without_units(table, table.columns[0]) if table.columns else table
    cells = cell_counts(FileTable(pd.DataFrame({"count": table.frame.to_numpy(object).T.ravel()})), "count")
    numbers = pd.DataFrame(cells.to_numpy().reshape(table.frame.shape[::-1]), table.columns)
    # The classes are named by a column of words, or by a first one that counts the points of a scale.
    words = list(numbers.index[numbers.isna().mean(axis=1) > 0.5])
    scale = [name for name, row in numbers[:1].iterrows() if row.diff().dropna().abs().eq(1).all()]
    first = table.find(reading.label, *LABEL, *words[:1], *map(str, scale)) or ""
    classes, items = table.text(first), [name for name in table.columns if name not in (first, *words)]
    if len(classes) < 2 or classes.nunique() < len(classes) or len(items) < max(1, 3 * (len(words) - 1)):
        return None
    if packed.holds_lists(as_objects(classes)):  # The counts are in that column's cells.
        return None
    has_gaps = bool(table.frame[items].isna().any(axis=None))
    if not (is_asked or _are_class_rows(numbers.loc[items].dropna(), first, reading, has_gaps)):
        return None
    counts = numbers.loc[items]
    whole_numbers(table, list(counts.index[counts.isna().any(axis=1)]))  # It names the cell of any slip.
    tallies = pd.DataFrame({"item": np.repeat(items, len(classes)), "count": counts.to_numpy().ravel()})
    labels = pd.concat([classes] * len(items))
    answers = read(FileTable(tallies.set_axis(labels.index).assign(label=labels)), Reading())
    roles = {first: "classes"} | dict.fromkeys(items, "counts")
    return replace(answers, item_key=wide.COLUMN_NAMES, roles=roles)


def _are_class_rows(by_item: pd.DataFrame, first: str, reading: Reading, has_gaps: bool) -> bool:
    """Only equal totals leave no doubt. Steady ones, or a first column named for labels, are asked about."""
    totals, is_named = by_item.sum(axis=1), key(first) in LABEL
    if len(by_item) < 4 or by_item.to_numpy().max() < 2 or any(map(NAMES_VOTER.fullmatch, by_item.index)):
        return False
    # Ranks add up evenly too, but leave no cell at 0. Counts that add up evenly both ways are not turned.
    # The votes for one class are not there for another, so even uneven totals vary less than their parts.
    # So do those of workers who share out the items, but they leave gaps.
    most = 0.25 if has_gaps or len(totals) < 2 * by_item.shape[1] else 0.5 if len(totals) < 20 else 0.8
    is_steady = bool(totals.var() < most * by_item.var().sum() and by_item.eq(0).any(axis=None))
    is_steady &= by_item.sum().nunique() > 1 and (len(totals) > 5 or not totals.var())
    if not (is_named or is_steady):
        return False
    if is_steady and not totals.var() and reading.format in (None, "counts"):
        return True
    other = "label" if is_named else "worker" if reading.format == "survey" else "item"
    cause = f"Its rows may be the classes in {first!r}, with a count of votes for each item."
    raise Unclear(cause, {"format": "counts", "label": first}, {other: first})
