"""The three header rows of a pandas pivot: two levels of columns' names, then the names of its index."""

import numpy as np
import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.ingest.labels.folding import labels_of
from crowd_pipeline.ingest.tables import Source, Texts

_ROWS = 30


def has_pivot_header(source: Source) -> bool:
    return pivot_header(pd.DataFrame(source.head()[:_ROWS]).replace("", None)) is not None


def pivot_header(cells: pd.DataFrame) -> "Texts | None":
    """One name for each column, such as `tree ann`. The series is named by the header's last row."""
    filled = cells.iloc[:_ROWS].notna().to_numpy()
    # Any title stands in the first column, which the upper level leaves empty.
    top = next(iter(np.flatnonzero(filled.any(axis=1) & ~filled[:, :1].any(axis=1))), len(filled))
    if top + 3 >= len(filled):
        return None
    above, below, third = filled[top : top + 3]
    ids = int(third.sum())
    if not (0 < ids < below.sum() and third[:ids].all() and below[ids - 1] and above.argmax() == ids):
        return None
    first, second, index = (cells.iloc[row].astype(STRING) for row in range(top, top + 3))
    first = first.ffill().where(second.notna(), first)  # In a sheet, equal names are merged.
    # Workers may be numbered as the classes are, but the row above then names no class.
    labels = labels_of(*(column for _, column in cells.iloc[top + 1 : _ROWS, ids:].items()))
    if not first.dropna().duplicated().any() or labels_of(first) & labels:
        return None
    names = second if first[second.notna()].nunique() == 1 else first + " " + second
    return index.fillna(names).fillna(first)
