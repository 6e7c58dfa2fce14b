"""Tags: for each worker and tag, how often they tick it when it applies, and when it does not.

Each rate is shrunk toward one made from the crowd's rate and the worker's own. Most workers tick too few
boxes, so a tag can apply although most of them left it out.
"""

from dataclasses import dataclass

import numpy as np
import scipy
from scipy import sparse
from scipy.special import expit, log_expit, logit

from crowd_pipeline.arrays import Floats, Ints, Mask
from crowd_pipeline.features import Features
from crowd_pipeline.kinds.agreement import by_item, redundancy
from crowd_pipeline.kinds.models.feature_evidence import feature_scores, pooled
from crowd_pipeline.kinds.models.held_out import MIN_HELD_OUT, correlation_gain, folds
from crowd_pipeline.votes import Votes

_ROUNDS = 15
_TAG_PRIOR = 100.0
"""Views that it takes to tell a tag's rate of false ticks from that of all tags."""
_CELL_PRIOR = 100.0
"""Views that it takes to show that a worker treats one tag unlike the others."""
_TOLERANCE = 0.05
"""How much less than the majority the labels may correlate with held-out ticks."""
_MOST_CELLS = 5_000_000
"""Of held-out votes x tags, which are compared as a dense array."""


@dataclass(frozen=True)
class TagChances:
    method: str
    probabilities: Floats
    majority: Mask
    missed: Floats
    """For each worker, the share of the tags that apply which they did not tick."""
    false: Floats
    """The share of their ticks that do not apply."""
    features_used: bool


@dataclass(frozen=True)
class _Tally:
    """Who saw each item, and who ticked what."""

    saw: sparse.csr_array
    """Shape (items, workers)."""
    ticked: sparse.csr_array
    """Shape (items x tags, workers x tags)."""
    shares: Floats

    @classmethod
    def of(cls, votes: Votes, ticks: sparse.csr_array, weight: Floats) -> "_Tally":
        n_tags, weight = ticks.shape[1], weight.astype(np.float32)
        vote, tag = ticks.tocoo().coords
        cells = tuple(codes[vote].astype(np.int64) * n_tags + tag for codes in (votes.item, votes.worker))
        saw = sparse.csr_array((weight, (votes.item, votes.worker)), (votes.n_items, votes.n_workers))
        ticked = sparse.csr_array((weight[vote], cells), (votes.n_items * n_tags, votes.n_workers * n_tags))
        counts = (by_item(votes, weight) @ ticks).toarray()
        return cls(saw, ticked, (counts / np.maximum(saw.sum(axis=1), 1e-9)[:, None]).astype(np.float32))

    def counts(self, chances: Floats) -> tuple[Floats, Floats]:
        """Shape (workers, tags): the ticks and the views, each weighted by the item's chance of the tag."""
        views = self.saw.T @ chances
        return (self.ticked.T @ chances.ravel()).reshape(views.shape), views


def estimate_tags(
    votes: Votes,
    ticks: sparse.csr_array,
    gold: Ints,
    sampled: Mask,
    features: Features | None,
    rng: np.random.Generator,
) -> TagChances:
    """Each tag's chance on each item. `gold` is 1, 0 or -1 (unknown), and `sampled` marks a fair sample."""
    voted, tally = votes.per_item > 0, _Tally.of(votes, ticks, votes.weight)
    if not ticks.shape[1]:
        nothing = np.zeros(votes.n_workers)
        return TagChances("majority", tally.shares, tally.shares > 0, nothing, nothing, False)
    sampled = sampled & voted
    sampled = sampled & (sampled.sum() >= MIN_HELD_OUT)
    anchors = np.where(sampled[:, None], np.int8(-1), gold)

    prior, by_votes = _fit(tally, anchors, None)
    evidence = _feature_evidence(features, voted | (anchors >= 0).any(axis=1), prior, by_votes, rng)
    if evidence is not None:
        prior, by_votes = _fit(tally, anchors, evidence)

    trials = []
    for weight, held in folds(votes, anchors.max(axis=1) < 0, rng):
        rest, rows = _Tally.of(votes, ticks, weight), np.flatnonzero(held)[: _MOST_CELLS // ticks.shape[1]]
        model = np.add(*_fit(rest, anchors, evidence))[votes.item[rows]]
        trials.append((ticks[rows].toarray(), model > 0, rest.shares[votes.item[rows]] > 0.5))

    odds: Floats = (prior + by_votes) / redundancy(votes)
    method = "tick rates"
    # The tags that the model adds are those that most workers miss, so held-out ticks can't show it to be
    # better. They can show it to be broken.
    if not correlation_gain(trials)[0] > -_TOLERANCE:
        plain = np.where(tally.shares > 0.5, np.maximum(odds, 0.1), np.minimum(odds, -0.1))
        odds, method = np.where(voted[:, None] & (tally.shares != 0.5), plain, odds), "majority"
    if sampled.any():
        odds, method = (
            _calibrated(odds, tally.shares, np.where(sampled[:, None], gold, -1)),
            f"{method}, calibrated on gold",
        )
    chances = np.where(gold >= 0, gold, expit(odds)).astype(np.float32)
    hits, due = (count.sum(axis=1) for count in tally.counts(chances))
    given = tally.counts(np.ones_like(chances))[0].sum(axis=1)
    missed, false = (1 - hits / np.where(whole > 0, whole, np.nan) for whole in (due, given))
    return TagChances(method, chances, tally.shares > 0.5, missed, false, evidence is not None)


def _fit(tally: _Tally, gold: Ints, evidence: Floats | None) -> tuple[Floats, Floats]:
    """EM. Gives the log-odds of each tag before the votes, and what votes and gold add to them."""
    known, voted = np.nonzero(gold >= 0), (tally.saw.sum(axis=1) > 0).astype(np.float32)
    chances, all_ticks = tally.shares.copy(), tally.counts(np.ones_like(tally.shares))
    chances[known] = gold[known]
    for _ in range(_ROUNDS):
        hits, due = tally.counts(chances)
        strays, spare = all_ticks[0] - hits, all_ticks[1] - due
        # The crowd has one rate of finding for all tags. With one for each, a tag that is often ticked by
        # mistake would pass for a common one that is hard to spot.
        found = _rates(hits, due, np.full(due.shape[1], (hits.sum() + 0.7) / (due.sum() + 1)))
        usual = (strays.sum() + 0.01) / (spare.sum() + 1)
        false = _rates(strays, spare, (strays.sum(0) + _TAG_PRIOR * usual) / (spare.sum(0) + _TAG_PRIOR))
        left_out = np.log1p(-found) - np.log1p(-false)
        by_votes = tally.saw @ left_out
        by_votes += (tally.ticked @ (np.log(found / false) - left_out).ravel()).reshape(by_votes.shape)
        by_votes[known] = np.where(gold[known] > 0, 60, -60)
        prior = logit((voted @ chances + 0.5) / (voted.sum() + 1)) + (0 if evidence is None else evidence)
        chances = expit(np.maximum(prior + by_votes, -30))
    return prior, by_votes


def _rates(ticks: Floats, views: Floats, crowd: Floats) -> Floats:
    """Shape (workers, tags): ticks over views, shrunk toward the crowd's odds times the worker's."""
    tag = np.clip(crowd, 1e-4, 0.999)
    seen, expected, total = ticks.sum(axis=1), views @ tag, views.sum(axis=1)
    odds = (seen + 2) / (expected + 2) * (total - expected + 2) / (np.maximum(total - seen, 0) + 2)
    guess = expit(logit(tag) + np.log(odds)[:, None])
    # The prior is worth the same number of ticks, however rare they are.
    strength = _CELL_PRIOR / np.minimum(2 * tag, 1)
    rates: Floats = np.clip((ticks + strength * guess) / (views + strength), 1e-5, 0.999).astype(np.float32)
    return rates


def _feature_evidence(
    features: Features | None, labelled: Mask, prior: Floats, by_votes: Floats, rng: np.random.Generator
) -> Floats | None:
    """Log-odds for each item and tag. To be pooled, each is a row with the classes "no" and "yes"."""
    if features is None:
        return None
    chances = expit(prior + by_votes)
    if (scores := feature_scores(features, labelled, np.hstack([chances, 1 - chances]), rng)) is None:
        return None

    def no_and_yes(odds: Floats) -> Floats:
        return np.stack([np.zeros_like(odds), odds], axis=-1).reshape(*odds.shape[:-2], -1, 2)

    present = np.repeat(features.present, len(prior))
    priors = no_and_yes(np.broadcast_to(prior, by_votes.shape))
    both = pooled(
        no_and_yes(np.subtract(*np.split(scores, 2, axis=2))), present, priors, no_and_yes(by_votes)
    )
    return None if both is None else (both[:, 1] - both[:, 0]).reshape(by_votes.shape)


def _calibrated(odds: Floats, shares: Floats, gold: Ints) -> Floats:
    """Logistic regression of gold on the log-odds, the vote share and the tag, shrunk toward no change."""
    item, tag = np.nonzero(gold >= 0)
    odds, sign = np.clip(odds, -8, 8), 2.0 * gold[item, tag] - 1
    inputs = np.column_stack([odds[item, tag] / 2, 4 * shares[item, tag]])
    design = sparse.hstack([inputs, sparse.eye_array(gold.shape[1], format="csr")[tag]], format="csr")

    def loss(change: Floats) -> tuple[float, Floats]:
        margin = sign * (odds[item, tag] + design @ change)
        return 2 * change @ change - log_expit(margin).sum(), 4 * change - design.T @ (sign * expit(-margin))

    change = scipy.optimize.minimize(loss, np.zeros(design.shape[1]), jac=True, method="L-BFGS-B").x
    better = odds * (1 + change[0] / 2) + 4 * change[1] * shares + change[2:]
    return np.where((gold >= 0).any(axis=0), better, odds)
