"""Choose between confusion matrices and EBCC's subtypes by the votes that each predicts."""

import numpy as np

from crowd_pipeline.aggregation.confusions import Shape
from crowd_pipeline.aggregation.ebcc import ebcc, fit_subtypes
from crowd_pipeline.aggregation.posterior import row_sum
from crowd_pipeline.arrays import Floats
from crowd_pipeline.correction.auto.em import Em
from crowd_pipeline.correction.auto.selection import EARLY_STOP
from crowd_pipeline.votes import Votes

_ITERATIONS = 60
_FOLDS, _FOLDS_TRIED = 7, 4
_MAX_VOTES = 50_000
_SIGNIFICANT = 3


def posterior(votes: Votes, evidence: Floats | None, rng: np.random.Generator) -> Floats:
    return ebcc(votes, evidence, seed=int(rng.integers(2**32)), restarts=3, iterations=_ITERATIONS)


def predict_better(votes: Votes, rng: np.random.Generator) -> bool:
    """Whether subtypes give held-out votes a significantly higher likelihood."""
    votes = votes.of_items(rng.random(votes.n_items) * len(votes.item) < _MAX_VOTES)
    fold = rng.integers(_FOLDS, size=len(votes.item))
    gains = []
    for held_out in range(_FOLDS_TRIED):
        hidden = fold == held_out
        item, worker, label = votes.item[hidden], votes.worker[hidden], votes.label[hidden]
        em = Em(votes.reweighted(votes.weight * ~hidden), np.full(votes.n_items, -1))
        cells, start = em.model.cells, em.vote_shares()
        by_subtypes = fit_subtypes(cells, start, None, rng, _ITERATIONS).chance_of(cells, item, worker, label)
        state = em.steps(start, Shape.LOOSE, EARLY_STOP)
        right = state.confusions.right[worker]
        by_matrices = row_sum(
            state.posterior[item] * np.where(label[:, None] == np.arange(2), right, 1 - right)
        )
        gains.append(np.log(by_subtypes / by_matrices))
    gain = np.concatenate(gains)
    return bool(gain.sum() > _SIGNIFICANT * np.sqrt(np.square(gain).sum()))
