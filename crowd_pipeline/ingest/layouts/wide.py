"""What the wide layouts share: which columns hold votes, and how cells become rows."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import combinations, permutations
from statistics import median

import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.answers.agreement import closeness
from crowd_pipeline.ingest.answers.markers import is_missing
from crowd_pipeline.ingest.answers.questions import no_such_question, several_questions, stem
from crowd_pipeline.ingest.columns import LABEL, NAMES_WORKER, names_ids, names_truth
from crowd_pipeline.ingest.labels.folding import fold, labels_of, whole_number
from crowd_pipeline.ingest.labels.spelling import respell
from crowd_pipeline.ingest.layouts.amount_columns import amount_columns
from crowd_pipeline.ingest.layouts.headers import IDS
from crowd_pipeline.ingest.reading import Reading, Unclear
from crowd_pipeline.ingest.tables import FileTable, key, to_text
from crowd_pipeline.ingest.tables.cells import NUMBER, Texts, are_numbers
from crowd_pipeline.ingest.tables.table import grouped

ROW_NUMBER = "row number, from 0"
Cells = Mapping[str, Texts]

_SUMMARY = re.compile(
    r"(?<![a-z])(?:gold(?:en)?|truth|gt|majority|maj|mv|plurality|consensus|aggre(?:gated?)?|adjudicated|final|"
    r"expected|resolved|(?:dis)?agree(?:ment|d)?|entropy|average|avg|median|std|notes?|comments?|remarks?)(?![a-z])"
    r"|^(?:hard|soft|best|worse|worst)_label|[(_ ]mean\)?$|^pred(?:icted|iction)?(?![a-z])"
    r"|^(?:mean|mode|split|fold|batch|total)(?![a-z])|^(?:n|num)_(?:votes|raters|annotat|labels)"
)
_BREAK = r"[\s_.:/\[\]-]+"
_UNIT = re.compile(r"[(\[].*[)\]]|[-#\u2013\u2014]|units?|id|label|class|category|text|string|code|rating")


def is_summary(name: str) -> bool:
    """Whether the name is that of a column which sums up or annotates the votes."""
    return bool(_SUMMARY.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()))


def matching_columns(table: FileTable, patterns: str) -> list[str]:
    """The columns for `--columns`."""
    found: set[str] = set()
    for pattern in [patterns] if table.find(patterns) else filter(None, map(str.strip, patterns.split(","))):
        exact = table.find(pattern)
        names = [exact] if exact else [name for name in table.columns if fnmatchcase(key(name), key(pattern))]
        if not names:
            raise Unclear(
                f"No column matches {pattern!r}. The columns are {some(table.columns, 40)}.",
                {"columns": None},
            )
        found.update(names)
    return [name for name in table.columns if name in found]


def row_ids(table: FileTable, asked: str | None, votes: Iterable[str] = ()) -> tuple[Texts, str]:
    """The items of a table with a row for each, and where they came from. `votes` are columns of votes."""
    if column := table.require(asked) if asked else table.find(*IDS) or _unnamed_ids(table, set(votes)):
        return table.text(column), column
    return row_numbers(table.frame), ROW_NUMBER


def row_numbers(frame: pd.DataFrame) -> Texts:
    return pd.Series(range(len(frame)), index=frame.index).astype(STRING)


def _unnamed_ids(table: FileTable, votes: set[str]) -> str | None:
    """A column like `photo_id`, else one that describes the rows: the first, or any beside known votes."""
    others = [name for name in table.columns if name not in votes]
    for name in filter(names_ids, others):
        if table.text(name).is_unique:
            return name
    first = [name for name in table.columns[:1] if name not in votes]
    words = [
        name
        for name in others
        if votes and table.text(name).is_unique and not table.text(name).str.fullmatch(NUMBER).all()
    ]
    return next(iter(describing_columns(table, [*first, *words])), None)


def describing_columns(table: FileTable, names: Iterable[str], of_items: bool = False) -> list[str]:
    """Those that hold ids or text: a different value in nearly every row, and few that other columns use."""
    suspects = {}
    for name in names:
        own = table.text(name).dropna()
        if len(own) >= max(2, len(table.frame) / 2) and (
            own.is_unique or own.nunique() > max(10, len(own) / 2)
        ):
            suspects[name] = own.iloc[:2000].tolist()
    if not suspects:
        return []
    start = table.head(2000)
    users = Counter(label for name in table.columns for label in labels_of(start.text(name)))
    found = [
        name for name, own in suspects.items() if sum(users[fold(cell)] > 1 for cell in own) < len(own) / 2
    ]
    amounts = amount_columns(table, table.columns, of_items) if found else set()
    return [name for name in found if name not in amounts]


def without_total(table: FileTable) -> FileTable:
    """The table less a last row that is called Total, and has only numbers beside that word."""
    last = to_text(table.frame.iloc[-1].astype(object)).dropna() if len(table.frame) > 2 else pd.Series()
    is_total = len(last) and re.fullmatch(r"(?:grand)?totals?:?", key(last.iloc[0]))
    if is_total and last.iloc[1:].str.fullmatch(r"[\d.,]+").all():
        return table.head(-1)
    return table


def without_units(table: FileTable, ids: str | None) -> FileTable:
    """The table less a second header row, such as one of units."""
    if len(table.frame) > 2:
        start = table.head(2000)
        cells = [start.text(name) for name in table.columns[:100] if name != ids]
        first = labels_of(*(column[:1] for column in cells))
        below = labels_of(*(column[1:] for column in cells))
        own = start.text(ids).fillna("-").iloc[0].lower() if ids else ""
        numbers = pd.Series([*below], dtype=STRING).str.fullmatch(NUMBER).mean() > 0.5 if below else False
        is_words = numbers and not any(re.fullmatch(NUMBER, cell) for cell in first)
        marked = _UNIT.fullmatch(own) or all(map(_UNIT.fullmatch, first))
        if first and first.isdisjoint(below) and (marked or (is_words and not own[-1:].isdigit() and ids)):
            return table.rows(slice(1, None))
    return table


def vote_columns(table: FileTable, reading: Reading, of_items: bool) -> tuple[dict[str, str], list[str]]:
    """The columns of votes with the worker or item that each names, and notes on those left out.

    `table` is without its ids. With `of_items` a column is an item, whose voters may all give one label.
    """
    if reading.columns:
        names = matching_columns(table, reading.columns)
    else:
        names = [name for name in table.columns if not names_truth(name) and not _is_aside(name, of_items)]
        described = set(describing_columns(table, names, of_items)) - set(_series(names, 3))
        names = [name for name in names if name not in described]
    cells = {name: column for name in names if (column := table.text(name)).count()}
    if reading.question:
        if not (chosen := of_question(cells, reading.question)):
            if questions := _questions(cells):
                raise no_such_question(reading.question, questions)
            raise Unclear(f"No column is for the question {reading.question!r}.", {"question": None})
        return chosen, []
    if reading.columns:
        return {name: name for name in cells}, []
    if questions := _questions(cells):
        # Names such as `expert_1, expert_2, crowd_1, crowd_2` only look like questions.
        first, second = (
            labels_of(*(cells[name] for name in of_question(cells, each))) for each in questions[:2]
        )
        pooled = [{"columns": as_patterns(list(cells), table.columns)}] if first & second else []
        raise several_questions(questions, *pooled)
    strays = _strays(cells, of_items, amount_columns(table, cells, of_items))
    note = f"These columns were not read as votes: {some(strays, 20)}. --columns chooses the columns."
    return {name: name for name in cells if name not in strays}, [note] if strays else []


def worker_columns(table: FileTable) -> dict[str, str]:
    """By their numbers, columns such as `rater1, rater2` that name who gave `label1, label2` in each row."""
    series = [names for names in grouped(table.columns, stem).values() if len(names) > 1]
    for names, votes in permutations(series, 2):
        if NAMES_WORKER.search(names[0]) and [*map(number_in, names)] == [*map(number_in, votes)]:
            cells = pd.concat([table.text(name).iloc[:2000] for name in names]).dropna()
            # Votes in a row agree now and then, but nobody votes twice in one.
            are_people = (
                len(cells) >= max(16, 2 * cells.nunique()) and not cells.reset_index().duplicated().any()
            )
            if are_people and (not are_numbers(cells) or key(stem(votes[0])).strip("*") in LABEL):
                return {number_in(name): name for name in names}
    return {}


def number_in(name: str) -> str:
    return " ".join(re.findall(r"\d+", name))


def of_question(names: Iterable[str], question: str) -> dict[str, str]:
    """The columns whose names start or end with the question, each with the rest of its name."""
    asked = re.escape(question)
    pattern = re.compile(rf"{asked}{_BREAK}(.+?)\]?|(.+?){_BREAK}{asked}\]?", re.IGNORECASE | re.DOTALL)
    return {name: found[1] or found[2] for name in names if (found := pattern.fullmatch(name))}


def stacked(table: FileTable, columns: Mapping[str, str], reading: Reading) -> pd.DataFrame:
    """`place` (the row's), `name` (the column's) and `label` for each cell that holds a vote, row by row."""
    if not columns or table.frame.empty:
        raise InputError(
            f"None of {some(table.columns, 20)} looks like a column of votes. Name it with --label."
        )
    # An empty cell is not a row to account for: nobody was asked.
    filled = [table.text(name).reset_index(drop=True).dropna() for name in columns]
    labels = pd.concat(filled)
    labels = respell(labels, {label: whole_number(label) for label in labels.unique()})
    names = pd.array(list(columns.values()), dtype=STRING).repeat([len(cells) for cells in filled])
    cells = pd.DataFrame({"place": labels.index, "name": names, "label": labels.array})
    cells = cells[~is_missing(cells["label"], reading.missing)]
    return cells.sort_values("place", kind="stable", ignore_index=True)


def require_shared_labels(cells: pd.DataFrame, item: str) -> None:
    """Refuse `stacked` cells of which no two columns have a label in common, unless an `item`'s are close."""
    used = cells[["name", "label"]].drop_duplicates()
    if (
        used["label"].is_unique
        and used["name"].nunique() > 1
        and not (are_numbers(used["label"]) and closeness(cells[item], cells["label"]) > 0.1)
    ):
        raise InputError(
            f"The columns {some(used['name'].unique())} share no label, so they are no workers' votes."
        )


def _is_aside(name: str, of_items: bool) -> bool:
    # A survey's column is named by its question, which may use any word.
    return is_summary(name) and not (of_items and len(name.split()) > 2)


def _series(names: Iterable[str], fewest: int = 2) -> list[str]:
    """The most names that differ only in a number, such as `rater1, rater2`."""
    series = max(grouped(names, stem).values(), key=len, default=[])
    return series if len(series) >= fewest and stem(series[0]) != "*" else []


def _questions(cells: Cells) -> list[str]:
    """The questions, if the names pair several of them with several workers or items, as in `ann_tree`."""
    for split in (rf"(.+?){_BREAK}(.+?)\]?", rf"(.+){_BREAK}(.+?)\]?", r"(.+?)\s*\[(.+)\]")[::-1]:
        parts = {name: found.groups() for name in cells if (found := re.fullmatch(split, name, re.DOTALL))}
        sides = [grouped(parts, lambda name: parts[name][side]) for side in (0, 1)]  # noqa: B023
        sides = [{part: names for part, names in side.items() if len(names) > 1} for side in sides]
        paired = [name for name, (first, second) in parts.items() if first in sides[0] and second in sides[1]]
        if min(map(len, sides)) > 1 and len(paired) >= max(4, len(parts) / 2):
            questions = min(sides[::-1], key=lambda side: _unlike_questions(side, cells))
            return list(questions)
    return []


def _unlike_questions(side: Mapping[str, list[str]], cells: Cells) -> tuple[bool, bool, bool]:
    """Questions are named so, differ in their labels, and are seldom numbered."""
    labels = [labels_of(*(cells[name] for name in names)) for names in side.values()]
    differ = any(
        one.isdisjoint(other) and len(one | other) > 2 for one, other in combinations(labels[:20], 2)
    )
    named = all(re.fullmatch(r"(?i)q(?:uestion)?\d+", part) for part in side)
    return not named, len(set(map(stem, side))) == 1, not differ


def _strays(cells: Cells, of_items: bool, amounts: set[str]) -> list[str]:
    """The columns that hold something else than the others do. Raises if two sets could each be the votes."""
    labels = {
        name: labels_of(column) | ({"an amount"} if name in amounts else set())
        for name, column in cells.items()
    }
    series = set(_series(cells))
    groups: list[tuple[set[str], list[str]]] = []
    for names in [*grouped(cells, stem).values()]:
        own = set().union(*(labels[name] for name in names))
        linked = [group for group in groups if not own.isdisjoint(group[0])]
        groups = [group for group in groups if group not in linked]
        groups.append(
            (own.union(*(each for each, _ in linked)), [n for _, more in linked for n in more] + names)
        )
    groups.sort(key=lambda group: -len(group[1]))
    rivals = [names for used, names in groups if len(names) > 1 and len(used) > 1]
    if len(rivals) > 1:
        raise Unclear(
            f"The columns {some(rivals[0], 3)} and the columns {some(rivals[1], 3)} share no label, so they "
            "answer different questions. Choose with --columns.",
            *({"columns": as_patterns(names, list(cells))} for names in [*rivals[:3], list(cells)]),
        )
    if not groups or len(main := set(groups[0][1])) < 2:
        return []
    strays = []
    usual, usual_count = (
        median(len(labels[name]) for name in main),
        median(cells[name].count() for name in main),
    )
    for name, column in cells.items():
        if name not in main:
            # A worker with a few votes, or an item that all agree on, may have a label that no other has.
            is_short = column.count() < max(3, len(column) / 2) and not of_items
            agreed = of_items and not series and column.value_counts().iloc[0] > column.count() / 2
            strays += [] if (is_short and not series) or agreed else [name]
        elif name in amounts:
            continue
        elif (len(labels[name]) > 3 * usual + 10 and column.count() <= 2 * usual_count and not of_items) or (
            series
            and name not in series
            and stem(name) == name
            and _is_unrelated(column, cells, sorted(series))
        ):
            strays.append(name)
    return strays


def _is_unrelated(column: Texts, cells: Cells, series: Sequence[str]) -> bool:
    """Whether it holds numbers that match the workers' no more than by chance, as a difficulty would."""
    if not column.dropna().str.fullmatch(NUMBER).all():
        return False
    pairs = pd.concat([pd.DataFrame({"own": column, "other": cells[name]}).dropna() for name in series[:20]])
    chance = (pairs["own"].value_counts(normalize=True) * pairs["other"].value_counts(normalize=True)).sum()
    return bool(len(pairs) and (pairs["own"] == pairs["other"]).mean() - chance < 0.15 * (1 - chance))


def as_patterns(names: Sequence[str], among: Sequence[str]) -> str:
    """A short value for `--columns` that matches just these names."""
    patterns = []
    for pattern, series in grouped(names, stem).items():
        matched = [name for name in among if fnmatchcase(key(name), key(pattern))]
        patterns += [pattern] if len(series) > 1 and set(matched) <= set(names) else series
    return ",".join(pattern.replace(",", "?") for pattern in patterns)


def without_ids(table: FileTable, column: str | None) -> FileTable:
    """The table less its column of ids, and less the columns that an id such as `plot,side` joins."""
    return table.without(column, *(column or "").split(","))
