"""The rows of the report's tables, each cut to a length that a person reads."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crowd_pipeline.arrays import Mask
from crowd_pipeline.pipeline.columns import TEXT, codes
from crowd_pipeline.pipeline.results.majorities import Picks, alternatives
from crowd_pipeline.pipeline.results.result import LABEL_COLUMNS
from crowd_pipeline.pipeline.stages.corrected_labels import error_probabilities
from crowd_pipeline.pipeline.table import Table
from crowd_pipeline.reports.statistics import most_confused

Rows = list[dict[str, Any]]


def class_balance(corrected: Table, limit: int) -> Rows:
    """Each class's items by majority vote and in the end, largest first. Items without votes are left out."""
    classes = pd.Index(corrected.facts["classes"])
    before, after = (codes(classes, corrected.rows[name]) for name in ("majority_label", "label"))
    before, after = (np.bincount(side[before >= 0], minlength=len(classes)) for side in (before, after))
    order = np.argsort(-after, kind="stable")[:limit]
    return [{"name": classes[n], "before": int(before[n]), "after": int(after[n])} for n in order]


def confusions(picks: Picks, corrected: Table, limit: int) -> Rows:
    """The commonest votes for another class than the item's final one."""
    classes = pd.Index(corrected.facts["classes"])
    final = codes(classes, corrected.rows["label"])[picks.item]
    return [
        {"label": classes[label], "voted": classes[voted], "votes": votes, "share": share}
        for label, voted, votes, share in most_confused(final, picks.label, picks.weight, limit)
    ]


def workers_to_read(workers: Table, limit: int) -> Rows:
    """Flagged workers first, then by the top of the interval, so that one unlucky vote does not lead."""
    rows = workers.rows
    order = np.lexsort((rows["accuracy_high"].to_numpy(), rows["flag"].is_null().to_numpy()))
    listed: Rows = rows.take(order[:limit]).to_pylist()
    return listed


def language_models(workers: Table, limit: int) -> Rows:
    if "agrees" not in workers.rows.column_names:  # Lake format 1.
        return []
    listed: Rows = workers.rows.filter(pc.field("agrees").is_valid()).slice(0, limit).to_pylist()
    return listed


def corrected_sample(corrected: Table, queue: Table, overruled: Mask | None, limit: int) -> Rows:
    """Labels that differ from the majority's, evenly spread from the surest to the least sure."""
    rows = corrected.rows.select(LABEL_COLUMNS)
    rows = rows if overruled is None else rows.filter(overruled)
    rows = rows.filter(
        (pc.field("label") != pc.field("majority_label")) & (pc.field("source") != "unsolvable")
    )
    order = np.argsort(-rows["confidence"].to_numpy(), kind="stable")
    sample: Rows = rows.take(
        order[np.linspace(0, len(rows) - 1, min(limit, len(rows)), dtype=int)]
    ).to_pylist()
    return with_columns(sample, queue.rows, "votes")


def likeliest_errors(corrected: Table, limit: int) -> Rows:
    """The given labels that are likeliest to be wrong, among those that no expert has settled."""
    rows = corrected.rows.select(["item", "label", "majority_label", "source"])
    rows = rows.append_column("error_probability", pa.array(error_probabilities(corrected)))
    rows = rows.append_column("alternative", alternatives(corrected))
    rows = rows.filter(
        (pc.field("error_probability") > 0.1) & pc.field("source").isin(["crowd", "corrected"])
    )
    listed: Rows = rows.take(
        np.argsort(-rows["error_probability"].to_numpy(), kind="stable")[:limit]
    ).to_pylist()
    return listed


def measured_shares(corrected: Table, limit: int) -> Rows:
    """The classes' shares, largest first, if random gold has measured them."""
    if not corrected.facts["accuracy_measured"] or "shares" not in corrected.parts:
        return []
    listed: Rows = corrected.parts["shares"].sort_by([("share", "descending")]).slice(0, limit).to_pylist()
    return listed


def with_columns(rows: Rows, source: pa.Table, *columns: str) -> Rows:
    """Add each item's values from another table, or None where it has no row."""
    source = source.select(["item", *columns])
    wanted = pa.array([row["item"] for row in rows], TEXT)
    found = {row["item"]: row for row in source.filter(pc.is_in(source["item"], wanted)).to_pylist()}
    return [row | found.get(row["item"], dict.fromkeys(columns)) for row in rows]


def judged_workers(workers: Table, corrected: Table) -> int:
    """How many workers had enough votes that could be checked. The others have a reason and no flag."""
    sources = corrected.facts["sources"]
    has_check = sources.get("gold") or sources.get("expert") or corrected.facts.get("feature_weights")
    flag, reason = (workers.rows[name].is_valid().to_numpy() for name in ("flag", "reason"))
    if not has_check and pc.max(corrected.rows["votes"]).as_py() < 2:
        return int(flag.sum())
    return int((flag | ~reason).sum())
