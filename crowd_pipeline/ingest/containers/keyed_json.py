"""A JSON file that is one object, with an entry for each item or each worker."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pandas as pd

from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest.answers.questions import stem
from crowd_pipeline.ingest.columns import ITEM, LABEL, LABELS, WORKER, has_any
from crowd_pipeline.ingest.containers.dataframes import frame_source
from crowd_pipeline.ingest.reading import Reading
from crowd_pipeline.ingest.tables import (
    FilePath,
    FileTable,
    Records,
    key,
    keys_of,
    limits,
    parse_json,
    read_text,
)

KEY = "key"
"""The column that holds the outer keys."""


class EitherWayRound(Records):
    """An object that has an entry for each item, or for each column as pandas writes it."""


def keyed_source(path: FilePath, reading: Reading) -> Records | None:
    """None for any other file."""
    whole, is_peerannot = None, reading.format == "peerannot"
    if path.suffix.lower() == ".json" and (text := read_text(path, reading.encoding)).lstrip()[:1] == "{":
        with suppress(InputError):  # It may be JSON Lines. If it is broken, `Source` says how.
            whole = parse_json(text, "It")
    if is_peerannot and not (whole and all(isinstance(votes, dict) for votes in whole.values())):
        raise InputError("peerannot's answers are one JSON object, {item: {worker: label}}. Check --format.")
    if whole and whole.keys() == {"columns", "index", "data"}:  # pandas' orient="split".
        with suppress(TypeError, ValueError):  # `Source` then says what is wrong.
            limits.check_shape(len(whole["data"]), len(whole["columns"]))
            return frame_source(pd.DataFrame(**whole, dtype=object), path)
    return _keyed(path, whole, reading) if whole else None


def _hold_forms(rows: list[dict[str, Any]]) -> bool:
    """Whether the rows are like `{"ann": {"tree": "oak"}, "bob": {"tree": "elm"}}`."""
    forms = [form for row in rows[:100] for form in row.values()]
    are_alike = all(isinstance(form, dict) and form.keys() == forms[0].keys() for form in forms)
    return are_alike and len(forms) > len(rows[:100]) > 1 and len(forms[0]) < len(rows)


def _one_workers_labels(whole: dict[str, Any], columns: Sequence[str | None]) -> FileTable | None:
    """The rows of `{item: label}`, which may stand beside the name of its worker."""
    inner = [value for value in whole.values() if isinstance(value, dict)]
    workers = {
        name: who
        for name, who in whole.items()
        if has_any({key(name)}, WORKER) and isinstance(who, str | int)
    }
    is_wrapped = len(inner) == 1 and bool(workers) and not has_any(keys_of(whole), (*ITEM, "id"))
    labels = inner[0] if is_wrapped else whole
    if len(labels) < 2 or any(isinstance(label, dict | list) for label in labels.values()):
        return None
    # One row of a table is such an object too, but its keys and its values are all unlike.
    are_alike = len(set(map(stem, labels))) == 1 or len(set(labels.values())) < len(labels)
    if len(labels) <= 20 and (has_any(keys_of(labels), columns) or not are_alike):
        return None
    cells = {"item": list(labels), "label": list(labels.values())} | (workers if is_wrapped else {})
    return FileTable(pd.DataFrame(cells, pd.RangeIndex(1, len(labels) + 1), dtype=object))


def _keyed(path: FilePath, whole: dict[str, Any], reading: Reading) -> Records | None:
    """None if the object's keys name columns, or if it only wraps a list of rows."""
    columns = (*ITEM, *WORKER, *LABEL, *LABELS, "id", "data", "tasks", reading.item, reading.label)
    if reading.format != "peerannot" and (labels := _one_workers_labels(whole, columns)):
        return Records(path, labels)
    if has_any(keys_of(whole), columns) and reading.format != "peerannot":
        return None
    rows = list(whole.values())
    if len(rows) > 1 and all(isinstance(row, list) for row in rows):
        rows = [{"labels": row} for row in rows]
    if not all(isinstance(row, dict) for row in rows):
        return None
    inner = set().union(*rows)
    like_columns = len(rows) < len(inner) and all(len(row) == len(inner) for row in rows)
    if like_columns and inner == set(map(str, range(len(inner)))) and not any(map(str.isdigit, whole)):
        return None
    # A crowd of many workers fills few of a matrix's cells.
    is_large = len(inner) > 100 and len(rows) * len(inner) > 10**6
    if reading.format == "peerannot" or (not reading.format and (is_large or _hold_forms(rows))):
        rows, inner, like_columns = [{"labels": row} for row in rows], {"labels"}, False
    limits.check_shape(len(rows), len(inner))
    frame = pd.DataFrame(rows, dtype=object, index=pd.RangeIndex(1, len(rows) + 1))
    if KEY not in frame.columns:
        frame.insert(0, KEY, list(whole))
    return (EitherWayRound if like_columns else Records)(path, FileTable(frame))
