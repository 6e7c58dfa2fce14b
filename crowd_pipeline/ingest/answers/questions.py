"""Choose the question whose answers are the votes."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

import pandas as pd

from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.answers.agreement import closeness
from crowd_pipeline.ingest.checks.regions import refuse_regions, region_kind
from crowd_pipeline.ingest.columns import ABOUT_THE_VOTE, names_ids
from crowd_pipeline.ingest.reading import Options, Unclear
from crowd_pipeline.ingest.tables import Texts, are_numbers, grouped, matching

_MIN_FREE_TEXTS = 20
_COMMENT = re.compile(r"(?i)^(?:comments?|feedback|notes?|remarks?)$")


class SeveralQuestions(Unclear):
    """A refusal to choose one, which a caller that can take them all catches."""

    questions: Sequence[str] = ()
    """Empty if they may as well be the items of one question."""
    of_classes: Sequence[str] = ()
    """In a platform's export, those that are answered with classes."""


def choose_question(answers: Mapping[str, Texts], items: Texts, asked: str | None) -> str:
    """The question that was asked for, or else the only one that has neither regions nor free text."""
    if asked:
        found = [question_named(asked, answers)]
    else:
        drawn = [name for name, cells in answers.items() if region_kind(cells)]
        # A drawing tool reports more under its own name, such as the size of the image.
        tools = {name.partition(".")[0] for name in drawn}
        others = [name for name in answers if name.partition(".")[0] not in tools and answers[name].count()]
        varied = [name for name in others if is_free_text(answers[name], items) or _COMMENT.search(name)]
        of_classes = [name for name in others if name not in varied]
        amounts = [name for name in varied if _are_estimates(name, answers[name], items)]
        found = [name for name in others if name in (*of_classes, *amounts)] or others or drawn[:1]
        if len(found) > 1:
            error = several_questions(found)
            error.of_classes = of_classes
            raise error
    if not found:
        raise InputError("No question in it has an answer. Export it again when there are some.")
    refuse_regions(answers[found[0]], found[0])
    return found[0]


def question_named(asked: str, questions: Collection[str], label: str | None = None) -> str:
    if len(found := matching(asked, questions)) != 1:
        raise no_such_question(asked, list(questions), label)
    return found[0]


def no_such_question(asked: str, questions: Sequence[str], label: str | None = None) -> InputError:
    cause = f"It has no question {asked!r}. Give --question one of {some(questions, 40)}."
    return Unclear(cause, *_each(questions, label))


def several_questions(
    questions: Sequence[str], *others: Options, label: str | None = None
) -> SeveralQuestions:
    cause = f"It has several questions: {some(questions, 40)}. Choose one with --question."
    error = SeveralQuestions(cause, *_each(questions, label), *others)
    error.questions = () if others else questions
    return error


def _each(questions: Sequence[str], label: str | None) -> list[Options]:
    """`label` is the column whose objects have the questions as keys. Any other --label is taken away."""
    return [{"question": question, "label": label} for question in questions[:4]]


def stem(name: str) -> str:
    """`image*` for `image12`."""
    return re.sub(r"\d+", "*", name)


def numbered_series(names: Iterable[str], fewest: int = 2) -> list[str]:
    """The most names that differ only in a number, such as `rater1, rater2`."""
    series = max(grouped(names, stem).values(), key=len, default=[])
    return series if len(series) >= fewest and stem(series[0]) != "*" else []


def _are_estimates(name: str, cells: Texts, items: Texts) -> bool:
    """Whether these are amounts that workers were asked for. A form also reports times and codes."""
    if not are_numbers(cells) or ABOUT_THE_VOTE.search(name) or names_ids(name):
        return False
    given = cells.notna()
    return items[given].is_unique or closeness(items[given], cells[given]) > 0.05


def is_comment(cells: Texts, items: Texts) -> bool:
    return not are_numbers(cells) and is_free_text(cells, items)


def is_free_text(labels: Texts, items: Texts) -> bool:
    """Whether most answers are given only once, though they are sentences or share their item with others."""
    counts = labels.value_counts()
    once = pd.Series(counts.index[counts == 1])
    if len(once) < _MIN_FREE_TEXTS or len(once) <= counts.sum() / 2:
        return False
    # A small batch from a large taxonomy also has few labels twice, but no chance to agree.
    sentences = (once.str.count(r"\s+") >= 3) & ~once.str.contains(">")
    return bool(sentences.mean() > 0.5 or items[labels.notna()].duplicated().mean() > 0.3)
