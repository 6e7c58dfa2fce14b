"""A matrix with a row for each item and a column for each worker, with or without a header and ids."""

import numpy as np
import pandas as pd

from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest.columns import ITEM, names_truth
from crowd_pipeline.ingest.labels import fold, whole_number
from crowd_pipeline.ingest.readers.answers import Answers
from crowd_pipeline.ingest.reading import Reading
from crowd_pipeline.ingest.spelling import respell
from crowd_pipeline.ingest.tables import Source, Table, key, to_text
from crowd_pipeline.ingest.tables.cells import Texts
from crowd_pipeline.ingest.tables.grid import under_header, without_gaps

_INDEX = "(first column)"


def read(source: Source, reading: Reading) -> Answers:
    table = source.records or _table(source.cells())
    cells = {name: table.text(name) for name in table.columns}
    others = [name for name in cells if _describes_items(name, cells)]
    if reading.item:
        item_key: str | None = table.require(reading.item)
    else:
        first = table.columns[0] if table.columns else None
        item_key = table.find(_INDEX, *ITEM, "id") or (first if first in others else None)
    voters = [name for name in cells if name != item_key and name not in others and not names_truth(name)]
    if not voters or table.frame.empty:
        raise InputError(
            "It has no column of votes. A matrix has a row for each item and a column for each worker."
        )
    ids = (
        cells[item_key] if item_key else to_text(pd.Series(range(len(table.frame)), index=table.frame.index))
    )

    labels = pd.concat([cells[name] for name in voters])
    worker = pd.array(voters, dtype="str").repeat(len(ids))
    labels = respell(labels, {label: whole_number(label) for label in labels.dropna().unique()})
    # An empty cell is not a row to account for: nobody was asked.
    cast = (labels.notna() & (labels != _no_vote(labels, reading))).to_numpy()
    position = np.tile(np.arange(len(ids)), len(voters))[cast]
    rows = pd.DataFrame({"item": ids.array[position], "worker": worker[cast], "label": labels.array[cast]})
    order = np.argsort(position, kind="stable")
    inputs = table.frame[others].iloc[position[order]]
    return Answers(rows.iloc[order].set_axis(inputs.index), item_key or "row number, from 0", None, inputs)


def _table(cells: pd.DataFrame) -> Table:
    filled = cells.notna()
    if not filled.any(axis=None):
        raise InputError("It holds no rows. Save or export it again.")
    row = _header_row(without_gaps(cells))
    if row is None:
        # Rows and columns are known by their place alone, so the empty ones among them count too.
        any_cell = filled.any(axis=1)
        return Table(cells.loc[any_cell.idxmax() : any_cell[::-1].idxmax()].rename(columns=str))
    names = {key(name) for name in cells.loc[row].dropna()}
    first = filled.loc[row:].any().idxmax()
    if not filled.loc[row, first]:
        cells.loc[row, first] = _INDEX
        # A row of votes can equal a header of numbers, but not one that has this name in it.
        names.add(key(_INDEX))
    return under_header(cells, row, names.__eq__)


def _header_row(cells: pd.DataFrame) -> int | None:
    """The first full row, if its cells are distinct and are not the labels that the rows below it use."""
    cells = cells.dropna(axis=1, how="all")
    full = cells.iloc[:, 1:].notna().all(axis=1)
    if not full.any():
        return None
    row = int(full.idxmax())
    names = cells.loc[row].iloc[1:]
    below = cells.loc[row + 1 :].iloc[:, 1:]
    below = below[~below.eq(names).all(axis=1)] if len(names) > 1 else below
    labels = {fold(label) for name in below for label in below[name].dropna().unique()}
    new = ~names.map(fold).isin(labels)
    # pandas numbers the columns from 0, and some of those numbers are classes too.
    numbered = cells.loc[row].dropna().tolist() == [str(number) for number in range(cells.loc[row].count())]
    is_numbered_header = numbered and row == cells.index[0] and (new.any() or pd.isna(cells.loc[row].iloc[0]))
    return row if is_numbered_header or (new.mean() > 0.5 and (names.is_unique or new.all())) else None


def _describes_items(name: str, cells: dict[str, Texts]) -> bool:
    """Whether a column holds ids or text: a different value in nearly every row, and few that others use."""
    own = cells[name].dropna()
    if len(own) < max(2, len(cells[name]) / 2) or own.nunique() <= len(own) / 2:
        return False
    elsewhere = (
        pd.concat([own[:0], *(column for other, column in cells.items() if other != name)]).dropna().unique()
    )
    return bool(own.map(fold).isin([fold(value) for value in elsewhere]).mean() < 0.5)


def _no_vote(labels: Texts, reading: Reading) -> str:
    if reading.missing is not None:
        return whole_number(reading.missing)
    distinct = set(labels.dropna().unique())
    if not labels.hasnans and (markers := distinct & {"-1", "NA", "nan", "NaN"}) and distinct != {"-1", "1"}:
        raise InputError(
            f"No cell is empty, so {min(markers)} could be a class or mean no vote. "
            f"Give --missing={min(markers)} if it means no vote, or --missing='' if it is a class."
        )
    return ""
