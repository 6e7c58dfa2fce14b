"""The one rule for a worker's repeated answers to a question.

A person's latest answer counts, by `time` and then by `batch`, and answers that tie share the vote. A model's
answers are samples, so they all share it.
"""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd

from crowd_pipeline.arrays import Floats, Ints, Mask, pair_codes, rising_order
from crowd_pipeline.errors import InputError, some
from crowd_pipeline.votes.ids import as_text, one_of, require_values
from crowd_pipeline.votes.workers import is_model

ANSWERS = ("pick", "yes", "no")


def vote_weights(votes: pd.DataFrame, models: Iterable[str] = ()) -> Floats:
    """How much of its worker's one vote each row holds.

    Args:
        votes: `item, worker, label`, and optionally `answer`, `time` and `batch`.
        models: Patterns for the workers that are models.

    Returns:
        For each row 1, or 0 if a later row replaces it, or a share if it ties.

    Raises:
        InputError: A row has no item or no worker, or a time cannot be read.

    Example:
        >>> votes = pd.DataFrame({"item": 1, "worker": "gpt", "label": ["x", "y"], "time": [1, 2]})
        >>> vote_weights(votes).tolist(), vote_weights(votes, ["gpt"]).tolist()
        ([0.0, 1.0], [0.5, 0.5])
    """
    order, weight = weigh(coded_votes(votes), votes, models)
    weights = np.empty(len(order))
    weights[order] = weight
    return weights


def needless_repeats(votes: pd.DataFrame, models: Iterable[str] = ()) -> Mask:
    """The rows that a later one replaces, or that only say again what the same person has said."""
    coded = coded_votes(votes)
    order, weight = weigh(coded, votes, models)
    needless = np.zeros(len(votes), dtype=bool)
    needless[order] = weight == 0
    if len(tied := np.sort(order[(weight > 0) & (weight < 1)])):
        shared = coded.iloc[tied]
        question = pd.Series(question_codes(shared))
        said = pd.Series(
            shared["label"].cat.codes.to_numpy(np.int64) * 3 + shared["answer"].cat.codes.to_numpy()
        )
        unanimous = said.groupby(question).transform("nunique") == 1
        needless[tied] = (unanimous & question.duplicated()).to_numpy() & ~is_model(shared["worker"], models)
    return needless


def coded_votes(votes: pd.DataFrame) -> pd.DataFrame:
    """`item, worker, label, answer` as categoricals with sorted categories."""
    with ThreadPoolExecutor(1) as background:  # The items take as long as all the other columns.
        items = background.submit(require_values, votes[["item"]], "item", "votes")
        others = {
            "worker": require_values(votes, "worker", "votes"),
            "label": as_text(votes["label"]),
            "answer": one_of(votes, "answer", ANSWERS, "votes"),
        }
    return pd.DataFrame({"item": items.result(), **others}, copy=False)


def question_codes(coded: pd.DataFrame) -> Ints:
    """A number that repeats share: one for each worker and item, and for yes and no also for each label."""
    item, worker, label, answer = (coded[name].array.codes for name in coded.columns)
    question = pair_codes(item, worker)
    if answer.any():
        question = pair_codes(question, np.where(answer > 0, label.astype(np.int32) + 1, 0))
    return question


def weigh(coded: pd.DataFrame, votes: pd.DataFrame, models: Iterable[str]) -> tuple[Ints, Floats]:
    """The order of the rows by question, and their weights in that order."""
    question = question_codes(coded)
    order = rising_order(question)
    question, first = question[order], np.ones(len(order), dtype=bool)
    np.not_equal(question[1:], question[:-1], out=first[1:])
    if first.all():
        return order, np.ones(len(order), dtype=np.float32)

    starts, group = np.flatnonzero(first), np.cumsum(first) - 1
    counts = np.ones(len(order), dtype=bool)
    for column in ("time", "batch"):
        if column in votes.columns:
            rank = _rank(votes, column)[order]
            # A repeat that lacks a time is neither earlier nor later than the others.
            comparable = np.minimum.reduceat(rank, starts) >= 0
            latest = np.maximum.reduceat(np.where(counts, rank, -1), starts)
            counts &= (rank == latest[group]) | ~comparable[group]
    counts |= is_model(coded["worker"], models)[order]
    return order, counts / np.bincount(group, counts)[group]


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
