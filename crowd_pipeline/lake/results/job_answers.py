"""Jobs' answers as a dataset's votes and gold."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from crowd_pipeline.errors import InputError, count
from crowd_pipeline.ingest.answer_kinds.choice import LONE
from crowd_pipeline.ingest.answer_kinds.pairs import with_pair_names
from crowd_pipeline.ingest.gold import as_given_gold
from crowd_pipeline.kinds import Kind, kind_named
from crowd_pipeline.lake.datasets.inputs import Inputs
from crowd_pipeline.pipeline.questions.chains import chain_for
from crowd_pipeline.pipeline.table import Table


def kind_of_answers(inputs: Inputs, facts: Mapping[str, Any]) -> str:
    """The kind that the jobs asked for, by the ledger's facts. Refuses to read the votes as another."""
    asked = str(facts.get("answer_kind", "class"))
    if kind_named(asked).is_staged:
        inputs.require_classes("Using the answers to jobs")
    read_as = inputs.kinds.get(LONE) if inputs.dataset.of("annotations") else inputs.settings.kind_of(LONE)
    if read_as not in (None, asked):
        raise InputError(
            f"The jobs of {inputs.dataset.name} have answers of the kind {asked}, which cannot be read as "
            f"{read_as}. Give --kind {asked}."
        )
    return asked


def as_votes(kind: str, answers: pd.DataFrame) -> pd.DataFrame:
    """The ledger's votes as the readers give those of files. A pair keeps its sides as they were shown."""
    pairs, swapped = with_keys(kind_named(kind), answers.drop(columns="swapped")), answers["swapped"]
    if "left" not in pairs:
        return pairs
    shown = {
        "left": pairs["left"].mask(swapped, pairs["right"]),
        "right": pairs["right"].mask(swapped, pairs["left"]),
    }
    return with_pair_names(pairs.assign(**shown))


def gold_in_files(inputs: Inputs, kind: Kind) -> list[pd.DataFrame]:
    """Each file's gold, spelt as the votes are."""
    if not inputs.dataset.of("annotations"):
        return [as_given_gold(inputs.labels_in(file)) for file in inputs.dataset.of("gold")]
    return [kind.spelt_as(batch, inputs.questions[LONE].votes) for batch in inputs.gold_batches_of(LONE)[0]]


def gold_with_experts(inputs: Inputs, facts: Mapping[str, Any], experts: pd.DataFrame) -> Table:
    """`gold_labels`, from the files and then from the ledger's experts."""
    kind = kind_named(kind_of_answers(inputs, facts), inputs.settings.levels)
    table = chain_for(kind).gold_table([*gold_in_files(inputs, kind), with_keys(kind, experts)])
    warnings = list(table.facts["warnings"])
    if inputs.dataset.of("annotations"):
        warnings += inputs.gold_batches_of(LONE)[1]
    if disputed := facts["expert_conflicts"]:
        warnings.append(f"Experts disagree about {count(len(disputed), 'item')}. The latest counts.")
    return replace(table, facts={**table.facts, "warnings": warnings})


def with_keys(kind: Kind, rows: pd.DataFrame) -> pd.DataFrame:
    """In the ledger one text names a row, and a label that names a side stands for the id on that side."""
    keys = kind.keys_of(pd.Index(rows["item"])).set_axis(rows.index)
    named = rows.assign(**{name: keys[name] for name in kind.key})
    for column in rows.columns.intersection(["proposed", "label"]):
        for side in keys.columns.drop("item"):
            named[column] = named[column].mask(rows[column] == side, keys[side])
    return named
