"""Take the erased workers out of a file, before it is stored or once it has been.

The file keeps its format if some cut of it reads as before, but for them. Otherwise what was read from it is
stored in its place, which works for every format and loses the columns that were not read.
"""

import re
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import get_args

import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest import FORMATS, Export, Reading, read_classes
from crowd_pipeline.lake.datasets.config import DatasetConfig, FileEntry
from crowd_pipeline.lake.datasets.dataset import RawFile, Role
from crowd_pipeline.lake.datasets.inputs import Inputs
from crowd_pipeline.lake.datasets.refused_workers import is_erased
from crowd_pipeline.lake.datasets.stored_exports import SUFFIX, export_bytes, is_stored_export
from crowd_pipeline.lake.datasets.stored_frames import exact_bytes
from crowd_pipeline.lake.importing.cutting import Ids, cuts, without_names
from crowd_pipeline.lake.storage.file_io import file_digest

_WORD = re.compile(r"[^\W_]+")
_MEANINGFUL = {
    *get_args(Role),
    "sha",
    "votes",
    "zip",
    "csv",
    "tsv",
    "txt",
    "json",
    "jsonl",
    "parquet",
    "xlsx",
}


@dataclass(frozen=True)
class Scrubbed:
    content: bytes | None
    """None if all that the file held was an erased worker's."""
    entry: FileEntry
    """With the reading options that suit the content."""
    votes: int
    """How many were taken out."""
    suffix: str = ""
    """To add to the file's name, if it is no longer in its own format."""


def scrub(inputs: Inputs, file: RawFile, known_ids: Collection[str] = ()) -> Scrubbed | None:
    """None if the file holds no erased worker.

    `inputs` says how the dataset reads its files, and whom it has erased. With `known_ids`, the person is
    also cut out of parts that are not read, such as a column that was not chosen.
    """
    config, exports = inputs.dataset.config, inputs.exports(file)
    found = {name: _erased_in(export, file, config) for name, export in exports.items()}
    typed = {worker for own in found.values() for worker in own}
    ids = Ids.of({*typed, *known_ids}, other_meanings(exports.values(), {*typed, *known_ids}))
    content = file.path.read_bytes()
    if not typed and (is_stored_export(file.path) or not ids.are_in_file(content, file.entry.encoding)):
        return None
    kept = {name: _without(export, found[name]) for name, export in exports.items()}
    gone = sum(len(exports[name].votes) - len(export.votes) for name, export in kept.items())
    if not (kept := {name: export for name, export in kept.items() if len(export.votes)}):
        return Scrubbed(None, file.entry, gone)

    columns = [name for name in (file.entry.columns or "").split(",") if not ids.are_in(name)]
    entry = file.entry.model_copy(update={"columns": ",".join(columns) or None})
    for cut in () if is_stored_export(file.path) else cuts(content, file.path.name, ids, entry.encoding):
        if _reads_as(inputs, replace(file, entry=entry), cut, kept):
            return Scrubbed(cut, entry, gone) if typed or not ids.are_in_file(cut) else None
    if not typed:
        return None
    # Gold and features files also go by the item's column and the question.
    unused = dict.fromkeys(Reading.model_fields.keys() - {"item", "question", "as_worker"})
    entry = entry.model_copy(update=unused | {"exact": False})
    return Scrubbed(export_bytes(kept), entry, gone, "" if is_stored_export(file.path) else SUFFIX)


def scrub_table(inputs: Inputs, file: RawFile, ids: Ids) -> Scrubbed | None:
    """As `scrub`, for a file that holds no votes. None also if the id cannot go without other data."""
    content, encoding = file.path.read_bytes(), file.entry.encoding
    # Gold may say who gave it. In features, a cell with the same text is likelier about the item.
    cut = without_names(content, file.name, ids, encoding, file.role == "gold")
    if not cut and not ids.are_in_file(content, encoding):
        return None
    try:
        before = _tables(inputs, file)
    except InputError:  # A broken file has no reading to keep.
        return Scrubbed(cut, file.entry, 0) if cut else None
    wanted = [table.drop(columns=[*ids.distinctive - {"item", "label"}], errors="ignore") for table in before]
    if file.role == "features" and len(wanted[0].columns) == 1:
        return Scrubbed(None, file.entry, 0)
    if cut:
        with suppress(InputError), _holding(file, cut) as copy:
            if all(map(pd.DataFrame.equals, _tables(inputs, copy), wanted)):
                return Scrubbed(cut, file.entry, 0)
    # As a plain table, a review sheet would no longer bear on the other sheets from its path.
    if file.role in ("table", "classes") or (file.role == "gold" and inputs.is_review_sheet(file)):
        return None
    stored = exact_bytes(wanted[0], file.role)
    if wanted[0].shape == before[0].shape and ids.are_in_file(stored):
        return None
    return Scrubbed(stored, file.entry.model_copy(update={"exact": True}), 0, ".parquet")


def _tables(inputs: Inputs, file: RawFile) -> list[pd.DataFrame]:
    """All that is read from a file that holds no votes."""
    if file.role == "classes":
        return [pd.DataFrame([vars(read_classes(file.path, file.entry.encoding))])]
    if file.role == "table":
        return list(inputs.labelled_table(file))
    table = inputs.features_in(file) if file.role == "features" else inputs.labels_in(file)
    assert table is not None
    return [table]


def without_erased_names(path: str, config: DatasetConfig) -> str:
    """A path or a name, with `erased` for each erased id in its last part."""
    if not config.erased:
        return path
    folder = path[: max(path.rfind("/"), path.rfind("\\")) + 1]
    name = path.removeprefix(folder)
    # What a file holds and its type are read from the ends of its name, whoever else is called so.
    words = [word for word in _WORD.finditer(name) if word[0].lower() not in _MEANINGFUL]
    for place, first in enumerate(words):
        for last in reversed(words[place:]):
            run = name[first.start() : last.end()]
            if not run.isdigit() and any(is_erased(f"{format}:{run}", config) for format in FORMATS):
                rest = without_erased_names(name[last.end() :], config)
                return f"{folder}{name[: first.start()]}erased{rest}"
    return path


def _erased_in(export: Export, file: RawFile, config: DatasetConfig) -> list[str]:
    """The erased among a file's workers, by the ids that it gives them."""
    voters = export.votes["worker"].unique()
    # A file with one voter may give them its own name.
    path = PurePath(file.entry.source or file.name)
    names = (path.stem, f"{path.parent.name}/{path.name}")
    named_by_file = export.anonymous or export.format in ("doccano", "label-studio")
    if len(voters) == 1 and named_by_file and any(is_erased(f"{export.format}:{n}", config) for n in names):
        return list(voters)
    workers = {*voters, *export.set_aside["worker"].dropna().unique()}
    return [worker for worker in workers if is_erased(f"{export.format}:{worker}", config)]


def other_meanings(exports: Iterable[Export], ids: Collection[str]) -> set[str]:
    """Those of the ids that are also an item's id or a label."""
    columns = (
        export.votes[name]
        for export in exports
        for name in export.votes.columns.intersection(["item", "label", "left", "right"])
    )
    return {value for column in columns for value in column[column.isin(ids)]}


def _without(export: Export, workers: list[str]) -> Export:
    votes, aside = (rows[~rows["worker"].isin(workers)] for rows in (export.votes, export.set_aside))
    features = export.features
    if features is not None:
        features = features.drop(columns=[name for name in workers if name != "item"], errors="ignore")
    return replace(export, votes=votes.reset_index(drop=True), set_aside=aside, features=features)


@contextmanager
def _holding(file: RawFile, content: bytes) -> Iterator[RawFile]:
    """A temporary copy of a file, with other content."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, file.path.name)).write_bytes(content)
        yield replace(file, path=path, digest=file_digest(path))


def _reads_as(inputs: Inputs, file: RawFile, content: bytes, wanted: Mapping[str, Export]) -> bool:
    with suppress(InputError), _holding(file, content) as copy:
        found = inputs.exports(copy)
        return found.keys() == wanted.keys() and all(_same(found[name], wanted[name]) for name in wanted)
    return False


def _same(found: Export, wanted: Export) -> bool:
    def votes(export: Export) -> pd.DataFrame:
        rows = export.votes.drop(columns="row").dropna(axis="columns", how="all").astype(STRING)
        return rows.sort_values(list(rows.columns), ignore_index=True)

    def facts(export: Export) -> tuple[object, ...]:
        described = None if export.features is None else list(export.features.columns)
        return export.format, export.kind, export.item_key, export.anonymous, described

    def set_aside(export: Export) -> set[tuple[object, ...]]:
        rows = export.set_aside[["item", "worker", "label"]].dropna(subset=["worker", "label"], how="all")
        return set(rows.astype(STRING).fillna("").itertuples(index=False))

    # A cut that takes only the id leaves the vote behind, as a row that has no worker.
    nothing_left = set_aside(found) <= set_aside(wanted)
    return facts(found) == facts(wanted) and nothing_left and votes(found).equals(votes(wanted))
