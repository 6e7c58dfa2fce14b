"""Numbers as people write them, in either notation: 1,234.5 or 1.234,5."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crowd_pipeline.arrays import Floats
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.tables import NUMBER, FileTable, Texts, contains, to_text

NO_NUMBER = r"(?i)n/?a|nan|null|none|[?.-]|[+-]?inf(?:inity)?|#[a-z/0]+[!?]?"
OTHER_SCALE = (
    "The column 'confidence' was not read, as it is not on a scale from 0 to 1. To weigh the votes by it, "
    "give the chance that each is right, as 0.9 or 90%."
)
_NOTATIONS = {".": ",", ",": "."}
_PLAIN = re.compile(NUMBER)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}\.\d{3}")
_WORD = re.compile(r"[^\W\d]{2}")
_PROBE = 200


def with_numbers(table: FileTable, known_marks: Iterable[str] = ()) -> pd.DataFrame:
    """Each column as floats if it holds numbers, and otherwise as text. Types that the file declares stay.

    `known_marks` are decimal marks that are known from outside the table.
    """
    columns: dict[str, pd.Series[Any]] = {}
    readings: dict[str, dict[str, pd.Series[float]]] = {}
    for name in table.columns:
        columns[name] = table.frame[name]
        if not _is_typed(columns[name]):
            columns[name] = table.text(name)
            readings[name] = _readings(columns[name])
    # A column that reads either way follows the columns that don't.
    shown = {mark for found in readings.values() if len(found) == 1 for mark in found}
    shown = shown or set(known_marks)
    for name, found in readings.items():
        if len(found) == 2 and not found["."].equals(found[","]):
            columns[name] = found[_decimal_mark(columns[name], shown)]
        elif found:
            columns[name] = next(iter(found.values()))
    return pd.DataFrame(columns, index=table.frame.index, copy=False)


def parse_numbers(text: pa.Array) -> Floats:
    """The number in each trimmed cell, or NaN. The decimal mark is the one that explains the most cells."""
    cells = _series(text)
    try:
        return _floats(cells).to_numpy()
    except pa.ArrowInvalid:
        cells = _without_units(cells)
    fits = {mark: _fits(cells, mark) for mark in _NOTATIONS}
    mark = max(fits, key=lambda mark: np.count_nonzero(fits[mark]))
    return _floats(_plain(cells.where(fits[mark]), mark)).to_numpy()


def number_share(text: pa.Array) -> float:
    """The share of cells that are numbers, not counting gaps and placeholders such as `n/a`."""
    cells = _without_placeholders(_series(text)).dropna()
    return np.count_nonzero(~np.isnan(parse_numbers(pa.array(cells)))) / max(len(cells), 1)


def parse_confidence(cells: "pd.Series[Any]") -> "pd.Series[float] | None":
    """Numbers from 0 to 1, also as `0,9` or `90%`. None for another scale, such as 1 to 5 or `high`."""
    if cells.dtype.kind in "iuf":
        values = cells.astype(float)
    else:
        cells = to_text(cells).str.normalize("NFKC")
        cells = cells.mask(cells.str.fullmatch(r"(?i)n/?a|nan|null|none"))
        values = pd.to_numeric(cells.str.rstrip("% ").str.replace(",", "."), errors="coerce").astype(float)
        values = values.mask(cells.str.endswith("%", na=False), values / 100)
    wrong = cells.notna() & ~values.between(0, 1)
    if not wrong.any():
        return values
    if wrong.sum() > values.between(0, 1, inclusive="neither").sum():
        return None
    raise InputError(
        f"The confidence in row {wrong.idxmax()} is {some(cells[wrong][:1])}. "
        "Give numbers from 0 to 1, or rename the column."
    )


def _series(text: pa.Array) -> Texts:
    return pd.Series(pd.array(text, dtype=STRING))


def _is_typed(column: "pd.Series[Any]") -> bool:
    if column.dtype == object:
        # An embedding, in Parquet or JSON.
        return any(isinstance(value, list | np.ndarray) for value in column.dropna().iloc[:1])
    return not isinstance(column.dtype, pd.StringDtype)


def _readings(cells: Texts) -> "dict[str, pd.Series[float]]":
    """The column's numbers, under each decimal mark that explains all of its cells."""
    # Nearly all columns are plain numbers or plain text, which their first cells show at little cost.
    start = [cell for cell in cells.iloc[:_PROBE].tolist() if isinstance(cell, str)]
    if all(map(_PLAIN.fullmatch, start)):
        with suppress(pa.ArrowInvalid):
            plain = _floats(cells)
            if any("." in cell and not _THOUSANDS.fullmatch(cell) for cell in start):
                return {".": plain}
            if not cells.str.contains(".", regex=False).any():
                return {".": plain, ",": plain}
    elif sum(bool(_WORD.search(cell)) and not re.fullmatch(NO_NUMBER, cell) for cell in start) > _PROBE / 2:
        return {}
    typed = _without_placeholders(cells)
    cells = _without_units(typed)
    fits = {mark: _fits(cells, mark) for mark in _NOTATIONS}
    found = {mark: _floats(_plain(cells, mark)) for mark, fit in fits.items() if fit.all()}
    if not found:
        _refuse_stray_text(typed, max(fits.values(), key=np.count_nonzero))
    return found


def _without_placeholders(cells: Texts) -> Texts:
    """Missing where a cell says that there is no number: `n/a`, a dash, or a spreadsheet's error value."""
    return cells.mask(cells.str.fullmatch(NO_NUMBER))


def _without_units(cells: Texts) -> Texts:
    if cells.str.contains(r"[^ -~]").any():
        cells = cells.str.normalize("NFKC").str.replace("\u2212", "-")
    if contains(cells, r"[\p{Sc}%)]|-$").any():
        # A spreadsheet saves a cell as it is shown: $12, 12%, and for a loss (12) or 12-.
        cells = cells.str.replace(r" ?[\p{Sc}%] ?", "", regex=True)
        cells = cells.str.replace(r"^(?:\((.*)\)|(.*)-)$", r"-\1\2", regex=True)
    return cells


def _fits(cells: Texts, mark: str) -> "pd.Series[bool]":
    grouped = rf"[+-]?[1-9]\d{{0,2}}(?:[{_NOTATIONS[mark]} ']\d{{3}})+(?:[{mark}]\d*)?"
    return cells.isna() | cells.str.fullmatch(f"(?:{NUMBER.replace('.', mark)}|{grouped})")


def _plain(cells: Texts, mark: str) -> Texts:
    return cells.str.replace(f"[{_NOTATIONS[mark]} ']", "", regex=True).str.replace(mark, ".")


def _floats(cells: Texts) -> "pd.Series[float]":
    values = pc.cast(pa.array(cells), pa.float64()).to_numpy(zero_copy_only=False)
    return pd.Series(np.where(np.isfinite(values), values, np.nan), index=cells.index)


def _decimal_mark(cells: Texts, shown: set[str]) -> str:
    if len(shown) == 1:
        return next(iter(shown))
    with_comma = cells[cells.str.contains(",")]
    if with_comma.str.contains("[$£¥]").all():  # Where these are the money, a comma marks thousands.
        return "."
    raise InputError(
        f"In column {cells.name!r}, the comma of {some(with_comma[:1])} (row {with_comma.index[0]}) could "
        "mark decimals or thousands. Save the numbers with a decimal point and no thousands mark."
    )


def _refuse_stray_text(cells: Texts, fits: "pd.Series[bool]") -> None:
    """A slip must not turn a measurement into text. Whole numbers beside words may well be codes."""
    stray = cells[~fits]
    if len(stray) <= 0.1 * cells.count() and cells[fits].str.contains("[.,]").any():
        raise InputError(
            f"Column {cells.name!r} holds numbers, but also {some(stray.unique())} (first in row "
            f"{stray.index[0]}). Correct or empty those cells."
        )
