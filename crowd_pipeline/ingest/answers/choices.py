"""Answers in which a worker may have chosen several classes.

Readers hand such an answer over as one label, a JSON list. What it means depends on the kind of the question.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.ingest.answers import packed
from crowd_pipeline.ingest.answers.nested import plain
from crowd_pipeline.ingest.labels.spelling import respell
from crowd_pipeline.ingest.tables import Texts, cell_text, to_text


def as_choices(value: Any) -> list[str]:
    """The texts of a list of choices, or of a single one."""
    return [text for choice in (value if isinstance(value, list) else [value]) if (text := cell_text(choice))]


def as_label(choices: Iterable[str]) -> str | None:
    """A JSON list, or a lone choice as it is, unless that could pass for several."""
    distinct = sorted({choice.strip() for choice in choices} - {""})
    if len(distinct) > 1 or any("|" in choice or choice.startswith("[") for choice in distinct):
        return json.dumps(distinct, ensure_ascii=False)
    return next(iter(distinct), None)


def as_labels(cells: "pd.Series[Any]") -> Texts:
    """A column as text, with `as_label` for its flat lists."""
    if cells.dtype != object:
        return to_text(cells)
    values = [as_label(as_choices(cell)) if _is_flat(cell) else cell for cell in map(plain, cells)]
    return to_text(pd.Series(values, index=cells.index, dtype=object))


def listed_choices(labels: Texts) -> dict[str, list[str]]:
    """The choices in each label that is written as `["a", "b"]` or, by Toloka, as `{"a": true}`."""
    found = {}
    for label in labels[labels.str.startswith(("[", "{"), na=False)].unique():
        value = packed.parsed(label)
        if isinstance(value, dict) and all(isinstance(is_on, bool) for is_on in value.values()):
            value = [name for name, is_on in value.items() if is_on]
        # Text such as `[0, 9]` is a class.
        if _is_flat(value) and (len(value) < 2 or isinstance(value[0], str)):
            found[label] = sorted({choice.strip() for choice in as_choices(value)} - {""})
    return found


def _is_flat(value: Any) -> bool:
    return isinstance(value, list) and not any(isinstance(part, dict | list) for part in value)


def split_joined(cells: Texts, joint: re.Pattern[str], always: bool = False) -> Texts:
    """The labels, of which some are several choices that the platform has joined.

    A class's name may hold the joint too, as `C#` does. So unless the cell is `always` a list, it counts as
    several only if one of its parts also occurs in another answer.
    """
    parts = {cell: joint.split(cell) for cell in cells.dropna().unique() if not cell.startswith(("[", "{"))}
    uses = Counter(part for pieces in parts.values() for part in set(pieces))
    lists = {
        cell: as_label(pieces)
        for cell, pieces in parts.items()
        if len(pieces) == 1 or (all(pieces) and (always or any(uses[part] > 1 for part in pieces)))
    }
    return respell(cells, lists)


def tabulate(chosen: Iterable[Iterable[str]], index: "pd.Index[Any]") -> Texts:
    """`as_label` for each row's choices."""
    return pd.Series(list(map(as_label, chosen)), index=index, dtype=STRING)


def ticked(boxes: pd.DataFrame) -> Texts:
    """`as_label` for the names of the columns that are true in each row."""
    patterns, codes = np.unique(boxes.to_numpy(bool), axis=0, return_inverse=True)
    answers = tabulate([list(boxes.columns[row]) for row in patterns], pd.RangeIndex(len(patterns)))
    return answers.iloc[codes.ravel()].set_axis(boxes.index)


def by_question(forms: Sequence[Mapping[str, Sequence[str]]], index: "pd.Index[Any]") -> dict[str, Texts]:
    """`tabulate` for each question in any row's form."""
    names = dict.fromkeys(name for form in forms for name in form)
    return {name: tabulate((form.get(name, ()) for form in forms), index) for name in names}
