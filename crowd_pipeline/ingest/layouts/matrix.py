"""A matrix with a row for each item and a column for each worker, with or without a header and ids."""

import re
from functools import partial

import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.answers.agreement import (
    agree_by_worker,
    agreement,
    lead_among,
    never_agreeing,
)
from crowd_pipeline.ingest.answers.file_answers import FileAnswers
from crowd_pipeline.ingest.answers.markers import ask_about_filler, ask_about_markers
from crowd_pipeline.ingest.answers.packed import are_votes, as_list, joint_of, lists_workers, with_signers
from crowd_pipeline.ingest.answers.questions import stem
from crowd_pipeline.ingest.columns import (
    ITEM,
    LABEL,
    NAMES_VOTER,
    NAMES_VOTES,
    NAMES_WORKER,
    PERSON,
    has_any,
    truth_notes,
)
from crowd_pipeline.ingest.labels.folding import labels_of, may_be_features
from crowd_pipeline.ingest.layouts import counts, survey, ticks
from crowd_pipeline.ingest.layouts.long_columns import no_labels
from crowd_pipeline.ingest.layouts.wide_tables import wide
from crowd_pipeline.ingest.layouts.wide_tables.headers import FIRST_COLUMN, is_numbered
from crowd_pipeline.ingest.layouts.wide_tables.outsiders import outsiders
from crowd_pipeline.ingest.layouts.wide_tables.vote_columns import (
    agreeing_columns,
    seat_of,
    vote_columns,
    worker_columns,
)
from crowd_pipeline.ingest.reading import Options, Reading, Unclear
from crowd_pipeline.ingest.tables import FileTable, Source, are_numbers, keys_of, to_text
from crowd_pipeline.votes.workers import NAMES_MODEL

_WORKER_NAME = r"(?i)(?:rater|coder|annotator|worker|judge|observer|participant|respondent)[ _-]?\w{1,3}"
_MAY_SUM_UP = r"(?i)verdict|decision|result|outcome|overall|combin|merged|reconcil|winner|common|answer|class"
_Votes = tuple[pd.DataFrame, dict[str, str], list[str]]
"""`place, worker, label` for each vote, the roles of the columns that they came from, and any notes."""


def read(table: FileTable, reading: Reading) -> FileAnswers:
    named = wide.matching_columns(table, reading.columns) if reading.columns else []
    item_key = wide.row_ids(table, reading.item, named)[1]
    ids = None if item_key == wide.ROW_NUMBER else item_key
    is_guess = not reading.item and not reading.columns
    if is_guess:
        _refuse_other_layouts(table.without(*PERSON) if reading.worker == "" else table, ids)
    table = wide.without_units(table, ids)
    items = table.text(ids) if ids else wide.row_numbers(table.frame)
    rest = wide.without_ids(table, ids)
    labels, boxes = ticks.labels_by_worker(FileTable(rest.frame.filter(named)) if named else rest)
    if boxes and not reading.question:
        rest, named = FileTable(rest.without(*boxes).frame.assign(**labels)), []
        reading = reading.changed({"columns": reading.columns and wide.as_patterns(list(labels.columns), [])})
    cells, roles, notes = _workers_by_class(rest, named) or _votes(rest, reading, is_numbered(table))
    inputs = rest.without(*roles).frame.iloc[cells["place"]]
    rows = cells[["worker", "label"]].assign(item=items.iloc[cells["place"]].array).set_axis(inputs.index)
    if is_guess and agree_by_worker(rows):
        cause = "Its labels agree down the columns and not along the rows, so its rows look like workers."
        raise Unclear(cause, {"format": "survey"}, {"format": "matrix", "columns": "*"})
    if reading.format and len(roles) == rows["worker"].nunique() == 1 and not reading.as_worker:
        if is_numbered(table) or has_any(keys_of(roles), LABEL):
            rows["worker"] = pd.array([None] * len(rows), dtype=STRING)
        else:
            notes.append(
                f"Its only column of votes, {some(roles)}, names the worker. If it names the question, "
                "give it as --label in place of --format."
            )
    notes += truth_notes(list(inputs.columns), "the file")
    roles = {item_key: "item"} | roles
    return FileAnswers(rows, item_key, reading.question, inputs, roles=roles, notes=notes)


def require_evident(source: Source, table: FileTable, answers: FileAnswers) -> None:
    """Nearly any table can be read as a matrix. Without --format, it must have voters' names or agreement."""
    rows = answers.rows
    voters = list(rows["worker"].unique())
    is_named = all(NAMES_VOTER.fullmatch(name) or NAMES_WORKER.match(name) for name in voters)
    is_named |= sum(bool(NAMES_MODEL.search(name)) for name in voters) > len(voters) / 2
    is_named |= "worker" in answers.roles.values()
    agree = agreement(rows["item"], rows["label"]) > 0.2 and len(rows) >= 12
    few_labels = rows["label"].nunique() <= max(10, len(rows) // 4)
    few_labels |= is_named and are_numbers(rows["label"])
    one_row_each = not rows.duplicated(["item", "worker"]).mean() > 0.1
    # A DataFrame with numbered columns is an array of votes. In a file, the first row may be a header.
    is_array = not (source.name or answers.notes) and len(voters) >= len(table.columns) / 2
    is_array &= answers.item_key in (wide.ROW_NUMBER, FIRST_COLUMN, *ITEM)
    evident = is_array if is_numbered(table) else is_named or agree
    # Columns that agree may each sum up the votes in another.
    for name in () if is_named else filter(NAMES_VOTES.search, table.without(*answers.roles).columns):
        if are_votes(table.frame[name], None) and not lists_workers(table.frame[name]):
            raise Unclear(f"Its column {name!r} may hold the votes.", {"label": name}, {"format": "matrix"})
    if answers.question and len(voters) > 1 and not evident:
        raise Unclear(f"{some(voters)} seldom agree, so they may be no workers.", {"format": "matrix"})
    if not (len(voters) > 1 and one_row_each and few_labels and evident):
        raise no_labels(source.columns(), Reading())


def _votes(rest: FileTable, reading: Reading, is_bare: bool) -> _Votes:
    seats = worker_columns(rest)
    voters, notes = vote_columns(rest.without(*seats.values()), reading, of_items=False)
    if not reading.columns:
        _refuse_made_columns(rest, list(voters), is_bare)
        if apart := outsiders(list(voters), rest.columns):
            voters = {column: name for column, name in voters.items() if column not in apart}
            notes.append(
                f"These columns stand apart from the workers', as a reference does, and were not read as "
                f"votes: {some(apart, 20)}. --columns chooses the columns."
            )
    cells = wide.stacked(rest, voters, reading)
    ask_about_markers(cells["label"], reading, has_gaps=len(cells) < len(rest.frame) * len(voters))
    ask_about_filler(cells, reading)
    cells = with_signers(cells.assign(worker=cells["name"]), "place")
    for column, name in voters.items():
        if seat := seats.get(seat_of(column)):
            own = (cells["name"] == name).to_numpy()
            cells.loc[own, "worker"] = rest.text(seat).array[cells["place"].to_numpy()[own]]
    if not reading.columns and len(rest.frame) > 2:
        wide.require_shared_labels(cells, "place", reading)
    return cells, dict.fromkeys(seats.values(), "worker") | dict.fromkeys(voters, "votes"), notes


def _workers_by_class(rest: FileTable, named: list[str]) -> _Votes | None:
    """The votes, if each column is a class and lists its workers."""
    columns = named or [name for name in rest.columns[:100] if not wide.is_summary(name)]
    start = rest.head(100)  # It turns most tables away at little cost.
    for joint in filter("".join(labels_of(*map(start.text, columns))).__contains__, ";|, "):
        if len(_listed(start, columns, joint)) and len(votes := _listed(rest, columns, joint)):
            return votes.sort_values("place", kind="stable"), dict.fromkeys(votes["label"], "worker"), []
    return None


def _listed(table: FileTable, columns: list[str], joint: str) -> pd.DataFrame:
    """Workers' names recur in other columns, but never within a row. Otherwise there are no votes."""
    lists = pd.concat({name: table.text(name).reset_index(drop=True).astype(object) for name in columns})
    workers = to_text(lists.map(partial(as_list, joint=joint)).explode()).dropna()
    votes = workers.rename_axis(["label", "place"]).reset_index(name="worker").astype({"label": STRING})
    is_shared = votes.groupby("worker")["label"].transform("nunique") > 1
    votes = votes[is_shared.groupby(votes["label"]).transform("mean") > 0.5]
    has_lists = len(votes) >= 12 and votes.duplicated(["place", "label"]).mean() > 0.1
    return votes if has_lists and votes.duplicated(["place", "worker"]).mean() < 0.02 else votes[:0]


def _refuse_made_columns(table: FileTable, voters: list[str], is_bare: bool) -> None:
    """Refuse columns that were made from votes: their counts, their shares or their majority."""

    def as_workers(names: list[str]) -> Options:
        return {"format": "matrix", "columns": wide.as_patterns(names, table.columns)}

    if counts.look_like_counts(table, voters) and not is_bare:
        cause = f"The columns {some(voters)} share out a total in each row, so they hold counts of votes."
        raise Unclear(cause, {"format": "counts"}, as_workers(voters))
    if counts.look_like_shares(table, voters):
        raise InputError(
            f"The columns {some(voters)} add up to 1 in each row, so they hold shares and not votes. "
            "Multiply them by the number of voters, to make them counts."
        )
    if 2 < len(voters) <= 50 and (listed := never_agreeing(table.head(2000).frame[voters])):
        raise InputError(
            f"The columns {some(listed)} share labels but never agree, as in a ranking or a list of options. "
            "Those are not read. Write each comparison as a row of winner and loser."
        )
    for name in voters if 3 < len(voters) <= 50 else ():
        others = [other for other in voters if other != name]
        if _is_majority(table.head(2000), name, others, {voters[0]: 1e-5, voters[-1]: 0.1}.get(name, 0)):
            cause = f"Its column {name!r} always has the majority of {some(others)}. It may be no worker's."
            raise Unclear(cause, as_workers(others), as_workers(voters))


def _is_majority(table: FileTable, name: str, others: list[str], level: float) -> bool:
    """Whether the column always sides with most others, which a worker would with a chance below `level`."""
    own_form, *forms = (re.sub(r"[^\W\d_]+", "a", stem(each)) for each in (name, *others))
    if (len({*forms}) == 1 and own_form not in forms) or re.search(_MAY_SUM_UP, name):
        level = 1  # Its name sets it apart, so any evidence will do.
    if not level or stem(name) in map(stem, others) or NAMES_VOTER.fullmatch(name):
        return False
    own, votes = table.text(name), list(map(table.text, others))
    is_decided = own.isin(pd.concat(votes).dropna())  # Where they tie, it may be empty or say so.
    dissent = sum((is_decided & cells.notna() & (cells != own)).sum() for cells in votes)
    # Among workers who are alike, each outvoted label is as likely to be this column's as any other's.
    chance = (1 - 1 / (len(others) + 1)) ** dissent
    return bool(chance < level and is_decided.mean() > 0.5 and lead_among(own, votes)[is_decided].min() >= 0)


def _refuse_other_layouts(table: FileTable, ids: str | None) -> None:
    keys = keys_of(table.columns)
    worker, is_survey = survey.worker_column(table), survey.recognises(table) and not has_any(keys, ITEM)
    if worker and (has_any(keys, LABEL) or (table.text(worker).duplicated().any() and not is_survey)):
        # In a sheet of excerpts, a `participant` is whoever spoke.
        coders = agreeing_columns(table.without(worker)) if ids and table.text(ids).is_unique else []
        has_coders = bool(coders) and not may_be_features(labels_of(table.text(coders[0])))
        raise Unclear(
            f"Its column {worker!r} seems to name workers, with one vote in each row. Name the columns with "
            "--item, --worker and --label, or say with --worker '' that none names workers.",
            {"format": None},
            *([{"format": "matrix", "worker": ""}] if has_coders else []),
        )
    names_workers = ids and table.text(ids).dropna().str.fullmatch(_WORKER_NAME).mean() > 0.5
    if names_workers or is_survey:
        cause = "Its rows look like workers, and a matrix has a row for each item."
        raise Unclear(cause, {"format": "survey"}, *([] if worker else [{"format": "matrix", "item": ids}]))
    joined = [name for name in table.columns[:12] if is_numbered(table) and joint_of(table.frame[name])]
    if len(joined) == 1:
        raise Unclear(f"Its column {joined[0]} may hold the votes.", {"format": None, "label": joined[0]})
    if ids is None:
        wide.refuse_vote_rows(table)
