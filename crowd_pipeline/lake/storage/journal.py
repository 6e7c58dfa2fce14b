"""A note of a change that takes many steps, so that one which was killed is noticed and can be finished."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from upath import UPath

from crowd_pipeline.errors import CrowdPipelineError
from crowd_pipeline.lake.storage.file_io import remove, remove_drafts, storage_errors, write_text
from crowd_pipeline.lake.storage.layout import Lake
from crowd_pipeline.lake.storage.names import check_name


class Unfinished(CrowdPipelineError):
    """A dataset is being erased from, renamed or removed, or that was cut short."""


def unfinished(lake: Lake, dataset: str, command: str | None = None) -> dict[str, Any] | None:
    """The note that `command` left, if it was cut short. Raises `Unfinished` for any other command's."""
    try:
        with storage_errors(path := _path(lake, dataset)):
            note = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    if note["command"] != command:
        raise Unfinished(
            f"A change to {dataset} is under way, or was cut short. "
            f"If nothing is running, finish it with `crowd-pipeline {note['command']}`."
        )
    return dict(note)


@contextmanager
def journalled(lake: Lake, datasets: list[str], command: str, **details: object) -> Iterator[None]:
    """Close the datasets to all but `command` until the block has ended well. Its steps must bear repeating.

    The first dataset's note is written first and deleted last.
    """
    lake.prepare()
    paths = [_path(lake, dataset) for dataset in datasets]
    for path in paths:
        remove_drafts(path.parent)
        write_text(path, json.dumps({"command": command, **details}))
    yield
    for path in reversed(paths):
        remove(path)  # First, as a repeat would look for the files beside it.
        remove(path.parent)


def journal_folder(lake: Lake, dataset: str) -> UPath:
    """It may hold files for the change to put in place, and is deleted when the change is done."""
    return lake.root / "unfinished" / check_name(dataset)


def _path(lake: Lake, dataset: str) -> UPath:
    return journal_folder(lake, dataset) / "journal.json"
