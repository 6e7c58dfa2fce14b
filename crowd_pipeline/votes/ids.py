"""Ids and labels are compared and ordered by their text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crowd_pipeline.arrays import Ints, gathered, rising_order
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError, some


def as_text(column: "pd.Series[Any]") -> "pd.Categorical[str]":
    """Code a column by its values' text, with the categories sorted. Missing values stay missing."""
    codes, values = distinct_values(column)
    texts = _texts(values)
    if values.dtype == object and texts.has_duplicates:
        twins = texts[texts.duplicated()]
        raise InputError(
            f"The {column.name} column holds {some(twins)} as two different types, such as number and text. "
            "Convert the column to one type."
        )
    # Arrow's NaN is a value until it is text, and then a gap, which sorts last.
    order = _text_order(values, texts)[: np.count_nonzero(texts.notna())]
    rank = np.full(len(texts) + 1, -1, dtype=np.min_scalar_type(-len(texts) - 2))
    rank[order] = np.arange(len(order))
    # The public constructor makes a Python string of every text to prove them distinct, which takes twice as
    # long as all the rest.
    dtype = pd.CategoricalDtype._from_fastpath(texts[order], ordered=False)  # type: ignore[attr-defined]
    return pd.Categorical.from_codes(gathered(rank, codes), dtype=dtype, validate=False)


def as_given(texts: "pd.Series[Any]", *columns: "pd.Series[Any]") -> "pd.Index[Any]":
    """Undo `as_text`: the values of `columns` that have these texts. The first column to hold one wins."""
    if all(map(_holds_text, columns)):
        unchanged: pd.Index[str] = pd.Index(texts)
        return unchanged
    if len({column.dtype for column in columns}) == 1 and _is_whole(columns[0]) and not texts.hasnans:
        numbers: pd.Index[int] = pd.Index(pc.cast(pa.array(texts), columns[0].dtype.name).to_numpy())
        return numbers
    given, *others = (distinct_values(column)[1] for column in columns)
    known = _texts(given)
    for values in others:
        if (new := ~_texts(values).isin(known)).any():
            given, known = given.append(values[new]), known.append(_texts(values)[new])
    place = known.get_indexer(pd.Index(texts, dtype=STRING))
    # A gap must not turn whole numbers into floats.
    return given[place] if (place >= 0).all() else given.astype(object).insert(len(given), None)[place]


def require_columns(frame: pd.DataFrame, columns: Sequence[str], what: str) -> pd.DataFrame:
    """Return the frame if it has these columns. crowd-kit's `task` is accepted for `item`."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"The {what} must be a pandas DataFrame, not a {type(frame).__name__}.")
    if "item" not in frame.columns:
        frame = frame.rename(columns={"task": "item"})
    if "item" not in frame.columns and frame.index.name in ("item", "task"):
        frame = frame.rename_axis("item").reset_index()
    if missing := [column for column in columns if column not in frame.columns]:
        raise InputError(
            f"The {what} have no column {some(missing)}; their columns are {some(frame.columns, 12)}. "
            f"Name the columns {', '.join(columns)}."
        )
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()]
        raise InputError(f"The {what} have more than one column called {some(twice)}. Keep one of each.")
    return frame


def require_values(frame: pd.DataFrame, column: str, what: str) -> "pd.Categorical[str]":
    """`as_text` for a column that may have no gaps."""
    coded = as_text(frame[column])
    if (gaps := coded.codes < 0).any():
        raise InputError(
            f"There is no {column} in {gaps.sum():,} of the {what} (at index {some(frame.index[gaps])}). "
            "Fill it in, or drop those rows."
        )
    return coded


def one_of(frame: pd.DataFrame, column: str, options: Sequence[str], what: str) -> "pd.Categorical[str]":
    """An optional column with fixed values. The first option is the default."""
    codes = np.zeros(len(frame), dtype=np.int8)
    if column in frame.columns:
        typed = as_text(frame[column])
        cleaned = typed.categories.str.strip().str.lower()
        position = pd.Index(options).get_indexer(cleaned.where(cleaned != "", options[0]))
        if (position < 0).any():
            raise InputError(
                f"The {column} column of the {what} holds {some(typed.categories[position < 0])}. "
                f"It takes only {', '.join(options)}."
            )
        codes = np.append(position, 0)[typed.codes].astype(np.int8)
    return pd.Categorical.from_codes(codes, categories=pd.Index(options), validate=False)


def _holds_text(column: "pd.Series[Any]") -> bool:
    dtype = column.dtype
    return isinstance(
        dtype.categories.dtype if isinstance(dtype, pd.CategoricalDtype) else dtype, pd.StringDtype
    )


def distinct_values(column: "pd.Series[Any]") -> tuple[np.ndarray, "pd.Index[Any]"]:
    """Each row's place among the column's distinct values, or -1 for a gap, and those values."""
    if (
        _is_whole(column)
        and len(column)
        and column.min() >= 0
        and (most := int(column.max())) < 4 * len(column)
    ):
        # Small whole numbers can index a table, which is several times as fast as hashing them.
        numbers, seen = column.to_numpy(), np.zeros(most + 1, dtype=bool)
        seen[numbers] = True
        places = np.cumsum(seen, dtype=np.int32) - 1
        return places[numbers], pd.Index(np.flatnonzero(seen).astype(numbers.dtype))
    try:
        codes, distinct = column.factorize()
    except TypeError:
        raise InputError(
            f"The {column.name} column holds lists or other containers. Give one value in each row."
        ) from None
    values: pd.Index[Any] = pd.Index(distinct, tupleize_cols=False)
    if isinstance(values, pd.CategoricalIndex):
        values = values.categories[values.codes]
    return codes, values.infer_objects()


def _texts(values: "pd.Index[Any]") -> "pd.Index[str]":
    # One gap turns a column of whole numbers into floats, and 1.0 must still match the 1 of another table.
    if values.dtype.kind == "f" and (np.abs(values) < 2**53).all() and (values == np.round(values)).all():
        values = values.astype("int64")
    if _is_whole(values):
        values = pd.Index(pd.array(pa.array(values.to_numpy()).cast(pa.large_string()), dtype=STRING))
    texts: pd.Index[str] = (values.map(str) if values.dtype == object else values).astype(STRING)
    return texts


def _is_whole(values: "pd.Series[Any] | pd.Index[Any]") -> bool:
    return isinstance(values.dtype, np.dtype) and values.dtype.kind in "iu"


def _text_order(values: "pd.Index[Any]", texts: "pd.Index[str]") -> Ints:
    """The order of the texts. Whole numbers get it far sooner from their digits, padded on the right."""
    if not _is_whole(values) or not len(values) or values.min() < 0 or values.max() >= 10**16:
        return texts.argsort()
    digits = pc.binary_length(pa.array(texts)).to_numpy()
    padding = (10 ** np.arange(17))[digits.max() - digits]
    return rising_order(values.to_numpy(np.int64) * padding * 17 + digits)
