"""The columns of a wide table that hold estimates of amounts. Unlike classes, they may share no value."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

from crowd_pipeline.ingest.columns import names_ids
from crowd_pipeline.ingest.numbers import parse_numbers
from crowd_pipeline.ingest.tables import FileTable, are_numbers

_ROWS = 500
_MOST_COLUMNS = 300


def amount_columns(table: FileTable, names: Iterable[str], of_items: bool = False) -> set[str]:
    """A worker's amounts are near another worker's. With `of_items`, most columns must be amounts."""
    start, names, numbers = table.head(_ROWS), list(names), {}
    for name in names:
        cells = start.text(name).dropna()
        if cells.nunique() > min(10, len(cells) / 2) and not names_ids(name) and are_numbers(cells):
            numbers[name] = pd.Series(parse_numbers(pa.array(cells)), cells.index)
    values = pd.DataFrame(numbers)
    values = values.loc[:, ~values.diff().iloc[1:].eq(1).all()]  # Row numbers.
    if len(np.unique(values.fillna(0))) <= 10:
        return set()
    if of_items or values.shape[1] > _MOST_COLUMNS:
        return set(values.columns) if values.shape[1] > len(names) / 2 else set()
    # Lin's concordance: the correlation, less any difference in mean or in spread.
    mean, spread = values.mean().to_numpy(), values.std().to_numpy()
    apart = np.add.outer(spread**2, spread**2) + np.subtract.outer(mean, mean) ** 2
    concordance = values.corr(min_periods=4) * 2 * np.outer(spread, spread) / np.maximum(apart, 1e-300)
    is_near = concordance.to_numpy() > np.clip(2.5 / np.sqrt(len(values)), 0.3, 0.9)
    return set(values.columns[is_near.sum(axis=1) > 1])
