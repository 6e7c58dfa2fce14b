"""`auto`: a worker model and out-of-fold predictions, weighed against each other."""

from dataclasses import dataclass

import numpy as np

from crowd_pipeline.aggregation import aggregate
from crowd_pipeline.arrays import Floats, Ints
from crowd_pipeline.votes import Votes


@dataclass(frozen=True)
class Fit:
    probabilities: Floats
    copy_of: Ints

    def with_gold(self, gold: Ints) -> Floats:
        one_hot = gold[:, None] == np.arange(self.probabilities.shape[1])
        return np.where(gold[:, None] >= 0, one_hot, self.probabilities)


def infer(votes: Votes, gold: Ints) -> Fit:
    return Fit(aggregate(votes, "bayesian"), np.full(votes.n_workers, -1))


def step_budget(n_items: int) -> int:
    return 1000
