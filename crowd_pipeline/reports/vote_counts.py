"""Counts that the report must not blur: ties beside overruled majorities, and who could be judged."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from scipy import sparse

from crowd_pipeline.arrays import Mask
from crowd_pipeline.pipeline.columns import codes
from crowd_pipeline.pipeline.table import Table
from crowd_pipeline.reports.report_tables import Picks


@dataclass(frozen=True)
class Majorities:
    """For each row of `corrected_labels`."""

    tied: Mask
    """Two or more classes have the most picks."""
    overruled: Mask
    """One class has the most picks, and the label is another."""


def majorities(picks: Picks, corrected: Table) -> Majorities:
    classes, size = pd.Index(corrected.facts["classes"]), len(corrected.rows)
    counts = sparse.csr_array((picks.weight, (picks.item, picks.label)), (size, len(classes))).tocoo()
    most = np.zeros(size)
    np.maximum.at(most, counts.row, counts.data)
    leaders = np.bincount(counts.row[counts.data >= most[counts.row] - 1e-6], minlength=size)
    differs = codes(classes, corrected.rows["label"]) != codes(classes, corrected.rows["majority_label"])
    return Majorities(leaders > 1, (leaders == 1) & differs)


def judged_workers(workers: Table, corrected: Table) -> int:
    """How many workers had enough votes that could be checked. The others have a reason and no flag."""
    sources = corrected.facts["sources"]
    has_check = sources.get("gold") or sources.get("expert") or corrected.facts.get("feature_weights")
    flag, reason = (workers.rows[name].is_valid().to_numpy() for name in ("flag", "reason"))
    if not has_check and pc.max(corrected.rows["votes"]).as_py() < 2:
        return int(flag.sum())
    return int((flag | ~reason).sum())
