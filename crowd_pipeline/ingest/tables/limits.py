"""The largest input that is read. The limit on classes is `votes.tidy.MAX_CLASSES`."""

from crowd_pipeline.errors import InputError, count

MAX_FILE_BYTES = 4 * 10**9
MAX_COLUMNS = 20_000
MAX_CELLS = 10**9
MAX_SHEET_CELLS = 10**8
MAX_JSON_DEPTH = 200
"""Where pydantic's JSON parser stops."""


def check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"It holds {size / 1e9:,.1f} GB, and the limit is {MAX_FILE_BYTES / 1e9:g} GB a file. "
            "Split it, and add the parts to one dataset."
        )


def check_shape(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise InputError(
            f"It has {count(rows, 'row')} of {count(columns, 'column')}, and the limits are {MAX_COLUMNS:,} "
            f"columns and {MAX_CELLS:,} cells. Give votes one to a row, or split the file."
        )
