"""Columns of text, in pandas and in Arrow."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
import pyarrow as pa

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.votes.ids import require_values


def arrow_texts(column: "pd.Series[Any]") -> pa.Array:
    """A column of text in Arrow, whose functions cost far less to call than those of pandas."""
    texts = pa.array(column.array if column.dtype == STRING else column.astype(STRING).array)
    return texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts


def text_series(texts: pa.Array, index: "pd.Index[Any] | None" = None) -> "pd.Series[str]":
    """Undo `arrow_texts`."""
    return pd.Series(pd.array(texts, dtype=STRING), index, copy=False)


def text_of(table: pd.DataFrame, column: str, what: str) -> Any:
    """A column that may have no gaps, as an array of text."""
    if table[column].dtype == STRING and not table[column].hasnans:
        return table[column].array
    coded = require_values(table, column, what)
    return coded.categories.array.take(coded.codes)


def texts_at(texts: Iterable[str | None], codes: Any) -> "pd.Series[str]":
    """The text for each code, and null for -1."""
    return text_series(
        pa.array(list(texts), pa.large_string(), from_pandas=True).take(pa.array(codes, mask=codes < 0))
    )
