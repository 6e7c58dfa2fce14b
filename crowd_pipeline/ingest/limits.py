"""The largest input that is read. The limit on classes is `votes.tidy.MAX_CLASSES`."""

MAX_FILE_BYTES = 4 * 10**9
MAX_COLUMNS = 20_000
MAX_TEXT_CELLS = 10**9
MAX_SHEET_CELLS = 10**8
MAX_JSON_DEPTH = 200
