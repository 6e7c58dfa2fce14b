"""The tables of a question that is answered with classes, each made by its stage."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from crowd_pipeline.ingest.frames import Question
from crowd_pipeline.pipeline.inputs.consistency import check_inputs
from crowd_pipeline.pipeline.questions.recognition import class_hint
from crowd_pipeline.pipeline.stages import (
    aggregated_labels,
    augmented_sets,
    clean_noisy_partitions,
    corrected_labels,
    loss_histories,
    review_queue,
    worker_quality,
)
from crowd_pipeline.pipeline.stages.gold_labels import gold_labels
from crowd_pipeline.pipeline.stages.raw_crowd_labels import raw_crowd_labels
from crowd_pipeline.pipeline.table import Check, Stage, Table, Tables
from crowd_pipeline.progress import Progress
from crowd_pipeline.settings import Settings
from crowd_pipeline.votes import latest_gold

DERIVED = {
    module.STAGE.name: module
    for module in (
        aggregated_labels,
        loss_histories,
        clean_noisy_partitions,
        augmented_sets,
        corrected_labels,
        worker_quality,
        review_queue,
    )
}
"""The module of each stage after the roots, in order."""


class StagedChain:
    def votes_table(self, name: str, question: Question, settings: Settings, earlier: Table | None) -> Table:
        table = raw_crowd_labels(question.votes, earlier, settings.models)
        hint = None if settings.kind_of(name) else class_hint(question)
        return replace(table, facts={**table.facts, "hint": hint}) if hint else table

    def gold_table(self, batches: Sequence[pd.DataFrame]) -> Table:
        return gold_labels(batches[0] if len(batches) == 1 else latest_gold(batches)[0])

    def check_roots(self, tables: Tables) -> None:
        check_inputs(tables)

    def compute(self, stage: Stage, tables: Tables, settings: Settings, progress: Progress) -> Table:
        table: Table = DERIVED[stage.name].compute(tables, settings, progress)
        return table

    def check(self, name: str, test: Check, table: Table, parents: Tables) -> str | None:
        return test(table, parents)
