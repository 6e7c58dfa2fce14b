"""From a file of any supported type to a table of cells. Nothing here knows what a vote is."""

from crowd_pipeline.ingest.tables.cells import (
    NUMBER,
    Texts,
    are_numbers,
    cell_text,
    contains,
    is_text,
    to_text,
)
from crowd_pipeline.ingest.tables.files import AnyPath, FilePath, as_path, naming, read_text
from crowd_pipeline.ingest.tables.grid import keys_of
from crowd_pipeline.ingest.tables.records import parse_json
from crowd_pipeline.ingest.tables.source import Records, Source
from crowd_pipeline.ingest.tables.table import FileTable, grouped, key, matching

__all__ = [
    "NUMBER",
    "AnyPath",
    "FilePath",
    "FileTable",
    "Records",
    "Source",
    "Texts",
    "are_numbers",
    "as_path",
    "cell_text",
    "contains",
    "grouped",
    "is_text",
    "key",
    "keys_of",
    "matching",
    "naming",
    "parse_json",
    "read_text",
    "to_text",
]
