"""A DataFrame as a source of votes, also from the files in which pandas keeps its index."""

from pathlib import Path

import pandas as pd

from crowd_pipeline.ingest.columns import ITEM, WORKER, has_any
from crowd_pipeline.ingest.layouts.wide_tables.headers import FIRST_COLUMN
from crowd_pipeline.ingest.tables import FilePath, FileTable, Records, keys_of
from crowd_pipeline.ingest.tables.records import with_named_index
from crowd_pipeline.ingest.tables.table import require_distinct


def frame_source(frame: pd.DataFrame, path: "FilePath | None" = None) -> Records:
    """A named index is a column, and so is one that holds more than the rows' places."""
    is_named, frame = any(frame.index.names), with_named_index(frame)
    has_ids = is_named or has_any(keys_of(frame.columns), (*ITEM, "id", *WORKER))
    if not (has_ids or frame.index.equals(pd.RangeIndex(len(frame)))) and frame.index.is_unique:
        frame = frame.set_axis(frame.index.to_flat_index()).reset_index(names=FIRST_COLUMN)
    require_distinct(list(frame.columns))
    return Records(path or Path(), FileTable(frame.set_axis(pd.RangeIndex(1, len(frame) + 1))))
