"""The reader of each kind of answer, and the kind that votes show."""

from contextlib import suppress

import pandas as pd

from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest.answer_kinds.amounts import NumberReader, RatingReader, are_amounts, plain_numbers
from crowd_pipeline.ingest.answer_kinds.base import ClassReader, KindReader
from crowd_pipeline.ingest.answer_kinds.choice import KindChoice
from crowd_pipeline.ingest.answer_kinds.pairs import PairReader
from crowd_pipeline.ingest.answer_kinds.tags import TagsReader
from crowd_pipeline.ingest.reading import Recognition
from crowd_pipeline.ingest.tables import is_text

READERS: dict[str, KindReader] = {
    "pair": PairReader(),
    "tags": TagsReader(),
    "number": NumberReader(),
    "rating": RatingReader(),
    "class": ClassReader(),
}
"""In the order in which they are tried on a table."""


def reader_of(kind: str) -> KindReader:
    return READERS.get(kind, KindReader())


def recognised(votes: pd.DataFrame, choice: KindChoice) -> Recognition:
    """The kind of `item, label` with one answer in each row, which only their values can show."""
    labels = votes["label"]
    if is_text(labels):
        if are_amounts(labels):
            return Recognition("number")
        # Which mark is the decimal one need not be known yet, and some other text is no fault yet.
        with suppress(InputError):
            if (numbers := plain_numbers(labels, ".")) is not labels:
                votes = votes.assign(label=numbers).dropna()
    return choice.recognise(votes) if len(votes) else Recognition("class")
