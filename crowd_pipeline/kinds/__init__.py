"""The kinds of answer that are not one class: `rating`, `number`, `tags`, `pair` and `text`."""

from collections.abc import Iterable

import pandas as pd

from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.reading import Recognition
from crowd_pipeline.kinds.base import Kind, KindFit
from crowd_pipeline.kinds.number import Number
from crowd_pipeline.kinds.pair import Pair
from crowd_pipeline.kinds.rating import Rating
from crowd_pipeline.kinds.tags import Tags
from crowd_pipeline.kinds.text import Text

__all__ = ["KINDS", "Kind", "KindFit", "Recognition", "kind_named", "recognise"]

KINDS: dict[str, type[Kind]] = {kind.name: kind for kind in (Pair, Tags, Number, Rating, Text)}
"""In the order in which they are tried on a table."""


def kind_named(name: str, levels: Iterable[object] = ()) -> Kind:
    """The kind with this name.

    Args:
        name: A key of `KINDS`.
        levels: A rating's levels, lowest first. Other kinds ignore them.

    Returns:
        The kind, ready to check and fit votes.

    Raises:
        InputError: There is no such kind.

    Example:
        >>> kind_named("rating", ["bad", "good"]).levels
        ('bad', 'good')
    """
    if name not in KINDS:
        raise InputError(f"There is no kind {name!r}. Choose one of {some(['class', *KINDS], 9)}.")
    return KINDS[name](tuple(map(str, levels)))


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
        if not {"label", *kind.required} <= set(votes.columns):
            continue
        if (verdict := kind.recognises(votes)) == "yes":
            return Recognition(name)
        if verdict == "maybe" and hint is None:
            hint = f"The labels are read as classes. If they are {kind.description}, give --kind {name}."
    return Recognition("class", hint)
