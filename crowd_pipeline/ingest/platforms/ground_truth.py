"""The workers' own answers in a job of Amazon SageMaker Ground Truth."""

from typing import Any

import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest.answers.file_answers import FileAnswers, items, vote_rows, workers
from crowd_pipeline.ingest.answers.nested import listed_objects, object_columns
from crowd_pipeline.ingest.answers.questions import choose_question
from crowd_pipeline.ingest.platforms.forms import form_fields, form_questions
from crowd_pipeline.ingest.reading import Reading
from crowd_pipeline.ingest.tables import FileTable, Texts, parse_json

_IDS = ("datasetObjectId", "item", "item_id", "id", "source-ref", "source")


def recognises(keys: set[str], reading: Reading) -> bool:
    if "answers" not in keys:
        return {"datasetobjectid", "annotations"} <= keys
    is_alone = keys <= {"answers", "folder"} and not reading.label
    return is_alone or bool(reading.format) or not keys.isdisjoint(("datasetobjectid", "sourceref"))


def read(table: FileTable, reading: Reading) -> FileAnswers:
    shown = object_columns(table, "dataObject")
    item, item_key = _items(table.joined(shown, "dataObject."), reading)
    own, numbers = listed_objects(table, table.require("answers", "annotations"))
    forms = pd.Series(list(map(_form, numbers, own.frame.to_dict("records"))), dtype=object)
    questions = form_questions(form_fields(forms), asked := reading.asked)
    item = item.loc[numbers].set_axis(own.frame.index)
    question = choose_question(questions, item, asked)
    worker = workers(own, reading, "workerId")
    rows = vote_rows(item, worker, questions[question], time=own.text("submissionTime"))
    return FileAnswers(rows.set_axis(numbers), item_key, question, shown.loc[numbers])


def _items(table: FileTable, reading: Reading) -> tuple[Texts, str]:
    """A worker-response file names no item. Its folder has the data object's number."""
    if reading.item or table.find(*_IDS, "folder"):
        return items(table, reading, table.find(*_IDS, "folder") or "", "dataObject.")
    path = table.path
    if path is not None and len(table.frame) == 1 and path.parent.parent.name.startswith("iteration-"):
        return pd.Series(path.parent.name, index=table.frame.index, dtype=STRING), "folder"
    raise InputError(
        "Ground Truth's worker responses name their item only by their folder. Give the job's files in "
        "annotations/consolidated-annotation/consolidation-request, which hold the same answers with "
        "their items."
    )


def _form(row: Any, answer: dict[Any, Any]) -> Any:
    """The form that a worker submitted. A consolidation request holds it as JSON within the JSON."""
    data = answer.get("annotationData")
    form = data.get("content") if isinstance(data, dict) else answer.get("answerContent")
    if isinstance(data, dict) and form is None:
        raise InputError(
            f"Row {row} has only the S3 address of an answer. Give the worker responses instead."
        )
    return parse_json(form, f"Row {row}") if isinstance(form, str) else form
