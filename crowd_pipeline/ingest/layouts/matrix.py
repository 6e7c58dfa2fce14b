"""A matrix with a row for each item and a column for each worker, with or without a header and ids."""

from itertools import combinations

import pandas as pd

from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.answers.agreement import agree_by_worker, crossed_columns, lead_among
from crowd_pipeline.ingest.answers.file_answers import FileAnswers
from crowd_pipeline.ingest.answers.markers import ask_about_filler, ask_about_markers
from crowd_pipeline.ingest.answers.questions import stem
from crowd_pipeline.ingest.columns import ITEM, LABEL, NAMES_VOTER, has_any, truth_notes
from crowd_pipeline.ingest.layouts import counts, survey, wide
from crowd_pipeline.ingest.layouts.amount_columns import amount_columns
from crowd_pipeline.ingest.layouts.headers import IDS, is_numbered
from crowd_pipeline.ingest.layouts.vote_columns import seat_of, vote_columns, worker_columns
from crowd_pipeline.ingest.reading import Reading, Unclear
from crowd_pipeline.ingest.tables import FileTable, are_numbers, keys_of

_WORKER_NAME = r"(?i)(?:rater|coder|annotator|worker|judge|observer|participant|respondent)[ _-]?\w{1,3}"


def read(table: FileTable, reading: Reading) -> FileAnswers:
    named = wide.matching_columns(table, reading.columns) if reading.columns else []
    item_key = wide.row_ids(table, reading.item, named)[1]
    ids = None if item_key == wide.ROW_NUMBER else item_key
    if not reading.item and not reading.columns:
        _refuse_two_part_items(table, ids)
        _refuse_other_layouts(table, ids)
    table = wide.without_units(table, ids)
    items = table.text(ids) if ids else wide.row_ids(table, None, table.columns)[0]
    rest = wide.without_ids(table, ids)
    seats = worker_columns(rest)
    voters, notes = vote_columns(rest.without(*seats.values()), reading, of_items=False)
    if not reading.columns and counts.look_like_counts(rest, list(voters)) and not is_numbered(table):
        raise Unclear(
            f"The columns {some(voters)} share out a total in each row, so they hold counts of votes.",
            {"format": "counts"},
            {"format": "matrix", "columns": wide.as_patterns(list(voters), rest.columns)},
        )
    if not reading.columns and counts.look_like_shares(rest, list(voters)):
        raise InputError(
            f"The columns {some(voters)} add up to 1 in each row, so they hold shares and not votes. "
            "Multiply them by the number of voters, to make them counts."
        )
    if not reading.columns and not reading.question:
        _refuse_majority_column(rest, list(voters))
    cells = wide.stacked(rest, voters, reading)
    ask_about_markers(cells["label"], reading, has_gaps=len(cells) < len(items) * len(voters))
    ask_about_filler(cells, reading)
    inputs = rest.without(*voters, *seats.values()).frame.iloc[cells["place"]]
    cast = {
        "item": items.iloc[cells["place"]].array,
        "worker": cells["name"].array,
        "label": cells["label"].array,
    }
    rows = pd.DataFrame(cast, index=inputs.index)
    for column, name in voters.items():
        if seat := seats.get(seat_of(column)):
            own = (cells["name"] == name).to_numpy()
            rows.loc[own, "worker"] = rest.text(seat).array[cells["place"].to_numpy()[own]]
    if not reading.columns and len(items) > 2:
        wide.require_shared_labels(cells, "place")
    if not reading.item and not reading.columns and agree_by_worker(rows):
        raise Unclear(
            "Its labels agree down the columns and not along the rows, so its rows look like workers.",
            {"format": "survey"},
            {"format": "matrix", "columns": "*"},
        )
    notes += truth_notes(list(inputs.columns), "the file")
    roles = {item_key: "item"} | dict.fromkeys(seats.values(), "worker") | dict.fromkeys(voters, "votes")
    return FileAnswers(rows, item_key, reading.question, inputs, roles=roles, notes=notes)


def _refuse_majority_column(table: FileTable, voters: list[str]) -> None:
    """A first or last column that always sides with most of the others was likely made from them."""
    start = table.head(2000)
    for name in (voters[0], voters[-1]) if 3 < len(voters) <= 50 else ():
        others = [other for other in voters if other != name]
        lead = lead_among(start.text(name), list(map(start.text, others)))
        is_split = lead < start.frame[others].notna().sum(axis=1).to_numpy()
        if is_split.sum() >= 40 and lead.min() >= 0 and stem(name) not in map(stem, others):
            raise Unclear(
                f"Its column {name!r} always has the majority of {some(others)}, so it may be no worker's.",
                *(
                    {"format": "matrix", "columns": wide.as_patterns(names, table.columns)}
                    for names in (others, voters)
                ),
            )


def _refuse_two_part_items(table: FileTable, ids: str | None) -> None:
    """Beside the workers' columns, two such as `Word 1, Word 2` may name a row only together."""
    if table.find(*IDS) or is_numbered(table) or len(table.frame) < 12 or (ids and table.text(ids).is_unique):
        return
    named = [name for name in table.columns if name.isdigit() or NAMES_VOTER.fullmatch(name)]
    others = [name for name in table.columns if name not in named and not wide.is_summary(name)]
    words = pd.DataFrame({name: table.text(name) for name in others[:4] if not are_numbers(table.text(name))})
    for pair in map(list, combinations(words.columns, 2)):
        if words.duplicated(pair).mean() >= min(0.02, *(words[name].duplicated().mean() for name in pair)):
            continue
        # They may also be an item and a worker, beside a few questions whose amounts are alike.
        if len(named) > 1 or len(amount_columns(table, others)) > (4 if crossed_columns(words[pair]) else 2):
            raise Unclear(
                f"Only together do the columns {some(pair)} name its rows. Give both as --item.",
                {"format": "matrix", "item": ",".join(pair)},
            )


def _refuse_other_layouts(table: FileTable, ids: str | None) -> None:
    keys = keys_of(table.columns)
    worker = survey.worker_column(table)
    if worker and has_any(keys, LABEL):
        raise Unclear("It has a worker column and a label column, so it is no matrix.", {"format": None})
    names_workers = ids and table.text(ids).dropna().str.fullmatch(_WORKER_NAME).mean() > 0.5
    if names_workers or (survey.recognises(table) and not has_any(keys, ITEM)):
        raise Unclear(
            "Its rows look like workers, and a matrix has a row for each item.",
            {"format": "survey"},
            *([] if worker else [{"format": "matrix", "item": ids}]),
        )
    if ids is None and (pair := crossed_columns(table.frame)):
        raise InputError(
            f"Its columns {some(pair)} look like items and workers, with one vote in each row. "
            "Name the columns with --item, --worker and --label. Without a header, they count from 0."
        )
    if worker and table.text(worker).duplicated().any():
        raise Unclear(f"Its column {worker!r} names workers, so it is no matrix.", {"format": None})
