"""A DataFrame as a source of votes."""

import pandas as pd

from crowd_pipeline.ingest.columns import ITEM, WORKER, has_any
from crowd_pipeline.ingest.layouts.headers import FIRST_COLUMN
from crowd_pipeline.ingest.tables import FileTable, Records, keys_of
from crowd_pipeline.ingest.tables.table import require_distinct


def frame_source(frame: pd.DataFrame) -> Records:
    """A named index is a column, and so is one that holds more than the rows' places."""
    has_ids = has_any(keys_of(frame.columns), (*ITEM, "id", *WORKER))
    if any(frame.index.names):
        frame = frame.reset_index([name for name in frame.index.names if name and name not in frame])
    elif frame.index.is_unique and not (has_ids or frame.index.equals(pd.RangeIndex(len(frame)))):
        frame = frame.set_axis(frame.index.to_flat_index()).reset_index(names=FIRST_COLUMN)
    # `pivot` without `values` leaves the name of the label column above the workers' names.
    if frame.columns.nlevels == 2 and frame.columns.get_level_values(0)[1:].nunique() == 1:
        above, below = (frame.columns.get_level_values(level) for level in (0, 1))
        frame = frame.set_axis(below.where(below != "", above), axis=1)
    frame = frame.set_axis(list(map(str, frame.columns)), axis=1)
    require_distinct(list(frame.columns))
    return Records("", FileTable(frame.set_axis(pd.RangeIndex(1, len(frame) + 1))))
