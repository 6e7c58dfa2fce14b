"""Check a table of votes, and let each worker count once an item."""

import numpy as np
import pandas as pd

from crowd_pipeline.arrays import Floats, Ints
from crowd_pipeline.errors import InputError, some
from crowd_pipeline.votes.ids import as_text, one_of, require_columns, require_values

ANSWERS = ("pick", "yes", "no")
MAX_CLASSES = 10_000


def tidy_votes(votes: pd.DataFrame) -> pd.DataFrame:
    """The votes that count, as `item, worker, label, answer, weight`, in an order fixed by their content.

    `votes` needs `item`, `worker` and `label`, and may have `answer`, `time` and `batch`. A row without a
    label is no vote. The text columns come back as categoricals with sorted categories.
    """
    votes = require_columns(votes, ("item", "worker", "label"), "votes")
    if (blank := votes["label"].isna()).any():
        votes = votes[~blank]
    if votes.empty:
        raise InputError("There are no votes. Give at least one row with an item, a worker and a label.")
    coded = _code(votes)
    if (classes := len(coded["label"].cat.categories)) > MAX_CLASSES:
        raise InputError(
            f"The votes have {classes:,} different labels, and the limit is {MAX_CLASSES:,} classes. "
            "Is the label column free text? Choose the column that holds the class."
        )
    order, weight = _weigh(coded, votes)
    tidy = coded.take(order).assign(weight=weight.astype(np.float32))
    if (weight == 1).all():
        return tidy.reset_index(drop=True)
    merged = tidy[weight > 0].groupby(list(coded.columns), observed=True, as_index=False).sum()
    return merged.assign(label=merged["label"].cat.remove_unused_categories())


def vote_weights(votes: pd.DataFrame) -> Floats:
    """How much of its worker's one vote each row holds: 0 if a later row replaces it, a share if it ties."""
    order, weight = _weigh(_code(votes), votes)
    weights = np.empty(len(order))
    weights[order] = weight
    return weights


def _code(votes: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "item": require_values(votes, "item", "votes"),
            "worker": require_values(votes, "worker", "votes"),
            "label": as_text(votes["label"]),
            "answer": one_of(votes, "answer", ANSWERS, "votes"),
        }
    )


def _weigh(coded: pd.DataFrame, votes: pd.DataFrame) -> tuple[Ints, Floats]:
    """Sort the rows by question, and weigh them. A question is an item, or for yes and no, item and label."""
    item, worker, label, answer = (coded[name].cat.codes.to_numpy(np.int64) for name in coded.columns)
    question = item * (worker.max(initial=0) + 1) + worker
    if answer.any():
        question = question * (label.max() + 2) + np.where(answer > 0, label + 1, 0)
    order = np.argsort(question)
    question = question[order]
    first = np.diff(question, prepend=-1) > 0
    if first.all():
        return order, np.ones(len(order))

    starts, group = np.flatnonzero(first), np.cumsum(first) - 1
    standing = np.ones(len(order), dtype=bool)
    for column in ("time", "batch"):
        if column in votes.columns:
            rank = _rank(votes, column)[order]
            # A repeat that lacks a time is neither earlier nor later than the others.
            comparable = np.minimum.reduceat(rank, starts) >= 0
            latest = np.maximum.reduceat(np.where(standing, rank, -1), starts)
            standing &= (rank == latest[group]) | ~comparable[group]
    return order, standing / np.bincount(group, standing)[group]


def _rank(votes: pd.DataFrame, column: str) -> Ints:
    values = votes[column]
    if column == "time" and values.dtype.kind not in "iufM":
        parsed = pd.to_datetime(values, format="ISO8601", utc=True, errors="coerce")
        if (unread := parsed.isna() & values.notna()).any():
            raise InputError(
                f"The time column of the votes holds {some(values[unread])}. "
                "Give times as datetimes, numbers or ISO 8601 text, such as 2024-07-23T14:05:00."
            )
        values = parsed
    return values.factorize(sort=True)[0]
