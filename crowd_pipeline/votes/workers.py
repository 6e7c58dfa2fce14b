"""Which workers are models, and names for the workers of votes that have none."""

import re
from collections.abc import Iterable
from fnmatch import translate
from typing import Any

import numpy as np
import pandas as pd

from crowd_pipeline.arrays import Mask
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.votes.ids import as_text

GIVEN = "given"
ANONYMOUS = "anonymous-"
# Claude and Gemma are people's names too, so those need a version or a model's name after them.
NAMES_MODEL = re.compile(
    r"(?<![a-z])(?:(?:chat)?gpt|llama|gemini|mi[sx]tral|qwen|deepseek|llm|smollm|grok)(?![a-z])"
    r"|(?<![a-z])(?:claude|gemma|phi)[-_ .]?(?:\d|opus|sonnet|haiku)",
    re.IGNORECASE,
)


def is_model(workers: Iterable[object], patterns: Iterable[str] = ()) -> Mask:
    """Which of the workers are programs, such as language models.

    Args:
        workers: The workers' names.
        patterns: Names, or patterns like `gpt*`. They also match what follows a prefix such as `mturk:`.
            A name that starts with `model:` needs none.

    Returns:
        A boolean for each worker.

    Example:
        >>> is_model(["ann", "gpt-4", "long:gpt-4", "model:llama"], ["gpt*"]).tolist()
        [False, True, True, True]
    """
    patterns = ["model:*", *([patterns] if isinstance(patterns, str) else patterns)]
    # A name such as `claude[1m]` is meant as it is typed, and would not match itself as a pattern.
    either = "|".join(f"{translate(pattern)}|{re.escape(pattern)}" for pattern in patterns)
    matches = re.compile(f"(?:[^:]+:)?(?:{either})").fullmatch
    codes, names = pd.Series(workers if isinstance(workers, pd.Series | pd.Index) else [*workers]).factorize()
    found: Mask = np.array([*(bool(matches(str(name))) for name in names.tolist()), False])[codes]
    return found


def lacks_workers(votes: pd.DataFrame) -> bool:
    return "worker" not in votes.columns or not votes["worker"].count()


def made_up_workers(votes: pd.DataFrame) -> "pd.Series[Any]":
    """`given` if each item has one label. Otherwise `anonymous-1`, `anonymous-2`, ... within each item.

    An item's votes are dealt out in the order of a hash. In the order of their labels, the first worker would
    seem to favour the first class, and a model of the workers would learn that.
    """
    item, label = (as_text(votes[column]) for column in ("item", "label"))
    cast = pd.DataFrame({"item": item, "label": label})[label.codes >= 0]
    if cast["item"].is_unique:
        return pd.Series(GIVEN, index=votes.index, dtype=STRING)
    if "answer" in votes.columns:
        cast["answer"] = as_text(votes["answer"])[label.codes >= 0]
    cast["copy"] = cast.groupby(list(cast.columns), observed=True, dropna=False).cumcount()
    order = cast.index[np.argsort(pd.util.hash_pandas_object(cast, index=False).to_numpy())]
    place = np.zeros(len(votes), dtype=np.int64)
    place[order] = pd.Series(item.codes[order]).groupby(item.codes[order]).cumcount()
    names = pd.array([f"{ANONYMOUS}{number + 1}" for number in range(place.max() + 1)], dtype=STRING)
    return pd.Series(names.take(place), index=votes.index)
