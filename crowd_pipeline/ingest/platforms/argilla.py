"""Argilla's records, each with all its users' responses."""

import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest.answers.choices import as_choices, tabulate
from crowd_pipeline.ingest.answers.file_answers import FileAnswers, items, reasons, vote_rows
from crowd_pipeline.ingest.answers.nested import json_cells, object_columns, objects
from crowd_pipeline.ingest.answers.questions import choose_question
from crowd_pipeline.ingest.layouts.wide_tables.wide import row_numbers
from crowd_pipeline.ingest.reading import Reading
from crowd_pipeline.ingest.tables import FileTable, key, to_text

_FLAT, _USERS, _VERSION_1 = ".responses", ".responses.users", "-suggestion-metadata"
_OWN = re.compile(r".*[.-](responses|suggestion).*|responses|suggestions|fields|metadata|vectors|status")
_Response = tuple[Any, ...]
_RESPONSE = ["row", "question", "user", "value", "status"]


def recognises(keys: set[str], reading: Reading) -> bool:
    return (
        any(name.endswith(_USERS) for name in keys)
        or {"id", "fields", "responses"} <= keys
        or ("externalid" in keys and any(name.endswith(key(_VERSION_1)) for name in keys))
    )


def read(table: FileTable, reading: Reading) -> FileAnswers:
    records = _records(table)
    item, item_key = _items(records, reading)
    found = pd.DataFrame(list(_responses(table)), columns=_RESPONSE, dtype=object)
    labels = tabulate([as_choices(value) for value in found["value"]], found.index)
    users = to_text(found["user"]).replace("None", None)
    is_unsubmitted = to_text(found["status"]).isin(["draft", "discarded"])
    item = item.loc[found["row"]].set_axis(found.index)
    rows = vote_rows(item, users, labels, reason=reasons(skipped=is_unsubmitted))
    questions = {name: labels.where(found["question"] == name) for name in found["question"].unique()}
    question = choose_question(questions, item, reading.asked and reading.asked.removesuffix(_FLAT))
    if reading.worker and key(reading.worker) not in (key(question + _USERS), "userid"):
        raise InputError("In Argilla's records the worker is each response's user. Leave out --worker.")
    chosen = found["question"] == question
    numbers = pd.Index(found["row"][chosen].tolist())
    shown = [name for name in records.columns if not _OWN.fullmatch(name) and name not in questions]
    return FileAnswers(rows[chosen].set_axis(numbers), item_key, question, records.frame.loc[numbers, shown])


def _records(table: FileTable) -> FileTable:
    """The records with their fields and metadata as columns, as the flat export has them."""
    inner = [object_columns(table, name) for name in ("fields", "metadata")]
    frame = pd.concat([table.frame, *inner], axis=1)
    return FileTable(frame.loc[:, ~frame.columns.duplicated()])


def _items(records: FileTable, reading: Reading) -> tuple["pd.Series[str]", str]:
    if reading.item or records.find("id"):
        return items(records, reading, "id")
    if (ids := records.text("external_id")).notna().all():
        return ids, "external_id"
    return row_numbers(records.frame), "row number"


def _responses(table: FileTable) -> Iterator[_Response]:
    lists = object_columns(table, "responses")
    for column in table.columns:
        if column.endswith(_USERS):
            yield from _parallel_lists(table, column.removesuffix(_USERS))
        elif column.endswith(_VERSION_1) and table.find(question := column.removesuffix(_VERSION_1)):
            lists[question] = json_cells(table, question)
    for name, cells in lists.items():
        for row, cell in cells.items():
            for each in objects(cell, row):
                yield row, name, each.get("user_id"), each.get("value"), each.get("status")


def _parallel_lists(table: FileTable, question: str) -> Iterator[_Response]:
    columns = [json_cells(table, question + ending) for ending in (_FLAT, _USERS, f"{_FLAT}.status")]
    for row, values, users, statuses in zip(table.frame.index, *columns, strict=True):
        if values is None:
            continue
        if isinstance(values, list) and statuses is None:
            statuses = [None] * len(values)
        if not all(isinstance(cell, list) and len(cell) == len(values) for cell in (values, users, statuses)):
            raise InputError(
                f"In row {row}, the responses to {question!r}, their users and their statuses are not lists "
                "of one length. Export it again as JSON or Parquet."
            )
        for response in zip(users, values, statuses, strict=True):
            yield row, question, *response
