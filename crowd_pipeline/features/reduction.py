"""Give vectors and sparse terms a common centre and scale."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from crowd_pipeline.arrays import Floats, Mask

SVD_COMPONENTS = 128
SVD_SAMPLE = 50_000


@dataclass(frozen=True, eq=False)
class Centring:
    """Centres vectors and scales them as a whole, which keeps their geometry."""

    mean: Floats
    scale: float

    @classmethod
    def fit(cls, values: Floats, present: Mask) -> Self:
        """The centring that gives the present rows a mean of 0 and an average variance of 1."""
        mean = values.mean(axis=0, dtype=np.float64, where=present[:, None]).astype(np.float32)
        deviations = values[present]
        deviations -= mean
        squares = np.einsum("ij,ij->i", deviations, deviations).sum(dtype=np.float64)
        return cls(mean, float(np.sqrt(squares / deviations.size)) if squares > 1e-10 else 1.0)

    def apply(self, values: Floats, present: Mask) -> Floats:
        """Centre and scale in place. Rows that are not present become zero."""
        values -= self.mean
        values[~present] = 0
        values /= np.float64(self.scale)
        return values


def reduced(matrix: sparse.csr_array, present: Mask) -> Floats:
    """Sparse terms, projected on their leading singular directions and centred."""
    rows = np.flatnonzero(present)
    values: Floats = matrix @ leading_directions(matrix[rows[:: -(-len(rows) // SVD_SAMPLE)]])
    return Centring.fit(values, present).apply(values, present)


def leading_directions(sample: sparse.csr_array) -> Floats:
    """Randomised SVD (Halko et al. 2011). `benchmarks/svd.py` compares it with scikit-learn's."""
    # The seed is fixed because this is a numerical method: the directions belong to the data, not to a run.
    shape = (sample.shape[1], min(SVD_COMPONENTS, *sample.shape))
    directions: Floats = np.random.default_rng(0).standard_normal(shape, dtype=np.float32)
    for _ in range(3):
        directions = sample.T @ (sample @ directions)
        lengths, axes = np.linalg.eigh((directions.T @ directions).astype(np.float64))
        kept = np.flatnonzero(lengths > 1e-6 * lengths[-1])[::-1]
        directions = directions @ (axes[:, kept] / np.sqrt(lengths[kept])).astype(np.float32)
    return directions
