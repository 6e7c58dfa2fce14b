"""Features also predict the errors that a crowd shares, but those errors seldom form compact clusters."""

import numpy as np

from crowd_pipeline.arrays import Floats, Mask

_SAMPLE_ROWS = 50_000


def cluster_evidence(scores: Floats, targets: Floats, rows: Mask) -> Floats:
    """Linear discriminant analysis: the log-density of each row's scores under a Gaussian for each class."""
    sample = np.flatnonzero(rows)[:: int(rows.sum()) // _SAMPLE_ROWS + 1]
    points, weights = scores[sample], targets[sample]
    centre = points.mean(axis=0, dtype=np.float64).astype(np.float32)
    # A row of scores means the same with any constant added.
    level = np.eye(len(centre), dtype=np.float32) - np.float32(1 / len(centre))
    points = (points - centre) @ level
    sizes = weights.sum(axis=0, dtype=np.float64) + 1
    means = weights.T @ points / sizes[:, None]
    within = (points.T @ points - (means.T * sizes) @ means) / len(points)
    within += (1e-3 * abs(np.trace(within)) / len(within) + 1e-9) * np.eye(len(within))
    directions = np.linalg.solve(within, means.T)
    offset = ((means * directions.T).sum(axis=1) / 2).astype(np.float32)
    evidence: Floats = (scores - centre) @ (level @ directions).astype(np.float32) - offset
    evidence[~rows] = 0
    return evidence
