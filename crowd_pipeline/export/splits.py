"""Splits by a hash of the item, so that an item never moves from one to another as a dataset grows."""

import hashlib
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError

Split = str | Sequence[float] | Mapping[str, float] | None
"""`"80,10,10"`, `(0.9, 0.1)` or `{"train": 90, "dev": 10}`."""

_NAMES = {1: ("train",), 2: ("train", "test"), 3: ("train", "validation", "test")}


def split_shares(split: Split) -> dict[str, float]:
    """Each split's share of one. Empty if there is no split."""
    if split is None:
        return {}
    given: Any = re.split(r"[,/:]", split.replace("%", "")) if isinstance(split, str) else split
    try:
        named = given if isinstance(given, Mapping) else dict(zip(_NAMES[len(given)], given, strict=True))
        sizes = {name: float(size) for name, size in named.items()}
    except (KeyError, TypeError, ValueError):
        sizes = {}
    total = sum(sizes.values())
    if not any(math.isclose(total, whole, rel_tol=0.011) for whole in (1, 100)) or min(sizes.values()) < 0:
        raise InputError(
            f"The split cannot be {split!r}. Give shares that add up to 100 or to 1: 90,10 for train and "
            "test, or 80,10,10 for train, validation and test."
        )
    # Hugging Face reserves `all`, and allows no other characters.
    if bad := [name for name in sizes if not re.fullmatch(r"(?!all$)\w+", str(name))]:
        raise InputError(f"A split cannot be called {bad[0]!r}. Use letters, digits and _, as in train.")
    return {str(name): size / total for name, size in sizes.items() if size}


def assign_splits(ids: "pd.Series[str]", shares: Mapping[str, float]) -> Any:
    """The first 8 bytes of an id's SHA-256, as a fraction of 2^64, place it among the cumulative shares."""
    codes, distinct = ids.factorize()
    digests = b"".join(hashlib.sha256(str(text).encode()).digest()[:8] for text in distinct.tolist())
    place = np.searchsorted(
        np.cumsum([*shares.values()])[:-1], np.frombuffer(digests, ">u8") / 2**64, "right"
    )
    return pd.array(list(shares), dtype=STRING).take(place[codes])
