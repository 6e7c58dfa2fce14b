"""Take a browser's files into the lake. A path in a table can name only a picture that was sent with it."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePath, PureWindowsPath

from crowd_pipeline.campaign.platforms.pictures import pictures_of, stored_copies
from crowd_pipeline.ingest import Reading
from crowd_pipeline.lake import Dataset, Lake, name_from, revising
from crowd_pipeline.lake.datasets import media
from crowd_pipeline.lake.datasets.dataset import Role, unknown_dataset
from crowd_pipeline.lake.importing.revision import Revision
from crowd_pipeline.progress import Progress

Files = Mapping[str, bytes]
"""Uploads by their names. A browser sends no folders."""


@contextmanager
def on_disk(files: Files) -> Iterator[list[Path]]:
    """Copies with safe names like their own: the readers go by the suffix, and messages name the file."""
    with tempfile.TemporaryDirectory() as folder:
        paths = []
        for number, (name, content) in enumerate(files.items()):
            sent = PurePath(name)
            path = Path(
                folder, str(number), name_from(sent.stem) + PurePath(name_from(f"x{sent.suffix}")).suffix
            )
            path.parent.mkdir()
            path.write_bytes(content)
            paths.append(path)
        yield paths


class UploadedPictures:
    """Finds the pictures that tables name among uploaded files."""

    def __init__(self, files: Files) -> None:
        self._files, self._names = files, media.FileNames(files)
        self._paths: dict[str, set[str]] = {}

    def read(self, path: str) -> bytes:
        """A `ReadImage`."""
        if (name := self._names.find(PureWindowsPath(path.strip()).name)) is None:
            raise FileNotFoundError(path)
        paths = self._paths.setdefault(name, set())
        paths.add(path)
        if len({PureWindowsPath(each.strip()) for each in paths}) > 1:
            first, second, *_ = sorted(paths)
            raise media.AmbiguousImage(
                f"{first} and {second} have the same file name. Give each picture its own."
            )
        return self._files[name]

    @property
    def unused(self) -> list[str]:
        return [name for name in self._files if name not in self._paths]


def add_files(
    revision: Revision, files: Mapping[Role, Files], pictures: Files, reading: Reading, progress: Progress
) -> None:
    """Add each file as a batch, and commit. `reading` is for the files of votes."""
    dataset, uploaded = revision.dataset, UploadedPictures(pictures)
    stored = stored_copies(dataset)

    def read(path: str) -> bytes:
        """A batch that names a picture again need not send it again."""
        try:
            return uploaded.read(path)
        except FileNotFoundError:
            if path not in stored:
                raise
            return dataset.read_media(stored[path])

    with tempfile.TemporaryDirectory() as spool, ExitStack() as copies:
        for role, sent in files.items():
            for path in copies.enter_context(on_disk(sent)):
                options = reading if role == "annotations" else None
                revision.add(path, role, options, revive=True, images=media.spooled(read, Path(spool)))
        revision.commit(progress=progress)


def missing_pictures(dataset: Dataset) -> list[str]:
    """The paths that the dataset's imported files name, and for which it has no picture."""
    return sorted(path for path, copy in dict(pictures_of(dataset)).items() if copy is None)


def add_pictures(lake: Lake, name: str, files: Files, progress: Progress) -> list[str]:
    """Fill in missing pictures, and leave the others as they are. Returns the files that fill no gap."""
    pictures = UploadedPictures(files)
    with revising_known(lake, name) as revision, tempfile.TemporaryDirectory() as folder:
        missing = {path.strip() for path in missing_pictures(revision.dataset)}

        def read(path: str) -> bytes:
            if path not in missing:
                raise FileNotFoundError(path)
            return pictures.read(path)

        for file in revision.dataset.files:
            if file.entry.media:
                # Adding a file again gathers its pictures afresh. The lake's copy may be in S3.
                (copy := Path(folder, file.name)).write_bytes(file.path.read_bytes())
                find = media.spooled(read, Path(folder))
                revision.add(copy, file.role, frame_from=file.entry.source, images=find)
        revision.commit(progress=progress)
    return pictures.unused


@contextmanager
def revising_known(lake: Lake, name: str) -> Iterator[Revision]:
    """`revising`, but never of a dataset that was removed since its page was loaded."""
    with revising(lake, name) as revision:
        if revision.is_new:
            raise unknown_dataset(lake, name)
        yield revision
