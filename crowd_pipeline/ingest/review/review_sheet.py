"""The sheet that an expert fills in, and that comes back as gold."""

import io
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest.tables import key
from crowd_pipeline.ingest.tables.cells import verbatim
from crowd_pipeline.ingest.writers.table_writer import check_output, write_whole
from crowd_pipeline.ingest.writers.workbook_writer import add_sheet, workbook

SUGGESTED = "suggested"
"""The column that shows our own label."""
UNSOLVABLE = "(unsolvable)"
"""What an expert chooses for an item that has no right class."""
CLASSES_SHEET = "classes"
ORIGINAL_SHEET = "original"
"""A hidden copy of the rows, which shows later what was typed over."""

_MAX_SHOWN_CHARACTERS = 5000
_PROMPT = (
    "Choose the right class, even where it is the suggested one. Work from the top, and stop anywhere. "
    f"Choose {UNSOLVABLE} if no class fits."
)
_FREE_PROMPT = (
    "Type the right answer, even where it is the suggested one: tags as a|b, or [] for none; a pair as left, "
    f"right or tie. Work from the top, and stop anywhere. Type {UNSOLVABLE} if there is no right answer."
)


def names_review_sheet(columns: Iterable[str]) -> bool:
    """Whether these are a review sheet's columns, of which an expert may have deleted some."""
    keys = set(map(key, columns))
    return SUGGESTED in keys or {"sample", "rank", "dataset"} <= keys


def check_review_output(path: Path) -> None:
    if path.suffix.lower() != ".xlsx":
        raise InputError(f"A review sheet is a spreadsheet, so {path.name} must end in .xlsx.")
    check_output(path)


def write_review_sheet(
    review: pd.DataFrame, classes: Iterable[object], path: Path, stamp: str | None = None
) -> None:
    """Write the review queue as xlsx, with an empty `label` column that offers the classes.

    The queue's own label is shown as `suggested`. Any further columns, such as the item's text, are kept.
    `stamp` says which dataset the sheet is of. Without `classes`, any answer can be typed.
    """
    check_review_output(path)
    shown = review.drop(columns=["rank", "expected_fix"], errors="ignore").rename(
        columns={"label": SUGGESTED}
    )
    for name, column in shown.items():
        if column.dtype.kind == "f":
            shown[name] = column.astype(float).round(3)
        elif name != "item" and column.dtype.kind not in "iu":
            shown[name] = verbatim(column).str.slice(stop=_MAX_SHOWN_CHARACTERS)
    shown.insert(0, "item", verbatim(shown.pop("item")))
    shown.insert(1, "label", pd.Series(index=shown.index, dtype=STRING))
    # Columns rather than properties of the workbook, so that they are still there in a CSV.
    shown["rank"] = range(1, len(shown) + 1)
    if stamp:
        shown["dataset"] = stamp
    names = pd.DataFrame({"class": verbatim(pd.Series([*classes, UNSOLVABLE], dtype=object))})

    sink = io.BytesIO()
    with workbook(sink) as book:
        sheet = add_sheet(book, "review", shown)
        # A list typed into the drop-down itself could hold only 255 characters, and no commas.
        add_sheet(book, CLASSES_SHEET, names).hide()
        add_sheet(book, ORIGINAL_SHEET, shown.drop(columns="label")).hide()
        sheet.set_column(1, 1, 24, book.add_format({"num_format": "@", "bg_color": "#FFF8DC", "border": 4}))
        drop_down = {
            "validate": "list",
            "source": f"=classes!$A$2:$A${len(names) + 1}",
            "input_message": _PROMPT,
            "error_message": f"Choose one of the classes, or {UNSOLVABLE} if none fits.",
        }
        anything = {"validate": "any", "input_message": _FREE_PROMPT}
        sheet.data_validation(1, 1, max(len(shown), 1), 1, drop_down if len(names) > 1 else anything)
    write_whole(sink.getvalue(), path)
