"""Dawid and Skene (1979), https://doi.org/10.2307/2346806: one confusion matrix per worker, fitted by EM."""

from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from operator import add

import numpy as np
from scipy import sparse

from crowd_pipeline.arrays import Floats
from crowd_pipeline.models.aggregators.cells import Cells
from crowd_pipeline.models.aggregators.voting import crowd_accuracy, majority
from crowd_pipeline.models.posterior import add_row, normalise
from crowd_pipeline.votes import Votes

_FLOOR = 1e-10
_ITEMS_A_CELL = 20


def dawid_skene(
    votes: Votes,
    evidence: Floats | None = None,
    *,
    prior_votes: float = 3,
    iterations: int = 100,
    tolerance: float = 1e-4,
) -> Floats:
    """Posterior of each item's class. Stops when the log-likelihood gains under `tolerance` a vote.

    Each row of a worker's matrix starts with `prior_votes` votes of the crowd's accuracy, so a newcomer
    counts as an average worker. With 0 it is the paper's maximum likelihood, in which a worker who has
    only ever given one label would give it to any item, and so counts for nothing.
    """
    cells = Cells(votes)
    posterior = majority(votes, evidence)
    accuracy = crowd_accuracy(votes, posterior)
    right, wrong = prior_votes * accuracy, prior_votes * (1 - accuracy) / max(votes.n_classes - 1, 1)
    # Where the items far outnumber the cells, each half of them takes a step on its own thread.
    middle = votes.n_items // 2 * (votes.n_items > _ITEMS_A_CELL * len(cells.label))
    parts = [(rows, cells.of_items(rows)) for rows in (slice(0, middle), slice(middle, votes.n_items))]
    parts = parts if middle else parts[1:]

    def step(part: tuple[slice, sparse.csr_array]) -> tuple[Floats, Floats, float]:
        rows, picks = part
        scores = picks @ log_confusion
        add_row(scores, log_prior)
        if evidence is not None:
            scores += evidence[rows]
        likelihood = float(normalise(scores).sum(dtype=np.float64))
        posterior[rows] = scores
        return picks.T @ scores, _column_sums(scores), likelihood

    counts, sizes, previous = cells.matrix.T @ posterior, _column_sums(posterior), -np.inf
    with ThreadPoolExecutor(len(parts)) as threads:
        for _ in range(iterations):
            counts = np.maximum(counts, _FLOOR)
            totals = cells.worker_totals(counts) + prior_votes
            counts += wrong
            counts[np.arange(len(counts)), cells.label] += right - wrong
            log_confusion = np.log(counts / totals)
            log_prior = np.log(np.maximum((sizes + prior_votes) / (sizes + prior_votes).sum(), _FLOOR))
            found = zip(*threads.map(step, parts), strict=True)
            counts, sizes, likelihood = (reduce(add, each) for each in found)
            if likelihood - previous < tolerance * max(len(votes.item), 1):
                break
            previous = likelihood
    return posterior


def _column_sums(values: Floats) -> Floats:
    return np.ones(len(values), dtype=np.float32) @ values
