"""Workers whose names suggest that they are no workers, or that two are one. They are read as typed."""

from typing import Any

import pandas as pd

from crowd_pipeline.errors import some
from crowd_pipeline.ingest.columns import names_truth
from crowd_pipeline.ingest.tables import grouped, key

_SUMMARIES = ("majority", "majorityvote", "consensus", "adjudicated", "final", "goldstandard")
_RUN = 5000


def worker_notes(workers: "pd.Series[Any]") -> list[str]:
    if workers.dtype.kind in "iuf":
        return []
    # Rows may be sorted by worker, so those of a large table are taken from several places.
    runs = (
        workers.iloc[start : start + _RUN] for start in range(0, len(workers), max(_RUN, len(workers) // 10))
    )
    names = sorted({name for run in runs for name in run.unique().tolist() if isinstance(name, str)})
    notes = []
    if keys := [name for name in names if names_truth(name) or key(name) in _SUMMARIES]:
        notes.append(
            f"The worker {some(keys)} is named like the truth or a summary, and its rows count as votes. If "
            "they are none, take them out, and give any true labels as gold (--gold)."
        )
    # Generated ids, such as `aB3` and `Ab3`, differ in case by chance. A typed name is also all lower case.
    groups = grouped(names, str.lower)
    if twins := [group for lower, group in groups.items() if group[1:] and lower in group and lower[2:]]:
        notes.append(
            f"The workers {some(twins[0])} differ only in letter case, and count as different people. "
            "If they are one, spell them alike."
        )
    return notes
