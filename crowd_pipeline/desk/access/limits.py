"""Limits on how often something may be tried, and on how large a request may be."""

import math
import threading
import time
from collections import Counter
from collections.abc import Mapping

from fastapi import Request
from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from starlette.exceptions import HTTPException

WINDOW_MINUTES = 15
MAX_FORM = 10**6
MAX_FILES = 5_000


def check_size(request: Request, limit: int) -> None:
    """The server reads no more than the length that a request declares."""
    if "transfer-encoding" in request.headers:
        raise HTTPException(411, "The request must say how long it is.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise HTTPException(413, f"That is too large. The most that can be sent is {limit / 10**6:g} MB.")


class Limit:
    """At most so many tries in a quarter of an hour, under each of several kinds of key."""

    def __init__(self, most: Mapping[str, int]) -> None:
        self._rates = {kind: RateLimitItemPerMinute(n, WINDOW_MINUTES, kind) for kind, n in most.items()}
        self._storage = MemoryStorage()
        self._limiter = FixedWindowRateLimiter(self._storage)
        self._lock = threading.Lock()

    def take(self, keys: Mapping[str, str]) -> None:
        """Count a try before it is made, so that tries at the same moment cannot pass the limit together."""
        with self._lock:  # A try counts under all of its keys or under none.
            for kind, key in keys.items():
                window = self._limiter.get_window_stats(self._rates[kind], key)
                if not window.remaining:
                    wait = math.ceil(window.reset_time - time.time())
                    message = f"There have been too many tries. Try again in {math.ceil(wait / 60)} min."
                    raise HTTPException(429, message, {"Retry-After": str(wait)})
            for kind, key in keys.items():
                self._limiter.hit(self._rates[kind], key)

    def forgive(self, keys: Mapping[str, str]) -> None:
        """Take back a try that succeeded."""
        for kind, key in keys.items():
            self._storage.decr(self._rates[kind].key_for(key))


class LoginLimit(Limit):
    """Wrong passwords, by `name`, by `address`, and by both. A new password gives its name a fresh count."""

    def __init__(self) -> None:
        # The limit on a name alone is the loosest, so that a stranger cannot easily lock its owner out.
        super().__init__({"name and address": 5, "address": 50, "name": 100})
        self._passwords: Counter[str] = Counter()

    def start_afresh(self, name: str) -> None:
        self._passwords[name] += 1

    def take(self, keys: Mapping[str, str]) -> None:
        super().take(self._for_this_password(keys))

    def forgive(self, keys: Mapping[str, str]) -> None:
        super().forgive(self._for_this_password(keys))

    def _for_this_password(self, keys: Mapping[str, str]) -> dict[str, str]:
        number = self._passwords[keys["name"]]
        return {kind: key if kind == "address" else f"{number} {key}" for kind, key in keys.items()}
