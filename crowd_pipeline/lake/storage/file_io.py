"""Whole-or-nothing writes and plain listings, on a local disk or an object store."""

import errno
import hashlib
import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import IO, Any

from upath import UPath

from crowd_pipeline.errors import CrowdPipelineError
from crowd_pipeline.files import UNFINISHED, replacing

FORMAT = 2
"""Version of everything that the lake stores. A later version must still open this one."""

AnyPath = Path | UPath

_STORE_CLIENTS = ("aiobotocore", "aiohttp", "botocore", "fsspec", "s3fs")
"""The packages whose errors come from an object store. Most of those errors are no `OSError`."""


class StorageError(CrowdPipelineError):
    """A disk or an object store is down, full or read-only. It says nothing about the files on it."""


def is_storage_fault(error: BaseException) -> bool:
    return isinstance(error, OSError) or type(error).__module__.partition(".")[0] in _STORE_CLIENTS


def storage_error(error: BaseException, where: object = None, action: str = "use") -> StorageError:
    """A fault of a disk or an object store, in words."""
    code, cause = getattr(error, "errno", None), getattr(error, "strerror", None) or str(error) or "timed out"
    if isinstance(error, PermissionError) or code == errno.EROFS:
        advice = "It is read-only or closed to this user. Get access to it, or work on a copy."
    elif code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        advice = "Make room, and run the same command again."
    else:
        advice = "Check that it is there and can be reached, and run the same command again."
    where = where or getattr(error, "filename", None) or "a disk or store"
    return StorageError(
        f"Could not {action} {where}: {cause.rstrip('.')}. Nothing stored was harmed. {advice}"
    )


@contextmanager
def storage_errors(where: object = None, action: str = "read") -> Iterator[None]:
    """Raise the block's storage faults as `StorageError`. That a file to read is missing is no such fault."""
    try:
        yield
    except Exception as error:
        missing = action == "read" and isinstance(error, FileNotFoundError | NotADirectoryError)
        if missing or not is_storage_fault(error):
            raise
        raise storage_error(error, where, action) from error


def check_format(found: object, where: object) -> None:
    if not isinstance(found, int) or found > FORMAT:
        raise CrowdPipelineError(
            f"{where} was written by a newer crowd-pipeline (lake format {found}; this version reads up to "
            f"{FORMAT}). It was left as it is. Upgrade crowd-pipeline to open it."
        )


def is_local(path: UPath) -> bool:
    return path.protocol in ("", "file", "local")


@contextmanager
def writing(path: UPath) -> Iterator[IO[bytes]]:
    """A stream whose bytes appear under `path` all at once when the block ends well, or never."""
    with storage_errors(path, "write"):
        if is_local(path):
            with replacing(Path(path.path)) as stream:
                yield stream
        else:
            # In a folder, since Windows cannot open a temporary file a second time.
            with tempfile.TemporaryDirectory() as folder:
                with (spool := Path(folder, "spool")).open("w+b") as stream:
                    yield stream
                path.fs.put_file(str(spool), path.path)


def write_text(path: UPath, text: str) -> None:
    with writing(path) as stream:
        stream.write(text.encode())


def listing(folder: UPath) -> dict[str, dict[str, Any]]:
    """What a folder holds, by name, in one request. A missing folder holds nothing."""
    try:
        with storage_errors(folder):
            entries = folder.fs.ls(folder.path, detail=True)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    inside = (entry for entry in entries if entry["name"].rstrip("/") != folder.path.rstrip("/"))
    return {entry["name"].rstrip("/").rpartition("/")[2]: entry for entry in inside}


def files_below(folder: UPath) -> list[str]:
    """The paths of the files at any depth, from the folder."""
    with storage_errors(folder):
        found = folder.fs.find(folder.path)
    start = folder.path.rstrip("/") + "/"
    return [path.removeprefix(start) for path in found if path.startswith(start) and not path.endswith("/")]


def remove(path: UPath) -> None:
    with storage_errors(path, "delete"), suppress(FileNotFoundError, NotADirectoryError):
        path.fs.rm(path.path, recursive=True)


def remove_folder(folder: UPath) -> None:
    """Some object stores, such as SeaweedFS, go on listing an emptied folder until it is deleted by name."""
    with storage_errors(folder, "delete"):
        files = [] if is_local(folder) else files_below(folder)
        remove(folder)
        for inner in sorted(
            {parent for file in files for parent in PurePosixPath(file).parents}, reverse=True
        ):
            folder.fs.rm_file(f"{folder.path / inner}/")


def move(folder: UPath, place: UPath) -> None:
    """Move a folder, if it is there. An object store copies it file by file, which can be repeated."""
    with storage_errors(folder, "move"):
        if not is_local(folder):
            for file in files_below(folder):
                folder.fs.cp_file(f"{folder.path}/{file}", f"{place.path}/{file}")
            remove_folder(folder)
        elif folder.exists():
            Path(folder.path).replace(place.path)


def remove_drafts(folder: UPath) -> None:
    """Clear what a killed writer left. Only the holder of the folder's lock may."""
    for name in listing(folder):
        if name.startswith(".") and name.endswith(UNFINISHED):
            remove(folder / name)


def file_digest(path: AnyPath) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        while chunk := stream.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()


def fingerprint(*values: object) -> str:
    """A short hash of JSON values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:20]
