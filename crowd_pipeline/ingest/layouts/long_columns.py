"""Which of a long table's columns hold the item, the worker and the label."""

import pandas as pd

from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.answer_kinds import pairs
from crowd_pipeline.ingest.answers import packed
from crowd_pipeline.ingest.answers.agreement import closeness
from crowd_pipeline.ingest.answers.file_answers import varies
from crowd_pipeline.ingest.columns import ITEM, LABEL, LABELS, WORKER, WORKERS, names_ids, pick_column
from crowd_pipeline.ingest.layouts import counts, question_columns
from crowd_pipeline.ingest.layouts.wide_tables import wide
from crowd_pipeline.ingest.layouts.wide_tables.headers import FIRST_COLUMN
from crowd_pipeline.ingest.layouts.wide_tables.vote_columns import summed_up_columns
from crowd_pipeline.ingest.offered import shows_item
from crowd_pipeline.ingest.reading import Reading, Unclear
from crowd_pipeline.ingest.tables import NUMBER, FileTable, Texts


def worker_and_label(table: FileTable, reading: Reading) -> tuple[str | None, str | None]:
    workers = pairs.JUDGE if pairs.sides(table) else WORKER
    worker = _column(table, reading.worker, (*workers, *WORKERS), "worker")
    usual = LABEL if table.find(*LABEL) else LABELS
    label = table.find(reading.label) if reading.label else _column(table, None, usual, "label")
    if label is None and not reading.label:
        if pairs.sides(table):
            label = table.find(pairs.WINNER)
        elif worker and packed.holds_objects(table.frame[worker]):  # Each object has its label.
            worker, label = None, worker
        elif worker is None:
            label = target_column(table)
    elif (
        not (worker or reading.label) and label == table.find("category") and (target := target_column(table))
    ):
        cause = f"The label could be in the column {target!r} or {label!r}. Choose with --label."
        raise Unclear(cause, {"label": target}, {"label": label})
    if not (label or worker or reading.as_worker or question_columns.without_workers(table, reading)[1]):
        raise no_labels(table.columns, reading)
    return worker, label


def row_items(
    table: FileTable, reading: Reading, worker: str | None, label: str | None, is_pairs: bool
) -> tuple[Texts, str]:
    """The items and their column. A table with a row for each item may do without one."""
    if reading.item == "" and not worker:
        return wide.row_numbers(table.frame), wide.ROW_NUMBER
    if column := _column(table, reading.item, ITEM, "item"):
        return _filled_down(table.text(column), table.text(worker)) if worker else table.text(column), column
    if is_pairs:
        return pairs.judged_within(table)
    others = [name for name in table.columns if name not in (worker, label)]
    one_row_each = label is not None and (worker is None or is_packed(table, label, worker))
    # Beside a worker, an id that never comes twice may be the row's own.
    if (column := table.find("id")) in others and (one_row_each or not table.text(column).is_unique):
        return table.text(column), table.require("id")
    if (
        worker
        and label
        and not one_row_each
        and (column := _only_ids(table.head(5000), others, worker, label))
    ):
        return table.text(column), column
    for name in others if one_row_each else ():
        if (name == FIRST_COLUMN or names_ids(name)) and table.text(name).is_unique:
            return table.text(name), name
    if one_row_each and label and (is_packed(table, label, worker) or _describes_items(table, others)):
        ids = wide.row_ids(table, None, [label, *filter(None, [worker]), *_contents(table, others)])
        are_names = wide.namesakes(table.without(worker, label), ids[0])
        return (wide.row_numbers(table.frame), wide.ROW_NUMBER) if are_names else ids
    # Beside a list of votes, a column such as `user` may be the item's author.
    guesses = [{"worker": ""}] if label and worker and is_packed(table, label, None) else []
    cause = f"It has no column 'item'. Its columns are {some(table.columns, 20)}. Name it with --item."
    raise Unclear(cause, *guesses)


def _only_ids(table: FileTable, others: list[str], worker: str, label: str) -> str | None:
    """A column such as `tweet_id`, if each worker meets it once, its votes agree, and nothing splits it."""
    names = [name for name in wide.item_columns(table) if name in others]
    if len(ids := list(filter(names_ids, names))) != 1:
        return None
    items, workers = table.text(ids[0]), table.text(worker)
    is_split = any(varies(cells, items) and varies(cells, workers) for cells in map(table.text, names))
    is_once_each = not pd.DataFrame({"item": items, "worker": workers}).duplicated().any()
    return ids[0] if is_once_each and not is_split and closeness(items, table.text(label)) > 0.1 else None


def _filled_down(items: Texts, workers: Texts) -> Texts:
    """Cells that were merged over an item's rows keep their value only in the first, once saved as CSV."""
    if items.count() > 0.6 * len(items) or items.count() < 4 or not items.dropna().is_unique:
        return items
    rows = pd.DataFrame({"item": items.ffill(), "worker": workers})
    return items if rows["item"].hasnans or rows.dropna().duplicated().any() else rows["item"]


def _contents(table: FileTable, names: list[str]) -> list[str]:
    """The columns of prose or of measurements, which are an item's features and not its id."""
    cells = {name: table.text(name).dropna()[:500] for name in names}
    return [
        name
        for name, start in cells.items()
        if start.str.fullmatch(NUMBER).all() or start.str.startswith("[").all() or shows_item(start, name)
    ]


def _describes_items(table: FileTable, names: list[str]) -> bool:
    """Whether each row is another item. Whole numbers may as well be the ids of items and of workers."""
    for name in names:
        cells = table.text(name)
        if cells.nunique() > 0.9 * len(cells) or cells[:500].str.fullmatch(r"-?\d+[.,]\d+").mean() > 0.5:
            return True
    # In a table of categorical features, no column has enough values to name the items.
    are_categories = len(table.frame) >= 50 and all(table.text(name).nunique() <= 12 for name in names)
    return (len(names) > 2 and are_categories) or (len(names) > 3 and len(_contents(table, names)) > 3)


def target_column(table: FileTable) -> str | None:
    """The class of a labelled table, unless it is the truth beside columns that may be workers'."""
    if not (target := table.find("target", "y")):
        return None
    start = table.head(2000)
    labels, others = start.text(target), start.without(target)
    # A few rows cannot show whether the columns agree as workers do.
    has_votes = summed_up_columns(others, labels, are_votes=len(labels) < 12) or counts.tally_columns(start)
    return None if has_votes or labels.nunique() > max(2, len(labels) / 2) else target


def no_labels(columns: list[str], reading: Reading) -> InputError:
    return InputError(
        f"It has no column {reading.label or 'label'!r}. Its columns are {some(columns, 20)}. "
        "Name the column of labels with --label."
    )


def is_packed(table: FileTable, label: str, worker: str | None) -> bool:
    return packed.are_votes(table.frame[label], table.frame[worker] if worker else None)


def _column(table: FileTable, asked: str | None, usual: tuple[str, ...], role: str) -> str | None:
    if asked:
        return table.require(asked)
    if (asked == "" and role == "worker") or not table.find(*usual):
        return None
    return pick_column(table, list(dict.fromkeys((role, *usual))), f"Choose with --{role}.")
