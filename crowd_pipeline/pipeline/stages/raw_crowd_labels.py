"""The root stage that holds the votes that count."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crowd_pipeline.pipeline.table import Stage, Table, Tables
from crowd_pipeline.votes import tidy_votes

_CODED = pa.dictionary(pa.int32(), pa.string())


def _votes_are_whole(table: Table, parents: Tables) -> str | None:
    weights = pc.min_max(table.rows["weight"]).as_py()
    if any(column.null_count for column in table.rows.columns):
        return "Some votes have no item, worker or label."
    return (
        None
        if len(table.rows) and 0 < weights["min"] <= weights["max"] <= 1
        else "A weight is not in (0, 1]."
    )


STAGE = Stage(
    name="raw_crowd_labels",
    description="The votes that count: one for each worker and item, shared where repeats tie.",
    version=1,
    schema=pa.schema(
        {"item": _CODED, "worker": _CODED, "label": _CODED, "answer": _CODED, "weight": pa.float32()}
    ),
    checks={"votes_are_whole": _votes_are_whole},
)


def raw_crowd_labels(votes: pd.DataFrame) -> Table:
    """Check the votes, and keep each worker's latest on each item."""
    tidy = tidy_votes(votes)
    counted = round(float(tidy["weight"].to_numpy().sum(dtype=float)))
    facts = {
        "votes": counted,
        "items": len(tidy["item"].cat.categories),
        "workers": len(tidy["worker"].cat.categories),
        "class_count": len(tidy["label"].cat.categories),
        "blank_or_repeated": len(votes) - counted,
    }
    return STAGE.table(pa.Table.from_pandas(tidy, preserve_index=False).columns, facts)
