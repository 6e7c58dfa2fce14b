"""Derived tables as Parquet files, named by their fingerprints."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq
from upath import UPath

from crowd_pipeline.errors import CrowdPipelineError
from crowd_pipeline.lake.storage.file_io import (
    FORMAT,
    check_format,
    listing,
    remove,
    remove_drafts,
    storage_errors,
    writing,
)
from crowd_pipeline.lake.storage.layout import Lake
from crowd_pipeline.lake.storage.names import Partition
from crowd_pipeline.pipeline.table import LazyParts, Table

_HEADER = b"crowd_pipeline"


class MissingTable(CrowdPipelineError):
    """A derived table is not in the lake, or is damaged."""


@dataclass(frozen=True)
class TableFile:
    """Where one version of an asset's table lies. Its side tables are in `<fingerprint>.parts/`."""

    lake: Lake
    partition: Partition
    asset: str
    fingerprint: str

    @property
    def path(self) -> UPath:
        return self.lake.derived(self.asset, self.partition) / f"{self.fingerprint}.parquet"

    def write(self, table: Table) -> None:
        remove_drafts(self.path.with_suffix(".parts"))
        for name, part in table.parts.items():
            _write(self._part(name), part)
        # The main file goes last: a table exists once that does.
        header = {"format": FORMAT, "facts": dict(table.facts), "parts": list(table.parts)}
        _write(self.path, table.rows.replace_schema_metadata({_HEADER: json.dumps(header)}))

    def read(self) -> Table:
        with self._opened(self.path) as file:
            header, rows = self._header(file), file.read()
        parts = LazyParts({name: partial(self.read_part, name) for name in header["parts"]})
        return Table(rows.replace_schema_metadata(), header["facts"], parts)

    def read_part(self, name: str) -> pa.Table:
        with self._opened(self._part(name)) as file:
            return file.read()

    def is_whole(self) -> bool:
        """Whether the table is there to its last byte. Only the footers are read."""
        try:
            with self._opened(self.path) as file:
                parts = self._header(file)["parts"]
            for name in parts:
                with self._opened(self._part(name)):
                    pass
        except MissingTable:
            return False
        return True

    def _part(self, name: str) -> UPath:
        return self.path.with_suffix(".parts") / f"{name}.parquet"

    def _header(self, file: pq.ParquetFile) -> dict[str, Any]:
        header: dict[str, Any] = json.loads(file.metadata.metadata[_HEADER])
        check_format(header["format"], self.path)
        return header

    @contextmanager
    def _opened(self, path: UPath) -> Iterator[pq.ParquetFile]:
        what = f"{self.asset} of {self.partition.key}"
        try:
            with storage_errors(path), path.open("rb") as stream, _damage_named(what, path):
                yield pq.ParquetFile(stream, page_checksum_verification=True)
        except FileNotFoundError:
            raise MissingTable(
                f"The lake has no {what} for these inputs and settings ({path}). "
                f"Materialise {self.asset} first."
            ) from None


@contextmanager
def _damage_named(what: str, path: UPath) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowInvalid, OSError, KeyError, TypeError) as error:
        # Arrow reports bad bytes as a plain OSError with no errno. Any other comes from the storage.
        if isinstance(error, OSError) and (type(error) is not OSError or error.errno):
            raise
        raise MissingTable(
            f"The table {what} is damaged ({error}). Delete {path} and run the dataset again to rebuild it."
        ) from None


@dataclass(frozen=True)
class Embeddings:
    """A cache of pretrained encoders' output. Each dataset has its own, which is deleted with it."""

    lake: Lake
    dataset: str | None = None

    def read(self, encoder: str) -> pa.Table | None:
        folder, tables = self.lake.embeddings(self.dataset) / encoder, []
        for name in sorted(name for name in listing(folder) if name.endswith(".parquet")):
            try:
                tables.append(pq.read_table(pa.BufferReader((folder / name).read_bytes())))
            except pa.ArrowInvalid:
                remove(folder / name)
        return pa.concat_tables(tables) if tables else None

    def append(self, encoder: str, rows: pa.Table) -> None:
        _write(self.lake.embeddings(self.dataset) / encoder / f"{uuid4().hex}.parquet", rows)


def _write(path: UPath, rows: pa.Table) -> None:
    # Dictionaries and compression gain nothing on lists of floats, and take most of the time.
    flat = [field.name for field in rows.schema if not pa.types.is_nested(field.type)]
    with writing(path) as stream:
        pq.write_table(
            rows,
            stream,
            use_dictionary=flat,
            write_statistics=flat,
            compression=dict.fromkeys(flat, "snappy"),
            write_page_checksum=True,
        )
