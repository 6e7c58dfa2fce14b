"""Cells as text, and the escaping that keeps a spreadsheet from running a CSV cell as a formula."""

import json
from datetime import date, datetime, time
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crowd_pipeline.dtypes import STRING

Texts: TypeAlias = "pd.Series[str]"

NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"


def cell_text(value: object) -> str | None:
    """A value of a spreadsheet or of JSON as a person would have typed it."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        # Past 2**53 the last digits are made up, and must not pass for an id's.
        exact = value.is_integer() and abs(value) < 2**53
        return None if value != value else str(int(value) if exact else value)
    if isinstance(value, datetime | date | time):
        return value.isoformat()
    if isinstance(value, list | tuple | dict | np.ndarray):
        return json.dumps(value, ensure_ascii=False, default=_plain)
    return str(value)


def _plain(value: object) -> object:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def verbatim(column: "pd.Series[Any]") -> Texts:
    """A column of any type as text."""
    if isinstance(column.dtype, pd.StringDtype) or column.dtype.kind in "iu":
        return column.astype(STRING)
    if column.dtype == object:
        texts = [cell_text(value) for value in column.where(column.notna(), None).tolist()]
        return pd.Series(texts, index=column.index, dtype=STRING, name=column.name)
    codes, values = column.factorize()
    distinct = pd.array([cell_text(value) for value in values.tolist()], dtype=STRING)
    return pd.Series(distinct.take(codes, allow_fill=True), index=column.index, name=column.name)


def to_text(column: "pd.Series[Any]") -> Texts:
    """A column as text with no white space around it. Blank cells are missing."""
    cells = trim(pa.array(verbatim(column)))
    return pd.Series(pd.array(cells, dtype=STRING), index=column.index, name=column.name)


def are_numbers(column: "pd.Series[Any]") -> bool:
    """Whether most of its first values are numbers, also with a unit such as `%` or `$`."""
    start = to_text(column.dropna().iloc[:500])
    return bool(start.str.fullmatch(rf"\W?{NUMBER}\W*").sum() > len(start) / 2)


def is_text(column: "pd.Series[Any]") -> bool:
    """Whether all its values are text, as strings or as the categories of a categorical."""
    values = column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else column
    return pd.api.types.infer_dtype(values) == "string"


def contains(cells: Texts, pattern: str) -> "pd.Series[bool]":
    """`cells.str.contains` for a pattern with Unicode classes, which pandas 2 refuses."""
    found = pc.match_substring_regex(pa.array(cells), pattern).fill_null(False)
    return pd.Series(np.asarray(found, dtype=bool), index=cells.index)


def trim(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    chunks = cells.chunks if isinstance(cells, pa.ChunkedArray) else [cells]
    # Ids are mostly printable ASCII, which their bytes show far sooner than trimming would.
    if any(
        np.frombuffer(chunk.buffers()[2] or b"", np.int8).min(initial=127) <= ord(" ") for chunk in chunks
    ):
        cells = pc.utf8_trim_whitespace(cells)
    blank = pc.equal(pc.binary_length(cells), 0)
    return pc.if_else(blank, None, cells) if pc.any(blank).as_py() else cells


def escape(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(_is_formula(cells), pc.utf8_replace_slice(cells, 0, 0, "'"), cells)


def unescape(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    marked = pc.starts_with(cells, "'")
    if not pc.any(marked).as_py():
        return cells
    rest = pc.utf8_slice_codeunits(cells, 1)
    return pc.if_else(pc.and_(marked, _is_formula(rest)), rest, cells)


def _is_formula(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    # Text that only looks escaped is escaped again, or reading it back would take its apostrophe.
    starts = pc.match_substring_regex(cells, r"^'*[=+\-@]")
    return pc.and_not(starts, pc.match_substring_regex(cells, f"^{NUMBER}$"))
