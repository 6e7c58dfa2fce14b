"""What holds a table of votes, whatever their layout: a file, one sheet of it, keyed JSON or a DataFrame."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import pandas as pd

from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest.answers.questions import stem
from crowd_pipeline.ingest.columns import ITEM, LABEL, LABELS, WORKER, has_any
from crowd_pipeline.ingest.layouts.headers import FIRST_COLUMN
from crowd_pipeline.ingest.reading import Reading
from crowd_pipeline.ingest.tables import (
    FilePath,
    FileTable,
    Source,
    key,
    keys_of,
    limits,
    parse_json,
    read_text,
)
from crowd_pipeline.ingest.tables.grid import Grid
from crowd_pipeline.ingest.tables.table import require_distinct

KEY = "key"
"""The column that holds the outer keys of a JSON object."""


class Part(Source):
    """A table that is already in memory, or one sheet of a workbook."""

    could_be_columns = False
    """Whether it is a JSON object that pandas may have written, with an entry for each column."""

    def __init__(self, name: str, records: FileTable | None = None, sheet: Grid | None = None) -> None:
        self.name, self.records, self.path = name, records, Path(name)
        self._grids, self._is_workbook = [sheet] if sheet else [], sheet is not None
        self.has_rows = bool(sheet and any(map(keys_of, sheet.head)))

    @classmethod
    def of_frame(cls, frame: pd.DataFrame) -> Self:
        """A named index is a column, and so is one that holds more than the rows' places."""
        has_ids = has_any(keys_of(frame.columns), (*ITEM, "id", *WORKER))
        if any(frame.index.names):
            frame = frame.reset_index([name for name in frame.index.names if name and name not in frame])
        elif frame.index.is_unique and not (has_ids or frame.index.equals(pd.RangeIndex(len(frame)))):
            frame = frame.set_axis(frame.index.to_flat_index()).reset_index(names=FIRST_COLUMN)
        # `pivot` without `values` leaves the name of the label column above the workers' names.
        if frame.columns.nlevels == 2 and frame.columns.get_level_values(0)[1:].nunique() == 1:
            above, below = (frame.columns.get_level_values(level) for level in (0, 1))
            frame = frame.set_axis(below.where(below != "", above), axis=1)
        frame = frame.set_axis(list(map(str, frame.columns)), axis=1)
        require_distinct(list(frame.columns))
        return cls("", FileTable(frame.set_axis(pd.RangeIndex(1, len(frame) + 1))))


def open_source(path: FilePath, reading: Reading) -> Source:
    whole, is_peerannot = None, reading.format == "peerannot"
    if path.suffix.lower() == ".json" and (text := read_text(path, reading.encoding)).lstrip()[:1] == "{":
        with suppress(InputError):  # It may be JSON Lines. If it is broken, `Source` says how.
            whole = parse_json(text, "It")
    if is_peerannot and not (whole and all(isinstance(votes, dict) for votes in whole.values())):
        raise InputError("peerannot's answers are one JSON object, {item: {worker: label}}. Check --format.")
    source = (whole and _keyed(path.name, whole, reading)) or Source(path, reading.encoding)
    if source._is_workbook and 1 < len(source._grids) <= 200:
        _sort_sheets(source)
    return source


def _sort_sheets(source: Source) -> None:
    """Leave out any codebook. Sheets that are alike come first, so that messages name their columns."""
    headers = {
        grid.name: frozenset(max(map(keys_of, grid.head), key=len, default=())) for grid in source._grids
    }
    uses = {
        grid.name: [Counter(filter(None, map(key, cells))) for cells in zip(*grid.head, strict=False)]
        for grid in source._grids
    }
    alike = Counter(headers.values())
    source.codebooks = tuple(
        name
        for name, own in headers.items()
        if any(not headers[other] <= own and _explains(uses[name], uses[other]) for other in headers)
    )
    kept = [grid for grid in source._grids if grid.name not in source.codebooks]
    source._grids = sorted(kept, key=lambda grid: -alike[headers[grid.name]])


def _explains(own: list[Counter[str]], other: list[Counter[str]]) -> bool:
    """Whether a short sheet lists once each the values that recur in a column of another sheet."""
    rows = max((column.total() for column in own), default=0)
    for column in other:
        classes = [cell for cell, uses in column.items() if uses > 1]
        is_labels = len(classes) > 1 and column.total() >= max(3 * len(column), 1.5 * rows)
        is_labels &= not has_any({*column}, (*ITEM, "id", *WORKER))
        # A sheet of votes numbers its rows too, and a codebook of numbers has hardly any other row.
        is_labels &= not all(map(str.isdigit, classes)) or rows <= 2 * len(column) + 2
        if is_labels and any(all(listed[cell] == 1 for cell in classes) for listed in own):
            return True
    return False


def sheets(source: Source) -> list[Part]:
    """A workbook's visible sheets. Any other file has none."""
    return [Part(grid.name, sheet=grid) for grid in source._grids] if source._is_workbook else []


def _hold_forms(rows: list[dict[str, Any]]) -> bool:
    """Whether the rows are like `{"ann": {"tree": "oak"}, "bob": {"tree": "elm"}}`."""
    forms = [form for row in rows[:100] for form in row.values()]
    are_alike = all(isinstance(form, dict) and form.keys() == forms[0].keys() for form in forms)
    return are_alike and len(forms) > len(rows[:100]) > 1 and len(forms[0]) < len(rows)


def _one_workers_labels(whole: dict[str, Any], columns: Sequence[str | None]) -> FileTable | None:
    """The rows of `{item: label}`, which may stand beside the name of its worker."""
    inner = [value for value in whole.values() if isinstance(value, dict)]
    workers = {
        name: who
        for name, who in whole.items()
        if has_any({key(name)}, WORKER) and isinstance(who, str | int)
    }
    is_wrapped = len(inner) == 1 and bool(workers) and not has_any(keys_of(whole), (*ITEM, "id"))
    labels = inner[0] if is_wrapped else whole
    if len(labels) < 2 or any(isinstance(label, dict | list) for label in labels.values()):
        return None
    # One row of a table is such an object too, but its keys and its values are all unlike.
    are_alike = len(set(map(stem, labels))) == 1 or len(set(labels.values())) < len(labels)
    if len(labels) <= 20 and (has_any(keys_of(labels), columns) or not are_alike):
        return None
    cells = {"item": list(labels), "label": list(labels.values())} | (workers if is_wrapped else {})
    return FileTable(pd.DataFrame(cells, pd.RangeIndex(1, len(labels) + 1), dtype=object))


def _keyed(name: str, whole: dict[str, Any], reading: Reading) -> Part | None:
    """None if the object's keys name columns, or if it only wraps a list of rows."""
    columns = (*ITEM, *WORKER, *LABEL, *LABELS, "id", "data", "tasks", reading.item, reading.label)
    if reading.format != "peerannot" and (labels := _one_workers_labels(whole, columns)):
        return Part(name, labels)
    if has_any(keys_of(whole), columns) and reading.format != "peerannot":
        return None
    rows = list(whole.values())
    if len(rows) > 1 and all(isinstance(row, list) for row in rows):
        rows = [{"labels": row} for row in rows]
    if not all(isinstance(row, dict) for row in rows):
        return None
    inner = set().union(*rows)
    like_columns = len(rows) < len(inner) and all(len(row) == len(inner) for row in rows)
    if like_columns and inner == set(map(str, range(len(inner)))) and not any(map(str.isdigit, whole)):
        return None
    # A crowd of many workers fills few of a matrix's cells.
    is_large = len(inner) > 100 and len(rows) * len(inner) > 10**6
    if reading.format == "peerannot" or (not reading.format and (is_large or _hold_forms(rows))):
        rows, inner, like_columns = [{"labels": row} for row in rows], {"labels"}, False
    limits.check_shape(len(rows), len(inner))
    frame = pd.DataFrame(rows, dtype=object, index=pd.RangeIndex(1, len(rows) + 1))
    if KEY not in frame.columns:
        frame.insert(0, KEY, list(whole))
    keyed = Part(name, FileTable(frame))
    keyed.could_be_columns = like_columns
    return keyed
