"""Limits on how often something may be tried."""

import math
import threading
from collections import Counter
from collections.abc import Callable, Mapping

from starlette.exceptions import HTTPException

WINDOW_SECONDS = 15 * 60


class Limit:
    """At most so many tries in a quarter of an hour, under each of several kinds of key."""

    def __init__(self, most: Mapping[str, int], clock: Callable[[], float]) -> None:
        self._most = most
        self._clock = clock
        self._tries: Counter[tuple[str, str]] = Counter()
        self._ends = 0.0
        self._lock = threading.Lock()

    def take(self, keys: Mapping[str, str]) -> None:
        """Count a try before it is made, so that tries at the same moment cannot pass the limit together."""
        with self._lock:
            if (now := self._clock()) >= self._ends:
                self._tries, self._ends = Counter(), now + WINDOW_SECONDS
            if any(self._tries[kind, key] >= self._most[kind] for kind, key in keys.items()):
                wait = math.ceil(self._ends - now)
                message = f"There have been too many tries. Try again in {math.ceil(wait / 60)} min."
                raise HTTPException(429, message, {"Retry-After": str(wait)})
            self._tries.update(keys.items())

    def forgive(self, keys: Mapping[str, str]) -> None:
        with self._lock:
            self._tries -= Counter(keys.items())
