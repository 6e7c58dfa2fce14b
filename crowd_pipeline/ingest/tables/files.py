"""A file's bytes and text."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, cast

from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest.tables import limits
from crowd_pipeline.ingest.tables.encodings import decode

if TYPE_CHECKING:
    from upath import UPath

FilePath: TypeAlias = "Path | UPath"
AnyPath: TypeAlias = "str | os.PathLike[str] | UPath"


def as_path(path: AnyPath) -> FilePath:
    """The path that a caller gave to a public reader."""
    if isinstance(path, str | os.PathLike) and not hasattr(path, "protocol"):
        return Path(path).expanduser()
    if not hasattr(path, "read_bytes"):
        raise InputError(
            f"Give the path of one file, not a {type(path).__name__}. "
            "A DataFrame goes straight to correct_labels, and so does a Series after reset_index()."
        )
    return cast("UPath", path)


@contextmanager
def naming(path: FilePath) -> Iterator[None]:
    """Put the file's name before any complaint about it."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{path.name}: {error}") from None


def read_bytes(path: FilePath) -> bytes:
    try:
        limits.check_size(path.stat().st_size)
        data = path.read_bytes()
    except FileNotFoundError:
        raise InputError(f"There is no file at {path}. Check the path.") from None
    except OSError as error:
        raise InputError(f"It cannot be read ({error.strerror or error}). Give a readable file.") from None
    if not data:
        raise InputError("The file is empty. Save or export it again.")
    return data


@contextmanager
def unreadable_as(kind: str, advice: str, *errors: type[Exception]) -> Iterator[None]:
    """Turn a library's complaint about a damaged file into ours."""
    caught: tuple[type[Exception], ...] = (ValueError, OSError, *errors)
    try:
        yield
    except InputError:
        raise
    except caught as error:
        raise InputError(f"It is not a readable {kind} ({error}). {advice}") from None


def read_text(path: FilePath, encoding: str | None = None) -> str:
    # Files that were joined end to end have byte-order marks inside.
    text = decode(read_bytes(path), encoding).replace("\ufeff", "")
    # A table that was copied from a chat or a README still has its Markdown fence.
    return re.sub(r"\A```\w*|```\s*\Z", "", text) if text.startswith("```") else text
