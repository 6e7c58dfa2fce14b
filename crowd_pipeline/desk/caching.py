"""Remember answers briefly: the command line can rename a dataset or add pictures while the desk runs."""

from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

KEPT_SECONDS = 10

T = TypeVar("T")


def briefly_cached(function: Callable[..., T], size: int, clock: Callable[[], float]) -> Callable[..., T]:
    """`function`, which reuses its last `size` results for at most `KEPT_SECONDS`."""
    cached = lru_cache(size)(lambda period, *arguments: function(*arguments))
    return lambda *arguments: cached(clock() // KEPT_SECONDS, *arguments)
