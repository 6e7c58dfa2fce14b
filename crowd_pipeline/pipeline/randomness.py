"""One seed gives every stage a random stream of its own, so that a stage can be rerun alone."""

import numpy as np

from crowd_pipeline.pipeline.table import Stage
from crowd_pipeline.settings.method import SeedSettings


def stream(stage: Stage, settings: SeedSettings) -> np.random.Generator:
    return np.random.default_rng([settings.seed, *stage.name.encode()])
