"""Whole-or-nothing writes and plain listings, on a local disk or an object store."""

import hashlib
import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from upath import UPath

from crowd_pipeline.errors import CrowdPipelineError
from crowd_pipeline.files import UNFINISHED, replacing

FORMAT = 1
"""Version of everything that the lake stores. A later version must still open this one."""

AnyPath = Path | UPath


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
    if not is_local(path):
        with tempfile.NamedTemporaryFile() as spool:
            yield spool
            spool.flush()
            path.fs.put_file(spool.name, path.path)
        return
    final = Path(path.path)
    try:
        with replacing(final) as stream:
            yield stream
    except OSError as error:
        raise CrowdPipelineError(
            f"Could not write {final}: {error.strerror or error}. "
            "Nothing stored was harmed; mend that and run again."
        ) from error


def write_text(path: UPath, text: str) -> None:
    with writing(path) as stream:
        stream.write(text.encode())


def listing(folder: UPath) -> dict[str, dict[str, Any]]:
    """What a folder holds, by name, in one request. A missing folder holds nothing."""
    try:
        entries = folder.fs.ls(folder.path, detail=True)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    inside = (entry for entry in entries if entry["name"].rstrip("/") != folder.path.rstrip("/"))
    return {entry["name"].rstrip("/").rpartition("/")[2]: entry for entry in inside}


def remove(path: UPath) -> None:
    with suppress(FileNotFoundError):
        path.fs.rm(path.path, recursive=True)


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
