"""Intervals for a share."""

import numpy as np

from crowd_pipeline.arrays import Floats

Z_95 = 1.959964


def wilson(share: Floats | float, trials: Floats | float, z: float = Z_95) -> tuple[Floats, Floats]:
    """Wilson's score interval. Unlike the normal one it holds near 0 and 1, and no trials give (0, 1)."""
    spread = z * np.sqrt(np.maximum(trials * share * (1 - share), 0) + z**2 / 4)
    centre, total = trials * share + z**2 / 2, trials + z**2
    return np.clip((centre - spread) / total, 0, share), np.clip((centre + spread) / total, share, 1)
