"""The checks that follow every reader: could these rows be people's votes on items?"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.answers import packed
from crowd_pipeline.ingest.answers.agreement import closeness, linked_groups, splits_evenly
from crowd_pipeline.ingest.answers.file_answers import varies
from crowd_pipeline.ingest.answers.markers import ask_about_markers
from crowd_pipeline.ingest.answers.questions import is_free_text
from crowd_pipeline.ingest.checks.regions import refuse_regions
from crowd_pipeline.ingest.columns import ABOUT_THE_VOTE, NAMES_PART, NAMES_ROLE, NAMES_ROUND, NAMES_WORKER
from crowd_pipeline.ingest.labels.folding import fold
from crowd_pipeline.ingest.reading import Options, Reading, Unclear
from crowd_pipeline.ingest.tables import are_numbers, to_text
from crowd_pipeline.votes import is_model
from crowd_pipeline.votes.tidy import MAX_CLASSES

_SAMPLE = 20_000
_FIRST_LABELS = 2000
_FEWEST_ROWS = 8
_MOST_COLUMNS = 40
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


def refuse_false_items(
    votes: pd.DataFrame, others: pd.DataFrame, item_key: str, models: Sequence[str] = ()
) -> None:
    """Refuse an item column under which most votes are repeats, if another column would tell them apart.

    `others` has the other columns of the same rows. Votes with no worker come with one name for all.
    """
    votes, others = votes.iloc[:_SAMPLE], others.iloc[:_SAMPLE]
    items = votes["item"].nunique()
    if (
        others.empty
        or len(others) != len(votes)
        or len(votes) < _FEWEST_ROWS
        or is_model(votes["worker"], models).all()
    ):
        return
    repeats = votes.duplicated(["item", "worker"]).mean()
    # A `user` who is the same in all of an item's rows is its author, if another column names workers.
    is_author = (
        repeats > 0.1
        and min(items, votes["worker"].nunique()) > 1
        and not varies(votes["worker"], votes["item"])
    )
    for name in map(str, others.columns) if is_author else ():
        rows = votes.assign(worker=to_text(others[name]).array)
        if (NAMES_WORKER.search(name) or NAMES_ROLE.fullmatch(name)) and _are_distinct(rows, "item"):
            cause = f"Each item would have one worker, but the column {name!r} names several. Give --worker."
            raise Unclear(cause, {"worker": name})
    if repeats < 0.4:
        _refuse_parts_in_a_crowd(votes, others.iloc[:, :_MOST_COLUMNS], item_key, repeats)
        return
    is_alone = votes["worker"].nunique() == 1
    if is_alone and items > 1:
        _refuse_pooled_items(votes, others, item_key)
        return
    may_be_item = repeats >= 0.5 and (items == 1 or repeats >= 0.75)
    guesses = []
    for name, column in others.items():
        cells = to_text(column)
        rows = votes[["item", "worker"]].assign(cell=cells.array)
        if cells.nunique() >= 0.9 * len(cells) and not is_alone:
            continue
        is_order = re.search(r"(?i)^rt$|elapsed|trial|order|position", str(name))
        if (
            may_be_item
            and not is_order
            and cells.nunique() > items
            and (items == 1 or _are_distinct(rows, "cell"))
        ):
            guesses.append({"item": str(name)})
        elif items > 1 and _are_distinct(rows, "item", "cell"):
            # A second round also tells repeats apart, but the votes agree no better within one.
            parts = rows.groupby(["item", "cell"], dropna=False, observed=True).ngroup()
            gain = closeness(parts, votes["label"]) - closeness(votes["item"], votes["label"])
            if gain > 0.1 or NAMES_PART.fullmatch(str(name)):
                guesses.append({"item": f"{item_key},{name}"})
            # Parts may also be alike, as two eyes are. Rounds are numbered, or named as such.
            elif splits_evenly(votes["item"], cells) and not (
                are_numbers(cells) or NAMES_ROUND.search(str(name))
            ):
                raise _second_part(item_key, str(name), {"item": item_key})
    if guesses:
        raise Unclear(
            f"The column {item_key!r} names only {some(votes['item'].unique(), 3)}, so most votes would be "
            "repeats. Name the column of items with --item.",
            *guesses,
        )


def _refuse_parts_in_a_crowd(
    votes: pd.DataFrame, others: pd.DataFrame, item_key: str, repeats: float
) -> None:
    """In a large crowd, few workers meet two parts of one item. A second part tells all of those apart."""
    ids = pd.DataFrame({role: votes[role].factorize()[0] for role in ("item", "worker")})
    for name, column in others.items():
        cells = (to_text(column) if column.dtype == object else column).reset_index(drop=True)
        if not varies(cells, ids["item"]) or (repeats and ids.assign(cell=cells).duplicated().any()):
            continue
        # Experts agree better among themselves too, and so do the runs of one model.
        describes_workers = not varies(cells, ids["worker"])
        if NAMES_PART.fullmatch(str(name)) and not (describes_workers and "model" in str(name).lower()):
            parts = ids.assign(cell=cells).groupby(["item", "cell"], dropna=False, observed=True).ngroup()
            gain = closeness(parts, votes["label"]) - closeness(ids["item"], votes["label"])
            is_planned = (sizes := parts.value_counts()).var() < 0.25 * sizes.mean()
            # Where every worker labels every item, any column about them splits the items alike.
            is_planned &= not describes_workers or len(ids) < ids.nunique().prod() / 2
            if is_planned or gain > 0.05 + 2 / np.sqrt(len(ids)):
                raise _second_part(item_key, str(name), {"item": item_key})
        # A second answer may predict the label as well as a part does, but it tells no repeats apart.
        if repeats > 0.01 or (splits_evenly(ids["item"], cells) and not describes_workers):
            _refuse_pooled_items(votes, others[[name]], item_key)


def _refuse_pooled_items(votes: pd.DataFrame, others: pd.DataFrame, item_key: str) -> None:
    """Where repeats don't show it, look for a column such as `system` that is a second part of the item."""
    items, labels = votes["item"], votes["label"]
    noise, rows = max(0.05, 2 / np.sqrt(len(votes))), votes.get("row", votes.index).nunique()
    columns = {str(name): to_text(cells) for name, cells in others.items()}
    for name, cells in sorted(columns.items(), key=lambda each: each[1].nunique()):
        parts = items.groupby([items.factorize()[0], cells.factorize()[0]]).ngroup()
        is_about_vote = ABOUT_THE_VOTE.search(name) or "correct" in name.lower()
        if is_about_vote or parts.nunique() < 1.5 * items.nunique():
            continue
        gain = closeness(parts, labels) - closeness(items, labels)
        # A second answer also predicts the label, but across items too. A part of the item does not.
        is_uneven_part = closeness(items, cells) < 0.1 and gain - closeness(cells, labels) > 0.15 + noise
        has_own_row = 0.95 * rows <= parts.nunique() and rows < len(votes)
        if has_own_row or is_uneven_part or (gain > noise and splits_evenly(items, cells)):
            raise _second_part(item_key, name, *([] if has_own_row else [{"item": item_key}]))


def _second_part(item_key: str, name: str, *others: Options) -> Unclear:
    return Unclear(
        f"Votes with the same {item_key!r} differ in {name!r}, which looks like a second part of the "
        "item's name. Name the columns of items with --item.",
        {"item": f"{item_key},{name}"},
        *others,
    )


def _are_distinct(rows: pd.DataFrame, *item: str) -> bool:
    return bool(rows.duplicated([*item, "worker"]).mean() < 0.1)
