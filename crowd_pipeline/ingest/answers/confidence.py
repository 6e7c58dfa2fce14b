"""A voter's own confidence, from a column that may be on another scale or hold words."""

from typing import Any

import pandas as pd

from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.tables import to_text

OTHER_SCALE = (
    "The column 'confidence' was not read, as it is not on a scale from 0 to 1. To weigh the votes by it, "
    "give the chance that each is right, as 0.9 or 90%."
)


def parse_confidence(cells: "pd.Series[Any]") -> "pd.Series[float] | None":
    """Numbers from 0 to 1, also as `0,9` or `90%`. None for another scale, such as 1 to 5 or `high`."""
    if cells.dtype.kind in "iuf":
        values = cells.astype(float)
    else:
        cells = to_text(cells).str.normalize("NFKC")
        cells = cells.mask(cells.str.fullmatch(r"(?i)n/?a|nan|null|none"))
        values = pd.to_numeric(cells.str.rstrip("% ").str.replace(",", "."), errors="coerce").astype(float)
        values = values.mask(cells.str.endswith("%", na=False), values / 100)
    wrong = cells.notna() & ~values.between(0, 1)
    if not wrong.any():
        return values
    if wrong.sum() > values.between(0, 1, inclusive="neither").sum():
        return None
    raise InputError(
        f"The confidence in row {wrong.idxmax()} is {some(cells[wrong][:1])}. "
        "Give numbers from 0 to 1, or rename the column."
    )
