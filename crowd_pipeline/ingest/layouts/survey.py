"""A row for each worker and a column for each item: Qualtrics, Google Forms, or raters in rows."""

import re

import pandas as pd

from crowd_pipeline.ingest.answers.agreement import agree_by_worker
from crowd_pipeline.ingest.answers.file_answers import REJECTED, FileAnswers, reasons
from crowd_pipeline.ingest.answers.markers import ask_about_markers
from crowd_pipeline.ingest.columns import WORKER, has_any
from crowd_pipeline.ingest.layouts import wide
from crowd_pipeline.ingest.layouts.headers import is_numbered
from crowd_pipeline.ingest.reading import Reading, Unclear
from crowd_pipeline.ingest.tables import FileTable, key, to_text
from crowd_pipeline.ingest.tables.grid import keys_of

_RESPONDENT = (
    *WORKER,
    "response_id",
    "email_address",
    "username",
    "respondent",
    "respondent_id",
    "participant",
    "participant_id",
    "judge",
    "observer",
)
_TIME = ("recorded_date", "end_date", "timestamp", "start_date")
_ABOUT_THE_WORKER = re.compile(
    r"(?:start|end|recorded)date|timestamp|status|ipaddress|progress|duration.*|finished|recipient.*|score"
    r"|external.*reference|location(?:latitude|longitude|accuracy)|distributionchannel|userlanguage|totalscore"
    r"|responseset|prolificpid|.*consent.*|(?:whatis)?(?:your)?(?:name|age|gender|sex|country|email)\W*"
    r"|.*(?:firstclick|lastclick|pagesubmit|clickcount)"
)
# Qualtrics' own words and codes for responses that no respondent gave.
_NOT_REAL = ("Survey Preview", "Survey Test", "Spam", "1", "2", "8")


def worker_column(table: FileTable) -> str | None:
    return table.find(*_RESPONDENT)


def recognises(table: FileTable) -> bool:
    """Whether it names a different worker in nearly each row, or starts as Google Forms' sheet does."""
    if worker := worker_column(table):
        return table.text(worker).nunique() > 0.6 * table.text(worker).count()
    return bool(table.columns) and key(table.columns[0]) == "timestamp"


def read(table: FileTable, reading: Reading) -> FileAnswers:
    table, embedded = _below_qualtrics_headers(table)
    column = _names(table, reading.worker)
    if column:
        table = wide.without_units(table, column)
        workers = table.text(column)
    elif is_numbered(table):
        workers = wide.row_numbers(table.frame)
    else:
        workers = "row " + to_text(table.frame.index.to_series())
    rest = wide.without_ids(table, column)
    if not reading.columns:
        known = [name for name in rest.columns if _ABOUT_THE_WORKER.fullmatch(key(name)) or name in embedded]
        rest = rest.without(*known, *_RESPONDENT)
    items, notes = wide.vote_columns(rest, reading, of_items=True)
    cells = wide.stacked(rest, items, reading)
    if not reading.columns and len(workers) > 2 and cells["label"].nunique() > 3 * len(items):
        wide.require_shared_labels(cells, "name")
    ask_about_markers(cells["label"], reading, has_gaps=len(cells) < len(workers) * len(items))

    of_row = pd.DataFrame({"worker": workers, "time": table.text(*_TIME)})
    if has_any(keys_of(table.columns), ["response_id"]):
        of_row["reason"] = reasons((table.text("status").isin(_NOT_REAL), REJECTED))
    rows = of_row.iloc[cells["place"]].assign(item=cells["name"].array, label=cells["label"].array)
    if not reading.worker and not reading.columns and agree_by_worker(rows) and not recognises(table):
        raise Unclear(
            "Its labels agree along the rows and not down the columns, so its rows look like items.",
            {"format": "matrix"},
            {"columns": "*"},
        )
    roles = ({column: "worker"} if column else {}) | dict.fromkeys(items, "votes")
    return FileAnswers(rows, "the columns' names", reading.question, roles=roles, notes=notes)


def _names(table: FileTable, asked: str | None) -> str | None:
    """The column that names the workers, if there is one."""
    if asked is not None:
        return table.require(asked) if asked else None
    if column := worker_column(table) or table.find("name", "your_name"):
        return column
    column = wide.row_ids(table.without(*_TIME), None)[1]
    # A form's first column may be a question on which its few respondents all differ.
    return None if column == wide.ROW_NUMBER or column.endswith(("?", "]")) else column


def _below_qualtrics_headers(table: FileTable) -> tuple[FileTable, list[str]]:
    """Qualtrics writes each question's text, then its id. Also returns the columns that are no question."""
    start = table.head(2)
    ids = {name: start.text(name).fillna("").iloc[-1] for name in start.columns if len(start.frame) == 2}
    if any('"ImportId"' in cell for cell in ids.values()):
        return table.rows(slice(2, None)), [name for name in ids if "QID" not in ids[name]]
    # Its xlsx export, and its older CSV, have the texts alone.
    if key(start.text("response_id").fillna("").iloc[0]) == "responseid":
        return table.rows(slice(1, None)), []
    return table, []
