"""Refuse work that would not fit in memory, before any of it is allocated."""

from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from crowd_pipeline.errors import InputError

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


@cache
def memory_limit() -> int:
    """The bytes that the machine has, or that its container may use."""
    limit = int(psutil.virtual_memory().total)
    with suppress(OSError, ValueError):  # There is no container, or its limit is "max".
        limit = min(limit, int(_CONTAINER_LIMIT.read_bytes()))
    return limit


def require_memory(needed: float, what: str, advice: str) -> None:
    if needed > memory_limit():
        raise InputError(
            f"{what} would take about {needed / 1e9:,.1f} GB of memory, and there are "
            f"{memory_limit() / 1e9:,.1f} GB. {advice}"
        )
