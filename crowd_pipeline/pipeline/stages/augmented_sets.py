"""Synthetic rows that even out the classes of the clean set."""

import numpy as np
import pyarrow as pa

from crowd_pipeline.pipeline.columns import TEXT, VECTOR, codes, matrix, names, vectors
from crowd_pipeline.pipeline.inputs.problem import ROOTS, Problem
from crowd_pipeline.pipeline.inputs.stage_inputs import problem_of, stream
from crowd_pipeline.pipeline.methods import METHODS, SlncTables
from crowd_pipeline.pipeline.stages.clean_noisy_partitions import split_of
from crowd_pipeline.pipeline.table import Stage, Table, Tables
from crowd_pipeline.progress import Progress
from crowd_pipeline.settings import Settings
from crowd_pipeline.settings.method import MethodSettings
from crowd_pipeline.settings.networks import AugmentSettings

MAX_ROWS_A_FOLD = 5_000
MAX_UNCAPPED_ROWS = 50_000

STAGE = Stage(
    name="augmented_sets",
    description="Borderline-SMOTE's synthetic rows. Those of a fold are made without that fold's items.",
    version=2,
    schema=pa.schema({"fold": pa.int32(), "label": TEXT, "features": VECTOR}),
    parents=(*ROOTS, "clean_noisy_partitions"),
    reads=(MethodSettings, AugmentSettings),
    columns={
        "fold": "The fold whose items were held out, or -1.",
        "label": "The synthetic row's class.",
        "features": "Its numbers.",
    },
)


def compute(tables: Tables, settings: Settings, progress: Progress) -> Table:
    if reason := tables["clean_noisy_partitions"].facts.get("skipped"):
        return STAGE.skipped(reason)
    from crowd_pipeline.models.slnc.augment import borderline_smote

    problem = problem_of(tables, settings)
    (labels, noisy, fold_of), plan = split_of(tables, problem), METHODS[settings.method].slnc
    x, rng = problem.learnable_features(), stream(STAGE, settings)
    folds = np.unique(fold_of)
    made = []
    for done, fold in enumerate(folds, start=1):
        rows = ~noisy & ((fold_of != fold) | (fold < 0))
        cap = _cap(int(rows.sum()), bounded=plan is not None and plan.bounded)
        made.append(borderline_smote(x[rows], labels[rows], settings, rng, cap=cap))
        progress("Augmenting the clean set", done, len(folds))
    new_x, new_labels = (np.concatenate(arrays) for arrays in zip(*made, strict=True))
    columns = [
        np.repeat(folds, [len(x) for x, _ in made]),
        names(problem.votes.classes, new_labels),
        vectors(new_x),
    ]
    facts = {"synthetic_rows": len(new_labels), "classes_augmented": len(np.unique(new_labels))}
    return STAGE.table(columns, facts)


def _cap(clean: int, bounded: bool) -> int | None:
    """The paper balances the classes in full, which takes minutes and gigabytes on a large table."""
    if bounded:
        return min(clean // 4, MAX_ROWS_A_FOLD)
    return clean if clean > MAX_UNCAPPED_ROWS else None


def slnc_tables(tables: Tables, problem: Problem) -> SlncTables | None:
    """The tables of SLNC's three stages as arrays, or None if those had nothing to do."""
    if "skipped" in tables[STAGE.name].facts:
        return None
    rows, losses = tables[STAGE.name].rows, tables["loss_histories"].rows["loss"].to_numpy()
    return SlncTables(
        *split_of(tables, problem),
        losses.reshape(-1, len(problem.learnable)).sum(axis=0),
        matrix(rows["features"], problem.features.dense().shape[1]),
        codes(problem.votes.classes, rows["label"]),
        rows["fold"].to_numpy(),
        tables["clean_noisy_partitions"].facts["noise_rate"],
    )
