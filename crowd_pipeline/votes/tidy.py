"""Check a table of votes, and let each worker count once an item."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from crowd_pipeline.errors import InputError, some
from crowd_pipeline.votes.ids import require_columns
from crowd_pipeline.votes.repeats import ANSWERS, coded_votes, weigh
from crowd_pipeline.votes.workers import lacks_workers, made_up_workers

__all__ = ["ANSWERS", "MAX_CLASSES", "tidy_votes"]

MAX_CLASSES = 10_000


def tidy_votes(votes: pd.DataFrame, models: Iterable[str] = ()) -> pd.DataFrame:
    """The votes that count, in an order fixed by their content.

    Args:
        votes: `item` and `label`, and optionally `worker`, `answer`, `confidence`, `time` and `batch`.
            A row without a label is no vote.
        models: Patterns for the workers that are models, whose repeated answers all count.

    Returns:
        `item, worker, label, answer` as categoricals with sorted categories, `weight` and `confidence`.

    Raises:
        InputError: There are no votes, or a column is absent or holds what it cannot.

    Example:
        >>> tidy_votes(pd.DataFrame({"item": [1, 2], "label": ["x", "y"]}))["worker"].tolist()
        ['given', 'given']
    """
    votes = require_columns(votes, ("item", "label"), "votes")
    # Arrow tells NaN from a gap, and NumPy does not.
    labels = votes["label"].astype(float) if votes["label"].dtype.kind == "f" else votes["label"]
    if (blank := labels.isna()).any():
        votes = votes[~blank]
    if votes.empty:
        raise InputError("There are no votes. Give at least one row with an item and a label.")
    if lacks_workers(votes):
        votes = votes.assign(worker=made_up_workers(votes).array)
    coded = coded_votes(votes)
    if (classes := len(coded["label"].cat.categories)) > MAX_CLASSES:
        raise InputError(
            f"The votes have {classes:,} different labels, and the limit is {MAX_CLASSES:,} classes. "
            "Is the label column free text? Choose the column that holds the class."
        )
    order, weight = weigh(coded, votes, models)
    stated = _confidence(votes)[order] if "confidence" in votes.columns else np.float32(np.nan)
    columns = {name: column.array.take(order) for name, column in coded.items()}
    tidy = pd.DataFrame({**columns, "weight": weight, "confidence": stated}, copy=False)
    if not (weight == 1).all():
        same = tidy[weight > 0].groupby(list(coded.columns), observed=True, as_index=False)
        tidy = same.agg({"weight": "sum", "confidence": "mean"})
        tidy["label"] = tidy["label"].cat.remove_unused_categories()
    return tidy.astype({"weight": np.float32, "confidence": np.float32})


def _confidence(votes: pd.DataFrame) -> "np.ndarray[Any, Any]":
    given = votes["confidence"]
    values = pd.to_numeric(given, errors="coerce").to_numpy(float, na_value=np.nan)
    if (wrong := given.notna().to_numpy() & ~((values >= 0) & (values <= 1))).any():
        raise InputError(
            f"The confidence column of the votes holds {some(given[wrong].unique())}. "
            "Give numbers from 0 to 1, or rename the column."
        )
    return values
