"""Which worker model the crowd calls for."""

from dataclasses import dataclass

import numpy as np

from crowd_pipeline.aggregation.confusions import Shape
from crowd_pipeline.aggregation.naming import best_names
from crowd_pipeline.arrays import Floats
from crowd_pipeline.correction.auto.em import Em, State
from crowd_pipeline.correction.auto.pool import Pool

EARLY_STOP = 3
"""Steps for a crowd that errs together. Later ones only fit the wrong assumption of independence better."""
_CAUSED_BY_FEATURES = 0.03


@dataclass(frozen=True)
class Choice:
    state: State
    correlation: float
    """Of the workers' errors; zero where they pass as independent, so that Bayes' rule holds exactly."""


def choose_model(em: Em, pool: Pool | None = None, start: Floats | None = None) -> Choice:
    """Fit the simplest model whose residuals look independent. If none does, stop a flexible one early."""
    if start is None:
        # Free error patterns can swap classes, so the groups are first found with one accuracy a worker.
        start = em.steps(em.vote_shares(), Shape.ACCURACY, 2, pool).posterior
    plain = _well_named(em, em.climb(start, Shape.PATTERN, pool), pool)
    seen = em.dependence(plain)
    # Features that are too sure of themselves make the votes look a little dependent as well.
    dependent = seen.exceeds(3) and (pool is None or seen.correlation > _CAUSED_BY_FEATURES)
    if not em.model.has_matrices:
        return Choice(plain, seen.correlation if dependent else 0)
    if not dependent:
        return Choice(em.climb(plain.posterior, Shape.FULL, pool), 0)

    # Workers who lean toward a class also look dependent, until each has a matrix of their own.
    loose = em.steps(em.vote_shares(), Shape.LOOSE, EARLY_STOP, pool)
    full = em.climb(loose.posterior, Shape.FULL, pool)
    left = em.dependence(full)
    if not left.exceeds(1.5):
        return Choice(full, 0)
    return Choice(loose, max(left.correlation, em.dependence(loose).correlation))


def _well_named(em: Em, state: State, pool: Pool | None) -> State:
    """A rare class can end up holding its neighbour's items. Swap the names back if the votes then fit better."""
    groups = best_names(em.model.cells, state.posterior)
    if (groups == np.arange(len(groups))).all():
        return state
    renamed = em.climb(state.posterior[:, groups], Shape.PATTERN, pool)
    return max(state, renamed, key=em.goodness)
