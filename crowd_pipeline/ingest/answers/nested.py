"""JSON inside a table's cells: its objects as columns, and its lists as rows."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest.answers import packed
from crowd_pipeline.ingest.answers.agreement import agreement
from crowd_pipeline.ingest.answers.packed import parsed
from crowd_pipeline.ingest.columns import ITEM, LABEL, LABELS, PERSON, has_any
from crowd_pipeline.ingest.tables import FileTable, keys_of, parse_json

_MOST_KEYS = 30
"""With more, an object's keys are workers or classes, and not fields."""


def json_cells(table: FileTable, name: str) -> "pd.Series[Any]":
    """A column of lists or objects as plain Python, whether it came from JSON, Parquet or a text cell."""
    column = table.find(name)
    cells = table.frame[column] if column else table.text(name)
    values = [
        parse_json(cell, f"Row {row}") if isinstance(cell, str) and cell[:1] in ("[", "{") else plain(cell)
        for row, cell in zip(
            cells.index, map(parsed, cells.astype(object).where(cells.notna(), None)), strict=True
        )
    ]
    return pd.Series(values, index=cells.index, dtype=object)


def plain(value: Any) -> Any:
    """The value with lists in place of the arrays that Parquet gives."""
    if isinstance(value, dict):
        return {name: plain(inner) for name, inner in value.items()}
    return [plain(inner) for inner in value.tolist()] if isinstance(value, np.ndarray) else value


def as_columns(values: Iterable[Any], index: "pd.Index[Any]") -> pd.DataFrame:
    """A column for each key of the values that are objects."""
    rows = [value if isinstance(value, dict) else {} for value in values]
    return pd.DataFrame(rows, index, dtype=object).rename(columns=str)


def object_columns(table: FileTable, name: str) -> pd.DataFrame:
    return as_columns(json_cells(table, name), table.frame.index)


def objects(value: Any, row: object) -> list[dict[str, Any]]:
    """A list of JSON objects. None, or the NaN of an absent key, is an empty one."""
    if value is None or isinstance(value, float):
        return []
    if not isinstance(value, list) or not all(isinstance(entry, dict) for entry in value):
        raise InputError(
            f"Row {row} does not hold its annotations as the platform writes them. Export it again."
        )
    return value


def listed_objects(table: FileTable, name: str) -> tuple[FileTable, "pd.Index[Any]"]:
    """A row for each object in a column of lists, and the number of the table's row that it came from."""
    lists = [objects(cell, row) for row, cell in json_cells(table, name).items()]
    found = _objects(pd.Series(lists, table.frame.index, dtype=object))
    return FileTable(found.reset_index(drop=True)), found.index


def flattened(table: FileTable, most: float = _MOST_KEYS) -> FileTable:
    """The table with the fields of its objects in their place, under paths such as `results.judgments`."""
    columns: dict[Any, Any] = {}
    for name, cells in table.frame.items():
        has_objects = isinstance(packed.parsed(next(iter(cells.dropna()), None)), dict)
        fields = as_columns(map(packed.parsed, cells) if has_objects else [], cells.index)
        inner = FileTable(fields.add_prefix(f"{name}."))
        columns |= dict(flattened(inner, most).frame) if 0 < fields.shape[1] <= most else {name: cells}
    return FileTable(pd.DataFrame(columns, table.frame.index))


def with_paths(table: FileTable, *names: str | None) -> FileTable:
    """The table with a column for each of the names that is a path to a field inside its objects."""
    paths = [name for name in names if name and not table.find(name)]
    outer = {column for path in paths if (column := table.find(path.partition(".")[0]))}
    inner = flattened(FileTable(table.frame[list(outer)]))
    found = {path: inner.frame[column] for path in paths if (column := inner.find(path))}
    return FileTable(table.without(*outer).frame.assign(**found)) if found else table


def inner_rows(table: FileTable) -> FileTable:
    """A row for each object, where the records only group the rows: by corpus, by worker, or all in one."""
    if table.find(*ITEM, *LABEL):
        return table
    is_wrapper = len(table.frame) == 1 and not table.find("id")
    columns = (cells for _, cells in table.frame.items() if cells.dtype == object)
    lists = [cells for cells in columns if packed.holds_objects(cells) or _holds_whole_votes(cells)]
    groups = [cells for cells in lists if is_wrapper or _are_items(_objects(cells.iloc[:100]))]
    if not groups:
        return table
    rows = max(groups, key=lambda cells: len(_objects(cells)))
    inner = _objects(rows)
    outer = table.frame.loc[inner.index, [] if is_wrapper else table.without(str(rows.name), *inner).columns]
    return FileTable(pd.concat([outer, inner], axis=1).set_axis(pd.RangeIndex(1, len(inner) + 1)))


def _holds_whole_votes(cells: "pd.Series[Any]") -> bool:
    """Whether the first cell is an object that has its own item, worker and label."""
    first = next(iter(cells), None)
    return isinstance(first, dict) and all(has_any(keys_of(first), names) for names in (ITEM, PERSON, LABEL))


def _objects(cells: "pd.Series[Any]") -> pd.DataFrame:
    """The objects in the cells' lists, each under the index of its cell."""
    found = cells.astype(object).map(packed.as_list).explode()
    found = found[[isinstance(each, dict) for each in found]]
    return as_columns(found, found.index)


def _are_items(objects: pd.DataFrame) -> bool:
    """Whether the objects are items, and not the votes on their record's item."""
    table = FileTable(objects)
    if not table.find(*LABEL, *LABELS):
        return False
    if table.text(*ITEM).nunique() > 1:
        return True
    if table.find(*PERSON):
        return False
    labels, records = table.text(*LABEL), objects.index.to_series()
    by_id = agreement(table.text("id"), labels) if table.find("id") else 0
    return bool(table.find(*LABELS)) or by_id > max(agreement(records, labels), 0) + 0.2
