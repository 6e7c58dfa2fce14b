"""Choose the question whose answers are the votes."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import pandas as pd

from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.checks.regions import refuse_regions, region_kind
from crowd_pipeline.ingest.reading import Options, Reading, Unclear
from crowd_pipeline.ingest.tables.cells import Texts
from crowd_pipeline.ingest.tables.table import matching

_MIN_FREE_TEXTS = 20


class SeveralQuestions(Unclear):
    """A refusal to choose one, which a caller that can take them all catches."""

    questions: Sequence[str] = ()
    """Empty if they may as well be the items of one question."""
    of_classes: Sequence[str] = ()
    """Those that are answered with classes, if the platform says so."""


def asked_for(reading: Reading) -> str | None:
    """In a platform's export, the label's column is a question."""
    return reading.question or reading.label


def choose_question(answers: Mapping[str, Texts], items: Texts, asked: str | None) -> str:
    """The question that was asked for, or else the only one that has neither regions nor free text."""
    if asked:
        if len(found := matching(asked, answers)) != 1:
            raise no_such_question(asked, list(answers))
    else:
        drawn = [name for name, cells in answers.items() if region_kind(cells)]
        # A drawing tool reports more under its own name, such as the size of the image.
        tools = {name.partition(".")[0] for name in drawn}
        others = [
            name for name, cells in answers.items() if name.partition(".")[0] not in tools and cells.count()
        ]
        found = [name for name in others if not is_free_text(answers[name], items)] or others or drawn[:1]
    if not found:
        raise InputError("No question in it has an answer. Export it again when there are some.")
    if len(found) > 1:
        raise several_questions(found)
    refuse_regions(answers[found[0]], found[0])
    return found[0]


def no_such_question(asked: str, questions: Sequence[str]) -> InputError:
    return Unclear(
        f"It has no question {asked!r}. Give --question one of {some(questions, 40)}.", *_each(questions)
    )


def several_questions(questions: Sequence[str], *others: Options) -> InputError:
    error = SeveralQuestions(
        f"It has several questions: {some(questions, 40)}. Choose one with --question.",
        *_each(questions),
        *others,
    )
    error.questions = () if others else questions
    return error


def _each(questions: Sequence[str]) -> list[Options]:
    return [{"question": question, "label": None} for question in questions[:4]]


def numbered_series(questions: Sequence[str]) -> str | None:
    """A pattern such as `image*`, if several questions differ only in a number."""
    patterns = Counter(re.sub(r"\d+", "*", name) for name in questions)
    return next((pattern for pattern, count in patterns.most_common(1) if count > 1), None)


def is_free_text(labels: Texts, items: Texts) -> bool:
    """Whether most answers are given only once, though they are sentences or share their item with others."""
    counts = labels.value_counts()
    once = pd.Series(counts.index[counts == 1])
    if len(once) < _MIN_FREE_TEXTS or len(once) <= counts.sum() / 2:
        return False
    # A small batch from a large taxonomy also has few labels twice, but no chance to agree.
    sentences = (once.str.count(r"\s+") >= 3) & ~once.str.contains(">")
    return bool(sentences.mean() > 0.5 or items[labels.notna()].duplicated().mean() > 0.3)
