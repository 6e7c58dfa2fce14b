"""A first label for each item, from the votes and gold alone."""

import numpy as np
import pyarrow as pa

from crowd_pipeline.arrays import Floats, Ints
from crowd_pipeline.pipeline.checks import covers_the_items_of, one_row_an_item
from crowd_pipeline.pipeline.columns import TEXT, codes, matrix, names, vectors
from crowd_pipeline.pipeline.inputs.problem import ROOTS, Problem
from crowd_pipeline.pipeline.inputs.stage_inputs import problem_of
from crowd_pipeline.pipeline.methods import METHODS
from crowd_pipeline.pipeline.table import Stage, Table, Tables
from crowd_pipeline.progress import Progress
from crowd_pipeline.settings import Settings
from crowd_pipeline.settings.method import MethodSettings

STAGE = Stage(
    name="aggregated_labels",
    description="A first label for each item, from the votes and gold alone, and whether the votes tie.",
    version=2,
    schema=pa.schema({"item": TEXT, "label": TEXT, "confidence": pa.float32(), "tied": pa.bool_()}),
    parents=ROOTS,
    reads=(MethodSettings,),
    checks={"one_row_an_item": one_row_an_item, "no_item_is_lost": covers_the_items_of("raw_crowd_labels")},
    columns={
        "item": "The item's id.",
        "label": "The label that the votes alone give, or its chosen gold.",
        "confidence": "The probability of that label.",
        "tied": "Whether two classes have the most votes.",
    },
)


def compute(tables: Tables, settings: Settings, progress: Progress) -> Table:
    problem = problem_of(tables, settings)
    votes, method = problem.votes, METHODS[settings.method]
    first = method.first_labels(problem, settings)
    parts = {"probabilities": pa.table({"values": vectors(first.values)})} if method.keeps_first else {}
    first = first.with_gold(problem.teaching.not_random)
    rows = np.flatnonzero(problem.labelled)
    tied = votes.tied[rows]
    columns = [
        names(votes.items, rows),
        names(votes.classes, first.labels[rows]),
        first.confidence[rows],
        tied,
    ]
    return STAGE.table(columns, {"items": len(rows), "tied": int(tied.sum())}, **parts)


def first_probabilities(tables: Tables, problem: Problem) -> Floats:
    """Items x classes, without gold. Read-only."""
    return matrix(tables[STAGE.name].parts["probabilities"]["values"], problem.votes.n_classes)


def first_labels(tables: Tables, problem: Problem) -> Ints:
    """The stored label of each of the problem's items, and -1 for one without votes or gold."""
    labels = np.full(problem.votes.n_items, -1)
    labels[problem.labelled] = codes(problem.votes.classes, tables[STAGE.name].rows["label"])
    return labels
