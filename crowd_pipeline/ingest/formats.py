"""One reader for each format, and the choice between them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.answers.agreement import agreement
from crowd_pipeline.ingest.answers.file_answers import FileAnswers
from crowd_pipeline.ingest.answers.packed import holds_lists
from crowd_pipeline.ingest.columns import (
    ITEM,
    LABEL,
    LABELS,
    NAMES_VOTER,
    PERSON,
    WORKER,
    WORKERS,
    has_any,
    names_truth,
    with_joined_item,
)
from crowd_pipeline.ingest.containers import KEY, KeyedJson, Part, sheets
from crowd_pipeline.ingest.layouts import counts, long, matrix, nested, question_columns, survey, wide
from crowd_pipeline.ingest.layouts.headers import FIRST_COLUMN, is_numbered, numbered_table, wide_table
from crowd_pipeline.ingest.layouts.vote_columns import agreeing_columns, as_matrix
from crowd_pipeline.ingest.platforms import HEADERLESS_PLATFORMS, PLATFORMS, ceka
from crowd_pipeline.ingest.reading import Reading, Unclear
from crowd_pipeline.ingest.tables import FileTable, Source, key
from crowd_pipeline.ingest.tables.cells import are_numbers
from crowd_pipeline.ingest.tables.grid import keys_of
from crowd_pipeline.ingest.tables.table import matching

# The platforms come first, as their exports may pass for long tables.
_BY_COLUMNS = {**PLATFORMS, "long": (long.recognises, long.read)}
_LAYOUTS: dict[str, Callable[[FileTable, Reading], FileAnswers]] = {
    "long": long.read,
    "matrix": matrix.read,
    "survey": survey.read,
    "counts": counts.read,
}
_OTHER_NAMES = {"appen": "crowdflower"} | dict.fromkeys(("csv", "tsv", "parquet", "jsonl", "xlsx"), "long")
_UNUSED = {
    **dict.fromkeys(PLATFORMS, ("columns",)),
    **dict.fromkeys(HEADERLESS_PLATFORMS, ("question", "item", "worker", "label", "columns")),
    "long": (),
    "matrix": ("worker", "label"),
    "survey": ("item", "label"),
    "counts": ("worker",),
}
"""The options that each format has no use for."""

_VAGUE = {"user", "userid", "username", "timestamp", "category", "answer", "response"}
"""Names that point to a layout, and are also common among the columns of an item."""

FORMATS = (*PLATFORMS, *HEADERLESS_PLATFORMS, *_LAYOUTS)


def read_answers(source: Source, reading: Reading) -> FileAnswers:
    """The file's answers, read in the format that is asked for or that its columns show."""
    asked = _format(reading.format) if reading.format else None
    if asked in HEADERLESS_PLATFORMS:
        if not source.name:
            raise Unclear(f"The {asked} format is read from a file.", {"format": None})
        name, answers = asked, HEADERLESS_PLATFORMS[asked](source, reading)
    else:
        name, answers = _sheet_for_each_worker(source, reading, asked) or _one_table(source, reading, asked)
    if unused := [option for option in _UNUSED[name] if getattr(reading, option)]:
        flags = " and ".join(f"--{option}" for option in unused)
        raise Unclear(f"The {name} format has no use for {flags}.", dict.fromkeys(unused))
    if reading.question and reading.label and name != "long":
        raise Unclear(
            "--question and --label both choose its answers. Give one.", {"label": None}, {"question": None}
        )
    return replace(answers, format=name, is_frame=not source.name)


def _format(name: str) -> str:
    if found := matching(_OTHER_NAMES.get(key(name), name), FORMATS):
        return found[0]
    raise InputError(f"There is no format {name!r}. Give --format one of {', '.join(FORMATS)}.")


def _one_table(source: Source, reading: Reading, asked: str | None) -> tuple[str, FileAnswers]:
    def recognise(keys: set[str]) -> str | None:
        names = [name for name in _BY_COLUMNS if asked in (None, name)]
        return next((name for name in names if _BY_COLUMNS[name][0](keys, reading)), None)

    if asked in (None, "long") and source.records is None and _names_places(reading):
        return "long", long.read(with_joined_item(numbered_table(source), reading.item), reading)
    table = source.table(lambda keys: recognise(keys) is not None) if asked in (None, *_BY_COLUMNS) else None
    if table is not None and (name := recognise(keys_of(table.columns))):
        return name, _BY_COLUMNS[name][1](with_joined_item(table, reading.item), reading)
    if asked in PLATFORMS:
        raise Unclear(f"It lacks the columns of the {asked} format. {source.describe()}", {"format": None})
    if not asked and source.name.lower().endswith(ceka.SUFFIX):
        return "ceka", ceka.read(source, reading)

    table = with_joined_item(
        nested.with_path(plain_table(source, reading, asked), reading.label), reading.item
    )
    name = asked or _layout(wide.without_total(table), reading)
    if name in ("long", "survey") and not (asked or reading.worker or reading.label or reading.columns):
        _refuse_columns_of_workers(table, name)
    table = table if name == "long" else wide.without_total(table)
    if name == "matrix" and isinstance(source, KeyedJson) and source.could_be_columns and not reading.item:
        raise Unclear(
            "Its outer keys could be the items, or the workers as pandas writes a matrix.",
            {"format": "matrix", "item": KEY},
            {"format": "survey"},
        )
    answers = _LAYOUTS[name](table, reading)
    if name == "matrix" and not asked and not reading.columns:
        _require_evident_matrix(source, table, answers)
    return name, answers


def plain_table(source: Source, reading: Reading, asked: str | None = None) -> FileTable:
    """The table of a file that is no platform's export."""
    columns = source.columns()
    if source.records is not None:
        return nested.inner_rows(source.records)
    if asked in (None, "long") and _has_header(source, reading):
        named = source.table(lambda keys: len(keys) > 1 and long.has_labels(keys, reading))
        if named is not None:
            return named
    try:
        table = wide_table(source)
    except InputError:
        if asked:
            raise
        raise long.no_labels(columns, reading) from None
    # Only a matrix or a survey may lack a header, so a first row of different words is one.
    are_names = len(set(columns)) == len(columns) and not any(name[:1].isdigit() for name in columns)
    if is_numbered(table) and are_names and asked not in ("matrix", "survey"):
        return source.any_table()
    return table


def _names_places(reading: Reading) -> bool:
    """Whether the columns are given by their numbers, as in a file without a header."""
    return all((option or "").replace(",", "").isdigit() for option in (reading.item, reading.label))


def _has_header(source: Source, reading: Reading) -> bool:
    """A cell that says `label` or `class` further down, or in a title, makes no header."""
    return long.has_labels(keys_of(source.columns()), reading)


def _layout(table: FileTable, reading: Reading) -> str:
    """The layout that a table's columns show."""
    keys = keys_of(table.columns)
    has_item = bool(reading.item) or has_any(keys, ITEM)
    has_worker = bool(reading.worker) or has_any(keys, WORKER)
    if (has_worker or reading.as_worker) and has_item:
        return "long"
    if not has_worker and counts.label_and_count(table, reading):
        return "counts"
    if survey.recognises(table) and not has_item and not reading.label and not long.has_labels(keys, reading):
        return "survey"
    if not reading.columns and (reading.label or long.has_labels(keys, reading) or long.target_column(table)):
        return "long"
    if (workers := table.find(*WORKERS)) and holds_lists(table.frame[workers]):
        return "long"
    if has_worker:
        return "survey" if reading.worker and table.text(reading.worker).is_unique else "long"
    ids = wide.row_ids(table, reading.item)[1]
    if ids != wide.ROW_NUMBER:
        table = wide.without_units(table, ids)
    names = (
        wide.matching_columns(table, reading.columns)
        if reading.columns
        else counts.class_columns(table, reading.question)
    )
    names = [name for name in names if name != ids]
    if counts.look_like_counts(table, names) and not any(map(NAMES_VOTER.fullmatch, names)):
        return "counts"
    return "long" if question_columns.without_workers(table, reading)[1] else "matrix"


def _refuse_columns_of_workers(table: FileTable, layout: str) -> None:
    """Beside a column for each worker, one such as `user` or `category` describes the item."""
    keys = keys_of(table.columns)
    vague = [name for name in table.columns if key(name) in _VAGUE]
    is_plain = has_any(keys - _VAGUE, (*PERSON, *WORKERS, *LABEL, *LABELS, "response_id"))
    if not vague or is_plain or not table.text(*ITEM, "id").dropna().is_unique:
        return
    if voters := agreeing_columns(table.without(*vague)):
        raise Unclear(
            f"Its columns {some(voters)} agree as workers do, so {some(vague)} may only describe the items.",
            as_matrix(table, voters),
            {"format": layout},
        )


def _require_evident_matrix(source: Source, table: FileTable, answers: FileAnswers) -> None:
    """Nearly any table can be read as a matrix. Without --format, it must have voters' names or agreement."""
    rows = answers.rows
    voters = list(rows["worker"].unique())
    is_named = all(map(NAMES_VOTER.fullmatch, voters)) or "worker" in answers.roles.values()
    agree = agreement(rows["item"], rows["label"]) > 0.2 and len(rows) >= 12
    few_labels = rows["label"].nunique() <= max(10, len(rows) // 4) or (
        is_named and are_numbers(rows["label"])
    )
    one_row_each = not rows.duplicated(["item", "worker"]).mean() > 0.1
    # A DataFrame with numbered columns is an array of votes. In a file, the first row may be a header.
    is_array = (
        not source.name
        and not answers.notes
        and len(voters) >= len(table.columns) / 2
        and answers.item_key in (wide.ROW_NUMBER, FIRST_COLUMN, *ITEM)
    )
    evident = is_array if is_numbered(table) else is_named or agree
    if not (len(voters) > 1 and one_row_each and few_labels and evident):
        raise long.no_labels(source.columns(), Reading())


def _sheet_for_each_worker(
    source: Source, reading: Reading, asked: str | None
) -> tuple[str, FileAnswers] | None:
    """The answers in a workbook whose sheets each hold one worker's labels."""
    if asked not in (None, "long", *PLATFORMS) or len(every := sheets(source)) < 2:
        return None
    tables = [sheet for sheet in every if _holds_labels(sheet, reading)]
    summaries = [sheet.name for sheet in tables if wide.is_summary(sheet.name) or names_truth(sheet.name)]
    if len(tables := [sheet for sheet in tables if sheet.name not in summaries]) < 2:
        return None
    read = [_of_sheet(sheet, reading, asked) for sheet in tables]
    rows = [answers.rows for _, answers in read]
    if any("worker" in each.columns and each["worker"].nunique() > 1 for each in rows):
        return None
    names = [
        each["worker"].dropna().iloc[0]
        for each in rows
        if "worker" in each.columns and each["worker"].count()
    ]
    if len(set(names)) < len(rows):
        rows = [each.assign(worker=sheet.name) for each, sheet in zip(rows, tables, strict=True)]
    name, first = read[0]
    notes = [f"These sheets were not read as workers: {some(summaries)}."] if summaries else []
    inputs = pd.concat([answers.inputs for _, answers in read])
    return name, replace(first, rows=pd.concat(rows), inputs=inputs, inputs_are_features=False, notes=notes)


def _holds_labels(sheet: Part, reading: Reading) -> bool:
    with suppress(InputError):  # An empty sheet.
        return _has_header(sheet, reading)
    return False


def _of_sheet(sheet: Part, reading: Reading, asked: str | None) -> tuple[str, FileAnswers]:
    try:
        name, answers = _one_table(sheet, reading.changed({"as_worker": sheet.name}), asked)
    except InputError as error:
        error.args = (f"Sheet {sheet.name!r}: {error}",)
        raise
    if answers.item_key == wide.ROW_NUMBER:
        raise InputError(
            f"Sheet {sheet.name!r} has no column 'item' to match its rows with the other sheets' by. "
            "Name it with --item."
        )
    return name, answers
