"""Aggregators: from votes to a probability for each item and class."""

from collections.abc import Callable
from functools import partial

import numpy as np

from crowd_pipeline.arrays import Floats, Ints
from crowd_pipeline.errors import InputError
from crowd_pipeline.models.aggregators.dawid_skene import dawid_skene
from crowd_pipeline.models.aggregators.ebcc import ebcc
from crowd_pipeline.models.aggregators.evidence import answer_evidence, combine, gold_evidence
from crowd_pipeline.models.aggregators.voting import bayesian, majority, weighted
from crowd_pipeline.models.posterior import shares
from crowd_pipeline.votes import Votes

Aggregator = Callable[[Votes, Floats | None], Floats]
"""Takes the votes and an optional items x classes log-evidence; returns items x classes probabilities."""

AGGREGATORS: dict[str, Aggregator] = {
    "majority": majority,
    "weighted": weighted,
    "bayesian": bayesian,
    "dawid-skene": dawid_skene,
    "ebcc": ebcc,
}


def aggregate(
    votes: Votes,
    method: str | Aggregator,
    *,
    gold: Ints | None = None,
    evidence: Floats | None = None,
    seed: int = 0,
) -> Floats:
    """Run an aggregator, with gold and yes/no answers folded into its evidence.

    `gold` holds a class code for each item, or -1. Returns probabilities of shape (items, classes).
    """
    if isinstance(method, str) and method not in AGGREGATORS:
        raise InputError(f"There is no aggregator called {method!r}. Choose from {', '.join(AGGREGATORS)}.")
    aggregator = AGGREGATORS[method] if isinstance(method, str) else method
    if aggregator in (dawid_skene, ebcc) and votes.per_item.max() < 2:
        # Without overlap a confusion matrix cannot be learnt, and would only let the commonest class win.
        aggregator = bayesian
    if aggregator is ebcc:
        aggregator = partial(ebcc, seed=seed)
    # A built-in aggregator's probabilities need no check.
    fit = aggregator if isinstance(method, str) else partial(_checked, aggregator)
    known = combine(evidence, gold_evidence(gold, votes.n_classes))
    answers = answer_evidence(votes)
    posterior = fit(votes, combine(known, answers))
    if answers is not None and aggregator is not majority:
        posterior = fit(votes, combine(known, answer_evidence(votes, posterior)))
    return posterior.astype(np.float32, copy=False)


def _checked(aggregator: Aggregator, votes: Votes, evidence: Floats | None) -> Floats:
    """A user's function may return any non-negative scores. An item with none gets even odds."""
    scores = np.asarray(aggregator(votes, evidence), dtype=np.float32)
    shape = (votes.n_items, votes.n_classes)
    if scores.shape != shape or not np.isfinite(scores).all() or (scores < 0).any():
        raise InputError(
            f"An aggregator must return finite, non-negative scores of shape {shape} (items, classes). "
            f"This one returned shape {scores.shape}."
        )
    return shares(scores)
