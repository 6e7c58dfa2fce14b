"""The root stage that holds labels known to be right."""

import pandas as pd
import pyarrow as pa

from crowd_pipeline.pipeline.checks import one_row_an_item
from crowd_pipeline.pipeline.columns import TEXT
from crowd_pipeline.pipeline.table import Stage, Table
from crowd_pipeline.settings.kind import KindSettings
from crowd_pipeline.votes import tidy_gold

STAGE = Stage(
    name="gold_labels",
    description="Labels to keep as given and to learn from, with how each was picked.",
    version=1,
    schema=pa.schema({"item": TEXT, "label": TEXT, "sample": TEXT, "origin": TEXT}),
    reads=(KindSettings,),
    checks={"one_row_an_item": one_row_an_item},
    columns={
        "item": "The item's id.",
        "label": "Its true label. Empty if an expert could not tell.",
        "sample": "random, uncertain or chosen: how the item was picked.",
        "origin": "gold from a file, expert from a job, or unsolvable.",
    },
)


def gold_labels(gold: pd.DataFrame | None) -> Table:
    """Check the gold labels, of which there may be none."""
    if gold is None:
        return Table(STAGE.schema.empty_table(), {"gold": 0, "random_gold": 0, "unsolvable": 0})
    tidy = tidy_gold(gold)
    known = tidy["label"].notna()
    facts = {
        "gold": int(known.sum()),
        "random_gold": int((known & (tidy["sample"] == "random")).sum()),
        "unsolvable": int((~known).sum()),
    }
    return STAGE.table([tidy[name] for name in STAGE.schema.names], facts)
