"""Between the algorithms' arrays and the tables' Arrow columns."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crowd_pipeline.arrays import Floats, Ints
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.models.candidates import Candidates, Probabilities

TEXT = pa.large_string()
VECTOR = pa.large_list(pa.float32())
CODES = pa.large_list(pa.int32())


def names(vocabulary: "pd.Index[str] | tuple[str, ...]", codes: Ints) -> pa.Array:
    """The name for each code, and null for -1."""
    return as_arrow(vocabulary).take(pa.array(codes, mask=codes < 0 if codes.min(initial=0) < 0 else None))


def codes(vocabulary: "pd.Index[str]", column: pa.ChunkedArray) -> Ints:
    """Each name's place in the vocabulary, and -1 for one that is null or not there."""
    known = as_arrow(vocabulary)
    if column.equals(pa.chunked_array([known])):
        return np.arange(len(vocabulary))
    found: Ints = pc.index_in(column, known).fill_null(-1).to_numpy().astype(np.int64)
    return found


def without(values: pa.Array, others: pa.Array) -> pa.Array:
    """The values that are not among the others. Equal arrays, the usual case, need no look-up."""
    return values[:0] if values.equals(others) else values.filter(pc.invert(pc.is_in(values, others)))


def vectors(matrix: Floats) -> pa.Array:
    """A matrix as one list for each row."""
    offsets = np.arange(len(matrix) + 1) * matrix.shape[1]
    return pa.LargeListArray.from_arrays(offsets, matrix.astype(np.float32, copy=False).ravel())


def matrix(column: pa.ChunkedArray, width: int) -> Floats:
    """Undo `vectors`. The result is read-only."""
    values: Floats = pc.list_flatten(column).to_numpy().reshape(len(column), width)
    return values


def probability_columns(probabilities: Probabilities) -> list[pa.Array]:
    """`probabilities` and `candidates`, whose lists are empty if every class is one."""
    classes = probabilities.candidates.classes
    kept = classes[:, :0] if probabilities.candidates.complete else classes
    offsets = np.arange(len(kept) + 1) * kept.shape[1]
    return [
        vectors(probabilities.values),
        pa.LargeListArray.from_arrays(offsets, kept.astype(np.int32).ravel()),
    ]


def read_probabilities(rows: pa.Table, n_classes: int) -> Probabilities:
    """Undo `probability_columns`. A table of lake format 1 has no `candidates`."""
    values = matrix(rows["probabilities"], len(rows["probabilities"][0]))
    if values.shape[1] == n_classes:
        return Probabilities.dense(values)
    classes = pc.list_flatten(rows["candidates"]).to_numpy().reshape(values.shape)
    return Probabilities(values, Candidates(classes, n_classes))


def joined(group: Ints, n_groups: int, *pieces: pa.Array | str, separator: str = ", ") -> pa.Array:
    """Glue the pieces into a phrase for each entry, and join each group's phrases. `group` is sorted."""
    texts = [
        pa.scalar(piece, TEXT) if isinstance(piece, str) else piece.cast(TEXT) for piece in (*pieces, "")
    ]
    offsets = np.append(0, np.bincount(group, minlength=n_groups).cumsum())
    phrases = pa.LargeListArray.from_arrays(offsets, pc.binary_join_element_wise(*texts))
    return pc.binary_join(phrases, pa.scalar(separator, TEXT))


def as_arrow(vocabulary: "pd.Index[str] | tuple[str, ...]") -> pa.Array:
    text = pa.array(pd.Index(vocabulary, dtype=STRING), TEXT)
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
