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
from pyarrow import csv as arrow_csv

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest.tables import limits
from crowd_pipeline.ingest.tables.cells import trim, unescape
from crowd_pipeline.ingest.tables.files import FilePath, read_text
from crowd_pipeline.ingest.tables.grid import HEAD_ROWS, Grid, too_many_cells

# The comma and the space come late, because they also occur inside numbers and names.
SEPARATORS = "\t;,| "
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
    heads = {separator: _head(start, separator) for separator in SEPARATORS}
    return [
        Grid(separator, head, partial(_cells, data, separator, max([1, *map(len, head)])))
        for separator, head in heads.items()
    ]


def _head(start: str, separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    # A cell too long for the csv module ends the search for the header, but not the file.
    with suppress(csv.Error):
        reader = csv.reader(
            io.StringIO(start, newline=""), delimiter=separator, skipinitialspace=separator == " "
        )
        rows.extend(islice(reader, HEAD_ROWS))
    return rows


def _cells(data: bytes, separator: str, width: int, empty_lines: bool) -> pd.DataFrame:
    limits.check_shape(data.count(b"\n") or data.count(b"\r"), width)
    if not empty_lines:
        data = b"\n".join(line for line in data.splitlines() if line.strip(b" "))
    if separator == " ":
        data = re.sub(rb"(?<![^\r\n ]) +| +(?![^\r\n])", b"", data)
    columns = _padded(data + separator.encode() * (width - 1), separator, width).columns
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
