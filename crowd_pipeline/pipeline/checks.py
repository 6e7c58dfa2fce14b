"""Invariants that several stages share."""

import pyarrow.compute as pc

from crowd_pipeline.errors import some
from crowd_pipeline.pipeline.columns import TEXT, without
from crowd_pipeline.pipeline.table import Check, Table, Tables


def one_row_an_item(table: Table, parents: Tables) -> str | None:
    items = table.rows["item"]
    # Most tables are sorted by item, which is far quicker to see than that a million ids are distinct.
    if pc.all(pc.less(items[:-1], items[1:]), min_count=0).as_py():
        return None
    repeats = len(items) - pc.count_distinct(items).as_py()
    return f"Rows that repeat an item: {repeats:,}." if repeats else None


def covers_the_items_of(parent: str) -> Check:
    """A check that no item of the parent is missing from a table that was not skipped."""

    def check(table: Table, parents: Tables) -> str | None:
        if "skipped" in table.facts:
            return None
        wanted = pc.unique(parents[parent].rows["item"]).cast(TEXT)
        lost = without(wanted, table.rows["item"].combine_chunks())
        return (
            f"Items of {parent} that are missing: {len(lost):,}, such as {some(lost, 3)}."
            if len(lost)
            else None
        )

    return check
