"""A DataFrame's columns under their usual names, with their values left in their own types."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.ingest.columns import ITEM, pick_column
from crowd_pipeline.ingest.tables import FileTable, to_text
from crowd_pipeline.votes import require_columns
from crowd_pipeline.votes.ids import distinct_values


def as_table(frame: pd.DataFrame) -> FileTable:
    return FileTable(frame.rename(columns=str))


def with_usual_names(
    frame: pd.DataFrame, what: str, roles: Mapping[str, Sequence[str]], coded: str | None = None
) -> pd.DataFrame:
    """The frame with these columns under their usual names, and no white space around their values.

    The text of the role `coded` becomes a categorical, so that each later check is of its distinct values.
    """
    require_columns(frame, (), what)
    if frame.index.name in ITEM and not as_table(frame).find("item", "task"):
        frame = frame.reset_index()
    table = as_table(frame)
    renamed = {}
    for role, names in roles.items():
        usual = [name for name in names if name != "id"]
        if table.find(*usual):
            renamed[pick_column(table, usual, f"Call the right one of the {what} {role!r}.")] = role
        elif column := table.find(*names):
            renamed[column] = role
    frame = require_columns(frame.rename(columns=renamed), list(roles), what)
    return frame.assign(**{role: _trimmed(frame[role], role == coded) for role in roles})


def _trimmed(column: "pd.Series[Any]", coded: bool) -> "pd.Series[Any]":
    if column.dtype.kind in "biufM":
        return column
    if isinstance(column.dtype, pd.StringDtype) and not coded:
        return to_text(column)
    # Python objects are slow to go through. As a categorical, they are gone through only this once.
    codes, values = distinct_values(column)
    categorical = pd.Series(
        pd.Categorical.from_codes(codes, values, validate=False), index=column.index, name=column.name
    )
    texts = pd.Series(values, dtype=STRING)
    trimmed = to_text(texts)
    differs = trimmed != texts
    return replaced(categorical, dict(zip(texts[differs], trimmed[differs], strict=True)))


def replaced(column: "pd.Series[Any]", texts: Mapping[str, str | None]) -> "pd.Series[Any]":
    """The column with some of its texts replaced. Values of other types stay as they are."""
    if all(old == new for old, new in texts.items()):
        return column
    codes, values = column.factorize()
    new = pd.Series([texts.get(value, value) for value in values])
    return pd.Series(new.array.take(codes, allow_fill=True), index=column.index, name=column.name)
