"""What the features add to each item's prior, by models that have not seen the item's own votes."""

import numpy as np

from crowd_pipeline.arrays import Floats, Mask
from crowd_pipeline.features import Features
from crowd_pipeline.models.candidates import Candidates, Probabilities
from crowd_pipeline.models.feature_models.pool import Learners, Pool

_POOL_ROWS = 100_000


def feature_scores(
    features: Features | None, labelled: Mask, targets: Floats, rng: np.random.Generator
) -> Floats | None:
    """Each block's leave-one-out log-evidence, shape (blocks, items, columns). None without features."""
    if features is None or targets.shape[1] < 2 or not (learners := Learners(features, labelled, rng)):
        return None
    _, scorers = learners.fit(Probabilities.dense(targets.astype(np.float32)))
    return np.stack([scorer.every_class(slice(None)) for scorer in scorers])


def pooled(scores: Floats, present: Mask, log_prior: Floats, log_likelihood: Floats) -> Floats | None:
    """The blocks' scores, weighted to make the votes likeliest. None if they predict nothing."""
    rows = np.flatnonzero(present)
    rows = rows[:: len(rows) // _POOL_ROWS + 1]
    pool = Pool.first(len(scores), Candidates.all(1, scores.shape[2]))
    prior = np.broadcast_to(log_prior, log_likelihood.shape)
    for _ in range(4):
        pool = pool.improved(
            *(x.astype(np.float32) for x in (scores[:, rows], prior[rows], log_likelihood[rows]))
        )
    return pool.evidence(scores, present) if pool.weights.any() else None
