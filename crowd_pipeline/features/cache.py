"""Where embeddings are kept between runs."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Protocol
from uuid import uuid4

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from crowd_pipeline.arrays import Floats


class EmbeddingCache(Protocol):
    """Tables that only grow, one for each encoder. `encoder` is a hex digest, safe as a folder's name."""

    def read(self, encoder: str) -> pa.Table | None:
        """All that was appended for this encoder, in any order, or None."""

    def append(self, encoder: str, rows: pa.Table) -> None:
        """Keep these rows, whole or not at all."""


class HomeCache:
    """The cache of a call that has no lake: a folder beside the downloaded models, if it can be written."""

    def read(self, encoder: str) -> pa.Table | None:
        with suppress(OSError, pa.ArrowInvalid):
            return pa.concat_tables(map(pq.read_table, sorted(self._folder(encoder).glob("*.parquet"))))
        return None

    def append(self, encoder: str, rows: pa.Table) -> None:
        with suppress(OSError):
            unfinished = self._folder(encoder) / f"{uuid4().hex}.part"
            pq.write_table(rows, unfinished, use_dictionary=False)
            unfinished.rename(unfinished.with_suffix(".parquet"))

    def _folder(self, encoder: str) -> Path:
        from huggingface_hub import cached_assets_path

        return cached_assets_path("crowd-pipeline", "embeddings", encoder)


def load_vectors(cache: EmbeddingCache, encoder: str, keys: Iterable[bytes]) -> dict[bytes, Floats]:
    """The vectors that the cache has for these digests of content."""
    rows = cache.read(encoder)
    if rows is None:
        return {}
    rows = rows.filter(pc.is_in(rows["key"], pa.array(keys, pa.binary())))
    vectors = pc.list_flatten(rows["vector"]).to_numpy().reshape(len(rows), rows["vector"].type.list_size)
    return dict(zip(rows["key"].to_pylist(), vectors, strict=True))


def save_vectors(cache: EmbeddingCache, encoder: str, vectors: Mapping[bytes, Floats]) -> None:
    """Add vectors, by the digests of their content."""
    stacked = np.stack(list(vectors.values()))
    column = pa.FixedSizeListArray.from_arrays(stacked.ravel(), stacked.shape[1])
    cache.append(encoder, pa.table({"key": pa.array(list(vectors), pa.binary()), "vector": column}))
