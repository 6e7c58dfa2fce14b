"""Records whose rows or votes lie deeper in their JSON."""

from typing import Any

import pandas as pd

from crowd_pipeline.ingest.answers import packed
from crowd_pipeline.ingest.answers.agreement import agreement
from crowd_pipeline.ingest.columns import ITEM, LABEL, LABELS, PERSON, has_any
from crowd_pipeline.ingest.tables import FileTable, keys_of

_MOST_KEYS = 30
"""With more, an object's keys are workers or classes, and not fields."""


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
    found = [
        (row, each) for row, cell in cells.items() for each in packed.as_list(cell) if isinstance(each, dict)
    ]
    index = pd.Index([row for row, _ in found])
    return pd.DataFrame([each for _, each in found], index=index, dtype=object).rename(columns=str)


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


def inner_columns(table: FileTable) -> FileTable:
    """The fields inside the table's objects, as columns with paths such as `results.judgments` for names."""
    parts = [pd.DataFrame(index=table.frame.index)]
    for name, cells in table.frame.items():
        if isinstance(packed.parsed(next(iter(cells.dropna()), None)), dict):
            objects = [cell if isinstance(cell, dict) else {} for cell in map(packed.parsed, cells)]
            fields = pd.DataFrame(objects, cells.index, dtype=object).add_prefix(f"{name}.")
            if fields.shape[1] <= _MOST_KEYS:
                parts.append(flattened(FileTable(fields)).frame)
    return FileTable(pd.concat(parts, axis=1))


def flattened(table: FileTable) -> FileTable:
    """The table with the `inner_columns` in place of the objects that they came from."""
    inner = inner_columns(table)
    kept = [name for name in table.columns if not any(path.startswith(f"{name}.") for path in inner.columns)]
    return FileTable(table.frame[kept].assign(**{path: inner.frame[path] for path in inner.columns}))


def with_path(table: FileTable, path: str | None) -> FileTable:
    """For a path to a field inside its objects, the table with a column of that name."""
    if not path or table.find(path) or not (outer := table.find(path.partition(".")[0])):
        return table
    inner = inner_columns(FileTable(table.frame[[outer]]))
    if not (column := inner.find(path)):
        return table
    return FileTable(table.without(outer).frame.assign(**{path: inner.frame[column]}))
