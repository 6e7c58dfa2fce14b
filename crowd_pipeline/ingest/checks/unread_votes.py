"""A table with a column `label` may have its items, its workers or its votes in other columns."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.answers import packed
from crowd_pipeline.ingest.answers.agreement import agreement, closeness, crossed_columns, lead_among
from crowd_pipeline.ingest.answers.file_answers import varies
from crowd_pipeline.ingest.columns import (
    ABOUT_THE_VOTE,
    LABELS,
    NAMES_VOTER,
    NAMES_VOTES,
    NAMES_WORKER,
    TIME,
    names_ids,
)
from crowd_pipeline.ingest.labels.folding import labels_of, may_be_features
from crowd_pipeline.ingest.layouts import counts, nested, wide
from crowd_pipeline.ingest.offered import shows_item
from crowd_pipeline.ingest.reading import Options, Reading, Unclear
from crowd_pipeline.ingest.tables import FileTable, Texts, key, to_text

_YES_AND_NO = {"yes", "no", "y", "n", "true", "false", "1", "0", "accept", "reject"}
_DURATION = re.compile(r"(?i)duration|elapsed|latency|(?<![a-z])(?:time|seconds|secs?|ms|rt)(?![a-z])")
_SAMPLE = 5000


def refuse_unread_votes(
    table: FileTable, rest: FileTable, items: Texts, item_key: str, label: str, reading: Reading
) -> None:
    """For a table with no worker column. `rest` is without its items and labels."""
    if reading.worker is None:
        for cause, options in _unread_votes(table, rest, items, label, reading):
            part = options.get("worker") if len(options) == 1 else None
            parts = [{"item": f"{item_key},{part}"}] if part and not NAMES_WORKER.search(part) else []
            raise Unclear(cause, options, *parts, {"worker": ""})
    is_numbered = item_key == wide.ROW_NUMBER
    if reading.item or (is_numbered and reading.worker == "") or not items.is_unique:
        return
    if columns := _repeated_items(rest, table.text(label)):
        raise Unclear(
            f"Each row would be an item with one label, but the column {columns[0]!r} repeats as if it named "
            "the items, with several votes on each. Name the column of items with --item.",
            *({"item": name} for name in columns[:2]),
            {"worker": ""} if is_numbered else {"item": item_key},
        )


def refuse_given_labels(votes: pd.DataFrame, rest: FileTable, label: str) -> None:
    """Refuse labels on which no two workers differ, if they differ in another column of answers.

    The label is then the right answer, or the class that workers were asked about.
    """
    if not rest.columns or "answer" in votes.columns:
        return
    items, labels = (to_text(votes[role].iloc[:_SAMPLE]) for role in ("item", "label"))
    is_constant = labels.nunique() == 1 and len(labels) > 3 and votes["label"].nunique() == 1
    if not is_constant and (len(items) - items.nunique() < 20 or varies(labels, items)):
        return
    for name in rest.columns:
        cells = to_text(rest.frame[name].iloc[:_SAMPLE])
        said, workers = labels_of(cells), to_text(votes["worker"].iloc[:_SAMPLE])
        is_yes_or_no = said <= _YES_AND_NO
        differs = varies(cells, workers) and (is_constant or varies(cells, items))
        is_answer = is_yes_or_no or len(said & labels_of(labels)) > len(said) / 2
        is_answer = is_answer or (
            differs and not (is_constant or names_ids(name)) and closeness(items, cells) > 0.2
        )
        if differs and is_answer and not ABOUT_THE_VOTE.search(name) and key(name) != "batch":
            if varies(votes["label"], votes["item"]):  # The rows may be sorted by label.
                return
            advice = " If it says whether the label is right, call it 'answer', and write yes and no."
            raise Unclear(
                f"No two workers differ in the label, so the votes may be in the column {name!r}."
                + advice * is_yes_or_no,
                {"label": name},
                {"label": label},
            )


def _repeated_items(rest: FileTable, labels: Texts) -> list[str]:
    """The columns that could name items, as nearly every other column is the same wherever they are."""
    names = [name for name in rest.columns if not ABOUT_THE_VOTE.search(name) and key(name) != "batch"]
    cells = {name: rest.text(name) for name in names if len(names) <= 12}
    cells = {name: own for name, own in cells.items() if not (names_ids(name) and own.is_unique)}
    found = []
    for name, own in cells.items():
        if not 2 < own.nunique() <= 0.75 * own.count():
            continue
        start = own.dropna()[:500]
        is_like_ids = names_ids(name) or shows_item(start, name) or start.str.match(r"\S*[A-Za-z]\S*\d").all()
        differing = [other for other in cells if other != name and varies(cells[other], own)]
        if not differing:
            fits = is_like_ids or own.nunique() > 10
        else:
            # A feature also repeats, but then the rows have text or several more features of their own.
            has_text = any(shows_item(cells[other].dropna()[:500], other) for other in differing)
            fits = is_like_ids and len(differing) < 3 and not has_text and agreement(own, labels) > 0.1
        if fits:
            found.append(name)
    return found


def _unread_votes(
    table: FileTable, rest: FileTable, items: Texts, label: str, reading: Reading
) -> Iterator[tuple[str, Options]]:
    start = rest.head(_SAMPLE)
    items, labels = items[:_SAMPLE], labels_of(table.text(label)[:_SAMPLE])
    has_several = items.nunique() < 0.9 * len(items) and not packed.holds_objects(table.frame[label])
    chosen, alike = bool(reading.label), []
    for name in start.columns:
        if key(name) in map(key, (*TIME, "confidence", "answer", "batch", "question")) or _DURATION.search(
            name
        ):
            continue
        cells = start.text(name)
        if packed.lists_workers(start.frame[name]):
            if packed.are_votes(table.frame[label], None):
                yield f"It has no column 'workers', but {name!r} may list them.", {"worker": name}
                return
        elif packed.holds_lists(start.frame[name]) or packed.joint_of(cells):
            is_named = key(name) in map(key, LABELS) or NAMES_VOTES.search(name)
            if not chosen and (is_named or _sums_up(table.text(label), start.frame[name])):
                yield f"Its column {name!r} may hold the votes that {label!r} sums up.", {"label": name}
        elif cells.count() and labels_of(cells) <= labels and not wide.is_summary(name):
            alike.append(name)
        is_once_each = not pd.DataFrame({"item": items, "cell": cells}).duplicated().mean() > 0.1
        recurs = cells.nunique() < 0.9 * cells.count() and not cells.str.fullmatch(r"\d*\.\d+").any()
        # `n_raters`, `rater1` and `raters` hold a number, a vote and a list.
        is_worker = NAMES_WORKER.search(name) and not re.search(r"(?i)^n|count|label|\d|s$", name)
        if (has_several and is_once_each and recurs) or (is_worker and name not in alike):
            yield f"It has no column 'worker', but {name!r} may name the workers.", {"worker": name}
    if not (has_several or reading.item) and (pair := crossed_columns(start.frame)):
        item, worker = pair
        if agreement(start.text(item), table.text(label)[:_SAMPLE]) > 0.2:
            yield f"Its columns {some(pair)} may name items and workers.", {"item": item, "worker": worker}
    if chosen:
        return
    for path, lists in nested.inner_columns(start.head(200)).frame.items():
        if packed.holds_lists(lists) and _sums_up(table.text(label), lists):
            yield f"Its lists {path!r} may hold the votes that {label!r} sums up.", {"label": str(path)}
    are_votes = not may_be_features(labels) or _is_majority_of(
        table.text(label)[:_SAMPLE], [start.text(name) for name in alike]
    )
    if len(voters := [name for name in alike if are_votes or NAMES_VOTER.fullmatch(name)]) > 1:
        yield f"Its columns {some(voters)} may hold the votes that {label!r} sums up.", {"format": "matrix"}
    if names := counts.tally_columns(start):
        yield f"Its columns {some(names)} may count the votes that {label!r} sums up.", {"format": "counts"}


def _is_majority_of(labels: Texts, columns: list[Texts]) -> bool:
    """Whether the label is the columns' majority in nearly every row, as it would not be of 0/1 features."""
    if len(columns) < 3 or len(labels) < 10:
        return False
    lead = lead_among(labels, columns[:50])
    return bool(np.mean(lead >= 0) > 0.97 and np.mean(lead > 0) > 0.7)


def _sums_up(labels: Texts, lists: "pd.Series[Any]") -> bool:
    """Whether nearly every row's label is the commonest one in its list."""
    with suppress(InputError):
        votes = packed.unpack(lists.iloc[:200], None)
        seats = votes.assign(seat=votes.groupby("place").cumcount()).pivot(
            index="place", columns="seat", values="label"
        )
        return labels[:200].nunique() > 1 and _is_majority_of(
            labels[:200], [seats[seat] for seat in seats.columns]
        )
    return False
