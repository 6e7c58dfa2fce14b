"""One reader for each format, and the choice between them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.answers import nested
from crowd_pipeline.ingest.answers.file_answers import FileAnswers
from crowd_pipeline.ingest.checks.unread_votes import refuse_given_labels, refuse_other_shapes
from crowd_pipeline.ingest.columns import names_truth, with_joined_item, with_split_columns
from crowd_pipeline.ingest.containers.keyed_json import KEY, EitherWayRound
from crowd_pipeline.ingest.layouts import counts, long, matrix, recognition, survey, ticks
from crowd_pipeline.ingest.layouts.class_rows import read_class_rows
from crowd_pipeline.ingest.layouts.item_parts import refuse_item_parts
from crowd_pipeline.ingest.layouts.wide_tables import wide
from crowd_pipeline.ingest.layouts.wide_tables.headers import numbered_table
from crowd_pipeline.ingest.platforms import PLATFORMS, ceka
from crowd_pipeline.ingest.reading import Reading, Unclear
from crowd_pipeline.ingest.tables import FileTable, Source, key, keys_of, matching


class Layout(NamedTuple):
    read: Callable[[FileTable, Reading], FileAnswers]
    unused: tuple[str, ...] = ()
    """The options that it has no use for."""


_ALL_OPTIONS = ("question", "item", "worker", "label", "columns")
_LAYOUTS = {
    "peerannot": Layout(long.read, _ALL_OPTIONS),  # Its container gives each item's votes in one cell.
    "long": Layout(long.read),
    "matrix": Layout(matrix.read, ("worker", "label")),
    "survey": Layout(survey.read, ("item", "label")),
    "counts": Layout(counts.read, ("worker",)),
}
# The platforms come first, as their exports may pass for long tables.
_BY_COLUMNS = {**PLATFORMS, "long": long}
_OTHER_NAMES = {"appen": "crowdflower"} | dict.fromkeys(("csv", "tsv", "parquet", "jsonl", "xlsx"), "long")
FORMATS = (*PLATFORMS, "ceka", *_LAYOUTS)


def read_answers(source: Source, reading: Reading) -> FileAnswers:
    """The file's answers, read in the format that is asked for or that its columns show."""
    asked = _format(reading.format) if reading.format else None
    if asked in ("ceka", "peerannot") and not source.name:
        raise Unclear(f"The {asked} format is read from a file.", {"format": None})
    name, answers = _sheet_for_each_worker(source, reading, asked) or _one_table(source, reading, asked)
    options = _LAYOUTS[name].unused if name in _LAYOUTS else _ALL_OPTIONS if name == "ceka" else ("columns",)
    if unused := [option for option in options if getattr(reading, option)]:
        flags = " and ".join(f"--{option}" for option in unused)
        raise Unclear(f"The {name} format has no use for {flags}.", dict.fromkeys(unused))
    if reading.question and reading.label and name != "long":
        cause = "--question and --label both choose its answers. Give one."
        raise Unclear(cause, {"label": None}, {"question": None})
    return replace(answers, format=name, is_frame=not source.name, notes=[*answers.notes, *source.notes])


def _format(name: str) -> str:
    if found := matching(_OTHER_NAMES.get(key(name), name), FORMATS):
        return found[0]
    raise InputError(f"There is no format {name!r}. Give --format one of {', '.join(FORMATS)}.")


def _one_table(source: Source, reading: Reading, asked: str | None) -> tuple[str, FileAnswers]:
    def recognise(keys: set[str]) -> str | None:
        names = [name for name in _BY_COLUMNS if asked in (None, name)]
        return next((name for name in names if _BY_COLUMNS[name].recognises(keys, reading)), None)

    if asked in (None, "long") and recognition.names_places(source, reading):
        return "long", long.read(with_joined_item(numbered_table(source), reading.item), reading)
    table = source.table(lambda keys: recognise(keys) is not None) if asked in (None, *_BY_COLUMNS) else None
    if table is not None and (name := recognise(keys_of(table.columns))):
        table = with_joined_item(table, reading.item)
        if name == "long":
            refuse_other_shapes(table, reading)
        return name, _BY_COLUMNS[name].read(table, reading)
    if asked in PLATFORMS:
        raise Unclear(f"It lacks the columns of the {asked} format. {source.describe()}", {"format": None})
    if asked == "ceka" or (not asked and source.name.lower().endswith(ceka.SUFFIX)):
        return "ceka", ceka.read(source, reading)

    table = recognition.plain_table(source, reading, asked)
    table = with_split_columns(table, (reading.item, reading.worker, reading.label))
    table = nested.with_paths(table, reading.item, reading.worker, reading.label)
    table = with_joined_item(table, reading.item)
    refuse_other_shapes(table, reading)
    if asked not in ("matrix", "survey") and not reading.label:
        table = ticks.with_plain_ticks(table)
    body = wide.without_total(table)
    if asked != "long" and (turned := read_class_rows(body, reading)):
        return "counts", turned
    name = asked or recognition.layout_of(body, reading)
    table = table if name == "long" else body
    if name == "matrix" and isinstance(source, EitherWayRound) and not reading.item:
        cause = "Its outer keys could be the items, or the workers as pandas writes a matrix."
        raise Unclear(cause, {"format": "matrix", "item": KEY}, {"format": "survey"})
    if name in ("matrix", "counts") and not (reading.item or reading.columns or reading.label):
        refuse_item_parts(table, reading)
    answers = _LAYOUTS[name].read(table, reading)
    if name == "matrix" and not asked and not reading.columns:
        matrix.require_evident(source, table, answers)
    return name, answers


def _sheet_for_each_worker(
    source: Source, reading: Reading, asked: str | None
) -> tuple[str, FileAnswers] | None:
    """The answers in a workbook whose sheets each hold one worker's labels."""
    if asked not in (None, "long", *PLATFORMS) or len(every := source.each_sheet()) < 2:
        return None
    tables = [sheet for sheet in every if _holds_labels(sheet, reading)]
    summaries = [sheet.name for sheet in tables if _sums_up(sheet.name)]
    if len(tables := [sheet for sheet in tables if sheet.name not in summaries]) < 2:
        return None
    read = [_of_sheet(sheet, reading, asked) for sheet in tables]
    rows = [answers.rows for _, answers in read]
    names = [set(FileTable(each).text("worker").dropna()) for each in rows]
    if max(map(len, names)) > 1:
        return None
    if len(set().union(*names)) < len(rows):
        rows = [each.assign(worker=sheet.name) for each, sheet in zip(rows, tables, strict=True)]
    name, first = read[0]
    notes = [f"These sheets were not read as workers: {some(summaries)}."] if summaries else []
    inputs = pd.concat([answers.inputs for _, answers in read])
    votes, labels = pd.concat(rows), [column for column, role in first.roles.items() if role == "votes"]
    if name == "long" and len(labels) == 1 and not reading.label:
        beside = FileTable(inputs.reset_index(drop=True))
        refuse_given_labels(votes.reset_index(drop=True), beside, labels[0])
    return name, replace(first, rows=votes, inputs=inputs, inputs_are_features=False, notes=notes)


def _sums_up(sheet: str) -> bool:
    return wide.is_summary(sheet) or names_truth(sheet) or key(sheet) in ("master", "merged", "combined")


def _holds_labels(sheet: Source, reading: Reading) -> bool:
    with suppress(InputError):  # A sheet that holds no table.
        return recognition.has_header(sheet, reading) or ticks.are_boxes(
            ticks.with_plain_ticks(recognition.plain_table(sheet, reading))
        )
    return False


def _of_sheet(sheet: Source, reading: Reading, asked: str | None) -> tuple[str, FileAnswers]:
    try:
        name, answers = _one_table(sheet, reading.changed({"as_worker": sheet.name}), asked)
    except InputError as error:
        error.args = (f"Sheet {sheet.name!r}: {error}",)
        raise
    if answers.item_key == wide.ROW_NUMBER:
        beside = answers.beside
        raise Unclear(
            f"Sheet {sheet.name!r} has no column 'item' to match its rows with the other sheets' by. "
            "Name it with --item.",
            *({"item": name} for name in beside.columns if beside.text(name).nunique() == len(beside.frame)),
        )
    return name, answers
