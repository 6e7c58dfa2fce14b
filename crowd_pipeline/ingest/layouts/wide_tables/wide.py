"""What the wide layouts share: their ids, their extra rows, and how cells become votes."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.answers.agreement import closeness, crossed_columns
from crowd_pipeline.ingest.answers.file_answers import varies
from crowd_pipeline.ingest.answers.markers import is_missing
from crowd_pipeline.ingest.answers.questions import stem
from crowd_pipeline.ingest.columns import ABOUT_THE_VOTE, names_ids
from crowd_pipeline.ingest.labels.folding import fold, labels_of, whole_number
from crowd_pipeline.ingest.labels.spelling import respell
from crowd_pipeline.ingest.layouts.wide_tables.amount_columns import amount_columns
from crowd_pipeline.ingest.layouts.wide_tables.headers import FIRST_COLUMN, IDS
from crowd_pipeline.ingest.reading import Reading, Unclear
from crowd_pipeline.ingest.tables import NUMBER, FileTable, Texts, are_numbers, grouped, key, to_text

ROW_NUMBER = "row number, from 0"
COLUMN_NAMES = "the columns' names"

_SUMMARY = re.compile(
    r"(?<![a-z])(?:gold(?:en|standard)?|truth|gt|majority|maj|mv|plurality|consensus|aggre(?:gated?)?|"
    r"adjudicat(?:ed|ion)|reconcil(?:ed|iation)|harmoni[sz]ed|reference|mace|"
    r"final|expected|resolved|(?:dis)?agree(?:ment|d)?|entropy|average|avg|median|std|notes?|"
    r"comments?|remarks?|commentaires?|comentarios?|kommentare?|bemerkung(?:en)?|v[eé]rit[eé]|verdad|"
    r"wahrheit|mehrheit|majorit[eé]|mayor[ií]a)(?![a-z])"
    r"|^(?:hard|soft|best|worse|worst|orig|original|source|dataset)[_ ]label"
    r"|[(_ ]mean\)?$|^pred(?:icted|iction)?(?![a-z])"
    r"|^(?:mean|mode|split|partition|fold|batch|total|sum)(?![a-z])|^(?:n|num)_(?:votes|raters|annotat|labels)"
)
TOTALS = ("total", "totals", "grandtotal")
_STATISTIC = re.compile(r"mean|average|avg|sd|std|stdev|icc|accuracy|count|.*(?:kappa|alpha|agreement)")
BREAK = r"[\s_.:/\[\]-](?:[\s_.:/\[\]]|-(?!\d))*"
"""What parts a question from the rest of a column's name. The minus of `tone.-1` is no part of it."""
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
            cause = f"No column matches {pattern!r}. The columns are {some(table.columns, 40)}."
            raise Unclear(cause, {"columns": None})
        found.update(names)
    return [name for name in table.columns if name in found]


def row_ids(table: FileTable, asked: str | None, votes: Iterable[str] = ()) -> tuple[Texts, str]:
    """The items of a table with a row for each, and where they came from. `votes` are columns of votes."""
    column = table.require(asked) if asked else table.find(*IDS) or _unnamed_ids(table, set(votes))
    if column and not asked and column in _index_columns(table):
        ids, own = row_ids(table.without(column), None, votes)
        if (
            own != ROW_NUMBER
            and ids.is_unique
            and ids.str.count(r"\s|\.\d+$").median() < 2 - are_numbers(ids)
        ):
            return ids, own  # Prose and measurements are unique too, but are no ids.
    return (table.text(column), column) if column else (row_numbers(table.frame), ROW_NUMBER)


def _index_columns(table: FileTable) -> list[str]:
    """The row numbers that R and pandas write, under no name or the one they get when read back."""
    names = [name for name in table.columns[:2] if name in (FIRST_COLUMN, "Unnamed: 0", "...1", "X")]
    return [name for name in names if (own := table.text(name)).is_unique and own.str.isdigit().all()]


def is_numbering(table: FileTable, name: str) -> bool:
    """Whether the column counts 1, 2, 3 and starts again, as an item's parts do."""
    if stem(name) != name:  # It is one of a series, such as the workers.
        return False
    numbers = pd.to_numeric(table.text(name).iloc[:200], errors="coerce").astype(float)
    if len(numbers) < 12 or numbers.hasnans or numbers.nunique() < 3:
        return False
    steps = numbers.diff().eq(1)
    return bool(steps.mean() > 0.5 and (steps | numbers.eq(numbers.min())).iloc[1:].all())


def row_numbers(frame: pd.DataFrame) -> Texts:
    return pd.Series(range(len(frame)), index=frame.index).astype(STRING)


def _unnamed_ids(table: FileTable, votes: set[str]) -> str | None:
    """A column like `photo_id`, else one that describes the rows: the first, or any beside known votes."""
    others = [name for name in table.columns if name not in votes and (votes or names_ids(name))]
    cells = {name: table.text(name) for name in others}
    # One row in ten may lack its id, and is then set aside.
    unique = [name for name, own in cells.items() if own.nunique() == own.count() >= 0.9 * len(own) - 1]
    if ids := next(filter(names_ids, unique), None):
        return ids
    first = [name for name in table.columns[:1] if name not in votes]
    words = [name for name in unique if not table.text(name).str.fullmatch(NUMBER).all()]
    return next(iter(describing_columns(table, [*first, *words])), None)


def describing_columns(table: FileTable, names: Iterable[str], of_items: bool = False) -> list[str]:
    """Those that hold ids or text: a different value in nearly every row, and few that other columns use."""
    suspects = {}
    for name in names:
        own = table.text(name).dropna()
        is_varied = own.is_unique or own.nunique() > max(10, len(own) / 2)
        if is_varied and len(own) >= max(2, len(table.frame) / 2):
            suspects[name] = own.iloc[:2000].tolist()
    if not suspects:
        return []
    start = table.head(2000)
    users = Counter(label for name in table.columns for label in labels_of(start.text(name)))
    shared = {name: sum(users[fold(cell)] > 1 for cell in own) / len(own) for name, own in suspects.items()}
    found = [name for name in shared if shared[name] < 0.5]
    amounts = amount_columns(table, table.columns, of_items) if found else set()
    return [name for name in found if name not in amounts]


def namesakes(rest: FileTable, items: Texts) -> list[str]:
    """Where most items have one row, the columns which show that rows with one id are different things."""
    if items.nunique() < 0.6 * items.count() or not (twice := items.duplicated(keep=False)).any():
        return []
    return [name for name in item_columns(rest) if varies(rest.text(name)[twice], items[twice])]


def item_columns(rest: FileTable) -> list[str]:
    """The columns beside the labels that may describe the item, as opposed to one vote on it."""
    names = [name for name in rest.columns if not (ABOUT_THE_VOTE.search(name) or is_summary(name))]
    ids = [name for name in names if name == FIRST_COLUMN or names_ids(name)]
    return [name for name in names if not (name in ids and rest.text(name).is_unique)]


def without_total(table: FileTable) -> FileTable:
    """The table less any last rows that are called Total, Mean or the like, and hold only numbers."""
    last = to_text(table.frame.iloc[-1].astype(object)).dropna() if len(table.frame) > 2 else pd.Series()
    if not len(last) or not last.iloc[1:].str.fullmatch(r"-?[\d.,]+ ?%?").all():
        return table
    name, numbers = key(last.iloc[0]).rstrip(":"), last.iloc[1:]
    above = labels_of(*map(table.head(min(200, len(table.frame) // 2)).text, numbers.index[:20]))
    is_under_words = bool(above) and not any(re.search(r"\d", label) for label in above)
    is_named = bool(_STATISTIC.fullmatch(name)) or (is_under_words and name in map(key, above))
    # `mean` may be a word that was rated, and 2.5 a rating, so no one sign is enough.
    is_statistic = is_named + is_under_words + bool(numbers.str.contains(r"[.,]\d*[1-9]|%").any()) > 1
    is_total = name in TOTALS or is_statistic or (name.isalpha() and _adds_up(table, numbers))
    return without_total(table.head(-1)) if is_total else table


def _adds_up(table: FileTable, last: Texts) -> bool:
    """Whether the last row has the sums of its columns, as the `All` of pandas' margins does."""
    sums = (pd.to_numeric(table.text(name).iloc[:-1], errors="coerce").sum() for name in last.index)
    is_long = len(table.frame) > 4 and len(last) > 1
    return is_long and all(whole_number(cell) == f"{own:.0f}" for cell, own in zip(last, sums, strict=True))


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


def of_question(names: Iterable[str], question: str) -> dict[str, str]:
    """The columns whose names start or end with the question, each with the rest of its name."""
    asked = re.escape(question)
    in_brackets = rf"{asked}\s*\((.+)\)|(.+?)\s*\({asked}\)"
    pattern = re.compile(rf"(?is){in_brackets}|{asked}{BREAK}(.+?)\]?|(.+?){BREAK}{asked}\]?")
    rests = {name: "".join(found.groups("")) for name in names if (found := pattern.fullmatch(name))}
    uses = Counter(rests.values())  # Two columns must not become one class or one worker.
    return {name: rest if uses[rest] == 1 else name for name, rest in rests.items()}


def stacked(table: FileTable, columns: Mapping[str, str], reading: Reading) -> pd.DataFrame:
    """`place` (the row's), `name` (the column's) and `label` for each cell that holds a vote, row by row."""
    if not table.columns:
        raise InputError(
            "Its columns only name its rows or describe its respondents, so none holds votes. If one does, "
            "name it with --columns."
        )
    if not columns or table.frame.empty:
        fix = "--columns" if reading.format else "--label"
        raise InputError(
            f"None of {some(table.columns, 20)} looks like a column of votes. Name it with {fix}."
        )
    # An empty cell is not a row to account for: nobody was asked.
    filled = [table.text(name).reset_index(drop=True).dropna() for name in columns]
    labels = pd.concat(filled)
    labels = respell(labels, {label: whole_number(label) for label in labels.unique()})
    names = pd.array(list(columns.values()), dtype=STRING).repeat([len(cells) for cells in filled])
    cells = pd.DataFrame({"place": labels.index, "name": names, "label": labels.array})
    cells = cells[~is_missing(cells["label"], reading.missing)]
    return cells.sort_values("place", kind="stable", ignore_index=True)


def require_shared_labels(cells: pd.DataFrame, item: str, reading: Reading) -> None:
    """Refuse `stacked` cells of which no two columns have a label in common, unless an `item`'s are close."""
    used = cells[["name", "label"]].drop_duplicates()
    if not used["label"].is_unique or used["name"].nunique() < 2:
        return
    if not (are_numbers(used["label"]) and closeness(cells[item], cells["label"]) > 0.1):
        names = some(used["name"].unique())
        raise InputError(
            f"The columns {names} share no label, so they are no votes."
            if reading.format
            else f"It has no column 'label', and {names} share no label, as columns of votes would. "
            "Name the column of labels with --label, and any others with --item and --worker."
        )


def refuse_vote_rows(table: FileTable) -> None:
    if pair := crossed_columns(table.frame):
        raise InputError(
            f"Its columns {some(pair)} look like items and workers, with one vote in each row. "
            "Name the columns with --item, --worker and --label. Without a header, they count from 0."
        )


def as_patterns(names: Sequence[str], among: Sequence[str]) -> str:
    """A short value for `--columns` that matches just these names."""
    patterns = []
    for pattern, series in grouped(names, stem).items():
        matched = [name for name in among if fnmatchcase(key(name), key(pattern))]
        patterns += [pattern] if len(series) > 1 and set(matched) <= set(names) else series
    return ",".join(pattern.replace(",", "?") for pattern in patterns)


def without_ids(table: FileTable, column: str | None) -> FileTable:
    """The table less its column of ids, and less the columns that an id such as `plot,side` joins."""
    return table.without(column, *(column or "").split(","), *_index_columns(table))
