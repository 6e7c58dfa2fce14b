"""Open a file once, and look in it for a table."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from statistics import median_high
from typing import Self

import pandas as pd

from crowd_pipeline.errors import InputError, count, some
from crowd_pipeline.ingest.tables.delimited import text_grids
from crowd_pipeline.ingest.tables.files import FilePath
from crowd_pipeline.ingest.tables.grid import Accepts, Grid, first_row, keys_of, under_header, without_gaps
from crowd_pipeline.ingest.tables.records import folder_table, json_table, numbered_files, parquet_table
from crowd_pipeline.ingest.tables.table import FileTable
from crowd_pipeline.ingest.tables.workbook import sheet_grids

PARQUET_SUFFIXES = (".parquet", ".pq")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_UNREAD = {
    **dict.fromkeys((".xls", ".xlsb", ".ods", ".numbers"), "Save it as xlsx or CSV."),
    **dict.fromkeys((".zip", ".gz", ".bz2", ".xz", ".zst"), "Unpack it."),
}


class Source:
    """A file of any supported type. The separator, the sheet and the header row are those that show the
    columns which the caller is looking for."""

    notes: Sequence[str] = ()
    """What of the file was left out."""

    def __init__(self, path: FilePath, encoding: str | None = None) -> None:
        self.path, self.name = path, path.name
        self._encoding, self._suffix = encoding, path.suffix.lower()
        self._is_workbook = self._suffix in (".xlsx", ".xlsm")
        if self._suffix in _UNREAD:
            raise InputError(f"{self._suffix} files are not read. {_UNREAD[self._suffix]}")

    @cached_property
    def records(self) -> FileTable | None:
        """The table, if the file is of a type that names its own columns."""
        if self._suffix in PARQUET_SUFFIXES:
            return parquet_table(self.path)
        if self._suffix in _JSON_SUFFIXES:
            return json_table(self.path, self._encoding)
        if not self._suffix and (files := numbered_files(self.path)):
            return folder_table(files, self._encoding)
        return None

    @cached_property
    def _grids(self) -> list[Grid]:
        if self.records is not None:
            return []
        return sheet_grids(self.path) if self._is_workbook else text_grids(self.path, self._encoding)

    @property
    def sheets(self) -> list[Grid]:
        """A workbook's visible sheets. Any other file has none."""
        return self._grids if self._is_workbook else []

    def with_sheets(self, sheets: list[Grid], name: str, notes: Sequence[str] = ()) -> Self:
        """The workbook as if it had only these sheets, and this name."""
        part = copy(self)
        part._grids, part.name, part.notes = sheets, name, notes
        part.path = self.path if name == self.name else Path(name)
        return part

    def each_sheet(self) -> list[Self]:
        """Each sheet that is not empty, as a file of its name."""
        return [self.with_sheets([sheet], sheet.name) for sheet in self.sheets if _widths(sheet)]

    def table(self, accepts: Accepts) -> FileTable | None:
        """The table under the first row that `accepts` takes for a header."""
        table = self._table(accepts)
        return None if table is None else replace(_with_rows(table), path=self.path)

    def _table(self, accepts: Accepts) -> FileTable | None:
        if self.records is not None:
            return self.records if accepts(keys_of(self.records.columns)) else None
        # A sentence split at its spaces may hold any word, so there only a first row can be a header.
        found = [
            (row, grid)
            for grid in self._grids
            if (row := grid.header_row(accepts)) and (grid.name != " " or (row == 1 and grid is self._even()))
        ]
        if not found:
            return None
        if self._is_workbook:
            _require_one_sheet([grid for _, grid in found])
        row, grid = min(found, key=lambda entry: (entry[0], -len(entry[1].head[entry[0] - 1])))
        known = keys_of(grid.head[row - 1])
        cells = grid.cells(True)
        return under_header(cells, row, lambda keys: accepts(keys) and len(keys & known) > len(keys) / 2)

    def cells(self, empty_lines: bool = True) -> pd.DataFrame:
        """Every row, for a file whose columns have no names that we know."""
        if self.records is not None:
            raise InputError("This format is read from text files and xlsx alone. Check --format.")
        if self._is_workbook:
            _require_one_sheet([grid for grid in self._grids if _usual_width(grid) > 1])
        grid = self._even()
        if grid is None:
            raise InputError("It holds no rows of two or more cells. Give a table, such as CSV or xlsx.")
        return grid.cells(empty_lines)

    def headerless(self, *names: str) -> FileTable:
        """A table with no header, whose columns are these."""
        cells = without_gaps(self.cells()).dropna(axis=1, how="all")
        if cells.shape[1] != len(names):
            raise InputError(
                f"It has {count(cells.shape[1], 'column')}, and should have {len(names)}: {', '.join(names)}."
            )
        return FileTable(cells.set_axis(list(names), axis=1), is_text=True)

    def any_table(self) -> FileTable:
        """The table under the first row that is as full as any."""
        if self.records is not None:
            return self.records
        cells = without_gaps(self.cells())
        filled = cells.notna().sum(axis=1)
        # The one name that may be absent is that of a leading index column.
        may_lack = cells.dropna(axis=1, how="all").iloc[:, :1].isna().sum(axis=1)
        row = first_row(filled + may_lack == (filled + may_lack).max())
        return _with_rows(under_header(cells, row, keys_of(cells.loc[row]).__eq__))

    def columns(self) -> list[str]:
        """For messages: the cells of the first row that is as full as any."""
        if self.records is not None and self.records.columns:
            return self.records.columns
        grids = [even] if (even := self._even()) else self._grids[:1]
        rows = [_names_in(row) for grid in grids for row in grid.head]
        if any("\0" in cell for row in rows for cell in row):
            raise InputError(
                "It is not text: it holds NUL characters. Remove them, or end its name as its type does, "
                "such as .xlsx or .parquet."
            )
        if not any(rows):
            raise InputError("It has no rows. Save or export it again.")
        return max(rows, key=len)

    def head(self) -> list[list[str]]:
        """The first rows of a text file or a sheet."""
        return grid.head if (grid := self._even()) else []

    def describe(self) -> str:
        """What the file has in place of the columns that were looked for."""
        return f"Its columns are {some(self.columns(), 20)}."

    def _even(self) -> Grid | None:
        """The first separator that splits every row alike, or else the first that splits most rows."""
        splitting = [grid for grid in self._grids if _usual_width(grid) > 1]
        alike = [grid for grid in splitting if grid.name != " " and len(set(_widths(grid))) == 1]
        return next(iter(splitting if self._is_workbook else alike + splitting), None)


class Records(Source):
    """A table that is already in memory. A DataFrame's name is empty."""

    def __init__(self, path: FilePath, table: FileTable) -> None:
        self.path, self.name, self.records, self._is_workbook = path, path.name, table, False


def _names_in(row: list[str]) -> list[str]:
    """pandas leaves the index's name empty, and that row is the header all the same."""
    names = [cell.strip() for cell in row if cell.strip()]
    return ["(no name)", *names] if len(names) > 1 and not row[0].strip() else names


def _with_rows(table: FileTable) -> FileTable:
    if table.frame.empty:
        raise InputError("It has a header and no rows. Save or export it again.")
    return table


def _widths(grid: Grid) -> list[int]:
    return [len(row) for row in grid.head if any(map(str.strip, row))]


def _usual_width(grid: Grid) -> int:
    return median_high(_widths(grid) or [0])


def _require_one_sheet(sheets: list[Grid]) -> None:
    if len(sheets) > 1:
        raise InputError(
            f"The sheets {some(sheet.name for sheet in sheets)} each hold a table. "
            "Save each as a file of its own, or hide the sheets that are not wanted."
        )
