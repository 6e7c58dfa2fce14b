"""Split the items into those whose first label is trusted and those whose is not."""

import numpy as np
import pyarrow as pa

from crowd_pipeline.arrays import Ints, Mask
from crowd_pipeline.models.slnc.small_loss import split_noisy
from crowd_pipeline.pipeline.checks import covers_the_items_of, one_row_an_item
from crowd_pipeline.pipeline.columns import TEXT, codes, matrix, names
from crowd_pipeline.pipeline.inputs.problem import ROOTS, Problem
from crowd_pipeline.pipeline.inputs.stage_inputs import problem_of, stream
from crowd_pipeline.pipeline.methods import METHODS
from crowd_pipeline.pipeline.stages.aggregated_labels import first_labels
from crowd_pipeline.pipeline.table import Stage, Table, Tables
from crowd_pipeline.progress import Progress
from crowd_pipeline.settings import Settings
from crowd_pipeline.settings.method import MethodSettings
from crowd_pipeline.settings.networks import SplitSettings

STAGE = Stage(
    name="clean_noisy_partitions",
    description="Whether each item's first label is clean or noisy, and the fold that holds it out.",
    version=2,
    schema=pa.schema({"item": TEXT, "label": TEXT, "noisy": pa.bool_(), "fold": pa.int32()}),
    parents=(*ROOTS, "aggregated_labels", "loss_histories"),
    reads=(MethodSettings, SplitSettings),
    checks={
        "clean_and_noisy_are_disjoint": one_row_an_item,
        "clean_and_noisy_cover_the_items": covers_the_items_of("aggregated_labels"),
    },
    columns={
        "item": "The item's id.",
        "label": "Its first label.",
        "noisy": "Whether the filters distrust that label.",
        "fold": "The augmented set that holds the item out, or -1.",
    },
)


def compute(tables: Tables, settings: Settings, progress: Progress) -> Table:
    history = tables["loss_histories"]
    if reason := history.facts.get("skipped"):
        return STAGE.skipped(reason)
    problem = problem_of(tables, settings)
    rows, labels = problem.learnable, first_labels(tables, problem)
    plan = METHODS[settings.method].slnc
    assert plan is not None
    doubt = 1 - float(tables["aggregated_labels"].rows["confidence"].to_numpy().mean(dtype=float))
    rate = next(rate for rate in (settings.noise_rate, plan.noise_rate, doubt) if rate is not None)
    noisy = np.zeros(len(labels), dtype=bool)
    total = history.rows["loss"].to_numpy().reshape(-1, len(rows))
    noisy[rows] = split_noisy(total, labels[rows], rate, per_class=plan.per_class)
    noisy[problem.teaching.not_random >= 0] = False
    fold = np.full(len(labels), -1)
    if plan.folds:
        # Not stratified: the class counts of the other folds would then betray an item's own label.
        fold[rows] = stream(STAGE, settings).permutation(len(rows)) % plan.folds

    kept = np.flatnonzero(problem.labelled)
    columns = [
        names(problem.votes.items, kept),
        names(problem.votes.classes, labels[kept]),
        noisy[kept],
        fold[kept],
    ]
    facts = {
        "noise_rate": rate,
        "clean": int((~noisy[kept]).sum()),
        "noisy": int(noisy.sum()),
        "loss_curves": _loss_curves(history, noisy[rows]),
    }
    return STAGE.table(columns, facts)


def split_of(tables: Tables, problem: Problem) -> tuple[Ints, Mask, Ints]:
    """For each learnable item: its first label, whether that is noisy, and its fold."""
    rows = tables[STAGE.name].rows.filter(problem.features.present[problem.labelled])
    return (codes(problem.votes.classes, rows["label"]), rows["noisy"].to_numpy(), rows["fold"].to_numpy())


def _loss_curves(history: Table, noisy: Mask) -> dict[str, list[float]]:
    """The mean centred loss of each side after each epoch, where the epochs were kept."""
    epochs = history.facts["epochs_kept"]
    by_item = matrix(history.rows["epoch_losses"], epochs).reshape(
        history.facts["resamples"], len(noisy), epochs
    )
    return {
        name: by_item[:, side].mean(axis=(0, 1), dtype=float).round(4).tolist() if side.any() else []
        for name, side in (("clean", ~noisy), ("noisy", noisy))
    }
