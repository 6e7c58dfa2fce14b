"""A table with a column `label` may have its items, its workers or its votes in other columns."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

import pandas as pd

from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.answers import nested, packed
from crowd_pipeline.ingest.answers.agreement import agreement, closeness, crossed_columns, is_majority_of
from crowd_pipeline.ingest.answers.file_answers import varies
from crowd_pipeline.ingest.checks.regions import refuse_region_columns
from crowd_pipeline.ingest.checks.side_by_side import refuse_side_by_side
from crowd_pipeline.ingest.columns import (
    ABOUT_THE_VOTE,
    ITEM,
    LABEL,
    LABELS,
    NAMES_ROLE,
    NAMES_VOTES,
    NAMES_WORKER,
    TIME,
    WORKER,
    names_ids,
)
from crowd_pipeline.ingest.labels.folding import labels_of
from crowd_pipeline.ingest.layouts import counts
from crowd_pipeline.ingest.layouts.wide_tables import wide
from crowd_pipeline.ingest.layouts.wide_tables.vote_columns import second_opinions, summed_up_columns
from crowd_pipeline.ingest.offered import shows_item
from crowd_pipeline.ingest.reading import Options, Reading, Unclear
from crowd_pipeline.ingest.tables import FileTable, Texts, key, to_text

_YES_AND_NO = {"yes", "no", "y", "n", "true", "false", "1", "0", "accept", "reject"}
_DURATION = re.compile(r"(?i)duration|elapsed|latency|(?<![a-z])(?:time|seconds|secs?|ms|rt)(?![a-z])")
_ASKS_WORKER = re.compile(r"(?i)your|my")
_VOTE_KEY = r"""(?i)\{[^{}]*["'](?:worker|annotator|rater)(?:_?id)?["']:"""
_SAMPLE = 5000
_Doubts = Iterator[tuple[str, Options]]
"""Each cause, with the options that would read the table if it is the true one."""


def refuse_other_shapes(table: FileTable, reading: Reading) -> None:
    """Refuse a table whose rows hold regions, or more votes than its layout would read."""
    refuse_region_columns(table, reading)
    if reading.label or reading.columns or len(table.columns) < 4:
        return
    refuse_side_by_side(table)
    start = table.head(500)
    worker, label = start.find(reading.worker, *WORKER), start.find(*LABEL)
    if reading.worker != "" and worker and label and start.text(reading.item, *ITEM, "id").dropna().is_unique:
        for name, cells in start.without(worker, label).frame.items():
            has_votes = NAMES_VOTES.search(str(name)) or to_text(cells).str.contains(_VOTE_KEY).any()
            if has_votes and packed.holds_lists(cells) and not packed.lists_workers(cells):
                cause = f"Its column {name!r} may hold the votes, and {worker!r} name the item's author."
                raise Unclear(cause, {"worker": "", "label": str(name)}, {"label": label})


def refuse_unread_votes(
    table: FileTable, rest: FileTable, items: Texts, item_key: str, label: str, reading: Reading
) -> None:
    """For a table with no worker column. `rest` is without its items and labels."""
    if reading.worker is None:
        known = (*TIME, "confidence", "answer", "batch", "question", *filter(_DURATION.search, rest.columns))
        start, cells = rest.head(_SAMPLE).without(*known), table.frame[label].iloc[:_SAMPLE]
        votes = () if reading.label else _unread_votes(start, to_text(cells))
        for cause, options in chain(_unread_workers(start, items[:_SAMPLE], cells, reading), votes):
            part = options.get("worker") if len(options) == 1 else None
            parts = [{"item": f"{item_key},{part}"}] if part and not NAMES_WORKER.search(part) else []
            raise Unclear(cause, options, *parts, {"worker": ""})
    is_numbered = item_key == wide.ROW_NUMBER
    if reading.item is not None or (is_numbered and reading.worker == ""):
        return
    if columns := wide.namesakes(rest, items):
        raise Unclear(
            f"Rows with the same {item_key!r} differ in {some(columns)}, so they may be different items. "
            "--item '' numbers the rows instead.",
            {"item": ""},
            {"item": item_key},
        )
    if items.is_unique and (columns := _repeated_items(rest, table.text(label))):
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
        differs = varies(cells, workers) and (is_constant or varies(cells.fillna(""), items))
        is_answer = is_yes_or_no or len(said & labels_of(labels)) > len(said) / 2
        is_answer |= differs and not (is_constant or names_ids(name)) and closeness(items, cells) > 0.2
        if differs and is_answer and not ABOUT_THE_VOTE.search(name):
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
    names = wide.item_columns(rest)
    cells = {name: rest.text(name) for name in names if len(names) <= 12}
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


def _unread_workers(rest: FileTable, items: Texts, labels: "pd.Series[Any]", reading: Reading) -> _Doubts:
    has_several = items.nunique() < 0.9 * len(items) and not packed.holds_objects(labels)
    classes = labels_of(to_text(labels))
    for name in sorted(rest.columns, key=lambda name: rest.text(name).nunique()):
        if packed.lists_workers(rest.frame[name]) and packed.are_votes(labels, None):
            yield f"It has no column 'workers', but {name!r} may list them.", {"worker": name}
        cells = rest.text(name)
        is_once_each = (
            not pd.DataFrame({"item": items, "cell": cells})[labels.notna()].duplicated().mean() > 0.1
        )
        recurs = cells.nunique() < 0.9 * cells.count() and not cells.str.fullmatch(r"\d*\.\d+").any()
        # `n_raters`, `rater1` and `raters` hold a number, a vote and a list.
        is_worker = NAMES_WORKER.search(name) and not re.search(r"(?i)^n|count|label|\d|s$", name)
        if (has_several and is_once_each and recurs) or (is_worker and not labels_of(cells) <= classes):
            yield f"It has no column 'worker', but {name!r} may name the workers.", {"worker": name}
    pair = None if has_several or reading.item else crossed_columns(rest.frame)
    if not pair:
        return
    cause, ids = f"Its columns {some(pair)} may name items and workers.", {"item": pair[0], "worker": pair[1]}
    if agreement(rest.text(pair[0]), to_text(labels)) > 0.2:
        yield cause, ids
    for name in rest.without(*pair).columns if NAMES_ROLE.fullmatch(pair[1]) else ():
        if 0.2 < agreement(rest.text(pair[0]), rest.text(name)) < 1:
            yield cause, ids | {"label": name}


def _unread_votes(rest: FileTable, labels: Texts) -> _Doubts:
    """The label may only sum up votes that are in a list, in a column for each worker, or counted."""
    votes = f"the votes that {labels.name!r} sums up."
    for name, cells in (dict(rest.frame) | dict(nested.flattened(rest.head(200)).frame)).items():
        if (packed.holds_lists(cells) or packed.joint_of(cells)) and not packed.lists_workers(cells):
            is_named = name in rest.columns and (key(name) in map(key, LABELS) or NAMES_VOTES.search(name))
            if is_named or _sums_up(labels[:200], cells[:200]):
                yield f"Its column {name!r} may hold {votes}", {"label": name}
    if names := summed_up_columns(rest, labels):
        yield f"Its columns {some(names)} may hold {votes}", {"format": "matrix"}
    if names := second_opinions(rest, labels):
        for name in filter(_ASKS_WORKER.match, names):
            yield f"{labels.name!r} may have been filled in, and {name!r} hold the votes.", {"label": name}
        columns = wide.as_patterns([str(labels.name), *names], [])
        yield f"Its column {some(names)} may hold more votes.", {"format": "matrix", "columns": columns}
    if names := counts.tally_columns(rest) or counts.share_columns(rest, labels):
        yield f"Its columns {some(names)} may count {votes}", {"format": "counts"}


def _sums_up(labels: Texts, lists: "pd.Series[Any]") -> bool:
    """Whether nearly every row's label is the commonest one in its list, or the list's rounded mean."""
    with suppress(InputError):
        votes = packed.unpack(lists, None)
        votes["seat"] = votes.groupby("place").cumcount()
        seats = votes.pivot(index="place", columns="seat", values="label")
        numbers = seats.assign(label=labels.array).apply(pd.to_numeric, errors="coerce").astype(float)
        is_mean = (numbers.pop("label") - numbers.mean(axis=1)).abs().le(0.5).all() and labels.nunique() > 2
        return is_mean or (
            labels.nunique() > 1 and is_majority_of(labels, [each for _, each in seats.items()])
        )
    return False
