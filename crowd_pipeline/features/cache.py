"""Where embeddings are kept between runs."""

from typing import Protocol

import pyarrow as pa


class EmbeddingCache(Protocol):
    """Tables that only grow, one for each encoder. `encoder` is a hex digest, safe as a folder's name."""

    def read(self, encoder: str) -> pa.Table | None:
        """All that was appended for this encoder, in any order, or None."""

    def append(self, encoder: str, rows: pa.Table) -> None:
        """Keep these rows, whole or not at all."""
