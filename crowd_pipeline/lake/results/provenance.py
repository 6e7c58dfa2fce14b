"""What a published result was made from, for its exports and its report."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.features import image_columns, is_remote
from crowd_pipeline.lake.datasets.config import DatasetConfig, FileEntry
from crowd_pipeline.lake.datasets.dataset import Dataset, RawFile, open_dataset, role_of
from crowd_pipeline.lake.datasets.inputs import Inputs
from crowd_pipeline.pipeline.results.provenance import ItemColumns, Provenance

if TYPE_CHECKING:
    from crowd_pipeline.lake.results.published import Published

_ROLES = ("annotations", "table", "features", "classes")
"""The files that hold the items' columns, or decide how those are read."""


def provenance_of(published: "Published") -> Provenance:
    name = published.partition.dataset
    return Provenance(
        published.manifest.settings,
        partial(_item_columns, published),
        published.time,
        published.partition.key if published.partition.simulated else name,
        published.id,
        Dataset(name, published.lake.raw(name), DatasetConfig(), ()).read_image,
    )


def _item_columns(published: "Published") -> ItemColumns:
    """The columns as the result saw them, if the lake still has those files. Otherwise today's."""
    dataset = open_dataset(published.lake, published.partition.dataset)
    used = [entry for entry in published.manifest.inputs if role_of(entry["file"]) in _ROLES]
    files = [file for entry in used if (file := _still_stored(entry, dataset))]
    notes: tuple[str, ...] = ()
    if len(files) == len(used):
        dataset = replace(dataset, files=tuple(files))
    else:
        notes = ("A raw file has changed since this result, so the items' columns are those of today.",)
    if (frame := Inputs(dataset).features) is None:
        return ItemColumns()
    folder = f"{dataset.folder}/"
    changed = {name: _full_paths(frame[name], folder) for name in image_columns(frame)}
    # The readers give every number as a float.
    changed |= {str(name): column.astype("Int64") for name, column in frame.items() if _is_whole(column)}
    return ItemColumns(frame.assign(**changed), partial(_read_image, dataset, folder), notes)


def _still_stored(used: dict[str, Any], dataset: Dataset) -> RawFile | None:
    name, digest = used["file"], used["sha256"]
    listed = dataset.config.files.get(name, FileEntry())
    in_use = any(file.name == name and file.digest == digest for file in dataset.files)
    if not (role := role_of(name)) or not (
        in_use or (listed.sha256 == digest and (dataset.folder / name).exists())
    ):
        return None
    options = {key: value for key, value in used.items() if key in FileEntry.model_fields}
    entry = FileEntry.model_validate(options | {"source": listed.source, "batch": listed.batch})
    return RawFile(name, role, dataset.folder / name, digest, entry)


def _full_paths(paths: "pd.Series[Any]", folder: str) -> "pd.Series[Any]":
    paths = paths.astype(STRING)
    elsewhere = paths.fillna("/").map(lambda path: path.startswith("/") or is_remote(path)).astype(bool)
    return paths.where(elsewhere, folder + paths)


def _read_image(dataset: Dataset, folder: str, path: str) -> bytes:
    return dataset.read_image(path.removeprefix(folder))


def _is_whole(column: "pd.Series[Any]") -> bool:
    if column.dtype.kind != "f":
        return False
    values = column.dropna()
    return bool(((values % 1 == 0) & (values.abs() < 2**53)).all())
