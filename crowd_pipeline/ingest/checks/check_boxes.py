"""Tell a question with check boxes from one whose answer is one class."""

import re
from collections.abc import Collection
from typing import Any

import pandas as pd

from crowd_pipeline.errors import InputError, some

# A comma between digits is a decimal mark.
_JOINT = re.compile(r"\s*(?:[|;\n]|(?<!\d),|,(?!\d))\s*")


def refuse_check_boxes(counts: "pd.Series[int]", marked: "pd.Series[Any] | None" = None) -> None:
    """Stop if most answers choose several classes: the few that choose one are no fair sample of the rest.

    `marked` has the answers that the platform shows to be several, and `counts` counts all the others.
    """
    alone = set(counts.index)
    several = {label: rows for label, rows in counts.items() if _joins_labels(str(label), alone)}
    answers = int(counts.sum())
    if marked is not None:
        several |= marked.value_counts().to_dict()
        answers += int(marked.count())
    if (found := sum(several.values())) > answers / 2:
        raise InputError(
            f"{found:,} of the {answers:,} answers choose several classes, such as {some(several, 2)}. "
            "Check boxes can't be read as one class for each item. Give --kind tags, or choose a question "
            "that has one answer with --question."
        )


def _joins_labels(label: str, alone: Collection[object]) -> bool:
    """Whether it is labels that also occur alone, joined as `a|b`, `a;b` or `a, b`."""
    parts = _JOINT.split(label)
    return len(parts) > 1 and all(part in alone for part in parts)
