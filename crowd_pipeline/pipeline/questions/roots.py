"""The root tables of votes and gold, for one question or several, of any kind."""

from collections.abc import Mapping, Sequence

import pandas as pd

from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.answer_kinds.choice import LONE, has_levels
from crowd_pipeline.ingest.frames import Question
from crowd_pipeline.ingest.tables import to_text
from crowd_pipeline.kinds import Kind, kind_named
from crowd_pipeline.pipeline.questions.chains import chain_for
from crowd_pipeline.pipeline.questions.stacking import stack, unstack
from crowd_pipeline.pipeline.table import Table
from crowd_pipeline.settings import Settings


def votes_table(questions: Mapping[str, Question], settings: Settings, earlier: Table | None = None) -> Table:
    """`raw_crowd_labels`. `earlier` is the last result's."""
    if LONE not in questions and (unknown := set(settings.named_questions) - set(questions)):
        raise InputError(
            f"The setting kind names {some(sorted(unknown))}, but the questions are {some(questions, 40)}."
        )
    before = unstack(earlier) if earlier else {}
    tables = {
        name: chain_for(_kind(name, question, settings)).votes_table(
            name, question, settings, before.get(name)
        )
        for name, question in questions.items()
    }
    counts = ("votes", "blank_or_repeated")
    return stack(tables, {key: sum(table.facts[key] for table in tables.values()) for key in counts})


def gold_table(
    questions: Mapping[str, Question], batches: Mapping[str, Sequence[pd.DataFrame]], settings: Settings
) -> Table:
    """`gold_labels`, from each question's batches of gold, the earliest first."""
    tables = {}
    for name, question in questions.items():
        kind = _kind(name, question, settings)
        tables[name] = chain_for(kind).gold_table(
            [kind.spelt_as(each, question.votes) for each in batches[name]]
        )
    return stack(tables)


def are_staged(kinds: Mapping[str, str]) -> bool:
    """Whether these questions, each with its kind, are one that runs through every stage."""
    return LONE in kinds and kind_named(kinds[LONE]).is_staged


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
    may = kind_named(question.kind).has_levels and bool(settings.levels)
    uses_levels = may and (name == LONE or has_levels(question.votes["label"], settings.levels))
    return kind_named(question.kind, settings.levels if uses_levels else ())
