"""The stages' checks, under the same names, for a kind that is fitted in one step."""

import numpy as np
import pyarrow.compute as pc

from crowd_pipeline.kinds import kind_in
from crowd_pipeline.pipeline.columns import matrix
from crowd_pipeline.pipeline.table import Check, Table, Tables


def _has_its_keys(table: Table, parents: Tables) -> str | None:
    names = set(table.rows.column_names)
    wanted = {"worker"} if "skill" in names else {*kind_in(table.facts).key, "label"}
    return f"It lacks the columns {sorted(wanted - names)}." if wanted - names else None


def _one_row_each(table: Table, parents: Tables) -> str | None:
    repeats = int(table.frame(*kind_in(table.facts).key).duplicated().sum())
    return f"Rows that repeat an item: {repeats:,}." if repeats else None


def _none_is_lost(table: Table, parents: Tables) -> str | None:
    kind = kind_in(table.facts)
    voted, kept = (kind.row_ids(each.frame(*kind.key)) for each in (parents["raw_crowd_labels"], table))
    lost = len(set(voted.unique()) - set(kept.unique()))
    return f"Items of raw_crowd_labels that are missing: {lost:,}." if lost else None


def _votes_are_whole(table: Table, parents: Tables) -> str | None:
    needed = (*kind_in(table.facts).required, "worker", "label")
    if any(table.rows[name].null_count for name in needed):
        return "Some votes have no item, worker or label."
    weights = pc.min_max(table.rows["weight"]).as_py()
    return (
        None
        if len(table.rows) and 0 < weights["min"] <= weights["max"] <= 1
        else "A weight is not in (0, 1]."
    )


def _probabilities_hold(table: Table, parents: Tables) -> str | None:
    if "probabilities" not in table.rows.column_names:
        return None
    values = matrix(table.rows["probabilities"], len(table.facts["classes"]))
    holds = ((values >= 0) & (values <= 1.001)).all(axis=1)
    if kind_in(table.facts).probabilities_sum_to_one:
        holds &= np.abs(values.sum(axis=1) - 1) < 1e-3
    return None if holds.all() else f"Items whose probabilities are impossible: {(~holds).sum():,}."


CHECKS: dict[str, Check] = {
    "schema_matches": _has_its_keys,
    "one_row_an_item": _one_row_each,
    "no_item_is_lost": _none_is_lost,
    "votes_are_whole": _votes_are_whole,
    "probabilities_sum_to_one": _probabilities_hold,
}
