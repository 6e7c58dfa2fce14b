"""Which rows of a filled review sheet were answered whatever the answer.

An expert who fills in only the wrong suggestions picks rows by their answer. Taken for a fair sample, those
rows would say that the crowd is always wrong.
"""

import numpy as np
import pandas as pd

from crowd_pipeline.arrays import Floats, Mask
from crowd_pipeline.ingest.labels.folding import fold
from crowd_pipeline.ingest.review.review_sheet import SUGGESTED
from crowd_pipeline.ingest.tables import FileTable, Texts

FAIR_SAMPLES = ("random", "uncertain")
_SKIPPED_SHARE = 0.1
_FEW_SKIPPED = 2
_LONG_RUN = 20


def unfair_labels(sheet: FileTable, labels: Texts) -> "pd.Series[bool]":
    """The labelled rows that claim a fair sample, and were not answered as one."""
    rows = pd.DataFrame({"label": labels, "suggested": sheet.text(SUGGESTED)})
    rows["sample"] = sheet.text("sample").str.lower()
    rows["rank"] = pd.to_numeric(sheet.text("rank"), errors="coerce")
    rows["confidence"] = pd.to_numeric(sheet.text("confidence").str.replace(",", "."), errors="coerce")
    return labels.notna() & rows["sample"].isin(FAIR_SAMPLES) & ~answered_fairly(rows)


def answered_fairly(rows: pd.DataFrame) -> Mask:
    """For `label, suggested, sample, rank, confidence`, whether each row still belongs to its sample.

    `label` is missing where a row was not answered. `rank` is the row's place in the sheet as it was written,
    which undoes sorting and shows deleted rows. Without any rank, the order is the file's.
    """
    ranked = bool(rows["rank"].notna().any())
    rank = rows["rank"].to_numpy(float) if ranked else np.arange(1.0, len(rows) + 1)
    order = np.argsort(rank, kind="stable")[: np.isfinite(rank).sum()]
    deleted = np.maximum.accumulate(np.maximum(rank[order] - np.arange(1, len(order) + 1), 0))
    label, suggested = (rows[name].map(fold, "ignore") for name in ("label", "suggested"))
    answered = label.notna().to_numpy()[order]
    confirmed = (label == suggested).to_numpy(bool, na_value=False)[order] & answered
    if ranked and suggested.isna().all():  # The column was deleted, and the gaps alone must tell.
        confirmed = answered

    fair = np.zeros(len(rows), dtype=bool)
    if not ranked and _was_sorted(rows) and not _are_rare((~answered).sum(), len(rows)):
        return fair  # Sorting may have moved the skipped rows to the end.
    # Where the crowd is always wrong nothing is confirmed, but then nothing is skipped either.
    unbroken = _run_length(answered & (deleted == 0))
    if ranked and unbroken >= _LONG_RUN and unbroken == answered.sum():
        fair[order[:unbroken]] = True
    else:
        fair[order[: _worked_through(answered, confirmed, deleted)]] = True
    for sample in FAIR_SAMPLES:  # An expert may also filter the sheet, and work through one sample alone.
        own = (rows["sample"] == sample).to_numpy(bool, na_value=False)[order]
        end = _worked_through(answered[own], confirmed[own], deleted[own])
        if (confirmed & ~fair[order])[own][:end].any():
            fair[order[own][:end]] = True
    return fair


def _was_sorted(rows: pd.DataFrame) -> bool:
    """Apart from its random sample, a sheet is written with the least sure first."""
    return not rows.loc[rows["sample"] != "random", "confidence"].dropna().is_monotonic_increasing


def _are_rare(skipped: Floats, among: Floats | int) -> Mask:
    return skipped <= np.maximum(_FEW_SKIPPED, _SKIPPED_SHARE * among)


def _worked_through(answered: Mask, confirmed: Mask, deleted: Floats) -> int:
    """How many rows from the top were worked through. `deleted` counts the rows missing above each.

    A confirmation is evidence that every row was being answered and a skipped row is evidence against, while
    corrections come either way. So the work ends where confirmations lead skipped rows by most.
    """
    skipped = np.cumsum(~answered) + deleted
    lead = np.cumsum(confirmed) - skipped
    rare = _are_rare(skipped, np.cumsum(answered) + skipped)
    ends = np.flatnonzero(confirmed & rare & (lead > 0))[::-1]
    if not len(ends):
        return 0
    end = int(ends[lead[ends].argmax()])
    return end + _run_length(skipped[end:] == skipped[end])


def _run_length(holds: Mask) -> int:
    return int(np.logical_and.accumulate(holds).sum())
