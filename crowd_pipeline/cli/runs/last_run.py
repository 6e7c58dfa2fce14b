"""Answer a repeated `run` without loading the pipeline, if no file that it depends on has been touched.

This is a cache of `Outcome.is_due`, and no second rule. A run that ends with nothing left to do stores what
it would print next time, with the size and times of every file that this rests on. Any difference in those
means a normal run. Only the standard library is imported, as importing the rest is most of such a run's time.
"""

import hashlib
import json
import os
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from crowd_pipeline.files import replacing

Lines = list[tuple[str, str]]

_SECOND = 10**9
_TICK = _SECOND // 50
"""A file's times advance in steps, so a write within one step of the last may not show in them."""


@dataclass(frozen=True)
class LastRun:
    """What is remembered of one command line."""

    arguments: Sequence[str]
    started: int = field(default_factory=time.time_ns)

    def recall(self) -> tuple[str, Lines] | None:
        """The title and the lines to print, if nothing has changed."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            stored = json.loads(self._path.read_bytes())
            if stored["stamp"] == stamp(stored["paths"]):
                return stored["title"], [(heading, text) for heading, text in stored["lines"]]
        return None

    def store(self, paths: Sequence[str], stamped: str, title: str, lines: Lines) -> None:
        """`stamped` is the paths' `stamp`, from before they were found to need no run."""
        with suppress(OSError), replacing(self._path) as stream:
            stream.write(
                json.dumps({"paths": paths, "stamp": stamped, "title": title, "lines": lines}).encode()
            )

    def saw(self, paths: Iterable[str]) -> bool:
        """Whether these were last changed before the command began, so that it read them as they are."""
        return settled(paths, self.started)

    @property
    def lake(self) -> Path:
        """The lake that the command names, if it names it by a plain path."""
        words = [part for word in self.arguments for part in word.split("=", 1)]
        named = [value for flag, value in zip(words, words[1:], strict=False) if flag == "--lake"]  # noqa: RUF007
        lake = (named[-1] if named else None) or os.environ.get("CROWD_PIPELINE_LAKE") or "data_lake"
        return Path(lake).expanduser()

    @property
    def _path(self) -> Path:
        variables = sorted(pair for pair in os.environ.items() if pair[0].startswith("CROWD_PIPELINE_"))
        command = [self.arguments, str(Path.cwd()), variables, sys.prefix, __file__, time.tzname]
        name = hashlib.sha256(json.dumps(command).encode()).hexdigest()[:20]
        return self.lake / ".cache" / "last_runs" / f"{name}.json"


def stamp(paths: Iterable[str]) -> str:
    """Changes when any of these files or folders is written, replaced, made or deleted."""
    facts = [
        stat and (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino) for stat in _stats(paths)
    ]
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def settled(paths: Iterable[str], moment: int) -> bool:
    """Whether any write since `moment` shows in these files' times. Some disks keep times to 2 seconds."""
    changes = (max(stat.st_mtime_ns, stat.st_ctime_ns) for stat in _stats(paths) if stat)
    return all(changed + (_TICK if changed % _SECOND else 2 * _SECOND) < moment for changed in changes)


def settled_stamp(paths: Sequence[str]) -> str | None:
    """The `stamp` of files that may just have been written. None if a further write could go unnoticed."""
    time.sleep(_TICK / _SECOND)
    now, stamped = time.time_ns(), stamp(paths)
    return stamped if settled(paths, now) else None


def _stats(paths: Iterable[str]) -> Iterator[os.stat_result | None]:
    for path in paths:
        try:
            stat = os.stat(path)  # noqa: PTH116  There may be a million pictures.
        except (OSError, ValueError):
            stat = None
        # SQLite makes an empty log whenever it reads.
        yield None if stat and path.endswith("-wal") and not stat.st_size else stat
