"""The sheet that an expert fills in, and that comes back as gold."""

import io
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest.columns import SUGGESTED
from crowd_pipeline.ingest.output import check_output, write_whole
from crowd_pipeline.ingest.sheets import add_sheet, workbook
from crowd_pipeline.ingest.tables.cells import verbatim

_MAX_SHOWN_CHARACTERS = 5000
_PROMPT = (
    "Choose the right class, even where it is the suggested one. Work from the top. Empty rows are ignored."
)


def check_review_output(path: Path) -> None:
    if path.suffix.lower() != ".xlsx":
        raise InputError(f"A review sheet is a spreadsheet, so {path.name} must end in .xlsx.")
    check_output(path)


def write_review_sheet(review: pd.DataFrame, classes: Iterable[object], path: Path) -> None:
    """Write the review queue as xlsx, with an empty `label` column that offers the classes.

    The queue's own label is shown as `suggested`. Any further columns, such as the item's text, are kept.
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
    shown.insert(1, "label", pd.Series(index=shown.index, dtype="str"))
    names = pd.DataFrame({"class": verbatim(pd.Series(list(classes), dtype=object))})

    sink = io.BytesIO()
    with workbook(sink) as book:
        sheet = add_sheet(book, "review", shown)
        # A list typed into the drop-down itself could hold only 255 characters, and no commas.
        add_sheet(book, "classes", names).hide()
        sheet.set_column(1, 1, 24, book.add_format({"num_format": "@", "bg_color": "#FFF8DC", "border": 4}))
        drop_down = {
            "validate": "list",
            "source": f"=classes!$A$2:$A${len(names) + 1}",
            "input_message": _PROMPT,
            "error_message": "Choose one of the classes, or leave the cell empty if none fits.",
        }
        sheet.data_validation(1, 1, max(len(shown), 1), 1, drop_down)
    write_whole(sink.getvalue(), path)
