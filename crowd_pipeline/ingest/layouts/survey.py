"""A row for each worker and a column for each item: Qualtrics, Google Forms, or raters in rows."""

import re
from dataclasses import replace

import pandas as pd

from crowd_pipeline.errors import some
from crowd_pipeline.ingest.answers.agreement import agree_by_worker
from crowd_pipeline.ingest.answers.file_answers import FileAnswers, reasons
from crowd_pipeline.ingest.answers.markers import ask_about_markers
from crowd_pipeline.ingest.columns import PERSON, WORKER, has_any, names_truth
from crowd_pipeline.ingest.layouts.wide_tables import wide
from crowd_pipeline.ingest.layouts.wide_tables.headers import is_numbered
from crowd_pipeline.ingest.layouts.wide_tables.outsiders import outside_family
from crowd_pipeline.ingest.layouts.wide_tables.vote_columns import vote_columns
from crowd_pipeline.ingest.reading import Reading, Unclear
from crowd_pipeline.ingest.tables import FileTable, Texts, key, keys_of, to_text

_RESPONDENT = (*WORKER, "response_id", "email_address", *PERSON)
_SENT = ("recorded_date", "end_date", "completion_time", "submitdate", "timestamp")
_TIME = (*_SENT, "start_date", "start_time")
_FORMS_OWN = re.compile(
    r"(?:start|end|recorded)date|(?:start|completion|lastmodified)time|timestamp|status|ipaddress|progress|id"
    r"|duration(?:\(.*)?|finished|recipient(?:.*name|email)|external.*reference|(?:total)?(?:score|points)"
    r"|location(?:latitude|longitude|accuracy)|distributionchannel|(?:user|start)language|responseset|lastpage"
    r"|collectorid|(?:first|last)name|customdata\d*|seed|submitdate|.*(?:firstclick|lastclick|pagesubmit|clickcount)"
)
_ABOUT_THE_WORKER = re.compile(
    r"(?:\d+\W)?(?:howoldareyou|areyou(?:an?)?(?:native|fluent|over|atleast|colou?rblind).*|howmanyyears.*you.*|"
    r"(?:whatis|please(?:enter|select|indicate|state))?(?:your)?"
    r"(?:name|age|gender|sex|country|nationality|ethnicity|email|(?:levelof)?education|occupation"
    r"|(?:native|first)language|(?:prolific|mturk)p?id))(?:\W*selectedchoice)?\W*"
)
# A sentence that is to be labelled may have the word too, but seldom about its reader.
_CONSENT = re.compile(r"(?is)\b(?:I|you|your|informed)\b.*consent|^(?:\S+ )?\S*consent")
# Qualtrics' own words and codes for responses that no respondent gave.
_NOT_REAL = ("Survey Preview", "Survey Test", "Spam", "1", "2", "8")


def worker_column(table: FileTable) -> str | None:
    return table.find(*(name for name in _RESPONDENT if table.text(name).count()))


def recognises(table: FileTable) -> bool:
    """Whether it names a different worker in nearly each row, or has a form's own columns."""
    if worker := worker_column(table):
        return table.text(worker).nunique() > 0.6 * table.text(worker).count()
    is_google = bool(table.columns) and key(table.columns[0]) == "timestamp"
    keys = keys_of(table.columns)
    return is_google or {"starttime", "completiontime"} <= keys or {"submitdate", "lastpage"} <= keys


def read(table: FileTable, reading: Reading) -> FileAnswers:
    table, wordings = _below_qualtrics_headers(table)
    column, keys = _names(table, reading.worker), list[str]()
    if column:
        table = wide.without_units(table, column)
        keys = _answer_keys(table.text(column), is_asked=bool(reading.worker))
        table = replace(table, frame=table.frame[~table.text(column).isin(keys)])
        workers = table.text(column)
    elif is_numbered(table):
        workers = wide.row_numbers(table.frame)
    else:
        workers = "row " + to_text(table.frame.index.to_series())
    rest = wide.without_ids(table, column)
    if not reading.columns:
        known = [name for name in rest.columns if not _asks_about_item(name, wordings.get(name, name))]
        rest = rest.without(*known, *_RESPONDENT)
    items, notes = vote_columns(rest, reading, of_items=True)
    cells = wide.stacked(rest, items, reading)
    if not reading.columns and len(workers) > 2 and cells["label"].nunique() > 3 * len(items):
        wide.require_shared_labels(cells, "name", reading)
    ask_about_markers(cells["label"], reading, has_gaps=len(cells) < len(workers) * len(items))

    of_row = pd.DataFrame({"worker": workers, "time": table.text(*_TIME)})
    if has_any(keys_of(table.columns), ["response_id"]):
        of_row["reason"] = reasons(rejected=table.text("status").isin(_NOT_REAL))
    rows = of_row.iloc[cells["place"]].assign(item=cells["name"].array, label=cells["label"].array)
    if not reading.worker and not reading.columns and agree_by_worker(rows) and not recognises(table):
        cause = "Its labels agree along the rows and not down the columns, so its rows look like items."
        raise Unclear(cause, {"format": "matrix"}, {"columns": "*"})
    if not column and len(workers) == 1:  # The file's name may say who it is.
        rows = rows.drop(columns="worker")
    if keys:
        fix = "rename it" if reading.worker or any(map(_names_key, keys)) else f"give --worker {column!r}"
        notes.append(f"The row {some(keys)} was not read, as it seems to be no worker's. If it is, {fix}.")
    roles = ({column: "worker"} if column else {}) | dict.fromkeys(items, "votes")
    return FileAnswers(rows, wide.COLUMN_NAMES, reading.question, roles=roles, notes=notes)


def _answer_keys(workers: Texts, is_asked: bool) -> list[str]:
    """The rows that are named for the truth or a summary, or that are first or last and unlike all others."""
    names = list(workers.dropna().unique())
    if is_asked or len(names) < 3:
        return list(filter(_names_key, names))
    apart = outside_family(names) if len(names) > 3 else []
    apart = apart if apart in (names[:1], names[-1:]) else []
    # `GT` may be initials, and `Ann Gold` or `mv7@example.org` a person.
    summaries = {name for name in names if len(name) >= 5 and name.isalpha() and wide.is_summary(name)}
    return [name for name in names if _names_key(name) or name in apart or name in summaries]


def _names_key(worker: str) -> bool:
    name = re.sub(r"[\W_]", "", worker).lower().removesuffix("s")
    return names_truth(name) or name in ("key", "correct", "solution", "answer", "goldstandard")


def _asks_about_item(column: str, wording: str | None) -> bool:
    if wording is None or _FORMS_OWN.fullmatch(key(column)):
        return False
    return not any(
        _ABOUT_THE_WORKER.fullmatch(key(name)) or _CONSENT.search(name) for name in (column, wording)
    )


def _names(table: FileTable, asked: str | None) -> str | None:
    """The column that names the workers, if there is one."""
    if asked is not None:
        return table.require(asked) if asked else None
    if column := worker_column(table):
        return column
    for name in filter(table.find, ("name", "your_name", "email")):
        # Microsoft Forms writes these columns even where the form is anonymous.
        if table.text(name).count() and not table.text(name).eq("anonymous").any():
            return table.find(name)
    column = wide.row_ids(table.without(*_TIME), None)[1]
    # A form's first column may be a question on which its few respondents all differ.
    return None if column == wide.ROW_NUMBER or column.endswith(("?", "]")) else column


def _below_qualtrics_headers(table: FileTable) -> tuple[FileTable, dict[str, str | None]]:
    """Qualtrics writes each question's wording, then its id. Embedded data is no question, and gets None."""
    start, responses = table.head(2), table.text("response_id")
    cells = {name: start.text(name).fillna("").tolist() for name in start.columns}
    if any('"ImportId"' in "".join(own[1:]) for own in cells.values()):
        wordings = {name: text if "QID" in own_id else None for name, (text, own_id) in cells.items()}
        rows = 2
    elif key(responses.fillna("").iloc[0]) == "responseid":  # Its xlsx, and its older CSV, have no ids.
        wordings, rows = {name: own[0] for name, own in cells.items()}, 1
    else:
        return table, {}
    # Where exports were joined, these rows come again.
    is_header = responses.iloc[rows:].isin(responses.iloc[:rows].dropna())
    return replace(table, frame=table.frame.iloc[rows:][~is_header]), wordings
