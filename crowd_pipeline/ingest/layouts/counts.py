"""A column for each class: how many voted for it or, beside a worker, whether they did."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.answers import nested, packed
from crowd_pipeline.ingest.answers.file_answers import FileAnswers
from crowd_pipeline.ingest.answers.questions import several_questions
from crowd_pipeline.ingest.columns import ITEM, LABEL, names_ids, names_truth
from crowd_pipeline.ingest.labels.folding import whole_number
from crowd_pipeline.ingest.layouts.wide_tables import wide
from crowd_pipeline.ingest.layouts.wide_tables.paired_names import sides_of
from crowd_pipeline.ingest.reading import Reading
from crowd_pipeline.ingest.tables import NUMBER, FileTable, Texts, are_numbers, key, to_text
from crowd_pipeline.ingest.tables.grid import first_row

MAX_VOTES = 50_000_000
NAMES_COUNTS = re.compile(r"(?i)count|dist")
_TALLY = r"(\w(?:[\w -]*\w)?)(?:[:=] ?| ?\()(\d+)\)?"
_COUNTED = re.compile(r"(?i)^(?:votes|counts?)[_ .]|[_ .](?:votes?|counts?)$")
OUT_OF = re.compile(
    r"(?i)(?P<counted>(?:n|num|number of .*?(?:who|that) \w+)[ _])?(?P<name>.+?)"
    r"[ _(]+(?:(?:out[ _])?of[ _]|/ ?)(?P<total>[1-9]\d{0,5})\)?"
)
"""A count whose total stands in its name, as in `spam votes (out of 7)`."""
_SIZES = ("0", "size", "freq", "frequency")
_TOTAL = re.compile(
    r"(?:n|num|total)?(?:n|total|sum|count|votes?|raters|annotators|annotations|workers|responses|ratings)"
)


def read(table: FileTable, reading: Reading) -> FileAnswers:
    """Each count becomes that many votes with no worker."""
    named = wide.matching_columns(table, reading.columns) if reading.columns else None
    items, item_key = wide.row_ids(table, reading.item, named or class_columns(table))
    if item_key != wide.ROW_NUMBER:
        table = wide.without_units(table, item_key)
        items = table.text(item_key)
    rest = wide.without_ids(table, item_key)
    classes = None
    if columns := label_and_count(table, reading):
        classes, counts = table.text(columns[0]), whole_numbers(rest, columns[1:])
    elif reading.label:
        columns = [table.require(reading.label)]
        spread = _spread(table.frame[columns[0]])
        counts = as_counts(spread, spread.columns)
    else:
        columns = named or class_columns(rest, reading.question)
        if not named and not reading.question:
            _refuse_several_questions(rest, columns)
        counts = _of_total(rest, columns) if len(columns) == 1 else as_counts(rest, columns, reading.question)
    if item_key == wide.ROW_NUMBER and not reading.format and counts.sum(axis=1).max() == 1:
        wide.refuse_vote_rows(rest.without(*columns))
    if (total := counts.to_numpy().sum()) > MAX_VOTES:
        raise InputError(f"Its counts add up to {total:,.0f} votes, and the limit is {MAX_VOTES:,}.")
    cell = np.repeat(np.arange(counts.size), counts.to_numpy(np.int64).ravel())
    place, column = np.divmod(cell, counts.shape[1])
    labels = pd.array(list(counts.columns), dtype=STRING)[column] if classes is None else classes.array[place]
    inputs = rest.without(*columns).frame.iloc[place]
    rows = pd.DataFrame({"item": items.array[place], "label": labels}, index=inputs.index)
    roles = {item_key: "item"} | dict.fromkeys(columns, "counts")
    unread = [] if named or reading.label or reading.question else class_columns(rest.without(*columns))
    note = f"These columns were not read as counts: {some(unread, 20)}. --columns chooses the columns."
    notes = [note] if unread and are_named_as_counts(columns) else []
    return FileAnswers(rows, item_key, reading.question, inputs, roles=roles, notes=notes)


def _refuse_several_questions(table: FileTable, columns: list[str]) -> None:
    """`tone_good, tone_bad, plot_good, plot_bad` count the same voters twice. `very_good, ...` do not."""
    for side in sides_of(columns):
        totals = pd.DataFrame({part: whole_numbers(table, names).sum(axis=1) for part, names in side.items()})
        if len(totals) >= 12 and totals.eq(totals.max(axis=1), axis=0).all(axis=1).mean() > 0.7:
            raise several_questions(list(side))


def label_and_count(table: FileTable, reading: Reading) -> list[str]:
    """The last two columns of a table like `item, label, count`, with a row for each class of an item."""
    item, label = table.find(reading.item, *ITEM, "id"), table.find(reading.label, *LABEL)
    others = table.without(item, label).columns
    # pandas calls a `size()` 0, and a `count()` after whichever column it counted.
    is_lone = len(others) == 1 and (reading.format == "counts" or whole_number(key(others[0])) in _SIZES)
    count = others[0] if is_lone else next(filter(is_total, table.columns), None)
    if not (item and label and count) or count == label or not are_numbers(table.text(count)):
        return []
    pairs = pd.DataFrame({"item": table.text(item), "label": table.text(label)})
    return [] if pairs["item"].is_unique or pairs.duplicated().any() else [label, count]


def class_columns(table: FileTable, question: str | None = None, most: float = np.inf) -> list[str]:
    """The columns of whole numbers from 0 to `most` that are no id, total or label."""
    # Alone, `agree` sums up the votes. Beside `disagree`, it is a class.
    stances = [name for name in table.columns if re.search(r"(?i)agree(?![a-z])", name)]
    are_both = len({"disagree" in name.lower() for name in stances}) > 1
    stances = [name for name in stances if are_both or OUT_OF.fullmatch(name)]
    names = [
        name
        for name in (wide.of_question(table.columns, question) if question else table.columns)
        if not (names_ids(name) or names_truth(name) or (wide.is_summary(name) and name not in stances))
        and (key(name) == "n" or not is_total(name))
        and key(name) not in ("item", "task", "(firstcolumn)", "unnamed:0")
    ]
    # Where several are named as counts, as `votes_no` is, the others describe the item.
    counted = list(filter(_COUNTED.search, names))
    names = counted if are_named_as_counts(counted) and most > 1 else names
    # Most columns show in their first cells that they are something else.
    start = table.frame[names].iloc[:3].to_numpy(object).T
    names = [name for name, cells in zip(names, start, strict=True) if any(map(_may_be_count, cells))]
    names = [name for name in names if not wide.is_numbering(table, name)]
    counts = pd.DataFrame({name: cell_counts(table, name) for name in names})
    # A slip in one cell must not drop a class in silence. The column stays, and `as_counts` names the cell.
    are_whole = counts.isna().sum() <= [table.text(name).count() / 4 for name in names]
    counts = counts.loc[:, are_whole & ~counts.gt(most).any()]
    # `N` may be the class "no" or "neutral". If it is the total, no class ever has more votes.
    for name in [name for name in counts.columns if key(name) == "n"]:
        classes, stated = counts.drop(columns=name), counts[name].where(table.text(name).notna())
        counts = counts if classes.gt(stated, axis=0).any().mean() > 0.5 else classes
    years = [name for name in counts.columns if counts[name].between(1900, 2100).mean() > 0.9]
    if counts.shape[1] - len(years) > 1 and counts.sum(axis=1).nunique() > 1:
        counts = counts.drop(columns=years)
    # Other numbers, such as a length, are never 0. Without them the counts add up evenly, or to one of them.
    never_zero = [name for name in counts.columns if counts[name].min() > 0]
    totals = counts.sum(axis=1)
    for others in (never_zero, *([name] for name in never_zero)) if len(counts) > 3 else ():
        if counts.shape[1] - len(others) > 1:
            without = totals - counts[others].sum(axis=1)
            is_even = without.nunique() == 1 and (totals.nunique() > 1 or len(counts) >= 12)
            if is_even or any(
                map(without.equals, [*_stated_totals(table), *(counts[name] for name in others)])
            ):
                return list(counts.columns.drop(others))
    return list(counts.columns)


def boxes_among(table: FileTable, names: Iterable[str]) -> pd.DataFrame:
    """Those of the columns that hold only 0 and 1, as numbers."""
    numbers = {
        name: cell_counts(table, name) for name in names if cell_counts(table.head(20), name).le(1).all()
    }
    return pd.DataFrame({name: own for name, own in numbers.items() if own.le(1).all()})


def as_counts(table: FileTable, columns: Sequence[str], question: str | None = None) -> pd.DataFrame:
    """The columns as numbers, under the names of their classes."""
    if len(columns) < 2:
        raise InputError(f"It has no two columns of counts. Its columns are {some(table.columns, 20)}.")
    counts = whole_numbers(table, columns)
    if question:
        return counts.rename(columns=wide.of_question(columns, question))
    return counts.set_axis(_without_shared_words(columns), axis=1)


def look_like_counts(table: FileTable, columns: Sequence[str]) -> bool:
    """Whether the columns share out a total. Workers' columns rise and fall together instead."""
    if len(columns) < 2 or len(table.frame) < 4 or cell_counts(table, columns[0]).isna().mean() > 0.25:
        return False
    counts = pd.DataFrame({name: cell_counts(table, name) for name in columns}).dropna()
    if len(counts) < 0.75 * len(table.frame) or (spread := counts.var().sum()) == 0:
        return False
    # A mark for no vote, such as 999, also keeps the total steady.
    if (usual := np.median(counts)) > 10 and np.mean(counts.to_numpy() == usual) > 0.5:
        return False
    totals, filled = counts.sum(axis=1), counts.gt(0).sum(axis=1)
    # So does 0. Each item then has as many filled cells, while the number of classes with votes would vary.
    is_sparse = len(counts) >= 20 and 2 <= filled.median() <= len(columns) / 2
    if is_sparse and filled.var() < 0.1 * min(totals.var(), 1):
        return False
    # The variance of a sum of independent columns is the sum of theirs. A few rows can miss that by chance.
    most = 0.5 if len(counts) >= 12 else 0.2 if len(counts) >= 6 else 0
    # Workers who share out the items also make each other's cells empty, so gaps call for an exact total.
    most *= not any(table.text(name).hasnans for name in columns)
    # Workers' ratings may have a column of totals too, but their sum varies more, as they rise together.
    return bool(totals.var() <= (1.2 if any(map(totals.equals, _stated_totals(table))) else most) * spread)


def tally_columns(table: FileTable) -> list[str]:
    """Any columns that count votes beside a label. One-hot features have a steady total too, but no 2."""
    names = class_columns(table)[:100]
    return names if look_like_counts(table, names) and as_counts(table, names).to_numpy().max() > 1 else []


def are_named_as_counts(names: Sequence[str]) -> bool:
    if len(names) == 1 and (stated := OUT_OF.fullmatch(names[0])):  # `score (out of 10)` is no count.
        return bool(stated["counted"] or re.search(r"(?i)vote|count|yes|agree|raters", stated["name"]))
    return len(names) > 2 and all(map(_COUNTED.search, names))


def share_columns(table: FileTable, labels: Texts) -> list[str]:
    """Any column such as `yes_votes` whose share of a total decides between two labels."""
    names = list(filter(_COUNTED.search, class_columns(table)))
    if len(names) != 1 or labels.nunique() != 2 or len(labels) < 12:
        return []
    with suppress(InputError):
        counts = _of_total(table, names)
        shares = (counts.iloc[:, 0] / counts.sum(axis=1)).groupby(labels.to_numpy())
        return names if shares.min().max() >= shares.max().min() else []
    return []


def _of_total(table: FileTable, columns: Sequence[str]) -> pd.DataFrame:
    """One class's count, and the rest of a total as the votes against it."""
    counts, name = whole_numbers(table, [*columns, *filter(is_total, table.columns)][:2]), columns[0]
    if stated := OUT_OF.fullmatch(name):
        counts, name = counts[[name]].assign(total=int(stated["total"])), stated["name"]
    if counts.shape[1] < 2 or (counts.iloc[:, 0] > counts.iloc[:, 1]).any():
        return as_counts(table, columns)
    name, (own, total) = _COUNTED.sub("", name), counts.to_numpy().T
    return pd.DataFrame({name: own, "no" if key(name) == "yes" else f"not {name}": total - own}, counts.index)


def cells_are_counts(cells: "pd.Series[Any]") -> bool:
    """Whether the cells hold a number for each class, by the column's name or by their steady total."""
    cells = as_objects(cells.iloc[:500])
    if not packed.holds_lists(cells) or packed.holds_objects(cells) or packed.is_keyed_by_class(cells):
        return False
    spread = _spread(cells)
    if NAMES_COUNTS.search(str(cells.name)):
        return True
    # An object leaves out the classes that got no vote.
    filled = FileTable(spread.frame.where(spread.frame.notna(), 0))
    if len(filled.frame) < 12 or not look_like_counts(filled, filled.columns):
        return False
    totals = pd.DataFrame({name: cell_counts(filled, name) for name in filled.columns}).sum(axis=1)
    return bool(totals.std() < 0.15 * totals.mean())


def look_like_shares(table: FileTable, columns: Sequence[str]) -> bool:
    """Whether the columns hold fractions that add up to 1, as soft labels do."""
    start = table.head(100)
    if len(columns) < 2 or not start.text(columns[0]).dropna().str.fullmatch(NUMBER).all():
        return False
    shares = pd.DataFrame({name: pd.to_numeric(start.text(name), errors="coerce") for name in columns})
    return bool((shares % 1 > 0).any(axis=None) and np.allclose(shares.sum(axis=1), 1, atol=0.03))


def whole_numbers(table: FileTable, columns: Sequence[str]) -> pd.DataFrame:
    """The columns as counts. Raises at the first cell that is none."""
    counts = pd.DataFrame({name: cell_counts(table, table.require(name)) for name in columns})
    for name in counts.columns[counts.isna().any()]:
        row = first_row(counts[name].isna())
        raise InputError(
            f"Column {name!r} has {table.text(name)[row]!r} in row {row}, which is no count of votes. "
            "Give whole numbers: multiply shares by the number of voters."
        )
    return counts


def _stated_totals(table: FileTable) -> list["pd.Series[float]"]:
    return [cell_counts(table, name) for name in table.columns if is_total(name)]


def is_total(name: str) -> bool:
    return bool(_TOTAL.fullmatch(key(name)))


def _may_be_count(cell: object) -> bool:
    return not isinstance(cell, str) or bool(re.fullmatch(r"(?i)[\d.,e+]*|true|false|x", cell.strip()))


def cell_counts(table: FileTable, name: str) -> "pd.Series[float]":
    """A column's counts, where an empty cell is 0 and anything else is missing."""
    codes, typed = table.text(name).fillna("0").factorize()
    spelt = pd.Series(typed).str.normalize("NFKC").str.lower().str.replace(r",0$", "", regex=True)
    spelt = spelt.replace({"true": "1", "false": "0"})
    if {*spelt} == {"0", "x"}:  # A cross among empty cells is a tick.
        spelt = spelt.replace("x", "1")
    values = pd.to_numeric(spelt, errors="coerce").astype(float)
    whole = values.where((values >= 0) & (values % 1 == 0) & (values < 2**53))
    return pd.Series(whole.to_numpy()[codes], index=table.frame.index)


def _spread(cells: "pd.Series[Any]") -> FileTable:
    """A column for each class, from `{"oak": 2, "elm": 1}`, or from `[2, 1]` for the classes 0 and 1."""
    parsed = map(packed.parsed, as_objects(cells))
    values = [each if isinstance(each, dict) else dict(enumerate(packed.as_list(each))) for each in parsed]
    return FileTable(nested.as_columns(values, cells.index))


def as_objects(cells: "pd.Series[Any]") -> "pd.Series[Any]":
    """The cells, with text such as `oak:2, elm:1` or `oak (2); elm (1)` made objects."""
    start = to_text(cells.iloc[:500]).dropna().tolist()
    are_tallies = all(re.fullmatch(rf"{_TALLY}(?:[;,|] ?{_TALLY})*", cell) for cell in start)
    if not (are_tallies and any(re.findall(_TALLY, cell)[1:] for cell in start)):
        return cells
    return cells.astype(object).map(lambda cell: dict(re.findall(_TALLY, cell)), na_action="ignore")


def _without_shared_words(names: Sequence[str]) -> list[str]:
    """`oak, elm` for `tree.oak, tree.elm`, or for `oak_votes, elm_votes`."""
    shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
    start = re.sub(r"[^._:]*$", "", "".join(letters[0] for letters in shared))
    counted = all(re.search(r"[_ .](?:votes?|counts?)$", name) for name in names)
    short = [name.removeprefix(start).strip() for name in names]
    short = [re.sub(r"[_ .][a-z]+$", "", name) for name in short] if counted else short
    return short if all(short) and len(set(short)) == len(short) else list(names)
