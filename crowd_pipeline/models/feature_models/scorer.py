"""What a feature model says of some items."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from crowd_pipeline.arrays import Floats, Mask
from crowd_pipeline.models.candidates import Candidates, Rows, chunks


@dataclass(frozen=True)
class Scorer:
    """Log-evidence for each item and class. An item that is not `present` scores zero."""

    present: Mask
    n_classes: int
    score: Callable[[Rows], Floats]

    def every_class(self, rows: Rows) -> Floats:
        """The scores of some rising rows, shape (rows, classes)."""
        return self.score(rows) * self.present[rows, None]

    def at(self, candidates: Candidates) -> Floats:
        """Every item's scores for its candidates."""
        return candidates.gather(self.every_class)

    def shortlist(self, width: int) -> sparse.csr_array:
        """Items x classes, with the evidence for at least each item's `width` best classes that have any."""
        parts = []
        for rows in chunks(len(self.present), self.n_classes):
            scores = self.every_class(rows)
            best = np.sort(np.argpartition(-scores, width - 1, axis=1)[:, :width])
            values = np.take_along_axis(scores, best, axis=1).clip(0)
            parts.append(Candidates(best, self.n_classes).to_sparse(values))
        return sparse.vstack(parts, format="csr")
