"""Guess which columns hold the item, the worker and the label, where their names don't say."""

import re
from itertools import combinations

import pandas as pd

from crowd_pipeline.ingest.answers import nested, packed
from crowd_pipeline.ingest.answers.agreement import are_crossed, closeness
from crowd_pipeline.ingest.columns import (
    NAMES_PART,
    NAMES_ROLE,
    NAMES_VOTES,
    PERSON,
    USUAL,
    WORKERS,
    has_any,
    names_ids,
    names_truth,
)
from crowd_pipeline.ingest.layouts import counts
from crowd_pipeline.ingest.layouts.wide_tables import wide
from crowd_pipeline.ingest.reading import Reading
from crowd_pipeline.ingest.tables import FileTable, key

_COLUMNS = 16
_TIMING = re.compile(
    r".*(?:duration|seconds|elapsed|latency).*|secs?|ms|rt|time(?:spent|taken)|.*time|t(?:ime)?stamp"
)
_ABOUT_PEOPLE = ("age", "sex", "gender")

_NAMES_CLASSES = re.compile(r"(?i)label|class|categor|answer|choice|option|response")

_PLACE = re.compile(r"(?i)(?:trial|row|item)[_ ]?(?:index|idx|number)$")
Guess = dict[str, str | None]


def likely_roles(table: FileTable, reading: Reading) -> list[Guess]:
    """Values for --item, --worker and --label, the likeliest first."""
    known = {role: table.find(getattr(reading, role), *names) for role, names in USUAL.items()}
    if not known["item"] and table.text("id").dropna().duplicated().any():
        known["item"] = table.find("id")
    if key(known["worker"] or "") in ("user", "userid") and not reading.worker:  # It may name the author.
        others = [name for name in table.columns if NAMES_ROLE.fullmatch(name) and "user" not in key(name)]
        known["worker"] = table.find(*others, known["worker"])
    if known["worker"] and not reading.label and known["label"] == table.find("category"):
        known["label"] = None  # It may as well describe the item or the vote.
    free = [name for name in table.columns if name not in known.values()]
    # In a table of many questions, the ids may come last.
    free = [name for place, name in enumerate(free) if place < _COLUMNS or names_ids(name)][: 2 * _COLUMNS]
    if known["worker"] and not known["label"]:  # With one worker a row, an object is that worker's form.
        table = nested.flattened(table)
        free = [name for name in table.columns if name in free or name.partition(".")[0] in free]
    if not (known["worker"] and known["label"]) and (found := _in_one_cell(table, free)):
        return [{"item": reading.item} | guess for guess in found]
    columns = _Columns(table, known, free)
    found = columns.with_workers() or ([] if known["worker"] else columns.without_workers())
    usual = {role: table.find(*names) for role, names in USUAL.items()}
    return [{role: name for role, name in each.items() if name != usual[role]} for each in found]


def _in_one_cell(table: FileTable, free: list[str]) -> list[Guess]:
    """The columns whose cells may each hold an item's votes, with any column that lists their workers."""
    workers = [name for name in free if packed.lists_workers(table.frame[name])]
    listed = [name for name in free if name not in workers and packed.are_votes(table.frame[name], None)]
    likely = [name for name in listed if NAMES_VOTES.search(name) or packed.holds_objects(table.frame[name])]
    # `gender_annotators` describes the workers.
    likely = [name for name in likely if not name.lower().endswith(WORKERS)] or likely
    forms = table.head(100).without(*(name for name in listed if packed.is_keyed_by_class(table.frame[name])))
    inner = nested.flattened(forms).without(*forms.columns)
    paths = [path for path in inner.columns if NAMES_VOTES.search(path)]
    paths = [path for path in paths if packed.holds_lists(inner.frame[path])]
    worker: Guess = {"worker": workers[0]} if workers and not table.find(*WORKERS) else {}
    return [{"label": name} | worker for name in likely + paths or listed]


def _names_part(column: str) -> bool:
    return names_ids(column) or bool(NAMES_PART.fullmatch(column))


def _may_hold_labels(column: str) -> bool:
    is_summary = wide.is_summary(column) and not key(column).startswith("pred")
    is_about_people = has_any({key(column)}, (*PERSON, *_ABOUT_PEOPLE))
    return not (is_summary or is_about_people or _PLACE.search(column) or NAMES_PART.fullmatch(column))


class _Columns:
    """A table with one vote in each row, and the columns that could have each role."""

    def __init__(self, table: FileTable, known: Guess, free: list[str]) -> None:
        self.table, self.known, self.free = table, known, free
        names = [*free, *filter(None, known.values())]
        self.codes = pd.DataFrame({name: table.text(name).factorize()[0] for name in names})
        self.rows, self.sizes = len(self.codes), self.codes.nunique()
        few = [name for name in free if 1 < self.sizes[name] <= max(2, self.rows / 2)]
        few = [name for name in few if not names_ids(name) or _NAMES_CLASSES.search(name)] or few
        self.labels = [known["label"]] if known["label"] else list(filter(_may_hold_labels, few))
        # A measurement names no item and no worker, though its values may be as many.
        fractions = [name for name in names if table.text(name).str.fullmatch(r"-?\d*[.,]\d*[1-9]\d*").any()]
        timings = [name for name in free if _TIMING.fullmatch(key(name)) or key(name) in _ABOUT_PEOPLE]
        self.ids = [name for name in names if name not in (*fractions, *timings, known["label"])]

    def with_workers(self) -> list[Guess]:
        """Items and workers that meet once, those under which the votes agree best first."""
        known, ranked = self.known, []
        named = known["worker"] or self.table.find(*PERSON, *filter(NAMES_ROLE.fullmatch, self.table.columns))
        for worker in [named] if named in self.ids else [] if known["worker"] else self.ids:
            for item in self._items(worker, is_named=worker == named):
                groups = self.codes.groupby(item).ngroup()
                # With one vote an item, only the names can show its parts.
                are_ids = worker == named and len(item) > 1 and all(map(_names_part, item))
                is_unique = max(groups.nunique(), self.sizes[worker]) == self.rows
                if is_unique and not (are_ids or (known["item"] and known["worker"])):
                    continue
                # A column with many values, such as a duration, meets any other once by chance.
                is_sure = are_ids or are_crossed(groups.to_numpy(), self.codes[worker].to_numpy())
                for label in (name for name in self.labels if name not in (*item, worker)):
                    # Where every item's labels agree, the column is more likely to describe the item.
                    kappa = closeness(groups, self.table.text(label))
                    kappa = max(kappa, 0.1 * are_ids) if kappa < 1 else 0.01
                    # An item's text gives the same votes as its id, but is a poor name for it.
                    ranked.append(
                        (is_sure and kappa > 0.05, kappa, names_ids(item[0]), ",".join(item), worker, label)
                    )
        ranked.sort(reverse=True)
        best = [
            names
            for is_sure, kappa, _, *names in ranked[:3]
            if is_sure == ranked[0][0] and kappa >= min(ranked[0][1], ranked[0][1] / 2)
        ]
        found: list[Guess] = [dict(zip(USUAL, names, strict=True)) for names in best]
        labels = {each["label"] for each in found}
        are_boxes = labels <= {*counts.class_columns(self.table, most=1)}
        if len(labels) > 1 and (named or known["item"] or are_boxes):
            # Without --label, each of these columns is a question or a class.
            found.insert(0, {role: found[0][role] for role in ("item", "worker")})
        return found

    def _items(self, worker: str, is_named: bool) -> list[list[str]]:
        """The columns, or pairs of them, under which the worker seldom votes twice."""
        names, known = [name for name in self.ids if name != worker], self.known["item"]
        repeats = {name: self.codes.duplicated([name, worker]).mean() for name in names}
        alone = [[name] for name in names if repeats[name] < 0.1 and known in (None, name)]
        recurring = [name for (name,) in alone if self.sizes[name] < self.rows]
        if (known and alone) or not (is_named or names_ids(worker)):
            return alone
        # A column of answers also tells a few repeats apart, so beside a likely item only an id is tried.
        if any(repeats[name] == 0 for name in recurring):
            parts = [name for name in names if _names_part(name) and self.sizes[name] < self.rows]
        else:
            is_open = all(self.sizes[name] >= 0.9 * self.rows for name in recurring)
            parts = [
                name for name in names if repeats[name] and (is_open or _names_part(name) or [name] in alone)
            ]
        pairs = [list(pair) for pair in combinations(parts, 2) if is_named or any(map(_names_part, pair))]
        pairs = [sorted(pair, key=lambda name: name != known) for pair in pairs if known in (None, *pair)]
        pairs = [pair for pair in pairs if len(self.codes[pair].drop_duplicates()) > self.sizes[pair].max()]
        return alone + [pair for pair in pairs if not self.codes.duplicated([*pair, worker]).any()]

    def without_workers(self) -> list[Guess]:
        """One label an item, or votes with no worker."""
        item, labels = self.known["item"], self.labels
        if not self.known["label"]:
            counted = counts.class_columns(self.table)
            if len(counted) > 2 and self.sizes.get(item, self.rows) == self.rows:
                labels = [name for name in labels if name not in counted]
            truths = (
                [] if self.sizes.get(item, self.rows) < self.rows else list(filter(names_truth, self.free))
            )
            labels = truths or (labels[::-1] if len(labels) < 3 or item else [])
        # A table that has a row for each item shows its own ids, or needs none.
        ids = [item] if item else [None, *(name for name in self.ids if 2 < self.sizes[name] < self.rows)]
        return [
            {"item": name, "label": label}
            for label in labels
            for name in ids
            if name in (None, item) or 0.05 < closeness(self.codes[name], self.table.text(label)) < 1
        ]
