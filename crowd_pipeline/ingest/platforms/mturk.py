"""Amazon Mechanical Turk's batch results."""

import re

import pandas as pd

from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest.answers.file_answers import FileAnswers, items, reasons, workers
from crowd_pipeline.ingest.answers.questions import choose_question, no_such_question, numbered_series, stem
from crowd_pipeline.ingest.checks.regions import refuse_regions
from crowd_pipeline.ingest.platforms.forms import form_fields, form_questions
from crowd_pipeline.ingest.reading import Reading, Unclear
from crowd_pipeline.ingest.tables import FileTable, Texts, key, parse_json

_TIME_PATTERN = "%a %b %d %H:%M:%S %z %Y"


def recognises(keys: set[str], reading: Reading) -> bool:
    return {"hitid", "workerid"} <= keys and any(name.startswith("answer.") for name in keys)


def read(table: FileTable, reading: Reading) -> FileAnswers:
    asked = reading.asked and re.sub(r"(?i)^answer\.|\.labels?$", "", reading.asked)
    questions = form_questions(_fields(table), asked)
    inputs = table.under("Input.")
    times = table.text("SubmitTime").str.replace(" PST ", " -0800 ").str.replace(" PDT ", " -0700 ")
    rows = pd.DataFrame({"worker": workers(table, reading, "WorkerId"), "time": times})
    rows["reason"] = reasons(rejected=table.text("AssignmentStatus").str.lower() == "rejected")
    if not asked or "*" not in asked:
        item, item_key = items(table, reading, "HITId", "Input.")
        question = _choose(questions, item, asked)
        rows = rows.assign(item=item, label=questions[question])
        return FileAnswers(rows, item_key, question, inputs, _TIME_PATTERN)

    series = {name: match.groups() for name in questions if (match := _pattern(asked).fullmatch(name))}
    if not series:
        raise no_such_question(asked, list(questions))
    for name in series:
        refuse_regions(questions[name], name)
    shown = _shown(table, reading, series, questions)
    if shown:
        ids, item_key = shown, f"Input.{(reading.item or asked).removeprefix('Input.')}"
    else:
        hits, item_key = items(table, reading, "HITId", "Input.")
        ids, item_key = {name: hits + f":{name}" for name in series}, f"{item_key}:question"
    answers = pd.concat([rows.assign(item=ids[name], label=questions[name]) for name in series])
    offered = pd.DataFrame({"input": answers["item"]}) if shown else pd.DataFrame()
    return FileAnswers(answers, item_key, asked, offered, _TIME_PATTERN)


def _choose(questions: dict[str, Texts], item: Texts, asked: str | None) -> str:
    """Several fields may be one question: numbered ones on a HIT's items, or a radio group's buttons."""
    try:
        return choose_question(questions, item, asked)
    except Unclear as error:
        buttons = [name for name, cells in questions.items() if cells.isin(["true", "false"]).any()]
        if series := numbered_series(questions):
            advice = f"If a HIT holds several items, give --question '{stem(series[0])}'."
        elif len(buttons) > 1:
            advice = f"List the buttons of one radio group: --question '{','.join(buttons[:2])}'."
        else:
            raise
        raise InputError(f"{error} {advice}") from None


def _fields(table: FileTable) -> dict[str, Texts]:
    """The form's fields by dotted name, whether they came as columns or as JSON."""
    fields: dict[str, Texts] = {}
    for name, column in table.prefixed("Answer.").items():
        # Older batches write {} for a field that was left empty.
        cells = table.text(column).replace("{}", None)
        if key(name) == "taskanswers":
            forms = [parse_json(cell, f"Row {row}") for row, cell in cells.fillna("[]").items()]
            fields |= form_fields(pd.Series(forms, index=cells.index, dtype=object))
        else:
            fields[name] = cells
    return fields


def _pattern(wildcards: str) -> re.Pattern[str]:
    return re.compile("(.*)".join(map(re.escape, wildcards.split("*"))), re.IGNORECASE)


def _shown(
    table: FileTable, reading: Reading, series: dict[str, tuple[str, ...]], questions: dict[str, Texts]
) -> dict[str, Texts]:
    """The input that each question of a series is about, or nothing if the inputs don't pair up with them."""
    inputs = table.prefixed("Input.")
    if reading.item and "*" in reading.item:
        pattern = _pattern(reading.item.removeprefix("Input."))
        by_number = {
            match.groups(): column for name, column in inputs.items() if (match := pattern.fullmatch(name))
        }
        if unpaired := [name for name, number in series.items() if number not in by_number]:
            raise InputError(
                f"--item {reading.item!r} matches no Input column for the question {unpaired[0]!r}."
            )
        return {name: table.text(by_number[number]) for name, number in series.items()}
    if reading.item or not all(table.find(f"Input.{name}") for name in series):
        return {}
    shown = {name: table.text(f"Input.{name}") for name in series}
    # Inputs that are named after the answers may be the requester's own answers.
    labels = pd.concat([questions[name] for name in series]).dropna().str.lower()
    return {} if pd.concat(shown.values()).str.lower().isin(labels).mean() > 0.5 else shown
