"""Files that name their own columns: Parquet, JSON and JSON Lines."""

from collections import Counter
from contextlib import suppress
from typing import Any

import pandas as pd
import pyarrow as pa
from pydantic_core import from_json

from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest.tables import limits
from crowd_pipeline.ingest.tables.files import FilePath, read_bytes, read_text, unreadable_as
from crowd_pipeline.ingest.tables.table import FileTable, require_distinct


def parquet_table(path: FilePath) -> FileTable:
    return _numbered(with_named_index(parquet_frame(path)))


def with_named_index(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with a column for each named level of its index, and with text as each column's name."""
    frame = frame.set_axis(_flat_names(frame.columns), axis=1)
    return frame.reset_index([name for name in frame.index.names if name and name not in frame.columns])


def _flat_names(columns: "pd.Index[Any]") -> list[str]:
    """Two levels become `tree (ann)`. `pivot` without `values` leaves one name above all the workers'."""
    if columns.nlevels == 1:
        return list(map(str, columns))
    levels = [[str(part) for part in name if part != ""] or [""] for name in columns]
    if len({above for above, *below in levels if below}) == 1:
        levels = [below or [above] for above, *below in levels]
    return [f"{above} ({' '.join(below)})" if below else above for above, *below in levels]


def parquet_frame(path: FilePath) -> pd.DataFrame:
    from pyarrow import parquet

    with unreadable_as("Parquet file", "Write it again.", pa.ArrowException, KeyError, TypeError):
        file = parquet.ParquetFile(pa.BufferReader(read_bytes(path)))
        limits.check_shape(file.metadata.num_rows, file.metadata.num_columns)
        table = file.read()
        table.validate(full=True)
        require_distinct(table.column_names)
        # Large ids would lose their last digits in a column of floats.
        frame: pd.DataFrame = table.to_pandas(integer_object_nulls=True, split_blocks=True)
    return frame


def json_table(path: FilePath, encoding: str | None = None) -> FileTable:
    """A list of objects or of lists, one object on each line, or one object of columns."""
    text = read_text(path, encoding).strip()
    lines = text.replace("\r", "\n").split("\n") if text.startswith("{") else []
    if len(lines) > 1 and lines[0].rstrip().endswith("}"):
        records = [parse_json(line, f"Row {row}") for row, line in enumerate(filter(str.strip, lines), 1)]
    else:
        records = parse_json(text, "It")
    if isinstance(records, dict):
        records = _rows_in(records)
    if isinstance(records, list) and records and all(isinstance(record, list) for record in records):
        records = [{str(place): cell for place, cell in enumerate(record)} for record in records]
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise InputError("It is not a list of JSON objects. Give one object for each row.")
    limits.check_shape(len(records), len(set().union(*records)))
    return _numbered(pd.DataFrame(records, dtype=object))


def numbered_files(path: FilePath) -> list[FilePath]:
    """The files in a folder that is laid out as Ground Truth's `worker-response/iteration-1/7/TIME.json`."""
    pattern = "*/*.json" if path.name.startswith("iteration-") else "iteration-*/*/*.json"
    return sorted(path.glob(pattern), key=str) if path.is_dir() else []


def folder_table(files: list[FilePath], encoding: str | None = None) -> FileTable:
    """A row for each file, which holds one JSON object, with the name of its `folder`."""
    records = []
    for file in files:
        name = f"{file.parent.name}/{file.name}"
        if not isinstance(record := parse_json(read_text(file, encoding), name), dict):
            raise InputError(f"{name} is not one JSON object. Download it again.")
        records.append(record | {"folder": file.parent.name})
    return _numbered(pd.DataFrame(records, dtype=object))


def _rows_in(whole: dict[str, Any]) -> Any:
    """The rows of a file that is one object."""
    with suppress(KeyError, TypeError, ValueError):  # pandas' orient="split".
        return [dict(zip(map(str, whole["columns"]), row, strict=True)) for row in whole["data"]]
    if all(isinstance(column, dict) for column in whole.values()):
        # pandas' own default is {column: {row: value}}. The objects in one record share no rows.
        rows = Counter(row for column in whole.values() for row in column)
        if len(whole) < 2 or len(rows) < rows.total():
            return [{name: column.get(row) for name, column in whole.items()} for row in rows]
    if all(isinstance(column, list) for column in whole.values()) and len(whole) > 1:
        with suppress(ValueError):
            return [dict(zip(whole, row, strict=True)) for row in zip(*whole.values(), strict=True)]
    # Label Studio's API and many others wrap the list.
    return next((whole[name] for name in ("tasks", "data") if isinstance(whole.get(name), list)), [whole])


def parse_json(text: str, where: str) -> Any:
    try:
        return from_json(text)
    except ValueError as error:
        if "recursion limit" in str(error):
            raise InputError(
                f"{where} nests JSON deeper than the limit of {limits.MAX_JSON_DEPTH} levels."
            ) from None
        raise InputError(
            f"{where} is not valid JSON ({error}). Correct it, or export the file again."
        ) from None


def _numbered(frame: pd.DataFrame) -> FileTable:
    return FileTable(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)))
