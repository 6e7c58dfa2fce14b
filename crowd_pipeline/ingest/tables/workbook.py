"""Spreadsheets in the xlsx format."""

import io
import re
import zipfile
import zlib
from functools import partial
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest.tables import limits
from crowd_pipeline.ingest.tables.cells import cell_text, to_text
from crowd_pipeline.ingest.tables.files import FilePath, read_bytes, unreadable_as
from crowd_pipeline.ingest.tables.grid import HEAD_ROWS, Grid


def sheet_grids(path: FilePath) -> list[Grid]:
    """The visible sheets."""
    data = read_bytes(path)
    damaged = CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError
    with unreadable_as("xlsx workbook", "Save it again as xlsx, with no password.", *damaged):
        _check_unpacked_size(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [
            book.get_sheet_by_name(sheet.name, load_merged_cells=True)
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        ]
    return [Grid(sheet.name, _head(sheet), partial(_cells, sheet)) for sheet in sheets]


def _check_unpacked_size(data: bytes) -> None:
    """A sheet is held as a full rectangle, so one stray cell in a far corner could take all the memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        limits.check_size(sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            with archive.open(name) as member:
                corner = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', member.read(4096))
            if corner:
                width = sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1]))
                if width * int(corner[2]) > limits.MAX_SHEET_CELLS:
                    raise InputError(
                        f"A sheet reaches cell {(corner[1] + corner[2]).decode()}, and the limit is "
                        f"{limits.MAX_SHEET_CELLS:,} cells. Delete the rows and columns outside the table."
                    )


def _head(sheet: CalamineSheet) -> list[list[str]]:
    rows = sheet.to_python(skip_empty_area=False, nrows=HEAD_ROWS)
    return [[cell_text(value) or "" for value in row] for row in rows]


def _cells(sheet: CalamineSheet, empty_lines: bool) -> pd.DataFrame:
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    # A cell that is merged downwards shows its value beside every row.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return pd.DataFrame(rows, index=pd.RangeIndex(1, len(rows) + 1), dtype=object).apply(to_text)
