"""What holds a table of votes, whatever their layout: a file, a workbook, keyed JSON or a DataFrame."""

from crowd_pipeline.ingest.containers.codebooks import without_codebooks
from crowd_pipeline.ingest.containers.dataframes import frame_source
from crowd_pipeline.ingest.containers.keyed_json import keyed_source
from crowd_pipeline.ingest.reading import Reading
from crowd_pipeline.ingest.tables import FilePath, Source
from crowd_pipeline.ingest.tables.records import parquet_frame
from crowd_pipeline.ingest.tables.source import PARQUET_SUFFIXES

__all__ = ["frame_source", "open_source"]


def open_source(path: FilePath, reading: Reading) -> Source:
    if path.suffix.lower() in PARQUET_SUFFIXES and reading.format != "peerannot":
        return frame_source(parquet_frame(path), path)
    return keyed_source(path, reading) or without_codebooks(Source(path, reading.encoding))
