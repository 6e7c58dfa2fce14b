"""How a dataset's gold files bear on each other, and whether a review sheet is the dataset's own."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pandas as pd

from crowd_pipeline.errors import InputError, count, some
from crowd_pipeline.ingest import GoldFile, NoLabels
from crowd_pipeline.ingest.review.review_edits import row_keys
from crowd_pipeline.ingest.tables import FileTable
from crowd_pipeline.lake.datasets.config import FileEntry
from crowd_pipeline.lake.datasets.dataset import Dataset, RawFile, Role, role_of
from crowd_pipeline.lake.storage.file_io import fingerprint

_STAMPED: tuple[Role, ...] = ("annotations", "table", "truth")


def sheet_stamp(dataset: Dataset) -> str:
    """`birds #3fa9c1d2`: the name, and a hash of the first file. Many projects have a dataset `votes`."""
    first = next(file for role in _STAMPED for file in dataset.of(role))
    return f"{dataset.name} #{_mark(first.digest, first.entry)}"


def sheet_marks(file: RawFile) -> set[str]:
    """The hashes by which a review sheet may name this file."""
    return {_mark(file.digest, entry) for entry in (file.entry, FileEntry()) if file.role in _STAMPED}


def current_gold(
    dataset: Dataset, files: Sequence[tuple[RawFile, GoldFile]]
) -> tuple[list[pd.DataFrame], list[str]]:
    """The labels of each gold file that still count, and warnings. The files are in batch order.

    Of the review sheets saved at one path, the latest that lists an item decides it, also by an empty cell.
    An empty cell at another path clears nothing: two experts may each have filled in half of one sheet.
    """
    frames, warnings = [], []
    for place, (file, gold) in enumerate(files):
        labels = gold.labels
        earlier, later = (_versions(file, others) for others in (files[:place], files[place + 1 :]))
        if labels.empty and not file.entry.exact and not (gold.sheet and earlier):
            edits = gold.sheet.warnings if gold.sheet else []
            raise NoLabels(" ".join([str(NoLabels.in_file(file.title)), *edits]))
        if gold.sheet:
            with hinting_withdrawal(file, dataset):
                _require_own(gold.sheet.stamps, file, dataset)
            relisted = {item for version in later if version.sheet for item in version.sheet.items}
            labels = labels[~_keys(labels).isin(relisted)]
            if len(labels):
                warnings += [f"{file.title}: {warning}" for warning in gold.sheet.warnings]
            emptied = gold.sheet.items - relisted - set(_keys(gold.labels))
            if cleared := sorted({item for version in earlier for item in _keys(version.labels)} & emptied):
                warnings.append(
                    f"{file.title}: {count(len(cleared), 'label was', 'labels were')} emptied since it was "
                    f"first given, and no longer gold: {some(cleared)}."
                )
        frames.append(labels)
    return frames, warnings


@contextmanager
def hinting_withdrawal(file: RawFile, dataset: Dataset) -> Iterator[None]:
    """A bad file that is already in the lake stops every run, so say how to be rid of it."""
    try:
        yield
    except InputError as error:
        if file.path != dataset.folder / file.name or dataset.folder.parent.name != "raw":
            raise
        raise type(error)(
            f"{error} To stop using it: `crowd-pipeline withdraw {dataset.name} {file.name}`."
        ) from None


def _keys(labels: pd.DataFrame) -> "pd.Series[str]":
    return row_keys(labels["item"], FileTable(labels))


def _versions(file: RawFile, others: Sequence[tuple[RawFile, GoldFile]]) -> list[GoldFile]:
    source = file.entry.source
    return [gold for other, gold in others if gold.sheet and source and other.entry.source == source]


def _mark(digest: str | None, entry: FileEntry) -> str:
    """Two questions of one export are two datasets."""
    return fingerprint(digest, entry.question, entry.label, *filter(None, [entry.columns]))[:8]


def _require_own(stamps: frozenset[str], sheet: RawFile, dataset: Dataset) -> None:
    if foreign := sorted(stamp for stamp in stamps if not _is_own(stamp, dataset)):
        raise InputError(
            f"{sheet.title} is a review sheet of another dataset, {some(foreign)}, which was made from other "
            f"votes than {dataset.name}. Give this dataset's sheet or, if the items and the question are the "
            "same, delete the sheet's column 'dataset'."
        )


def _is_own(stamp: str, dataset: Dataset) -> bool:
    name, _, mark = stamp.partition(" #")
    if mark in dataset.config.sheet_marks:
        return True
    entries = dataset.config.files | {file.name: file.entry for file in dataset.files}
    digests = {file.name: file.digest for file in dataset.files}
    for stored, entry in entries.items():
        if role_of(stored) not in _STAMPED:
            continue
        if mark == _mark(digests.get(stored, entry.sha256), entry):
            return True
        # A file that was dropped in may have been edited since, and an imported one given options.
        if name == dataset.name and (entry.sha256 is None or mark == _mark(entry.sha256, FileEntry())):
            return True
    return False
