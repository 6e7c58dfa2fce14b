"""Where a dataset's imported files came from. Those sources can move, and their content can change."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from crowd_pipeline.ingest import is_untouched_sheet
from crowd_pipeline.lake.datasets.dataset import Dataset
from crowd_pipeline.lake.storage.file_io import file_digest, is_local
from crowd_pipeline.lake.storage.layout import Lake


def relocated(dataset: Dataset, lake: Lake) -> Dataset:
    """The dataset with the present paths of the sources that were moved or copied along with the lake."""
    config = dataset.config
    if not is_local(lake.root) or (before := _earlier_place(dataset, lake)) in (None, lake.root.path):
        return dataset

    def now(source: str | None) -> str | None:
        if source is None or not Path(source).is_absolute():
            return source
        moved = os.path.normpath(Path(lake.root.path, os.path.relpath(source, before)))
        return moved if _exists(moved) or not _exists(source) else source

    entries = {name: old.model_copy(update={"source": now(old.source)}) for name, old in config.files.items()}
    return replace(
        dataset,
        config=config.model_copy(update={"source": now(config.source), "files": entries}),
        files=tuple(replace(file, entry=entries.get(file.name, file.entry)) for file in dataset.files),
    )


def lake_place(dataset: Dataset, lake: Lake) -> str | None:
    """What `dataset.toml` records for `relocated`. A dataset whose sources are not paths needs nothing."""
    sources = (dataset.config.source, *(entry.source for entry in dataset.config.files.values()))
    has_paths = any(source and Path(source).is_absolute() for source in sources)
    return lake.root.path if has_paths and is_local(lake.root) else None


def is_gone(source: str | None) -> bool:
    """Whether the source is a path at which nothing lies any more."""
    return source is not None and Path(source).is_absolute() and not _exists(source)


def describe_inputs(dataset: Dataset, lake: Lake) -> list[dict[str, Any]]:
    """Each file in use, its source, and whether the source now holds something that was never imported."""
    dataset = relocated(dataset, lake)
    imported = {entry.original_sha256 or entry.sha256 for entry in dataset.config.files.values()}
    changed = set()
    for source in {file.entry.source for file in dataset.files if not file.entry.exact}:
        with suppress(OSError):  # The source may be on another machine, or not ours to read.
            is_new = source and Path(source).is_file() and file_digest(Path(source)) not in imported
            # The next, blank review sheet often takes the place of the one that was imported.
            if source and is_new and not (source.endswith(".xlsx") and is_untouched_sheet(Path(source))):
                changed.add(source)
    return [
        {
            "file": file.title,
            "role": file.role,
            "source": file.entry.source,
            "source_changed": file.entry.source in changed,
        }
        for file in dataset.files
    ]


def _earlier_place(dataset: Dataset, lake: Lake) -> str | None:
    """Format 1 did not record it. There, a source that is gone is looked for beside the lake."""
    source, here = Path(dataset.config.source or ""), Path(lake.root.path)
    if dataset.config.lake or not is_gone(dataset.config.source):
        return dataset.config.lake
    found = (top for top in reversed(source.parents) if _exists(here.parent / source.relative_to(top)))
    return next((str(top / here.name) for top in found), None)


def _exists(path: str | Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110  `Path.exists` raises in a folder that we may not enter.
