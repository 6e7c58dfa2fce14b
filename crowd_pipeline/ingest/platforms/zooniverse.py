"""Zooniverse's classification export."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest.answers.choices import by_question
from crowd_pipeline.ingest.answers.file_answers import FileAnswers, items, vote_rows, workers
from crowd_pipeline.ingest.answers.nested import as_columns, json_cells, objects
from crowd_pipeline.ingest.answers.questions import choose_question
from crowd_pipeline.ingest.reading import Reading
from crowd_pipeline.ingest.tables import FileTable, Texts, cell_text, key

_Task = tuple[str, str, list[str]]
"""A task's key, its wording, and the choices."""
_POOLED = "@all"


def recognises(keys: set[str], reading: Reading) -> bool:
    return {"username", "annotations", "subjectids"} <= keys


def read(table: FileTable, reading: Reading) -> FileAnswers:
    subjects = _subjects(table)
    item, item_key = items(table.joined(subjects, "subject."), reading, "subject_ids", "subject.")
    # Every workflow numbers its tasks from T0.
    workflows = table.text("workflow_id")
    prefixes = workflows.fillna("") + "/" if workflows.nunique() > 1 else [""] * len(workflows)
    answered = [
        [(prefix + task, wording, choices) for task, wording, choices in _tasks(cell, row)]
        for (row, cell), prefix in zip(json_cells(table, "annotations").items(), prefixes, strict=True)
    ]
    names = _question_names(answered, table.text("workflow_version"))
    forms: list[dict[str, list[str]]] = [{} for _ in answered]
    for form, tasks in zip(forms, answered, strict=True):
        for task, wording, choices in tasks:
            # A workflow may loop back to a task, and the last answer is no better than the first.
            for name in names[task, wording]:
                form.setdefault(name, []).extend(choices)
    labels = by_question(forms, table.frame.index)
    question = _choose(labels, item, reading.asked, names)
    rows = vote_rows(item, workers(table, reading, "user_name"), labels[question])
    rows["time"] = table.text("created_at").str.replace(" UTC", "Z")
    rows["gold"] = labels[question].where(table.is_true("gold_standard"))
    return FileAnswers(rows, item_key.removeprefix("subject."), question, subjects)


def _question_names(answered: list[list[_Task]], versions: Texts) -> dict[tuple[str, str], list[str]]:
    """The questions that each wording of each task answers.

    A task keeps its key when its owner rewrites it, perhaps into another question. So where there are several
    wordings, each is `T0@version`, after the first version in the file that has it, and `T0@all` pools them.
    """
    first_version: dict[str, dict[str, str]] = {}
    for tasks, version in zip(answered, versions.fillna(""), strict=True):
        for task, wording, _ in tasks:
            first_version.setdefault(task, {}).setdefault(wording, version)
    names = {}
    for task, wordings in first_version.items():
        known = {wording: version for wording, version in wordings.items() if wording}
        is_reworded = len(set(known.values())) > 1
        for wording, version in wordings.items():
            names[task, wording] = [f"{task}@{version}", task + _POOLED] if is_reworded else [task]
    return names


def _choose(
    labels: dict[str, Texts], item: Texts, asked: str | None, names: dict[tuple[str, str], list[str]]
) -> str:
    tasks = {task: labels[found[-1]] for (task, _), found in names.items()}
    question = asked or choose_question(tasks, item, None)
    reworded = [
        f"{found[0]} is {wording!r}"
        for (task, wording), found in names.items()
        if key(task) == key(question) and found[1:]
    ]
    if reworded:
        raise InputError(
            f"The task {question} was reworded between versions of the workflow: {', '.join(reworded)}. "
            f"Choose one with --question. If they ask the same, give --question {question}{_POOLED}."
        )
    return choose_question(labels, item, question)


def _tasks(annotations: Any, row: object) -> Iterator[_Task]:
    for annotation in objects(annotations, row):
        value = annotation.get("value")
        values = value if isinstance(value, list) else [value]
        if any(isinstance(inner, dict) and "task" in inner for inner in values):
            # A combo task holds other tasks.
            yield from _tasks(values, row)
        else:
            wording = " ".join((cell_text(annotation.get("task_label")) or "").split())
            yield str(annotation.get("task")), wording, list(filter(None, map(_choice, values)))


def _choice(value: Any) -> str | None:
    """A survey names its `choice` and a drop-down its `label`. A drawn mark, with its `tool`, stays JSON."""
    is_named = isinstance(value, dict) and "tool" not in value
    return cell_text(value.get("choice", value.get("label")) if is_named else value)


def _subjects(table: FileTable) -> pd.DataFrame:
    """What the project's owner uploaded with each row's subject."""
    cells = json_cells(table, "subject_data")
    first = (next(iter(data.values()), None) if isinstance(data, dict) else None for data in cells)
    return as_columns(first, cells.index).drop(columns="retired", errors="ignore")
