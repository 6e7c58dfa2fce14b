"""Search every byte of a lake."""

import io
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq


def traces(lake, word):
    """The files of a lake that have a word in their name or their content."""
    fs, root = lake.root.fs, lake.root.path
    return [
        path.removeprefix(root)
        for path in fs.find(root)
        if word in path.removeprefix(root)
        or any(word.encode() in part for part in _unpacked(fs.cat_file(path)))
    ]


def _unpacked(content):
    yield content
    if content.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for name in archive.namelist():
                yield from _unpacked(archive.read(name))
    elif content.startswith(b"PAR1") and content.endswith(b"PAR1"):
        # As Arrow's own format, which also shows the unused values of a dictionary.
        table, sink = pq.read_table(pa.BufferReader(content)), pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
        yield sink.getvalue().to_pybytes()
        for column in table.columns:
            if pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type):
                for cell in filter(None, column.to_pylist()):
                    yield from _unpacked(cell)
