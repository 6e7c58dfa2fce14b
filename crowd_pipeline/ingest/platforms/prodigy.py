"""Prodigy's `db-out`: a task in each row, with the button that the annotator pressed as its `answer`."""

from typing import Any

import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.ingest.answers.choices import as_labels
from crowd_pipeline.ingest.answers.file_answers import FileAnswers, items, reasons
from crowd_pipeline.ingest.answers.nested import json_cells, object_columns
from crowd_pipeline.ingest.answers.questions import no_such_question
from crowd_pipeline.ingest.checks.regions import refuse_regions
from crowd_pipeline.ingest.reading import Reading
from crowd_pipeline.ingest.tables import FileTable, Texts, key

_REGIONS = ("spans", "audio_spans")
# The interfaces in which a task's `label` is about its spans.
_REGION_VIEWS = r"ner|spans|pos|dep|relations|image_manual|audio_manual"
_OWN = ("accept", "answer", "label", "options", "config", "meta", "tokens", *_REGIONS)


def recognises(keys: set[str], reading: Reading) -> bool:
    return {"inputhash", "answer"} <= keys


def read(table: FileTable, reading: Reading) -> FileAnswers:
    pressed = table.text("answer").str.lower()
    question, rows = _choices(table, pressed) if table.find("accept", "options") else _binary(table, pressed)
    if (asked := reading.asked) and key(asked) != question:
        raise no_such_question(asked, [question])
    both = table.joined(object_columns(table, "meta"), "meta.")
    item, item_key = items(both, reading, "_input_hash", "meta.")
    session = table.text("_annotator_id").fillna(table.text("_session_id"))
    worker = both.text(both.require(reading.worker)) if reading.worker else session
    shown = [name for name in table.columns if not name.startswith("_") and name not in _OWN]
    rows = rows.assign(item=item, worker=worker, time=table.text("_timestamp"))
    return FileAnswers(rows, item_key, question, table.frame[shown])


def _choices(table: FileTable, pressed: Texts) -> tuple[str, pd.DataFrame]:
    """`accept` lists the options that were selected, whichever button was pressed afterwards."""
    labels = as_labels(json_cells(table, "accept"))
    # A dataset may also hold binary tasks, which have a `label` and no options.
    offered = table.frame[[column for name in ("accept", "options") if (column := table.find(name))]]
    is_binary = offered.isna().all(axis=1) & table.text("label").notna()
    reason = reasons(skipped=~pressed.isin(["accept", "reject"]), rejected=(pressed == "reject") & ~is_binary)
    rows = pd.DataFrame({"label": labels.mask(is_binary, table.text("label")), "reason": reason})
    if is_binary.any():
        rows["answer"] = _yes_or_no(pressed).where(is_binary, "pick")
    return "accept", rows


def _binary(table: FileTable, pressed: Texts) -> tuple[str, pd.DataFrame]:
    """The annotator accepts or rejects the task's `label` or, if it has none, the task itself."""
    labels = table.text("label")
    if not labels.count() or table.text("_view_id").str.match(_REGION_VIEWS).any():
        for name in _REGIONS:
            refuse_regions(table.text(name), name)
    columns: dict[str, Any] = {"reason": reasons(skipped=~pressed.isin(["accept", "reject"]))}
    if not labels.count():
        return "answer", pd.DataFrame(columns | {"label": pressed})
    return "label", pd.DataFrame(columns | {"label": labels, "answer": _yes_or_no(pressed)})


def _yes_or_no(pressed: Texts) -> Texts:
    return pressed.map({"accept": "yes", "reject": "no"}).astype(STRING)
