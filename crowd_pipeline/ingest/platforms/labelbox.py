"""Labelbox's export of a project: a data row on each line, with all its labels."""

from typing import Any

from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest.answers import nested
from crowd_pipeline.ingest.answers.choices import as_choices, by_question
from crowd_pipeline.ingest.answers.file_answers import FileAnswers, items, reasons, vote_rows, workers
from crowd_pipeline.ingest.answers.questions import choose_question
from crowd_pipeline.ingest.reading import Reading
from crowd_pipeline.ingest.tables import FileTable


def recognises(keys: set[str], reading: Reading) -> bool:
    return {"datarow", "projects"} <= keys


def read(table: FileTable, reading: Reading) -> FileAnswers:
    projects = FileTable(nested.object_columns(table, "projects"))
    if len(projects.columns) != 1:
        raise InputError(f"It holds the labels of {len(projects.columns)} projects. Export one project.")
    project = FileTable(nested.object_columns(projects, projects.columns[0]))
    labels, numbers = nested.listed_objects(project, "labels")
    shown = nested.object_columns(table, "data_row").loc[numbers]
    own = nested.flattened(labels).joined(shown.reset_index(drop=True), "data_row.")
    item, item_key = items(own, reading, "data_row.id", "data_row.")
    cells = zip(nested.json_cells(own, "annotations.classifications"), numbers, strict=True)
    forms = [{str(each.get("name")): _choices(each) for each in nested.objects(*cell)} for cell in cells]
    drawn = {"objects": own.text("annotations.objects").replace("[]", None)}
    questions = by_question(forms, own.frame.index) | drawn
    question = choose_question(questions, item, reading.asked)
    rows = vote_rows(item, workers(own, reading, "label_details.created_by"), questions[question])
    rows["time"] = own.text("label_details.updated_at", "label_details.created_at")
    rows["reason"] = reasons(skipped=own.is_true("performance_details.skipped"))
    return FileAnswers(rows.set_axis(numbers), item_key, question, shown)


def _choices(classification: dict[str, Any]) -> list[str]:
    listed = classification.get("checklist_answers")
    answers = listed if isinstance(listed, list) else map(classification.get, ("radio_answer", "text_answer"))
    return as_choices([each.get("name", each.get("content")) for each in answers if isinstance(each, dict)])
