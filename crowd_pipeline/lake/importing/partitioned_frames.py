"""Datasets that a program gives as DataFrames in parts, such as a week at a time. Each part is a batch."""

import io
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.parquet as pq

from crowd_pipeline.errors import InputError
from crowd_pipeline.features import ReadImage
from crowd_pipeline.lake.datasets.dataset import Dataset, Role, open_dataset
from crowd_pipeline.lake.datasets.media import spooled
from crowd_pipeline.lake.importing.revision import Revision, revising
from crowd_pipeline.lake.importing.snapshots import stored_contents
from crowd_pipeline.lake.importing.sources import claim
from crowd_pipeline.lake.storage.file_io import fingerprint
from crowd_pipeline.lake.storage.layout import Lake
from crowd_pipeline.pipeline.questions.recognition import kind_choice

Parts = Mapping[str, pd.DataFrame | None]
"""Frames by the key of their partition, the earliest first. None stands for one that cannot be had now."""

_GIVEN = ("votes", "features", "gold")


def import_partitioned(
    lake: Lake,
    name: str,
    source: str,
    frames: Mapping[str, pd.DataFrame | Parts],
    settings: Mapping[str, Any],
    images: ReadImage,
) -> Dataset:
    """Store `frames["votes"]`, and maybe `features` and `gold`, all or nothing.

    A frame replaces the last one of its partition. A partition without a frame keeps the batch that it has,
    so votes outlive an upstream store that expires them. `settings` are saved whenever they have changed.
    """
    with revising(lake, name) as revision, tempfile.TemporaryDirectory() as folder:
        claim(revision, source)
        _save_settings(revision, settings)
        in_parts = tuple(f"{source}: {what} " for what, given in frames.items() if isinstance(given, Mapping))
        stored = dict(_files(revision, source, frames))
        for file in revision.dataset.files:
            origin = file.entry.source or ""
            if origin in stored:
                is_gone = stored[origin] is not None and file.role not in (stored[origin] or ())
            else:
                is_gone = origin.startswith(f"{source}: ") and not origin.startswith(in_parts)
            if is_gone:
                revision.withdraw(file.name, left_source=True)
        for number, (origin, files) in enumerate(stored.items()):
            for role, content in (files or {}).items():
                (path := Path(folder, f"{role}-{number}.parquet")).write_bytes(content)
                find = spooled(images, Path(folder))
                revision.add(path, role, revive=origin == source, frame_from=origin, images=find)
        if not revision.dataset.of("annotations"):
            raise InputError(f"There are no votes for {name} yet. Materialise a partition that has some.")
        _order_batches(revision, list(stored))
        revision.commit()
    return open_dataset(lake, name)


def _save_settings(revision: Revision, settings: Mapping[str, Any]) -> None:
    """Only when they change, so that they don't undo a later `run --save`."""
    config = revision.dataset.config
    if settings and (mark := fingerprint(settings)) != config.source_choices:
        # TOML has no null, and None is always a setting's default.
        saved = {key: value for key, value in (config.settings | dict(settings)).items() if value is not None}
        revision.configure(settings=saved, source_choices=mark)


def _files(
    revision: Revision, source: str, frames: Mapping[str, pd.DataFrame | Parts]
) -> Iterator[tuple[str, dict[Role, bytes] | None]]:
    """Each batch's source and its files, in the order in which a later one overrules an earlier."""
    choice = kind_choice(revision.dataset.settings, revision.dataset.kept_kinds)
    whole = {what: frame for what, frame in frames.items() if isinstance(frame, pd.DataFrame)}

    def files(given: Mapping[str, pd.DataFrame]) -> dict[Role, bytes]:
        votes, features, gold = map(given.get, _GIVEN)
        return stored_contents(votes, features, gold, None, revision.inputs.models, choice)

    if "votes" in whole:
        yield source, files(whole)
    for what, parts in frames.items():
        for key, frame in parts.items() if isinstance(parts, Mapping) else ():
            origin = f"{source}: {what} {key}"
            try:
                found = {} if frame is None or frame.empty else files({what: frame})
            except InputError as error:
                raise InputError(f"In the partition {key} of the {what}: {error}") from None
            marked = {role: _marked(content, origin) for role, content in found.items()}
            yield origin, None if frame is None else marked
    if "votes" not in whole:
        yield source, files(whole)


def _marked(parquet: bytes, origin: str) -> bytes:
    """Raw files are named by their content, and two partitions with the same rows are two batches."""
    rows, marked = pq.read_table(io.BytesIO(parquet)), io.BytesIO()
    pq.write_table(rows.replace_schema_metadata(rows.schema.metadata | {b"source": origin}), marked)
    return marked.getvalue()


def _order_batches(revision: Revision, origins: list[str]) -> None:
    """Swap the batches' numbers into the partitions' order, so that a backfill overrules no later week."""
    places, entries = {origin: n for n, origin in enumerate(origins)}, revision.dataset.config.files
    ours = {name: entry for name, entry in entries.items() if entry.active and entry.source in places}
    names = sorted(ours, key=lambda name: (places[ours[name].source or ""], ours[name].batch))
    numbers = sorted(entry.batch or 0 for entry in ours.values())
    renumbered = {
        name: ours[name].model_copy(update={"batch": n}) for name, n in zip(names, numbers, strict=True)
    }
    revision.configure(files=entries | renumbered)
