"""The kinds of answer: `class`, `rating`, `number`, `tags`, `pair` and `text`."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.reading import Recognition
from crowd_pipeline.kinds.base import Kind
from crowd_pipeline.kinds.classes import Class
from crowd_pipeline.kinds.number import Number
from crowd_pipeline.kinds.one_step import KindFit, OneStepKind
from crowd_pipeline.kinds.pair import Pair
from crowd_pipeline.kinds.rating import Rating
from crowd_pipeline.kinds.tags import Tags
from crowd_pipeline.kinds.text import Text

__all__ = [
    "KINDS",
    "Kind",
    "KindFit",
    "OneStepKind",
    "Recognition",
    "kind_in",
    "kind_named",
    "kinds_that_give",
    "recognise",
]

KINDS: dict[str, type[Kind]] = {kind.name: kind for kind in (Pair, Tags, Number, Rating, Text, Class)}
"""In the order in which they are tried on a table."""


def kind_named(name: str, levels: Iterable[object] = ()) -> Kind:
    """The kind with this name.

    Args:
        name: A key of `KINDS`.
        levels: A rating's levels, lowest first. Other kinds ignore them.

    Returns:
        The kind.

    Raises:
        InputError: There is no such kind.

    Example:
        >>> kind_named("rating", ["bad", "good"]).levels
        ('bad', 'good')
    """
    if name not in KINDS:
        raise InputError(f"There is no kind {name!r}. Choose one of {some(sorted(KINDS), 9)}.")
    return KINDS[name](tuple(map(str, levels)) if KINDS[name].has_levels else ())


def kind_in(facts: Mapping[str, Any]) -> Kind:
    """The kind of one question's table or summary. Those of classes need not name it."""
    return kind_named(facts.get("kind", Class.name), facts.get("levels", ()))


def kinds_that_give(table: str) -> list[str]:
    """The names of the kinds whose `Result` has this table. Every kind gives one that none calls its own."""
    return [name for name, kind in KINDS.items() if table in kind.tables] or list(KINDS)


def recognise(votes: pd.DataFrame) -> Recognition:
    """Tell the kind from the votes to one question.

    Args:
        votes: The votes as the user gave them. They need not be valid.

    Returns:
        The kind that they show, or else `class`, with a hint if they may be something else.

    Example:
        >>> recognise(pd.DataFrame({"item": [1, 2], "label": [["a", "b"], []]})).kind
        'tags'
    """
    hint = None
    for name, kind in KINDS.items():
        verdict = kind.recognises(votes) if {"label", *kind.required} <= set(votes.columns) else "no"
        if verdict == "yes":
            return Recognition(name, hint if kind is Class else None)
        if verdict == "maybe" and hint is None:
            hint = f"The labels are read as classes. If they are {kind.description}, give --kind {name}."
    return Recognition(Class.name, hint)
