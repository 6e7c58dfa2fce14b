"""The table of workers, on one scale of skill for every kind, and which of them to look at."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from crowd_pipeline.arrays import Floats, Mask, sum_by
from crowd_pipeline.diagnostics.worker_flags import MIN_VOTES
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.votes import Votes

_Z_FLAG = 2.576
"""A flag can cost someone their pay, so it takes a 99% interval."""


def judge_workers(
    votes: Votes, match: Floats, chance: Floats | float, measures: Mapping[str, Floats]
) -> pd.DataFrame:
    """`worker, votes, skill`, the measures, `flag, reason`, where skill = (match - chance) / (1 - chance)."""
    given = np.rint(sum_by(votes.worker, votes.weight, votes.n_workers)).astype(np.int64)
    checked = sum_by(votes.worker, votes.weight * np.isfinite(match), votes.n_workers)
    gain = match - chance
    mean, room = worker_mean(votes, gain), np.maximum(worker_mean(votes, 1 - chance + 0 * match), 1e-9)
    spread = np.sqrt(worker_mean(votes, (gain - mean[votes.worker]) ** 2) / np.maximum(checked - 1, 1))
    skill, margin = mean / room, _Z_FLAG * spread / room
    usual = np.nansum(np.clip(skill, 0, 1) * checked) / max(checked.sum(), 1)

    enough = checked >= MIN_VOTES
    record = "their skill is {:z.2f}, where guessing gives 0 and the crowd has " + f"{usual:.2f}."
    poor = enough & (skill < usual / 4) & (skill + margin < usual * 0.75)
    cases = [
        (given < MIN_VOTES, None, f"Too few votes to judge: it takes {MIN_VOTES}."),
        (poor & _one_answer(votes), "one answer", "Gave nearly every item the same answer: " + record),
        (poor & (skill + margin < 0) & (skill < -0.2), "inverted", "Answers the wrong way round: " + record),
        (poor, "random", "Little better than guessing: " + record),
        (~enough, None, "Too few votes that others can check: most are on items that nobody else saw."),
    ]
    case = np.select([holds for holds, _, _ in cases], list(range(len(cases))), -1)
    flags = [cases[at][1] if at >= 0 else None for at in case.tolist()]
    reasons = [
        cases[at][2].format(own) if at >= 0 else None
        for at, own in zip(case.tolist(), skill.tolist(), strict=True)
    ]
    columns: dict[str, Any] = {
        "worker": votes.workers.array,
        "votes": given,
        "skill": skill.round(4),
        **measures,
        "flag": pd.array(flags, dtype=STRING),
        "reason": pd.array(reasons, dtype=STRING),
    }
    order = votes.workers.argsort()
    return pd.DataFrame({name: column.take(order) for name, column in columns.items()}, copy=False)


def worker_mean(votes: Votes, values: Floats) -> Floats:
    """Each worker's mean of a value for each vote, leaving out NaN."""
    weight = votes.weight * np.isfinite(values)
    total = sum_by(votes.worker, weight, votes.n_workers)
    sums = sum_by(votes.worker, weight * np.nan_to_num(values), votes.n_workers)
    return sums / np.where(total > 0, total, np.nan)


def _one_answer(votes: Votes) -> Mask:
    pairs, place = np.unique(
        votes.worker.astype(np.int64) * votes.n_classes + votes.label, return_inverse=True
    )
    most = np.zeros(votes.n_workers)
    np.maximum.at(most, pairs // votes.n_classes, sum_by(place, votes.weight))
    return most >= 0.95 * sum_by(votes.worker, votes.weight, votes.n_workers)
