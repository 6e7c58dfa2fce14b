"""What every kind of answer offers. Other code asks the kind, and never tests its name.

A `label` is always the answer's canonical text: `oak`, `4`, `2.5`, `a|b` (empty where no tag applies), the
winner's id or `tie`, a transcript. Tidying reads that text back unchanged. Votes are those to one question.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd
from scipy import sparse

from crowd_pipeline.arrays import Mask
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import count
from crowd_pipeline.kinds.agreement import one_hot
from crowd_pipeline.kinds.texts import text_of
from crowd_pipeline.votes import require_columns, tidy_gold

Verdict = Literal["yes", "maybe", "no"]


@dataclass(frozen=True)
class Kind(ABC):
    """One kind of answer: how it is recognised, checked, written and compared.

    Example:
        >>> from crowd_pipeline.kinds import kind_named
        >>> kind_named("tags").values(pd.Series(["sea|sky"])).tolist()
        [['sea', 'sky']]
    """

    levels: tuple[str, ...] = ()
    """A rating's levels, lowest first. Without them, its answers must be numbers."""

    name: ClassVar[str]
    description: ClassVar[str]
    plain_rule: ClassVar[str]
    agreement_statistic: ClassVar[str]
    confidence_meaning: ClassVar[str] = "the chance that the label is right"
    unit: ClassVar[str] = "item"
    """What gets a label."""
    key: ClassVar[tuple[str, ...]] = ("item",)
    """The columns that name a row in votes, gold and labels. A pair's `item` is null if it has none."""
    required: ClassVar[tuple[str, ...]] = ("item",)
    """Those of `key` that users must give."""
    tables: ClassVar[tuple[str, ...]] = ()
    """The tables of a `Result` that only this kind gives."""
    blank: ClassVar[str | None] = None
    """The answer that an empty cell gives, if any."""
    has_levels: ClassVar[bool] = False
    uses_features: ClassVar[bool] = False
    is_one_class: ClassVar[bool] = False
    """Whether a label is one of `summary["classes"]`, as a drop-down or a confusion matrix needs."""
    probabilities_sum_to_one: ClassVar[bool] = True
    is_staged: ClassVar[bool] = False
    """Whether it runs through every stage, and so takes methods, class lists and simulated crowds."""

    @classmethod
    @abstractmethod
    def recognises(cls, votes: pd.DataFrame) -> Verdict:
        """Whether votes that have the `required` columns and `label` are of this kind. Never raises."""

    @abstractmethod
    def parse(self, table: pd.DataFrame, what: str) -> "pd.Series[str]":
        """Each row's `label` as canonical text, or null for no answer. `what` names the table in errors."""

    def size(self, items: int, options: int) -> str:
        """A result in a few words, such as `60 items in 3 classes`."""
        return count(items, self.unit)

    def values(self, labels: "pd.Series[str]") -> "pd.Series[Any]":
        """Canonical text as users get it: numbers for numbers and numeric levels, and lists for tags."""
        return labels

    def written(self, labels: "pd.Series[str]") -> "pd.Series[str]":
        """Canonical text as it stands in a cell, where an empty one would mean no answer."""
        return labels

    def points(self, votes: pd.DataFrame) -> sparse.csr_array:
        """A row for each of the tidy votes, such that the squared distance is how much two disagree."""
        return one_hot(votes["label"].factorize()[0])

    def changed(self, before: pd.DataFrame, after: pd.DataFrame) -> Mask:
        """For two tables of labels with the same rows, where the label differs enough to matter."""
        old, new = (table["label"].astype(STRING).array for table in (before, after))
        return np.asarray((old != new) & ~(old.isna() & new.isna()))

    def row_ids(self, table: pd.DataFrame) -> "pd.Series[str]":
        """One text for each row's `key`, on which tidy votes, tidy gold and labels can be joined."""
        return table["item"]

    def keys_of(self, ids: "pd.Index[str]") -> pd.DataFrame:
        """Undo `row_ids`."""
        return pd.DataFrame({"item": ids})

    def spelt_as(self, gold: pd.DataFrame, votes: pd.DataFrame) -> pd.DataFrame:
        """Gold as the user gave it, with its labels spelt as those of the votes are."""
        return gold

    def tidy_gold(self, gold: pd.DataFrame | None, what: str = "gold labels") -> pd.DataFrame:
        """Check gold or truth, and give the text columns `key, label, sample, origin`, a row for each key.

        `sample` and `origin` are as for classes. Raises `InputError` for bad or conflicting labels.
        """
        if gold is None:
            none = pd.array([], dtype=STRING)
            return pd.DataFrame(dict.fromkeys([*self.key, "label", "sample", "origin"], none))
        gold = require_columns(gold, (*self.required, "label"), what)
        ids = self.row_ids(self._keys(gold, what))
        tidy = tidy_gold(gold.assign(item=ids.array, label=self.parse(gold, what).array))
        return self.keys_of(pd.Index(tidy.pop("item"))).join(tidy)

    def _keys(self, table: pd.DataFrame, what: str) -> pd.DataFrame:
        return pd.DataFrame({"item": text_of(table, "item", what)})
