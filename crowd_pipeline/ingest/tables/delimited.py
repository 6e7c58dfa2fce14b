"""CSV and its kin."""

import csv
import io
import re
from contextlib import suppress
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest.tables import limits
from crowd_pipeline.ingest.tables.cells import trim, unescape
from crowd_pipeline.ingest.tables.files import FilePath, read_text
from crowd_pipeline.ingest.tables.grid import HEAD_ROWS, Grid, too_many_cells

_DOUBLE_COLON = "\x1f"
"""Stands in for `::`, as the parsers split at one character."""
# The comma and the space come late, because they also occur inside numbers and names.
SEPARATORS = f"\t;,|{_DOUBLE_COLON} "
_HEAD_CHARACTERS = 2**21
_BLOCK_BYTES = 2**24
_LAST_LINE = "end"


def text_grids(path: FilePath, encoding: str | None = None) -> list[Grid]:
    """The file split at each separator."""
    # A quote that is never closed swallows the rest of the file in silence. This line shows whether one did.
    text = read_text(path, encoding)
    start = text[:_HEAD_CHARACTERS]
    text += _LAST_LINE if text.endswith(("\n", "\r")) else f"\n{_LAST_LINE}"
    data = text.encode()
    grids = []
    for separator in SEPARATORS:
        head = _head(start.replace("::", separator) if separator == _DOUBLE_COLON else start, separator)
        corner = f'""{separator}' if _has_row_names(head, separator != "," or start[:1] == '"') else ""
        head = [["", *head[0]], *head[1:]] if corner else head
        width = max([1, *map(len, head)])
        grids.append(Grid(separator, head, partial(_cells, corner, data, separator, width)))
    return grids


def _has_row_names(head: list[list[str]], may_be_from_r: bool) -> bool:
    """R's `write.table` starts each row with its name, and leaves that column out of the header."""
    header, *rows = [row for row in head if row] or [[]]
    if not may_be_from_r or len(header) < 2 or len(rows) < 2 or {*map(len, rows)} != {len(header) + 1}:
        return False
    are_names = header == head[0] and not any(name in row[1:] for row in rows for name in header)
    return are_names and len({row[0] for row in rows}) == len(rows) and any(row[-1] for row in rows)


def _head(start: str, separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    # A cell too long for the csv module ends the search for the header, but not the file.
    with suppress(csv.Error):
        lines = io.StringIO(start, newline="")
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator == " ")
        rows.extend(islice(reader, HEAD_ROWS))
    return rows


def _cells(corner: str, data: bytes, separator: str, width: int, empty_lines: bool) -> pd.DataFrame:
    data = corner.encode() + (data.replace(b"::", separator.encode()) if separator == _DOUBLE_COLON else data)
    limits.check_shape(data.count(b"\n") or data.count(b"\r"), width)
    if not empty_lines:
        data = b"\n".join(line for line in data.splitlines() if line.strip(b" "))
    if separator == " ":
        data = re.sub(rb"(?<![^\r\n ]) +| +(?![^\r\n])", b"", data)
    columns = _padded(data + separator.encode() * (width - 1), separator, width).columns
    if separator == _DOUBLE_COLON:
        columns = [pc.replace_substring(column, separator, "::") for column in columns]
    # Each raw column is let go as soon as its clean copy is made.
    cells = {number: pd.array(unescape(trim(columns.pop(0)[:-1])), dtype=STRING) for number in range(width)}
    return pd.DataFrame(cells, index=pd.RangeIndex(1, len(cells[0]) + 1), copy=False)


def _padded(data: bytes, separator: str, width: int) -> pa.Table:
    """Every row, with empty cells at the end of a short one. Arrow does this itself only from version 27."""
    table, short = _parse(data, separator, width)
    rows = len(table) + len(short)
    if rows in short or table[0][-1].as_py() != _LAST_LINE:
        raise InputError(f'Row {rows} opens a quote (") that is never closed. Close or remove it.')
    if not short:
        return table
    padded, _ = _parse("\n".join(short.values()).encode(), separator, width)
    places = np.fromiter(short, int) - 1
    order = np.append(np.delete(np.arange(rows), places), places).argsort(kind="stable")
    return pa.concat_tables([table, padded]).take(order)


def _parse(data: bytes, separator: str, width: int) -> tuple[pa.Table, dict[int, str]]:
    """The full rows, and by its number the text of each short one, with the separators that it lacks."""
    names, short = [str(number) for number in range(width)], {}

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        short[row.number] = row.text + separator * (width - row.actual_columns)
        return "skip" if row.actual_columns < width else "error"

    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(data),
            # Only on one thread does Arrow know the number of a bad row.
            arrow_csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES, use_threads=False),
            arrow_csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
        )
    except pa.ArrowInvalid as error:
        if row := re.search(r"Row #(\d+): Expected", str(error)):
            raise too_many_cells(row[1]) from None
        raise InputError(
            f'A row is over the limit of {_BLOCK_BYTES >> 20} MB. Look for a quote (") that is never closed.'
        ) from None
    return table, short
