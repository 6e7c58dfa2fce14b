"""The checks that follow every reader: could these rows be people's votes on items?"""

import re
from typing import Any

import pandas as pd

from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.answers import packed
from crowd_pipeline.ingest.answers.agreement import linked_groups
from crowd_pipeline.ingest.answers.markers import ask_about_markers
from crowd_pipeline.ingest.answers.questions import is_free_text
from crowd_pipeline.ingest.checks.regions import refuse_regions
from crowd_pipeline.ingest.labels.folding import fold
from crowd_pipeline.ingest.reading import Reading, Unclear
from crowd_pipeline.ingest.tables import to_text
from crowd_pipeline.votes.tidy import MAX_CLASSES

_SAMPLE = 20_000
_FIRST_LABELS = 2000
_FEWEST_ROWS = 8
# A comma between digits is a decimal mark.
_JOINT = re.compile(r"\s*(?:[|;\n]|(?<!\d),|,(?!\d))\s*")


def check_labels(
    labels: "pd.Series[Any]", reading: Reading, question: str | None, several: "pd.Series[Any] | None" = None
) -> None:
    """Refuse labels that are no classes. `several` has the answers that were set aside as several."""
    start, counts = to_text(labels.iloc[:_FIRST_LABELS]).dropna(), labels.value_counts()
    where = f"The answers to {question!r}" if question else "The labels"
    refuse_regions(to_text(counts.index.to_series()).dropna(), question or "label")
    if start.size and packed.joint_of(start):
        raise InputError(
            f"{where} each join several votes, such as {some(start.unique(), 2)}, and each row has one "
            "worker. List the workers in the same way, or say that no column names them with --worker ''."
        )
    if (distinct := len(counts)) > MAX_CLASSES:
        raise InputError(
            f"{where} have {distinct:,} different values, and the limit is {MAX_CLASSES:,} classes. "
            "Are they free text? Choose the column that holds the class, with --label or --question. "
            "For amounts or transcripts, give --kind number or --kind text."
        )
    refuse_check_boxes(counts, several)
    if start.str.match(r"""\{\s*["']|\[\s*[\[{]""").sum() > len(start) / 2:
        raise InputError(
            f"{where} are JSON, such as {some(start.unique(), 1)}, and not classes. Choose a question whose "
            "answer is one class, with --question or --label."
        )
    ask_about_markers(counts.index.to_series(), reading)


def refuse_check_boxes(counts: "pd.Series[int]", marked: "pd.Series[Any] | None" = None) -> None:
    """Stop if most answers choose several classes: the few that choose one are no fair sample of the rest.

    `marked` has the answers that the platform shows to be several, and `counts` counts all the others.
    """
    alone = set(counts.index)
    parts = {label: _JOINT.split(str(label)) for label in alone}
    several = {label: rows for label, rows in counts.items() if parts[label][1:] and {*parts[label]} <= alone}
    answers = int(counts.sum())
    if marked is not None:
        several |= marked.value_counts().to_dict()
        answers += int(marked.count())
    if (found := sum(several.values())) > answers / 2:
        raise InputError(
            f"{found:,} of the {answers:,} answers choose several classes, such as {some(several, 2)}. "
            "Check boxes can't be read as one class for each item. Give --kind tags, or choose a question "
            "that has one answer with --question."
        )


def refuse_free_text(votes: pd.DataFrame, question: str | None) -> None:
    """Refuse labels that are nearly all different: sentences, or ids."""
    labels = votes["label"]
    where = f"The answers to {question!r}" if question else "The labels"
    distinct = labels.nunique()
    are_ids = len(labels) >= _FEWEST_ROWS and labels.equals(votes["item"])
    are_ids |= distinct == len(labels) >= 50 and bool(labels.str.fullmatch(r"\S*\d\S*").all())
    if are_ids or is_free_text(labels, votes["item"]):
        raise InputError(
            f"{where} look like {'ids' if are_ids else 'free text'}: {distinct:,} different values in "
            f"{len(votes):,} rows, such as {some(labels.unique(), 2)}. Choose the column that holds the "
            "class, with --label or --question. If they are classes, give the dataset a class list. "
            "For amounts or transcripts, give --kind number or --kind text."
        )


def refuse_unshared_labels(votes: pd.DataFrame) -> None:
    """Refuse two groups of workers who label the same items and have no label in common."""
    # The first rows are checked first, for speed. A later row may join the groups, so all are checked too.
    if len(votes) > _FEWEST_ROWS and _unshared(votes.iloc[:_SAMPLE]) and (groups := _unshared(votes)):
        first, second = (
            f"{some(group['worker'].unique(), 3)} say {some(group['label'].unique(), 3)}" for group in groups
        )
        raise InputError(
            f"The workers {first}, but on the same items {second}. They share no label, so they answer "
            "different questions or use different names for the classes. Choose one question, or give a "
            "class list with aliases (--classes)."
        )


def refuse_tallies(votes: pd.DataFrame) -> None:
    """Refuse `groupby(["item", "label"]).count()`, which leaves its counts in the workers' column."""
    if len(votes) <= _FEWEST_ROWS or not str(votes["worker"].iloc[0]).isdigit():
        return
    start = votes[["item", "worker", "label"]].iloc[:_FIRST_LABELS]
    if start.duplicated(["item", "label"]).any() or start["item"].duplicated().sum() < _FEWEST_ROWS:
        return
    numbers = pd.to_numeric(to_text(start["worker"]), errors="coerce").astype(float)
    totals = numbers.groupby(start["item"].array, observed=True).agg(["sum", "size"])[:-1]
    # Two classes may have the same count, and an item with one class as many votes as an item with two.
    are_counts = (
        start.duplicated(["item", "worker"]).any() or totals["sum"].nunique() < totals["size"].nunique()
    )
    if are_counts and numbers.between(1, 1000).all() and not votes.duplicated(["item", "label"]).any():
        cause = "No two of its workers ever agree, so their numbers may be counts of votes."
        raise Unclear(cause, {"format": "counts"}, {"format": "long"})


def _unshared(votes: pd.DataFrame) -> list[pd.DataFrame]:
    votes = votes[["item", "worker", "label"]].dropna()
    typed, labels = votes["label"].factorize()
    folded = pd.Index([fold(str(each)) for each in labels]).factorize()[0][typed]
    group = linked_groups(votes["worker"], pd.Series(folded))
    largest = pd.Series(group).value_counts().index[:2]
    groups = [votes[group == number] for number in largest]
    if len(groups) < 2 or min(each["label"].nunique() for each in groups) < 2:
        return []
    shared = groups[1]["item"].isin(groups[0]["item"]).sum()
    return groups if shared >= max(_FEWEST_ROWS, len(votes) / 10) else []
