"""Recognise what a column holds from its values, whatever type a reader gave them."""

import re
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crowd_pipeline.arrays import Floats
from crowd_pipeline.features import parsing
from crowd_pipeline.features.words import UNSPACED
from crowd_pipeline.ingest.columns import IMAGE_PATH, names_truth

ColumnKind = Literal["number", "date", "category", "text", "image", "vector", "unused"]

FEW_LEVELS = 64
SAMPLE = 2_000
NAMES_TRUTH = "named as the truth"

_BOOLEAN = r"(?i)^(true|false)$"
_DATE = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d\S*( \S+)?)?$"
_PHRASE = rf"\S\s+\S|[{UNSPACED}]"
_SENTENCE = rf"(\S+\s+){{4}}\S|[{UNSPACED}]{{10}}"
_WORD = r"^[\pL\pM'-]+$"
_ID_NAME = re.compile(r"(?i:^$|^unnamed: \d+$|(^|[\W_])(id|uuid)$)|[a-z](Id|ID)$")


@dataclass(frozen=True)
class Column:
    """A column as it is taken."""

    name: str
    kind: ColumnKind
    values: Any = None
    """Floats with NaN for gaps (number, date; a row each for vector), or Arrow strings with nulls."""
    reason: str = ""
    """Why an unused column is not used."""


def recognise(name: str, column: "pd.Series[Any]") -> Column:
    """Say what a column holds, and convert it."""
    if names_truth(name):
        return Column(name, "unused", reason=NAMES_TRUTH)
    if column.isna().all():
        return Column(name, "unused", reason="empty")
    if column.dtype.kind in "biuf":
        return _numbers(name, column.to_numpy(np.float64, na_value=np.nan))
    if column.dtype.kind == "M":
        return _numbers(name, parsing.seconds(column), "date")
    if column.dtype.kind == "m":
        return _numbers(name, column.dt.total_seconds().to_numpy(np.float64, na_value=np.nan))
    if not isinstance(column.dtype, pd.StringDtype):
        first = column.iloc[int(column.notna().argmax())]
        if isinstance(first, list | tuple | np.ndarray):
            return _vectors(name, column)
        if isinstance(first, dict | set | bytes):
            return Column(name, "unused", reason="neither numbers nor text")
    declared = isinstance(column.dtype, pd.CategoricalDtype) and len(column.dtype.categories) <= FEW_LEVELS
    return _from_text(name, parsing.strings(column), declared)


def image_columns(frame: pd.DataFrame) -> list[str]:
    """The columns of a features table that hold paths or addresses of images."""
    texts = (name for name in frame.columns if name != "item" and frame[name].dtype.kind == "O")
    return [name for name in texts if _share(_sample(parsing.strings(frame[name])), IMAGE_PATH) > 0.5]


def _sample(text: pa.Array) -> pa.Array:
    filled = text.drop_null()
    return filled.take(np.arange(0, len(filled), len(filled) // SAMPLE + 1))


def _share(sample: pa.Array, pattern: str) -> float:
    return int(pc.match_substring_regex(sample, pattern).true_count) / max(len(sample), 1)


def _from_text(name: str, text: pa.Array, declared_category: bool) -> Column:
    sample = _sample(text)
    if not len(sample):
        return Column(name, "unused", reason="empty")
    if parsing.number_share(sample) >= 0.9 and not declared_category:
        return _numbers(name, parsing.numbers(text))
    if _share(sample, _BOOLEAN) == 1:
        true = pc.equal(pc.utf8_lower(text), "true")
        return _numbers(name, true.cast(pa.float64()).to_numpy(zero_copy_only=False))
    if _share(sample, _DATE) >= 0.9:
        return _numbers(name, parsing.seconds(text.to_pandas()), "date")
    if _share(sample, IMAGE_PATH) > 0.5:
        return Column(name, "image", text)

    distinct = pc.unique(text).drop_null()
    if len(distinct) == 1 and not text.null_count:
        return Column(name, "unused", reason="constant")
    repeats = len(distinct) <= 0.8 * (len(text) - text.null_count)
    sample = _sample(distinct)
    if name.strip().lower() == "text" or _share(sample, _SENTENCE) >= 0.5:
        return Column(name, "text", text)
    if _share(sample, _PHRASE) >= 0.3 and (len(distinct) > FEW_LEVELS or not repeats):
        return Column(name, "text", text)
    if repeats:
        return Column(name, "category", text)
    if _share(sample, _WORD) >= 0.9:
        return Column(name, "text", text)
    return Column(name, "unused", reason="an identifier")


def _numbers(name: str, values: Floats, kind: ColumnKind = "number") -> Column:
    finite = np.isfinite(values)
    if not finite.any():
        return Column(name, "unused", reason="empty")
    if not finite.all():
        values = np.where(finite, values, np.nan)
    low, high = float(values.min()), float(values.max())
    if low == high:
        return Column(name, "unused", reason="constant")
    # Tables are often sorted by class, so that a row number would give the class away.
    counts_rows = len(values) >= 20 and len(values) - 1 <= high - low < 1.25 * len(values)
    suspect = kind == "number" and (counts_rows or _ID_NAME.search(name))
    if suspect and (values == np.round(values)).all() and pd.Index(values).is_unique:
        return Column(name, "unused", reason="an identifier")
    return Column(name, kind, values)


def _vectors(name: str, column: "pd.Series[Any]") -> Column:
    filled = column.notna().to_numpy()
    try:
        rows = np.array(column[filled].tolist(), dtype=np.float32).reshape(int(filled.sum()), -1)
    except (TypeError, ValueError):
        return Column(name, "unused", reason="lists that are not numbers of one length")
    if not rows.size or not np.isfinite(rows).all(axis=1).any():
        return Column(name, "unused", reason="empty")
    values = np.full((len(column), rows.shape[1]), np.nan, dtype=np.float32)
    values[filled] = rows
    return Column(name, "vector", values)
