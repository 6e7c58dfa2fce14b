"""The three root tables of a partition: raw files joined with the ledger, or a crowd simulated from truth."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError, count, some
from crowd_pipeline.evaluation.simulation import simulate_crowd
from crowd_pipeline.features import encoder_digests
from crowd_pipeline.ingest import Reading
from crowd_pipeline.ingest.answer_kinds.choice import LONE
from crowd_pipeline.ingest.answer_kinds.pairs import with_prompts
from crowd_pipeline.ingest.frames import Question
from crowd_pipeline.kinds import kind_named
from crowd_pipeline.lake import ledger
from crowd_pipeline.lake.datasets.batches import SET_ASIDE
from crowd_pipeline.lake.datasets.config import CONFIG
from crowd_pipeline.lake.datasets.dataset import Dataset, RawFile
from crowd_pipeline.lake.datasets.inputs import Inputs
from crowd_pipeline.lake.datasets.overlap import check_file_ids
from crowd_pipeline.lake.datasets.stored_frames import id_types
from crowd_pipeline.lake.importing.identity import check_name_reuse
from crowd_pipeline.lake.results import job_answers
from crowd_pipeline.lake.results.published import latest_result
from crowd_pipeline.lake.storage.names import Partition
from crowd_pipeline.lake.storage.table_files import Embeddings, MissingTable
from crowd_pipeline.pipeline import Table, Tables, gold_labels, item_features, raw_crowd_labels
from crowd_pipeline.pipeline.inputs.consistency import check_id_spelling
from crowd_pipeline.pipeline.questions.roots import gold_table, votes_table
from crowd_pipeline.pipeline.questions.stacking import unstack
from crowd_pipeline.settings.crowd import CrowdSettings
from crowd_pipeline.settings.method import SeedSettings
from crowd_pipeline.votes import latest_gold

if TYPE_CHECKING:
    from crowd_pipeline.lake.results.build import Build

VERSION = 2
"""Raised whenever a change to the readers or to the joining changes what raw files give."""


def sources(name: str, build: "Build") -> list[object]:
    """What a root table is made from, besides tables. A file of votes may also hold gold and features."""
    dataset, partition = build.dataset, build.partition
    common: list[object] = [VERSION, dataset.inputs("annotations", "table", "classes")]
    if name == "item_features":
        return [*common, dataset.inputs("features"), dataset.loose_images, *encoder_digests(build.settings)]
    if name == "gold_labels":
        return [*common, dataset.inputs("gold"), build.ledger_position]
    if partition.simulated:
        crowd = build.settings.of(CrowdSettings, SeedSettings)
        return [*common, dataset.inputs("truth"), partition.noise_model, crowd]
    return [*common, dataset.config.workers, build.ledger_position]


def make(name: str, build: "Build", parents: Tables) -> Table:
    with _naming_entries(build.dataset):
        if name == "item_features":
            return _features(build, parents["raw_crowd_labels"])
        if name == "gold_labels":
            return _gold(build)
        return _simulated_votes(build) if build.partition.simulated else _votes(build)


def awaits_votes(build: "Build") -> bool:
    """Whether the dataset has a class list in place of a file of votes, and no job has given it one yet."""
    dataset = build.dataset
    if build.partition.simulated or dataset.of("annotations") or not dataset.of("classes"):
        return False
    return _from_ledger(build)[0].empty


def truth_to_simulate(inputs: Inputs, partition: Partition) -> pd.DataFrame:
    if inputs.truth is None:
        raise InputError(
            f"A {partition.noise_model} crowd is simulated from the truth, and {partition.dataset} has none. "
            "Give it with --truth, or use a table whose last column is the class."
        )
    return inputs.truth


def check_truth_ids(dataset: Dataset, truth: pd.DataFrame, items: "pd.Series[str]") -> None:
    for file in dataset.of("truth")[-1:]:
        check_id_spelling(file.title, truth["item"], "the votes", items)


@contextmanager
def _naming_entries(dataset: Dataset) -> Iterator[None]:
    """A file in the lake takes its reading options from `dataset.toml`, so advise that and not a flag."""
    try:
        yield
    except InputError as error:
        flag = re.compile(rf"--({'|'.join(Reading.model_fields).replace('_', '-')})\b")
        file = next((file for file in dataset.files if str(error).startswith(f"{file.name}:")), None)
        if file is None or not (first := flag.search(str(error))):
            raise
        advice = flag.sub(lambda option: f"`{option[1].replace('-', '_')}`", str(error))
        raise type(error)(
            f'{advice} Reading options go in {dataset.folder / CONFIG}, under [files."{file.name}"], '
            f'as in {first[1].replace("-", "_")} = "...".'
        ) from None


def _votes(build: "Build") -> Table:
    build.progress("Reading the votes", 0, 1)
    dataset = build.dataset
    answers, _, ledger_facts = _from_ledger(build)
    kind = job_answers.kind_of_answers(build.inputs, ledger_facts) if len(answers) else "class"
    if len(answers):
        answers = job_answers.as_votes(kind, answers)
        answers["worker"] = answers["worker"].replace(dataset.config.workers)
    if len(answers) and not dataset.of("annotations"):
        votes, set_aside = answers, _nothing_set_aside()
        facts = _facts_without_files(0, dataset.of("features"))
    else:
        joined = build.inputs.joined
        check_name_reuse(build.lake, build.inputs)
        votes, set_aside = joined.votes, joined.set_aside
        facts = joined.facts | {"id_types": _shared_id_types(dataset.of("annotations"))}
        if len(answers):
            latest = votes["batch"].max() + 1 if "batch" in votes.columns else 1
            batches = [votes.assign(batch=votes.get("batch", 0)), answers.assign(batch=latest)]
            votes = pd.concat(batches, ignore_index=True)
    questions = {LONE: Question(kind, with_prompts(votes))} if len(answers) else build.inputs.questions
    table = votes_table(questions, build.settings, _published_votes(build))
    # The stage counts what it drops itself. The readers have dropped most such rows before it.
    dropped = table.facts["blank_or_repeated"] + int(set_aside["reason"].isin(["blank", "repeated"]).sum())
    facts |= {"ledger_votes": len(answers), "blank_or_repeated": dropped, **ledger_facts}
    return _extended(table, facts, set_aside=set_aside)


def _published_votes(build: "Build") -> Table | None:
    """They show which items are new, also where a file was replaced by a longer one."""
    with suppress(MissingTable):
        if last := latest_result(build.lake, build.dataset.name):
            return last.table("raw_crowd_labels")
    return None


def _simulated_votes(build: "Build") -> Table:
    build.inputs.require_classes("A simulated crowd")
    truth = truth_to_simulate(build.inputs, build.partition)
    build.progress("Simulating the crowd", 0, 1)
    votes = simulate_crowd(truth, build.partition.noise_model, build.settings, build.settings.seed)
    facts = _facts_without_files(len(votes), build.dataset.of("truth")[-1:])
    return _extended(raw_crowd_labels(votes), facts, set_aside=_nothing_set_aside())


def _facts_without_files(rows: int, ids_from: list[RawFile]) -> dict[str, Any]:
    counts = {"read": rows, "used": rows, "set_aside": {}}
    return {"rows": counts, "files": [], "id_types": _shared_id_types(ids_from)}


def _nothing_set_aside() -> pd.DataFrame:
    return pd.DataFrame(columns=SET_ASIDE, dtype=STRING)


def _shared_id_types(files: list[RawFile]) -> dict[str, str]:
    types = [id_types(file) for file in files]
    return types[0] if types and all(each == types[0] for each in types) else {}


def gold_of_questions(inputs: Inputs) -> Table:
    """The gold of a dataset that is not one question of classes, from its files alone."""
    found = {name: inputs.gold_batches_of(name) for name in inputs.kinds}
    table = gold_table(inputs.questions, {name: own[0] for name, own in found.items()}, inputs.settings)
    notes = [
        *(own[1] for own in found.values()),
        *(t.facts.get("warnings", ()) for t in unstack(table).values()),
    ]
    return _extended(table, {"warnings": list(dict.fromkeys(note for own in notes for note in own))})


def _gold(build: "Build") -> Table:
    _, experts, facts = _from_ledger(build)
    if not kind_named(facts.get("answer_kind", "class")).is_staged:
        return job_answers.gold_with_experts(build.inputs, facts, experts)
    if not build.inputs.are_classes:
        return gold_of_questions(build.inputs)
    batches, warnings = build.inputs.gold_batches
    check_file_ids(build.inputs, "gold")
    gold, conflicts = latest_gold([*batches, experts])
    if conflicts := sorted({*conflicts, *facts.get("expert_conflicts", ())}):
        disagree = f"Gold labels disagree about {count(len(conflicts), 'item')} ({some(conflicts)})."
        warnings = [*warnings, f"{disagree} The latest counts."]
    return _extended(gold_labels(gold), {"conflicts": len(conflicts), "warnings": warnings})


def _features(build: "Build", votes: Table) -> Table:
    build.progress("Reading the features", 0, 1)
    check_file_ids(build.inputs, "features")
    table = item_features(
        build.inputs.features,
        build.settings,
        votes=None if build.partition.simulated else votes,
        read_image=build.dataset.read_image,
        cache=Embeddings(build.lake, build.dataset.name),
        progress=build.progress,
    )
    return _extended(table, {"warnings": [*build.inputs.feature_warnings, *table.facts["warnings"]]})


def _from_ledger(build: "Build") -> tuple[pd.DataFrame, pd.DataFrame, dict[str, Any]]:
    if build.ledger_position == 0:
        return pd.DataFrame(), pd.DataFrame(), {}
    votes, gold, facts = ledger.contributions(
        build.lake.ledger_url, build.dataset.name, build.ledger_position
    )
    if classes := build.inputs.classes:  # It may be newer than the answers, and name their classes otherwise.
        for frame in (votes, gold):
            names = {label: classes.find(label) or label for label in frame["label"].dropna().unique()}
            frame["label"] = frame["label"].map(names).astype(STRING)
    return votes, gold, facts


def _extended(table: Table, facts: dict[str, Any], **parts: pd.DataFrame) -> Table:
    more = {name: pa.Table.from_pandas(part, preserve_index=False) for name, part in parts.items()}
    return replace(table, facts={**table.facts, **facts}, parts={**table.parts, **more})
