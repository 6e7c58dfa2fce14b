"""The final label of every item, how sure it is, and where it came from."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from crowd_pipeline.archives import to_bytes
from crowd_pipeline.arrays import Floats, Ints, Mask
from crowd_pipeline.diagnostics.measured_accuracy import (
    Estimate,
    Recalibration,
    Sample,
    class_shares,
    measure_accuracy,
    recalibration,
)
from crowd_pipeline.errors import count
from crowd_pipeline.models.aggregators import Aggregator
from crowd_pipeline.models.candidates import Probabilities
from crowd_pipeline.models.posterior import row_sum, with_confidence
from crowd_pipeline.pipeline.checks import covers_the_items_of, one_row_an_item
from crowd_pipeline.pipeline.columns import (
    CODES,
    TEXT,
    VECTOR,
    codes,
    names,
    probability_columns,
    read_probabilities,
)
from crowd_pipeline.pipeline.inputs.consistency import input_warnings
from crowd_pipeline.pipeline.inputs.model_workers import model_warnings
from crowd_pipeline.pipeline.inputs.problem import ROOTS, Problem
from crowd_pipeline.pipeline.inputs.stage_inputs import problem_of, stream
from crowd_pipeline.pipeline.methods import METHODS, Decision, Run, aggregator_method
from crowd_pipeline.pipeline.results.fitted import FittedModel
from crowd_pipeline.pipeline.stages.aggregated_labels import first_probabilities
from crowd_pipeline.pipeline.stages.augmented_sets import slnc_tables
from crowd_pipeline.pipeline.stages.item_features import encoder_of
from crowd_pipeline.pipeline.table import LazyParts, Stage, Table, Tables
from crowd_pipeline.progress import Progress
from crowd_pipeline.settings import Settings
from crowd_pipeline.settings.method import AutoSettings, MethodSettings
from crowd_pipeline.settings.networks import CorrectorSettings
from crowd_pipeline.votes import Votes

SOURCES = ("unsolvable", "expert", "gold", "model", "unresolved", "corrected", "crowd")


def probabilities_of(table: Table) -> Probabilities:
    """The classes are in the order of the fact `classes`."""
    return read_probabilities(table.rows, len(table.facts["classes"]))


def error_probabilities(table: Table) -> Floats:
    """The probability that each item's majority label is wrong, or NaN where it has none."""
    if "errors" in table.parts:
        stored: Floats = table.parts["errors"]["error_probability"].to_numpy()
        return stored
    given = codes(pd.Index(table.facts["classes"]), table.rows["majority_label"])  # Lake format 1.
    return np.where(given < 0, np.nan, 1 - probabilities_of(table).of(np.arange(len(given)), given))


def _probabilities_sum_to_one(table: Table, parents: Tables) -> str | None:
    off = ~(np.abs(row_sum(probabilities_of(table).values) - 1) < 1e-3)
    return f"The probabilities of {count(int(off.sum()), 'item')} do not sum to one." if off.any() else None


STAGE = Stage(
    name="corrected_labels",
    description="The final label of every item, how sure it is, and where it came from.",
    version=2,
    schema=pa.schema(
        {
            "item": TEXT,
            "label": TEXT,
            "confidence": pa.float64(),
            "source": TEXT,
            "majority_label": TEXT,
            "votes": pa.int64(),
            "probabilities": VECTOR,
            "candidates": CODES,
        }
    ),
    parents=(*ROOTS, "aggregated_labels", "loss_histories", "clean_noisy_partitions", "augmented_sets"),
    reads=(MethodSettings, AutoSettings, CorrectorSettings),
    checks={
        "one_row_an_item": one_row_an_item,
        "no_item_is_lost": covers_the_items_of("raw_crowd_labels"),
        "probabilities_sum_to_one": _probabilities_sum_to_one,
    },
    columns={
        "item": "The item's id.",
        "label": "Its best label.",
        "confidence": "The probability that the label is right.",
        "source": f"Where the label came from: {', '.join(SOURCES)}.",
        "majority_label": "The most picked class. A tie goes to the first in sorted order.",
        "votes": "The item's votes.",
        "probabilities": "The probability of each class, or of each candidate.",
        "candidates": "With many classes, the places of the item's likeliest among them. Otherwise empty.",
    },
)


def compute(
    tables: Tables, settings: Settings, progress: Progress, aggregator: Aggregator | None = None
) -> Table:
    """`aggregator` is a user's own, in place of the method that the settings name."""
    problem = problem_of(tables, settings)
    method = METHODS[settings.method] if aggregator is None else aggregator_method(aggregator)
    name = settings.method if aggregator is None else getattr(aggregator, "__name__", "custom")
    earlier = partial(first_probabilities, tables, problem), partial(slnc_tables, tables, problem)
    decision = method.decide(Run(problem, *earlier, settings, stream(STAGE, settings), progress))
    line = recalibration(
        decision.probabilities, problem.votes, problem.sample, taught=decision.fit is not None
    )

    def fitted() -> FittedModel:
        auto, classes = decision.model(), tuple(problem.votes.classes)
        encoder = encoder_of(tables["item_features"]) if auto.reads_features else None
        boost = settings.rare_class_boost if decision.fit else 0.0
        return FittedModel(name, classes, auto, encoder, settings.models, boost, line)

    table = tabulate(problem, decision, line, fitted, name)
    facts = {
        "warnings": [*input_warnings(tables), *model_warnings(problem, settings), *table.facts["warnings"]]
    }
    if hint := tables["raw_crowd_labels"].facts.get("hint"):
        facts["hint"] = hint
    return replace(table, facts={**table.facts, **facts})


def tabulate(
    problem: Problem,
    decision: Decision,
    line: Recalibration | None,
    fitted: Callable[[], FittedModel],
    method: str,
) -> Table:
    """The table of a decision. Each part, such as its model, is made only when it is read."""
    votes, blind, majority = problem.votes, decision.probabilities, problem.votes.majority
    final = _with_even_odds(line.apply(blind, votes) if line else blind, problem).with_gold(problem.gold)
    labels, confidence = final.labels, final.confidence.astype(np.float64).round(6)
    source = _sources(problem, final, labels)
    columns = [
        pa.array(votes.items),
        names(votes.classes, labels),
        confidence,
        names(SOURCES, source),
        names(votes.classes, majority),
        votes.per_item,
        *probability_columns(final),
    ]
    measured, picked = measure_accuracy(blind, problem.sample), np.flatnonzero(majority >= 0)
    facts = {
        "kind": "class",
        "method": method,
        "classes": votes.classes.tolist(),
        "items": votes.n_items,
        "votes": int(votes.per_item.sum()),
        "workers": votes.n_workers,
        "labels_changed": int((labels != majority)[picked].sum()),
        "sources": dict(zip(SOURCES, np.bincount(source, minlength=len(SOURCES)).tolist(), strict=True)),
        "noise_rate": float(1 - final.of(picked, majority[picked]).mean(dtype=float))
        if len(picked)
        else None,
        "estimated_accuracy": measured.value if measured else float(confidence.mean()),
        **_accuracy_facts(measured, problem.sample),
        **({"models": sorted(votes.workers[problem.is_model])} if problem.is_model.any() else {}),
        "warnings": [],
        **decision.facts,
    }

    def shares() -> pa.Table:
        columns = class_shares(blind, problem.sample, measured is not None)
        return pa.table([pa.array(votes.classes), *columns], names=["label", "share", "low", "high"])

    def errors() -> pa.Table:
        chance = np.where(problem.gold < 0, decision.error(), problem.gold != majority).astype(np.float64)
        return pa.table({"error_probability": pa.array(chance.round(6), mask=majority < 0)})

    parts = {
        "errors": errors,
        "shares": shares,
        "model": lambda: pa.table({"archive": pa.array([to_bytes(fitted())], pa.large_binary())}),
    }
    if fit := decision.fit:
        parts["copies"] = lambda: pa.table(
            {"worker": pa.array(votes.workers), "copy_of": names(votes.workers, fit.copy_of)}
        )
        if people := fit.by_people:
            parts["by_people"] = lambda: pa.table(
                probability_columns(people), names=["probabilities", "candidates"]
            )
    return replace(STAGE.table(columns, facts), parts=LazyParts(parts))


def _with_even_odds(probabilities: Probabilities, problem: Problem) -> Probabilities:
    """An item that an expert could not label keeps its best guess, and claims no more than even odds."""
    if not problem.unsolvable.any():
        return probabilities
    values, guesses = probabilities.values.copy(), probabilities.values[problem.unsolvable]
    values[problem.unsolvable] = with_confidence(guesses, guesses.argmax(axis=1), np.zeros(len(guesses)))
    return Probabilities(values, probabilities.candidates)


def _sources(problem: Problem, final: Probabilities, labels: Ints) -> Ints:
    """For each item, the first of `SOURCES` that holds."""
    votes = problem.votes
    changed = (votes.majority >= 0) & (labels != votes.majority)
    unresolved = _unresolved(votes, final, labels)
    holds = [problem.unsolvable, problem.expert, problem.gold >= 0, votes.per_item == 0, unresolved, changed]
    return np.select(holds, list(range(len(holds))), len(holds))


def _unresolved(votes: Votes, final: Probabilities, labels: Ints) -> Mask:
    """Workers rejected a label, and nothing speaks clearly for the one that is left on top."""
    answers = votes.answers
    denied, backed = np.zeros((2, votes.n_items), dtype=bool)
    denied[answers.item[~answers.yes]] = True
    if not denied.any():
        return denied
    backed[answers.item[answers.yes & (answers.label == labels[answers.item])]] = True
    backed[votes.item[votes.label == labels[votes.item]]] = True
    unresolved: Mask = denied & ~backed & (final.confidence <= 0.6)
    return unresolved


def _accuracy_facts(measured: Estimate | None, sample: Sample) -> Mapping[str, Any]:
    needed, random = sample.labels_needed, int(sample.random.sum())
    if measured:
        basis = f"measured on {count(random, 'random gold label')}, with a 95% interval"
    elif random and sample.unsampled:
        basis = (
            f"not measured: the random gold was not drawn from {count(sample.unsampled, 'item')} of the "
            f"dataset. It takes {needed} random gold labels among those, which the review queue asks for"
        )
    else:
        more = count(needed, f"{'more ' * bool(random)}random gold label")
        basis = f"not measured: it takes {more}, which the review queue asks for"
    return {
        "accuracy_measured": measured is not None,
        "accuracy_low": measured and measured.low,
        "accuracy_high": measured and measured.high,
        "accuracy_basis": basis,
        "gold_needed": needed,
    }
