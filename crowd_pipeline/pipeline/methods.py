"""Each method: what it needs of the chain, and its last step, to a probability for every item and class."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, get_args

import numpy as np

from crowd_pipeline.arrays import Floats, Ints, Mask
from crowd_pipeline.diagnostics.label_errors import with_slnc
from crowd_pipeline.features import Features
from crowd_pipeline.models.aggregators import AGGREGATORS, Aggregator, aggregate
from crowd_pipeline.models.auto import AutoModel, Fit, by_usual_workers, fit_auto, fit_to_labels
from crowd_pipeline.models.auto.crowd_model import dependence_of
from crowd_pipeline.models.candidates import Probabilities
from crowd_pipeline.models.posterior import row_max, shares
from crowd_pipeline.models.slnc.small_loss import PAPER_NOISE_RATE
from crowd_pipeline.pipeline.footprints import auto_memory, dense_memory
from crowd_pipeline.pipeline.inputs.problem import Problem
from crowd_pipeline.progress import Progress
from crowd_pipeline.settings import Settings
from crowd_pipeline.settings.method import MethodName
from crowd_pipeline.votes import Votes


@dataclass(frozen=True)
class SlncTables:
    """What SLNC's stages found. The first four have an entry for each learnable item."""

    labels: Ints
    noisy: Mask
    fold: Ints
    loss: Floats
    synthetic_x: Floats
    synthetic_labels: Ints
    synthetic_fold: Ints
    noise_rate: float


@dataclass(frozen=True)
class Run:
    """All that a method's last step is given. An earlier stage runs only if its function is called."""

    problem: Problem
    first: Callable[[], Floats]
    """The probabilities behind the first labels, under a method that `keeps_first`."""
    slnc: Callable[[], SlncTables | None]
    settings: Settings
    rng: np.random.Generator
    progress: Progress


@dataclass(frozen=True)
class Decision:
    probabilities: Probabilities
    """Gold is not filled in.

    The row of a random gold item is made without its gold, so that it can be scored.
    """
    error: Callable[[], Floats]
    """The probability that each item's majority label is wrong."""
    model: Callable[[], AutoModel]
    facts: dict[str, Any] = field(default_factory=dict)
    fit: Fit | None = None
    """Under `auto`."""


@dataclass(frozen=True)
class SlncPlan:
    """How a method uses SLNC's stages."""

    bounded: bool
    """Training and augmenting get a budget, so that they cost little beside the rest."""
    per_class: bool
    """The noisy share is taken within each class, so that rare ones survive."""
    folds: int
    """Each item is held out of one of this many augmented sets, or of none."""
    noise_rate: float | None
    """None takes the first labels' mean doubt."""


@dataclass(frozen=True)
class Method:
    first_labels: Callable[[Problem, Settings], Probabilities]
    """From the votes alone."""
    decide: Callable[[Run], Decision]
    uses_features: bool = True
    slnc: SlncPlan | None = None
    """A method that uses SLNC's stages also labels the items that have features and no votes."""
    keeps_candidates: bool = False
    """It holds no items x classes array."""
    keeps_first: bool = False
    """Its last step starts from the first labels' probabilities, which are stored to spare a second fit."""
    memory: Callable[[Votes], int] = dense_memory


def step_budget(n_items: int) -> int:
    """Training steps for a network: enough to learn a small table, and a few passes over a large one."""
    return int(np.clip(n_items // 60, 400, 4_000))


def boosted(probabilities: Probabilities, sizes: Floats, boost: float) -> Probabilities:
    """Divided by a power of the classes' sizes."""
    if not boost:
        return probabilities
    candidates = probabilities.candidates
    weights = candidates.spread(((sizes / sizes.sum()) ** -boost).astype(np.float32))
    return Probabilities(shares(probabilities.values * weights), candidates)


def _auto(run: Run) -> Decision:
    problem, votes = run.problem, run.problem.votes
    features = Features(votes.items, ()) if problem.why_no_features else problem.features
    fit = fit_auto(votes, features, problem.teaching, problem.is_model, run.rng, run.progress)
    main, decided = fit.model.main, fit.opinion.decided

    def error() -> Floats:
        chance = majority_error(problem, Probabilities(fit.opinion.belief, decided.candidates))
        if (slnc := run.slnc()) and (by_correctors := _by_correctors(run, slnc)) is not None:
            # Gold, or yes and no answers, can make a first label differ from the majority's.
            same = slnc.labels == votes.majority[problem.learnable]
            sharpened = with_slnc(chance[problem.learnable], slnc.loss, by_correctors)
            chance[problem.learnable[same]] = sharpened[same]
        return chance

    weights = zip(main.feature_models, main.pool.weights.tolist(), strict=True) if main.pool else ()
    facts = {
        "worker_model": "vote shares, since too little shows that the workers are mostly right"
        if main.trust < 1
        else "workers who err together"
        if dependence_of(main.correlation) > 0.5
        else "independent workers",
        "error_correlation": round(main.correlation, 4),
        "copies": int((fit.copy_of >= 0).sum()),
        "feature_weights": {name: round(weight, 3) for name, weight in weights if weight > 0},
    }
    return Decision(
        boosted(decided, main.sizes, run.settings.rare_class_boost), error, lambda: fit.model, facts, fit
    )


def _by_correctors(run: Run, slnc: SlncTables) -> Floats | None:
    """Each first label's probability under a corrector that never saw it, if every fold can train one."""
    from crowd_pipeline.models.slnc.correctors import held_out_probabilities

    x, folds = run.problem.learnable_features(), range(int(slnc.fold.max()) + 1)
    rows = [
        np.flatnonzero(np.append(~slnc.noisy & (slnc.fold != k), slnc.synthetic_fold == k)) for k in folds
    ]
    if not all(len(own) for own in rows):
        return None
    x, labels = np.concatenate([x, slnc.synthetic_x]), np.append(slnc.labels, slnc.synthetic_labels)
    return held_out_probabilities(
        x,
        labels,
        rows,
        slnc.fold,
        run.problem.votes.n_classes,
        run.settings,
        run.rng,
        step_budget(len(x)),
        run.progress,
    )


def aggregator_method(aggregator: str | Aggregator) -> Method:
    """A method that uses the votes alone."""

    keeps_first = isinstance(aggregator, str) and aggregator != "majority"

    def decide(run: Run) -> Decision:
        problem, fit = run.problem, partial(aggregate, run.problem.votes, aggregator, seed=run.settings.seed)
        probabilities, random = run.first() if keeps_first else fit(), problem.teaching.random
        if random.any():
            # Only random gold shows how often a worker errs. Its own rows stay those of the fit without it.
            taught = fit(gold=np.where(random, problem.gold, -1))
            probabilities = np.where(random[:, None], probabilities, taught)
        return _from_dense(run, probabilities, by_shares=aggregator == "majority")

    memory = partial(dense_memory, by_cell=aggregator in ("dawid-skene", "ebcc"))
    return Method(
        partial(_aggregated, aggregator), decide, uses_features=False, keeps_first=keeps_first, memory=memory
    )


def _aggregated(name: str | Aggregator, problem: Problem, settings: Settings) -> Probabilities:
    return Probabilities.dense(aggregate(problem.votes, name, seed=settings.seed))


def _slnc(run: Run) -> Decision:
    problem, probabilities = run.problem, _majority(run.problem)
    if (slnc := run.slnc()) is None:
        return _without_features(run, probabilities)
    from crowd_pipeline.models.slnc.correctors import correct_noisy

    # Items without votes join as noisy rows: the correctors predict them and do not learn from them.
    rows = np.flatnonzero(problem.features.present)
    voted = problem.labelled[rows]
    labels, noisy = np.zeros(len(rows), dtype=np.int64), np.ones(len(rows), dtype=bool)
    labels[voted], noisy[voted] = slnc.labels, slnc.noisy
    x, synthetic = problem.features.dense()[rows], (slnc.synthetic_x, slnc.synthetic_labels)
    correction = correct_noisy(
        x, labels, noisy, *synthetic, problem.votes.n_classes, run.settings, run.rng, run.progress
    )
    relabelled = ~voted | (correction.labels != labels)
    probabilities[rows[relabelled]] = shares(correction.fused[relabelled])
    accuracies = correction.validation_accuracy.round(4).tolist()
    return _from_dense(run, probabilities, {"corrector_accuracy": accuracies, "noise_rate": slnc.noise_rate})


def _baseline(run: Run) -> Decision:
    problem, probabilities = run.problem, _majority(run.problem)
    if problem.why_no_features:
        return _without_features(run, probabilities)
    from crowd_pipeline.models.baselines import BASELINES

    rows = problem.learnable
    before, counts = probabilities[rows].argmax(axis=1), problem.votes.counts[rows]
    after = BASELINES[run.settings.method](
        problem.learnable_features(), before, counts, run.settings, run.rng
    )
    # The baselines give no probabilities, so a new label counts as one vote more than the old one had.
    moved = np.flatnonzero(after != before)
    counts[moved, after[moved]] = row_max(counts[moved]) + 1
    probabilities[rows[moved]] = shares(counts[moved])
    return _from_dense(run, probabilities)


def _majority(problem: Problem) -> Floats:
    return aggregate(problem.votes, "majority", gold=problem.teaching.not_random)


def _without_features(run: Run, majority: Floats) -> Decision:
    warning = f"{run.problem.why_no_features} The labels are the majority's."
    return _from_dense(run, majority, {"warnings": [warning]}, by_shares=True)


def _from_dense(
    run: Run, values: Floats, facts: dict[str, Any] | None = None, by_shares: bool = False
) -> Decision:
    """The model for new items is `auto`'s, fitted to these probabilities.

    With `by_shares` it counts votes.
    """
    problem, probabilities = run.problem, Probabilities.dense(values)

    def model() -> AutoModel:
        features = (
            Features(problem.votes.items, ()) if by_shares or problem.why_no_features else problem.features
        )
        main = fit_to_labels(problem.votes, features, probabilities, run.rng).main
        return AutoModel(replace(main, trust=0) if by_shares else main)

    return Decision(probabilities, partial(majority_error, problem, probabilities), model, facts or {})


def majority_error(problem: Problem, probabilities: Probabilities) -> Floats:
    """The probability that each item's majority label is wrong."""
    return 1 - probabilities.of(np.arange(problem.votes.n_items), problem.votes.majority.clip(0))


_BY_MAJORITY = partial(_aggregated, "majority")
METHODS: dict[str, Method] = {
    **dict.fromkeys(get_args(MethodName), Method(_BY_MAJORITY, _baseline)),
    **{name: aggregator_method(name) for name in AGGREGATORS},
    "slnc": Method(
        _BY_MAJORITY,
        _slnc,
        slnc=SlncPlan(bounded=False, per_class=False, folds=0, noise_rate=PAPER_NOISE_RATE),
    ),
    "auto": Method(
        lambda problem, settings: by_usual_workers(problem.votes),
        _auto,
        slnc=SlncPlan(bounded=True, per_class=True, folds=3, noise_rate=None),
        keeps_candidates=True,
        memory=auto_memory,
    ),
}
