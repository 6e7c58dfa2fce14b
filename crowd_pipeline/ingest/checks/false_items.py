"""Whether the column that was taken for the item names the items, and all of each."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from crowd_pipeline.errors import some
from crowd_pipeline.ingest.answers.agreement import closeness, splits_evenly
from crowd_pipeline.ingest.answers.file_answers import varies
from crowd_pipeline.ingest.columns import ABOUT_THE_VOTE, NAMES_PART, NAMES_ROLE, NAMES_ROUND, NAMES_WORKER
from crowd_pipeline.ingest.reading import Options, Unclear
from crowd_pipeline.ingest.tables import are_numbers, to_text
from crowd_pipeline.votes import is_model

_SAMPLE = 20_000
_FEWEST_ROWS = 8
_MOST_COLUMNS = 40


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
    for name, column in others.items() if is_author else ():
        rows = votes.assign(worker=to_text(column).array)
        if (NAMES_WORKER.search(str(name)) or NAMES_ROLE.fullmatch(str(name))) and _are_distinct(
            rows, "item"
        ):
            cause = f"Each item would have one worker, but the column {name!r} names several. Give --worker."
            raise Unclear(cause, {"worker": str(name)})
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
            if _gain(votes, _parts(votes, cells)) > 0.1 or NAMES_PART.fullmatch(str(name)):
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
            parts = _parts(votes, cells)
            is_planned = (sizes := parts.value_counts()).var() < 0.1 * sizes.mean()
            # Where every worker labels every item, any column about them splits the items alike.
            is_planned &= (
                not describes_workers or 2 * len(ids) < ids["item"].nunique() * ids["worker"].nunique()
            )
            if is_planned or _gain(votes, parts) > 0.05 + 2 / np.sqrt(len(ids)):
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
        parts = _parts(votes, cells)
        is_about_vote = ABOUT_THE_VOTE.search(name) or "correct" in name.lower()
        if is_about_vote or parts.nunique() < 1.5 * items.nunique():
            continue
        gain = _gain(votes, parts)
        # A second answer also predicts the label, but across items too. A part of the item does not.
        is_uneven_part = closeness(items, cells) < 0.1 and gain - closeness(cells, labels) > 0.15 + noise
        has_own_row = 0.95 * rows <= parts.nunique() and rows < len(votes)
        if has_own_row or is_uneven_part or (gain > noise and splits_evenly(items, cells)):
            raise _second_part(item_key, name, *([] if has_own_row else [{"item": item_key}]))


def _parts(votes: pd.DataFrame, cells: "pd.Series[Any]") -> "pd.Series[int]":
    """A number for each item's group of votes with the same cell."""
    return votes.groupby([votes["item"].factorize()[0], cells.factorize()[0]]).ngroup()


def _gain(votes: pd.DataFrame, parts: "pd.Series[int]") -> float:
    """How much better the votes agree within the parts than within whole items."""
    return closeness(parts, votes["label"]) - closeness(votes["item"], votes["label"])


def _second_part(item_key: str, name: str, *others: Options) -> Unclear:
    return Unclear(
        f"Votes with the same {item_key!r} differ in {name!r}, which looks like a second part of the "
        "item's name. Name the columns of items with --item.",
        {"item": f"{item_key},{name}"},
        *others,
    )


def _are_distinct(rows: pd.DataFrame, *item: str) -> bool:
    return bool(rows.duplicated([*item, "worker"]).mean() < 0.1)
