"""doccano's export: a file for each annotator, under the annotator's name."""

import re

import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.ingest.answers.choices import as_labels, split_joined
from crowd_pipeline.ingest.answers.file_answers import FileAnswers, items
from crowd_pipeline.ingest.answers.nested import json_cells
from crowd_pipeline.ingest.answers.questions import choose_question
from crowd_pipeline.ingest.columns import WORKER, has_any
from crowd_pipeline.ingest.reading import Reading
from crowd_pipeline.ingest.tables import FileTable, key

# Intent detection calls its classes `cats`. The last three hold regions, and are refused by name.
_QUESTIONS = ("label", "cats", "entities", "bbox", "segmentation")
_JOINT = re.compile("#")
# The lake puts this before a file's name, and a user's second export would pass for another user's. It stays
# where the lake has kept no letter of the name, as it then tells the users apart.
_LAKE_PREFIX = re.compile(r"^[a-z]+\.sha-[0-9a-f]{12}\.(?=.*\w)")


def recognises(keys: set[str], reading: Reading) -> bool:
    if "id" not in keys or keys.isdisjoint(_QUESTIONS):
        return False
    if reading.format:
        return True
    # Without `Comments`, which older versions lack, its columns are those of any labelled table.
    is_like = "comments" in keys and not keys.isdisjoint(("text", "filename"))
    has_workers = reading.worker or has_any(keys, WORKER)
    return is_like and not has_workers and key(reading.label or "label") in _QUESTIONS


def read(table: FileTable, reading: Reading) -> FileAnswers:
    item, item_key = items(table, reading, "id")
    questions = {name: table.text(name).replace("[]", None) for name in _QUESTIONS if table.find(name)}
    question = choose_question(questions, item, reading.asked)
    typed, are_lists = questions[question], table.text(question).dropna().str.startswith("[").all()
    labels = as_labels(json_cells(table, question)) if are_lists else split_joined(typed, _JOINT)
    rows = pd.DataFrame({"item": item, "label": labels})
    if reading.worker:
        rows["worker"] = table.text(table.require(reading.worker))
    elif table.path is not None:
        rows["worker"] = pd.Series(_LAKE_PREFIX.sub("", table.path.stem), index=rows.index, dtype=STRING)
    shown = [name for name in table.columns if key(name) not in (*_QUESTIONS, "comments")]
    return FileAnswers(rows, item_key, question, table.frame[shown])
