"""Pairs: each pair's outcome, from its own votes and from what the other pairs say about its two sides.

A worker either sees the outcome, or guesses by a habit of their own: left, right or tie, as shown to them.
"""

from dataclasses import dataclass, replace

import numpy as np

from crowd_pipeline.arrays import Floats, Ints, sum_by
from crowd_pipeline.kinds.agreement import others_mean, redundancy
from crowd_pipeline.kinds.models.bradley_terry import Comparisons, Ranking, fit_ranking
from crowd_pipeline.kinds.models.quantiles import Z_90
from crowd_pipeline.models.posterior import shares, softmax
from crowd_pipeline.votes import Votes

OUTCOMES = ("left", "right", "tie")
SAID = np.array([0, 1, 2, 1, 0, 2])
"""The outcome that each of a vote's six codes stands for."""
_LEAD = np.array([1.0, -1.0, 0.0])
_ROUNDS = 15
_PRIOR_VOTES = 5
_GOLD_VOTES = 3
"""What a gold label counts for in the ranking."""
_UPSETS = 0.02
"""The least prior chance of an outcome, so that no ranking overrules many workers who agree."""


@dataclass(frozen=True)
class PairOutcomes:
    method: str
    probabilities: Floats
    majority: Ints
    said: Ints
    """Each vote's outcome, whichever way round the pair was shown."""
    match: Floats
    side_bias: Floats
    """For each vote, how much more it favours the side shown on the left than the outcome does."""
    score: Floats
    low: Floats
    high: Floats


def estimate_pairs(votes: Votes, sides: Ints, prompt: Ints, gold: Ints) -> PairOutcomes:
    """Label the pairs and rank their ids.

    `sides` has the shape (2, pairs). `prompt` and `gold` are -1 where a pair has none. A vote's label is the
    side that it chose, plus 3 if the pair was shown the other way round.
    """
    shown, facing = votes.label % 3, np.where(votes.label < 3, 1, -1)
    said, known = SAID[votes.label], np.flatnonzero(gold >= 0)
    counts = sum_by(votes.item * 3 + said, votes.weight, votes.n_items * 3).reshape(-1, 3)
    # Gold is one more worker, who sees each pair both ways round.
    pair = np.concatenate([votes.item, known, known])
    turned = np.concatenate([facing, np.ones(len(known), int), -np.ones(len(known), int)])
    lead = _LEAD[np.concatenate([said, gold[known], gold[known]])] * turned
    worker = np.append(votes.worker, np.full(2 * len(known), votes.n_workers))
    weight = np.append(votes.weight, np.full(2 * len(known), _GOLD_VOTES / 2))

    def rank(ids: Ints) -> tuple[Ranking, float]:
        left, right = ids[(turned < 0).astype(int), pair], ids[(turned > 0).astype(int), pair]
        comparisons = Comparisons(left, right, worker, lead, weight)
        ranking = fit_ranking(comparisons, int(ids.max()) + 1)
        worth, peculiar = _worth(ranking, pair, turned)
        if worth.min() < 0.9:
            ranking = fit_ranking(replace(comparisons, weight=weight * worth[pair]), len(ranking.score))
        return ranking, peculiar

    ranking, peculiar = rank(sides)
    margin: Floats = np.zeros(votes.n_items)
    if (prompt < 0).all():
        margin = _margin(ranking, sides, pair, turned)
    elif len(np.unique(prompt)) < votes.n_items:
        within = np.unique((prompt + 1) * len(ranking.score) + sides, return_inverse=True)[1].reshape(2, -1)
        margin = _margin(rank(within)[0], within, pair, turned)

    probabilities, prior = _outcomes(votes, said, shown, counts, margin, gold)
    probabilities = shares(np.where(probabilities > 1e-12, probabilities, 0) ** (1 / redundancy(votes)))
    # Workers' habits alone are no reason to overrule a pair's only answer.
    undisputed = (margin == 0) & ((counts > 0).sum(axis=1) == 1) & (gold < 0)
    overruled = undisputed & (probabilities.argmax(axis=1) != counts.argmax(axis=1))
    probabilities[overruled] = (probabilities[overruled] + shares(counts[overruled])) / 2
    rest = others_mean(votes, _LEAD[said])
    lean = np.where(np.isnan(rest), np.where(margin == 0, np.nan, prior @ _LEAD)[votes.item], rest)
    lean = np.where(gold[votes.item] >= 0, _LEAD[gold[votes.item]], lean)
    # A random effect flattens a logistic curve by this factor (Zeger, Liang and Albert, 1988).
    flattening = 1 / np.sqrt(max(1 - 0.346 * peculiar, 0.25))
    score, half = flattening * ranking.score, flattening * Z_90 * np.sqrt(ranking.variance())
    even = (counts[:, 0] == counts[:, 1]) & (said == 2).any()
    return PairOutcomes(
        "Bradley-Terry and guessing",
        probabilities,
        np.where(even, 2, counts.argmax(axis=1)),
        said,
        _LEAD[said] * lean,
        _LEAD[shown] - (probabilities @ _LEAD)[votes.item] * facing,
        score,
        score - half,
        score + half,
    )


def _worth(ranking: Ranking, pair: Ints, turned: Ints) -> tuple[Floats, float]:
    """What each of a pair's votes is worth, given that they share whatever is peculiar to the pair.

    That is a random effect, whose variance, the second result, shows in the products of their residuals.
    """
    gradient, information = sum_by(pair, ranking.gradient * turned), sum_by(pair, ranking.information)
    across = information**2 - sum_by(pair, ranking.information**2)
    products = gradient**2 - sum_by(pair, ranking.gradient**2)
    # Each pair is weighted by its precision, so that a few with very many votes don't decide.
    say = 1 / (1 + information) ** 2
    variance = max(float(say @ products / (say @ across + 1)), 0.0)
    worth: Floats = 1 / (1 + variance * across / np.maximum(information, 1e-9))
    return worth, variance


def _margin(ranking: Ranking, sides: Ints, pair: Ints, turned: Ints) -> Floats:
    """Each pair's gap in score without its own votes, over the doubt about that gap."""
    gradient, information = sum_by(pair, ranking.gradient * turned), sum_by(pair, ranking.information)
    precision = np.maximum(ranking.hessian.diagonal()[sides] - information, 1 / ranking.prior_variance)
    doubt = (1 / precision).sum(axis=0)
    gap = ranking.score[sides[0]] - ranking.score[sides[1]] - gradient * doubt
    alone = np.bincount(sides.ravel())[sides].max(axis=0) == 1
    return np.where(alone, 0, gap / np.sqrt(1 + doubt))


def _outcomes(
    votes: Votes, said: Ints, shown: Ints, counts: Floats, margin: Floats, gold: Ints
) -> tuple[Floats, Floats]:
    """EM for the pairs' outcomes. Gives the posterior and the prior, whose logits are `slope x margin`."""
    worker, weight, known = votes.worker, votes.weight, np.flatnonzero(gold >= 0)
    cell, habit = votes.item.astype(np.int64) * 3 + said, worker * 3 + shown
    given = sum_by(worker, weight, votes.n_workers)
    # Workers who never say tie may not have been offered it, so their split votes are no sign of one.
    possible = np.array([1, 1, (said == 2).any()])
    posterior = (counts + 0.01 * possible) / (counts + 0.01 * possible).sum(axis=1, keepdims=True)
    posterior[known] = np.eye(3)[gold[known]]
    sees, guess = np.full(len(given), 0.6), np.tile(possible / possible.sum(), len(given))
    tied = possible[2] * posterior[:, 2].mean()
    slope, tie = 1.0, np.log(2 * tied / (1.01 - tied) + 1e-20)
    for _ in range(_ROUNDS):
        prior = softmax(np.column_stack([slope * margin / 2, -slope * margin / 2, np.full(len(margin), tie)]))
        by_luck = (1 - sees[worker]) * guess[habit] + 1e-9
        evidence = sum_by(cell, weight * np.log1p(sees[worker] / by_luck), counts.size).reshape(-1, 3)
        posterior = softmax(np.log(prior + _UPSETS * possible + 1e-30) + evidence)
        posterior[known] = np.eye(3)[gold[known]]

        saw = weight * posterior.ravel()[cell] * sees[worker] / (sees[worker] + by_luck)
        usual = (saw.sum() + 0.6 * _PRIOR_VOTES) / (given.sum() + _PRIOR_VOTES)
        sees = (sum_by(worker, saw, len(given)) + _PRIOR_VOTES * usual) / (given + _PRIOR_VOTES)
        guesses = sum_by(habit, weight - saw, len(guess)).reshape(-1, 3)
        guesses += _PRIOR_VOTES * (guesses.sum(axis=0) + possible) / (guesses.sum() + possible.sum())
        guess = (guesses / guesses.sum(axis=1, keepdims=True)).ravel()

        expected = prior @ _LEAD
        curvature = margin**2 @ (1 - prior[:, 2] - expected**2) / 4
        slope = max(slope + (margin @ (posterior @ _LEAD - expected) / 2 + 1 - slope) / (curvature + 1), 0)
        tie += possible[2] * np.log((posterior[:, 2].sum() + 0.5) / (prior[:, 2].sum() + 0.5))
    return posterior, prior
