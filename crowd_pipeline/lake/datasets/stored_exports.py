"""What was read from a file of votes, stored as a zip of Parquet tables.

It takes the place of a raw file from which an erased worker's votes cannot be cut in the file's own format.
"""

import io
import json
import zipfile
from collections.abc import Mapping

import pandas as pd

from crowd_pipeline.ingest import Export
from crowd_pipeline.ingest.answer_kinds.choice import KindChoice
from crowd_pipeline.ingest.writers.table_writer import table_bytes
from crowd_pipeline.lake.storage.file_io import AnyPath

SUFFIX = ".votes.zip"

_INDEX = "questions.json"
_TABLES = ("votes", "gold", "features", "set_aside")
_FACTS = ("format", "question", "item_key", "anonymous", "kind")


def is_stored_export(path: AnyPath) -> bool:
    return path.name.endswith(SUFFIX)


def export_bytes(exports: Mapping[str, Export]) -> bytes:
    """The same exports give the same bytes."""
    index = [[name, {key: getattr(export, key) for key in _FACTS}] for name, export in exports.items()]
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo(_INDEX), json.dumps(index))
        for number, export in enumerate(exports.values()):
            for table in _TABLES:
                if (frame := getattr(export, table)) is not None:
                    archive.writestr(zipfile.ZipInfo(f"{number}/{table}.parquet"), _parquet(frame))
    return stream.getvalue()


def stored_exports(path: AnyPath, choice: KindChoice) -> dict[str, Export]:
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as archive:

        def table(name: str) -> pd.DataFrame | None:
            return pd.read_parquet(io.BytesIO(archive.read(name))) if name in archive.namelist() else None

        exports = {}
        for number, (name, facts) in enumerate(json.loads(archive.read(_INDEX))):
            facts |= {each: table(f"{number}/{each}.parquet") for each in _TABLES}
            facts["kind"] = choice.known(name, facts["votes"]["label"], facts["question"]) or facts["kind"]
            exports[name] = Export(**facts, respelled={})
    return exports


def _parquet(frame: pd.DataFrame) -> bytes:
    try:
        return frame.to_parquet(index=False)
    except (TypeError, ValueError):  # A column of JSON that mixes numbers and text.
        return table_bytes(frame, ".parquet")
