"""Score a result of another kind than classes, or of several questions, against the truth."""

from typing import Any

import pandas as pd

from crowd_pipeline.evaluation.scoring import score
from crowd_pipeline.ingest import NoLabels
from crowd_pipeline.ingest.answer_kinds.choice import LONE
from crowd_pipeline.ingest.gold import as_given_gold
from crowd_pipeline.ingest.labels.spelling import follow
from crowd_pipeline.kinds import OneStepKind, kind_in
from crowd_pipeline.lake.datasets.inputs import Inputs
from crowd_pipeline.pipeline.questions.stacking import unstack
from crowd_pipeline.pipeline.table import Table


def truth_by_question(inputs: Inputs, questions: list[str]) -> dict[str, pd.DataFrame]:
    """The truth of each question that has any."""
    if not (files := inputs.dataset.of("truth")):
        return {}
    if (truth := inputs.labels_in(files[-1]).dropna(subset="label")).empty:
        raise NoLabels.in_file(files[-1].title)
    found = {name: inputs.rows_for(truth, name, questions, "true labels") for name in questions}
    return {name: as_given_gold(rows) for name, rows in found.items() if len(rows)}


def scored_summary(corrected: Table, inputs: Inputs) -> dict[str, Any]:
    """The table's facts, where each question that has truth also has its figures, under `truth_scores`."""
    tables = unstack(corrected)
    summaries = {name: dict(table.facts) for name, table in tables.items()}
    for name, truth in truth_by_question(inputs, list(tables)).items():
        figures = _figures(tables[name], truth)
        summaries[name] |= figures | {"truth_scores": figures}
    return summaries.get(LONE) or {**corrected.facts, "questions": summaries}


def _figures(table: Table, truth: pd.DataFrame) -> dict[str, Any]:
    labels = table.frame(
        *(name for name in table.rows.column_names if name not in ("probabilities", "candidates"))
    )
    if not isinstance(kind := kind_in(table.facts), OneStepKind):
        return score(labels, truth.assign(label=follow(truth["label"], table.facts["classes"], None)))
    return kind.score(labels, truth, **{name: table.parts[name].to_pandas() for name in kind.tables})
