"""Find the header of a wide table, whose columns have names that we cannot know, or none."""

import re

import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest.columns import ITEM, WORKER, has_any
from crowd_pipeline.ingest.labels.folding import fold, labels_of
from crowd_pipeline.ingest.layouts.wide_tables.pivot_headers import pivot_header
from crowd_pipeline.ingest.tables import FileTable, Source, Texts, keys_of
from crowd_pipeline.ingest.tables.grid import first_row, under_header, without_gaps

FIRST_COLUMN = "(first column)"
"""The name for a first column that has none, as pandas writes its index."""
IDS = (FIRST_COLUMN, *ITEM, "id")


def wide_table(source: Source) -> FileTable:
    """The file's table. Without a header, its columns are numbered from 0.

    Empty rows and columns are kept, as items and workers may be known only by their place.
    """
    cells = source.cells(empty_lines=False)
    if (names := pivot_header(cells)) is not None or (names := _two_row_header(cells)) is not None:
        cells = pd.concat([names.to_frame().T.astype(STRING), cells.loc[names.name :].iloc[1:]])
    body = without_gaps(cells).dropna(axis=1, how="all")
    if body.shape[1] < 2:
        raise InputError("It has no two columns of votes.")
    row = _header_row(body)
    if row is None:
        start = _below_title(cells, body)
        return FileTable(cells.loc[start : body.index[-1]].rename(columns=str), is_text=True)
    first = first_row(body.loc[row:].notna().any())
    cells = cells.fillna({first: pd.Series({row: FIRST_COLUMN}, dtype=STRING)})
    is_inner = cells.loc[[row]].bfill(axis=1).notna().all()
    if (unnamed := is_inner & cells.loc[[row]].isna().all() & cells.loc[row:].notna().any()).any():
        raise InputError(f"Column {first_row(unnamed) + 1} has no name in the header. Name it, or delete it.")
    if has_any(keys_of(cells.loc[[row], first]), ["timestamp"]):  # A form may ask one question of each item.
        names = cells.loc[[row]].iloc[0].dropna()
        again = names[names.duplicated(keep=False)]
        cells.loc[row, again.index] = again + " " + (again.groupby(again).cumcount() + 1).astype(STRING)
    # A matrix that was joined on may have other workers, but its header has no label either.
    own, votes = keys_of(cells.loc[row]), cells.loc[row:][cells.loc[row:, first] != cells.loc[row, first]]
    labels = keys_of(_labels_in(votes.iloc[:2000].drop(columns=first)))
    if "responseid" in own:  # Qualtrics' second row, of wordings, starts no new part.
        labels |= keys_of(cells.loc[row + 1 : row + 1].to_numpy().ravel()) - own
    named = under_header(cells, row, lambda keys: keys == own or len(keys - labels) == len(keys) > 2).frame
    rows = cells.loc[row + 1 : body.index[-1]].index
    return FileTable(named.reindex(rows[rows.isin(named.index) | ~rows.isin(body.index)]), is_text=True)


def numbered_table(source: Source) -> FileTable:
    """Every row under columns that are numbered from 0, less the header `0,1,2` that pandas writes."""
    table = FileTable(without_gaps(source.cells()).rename(columns=str), is_text=True)
    return table.rows(slice(1, None)) if table.frame.iloc[0].fillna("").tolist() == table.columns else table


def is_numbered(table: FileTable) -> bool:
    return table.columns == list(map(str, range(len(table.columns))))


def _two_row_header(cells: pd.DataFrame) -> "Texts | None":
    """Two header rows, such as each worker's name above `tree, sure`, become one: `Ann tree, Ann sure`."""
    if len(cells) < 4:
        return None
    above, below = cells.iloc[0].ffill().astype(STRING), cells.iloc[1].astype(STRING)
    names = (above + " " + below).fillna(below).fillna(above)
    repeat = min(row.dropna().duplicated().sum() for row in (above, below)) > 1 and above.nunique() > 1
    if not (repeat and names.dropna().is_unique) or labels_of(below) & _labels_in(cells.iloc[2:200]):
        return None
    return names.rename(cells.index[1])


def _header_row(body: pd.DataFrame) -> int | None:
    """The first row that is mostly filled, if it names the columns."""
    filled = body.notna().sum(axis=1)
    row = first_row(filled >= min(filled.max(), max(2, filled.max() // 2 + 1)))
    # Where matrices were joined, the header comes again, perhaps with more workers than the first.
    if has_any(keys_of(ids := body.iloc[:, 0].loc[[row]]), IDS):
        row = first_row(body.iloc[:, 0].isin(ids) & (filled >= min(3, filled[row])))
    cells = body.loc[[row]].iloc[0]
    others = body[~body.fillna("").eq(cells.fillna("")).all(axis=1)]
    below = others.loc[row:]
    labels = _labels_in(below.iloc[:, 1:])
    if not labels or not labels.isdisjoint(_labels_in(others.loc[:row])):
        return None
    return row if _are_names(cells, below.iloc[:, 0], labels) else None


def _are_names(cells: Texts, first_column: Texts, labels: set[str]) -> bool:
    """Whether a row's cells name the columns, as opposed to being more of what the rows below vote."""
    if has_any(keys_of(cells.iloc[:1]), (*IDS, *WORKER, "timestamp", "start_date")):
        return True
    if cells.str.fullmatch(r"\[?-?\d+(?:(?:, ?| )-?\d+){2,}\]?").any():  # An item's votes, as `[4, 5, 4]`.
        return False
    if _heads_scale(cells, labels):
        return True
    if pd.isna(cells.iloc[0]) and cells.is_unique and first_column.nunique() == len(first_column):
        return True
    if cells.iloc[:1].dropna().map(fold).isin(labels_of(first_column)).any():
        # pandas numbers the columns from 0, and some of those numbers are classes too.
        return cells.tolist() == list(map(str, range(len(cells)))) and cells.iloc[-1] not in labels
    names = cells.iloc[1:].dropna()
    new = ~names.map(fold).isin(labels)
    counts_up = names.tolist() == list(map(str, range(1, len(cells))))
    numbered = names[names.str.isdigit()].tolist()  # The workers may follow other columns.
    counts_up |= len(numbered) > 4 and numbered == list(map(str, range(1, len(numbered) + 1)))
    return bool(new.any() and (counts_up or new.mean() > 0.75) and names.nunique() > len(names) / 2)


def _heads_scale(cells: Texts, labels: set[str]) -> bool:
    """Whether a name and then 1, 2, 3, 4 or -1, 0, 1 heads the counts of a scale's points."""
    typed = cells.iloc[1:].dropna().str.replace("\u2212", "-")
    points = pd.to_numeric(typed, errors="coerce").dropna()
    steps = set(points.diff().iloc[1:])
    if len(points) < 3 or not (min(steps) > 0 or max(steps) < 0):
        return False
    if points.min() < 0:  # No count is.
        return not any(label.startswith(("-", "\u2212")) for label in labels)
    is_scale = len(points) > 3 and steps in ({1}, {-1}) and points.min() in (0, 1)
    return is_scale and bool(re.fullmatch(r"\D+", str(cells.iloc[0])))


def _below_title(cells: pd.DataFrame, body: pd.DataFrame) -> int:
    """The first row of a matrix with no header. A title is a lone phrase that no other row has."""
    start = first_row(body.iloc[:, 1:].notna().any(axis=1))
    title = body.loc[: start - 1].iloc[:, 0]
    is_title = title.str.contains(r"[ =:]") & ~title.map(fold).isin(_labels_in(body.loc[start:]))
    return start if len(title) and is_title.all() else int(cells.index[0])


def _labels_in(cells: pd.DataFrame) -> set[str]:
    return labels_of(*(column for _, column in cells.items()))
