"""Toloka's assignments."""

from functools import reduce

from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest.answers.file_answers import FileAnswers, items, reasons, vote_rows, workers
from crowd_pipeline.ingest.answers.questions import choose_question
from crowd_pipeline.ingest.reading import Reading
from crowd_pipeline.ingest.tables import FileTable, Texts, to_text


def recognises(keys: set[str], reading: Reading) -> bool:
    return "assignment:workerid" in keys and any(name.startswith("output:") for name in keys)


def read(table: FileTable, reading: Reading) -> FileAnswers:
    inputs = table.prefixed("INPUT:")
    item, item_key = _items(table, reading, list(inputs.values()))
    outputs = {name: table.text(column) for name, column in table.prefixed("OUTPUT:").items()}
    question = choose_question(outputs, item, reading.asked and reading.asked.removeprefix("OUTPUT:"))
    status = table.text("ASSIGNMENT:status").str.upper()
    time = table.text("ASSIGNMENT:submitted", "ASSIGNMENT:started")
    rows = vote_rows(item, workers(table, reading, "ASSIGNMENT:worker_id"), outputs[question], time=time)
    rows["gold"] = table.text(f"GOLDEN:{question}")
    rows["reason"] = reasons(rejected=status == "REJECTED", skipped=status.isin(["SKIPPED", "EXPIRED"]))
    return FileAnswers(rows, item_key, question, table.under("INPUT:"))


def _items(table: FileTable, reading: Reading, inputs: list[str]) -> tuple[Texts, str]:
    if reading.item or table.find("ASSIGNMENT:task_id"):
        return items(table, reading, "ASSIGNMENT:task_id", "INPUT:")
    if not inputs:
        raise InputError(
            "It has neither ASSIGNMENT:task_id nor an INPUT: column. Export it again with the task ids."
        )
    if own := table.find("INPUT:item", "INPUT:item_id"):
        return table.text(own), own
    # Sorted, so that an item's id does not depend on the order of the columns.
    columns = sorted(inputs)
    cells = (table.text(column).fillna("") for column in columns)
    return to_text(reduce(lambda left, right: left + " | " + right, cells)), " | ".join(columns)
