"""Errors that a user can mend. Every door shows their message alone, without a traceback."""

from collections.abc import Iterable
from itertools import islice


class CrowdPipelineError(Exception):
    """Something went wrong, and the message gives the cause and the mend."""


class InputError(CrowdPipelineError, ValueError):
    """A file, table, name or setting cannot be used as it is."""


def some(values: Iterable[object], limit: int = 5) -> str:
    """Quote the first few values for a message: `'a', 'b', ...`."""
    shown = [repr(str(value)[:60]) for value in islice(values, limit + 1)]
    return ", ".join([*shown[:limit], "..."] if len(shown) > limit else shown)
