"""Expectation-maximisation of `posterior = p(class | features) x p(votes | class)`.

EM on a wrong assumption fits it better with every step, and drifts from the truth. So the more the workers
are seen to err together, the more EM's targets are held to plain voting.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy
from scipy.special import logit

from crowd_pipeline.arrays import Floats, Ints, Mask
from crowd_pipeline.models import constants
from crowd_pipeline.models.aggregators.evidence import answer_accuracy
from crowd_pipeline.models.auto.crowd import Crowd
from crowd_pipeline.models.auto.crowd_model import CrowdModel, dependence_of
from crowd_pipeline.models.auto.residuals import error_correlation, naming_lead
from crowd_pipeline.models.auto.voters import Voters
from crowd_pipeline.models.auto.workers import WorkerModel, fit_workers, relative_skill
from crowd_pipeline.models.candidates import Candidates, Probabilities
from crowd_pipeline.models.feature_models.clusters import cluster_evidence
from crowd_pipeline.models.feature_models.pool import FeatureModel, Learners, Pool
from crowd_pipeline.models.posterior import row_sum, shares, softmax
from crowd_pipeline.progress import Progress


@dataclass(frozen=True)
class Targets:
    """What the next M step learns from."""

    classes: Floats
    hard: Floats
    """The chance that each item is hard, if it has each class."""


class Em:
    """Fits a `CrowdModel`.

    `gold` holds a class or -1 for each item, and teaches the feature models. Where it is `fair`, which means
    picked without regard to its answer, it also shows how the workers err.
    """

    def __init__(
        self, crowd: Crowd, voters: Voters, gold: Ints, learners: Learners | None, fair: Mask | bool = False
    ) -> None:
        votes = crowd.votes
        self._crowd, self._voters, self._gold, self._learners = crowd, voters, gold, learners
        self._voted, self._checked = votes.per_item > 0, votes.per_item > 1
        self._gold_alone = np.flatnonzero((gold >= 0) & ~self._voted)
        self._fair = np.flatnonzero((gold >= 0) & fair)
        self._sample, self._sample_rows = crowd.sample(self._checked)
        self._correlation: float = constants.USUAL_CORRELATION
        self._present = learners.present if learners else np.zeros(votes.n_items, dtype=bool)
        given = np.bincount(votes.worker, votes.weight)
        self._unfamiliar = float(given @ (1 / (1 + given / constants.FAMILIAR_VOTES)) / max(given.sum(), 1))
        self._vote_shares = crowd.candidates.totals(shares(crowd.counts) * self._checked[:, None])
        # The pool is fitted on all classes: among the candidates alone, a vote's class would always seem
        # likely.
        rows = np.flatnonzero((self._voted | (gold >= 0)) & self._present)
        self._pool_rows = rows[
            :: max(len(rows) // max(constants.SAMPLE_CELLS // votes.n_classes, constants.POOL_ROWS), 1)
        ]
        self._pool_scores: Floats = np.zeros(0)
        self._feature_models: dict[str, FeatureModel] = {}
        self._pool: Pool | None = None
        self.scores: Floats | None = None
        """The feature models' leave-one-out scores, shape (models, items, candidates)."""

    def fit(self, progress: Progress) -> CrowdModel:
        crowd, cells = self._crowd, self._crowd.counts.size
        steps = int(np.clip(constants.STEP_CELLS // cells, constants.WARM_UP + 2, constants.MAX_STEPS))
        model, targets = self._climb(self._targets(first_guess(crowd)), steps, constants.WARM_UP)
        rounds = int(np.clip(constants.ROUND_CELLS // cells, 2, constants.ROUNDS)) if self._learners else 0
        settled = False
        for done in range(rounds):
            progress("Weighing features against votes", done, rounds)
            before, last = targets, settled or done == rounds - 1
            targets = self._renamed(targets)
            scores = self._learn_features(targets.classes)
            if not done:
                # The features lead at first: from votes that are believed in full, EM never learns to doubt
                # them.
                halved = model.workers.log_likelihood(crowd)[0] / 2 + crowd.candidates.spread(
                    model.log_shares
                )
                targets = replace(
                    targets, classes=softmax(halved + constants.FIRST_WEIGHT * scores.mean(axis=0))
                )
            model, targets = self._climb(targets, constants.ROUND_STEPS, 0 if done else constants.WARM_UP)
            if last:
                break
            settled = _moved(before, targets) < constants.ROUND_TOLERANCE
        return self._with_trust(model)

    def fit_to(self, probabilities: Floats) -> CrowdModel:
        """The workers and feature models that explain another method's probabilities."""
        if self._learners:
            self._learn_features(probabilities)
        for _ in range(constants.ROUND_STEPS if self._learners else 1):
            model = self._step(self._targets(probabilities), simple=False, clusters=False)[0]
        return self._with_trust(model)

    def _targets(self, classes: Floats) -> Targets:
        """An item starts out as hard if its class has less than the usual share of its votes."""
        # Shares of one vote do not add up exactly.
        is_hard = shares(self._crowd.counts) < constants.USUAL_ACCURACY - 1e-4
        return Targets(classes, np.where(is_hard, 0.95, np.float32(0.05)))

    def _renamed(self, targets: Targets) -> Targets:
        """The same groups of items, with the classes dealt out so that the most votes are right.

        EM cannot do this by steps: where a crowd leans, a large group can hold its neighbour's name for good.
        """
        if not self._crowd.candidates.complete:
            return targets
        picks = self._crowd.by_label.T @ (targets.classes == targets.classes.max(axis=1, keepdims=True))
        group = scipy.optimize.linear_sum_assignment(picks, maximize=True)[1]
        if (group == np.arange(len(group))).all():
            return targets
        return self._targets(targets.classes[:, group])

    def _learn_features(self, classes: Floats) -> Floats:
        assert self._learners is not None
        candidates = self._crowd.candidates
        self._feature_models, scorers = self._learners.fit(
            Probabilities(classes, candidates).with_gold(self._gold)
        )
        self._pool = self._pool or Pool.first(len(scorers), candidates)
        self.scores = np.stack([scorer.at(candidates) for scorer in scorers])
        if candidates.complete:
            self._pool_scores = self.scores[:, self._pool_rows]
        else:
            self._pool_scores = np.stack([scorer.every_class(self._pool_rows) for scorer in scorers])
        return self.scores

    def _climb(self, targets: Targets, steps: int, warm_up: int) -> tuple[CrowdModel, Targets]:
        for step in range(steps):
            before = targets
            model, targets = self._step(targets, step < warm_up, clusters=self._pool is not None)
            settled = _moved(before, targets) < constants.TOLERANCE
            safe_steps = constants.SAFE_STEPS * (1 - dependence_of(self._correlation)) ** 2
            if step >= warm_up and (settled or step - warm_up >= safe_steps):
                break
        return model, targets

    def _step(self, targets: Targets, simple: bool, clusters: bool) -> tuple[CrowdModel, Targets]:
        crowd, votes, candidates = self._crowd, self._crowd.votes, self._crowd.candidates
        # A lone vote agrees with itself, so it says nothing of its worker unless features can check it.
        used = self._checked if self._pool is None else self._checked | (self._voted & self._present)
        taught = targets.classes * used[:, None]
        # Gold that is counted twice skews a model that is right, and rescues one that is wrong.
        shared = dependence_of(self._correlation)
        fair, worth = self._fair, 1 + constants.GOLD_ITEMS * shared**2
        taught[fair] = worth * (candidates.classes[fair] == self._gold[fair, None])
        workers = fit_workers(crowd, taught, targets.hard, shared, simple)
        taught[fair] /= worth
        asked = answer_accuracy(
            votes, candidates.look_up(targets.classes, votes.answers.item, votes.answers.label)
        )
        sizes = (
            candidates.totals(taught)
            + np.bincount(self._gold[self._gold_alone], minlength=votes.n_classes)
            + 2
        )
        # A leaning that unfamiliar workers share would enlarge its class, and so draw in more items.
        drift = candidates.totals(taught * self._checked[:, None]) - self._vote_shares
        sizes -= shared * self._unfamiliar * drift
        log_shares = np.log(sizes / sizes.sum(), dtype=np.float32)

        likelihood, hard = workers.log_likelihood(crowd)
        answers, prior = (
            crowd.answer_evidence(asked),
            np.broadcast_to(candidates.spread(log_shares), likelihood.shape),
        )
        likelihood += answers
        features = self._weigh_features(workers, log_shares, likelihood)
        rest = prior + (features + answers)
        self._correlation = error_correlation(self._sample, workers, rest[self._sample_rows])
        dependence = dependence_of(self._correlation)

        if clusters and candidates.complete and (rows := self._voted & self._present).any():
            weight = dependence * float(self._checked[self._voted].mean())
            compact = constants.CLUSTER_TRUST * cluster_evidence(prior + features, targets.classes, rows)
            features = (1 - weight) * features + weight * compact
        anchor = np.float32(constants.ANCHOR * dependence) * self._checked[:, None]
        classes = (1 - anchor) * softmax(likelihood + prior + features)
        # In plain voting nobody counts more than a usual worker, and one who guesses counts less.
        plain = crowd.tally(
            votes.weight * np.minimum(relative_skill(workers, votes.n_classes), 1)[votes.worker]
        )
        classes += anchor * softmax(
            np.float32(logit(constants.USUAL_ACCURACY)) * plain + (answers + features)
        )
        checked = 1 - 1 / (1 + float(self._checked.sum()) / constants.CHECKED_ITEMS)
        fitted = (asked, sizes, log_shares, self._feature_models, self._pool, self._correlation)
        return CrowdModel(self._voters, workers, *fitted, trust=1, checked=checked), Targets(classes, hard)

    @cached_property
    def _pool_crowd(self) -> Crowd:
        votes = self._crowd.votes.of_items(np.isin(np.arange(len(self._gold)), self._pool_rows))
        return Crowd(votes, Candidates.all(votes.n_items, votes.n_classes))

    def _weigh_features(self, workers: WorkerModel, log_shares: Floats, likelihood: Floats) -> Floats | float:
        """Improve the pool's weights, and return what the features add to each item's log-prior."""
        if self._pool is None or self.scores is None:
            return 0.0
        rows, candidates, seen = self._pool_rows, self._crowd.candidates, likelihood[self._pool_rows]
        if not candidates.complete:
            seen = workers.log_likelihood(self._pool_crowd)[0]
            np.put_along_axis(seen, candidates.classes[rows], likelihood[rows], axis=1)
        by_gold = np.float32(-60) * (np.arange(candidates.n_classes) != self._gold[rows, None])
        self._pool = self._pool.improved(
            self._pool_scores, log_shares, np.where(self._voted[rows, None], seen, by_gold)
        )
        return self._pool.evidence(self.scores, self._present)

    def _with_trust(self, model: CrowdModel) -> CrowdModel:
        crowd = self._crowd
        sample, rows = crowd.sample(self._voted)
        rest = model.feature_evidence(self.scores, self._present) + crowd.answer_evidence(
            model.answer_accuracy
        )
        rest = np.broadcast_to(crowd.candidates.spread(model.log_shares) + rest, crowd.counts.shape)
        lead = naming_lead(sample, model.workers, rest[rows])
        return replace(model, trust=float(np.clip(lead / constants.MIN_LEAD, 0, 1)))


def _moved(before: Targets, after: Targets) -> float:
    """How far an item's probabilities have moved on average, judged by a sample."""
    watched = slice(None, None, len(after.classes) // 10_000 + 1)
    return float(row_sum(np.abs(after.classes[watched] - before.classes[watched])).mean())


def first_guess(crowd: Crowd) -> Floats:
    """The vote shares, moved by any yes and no answers."""
    usual = np.full(crowd.votes.n_workers, constants.USUAL_ACCURACY)
    asked = np.bincount(crowd.votes.answers.item, minlength=crowd.votes.n_items)[:, None] > 0
    floor = np.where(asked, 0.5 / crowd.votes.n_classes, np.float32(1e-9))
    return softmax(np.log(crowd.counts + floor) + crowd.answer_evidence(usual))
