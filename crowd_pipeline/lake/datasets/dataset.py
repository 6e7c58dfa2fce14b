"""A raw dataset as it stands at one moment: its config and the files that are in use."""

import errno
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from difflib import get_close_matches
from functools import cached_property
from pathlib import PurePosixPath
from typing import Literal

from upath import UPath

from crowd_pipeline.errors import InputError, some
from crowd_pipeline.files import UNFINISHED
from crowd_pipeline.ingest.answer_kinds.choice import LONE
from crowd_pipeline.lake.datasets.config import CONFIG, DatasetConfig, FileEntry, read_config
from crowd_pipeline.lake.storage.digests import digests
from crowd_pipeline.lake.storage.file_io import AnyPath, fingerprint, listing
from crowd_pipeline.lake.storage.journal import unfinished
from crowd_pipeline.lake.storage.layout import Lake
from crowd_pipeline.lake.storage.names import Partition
from crowd_pipeline.settings import Settings, parse_settings

Role = Literal["annotations", "features", "gold", "truth", "classes", "table"]
"""What a raw file holds, which is how its name starts. A `table` has features and, last, the true class."""

IMPORTED = re.compile(r"[a-z]+\.sha-[0-9a-f]{12}(?=\.|$)")
"""How the name of an imported copy starts.

The copy counts only once `dataset.toml` lists it, which makes an import whole or nothing.
"""

_ROLE = re.compile(r"annotations|features|gold|(?:truth|classes|table)(?=\.)", re.IGNORECASE)
_NOT_DATA = ("~", ".bak", ".swp", ".changed")
_IN_TRANSIT = (".part", ".partial", ".crdownload", ".filepart", ".tmp", UNFINISHED)
_NO_TABLE = re.compile(
    r"(\.|~\$|readme|licen[cs]e).*|thumbs\.db|desktop\.ini|.*\.(md|rst|pdf|docx?|html|py|ipynb|sh|toml|log)",
    re.IGNORECASE,
)
_ABSOLUTE_PATH = re.compile(r"(^| )([A-Za-z]:)?[/\\]")
_NOT_READING = {"source", "added", "sha256", "original_sha256", "batch"}
_STALLED = timedelta(minutes=10)
_IMAGES = (".jpg", ".jpeg", ".png", ".gif", ".bmp", ".webp", ".tif", ".tiff", ".avif")


class NoDataset(InputError):
    """The lake has no dataset of some name, or only an empty folder."""


@dataclass(frozen=True)
class RawFile:
    name: str
    role: Role
    path: AnyPath
    digest: str
    entry: FileEntry

    @property
    def title(self) -> str:
        """The name that the user knows the file by."""
        return title_of(self.name, self.entry)

    def with_entry(self, **changes: object) -> "RawFile":
        return replace(self, entry=self.entry.model_copy(update=changes))


@dataclass(frozen=True)
class Dataset:
    name: str
    folder: UPath
    config: DatasetConfig
    files: tuple[RawFile, ...]
    """The files in use, from the earliest batch to the latest."""
    loose_images: str = ""
    """A hash of the images that lie in the folder without having been imported."""
    unread: tuple[str, ...] = ()
    """The files that may hold data and are not read, because their names give them no role."""
    incoming: Mapping[str, AnyPath | bytes] = field(default_factory=dict)
    """What an import is about to store under `media/`, by its path in the folder."""
    results: UPath | None = None
    """The folder of its published results, if it is in a lake."""

    @cached_property
    def kept_kinds(self) -> dict[str, str]:
        """The kind of each question in the last published result. One that names no kind has classes."""
        if self.results is None or not (manifests := manifest_names(self.results)):
            return {}
        with suppress(ValueError, LookupError, TypeError):  # Whoever reads the result reports any damage.
            summary = json.loads((self.results / manifests[-1]).read_bytes())["summary"]
            questions = summary.get("questions", {LONE: summary})
            return {name: own.get("kind", "class") for name, own in questions.items()}
        return {}

    @cached_property
    def settings(self) -> Settings:
        """The saved settings."""
        return parse_settings(self.config.settings)

    @property
    def noise_models(self) -> tuple[str, ...]:
        if self.config.noise_models:
            return self.config.noise_models
        return ("gaussian", "bias") if self.of("table") and not self.of("annotations") else ("observed",)

    @property
    def partitions(self) -> list[Partition]:
        return [Partition(self.name, noise_model) for noise_model in self.noise_models]

    @property
    def in_transit(self) -> bool:
        """Whether a raw file is being copied in: it has a name such as `gold.csv.part`, and is recent."""
        copies = (self.folder / name for name in self.unread if _ROLE.match(name))
        return any(datetime.now(UTC) - path.fs.modified(path.path) < _STALLED for path in copies)

    def of(self, *roles: Role) -> list[RawFile]:
        return [file for file in self.files if file.role in roles]

    def inputs(self, *roles: Role) -> list[dict[str, object]]:
        """All that decides what is read from the files of some roles, or from all, as JSON values."""
        refused = [*self.config.banned, *self.config.erased]
        return [
            {"file": file.name, "title": file.title, "sha256": file.digest}
            | ({"refused": fingerprint(refused)} if refused and file.role == "annotations" else {})
            | file.entry.model_dump(exclude_defaults=True, exclude=_NOT_READING)
            for file in (self.of(*roles) if roles else self.files)
        ]

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever a raw file or a saved choice does."""
        return fingerprint(self.inputs(), self.loose_images, self.config.workers, self.config.settings)

    def read_image(self, path: str) -> bytes:
        """One of the dataset's own images. Any other path raises `OSError`."""
        relative = PurePosixPath(path.replace("\\", "/"))
        if relative.is_absolute() or ".." in relative.parts or not is_image(path):
            raise FileNotFoundError(errno.ENOENT, "Not an image of this dataset", path)
        return self.read_media(str(relative))

    def read_media(self, path: str) -> bytes:
        content = self.incoming.get(path) or self.folder / path
        return content if isinstance(content, bytes) else content.read_bytes()


def manifest_names(results: UPath) -> list[str]:
    """The files of a partition's published results, the oldest first."""
    return sorted(name for name in listing(results) if name.endswith("Z.json") and name[0].isdigit())


def scan_lake(lake: Lake, name: str) -> Dataset:
    """`scan` for a dataset of the lake, unless an erasure, renaming or removal has left it half changed."""
    unfinished(lake, name)
    return replace(scan(lake.raw(name), name, lake.digests(name)), results=lake.results(Partition(name)))


def dataset_names(lake: Lake) -> list[str]:
    """The folders in `raw/`. One that was dropped in may not be complete, or even well named."""
    entries = listing(lake.root / "raw")
    return sorted(name for name, entry in entries.items() if entry["type"] != "file" and name[0] != ".")


def open_dataset(lake: Lake, name: str) -> Dataset:
    """The dataset as it is now. A missing or changed raw file is an error that names it."""
    dataset = scan_lake(lake, name)
    if not dataset.files and not dataset.config.files:
        check_all_read(dataset)
        raise unknown_dataset(lake, name)
    return check_files(dataset)


def unknown_dataset(lake: Lake, name: str) -> NoDataset:
    names = dataset_names(lake)
    if name in names:
        return NoDataset(f"{lake.raw(name)} holds no votes. Put them there in a file named annotations.csv.")
    close = get_close_matches(name, names, n=1)
    hint = f"Did you mean {close[0]}?" if close else f"It has {some(names, 10)}." if names else "It is empty."
    return NoDataset(f"The lake at {lake.url} has no dataset called {name!r}. {hint}")


def scan(folder: UPath, name: str, memory: UPath | None = None) -> Dataset:
    """Read a dataset's folder, without judging it. One in the lake has a `memory` of its files' hashes."""
    # The config first: an import that ends between these two reads is then wholly unseen.
    config, entries = read_config(folder), listing(folder)
    found = {name: entry for name, entry in entries.items() if entry["type"] != "directory"}
    used = {
        name: entry
        for name, entry in found.items()
        if role_of(name) and (config.files[name].active if name in config.files else not IMPORTED.match(name))
    }
    loose = {}
    if memory is not None and not all(IMPORTED.match(name) for name in used):
        start = len(folder.path.rstrip("/")) + 1
        below = folder.fs.find(folder.path, detail=True)
        loose = {path[start:]: entry for path, entry in below.items() if is_image(path)}
    hashes = digests(folder, used | loose, memory)
    files = [
        RawFile(name, role, folder / name, hashes[name], config.files.get(name, FileEntry()))
        for name in used
        if (role := role_of(name))
    ]
    return Dataset(
        name,
        folder,
        config,
        in_batch_order(files),
        loose_images=fingerprint({path: hashes[path] for path in loose}) if loose else "",
        unread=tuple(sorted(name for name in found if not role_of(name) and may_hold_data(name))),
    )


def check_files(dataset: Dataset) -> Dataset:
    present = {file.name: file for file in dataset.files}
    for name, entry in dataset.config.files.items():
        if not role_of(name):
            raise InputError(
                f"{dataset.folder / CONFIG} lists {name!r}, whose name does not say what it holds. "
                "Start it with annotations, features, gold, truth. or classes."
            )
        if entry.active and (name not in present or entry.sha256 not in (None, present[name].digest)):
            state = "has changed since it was imported" if name in present else "is missing"
            again = f" or import {entry.source} again," if entry.source else ""
            raise InputError(
                f"The raw file {dataset.folder / name} {state}. Restore it,{again} or stop using it with "
                f"`crowd-pipeline withdraw {dataset.name} {name}`."
            )
    return dataset


def check_all_read(dataset: Dataset) -> None:
    """Refuse to publish from a part of what was put into a dataset's folder."""
    if copies := [name for name in dataset.unread if name.endswith(_IN_TRANSIT)]:
        raise InputError(
            f"{dataset.folder} holds {some(copies)}, named like a copy that has not finished. "
            "Run again once it has, or delete it."
        )
    if dataset.unread:
        raise InputError(
            f"{dataset.folder} holds {some(dataset.unread)}, whose name does not say what it holds. If it is "
            f"votes, rename it to annotations-{dataset.unread[0]}. Other names start with features, gold, "
            "truth. or classes. If it is none of these, move it out, or into a subfolder."
        )


def may_hold_data(name: str) -> bool:
    return not (name.endswith(_NOT_DATA) or is_image(name) or _NO_TABLE.fullmatch(name))


def role_of(name: str) -> Role | None:
    match = None if name.endswith(_NOT_DATA + _IN_TRANSIT) or is_image(name) else _ROLE.match(name)
    return match[0].lower() if match else None  # type: ignore[return-value]


def title_of(name: str, entry: FileEntry) -> str:
    """The name of the user's file. A stored DataFrame that came from no file goes by its source."""
    if (title := entry.source) is None:
        return name
    if not entry.exact or _ABSOLUTE_PATH.search(title):
        title = re.split(r"[/\\]", title)[-1]
    return f"the list given with {title}" if entry.exact and role_of(name) == "classes" else title


def is_image(path: str) -> bool:
    return path.lower().endswith(_IMAGES)


def in_batch_order(files: list[RawFile]) -> tuple[RawFile, ...]:
    """Numbered batches first, then the files that were dropped in, by name: `-2` comes before `-10`."""

    def rank(file: RawFile) -> tuple[float, str, str]:
        stem = re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.name.rpartition(".")[0])
        return float("inf") if file.entry.batch is None else file.entry.batch, stem, file.name

    return tuple(sorted(files, key=rank))
