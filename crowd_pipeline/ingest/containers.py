"""What holds a table of votes, whatever their layout: a file, one sheet of it, keyed JSON or a DataFrame."""

from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import pandas as pd

from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest.columns import ITEM, LABEL, LABELS, WORKER, has_any
from crowd_pipeline.ingest.layouts.headers import FIRST_COLUMN
from crowd_pipeline.ingest.reading import Reading
from crowd_pipeline.ingest.tables import FilePath, FileTable, Source, keys_of, limits, parse_json, read_text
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
    return (whole and _keyed(path.name, whole, reading)) or Source(path, reading.encoding)


def sheets(source: Source) -> list[Part]:
    """A workbook's visible sheets. Any other file has none."""
    return [Part(grid.name, sheet=grid) for grid in source._grids] if source._is_workbook else []


def _hold_forms(rows: list[dict[str, Any]]) -> bool:
    """Whether the rows are like `{"ann": {"tree": "oak"}, "bob": {"tree": "elm"}}`."""
    forms = [form for row in rows[:100] for form in row.values()]
    are_alike = all(isinstance(form, dict) and form.keys() == forms[0].keys() for form in forms)
    return are_alike and len(forms) > len(rows[:100]) > 1 and len(forms[0]) < len(rows)


def _keyed(name: str, whole: dict[str, Any], reading: Reading) -> Part | None:
    """None if the object's keys name columns, or if it only wraps a list of rows."""
    columns = (*ITEM, *WORKER, *LABEL, *LABELS, "id", "data", "tasks", reading.item, reading.label)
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
