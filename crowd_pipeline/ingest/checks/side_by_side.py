"""Rows that hold a second vote with its own item or worker, as tables that were pasted side by side do."""

import re
from collections.abc import Iterator
from itertools import pairwise

from crowd_pipeline.errors import some
from crowd_pipeline.ingest.columns import (
    ABOUT_THE_VOTE,
    ITEM,
    LABEL,
    NAMES_WORKER,
    PERSON,
    has_any,
    names_ids,
)
from crowd_pipeline.ingest.labels.folding import labels_of
from crowd_pipeline.ingest.layouts.wide_tables.headers import FIRST_COLUMN
from crowd_pipeline.ingest.reading import Unsupported
from crowd_pipeline.ingest.tables import FileTable, grouped, key

_NUMBER = r"[\W_]*\d+$"
_AFFIXES = (_NUMBER, r"[\W_]+[^\W_]+$", r"^[^\W_]+[\W_]+")
"""What tells one table's columns from the next one's: the `.1` that pandas adds, `_ann` or `ann_`."""
_SECOND = re.compile(r"(?i)^(?:second|2nd)[ _.]?|[ _.]?2$|\.1$")
_ROWS = 500


def refuse_side_by_side(table: FileTable) -> None:
    """Read as one table, the later votes would be lost, or land on the first table's items."""
    table = table.head(_ROWS)
    for first, second, *_ in _blocks(table.columns):
        are_votes = any(_share_classes(table, *pair) for pair in zip(first[1:], second[1:], strict=True))
        if are_votes and not table.text(first[0]).equals(table.text(second[0])):
            raise Unsupported(
                f"The columns {some(first)} and the columns {some(second)} are tables side by side, each "
                "with its own items. Put one under the other, or give each a sheet or a file of its own."
            )
    again = {_SECOND.sub("", name): name for name in table.columns if _SECOND.search(name)}
    worker, label = table.find(*PERSON), table.find(*LABEL)
    if worker in again and label in again and _share_classes(table, label, again[label]):
        raise Unsupported(
            f"The columns {again[worker]!r} and {again[label]!r} hold a second vote in each row. "
            "To read both votes, call the four columns worker1, label1, worker2 and label2."
        )


def _blocks(columns: list[str]) -> Iterator[list[list[str]]]:
    """Each way to cut the last columns into equal runs that start with a column of items."""
    for affix in _AFFIXES:
        bare = {name: re.sub(affix, "", name) for name in columns}
        for stem, starts in grouped(columns, bare.__getitem__).items():
            is_item = has_any({key(stem)}, ITEM) or (names_ids(stem) and not NAMES_WORKER.search(stem))
            if len(starts) < 2 or not is_item or has_any({key(stem)}, PERSON):
                continue
            places = [*map(columns.index, starts), len(columns)]
            runs = [columns[start:end] for start, end in pairwise(places)]
            # A pair of items may each have a few columns too, but its label stands apart from both.
            has_label = not all(map(_is_about_row, columns[: places[0]]))
            are_alike = len({tuple(bare[name] for name in run) for run in runs}) == 1
            if len(set(map(len, runs))) == 1 and (are_alike or affix == _NUMBER) and not has_label:
                yield runs


def _is_about_row(name: str) -> bool:
    is_named = name == FIRST_COLUMN or has_any({key(name)}, PERSON) or names_ids(name)
    return is_named or bool(ABOUT_THE_VOTE.search(name))


def _share_classes(table: FileTable, first: str, second: str) -> bool:
    one, other = labels_of(table.text(first)), labels_of(table.text(second))
    return len(one & other) > len(one | other) / 2 and 1 < len(one) <= max(5, len(table.frame) / 2)
