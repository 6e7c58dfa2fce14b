"""What every derived stage starts from: the lined-up inputs, and a random stream of its own."""

import numpy as np

from crowd_pipeline.errors import InputError
from crowd_pipeline.memory import require_memory
from crowd_pipeline.pipeline.inputs.consistency import check_inputs
from crowd_pipeline.pipeline.inputs.problem import ROOTS, Problem, line_up
from crowd_pipeline.pipeline.methods import METHODS
from crowd_pipeline.pipeline.table import Stage, Tables
from crowd_pipeline.settings.method import MethodSettings, SeedSettings

MAX_CELLS = 500_000_000
"""Items x classes, for the methods that hold about ten such arrays of four bytes a cell."""


def problem_of(tables: Tables, settings: MethodSettings) -> Problem:
    raw, gold, features = (tables[name] for name in ROOTS)
    method = METHODS[settings.method]
    # Every stage needs the problem, and coding millions of votes takes seconds.
    key = (gold, features, method.slnc is not None, settings.models)
    if raw.memo.get("problem_of") != key:
        check_inputs(tables)
        raw.memo.update(problem=line_up(raw, *key), problem_of=key)
    problem: Problem = raw.memo["problem"]
    check_size(problem, settings)
    return problem


def check_size(problem: Problem, settings: MethodSettings) -> None:
    votes, method = problem.votes, METHODS[settings.method]
    size = f"{votes.n_items:,} items and {votes.n_classes:,} classes"
    if not method.keeps_candidates and votes.n_items * votes.n_classes > MAX_CELLS:
        raise InputError(
            f"There are {size}, and under {settings.method} the limit on their product is {MAX_CELLS:,}. "
            "Use the method auto."
        )
    advice = "Split the dataset" if method.keeps_candidates else "Use the method auto"
    require_memory(method.memory(votes), f"The method {settings.method} on {size}", f"{advice}.")


def stream(stage: Stage, settings: SeedSettings) -> np.random.Generator:
    """One seed gives every stage its own stream, so that a stage can be rerun alone."""
    return np.random.default_rng([settings.seed, *stage.name.encode()])
