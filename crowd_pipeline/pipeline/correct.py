"""The Python door: DataFrames in, corrected labels out."""

import warnings
from collections.abc import Mapping
from functools import cache
from typing import Any

import pandas as pd

from crowd_pipeline.aggregation import AGGREGATORS, Aggregator
from crowd_pipeline.pipeline.chain import STAGES, compute, run_chain
from crowd_pipeline.pipeline.result import Result
from crowd_pipeline.pipeline.stages import corrected_labels
from crowd_pipeline.pipeline.stages.gold_labels import gold_labels
from crowd_pipeline.pipeline.stages.item_features import item_features
from crowd_pipeline.pipeline.stages.raw_crowd_labels import raw_crowd_labels
from crowd_pipeline.pipeline.table import Table
from crowd_pipeline.progress import Progress, silent
from crowd_pipeline.settings import Settings, parse_settings
from crowd_pipeline.votes import require_columns


def correct_labels(
    votes: pd.DataFrame,
    features: pd.DataFrame | None = None,
    gold: pd.DataFrame | None = None,
    method: str | Aggregator = "auto",
    seed: int = 0,
    settings: Mapping[str, Any] | Settings | None = None,
    progress: Progress = silent,
) -> Result:
    """Infer the best label for every item.

    Args:
        votes: `item, worker, label`, and optionally `answer` (`pick`, `yes` or `no`), `time` and `batch`.
        features: `item`, and any columns of numbers, categories, text or image paths.
        gold: `item, label`, and optionally `sample` (`chosen` or `random`).
        method: The name of a method, or your own aggregator.
        seed: The same seed gives the same labels, whatever the order of the rows.
        settings: The keys that `--set` takes.
        progress: Called with a task's name, the steps done and the steps in all.

    Example:
        >>> votes = pd.DataFrame({"item": [1, 1, 1], "worker": ["a", "b", "c"], "label": ["x", "x", "y"]})
        >>> correct_labels(votes).labels["label"].tolist()
        ['x']
    """
    own = None if isinstance(method, str) else method
    # An argument left at its default gives way to the same key in `settings`.
    arguments = {"method": "majority" if own else method, "seed": seed}
    chosen = parse_settings(
        settings,
        {key: value for key, value in arguments.items() if value != Settings.model_fields[key].default},
    )
    if chosen.method in AGGREGATORS:
        features = None
    tables = {
        "raw_crowd_labels": raw_crowd_labels(votes),
        "gold_labels": gold_labels(gold),
        "item_features": item_features(features, chosen, progress=progress),
    }
    for note in tables["item_features"].facts["warnings"]:
        warnings.warn(note, stacklevel=2)
    if features is None:
        # Only the feature models read the first labels.
        tables["aggregated_labels"] = STAGES["aggregated_labels"].skipped(
            "There is no feature model to train."
        )
    tables = run_chain(tables, chosen, progress, until="augmented_sets")
    tables["corrected_labels"] = corrected_labels.compute(tables, chosen, progress, own)

    @cache
    def table(name: str) -> Table:
        return tables[name] if name in tables else compute(name, tables, chosen)

    frames = [require_columns(frame, (), "inputs") for frame in (votes, gold, features) if frame is not None]
    given = {
        "item": [frame["item"] for frame in frames],
        "worker": [frames[0]["worker"]],
        "label": [frame["label"] for frame in frames[: 1 if gold is None else 2]],
    }
    return Result(table, given)
