"""Classes: one of some names that have no order. Their models are in `models/`, and run as the stages."""

import pandas as pd

from crowd_pipeline.errors import count
from crowd_pipeline.kinds.base import Kind, Verdict
from crowd_pipeline.kinds.texts import texts_at
from crowd_pipeline.votes import as_text


class Class(Kind):
    """One class for each item."""

    name = "class"
    description = "names of classes"
    plain_rule = "majority vote"
    agreement_statistic = "Krippendorff's alpha (nominal)"
    tables = ("issues", "shares")
    uses_features = True
    is_one_class = True
    is_staged = True

    @classmethod
    def recognises(cls, votes: pd.DataFrame) -> Verdict:
        """Any answer can be a class, so this kind is tried last."""
        return "yes"

    def size(self, items: int, options: int) -> str:
        return f"{count(items, 'item')} in {count(options, 'class', 'classes')}"

    def parse(self, table: pd.DataFrame, what: str) -> "pd.Series[str]":
        given = as_text(table["label"])
        return texts_at(given.categories, given.codes)
