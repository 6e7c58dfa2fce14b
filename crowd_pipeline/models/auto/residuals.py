"""Two checks of the fitted workers: do they err together, and do they beat their mirror image?"""

import numpy as np
import scipy
from scipy import sparse

from crowd_pipeline.arrays import Floats, sum_by
from crowd_pipeline.models import constants
from crowd_pipeline.models.auto.crowd import Crowd
from crowd_pipeline.models.auto.workers import WorkerModel
from crowd_pipeline.models.posterior import row_sum, softmax


def error_correlation(crowd: Crowd, workers: WorkerModel, other_evidence: Floats) -> float:
    """The correlation between two workers' being right on one item, given its class.

    The estimate is shrunk toward what is usual, by its standard error.
    """
    votes = crowd.votes
    if not len(votes.item):
        return constants.USUAL_CORRELATION
    likelihood, right = workers.of_each_vote(crowd)
    posterior = softmax(crowd.by_vote @ likelihood + other_evidence)
    # Workers who guess err with nobody, and would only thin the estimate.
    say = np.maximum(workers.accuracy - 1 / votes.n_classes, 0.01).astype(np.float32)[votes.worker, None]
    _, by_worker, by_item = crowd.whole_votes

    def over_pairs(values: Floats) -> Floats:
        """The sum of the products of an item's pairs of votes: the square of the sum, less the squares."""
        values = by_worker @ (values * say)
        return row_sum(posterior * ((by_item @ values) ** 2 - by_item @ values**2))

    products = over_pairs((crowd.candidates.classes[votes.item] == votes.label[:, None]) - right)
    total = max(float(over_pairs(np.sqrt(right * (1 - right))).sum()), 1e-9)
    estimate, variance = float(products.sum()) / total, float(np.square(products).sum()) / total**2
    weight = 1 / (1 + variance / constants.USUAL_CORRELATION**2)
    return max(float(weight * estimate + (1 - weight) * constants.USUAL_CORRELATION), 0)


def naming_lead(crowd: Crowd, workers: WorkerModel, other_evidence: Floats) -> float:
    """How much more accurate the workers are, in sum, than if every class had another's name.

    EM finds groups of items, and only the crowd's being mostly right says which class each group is. Each
    vote is judged by what the model makes of its item without it. One standard error is taken off, since EM
    also finds a small lead in noise.
    """
    votes, candidates = crowd.votes, crowd.candidates.of(crowd.votes.item)
    likelihood = workers.of_each_vote(crowd)[0]
    group, by_worker, _ = crowd.whole_votes
    others = softmax(
        (crowd.by_vote @ likelihood + other_evidence)[votes.item] - (by_worker @ likelihood)[group]
    )
    rows = np.arange(len(votes.item))
    lead = candidates.look_up(others, rows, votes.label)
    if candidates.complete and votes.n_classes > 1:
        picks = sparse.csr_array((votes.weight, (votes.label, rows)), (votes.n_classes, len(rows))) @ others
        np.fill_diagonal(picks, -np.inf)
        lead = lead - others[rows, scipy.optimize.linear_sum_assignment(picks, maximize=True)[1][votes.label]]
    given = sum_by(votes.worker, votes.weight, votes.n_workers)
    counted = given + constants.CROWD_VOTES
    total = (sum_by(votes.worker, votes.weight * lead, votes.n_workers) / counted).sum()
    return float(total - np.sqrt((given / counted**2).sum()))
