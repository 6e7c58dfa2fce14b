"""Images that a raw file names: stored once each in `media/` by their content, and found through an index."""

import hashlib
import json
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from uuid import uuid4

import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError
from crowd_pipeline.features import ReadImage, image_columns, is_remote
from crowd_pipeline.lake.datasets.dataset import Dataset, RawFile, is_image
from crowd_pipeline.lake.storage.file_io import AnyPath, file_digest

Index = dict[str, str | None]
"""For each path as a file gives it, that of its copy in the dataset's folder, or None if it was missing."""


Find = Callable[[str], Path]
"""Gives the local file of an image from its path in a table."""


class AmbiguousImage(InputError):
    """A `Find` cannot tell which of a table's images a file is. It stops the import, unlike a missing one."""


class FileNames:
    """Matches names as Windows and macOS do: `p1.JPG` is `p1.jpg`, however an accent is encoded."""

    def __init__(self, names: Iterable[str]) -> None:
        self._spellings: dict[str, list[str]] = {}
        for name in names:
            self._spellings.setdefault(_folded(name), []).append(name)

    def find(self, name: str) -> str | None:
        """The very name, or else the only one that is spelt like it."""
        alike = self._spellings.get(_folded(name), [])
        return name if name in alike else alike[0] if len(alike) == 1 else None


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def beside(file: Path) -> Find:
    """Finds images from a table's folder, also where the table spells a name in another letter case."""
    names_in = cache(lambda folder: FileNames(each.name for each in folder.glob("*")))  # It may be gone.

    def respelt(path: Path) -> Path:
        if path.exists() or path == path.parent:
            return path
        folder = respelt(path.parent)
        return folder / (names_in(folder).find(path.name) or path.name)

    return lambda path: respelt(file.parent / Path(path.replace("\\", "/")).expanduser())


def spooled(read_image: ReadImage, folder: Path) -> Find:
    """Puts what `read_image` gives into files, so that all of it need not fit in memory."""

    def find(path: str) -> Path:
        file = folder / f"{uuid4().hex}{Path(path).suffix}"
        file.write_bytes(read_image(path))
        return file

    return find


def image_paths(features: pd.DataFrame | None) -> list[str]:
    if features is None:
        return []
    cells = (features[column].dropna().astype(STRING).unique() for column in image_columns(features))
    return sorted({path for paths in cells for path in paths if not is_remote(path.strip())})


def gather(paths: Iterable[str], find: Find, before: Index) -> tuple[str, dict[str, AnyPath | bytes]]:
    """The name of an index of the images as they are now, and what `media/` must hold."""
    index: Index = {}
    files: dict[str, AnyPath | bytes] = {}
    for path in paths:
        index[path] = before.get(path)
        try:
            if is_image(path.strip()) and (image := find(path.strip())).is_file():
                index[path] = copy = f"media/{file_digest(image)[:32]}{image.suffix.lower()}"
                files[copy] = image
        except AmbiguousImage:
            raise
        except (OSError, ValueError, RuntimeError):
            continue  # The run names the images that it lacks.
    content = json.dumps(index, sort_keys=True).encode()
    name = f"index-{hashlib.sha256(content).hexdigest()[:20]}.json"
    return name, files | {f"media/{name}": content}


def read_index(file: RawFile, dataset: Dataset) -> Index:
    if file.entry.media is None:
        return {}
    try:
        index: Index = json.loads(dataset.read_media(f"media/{file.entry.media}"))
    except (FileNotFoundError, ValueError):
        raise InputError(
            f"The raw file {dataset.folder / 'media' / file.entry.media}, which lists the images of "
            f"{file.title}, is missing or damaged. Restore it."
        ) from None
    return index


def with_stored_images(features: pd.DataFrame, file: RawFile, dataset: Dataset) -> pd.DataFrame:
    """The features, with the path of each image's copy in place of the path that the file gives."""
    if not (copies := read_index(file, dataset)):
        return features
    columns = {name: features[name].astype(STRING) for name in image_columns(features)}
    return features.assign(
        **{name: paths.map(copies).fillna(paths).astype(STRING) for name, paths in columns.items()}
    )
