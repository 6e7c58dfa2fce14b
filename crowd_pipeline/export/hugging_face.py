"""Parquet files with the types of Hugging Face `datasets`: class names, and pictures inside the rows."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import PurePosixPath
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.export.examples import Examples, class_codes
from crowd_pipeline.features import ReadImage
from crowd_pipeline.features.images import decode, image_bytes
from crowd_pipeline.ingest.writers.table_writer import arrow_table

_PICTURE = pa.struct({"bytes": pa.binary(), "path": pa.string()})
_WEB = r"\s*https?://"
_ROWS_WITH_PICTURES, _ROWS = 100, 50_000
"""The size of a row group. Only one group's pictures are in memory at a time."""


class ParquetSplits:
    """One question's examples, to be written a split at a time."""

    def __init__(self, examples: Examples, read_image: ReadImage | None) -> None:
        rows, self._read_image = examples.rows, read_image
        self._split = rows["split"].to_numpy() if examples.is_split else np.full(len(rows), "train")
        table = arrow_table(rows.drop(columns=["split"] * examples.is_split))
        features: dict[str, Any] = {}
        class_label = {"_type": "ClassLabel", "names": examples.classes}
        # `datasets` 4 renamed Sequence to List, and reads both.
        class_labels = {"_type": "Sequence", "feature": class_label}
        if (codes := class_codes(examples)) is not None:
            table = table.set_column(table.column_names.index("label"), "label", codes)
            features["label"] = class_labels if pa.types.is_list(codes.type) else class_label
        if examples.candidates is not None:
            table = table.append_column("likely_labels", _lists(examples.candidates.astype(np.int64)))
            features["likely_labels"] = class_labels
        if examples.probabilities is not None:
            table = table.append_column("probabilities", _lists(examples.probabilities))
        # A column of web addresses stays text, since nothing is fetched.
        self._pictures = [
            name for name in examples.pictures if not rows[name].dropna().astype(STRING).str.match(_WEB).all()
        ]
        features |= {name: {"_type": "Image"} for name in self._pictures}
        self._table = table
        self._schema = pa.schema(
            [field.with_type(_PICTURE) if field.name in self._pictures else field for field in table.schema],
            {"huggingface": json.dumps({"info": {"features": features}})},
        )
        self.unread_pictures: set[str] = set()

    @property
    def names(self) -> set[str]:
        """The splits that have rows. `datasets` refuses an empty one."""
        return set(self._split.tolist())

    def write(self, split: str, stream: IO[bytes]) -> None:
        rows, size = (
            self._table.filter(self._split == split),
            _ROWS_WITH_PICTURES if self._pictures else _ROWS,
        )
        with pq.ParquetWriter(stream, self._schema) as writer:
            for start in range(0, len(rows), size):
                group = rows.slice(start, size)
                columns = [
                    pa.array(map(self._picture, group[name].to_pylist()), _PICTURE)
                    if name in self._pictures
                    else group[name]
                    for name in group.column_names
                ]
                writer.write_table(pa.table(columns, schema=self._schema))

    def _picture(self, path: str | None) -> dict[str, Any] | None:
        if path is None or not (path := path.strip()):
            return None
        content = None
        with suppress(OSError):  # A lake in a bucket reads its own pictures by their URLs.
            content = self._read_image(path) if self._read_image else image_bytes(path, None)
        # A broken picture would stop a training run, and any other file has no place in a shared dataset.
        if decode(content, 8) is None:
            self.unread_pictures.add(path)
            return None
        return {"bytes": content, "path": PurePosixPath(path.replace("\\", "/")).name}


def config_names(questions: Iterable[str]) -> dict[str, str]:
    """For each question, a name that `datasets` and any file system take."""
    names: dict[str, str] = {}
    for question in questions:
        name = re.sub(r"[^\w-]+", "_", question).strip("_")[:60] or ("question" if question else "default")
        while name.casefold() in {taken.casefold() for taken in names.values()}:
            name += "_"
        names[question] = name
    return names


def front_matter(files: Mapping[str, Mapping[str, str]], checksums: Mapping[str, str]) -> str:
    """The head of README.md, from each config's file for each split. It is YAML, of which JSON is a part."""
    configs = [
        {
            "config_name": config,
            "data_files": [{"split": split, "path": path} for split, path in own.items()],
            # `datasets` caches a folder by its configs, and would go on giving an earlier export's rows.
            "description": " ".join(checksums[path][:16] for path in own.values()),
        }
        for config, own in files.items()
    ]
    return f"---\nconfigs: {json.dumps(configs, ensure_ascii=False)}\n---\n\n"


def _lists(matrix: Any) -> pa.Array:
    return pa.ListArray.from_arrays(np.arange(len(matrix) + 1) * matrix.shape[1], matrix.ravel())
