"""The root tables of votes and gold, for one question or several, of any kind."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.answer_kinds.choice import LONE, has_levels
from crowd_pipeline.ingest.frames import Question
from crowd_pipeline.ingest.tables import to_text
from crowd_pipeline.kinds import Kind, kind_named
from crowd_pipeline.pipeline.questions import kind_stages
from crowd_pipeline.pipeline.questions.recognition import class_hint
from crowd_pipeline.pipeline.questions.stacking import stack, unstack
from crowd_pipeline.pipeline.stages.gold_labels import gold_labels
from crowd_pipeline.pipeline.stages.raw_crowd_labels import raw_crowd_labels
from crowd_pipeline.pipeline.table import Table
from crowd_pipeline.settings import Settings
from crowd_pipeline.votes import latest_gold


def votes_table(questions: Mapping[str, Question], settings: Settings, earlier: Table | None = None) -> Table:
    """`raw_crowd_labels`. `earlier` is the last result's."""
    if LONE not in questions and (unknown := set(settings.named_questions) - set(questions)):
        raise InputError(
            f"The setting kind names {some(sorted(unknown))}, but the questions are {some(questions, 40)}."
        )
    tables, before = {}, unstack(earlier) if earlier else {}
    for name, question in questions.items():
        if question.kind != "class":
            kind = _kind(name, question, settings)
            tables[name] = kind_stages.votes_table(kind, question.votes, settings.models)
            continue
        table = raw_crowd_labels(question.votes, before.get(name), settings.models)
        hint = None if settings.kind_of(name) else class_hint(question)
        tables[name] = replace(table, facts={**table.facts, "hint": hint}) if hint else table
    counts = ("votes", "blank_or_repeated")
    return stack(tables, {key: sum(table.facts[key] for table in tables.values()) for key in counts})


def gold_table(
    questions: Mapping[str, Question], batches: Mapping[str, Sequence[pd.DataFrame]], settings: Settings
) -> Table:
    """`gold_labels`, from each question's batches of gold, the earliest first."""
    tables = {}
    for name, question in questions.items():
        own = batches[name]
        if question.kind == "class":
            tables[name] = gold_labels(own[0] if len(own) == 1 else latest_gold(own)[0])
        else:
            kind = _kind(name, question, settings)
            tables[name] = kind_stages.gold_table(kind, [kind.spelt_as(each, question.votes) for each in own])
    return stack(tables)


def rows_for(labels: pd.DataFrame, question: str, questions: Sequence[str], what: str) -> pd.DataFrame:
    """The gold or truth of one of the `questions`."""
    if question == LONE:
        return labels
    if "question" not in labels.columns:
        raise InputError(f"The {what} need a column 'question', with one of {some(questions, 40)}.")
    asked = to_text(labels["question"])
    if (unknown := ~asked.isin(questions)).any():
        raise InputError(
            f"The {what} are for the question {some(asked[unknown].fillna('').unique())}, and the votes have "
            f"{some(questions, 40)}. Correct or drop those rows."
        )
    return labels[(asked == question).to_numpy()].drop(columns="question").infer_objects()


def _kind(name: str, question: Question, settings: Settings) -> Kind:
    """Of several ratings, only some may use the levels."""
    is_rating = question.kind == "rating" and bool(settings.levels)
    uses_levels = is_rating and (name == LONE or has_levels(question.votes["label"], settings.levels))
    return kind_named(question.kind, settings.levels if uses_levels else ())
