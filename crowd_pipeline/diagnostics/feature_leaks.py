"""Find feature columns that were made from the votes, such as a majority label or a count for each class.

Such a column predicts the votes perfectly, errors and all, so the model would believe every one of them.
"""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crowd_pipeline.arrays import Ints, Mask
from crowd_pipeline.votes import Votes, as_text

_NAMED_SO = re.compile(r"(majority|consensus|aggregated?|crowd|mv)[\W_]*(label|vote|class|answer)s?|majority")
_MAX_ITEMS = 20_000
_MIN_PAIRS = 10
"""Pairs of items with the same votes on which an unrelated column would be expected to differ."""
_MAX_RATIO = 0.01


def columns_made_from_votes(features: pd.DataFrame, tidy: pa.Table) -> list[str]:
    """The columns that are named so, or whose value is the same wherever the votes are.

    A real feature differs between two items with the same votes, at least where the votes are wrong.
    """
    items = tidy["item"].combine_chunks()
    every = len(items.dictionary) // _MAX_ITEMS + 1
    some_items = tidy.filter(items.indices.to_numpy() % every == 0)
    votes = Votes.from_tidy(some_items).of_items(np.arange(len(items.dictionary)) % every == 0)
    ids = as_text(features["item"])
    row_of = np.full(len(ids.categories) + 1, -1)
    row_of[ids.codes] = np.arange(len(features))
    rows = row_of[pc.index_in(pa.array(votes.items), pa.array(ids.categories)).fill_null(-1).to_numpy()]
    # A tie may have been broken at random.
    counts = votes.sparse_counts
    used = (rows >= 0) & ~votes.tied & (np.diff(counts.indptr) > 0)
    # Against random numbers, equal counts give an equal sum and others do not.
    pattern = (counts @ np.random.default_rng(0).random(votes.n_classes))[used]
    order = np.argsort(pattern, kind="stable")
    rows, alike = rows[used][order], np.diff(pattern[order]) == 0
    return [
        str(name)
        for name, column in features.items()
        if name != "item"
        and (_NAMED_SO.fullmatch(str(name).strip().lower()) or _follows(column, rows, alike))
    ]


def _follows(column: "pd.Series[Any]", rows: Ints, alike: Mask) -> bool:
    """Whether neighbouring `rows` whose votes are `alike` have one value, where others would differ."""
    if column.dtype == object and not all(map(pd.api.types.is_scalar, column.head(100))):
        return False

    def differing(length: int) -> tuple[Ints, int]:
        value = pd.factorize(column.array.take(rows[:length]), use_na_sentinel=False)[0]
        return value, int((np.diff(value) != 0)[alike[: max(length - 1, 0)]].sum())

    # A real feature gives itself away in the first rows.
    if differing(len(rows) // 20)[1] > _MAX_RATIO * alike.sum():
        return False
    value, differs = differing(len(rows))
    by_chance = alike.sum() * (1 - np.square(np.bincount(value) / max(len(value), 1)).sum())
    return bool(by_chance >= _MIN_PAIRS and differs <= _MAX_RATIO * by_chance)
