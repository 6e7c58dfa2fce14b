"""The local files that decide whether a partition needs a run."""

import os
from collections.abc import Iterator
from pathlib import Path

from crowd_pipeline.features import encoder_digests
from crowd_pipeline.lake.datasets import media
from crowd_pipeline.lake.datasets.origins import relocated
from crowd_pipeline.lake.results.outcome import Outcome
from crowd_pipeline.lake.results.published import CHANGES, REPORT
from crowd_pipeline.lake.storage.file_io import is_local
from crowd_pipeline.lake.storage.journal import journal_folder
from crowd_pipeline.lake.storage.layout import LEDGER
from crowd_pipeline.pipeline import STAGES

_PACKAGE = Path(__file__).parents[2]


def lake_files(outcome: Outcome) -> list[str] | None:
    """Those in the lake. None if the answer also rests on a server, or on an encoder's folder."""
    build = outcome.build
    lake, partition = build.lake, build.partition
    if not is_local(lake.root) or os.environ.get(LEDGER) or encoder_digests(build.settings):
        return None
    folders = [build.dataset.folder, lake.results(partition), journal_folder(lake, partition.dataset)]
    folders += [lake.derived(asset, partition) for asset in (*STAGES, REPORT, CHANGES)]
    shared = ("lake.json", "jobs.json", "jobs", "ledger.sqlite", "ledger.sqlite-wal")
    return [
        *(path for folder in folders for path in _tree(folder.path)),
        *((lake.root / n).path for n in shared),
    ]


def source_files(outcome: Outcome, named: list[Path]) -> list[str] | None:
    """The `named` sources, the earlier ones, their pictures, and our code.

    None while a picture is missing.
    """
    dataset = relocated(outcome.build.dataset, outcome.build.lake)
    named = [path.expanduser().absolute() for path in named]
    paths = [*named, *(entry for path in named if path.is_dir() for entry in path.iterdir())]
    for file in dataset.files:
        if file.entry.source and not file.entry.exact:
            index, find = media.read_index(file, dataset), media.beside(Path(file.entry.source))
            if None in index.values():
                return None
            paths += [Path(file.entry.source), *(find(path.strip()) for path in index)]
    return [*map(str, paths), *map(str, _PACKAGE.rglob("*.py"))]


def _tree(folder: str) -> Iterator[str]:
    """A folder's own times show a file that comes or goes."""
    yield folder
    for parent, folders, files in os.walk(folder):
        yield from (f"{parent}{os.sep}{name}" for name in (*folders, *files))
