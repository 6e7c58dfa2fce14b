"""Write a table as CSV, TSV, JSON Lines, Parquet or xlsx."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet
from pydantic_core import to_json

from crowd_pipeline.errors import CrowdPipelineError, InputError
from crowd_pipeline.files import replacing
from crowd_pipeline.ingest.tables import cell_text
from crowd_pipeline.ingest.tables.cells import escape, verbatim
from crowd_pipeline.ingest.writers.workbook_writer import table_workbook


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Write the frame, without its index, in the format that the suffix names."""
    check_output(path)
    write_whole(table_bytes(frame, path.suffix), path)


def table_bytes(frame: pd.DataFrame, suffix: str) -> bytes:
    """What `write_table` puts in a file with this suffix."""
    return _WRITERS[suffix.lower()](frame)


def check_output(path: Path) -> None:
    """Refuse a path that can't be written, before any work is spent on its content."""
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"{path.name} must end in one of {', '.join(_WRITERS)}, which sets its format.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    check_writable(path)


def check_writable(path: Path) -> None:
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{path} can't be written, as {folder} is not a folder that you may write to.")


def write_whole(data: bytes, path: Path) -> None:
    with writing_whole(path) as file:
        file.write(data)


@contextmanager
def writing_whole(path: Path) -> Iterator[IO[bytes]]:
    """Leave either the whole new file at the path, or what was there before."""
    path = path.resolve()
    try:
        with replacing(path) as file:
            if path.exists():
                Path(file.name).chmod(path.stat().st_mode)
            yield file
    except OSError as error:
        raise CrowdPipelineError(
            f"{path} could not be written ({error.strerror}). Close it, free space or write elsewhere."
        ) from None


def arrow_table(frame: pd.DataFrame) -> pa.Table:
    """A column that mixes types, such as numbers and text, becomes text."""

    def array(column: "pd.Series[Any]") -> pa.Array:
        try:
            return pa.array(column, from_pandas=True)
        except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):
            return pa.array(verbatim(column))

    return pa.table({str(name): array(column) for name, column in frame.items()})


def _parquet(frame: pd.DataFrame) -> bytes:
    sink = pa.BufferOutputStream()
    parquet.write_table(arrow_table(frame), sink)
    return bytes(sink.getvalue())


def _json_lines(frame: pd.DataFrame) -> bytes:
    """Not `DataFrame.to_json`, which rounds numbers."""

    def plain(value: object) -> object:
        return value.tolist() if isinstance(value, np.ndarray | np.generic) else cell_text(value)

    names = list(map(str, frame.columns))
    columns = [column.astype(object).where(column.notna(), None).tolist() for _, column in frame.items()]
    rows = (dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))
    return b"".join(
        to_json(row, fallback=plain, inf_nan_mode="null", bytes_mode="base64") + b"\n" for row in rows
    )


def _delimited(frame: pd.DataFrame, separator: str) -> bytes:
    names = escape(pa.array([str(name) for name in frame.columns], pa.string()))
    columns = [
        pa.array(column) if column.dtype.kind in "iuf" else escape(pa.array(verbatim(column)))
        for _, column in frame.items()
    ]

    def quoting(*arrays: pa.Array) -> str:
        # Arrow quotes all text or none.
        texts = (array for array in arrays if not pa.types.is_primitive(array.type))
        needed = any(pc.any(pc.match_substring_regex(text, f'["\r\n{separator}]')).as_py() for text in texts)
        return "needed" if needed else "none"

    sink = pa.BufferOutputStream()
    # The header is written as a row, so that it is quoted only if it needs to be.
    for arrays in ([names[place : place + 1] for place in range(len(names))], columns):
        options = csv.WriteOptions(include_header=False, delimiter=separator, quoting_style=quoting(*arrays))
        csv.write_csv(pa.table(arrays, names=names.to_pylist()), sink, options)
    return bytes(sink.getvalue())


_WRITERS: dict[str, Callable[[pd.DataFrame], bytes]] = {
    ".csv": partial(_delimited, separator=","),
    ".tsv": partial(_delimited, separator="\t"),
    ".jsonl": _json_lines,
    ".parquet": _parquet,
    ".xlsx": table_workbook,
}
