"""Potato's `annotated_instances`, as JSON Lines or with a column `question:::option` for each option."""

import pandas as pd

from crowd_pipeline.ingest.answers.choices import ticked
from crowd_pipeline.ingest.answers.file_answers import FileAnswers, items, vote_rows
from crowd_pipeline.ingest.answers.nested import object_columns
from crowd_pipeline.ingest.answers.questions import choose_question
from crowd_pipeline.ingest.reading import Reading
from crowd_pipeline.ingest.tables import FileTable, Texts, to_text

_JOINT = ":::"


def recognises(keys: set[str], reading: Reading) -> bool:
    return "displayedtext" in keys and ("labelannotations" in keys or any(_JOINT in name for name in keys))


def read(table: FileTable, reading: Reading) -> FileAnswers:
    item, item_key = items(table, reading, table.find("instance_id") or "id")
    forms = FileTable(object_columns(table, "label_annotations"))
    schemes = {name: object_columns(forms, name) for name in forms.columns}
    for column in filter(lambda name: _JOINT in name, table.columns):
        name, _, option = column.partition(_JOINT)
        schemes.setdefault(name, pd.DataFrame())[option] = table.text(column).replace("[]", None)
    questions = {"span_annotations": table.text("span_annotations").replace("[]", None)}
    for name, options in schemes.items():
        questions |= _questions(name, options.apply(to_text))
    question = choose_question(questions, item, reading.asked)
    worker = table.text(table.require(reading.worker) if reading.worker else table.find("user_id", "user"))
    inputs = table.text("displayed_text").to_frame()
    return FileAnswers(vote_rows(item, worker, questions[question]), item_key, question, inputs)


def _questions(scheme: str, options: pd.DataFrame) -> dict[str, Texts]:
    """A button reports one value of its own, so its name is the answer. Other fields report the answer."""
    buttons = options.drop(columns="free_response", errors="ignore")
    if list(options.columns) in (["text_box"], ["select-one"]):
        return {scheme: options.iloc[:, 0]}
    if scheme == "slider" or buttons.empty or buttons.nunique().gt(1).any():
        return {f"{scheme}.{option}": cells for option, cells in options.items()}
    return {scheme: ticked(buttons.notna().rename(columns=lambda name: name.removeprefix("scale_")))}
