"""How hard each item's first label is for a network to learn."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crowd_pipeline.models.slnc.small_loss import loss_history
from crowd_pipeline.pipeline.columns import TEXT, VECTOR, names, vectors
from crowd_pipeline.pipeline.inputs.problem import ROOTS
from crowd_pipeline.pipeline.inputs.stage_inputs import problem_of, stream
from crowd_pipeline.pipeline.methods import METHODS, step_budget
from crowd_pipeline.pipeline.stages.aggregated_labels import first_labels
from crowd_pipeline.pipeline.table import Stage, Table, Tables
from crowd_pipeline.progress import Progress
from crowd_pipeline.settings import Settings
from crowd_pipeline.settings.method import MethodSettings
from crowd_pipeline.settings.networks import FilterSettings

MAX_ITEMS_WITH_EPOCHS = 20_000
MAX_BOUNDED_CLASSES = 1_000


def _losses_are_finite(table: Table, parents: Tables) -> str | None:
    finite = pc.all(pc.is_finite(table.rows["loss"]), min_count=0).as_py()
    return None if finite else "Training diverged. Lower max_learning_rate."


STAGE = Stage(
    name="loss_histories",
    description="Each item's centred loss under each resample's network: summed, and epoch by epoch.",
    version=2,
    schema=pa.schema({"resample": pa.int32(), "item": TEXT, "loss": pa.float32(), "epoch_losses": VECTOR}),
    parents=(*ROOTS, "aggregated_labels"),
    reads=(MethodSettings, FilterSettings),
    checks={"losses_are_finite": _losses_are_finite},
    columns={
        "resample": "Which filter network.",
        "item": "The item's id.",
        "loss": "The first label's centred loss, summed over the epochs.",
        "epoch_losses": "The same after each epoch. Empty for a large dataset.",
    },
)


def compute(tables: Tables, settings: Settings, progress: Progress) -> Table:
    problem = problem_of(tables, settings)
    method = METHODS[settings.method]
    if method.slnc is None:
        uses = "has a filter of its own" if method.uses_features else "uses the votes alone"
        return STAGE.skipped(f"The method {settings.method} {uses}.")
    if problem.why_no_features:
        return STAGE.skipped(problem.why_no_features)
    if method.slnc.bounded and problem.votes.n_classes > MAX_BOUNDED_CLASSES:
        return STAGE.skipped(
            f"With over {MAX_BOUNDED_CLASSES:,} classes, networks would cost more than the rest of the run, "
            "and their losses would only show which classes are rare."
        )
    rows = problem.learnable
    history = loss_history(
        problem.learnable_features(),
        first_labels(tables, problem)[rows],
        problem.votes.n_classes,
        settings,
        stream(STAGE, settings),
        max_steps=step_budget(len(rows)) if method.slnc.bounded else None,
        keep_epochs=len(rows) <= MAX_ITEMS_WITH_EPOCHS,
        progress=progress,
    )
    size = history.total.size
    by_epoch = np.zeros((size, 0)) if history.by_epoch is None else history.by_epoch.reshape(size, -1)
    columns = [
        np.repeat(np.arange(settings.resamples), len(rows)),
        names(problem.votes.items, np.tile(rows, settings.resamples)),
        history.total.ravel(),
        vectors(by_epoch),
    ]
    facts = {"items": len(rows), "resamples": settings.resamples, "epochs_kept": by_epoch.shape[1]}
    return STAGE.table(columns, facts)
