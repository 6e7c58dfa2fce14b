"""A box for each class: marks typed in place of 1, and a row of boxes for each worker."""

from dataclasses import replace

import pandas as pd

from crowd_pipeline.ingest.answers.choices import ticked
from crowd_pipeline.ingest.layouts import counts
from crowd_pipeline.ingest.layouts.wide_tables import wide
from crowd_pipeline.ingest.layouts.wide_tables.paired_names import Side, sides_of
from crowd_pipeline.ingest.tables import FileTable

_TICKS = [f"{mark}{emoji}" for mark in "✓✔☑✅√" for emoji in ("", "\ufe0f")]
_CROSSES = [*"xX\u00d7✗✘❌☒"]
_MARKS = {*_TICKS, *_CROSSES}


def with_plain_ticks(table: FileTable) -> FileTable:
    """The table with `x` for any mark that chooses a column. Marks that mean yes and no stay as they are."""
    start = table.frame.iloc[:50, :200].to_numpy(object).ravel()
    if not any(isinstance(cell, str) and cell in _MARKS and not cell.isascii() for cell in start):
        return table
    cells = pd.DataFrame({name: table.text(name) for name in table.columns})
    cells = cells.loc[:, (cells.isin(_MARKS) | cells.isna()).all() & cells.notna().any()]
    marked, ticks = cells.notna(), cells.isin(_TICKS)
    if marked.shape[1] < 2:
        return table
    if (marked.sum(axis=1) > 1).mean() > 0.1 and ticks.any(axis=None) and not ticks.equals(marked):
        if (ticks.sum(axis=1) == 1).mean() < 0.9:
            return table
        marked = ticks  # The crosses fill the other boxes.
    plain = cells.mask(marked, "x").where(marked)
    return replace(table, frame=table.frame.assign(**{name: plain[name] for name in plain.columns}))


def are_boxes(table: FileTable) -> bool:
    """Whether most rows tick one of several columns."""
    names = counts.class_columns(table, most=1)
    return len(names) > 1 and bool(counts.as_counts(table, names).sum(axis=1).eq(1).mean() > 0.9)


def paired_boxes(table: FileTable) -> pd.DataFrame:
    """The 0/1 columns with names such as `ann_oak, bob_elm`, if a row may tick several."""
    names = [name for side in sides_of(table.columns)[:1] for own in side.values() for name in own]
    boxes = counts.boxes_among(table, names) if len(names) <= 2000 else pd.DataFrame()
    return boxes if sides_of(boxes.columns) and (boxes.sum(axis=1) > 1).mean() > 0.05 else pd.DataFrame()


def labels_by_worker(table: FileTable) -> tuple[pd.DataFrame, list[str]]:
    """Each worker's labels, if they tick one of their own boxes in a row, and the boxes' columns."""

    def several(side: Side) -> float:
        ticks = pd.concat([boxes[names].sum(axis=1) for names in side.values()])
        return float((ticks[ticks > 0] > 1).mean())

    sides = sorted(sides_of((boxes := paired_boxes(table)).columns), key=several)
    if not sides or not several(sides[0]) < min(0.1, several(sides[1]) / 2):
        return pd.DataFrame(), []
    classes = {worker: wide.of_question(table.columns, worker) for worker in sides[0]}
    boxed = {each for names in classes.values() for name, each in names.items() if name in boxes}
    # One slip in a box must not drop its column, so a class that is a box for any worker is one for all.
    own = {
        worker: counts.whole_numbers(table, [name for name, each in names.items() if each in boxed])
        for worker, names in classes.items()
    }
    labels = {worker: ticked(each.rename(columns=classes[worker])) for worker, each in own.items()}
    return pd.DataFrame(labels), [name for each in own.values() for name in each.columns]
