"""Open images from paths, never from the network."""

import re
from collections.abc import Callable

ReadImage = Callable[[str], bytes]
"""Gives the bytes of an image from its path as the features table has it, or raises `OSError`."""


def is_remote(path: str) -> bool:
    """Whether this is an address or a network share rather than a path on this machine."""
    return re.match(r"[A-Za-z][\w+.-]+://|//|\\\\", path) is not None
