"""Cells as the values that they spell. Given a notation, no cell affects how another is read."""

from contextlib import suppress
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crowd_pipeline.arrays import Floats
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.numbers import parse_numbers
from crowd_pipeline.ingest.tables.dates import date_readings

# What pandas reads as missing, so that its frames and ours agree, and ARFF's question mark.
_GAPS = pa.array(
    [
        *("", "#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN", "<NA>"),
        *("N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null", "?", "NaT"),
    ],
    pa.large_string(),
)
_BOOLEANS = pa.array(["false", "true"], pa.large_string())

Notation = Literal["", "decimal comma", "true or false", "duration", "month first", "day first"]
_OPPOSITES: dict[Notation, str] = {"month first": "13/01/2000", "day first": "01/13/2000"}
"""A date that each order cannot explain."""


def strings(column: "pd.Series[Any]") -> pa.Array:
    """The cells without surrounding spaces, and null for each that stands for a gap."""
    text = pa.chunked_array(pa.array(column.astype(STRING), pa.large_string())).combine_chunks()
    text = pc.utf8_trim_whitespace(text)
    gap = pc.is_in(text, _GAPS)
    return pc.if_else(gap, None, text) if gap.true_count else text


def levels(column: "pd.Series[Any]") -> pa.Array:
    """A category's cells. `3.0` is the level `3`, since one gap makes pandas read whole numbers as floats."""
    text = strings(column)
    return (
        pc.replace_substring_regex(text, r"^(-?\d+)\.0$", r"\1")
        if pc.ends_with(text, ".0").true_count
        else text
    )


def numbers(column: "pd.Series[Any]", notation: Notation) -> Floats:
    """The finite number in each cell, or NaN. Text may be formatted: `$1,200.50`, `1.200,5`, `45%`."""
    if column.dtype.kind in "biuf":
        # Widening every column of a large table at once would double it.
        return finite(
            column.to_numpy(np.float32 if column.dtype == np.float32 else np.float64, na_value=np.nan)
        )
    if notation == "duration":
        return (
            pd.to_timedelta(column, errors="coerce").dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
        )
    text = strings(column)
    if notation == "true or false":
        truth = pc.index_in(pc.utf8_lower(text), _BOOLEANS).to_numpy(zero_copy_only=False)
        values = np.where(np.isnan(truth), _numbers(text, "."), truth)
    else:
        usual, other = ",." if notation == "decimal comma" else ".,"
        values = _numbers(text, usual)
        if np.isnan(values).sum() > text.null_count:
            values = np.where(np.isnan(values), _numbers(text, other), values)
    # A column of objects may hold numbers beside text, and the float 1.234 has no thousands mark.
    if column.dtype == object and notation == "decimal comma":
        values = np.where([isinstance(cell, float) for cell in column], _numbers(text, "."), values)
    return finite(values)


def finite(values: Floats) -> Floats:
    """The values, with NaN for an infinity."""
    infinite = np.isinf(values)
    return np.where(infinite, np.nan, values) if infinite.any() else values


def number_notation(text: pa.Array) -> Notation:
    """Whether a decimal comma explains more of the cells than a point does."""
    unread = np.isnan(_numbers(text, ".")).sum()
    return (
        "decimal comma" if unread > text.null_count and np.isnan(_numbers(text, ",")).sum() < unread else ""
    )


def _numbers(text: pa.Array, decimal_mark: str) -> Floats:
    if decimal_mark == ".":
        with suppress(pa.ArrowInvalid):
            return np.asarray(text.cast(pa.float64()).to_numpy(zero_copy_only=False))
    # `parse_numbers` takes the mark that most cells show, so the examples outnumber the cells.
    examples = pa.repeat(pa.scalar(f"0{decimal_mark}5", text.type), len(text) + 1)
    return parse_numbers(pa.concat_arrays([text, examples]))[: len(text)]


def seconds(name: str, column: "pd.Series[Any]", notation: Notation) -> Floats:
    """Dates and times as seconds since 1970, or NaN. A time without a zone is taken as UTC."""
    if column.dtype.kind == "M":
        return _since_1970(pd.to_datetime(column, utc=True))
    text = strings(column)
    month_first, day_first = _both_orders(text)
    if not notation and (differs := np.abs(month_first - day_first) > 0).any():
        raise InputError(
            f"In column {name!r}, {some(text.filter(differs), 1)} could have the day or the month first. "
            "Write the dates with the year first: 2024-03-14."
        )
    return day_first if notation == "day first" else month_first


def date_share(text: pa.Array) -> float:
    """The share of cells that are dates."""
    return float(date_readings(text.to_pandas().astype(STRING))[0].notna().mean())


def date_notation(text: pa.Array) -> Notation:
    """The order of day and month, if it matters. Where no cell shows it, the month is first."""
    distinct = pc.unique(text).drop_null()
    month_first, day_first = _both_orders(distinct)
    readings = date_readings(distinct.to_pandas().astype(STRING))
    if not np.array_equal(month_first, day_first, equal_nan=True):
        shown = _since_1970(readings[0])
        return "month first" if np.array_equal(shown, month_first, equal_nan=True) else "day first"
    # Every day is past the 12th, or the year is first. In the former case a cell that shows the other order
    # gives a second reading.
    for notation, opposite in _OPPOSITES.items():
        if len(date_readings(pd.Series([*distinct[:100].to_pylist(), opposite], dtype=STRING))) == 2:
            return notation
    return ""


def _both_orders(text: pa.Array) -> tuple[Floats, Floats]:
    """Each cell with the month first if it can be, and with the day first if it can be."""
    # With an example of each order among the cells, `date_readings` gives both readings.
    examples = pa.array(list(_OPPOSITES.values()), text.type)
    month_first, day_first = date_readings(pa.concat_arrays([examples, text]).to_pandas().astype(STRING))
    return _since_1970(month_first)[2:], _since_1970(day_first)[2:]


def _since_1970(times: "pd.Series[pd.Timestamp]") -> Floats:
    since = times - pd.Timestamp(0, unit="s", tz="UTC")
    return since.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)


def vectors(name: str, column: "pd.Series[Any]") -> Floats:
    """A row for each list of numbers, and a row of NaN for each gap."""
    filled = column.notna().to_numpy()
    try:
        rows = np.array(column[filled].tolist(), dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"The column {name!r} must hold lists of numbers, all of one length.") from error
    values = np.full((len(column), rows[0].size if rows.size else 1), np.nan, dtype=np.float32)
    if rows.size:
        values[filled] = rows.reshape(len(rows), -1)
    return values
