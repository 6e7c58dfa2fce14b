"""Numbers and ratings as people write them: `46%`, `$12`, `1.234,5`."""

from collections.abc import Iterable

import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.ingest.answer_kinds.base import KindReader
from crowd_pipeline.ingest.answer_kinds.choice import KindChoice
from crowd_pipeline.ingest.numbers import NO_NUMBER, with_numbers
from crowd_pipeline.ingest.tables import NUMBER, FileTable, Texts, contains, to_text

_MAX_CLASSES_WITH_UNITS = 10


class NumberReader(KindReader):
    def labels(self, labels: Texts, beside: FileTable, choice: KindChoice) -> Texts:
        return plain_numbers(labels)


class RatingReader(KindReader):
    def labels(self, labels: Texts, beside: FileTable, choice: KindChoice) -> Texts:
        return labels if choice.settings.levels else plain_numbers(labels)


def are_amounts(labels: Texts) -> bool:
    """Whether many labels are percentages or money. Plain numbers may be ids of classes, but these can't."""
    distinct = _distinct(labels)
    if len(distinct) <= _MAX_CLASSES_WITH_UNITS:
        return False
    return bool(contains(distinct, r"^-?(?:\p{Sc}\pZ?[\d.,]+|[\d.,]+\pZ?[\p{Sc}%])$").mean() > 0.5)


def plain_numbers(labels: Texts, decimal_marks: Iterable[str] = ()) -> Texts:
    """`1.234,5` as `1234.5`, and `n/a` as no answer. Words stay as they are."""
    distinct = _distinct(labels)
    typed = distinct[contains(distinct, r"^\PL*\p{Nd}\PL*$") | distinct.str.fullmatch(NO_NUMBER)]
    if typed.str.fullmatch(NUMBER).all():  # So a code such as 007 stays one.
        return labels
    values = with_numbers(FileTable(typed.to_frame("label"), is_text=True), decimal_marks)["label"]
    if values.dtype.kind != "f":
        return labels
    plain = dict(zip(typed, to_text(values), strict=True))
    return labels.map({label: plain.get(label, label) for label in distinct}).astype(STRING)


def _distinct(labels: Texts) -> Texts:
    if isinstance(labels.dtype, pd.CategoricalDtype):
        return pd.Series(labels.cat.categories, dtype=STRING)
    return labels.drop_duplicates().dropna()
