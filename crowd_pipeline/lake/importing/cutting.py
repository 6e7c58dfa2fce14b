"""Find a person's ids in a file, and cut their rows, columns or JSON objects out of it.

Nothing here knows a layout. It offers the cuts that could be right, and `scrubbing` reads each to see.
"""

import csv
import io
import json
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from crowd_pipeline.arrays import Mask
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest.tables.cells import cell_text
from crowd_pipeline.ingest.tables.encodings import decode
from crowd_pipeline.ingest.writers.workbook_writer import workbook

_MOST_CUTS = 3
"""A number may be a worker in one column, and an item or a label in others."""

_NAMES_WORKER = re.compile("completed_by|worker|annotator|rater|user", re.IGNORECASE)
_HEAD = 100
_DAMAGED = (ValueError, csv.Error, CalamineError, pa.ArrowException)
_Rows = list[list[Any]]
_JsonPath = tuple[str, ...]


@dataclass(frozen=True)
class Ids:
    """A person's ids, as files have them."""

    all: frozenset[str]
    distinctive: frozenset[str]
    """Those that mean the person wherever they stand: no number, and no item's id or label."""

    @classmethod
    def of(cls, ids: Collection[str], other_meanings: Collection[str] = ()) -> "Ids":
        own = (each for each in ids if not each.isdigit() and each not in other_meanings)
        return cls(frozenset(ids), frozenset(own))

    @cached_property
    def _word(self) -> re.Pattern[str]:
        forms = {form for each in self.distinctive for form in (each, json.dumps(each)[1:-1])}
        return re.compile(rf"(?<![^\W_])(?:{'|'.join(map(re.escape, forms))})(?![^\W_])")

    def are_in(self, text: str) -> bool:
        """Whether a distinctive id stands in the text as a word."""
        return bool(self.distinctive and self._word.search(text))

    def are_in_file(self, content: bytes, encoding: str | None = None) -> bool:
        return bool(self.distinctive) and any(map(self.are_in, _texts(content, encoding)))


def cuts(content: bytes, name: str, ids: Ids, encoding: str | None = None) -> Iterator[bytes]:
    """The file without the person, in each way that could be right. A damaged file gives none."""
    with suppress(*_DAMAGED):
        if PurePath(name).suffix.lower() in (".json", ".jsonl", ".ndjson"):
            yield from _json_cuts(decode(content, encoding).replace("\ufeff", ""), ids)
            return
        sheets, write = _open(content, name, encoding)
        options = {
            title: list(_table_cuts(cells, ids)) for title, cells in sheets.items() if title not in ids.all
        }
        for number in range(max(map(len, options.values()), default=0)):
            yield write({title: own[min(number, len(own) - 1)] for title, own in options.items()})


def without_names(content: bytes, name: str, ids: Ids, encoding: str | None, in_cells: bool) -> bytes | None:
    """A table that holds no votes, less the columns named for the person and, `in_cells`, their id."""
    with suppress(*_DAMAGED):
        if PurePath(name).suffix.lower() not in (".json", ".jsonl", ".ndjson", ".arff", ".arffx"):
            sheets, write = _open(content, name, encoding)
            found, changes = False, {}
            for title, cells in sheets.items():
                named = _header(cells).isin(ids.distinctive).to_numpy()
                emptied = cells.isin(ids.distinctive if in_cells else []).to_numpy()
                changes[title] = _Cut(np.ones(len(cells), dtype=bool), ~named, emptied)
                found |= bool(named.any() or emptied.any())
            return write(changes) if found else None
    return None


@dataclass(frozen=True)
class _Cut:
    rows: Mask
    columns: Mask
    """Those that stay."""
    emptied: Mask

    def of(self, rows: _Rows) -> _Rows:
        return [
            [None if empty else cell for cell, stays, empty in zip(row, self.columns, emptied) if stays]  # noqa: B905
            for row, keep, emptied in zip(rows, self.rows, self.emptied, strict=True)
            if keep
        ]


_Opened = tuple[dict[str, pd.DataFrame], Callable[[dict[str, _Cut]], bytes]]
"""Each sheet's cells as text, with the header among them, and what writes the file after a cut of each."""


def _table_cuts(cells: pd.DataFrame, ids: Ids) -> Iterator[_Cut]:
    """Cut the rows that have an id in some column, or else the columns that are named for the person."""
    found, emptied = cells.isin(ids.all).to_numpy(), cells.isin(ids.distinctive).to_numpy()
    header = _header(cells)
    named = (header.isin(ids.all) | header.map(ids.are_in).astype(bool)).to_numpy()
    every_row, every_column = np.ones(len(cells), dtype=bool), np.ones(len(named), dtype=bool)
    if named.any() or not found.any():
        yield _Cut(every_row, ~named, emptied)
    if (exact := header.isin(ids.all).to_numpy()).any() and (exact != named).any():  # `ann` and `ann-marie`
        yield _Cut(every_row, ~exact, emptied)
    counts = found.sum(axis=0)
    for column in np.argsort(-counts, kind="stable")[: min(_MOST_CUTS, np.count_nonzero(counts))]:
        yield _Cut(~found[:, column], every_column, emptied)


def _header(cells: pd.DataFrame) -> "pd.Series[str]":
    """The first row that is as full as any, but for the name of an index."""
    if cells.empty:
        return pd.Series("", index=cells.columns, dtype=STRING)
    filled = (cells.iloc[:_HEAD, 1:] != "").sum(axis=1).to_numpy()
    return cells.iloc[int(filled.argmax())]


def _open(content: bytes, name: str, encoding: str | None) -> _Opened:
    suffix = PurePath(name).suffix.lower()
    if suffix in (".parquet", ".pq"):
        return _open_parquet(content)
    if suffix in (".xlsx", ".xlsm"):
        return _open_workbook(content)
    return _open_text(decode(content, encoding).replace("\ufeff", ""))


def _cells(rows: _Rows) -> pd.DataFrame:
    frame = pd.DataFrame(rows, dtype=object)
    return frame.map(lambda cell: "" if cell is None else (cell_text(cell) or "").strip())


def _open_text(text: str) -> _Opened:
    head = text[:100_000]
    separator = max(",;\t|", key=head.count)
    rows: _Rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))

    def write(cut: dict[str, _Cut]) -> bytes:
        stream = io.StringIO(newline="")
        ending = "\r\n" if "\r" in text else "\n"
        csv.writer(stream, delimiter=separator, lineterminator=ending).writerows(cut[""].of(rows))
        return stream.getvalue().encode()

    columns = dict(enumerate(zip_longest(*rows, fillvalue="")))
    cells = pd.DataFrame(columns, dtype=STRING).apply(lambda column: column.str.strip())
    return {"": cells}, write


def _open_workbook(content: bytes) -> _Opened:
    """Only the cells' values are written back: a comment, or the author of the file, may be the person."""
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets = {sheet.name: sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet}
    rows: dict[str, _Rows] = {
        title: book.get_sheet_by_name(title, load_merged_cells=False).to_python(skip_empty_area=False)
        for title in sheets
    }

    def write(cut: dict[str, _Cut]) -> bytes:
        with workbook(sink := io.BytesIO()) as new:
            # A workbook shows its first sheet, even if that is hidden.
            for title in sorted(cut, key=lambda title: sheets[title].visible != SheetVisibleEnum.Visible):
                sheet = new.add_worksheet(title)
                if sheets[title].visible != SheetVisibleEnum.Visible:
                    sheet.hide()
                for row, cells in enumerate(cut[title].of(rows[title])):
                    for column, cell in enumerate(cells):
                        if isinstance(cell, int | float):
                            sheet.write(row, column, cell)
                        elif cell:
                            sheet.write_string(row, column, cell_text(cell))
        return sink.getvalue()

    return {title: _cells(own) for title, own in rows.items()}, write


def _open_parquet(content: bytes) -> _Opened:
    table = pq.read_table(pa.BufferReader(content))
    # A dictionary would keep the id after its last row has gone.
    columns = [c.cast(c.type.value_type) if pa.types.is_dictionary(c.type) else c for c in table.columns]
    names, metadata = table.column_names, dict(table.schema.metadata or {})

    def write(cut: dict[str, _Cut]) -> bytes:
        own = cut[""]
        kept = {
            name: pc.if_else(own.emptied[1:, place], None, column) if own.emptied[1:, place].any() else column
            for place, (name, column) in enumerate(zip(names, columns, strict=True))
            if own.columns[place]
        }
        if not own.columns.all():  # pandas lists the columns' names there.
            metadata.pop(b"pandas", None)
        pq.write_table(
            pa.table(kept, metadata=metadata).filter(own.rows[1:]), sink := pa.BufferOutputStream()
        )
        return bytes(sink.getvalue())

    cells = {
        place: pa.chunked_array([[name], *_as_text(column).chunks], pa.string()).to_pandas()
        for place, (name, column) in enumerate(zip(names, columns, strict=True))
    }
    return {"": pd.DataFrame(cells).fillna("")}, write


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    with suppress(pa.ArrowException):
        return column.cast(pa.string())
    texts = [None if cell is None else str(cell) for cell in column.to_pylist()]
    return pa.chunked_array([texts], pa.string())


def _json_cuts(text: str, ids: Ids) -> Iterator[bytes]:
    """Cut the entries whose key is an id, or the listed objects that have an id at some path of keys."""
    try:
        whole, is_lines = json.loads(text), False
    except ValueError:
        whole, is_lines = [json.loads(line) for line in text.split("\n") if line.strip()], True
    paths = Counter(_paths_of(whole, ids, ()))
    likeliest = sorted(paths, key=lambda path: (not _NAMES_WORKER.search(" ".join(path)), -paths[path]))
    for path in [*likeliest[:_MOST_CUTS], None]:
        kept = _json_without(whole, ids, path, ())
        yield "".join(f"{json.dumps(each)}\n" for each in (kept if is_lines else [kept])).encode()


def _is_id(value: object, ids: Collection[str]) -> bool:
    return isinstance(value, str | int) and str(value).strip() in ids


def _paths_of(value: Any, ids: Ids, path: _JsonPath) -> Iterator[_JsonPath]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _paths_of(inner, ids, (*path, key))
    elif isinstance(value, list):
        for inner in value:
            yield from _paths_of(inner, ids, (*path, "[]"))
    elif _is_id(value, ids.all):
        yield path


def _json_without(value: Any, ids: Ids, cut: _JsonPath | None, path: _JsonPath) -> Any:
    if isinstance(value, dict):
        keys = ids.distinctive if cut else ids.all
        return {
            key: _json_without(inner, ids, cut, (*path, key))
            for key, inner in value.items()
            if key not in keys
        }
    if isinstance(value, list):
        path = (*path, "[]")
        if cut and cut[: len(path)] == path and "[]" not in cut[len(path) :]:
            value = [inner for inner in value if cut not in _paths_of(inner, ids, path)]
        return [_json_without(inner, ids, cut, path) for inner in value]
    return None if _is_id(value, ids.distinctive) else value


def _texts(content: bytes, encoding: str | None) -> Iterator[str]:
    """All the text in a file, also that which it holds compressed."""
    with suppress(zipfile.BadZipFile, pa.ArrowException, OSError):
        if content.startswith(b"PK\x03\x04"):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                for member in archive.namelist():
                    yield from _texts(archive.read(member), None)
            return
        if content.startswith(b"PAR1"):
            table = pq.read_table(pa.BufferReader(content))
            yield "\n".join(table.column_names)
            for column in table.columns:
                if not pa.types.is_primitive(column.type):
                    yield "\n".join(filter(None, _as_text(column).unique().to_pylist()))
            return
    try:
        yield decode(content, encoding)
    except InputError:
        yield content.decode(errors="replace")
