"""Find the table of a file that is no platform's export, and tell its layout."""

from statistics import mean

from crowd_pipeline.errors import some
from crowd_pipeline.ingest.answers import nested
from crowd_pipeline.ingest.answers.agreement import closeness
from crowd_pipeline.ingest.answers.packed import holds_lists
from crowd_pipeline.ingest.answers.questions import numbered_series
from crowd_pipeline.ingest.columns import ITEM, LABEL, LABELS, NAMES_VOTER, PERSON, WORKER, WORKERS, has_any
from crowd_pipeline.ingest.labels.folding import labels_of, may_be_features
from crowd_pipeline.ingest.layouts import counts, long, question_columns, survey, ticks
from crowd_pipeline.ingest.layouts.long_columns import no_labels, target_column
from crowd_pipeline.ingest.layouts.wide_tables import wide
from crowd_pipeline.ingest.layouts.wide_tables.headers import is_numbered, wide_table
from crowd_pipeline.ingest.layouts.wide_tables.pivot_headers import has_pivot_header
from crowd_pipeline.ingest.layouts.wide_tables.vote_columns import (
    agreeing_columns,
    as_matrix,
    has_questions_by_worker,
)
from crowd_pipeline.ingest.reading import Reading, Unclear
from crowd_pipeline.ingest.tables import FileTable, Source, key, keys_of

_VAGUE = {"user", "userid", "username", "timestamp", "category", "answer", "response", "target", "y"}
"""Names that point to a layout, and are also common among the columns of an item."""


def plain_table(source: Source, reading: Reading, asked: str | None = None) -> FileTable:
    """The table of a file that is no platform's export."""
    columns = source.columns()
    if source.records is not None:
        return nested.inner_rows(source.records)
    if asked in (None, "long") and has_header(source, reading):
        named = source.table(lambda keys: len(keys) > 1 and long.has_labels(keys, reading))
        if named is not None:
            return named
    if not asked and len(sheets := source.each_sheet()) > 1 and columns == sheets[1].columns():
        raise no_labels(columns, reading)  # Each sheet is likely to be a worker's.
    table = wide_table(source)
    # Only a matrix or a survey may lack a header, so a first row of different words is one.
    are_names = len(set(columns)) == len(columns) and not any(name[:1].isdigit() for name in columns)
    if is_numbered(table) and are_names and asked not in ("matrix", "survey"):
        return source.any_table()
    return table


def names_places(source: Source, reading: Reading) -> bool:
    """Whether the columns are given by their numbers, as in a file without a header."""
    are_places = all((option or "").replace(",", "").isdigit() for option in (reading.item, reading.label))
    return are_places and source.records is None and not has_header(source, Reading())


def has_header(source: Source, reading: Reading) -> bool:
    """A cell that says `label` or `class` further down, or in a title, makes no header."""
    return long.has_labels(keys_of(source.columns()), reading) and not has_pivot_header(source)


def layout_of(table: FileTable, reading: Reading) -> str:
    """The layout that a table's columns show."""
    name = _likeliest(table, reading)
    if name in ("long", "survey") and not (reading.worker or reading.label or reading.columns):
        _refuse_columns_of_workers(table, name)
    return name


def _likeliest(table: FileTable, reading: Reading) -> str:
    keys = keys_of(table.columns)
    has_item = bool(reading.item) or has_any(keys, ITEM)
    has_worker = bool(reading.worker) or has_any(keys, WORKER)
    if (has_worker or reading.as_worker) and has_item:
        return "long"
    if not has_worker and counts.label_and_count(table, reading):
        return "counts"
    if survey.recognises(table) and not has_item and not reading.label and not long.has_labels(keys, reading):
        return "survey"
    if not reading.columns and (reading.label or long.has_labels(keys, reading) or target_column(table)):
        return "long"
    if (workers := table.find(*WORKERS)) and holds_lists(table.frame[workers]):
        return "long"
    if has_worker:
        return "survey" if reading.worker and table.text(reading.worker).is_unique else "long"
    ids = wide.row_ids(table, reading.item)[1]
    if ids != wide.ROW_NUMBER:
        table = wide.without_units(table, ids)
    named = wide.matching_columns(table, reading.columns) if reading.columns else None
    rest = wide.without_ids(table, ids)
    if not ticks.paired_boxes(rest).empty:
        return "matrix"
    names = [name for name in named or counts.class_columns(rest, reading.question) if name != ids]
    # Counts beside the workers' own columns were made from those.
    voters = not named and numbered_series(filter(NAMES_VOTER.fullmatch, table.columns), 3)
    if counts.look_like_counts(table, names) and not voters and not any(map(NAMES_VOTER.fullmatch, names)):
        return "counts"
    return "long" if question_columns.without_workers(table, reading)[1] else "matrix"


def _refuse_columns_of_workers(table: FileTable, layout: str) -> None:
    """Beside a column for each worker, one such as `user` or `category` describes the item."""
    keys = keys_of(table.columns)
    vague = [name for name in table.columns if key(name) in _VAGUE]
    is_plain = has_any(keys - _VAGUE, (*PERSON, *WORKERS, *LABEL, *LABELS, "response_id"))
    if not vague or is_plain or not table.text(*ITEM, "id").dropna().is_unique:
        return
    if layout == "long" and table.find(*WORKER) and has_questions_by_worker(table.head(2000)):
        cause = f"It has a column for each worker and question, so {some(vague)} may only describe the items."
        raise Unclear(cause, {"format": "matrix", "worker": ""}, {"format": layout})
    # A form's columns are named by their questions, and a harsh respondent's answers agree too.
    names = [name for name in table.columns if len(name.split()) > 3]
    voters = agreeing_columns(table.without(*vague, *names))
    if voters and not (layout == "long" and _are_features(table.head(2000), voters)):
        raise Unclear(
            f"Its columns {some(voters)} agree as workers do, so {some(vague)} may only describe the items.",
            as_matrix(table, voters),
            {"format": layout},
        )


def _are_features(table: FileTable, names: list[str]) -> bool:
    """Whether columns agree only because each tells of the class, as symptoms do of a diagnosis."""
    columns, classes = [table.text(name) for name in names], table.text("category", "target", "y")
    values = labels_of(*columns)
    # A `target` with the columns' own labels is as likely to be the truth beside workers.
    is_truth = not table.find("category") and values <= labels_of(classes)
    if is_truth or not may_be_features(values) or any(map(NAMES_VOTER.fullmatch, names)):
        return False
    return mean(closeness(classes, cells) for cells in columns) > 0.05
