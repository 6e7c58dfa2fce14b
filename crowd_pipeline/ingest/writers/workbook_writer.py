"""Write xlsx workbooks in which text stays text."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

import pandas as pd

from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest.tables.cells import verbatim

_MAX_ROWS = 2**20 - 1
_MAX_COLUMNS = 2**14
_MAX_CHARACTERS = 2**15 - 1
_WIDTHS = (10, 60)


def table_workbook(frame: pd.DataFrame) -> bytes:
    sink = io.BytesIO()
    with workbook(sink) as book:
        add_sheet(book, "table", frame)
    return sink.getvalue()


@contextmanager
def workbook(sink: io.BytesIO) -> Iterator[Any]:
    from xlsxwriter import Workbook

    book = Workbook(sink, {"in_memory": True, "use_zip64": True})
    yield book
    book.close()


def add_sheet(book: Any, name: str, frame: pd.DataFrame) -> Any:
    """Add the frame under a frozen header. Text columns stay text when a person types in them."""
    if len(frame) > _MAX_ROWS or frame.shape[1] > _MAX_COLUMNS:
        raise InputError(
            f"A sheet holds {_MAX_ROWS:,} rows of {_MAX_COLUMNS:,} columns, and this table has "
            f"{len(frame):,} of {frame.shape[1]:,}. Write it as .csv or .parquet."
        )
    sheet = book.add_worksheet(name)
    sheet.freeze_panes(1, 0)
    bold, as_text = book.add_format({"bold": True, "num_format": "@"}), book.add_format({"num_format": "@"})
    for place, (title, column) in enumerate(frame.items()):
        _write_text(sheet, 0, place, str(title), bold)
        if _fit_number_cells(column):
            sheet.set_column(place, place, max(_WIDTHS[0], len(str(title)) + 2))
            for row, number in enumerate(column.to_numpy(float, na_value=math.nan).tolist(), 1):
                if math.isfinite(number):
                    sheet.write_number(row, place, number)
            continue
        texts = verbatim(column).fillna("").tolist()
        longest = max(map(_utf16_length, [str(title), *texts]))
        if longest > _MAX_CHARACTERS:
            raise InputError(
                f"Column {title!r} has a text of {longest:,} characters (an emoji counts twice), and a cell "
                f"holds {_MAX_CHARACTERS:,}. Write the table as .csv or .parquet."
            )
        sheet.set_column(place, place, min(max(_WIDTHS[0], longest + 2), _WIDTHS[1]), as_text)
        for row, text in enumerate(texts, 1):
            if text:
                _write_text(sheet, row, place, text, as_text)
    return sheet


def _fit_number_cells(column: "pd.Series[Any]") -> bool:
    """A spreadsheet keeps 15 digits of a number, which is too few for some ids and some decimals."""
    if pd.api.types.infer_dtype(column) == "decimal":
        return all(Decimal(f"{float(value):.15g}") == value for value in column.dropna())
    return column.dtype.kind == "f" or (column.dtype.kind in "iu" and not (column.abs() >= 10**15).any())


def _utf16_length(text: str) -> int:
    """The length as Excel counts it. XlsxWriter counts code points, and lets too long a cell through."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would copy this into the file as its own markup. In pieces, it is escaped.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], style)
    else:
        sheet.write_string(row, column, text, style)
