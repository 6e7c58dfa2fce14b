"""Keep a file that someone has worked on, before a new one takes its name."""

import hashlib
import shutil
from itertools import count
from pathlib import Path

from crowd_pipeline.errors import CrowdPipelineError


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def back_up(path: Path) -> str:
    """Copy `labels.csv` to the first free `labels.backup-N.csv`, and give the sentence that says so."""
    names = (path.with_name(f"{path.stem}.backup-{number}{path.suffix}") for number in count(1))
    copy = next(name for name in names if not name.exists())
    try:
        shutil.copy2(path, copy)
    except OSError as error:
        raise CrowdPipelineError(
            f"{path} may hold someone's edits, and could not be copied to {copy.name} ({error.strerror}). "
            "Move it away, or write elsewhere."
        ) from None
    return f"{path.name} was edited or written by something else, so it is kept as {copy}."
