"""Rows of cells in which the header has yet to be found: delimited text, or a sheet."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from crowd_pipeline.arrays import Mask
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest.tables.table import FileTable, key, require_distinct

HEAD_ROWS = 100

Accepts = Callable[[set[str]], bool]
"""Whether a row whose cells have these keys is the header."""


@dataclass(frozen=True)
class Grid:
    """One way to see a file: a sheet, or text split at one separator.

    `head` has the first rows. `cells(empty_lines)` gives them all as trimmed text, indexed from 1, with or
    without a text file's empty lines.
    """

    name: str
    head: list[list[str]]
    cells: Callable[[bool], pd.DataFrame]

    def header_row(self, accepts: Accepts) -> int | None:
        rows = enumerate(self.head, 1)
        return next((number for number, row in rows if accepts(keys_of(row))), None)


def without_gaps(cells: pd.DataFrame) -> pd.DataFrame:
    return keep_rows(cells, np.asarray(cells.notna().any(axis=1)))


def keep_rows(frame: pd.DataFrame, kept: Mask) -> pd.DataFrame:
    """`frame[kept]`, which would gather Arrow's strings one by one where this copies them in runs."""
    if kept.all():
        return frame
    columns = {name: column.array[kept] for name, column in frame.items()}
    return pd.DataFrame(columns, index=frame.index[kept], copy=False)


def under_header(cells: pd.DataFrame, row: int, heads_a_part: Accepts) -> FileTable:
    """The table whose header is this row. Where exports were joined, each part is read by its own header."""
    names = cells.loc[[row]].iloc[0].dropna()
    above = cells.loc[: row - 1].iloc[-2:].notna().sum(axis=1)
    if len(above) == 2 and above.min() >= max(2, len(names)):
        raise InputError(
            f"Row {row} looks like the header, but the rows above it look like data. "
            "Move the header to the top, or leave an empty row above it."
        )
    cells = without_gaps(cells.loc[row:])
    suspects = cells[cells[names.index[0]].str.lower().isin(names.str.lower())]
    again = [number for number, *values in suspects.iloc[1:].itertuples() if heads_a_part(keys_of(values))]
    starts = cells.index.searchsorted([row, *again])
    spelling: dict[str, str] = {}
    parts = [_named(cells.iloc[start:end], spelling) for start, end in pairwise([*starts, len(cells)])]
    return FileTable(parts[0] if len(parts) == 1 else pd.concat(parts).astype(STRING), is_text=True)


def _named(part: pd.DataFrame, spelling: dict[str, str]) -> pd.DataFrame:
    """Name a part's columns as the parts before it did. Unnamed ones, such as an index, are left out."""
    header, body = part.iloc[0].dropna(), part.iloc[1:]
    beyond = body.iloc[:, body.columns > header.index[-1]].notna().any(axis=1)
    if beyond.any():
        raise too_many_cells(first_row(beyond))
    known = set(spelling.values())
    names = [name if name in known else spelling.get(key(name), name) for name in header]
    require_distinct(names)
    spelling.update({key(name): name for name in names})
    return body[header.index].set_axis(names, axis=1)


def first_row(found: "pd.Series[bool]") -> int:
    return int(found.index[int(found.argmax())])


def keys_of(cells: Iterable[object]) -> set[str]:
    return {key(cell) for cell in cells if isinstance(cell, str)} - {""}


def too_many_cells(row: object) -> InputError:
    return InputError(
        f"Row {row} has more cells than the header has names. "
        "Name every column, and put quotes around any value that holds the separator."
    )
