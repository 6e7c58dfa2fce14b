"""Label Studio's JSON, with a row for each task, and its JSON-MIN and CSV, with one for each annotation."""

from typing import Any

import pandas as pd

from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.answer_kinds.pairs import twins
from crowd_pipeline.ingest.answers.choices import as_choices, by_question, tabulate
from crowd_pipeline.ingest.answers.file_answers import FileAnswers, items, reasons, varies, vote_rows
from crowd_pipeline.ingest.answers.nested import json_cells, listed_objects, object_columns, objects
from crowd_pipeline.ingest.answers.questions import SeveralQuestions, choose_question
from crowd_pipeline.ingest.labels.folding import PATH_SEPARATOR
from crowd_pipeline.ingest.layouts.wide_tables.wide import is_summary
from crowd_pipeline.ingest.offered import shows_item
from crowd_pipeline.ingest.reading import Reading
from crowd_pipeline.ingest.tables import FileTable, Texts, cell_text, key, parse_json
from crowd_pipeline.votes.workers import made_up_workers

_OWN = ("id", "annotator", "annotationid", "createdat", "updatedat", "leadtime", "agreement")
_KINDS = ("choices", "taxonomy", "rating", "number", "selected", "text")
_CONTROLS = {"number": "number", "textarea": "text", "pairwise": None}
"""The controls that are not answered with classes, and their kinds. A pair also needs its two sides."""
_REGION_KEYS = ("start", "x", "points", "rle")


def recognises(keys: set[str], reading: Reading) -> bool:
    is_flat = {"id", "annotationid"} <= keys and not keys.isdisjoint(("annotator", "leadtime"))
    return is_flat or {"id", "annotations", "data"} <= keys


def read(table: FileTable, reading: Reading) -> FileAnswers:
    has_tasks = table.find("annotations") and table.find("data")
    return _read_tasks(table, reading) if has_tasks else _read_flat(table, reading)


def _read_tasks(table: FileTable, reading: Reading) -> FileAnswers:
    own, numbers = listed_objects(table, "annotations")
    users = [user.get("id") if isinstance(user, dict) else user for user in json_cells(own, "completed_by")]
    flat = {"annotator": pd.Series(users, dtype=object), "annotation_id": own.text("id")}
    own = FileTable(own.frame.assign(**flat, id=table.text("id").loc[numbers].array))
    inputs = object_columns(table, "data").loc[numbers].reset_index(drop=True)
    controls: dict[str, str] = {}
    results = [_results(*each, controls) for each in zip(json_cells(own, "result"), numbers, strict=True)]
    questions = by_question(results, own.frame.index)
    if not questions:
        raise InputError(
            "No annotation in it has a Choices or Taxonomy result, nor a Rating, Number, Pairwise or "
            "TextArea. Export it again when there are some."
        )
    # As in the flat exports, a task's data sits beside its id.
    both = FileTable(own.frame[["id", "annotator"]]).joined(inputs, "data.")
    item, item_key = items(both, reading, "id", "data.")
    question, left_out = _question(questions, controls, item, reading.asked)
    if controls[question] == "pairwise":
        inputs = _with_sides(inputs)
    rows = _rows(own, item, _authors(both, reading), questions[question])
    rows["gold"] = rows["label"].where(own.is_true("ground_truth") & rows["reason"].isna())
    notes = [f"The text areas {some(left_out)} were not read. --question reads one."] if left_out else []
    rows, inputs, kind = rows.set_axis(numbers), inputs.set_axis(numbers), _CONTROLS.get(controls[question])
    return FileAnswers(rows, item_key.removeprefix("data."), question, inputs, notes=notes, kind=kind)


def _question(
    questions: dict[str, Texts], controls: dict[str, str], item: Texts, asked: str | None
) -> tuple[str, list[str]]:
    """The question to read, and the text areas beside it, which usually hold comments."""
    others = {name: cells for name, cells in questions.items() if controls[name] != "textarea"}
    offered = questions if asked or not others else others
    try:
        return choose_question(offered, item, asked), [name for name in questions if name not in offered]
    except SeveralQuestions as error:
        error.of_classes = [name for name in error.questions if controls[name] not in _CONTROLS]
        raise


def _with_sides(data: pd.DataFrame) -> pd.DataFrame:
    """An export does not say which fields were compared. Names such as `text1` and `text2` do."""
    found = twins(list(map(str, data.columns)))
    return data.assign(left=data[found[0][0]], right=data[found[0][1]]) if len(found) == 1 else data


def _read_flat(table: FileTable, reading: Reading) -> FileAnswers:
    item, item_key = items(table, reading, "id")
    fields = {name: table.text(name) for name in table.columns if key(name) not in _OWN and name != item_key}
    offered = fields if reading.asked else _likely_questions(fields, table)
    question = choose_question(offered, item, reading.asked)
    chosen = [_flat_choices(cell, row) for row, cell in fields[question].fillna("").items()]
    rows = _rows(table, item, _authors(table, reading), tabulate(chosen, table.frame.index))
    inputs = table.frame[[name for name in fields if name != question]]
    first = "".join(fields[question].dropna().iloc[:1])
    if first.startswith('[{"selected"'):
        inputs = _with_sides(inputs)
    return FileAnswers(rows, item_key, question, inputs, kind="number" if '{"number":' in first else None)


def _authors(table: FileTable, reading: Reading) -> Texts:
    return table.text(table.require(reading.worker) if reading.worker else "annotator")


def _rows(own: FileTable, item: Texts, worker: Texts, labels: Texts) -> pd.DataFrame:
    # An export can list an annotation twice. Without an author, only its id shows that.
    ids = pd.DataFrame({"item": item, "id": own.text("annotation_id"), "label": labels})
    is_copy = worker.isna() & ids["id"].notna() & ids.duplicated()
    rows = vote_rows(item, worker, labels, time=own.text("updated_at").fillna(own.text("created_at")))
    rows["reason"] = reasons(skipped=own.is_true("was_cancelled"), repeated=is_copy)
    # Imported annotations, and those of a deleted user, have no author. They are votes all the same.
    authorless = rows[worker.isna() & item.notna() & labels.notna() & rows["reason"].isna()]
    if worker.count() and len(authorless):
        names = made_up_workers(authorless.reset_index(drop=True))
        rows["worker"] = worker.fillna(names.set_axis(authorless.index))
    return rows


def _likely_questions(fields: dict[str, Texts], table: FileTable) -> dict[str, Texts]:
    """Answers and a task's data look alike here. Answers differ between annotators, if any do."""
    tasks = table.text("id")
    if differing := {name: cells for name, cells in fields.items() if varies(cells, tasks)}:
        return differing
    others = {
        name: cells
        for name, cells in fields.items()
        if not shows_item(cells.dropna(), name) and not key(name).endswith("id") and not is_summary(name)
    }
    if len(others) != 1:
        raise InputError(
            f"Its answers can't be told from its tasks' data. Give --question one of {some(fields, 40)}."
        )
    return others


def _results(results: Any, row: object, controls: dict[str, str]) -> dict[str, list[str]]:
    """The choices for each question. Each question's control is noted in `controls`."""
    found: dict[str, list[str]] = {}
    for result in objects(results, row):
        value = result.get("value")
        if isinstance(value, dict) and not value.keys().isdisjoint((*_KINDS, *_REGION_KEYS)):
            controls[str(result.get("from_name"))] = str(result.get("type"))
            found.setdefault(str(result.get("from_name")), []).extend(_choices(value))
    return found


def _flat_choices(cell: str, row: object) -> list[str]:
    """One choice is plain text. Several, or a taxonomy, are JSON."""
    whole = parse_json(cell, f"Row {row}") if cell.startswith(('{"', "[{", '["', "[[", "[]")) else cell
    values = whole if isinstance(whole, list) else [whole]
    listed = (_choices(value) if isinstance(value, dict) else [_name(value)] for value in values)
    return [choice for choices in listed for choice in choices]


def _choices(value: dict[str, Any]) -> list[str]:
    """The classes in a result. A region stays JSON, even with choices, as those are not about the item."""
    if not value.keys().isdisjoint(_REGION_KEYS):
        return [cell_text(value) or ""]
    picked: Any = next((value[kind] for kind in _KINDS if kind in value), [])
    names = [_name(choice) for choice in (picked if isinstance(picked, list) else [picked])]
    # A taxonomy may list a class's ancestors beside it.
    return [name for name in names if not any(other.startswith(name + PATH_SEPARATOR) for other in names)]


def _name(choice: Any) -> str:
    return PATH_SEPARATOR.join(as_choices(choice))
