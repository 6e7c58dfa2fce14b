"""Find the options that would read a refused file. Each is tried on the file before it is suggested."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress

from crowd_pipeline.errors import InputError, count
from crowd_pipeline.ingest.answer_kinds.readers import reader_of
from crowd_pipeline.ingest.answers.agreement import along_rows, closeness, crossed_columns
from crowd_pipeline.ingest.answers.packed import are_votes
from crowd_pipeline.ingest.checks.roles import likely_roles
from crowd_pipeline.ingest.columns import (
    ITEM,
    LABEL,
    NAMES_PART,
    NAMES_VOTER,
    WORKER,
    names_ids,
    with_joined_item,
)
from crowd_pipeline.ingest.layouts import counts, question_columns
from crowd_pipeline.ingest.layouts.recognition import plain_table
from crowd_pipeline.ingest.layouts.wide_tables import wide
from crowd_pipeline.ingest.layouts.wide_tables.added_columns import added_columns
from crowd_pipeline.ingest.layouts.wide_tables.amount_columns import amount_columns
from crowd_pipeline.ingest.layouts.wide_tables.headers import is_numbered, numbered_table
from crowd_pipeline.ingest.layouts.wide_tables.vote_columns import agreeing_columns, as_matrix
from crowd_pipeline.ingest.platforms import PLATFORMS
from crowd_pipeline.ingest.reading import Export, Options, Reading, Unclear, Unsupported
from crowd_pipeline.ingest.tables import FileTable, Source, keys_of

_MOST_TRIES = 12
_MOST_SUGGESTIONS = 4
_ROWS = 2000
_NO_OPTIONS = dict.fromkeys(("format", "question", "item", "worker", "label", "columns"))


def working_readings(
    error: InputError, source: Source, reading: Reading, read: Callable[[Reading], list[Export]]
) -> list[tuple[Reading, str]]:
    """The readings near this one that work, each with the counts that it gives."""
    if isinstance(error, Unsupported):
        return []
    own = error.guesses if isinstance(error, Unclear) else ()
    tried = {reading}
    found: list[tuple[Reading, str]] = []
    unlikely: list[tuple[Reading, str]] = []
    for guesses in (own, _guesses(source, reading)):
        queue = deque(reading.changed(options) for options in guesses)
        while queue and len(tried) <= _MOST_TRIES and len(found) < _MOST_SUGGESTIONS:
            if (guess := queue.popleft()) in tried:
                continue
            tried.add(guess)
            try:
                export, *more = read(guess)
            except Unclear as further:
                queue.extendleft(guess.changed(options) for options in reversed(further.guesses))
            except InputError:
                continue
            else:
                # Nearly any table can be read as a wide one. That is likely to be right if its votes agree.
                votes, gives = export.votes, describe(export, len(more))
                is_wide = export.format in ("matrix", "survey", "counts")
                if guesses is not own and not (_may_be_votes if is_wide else _may_be_long)(export):
                    continue
                if not is_wide or len(votes) <= 12 or closeness(votes["item"], votes["label"]) > 0.05:
                    found.append((guess, gives))
                elif guesses is own or export.format != "survey":
                    unlikely.append((guess, gives))
        if found or unlikely:
            break
    return [*found, *(unlikely if own or not found else ())]


def describe(export: Export, more_questions: int) -> str:
    votes = export.votes
    workers = "no worker ids" if export.anonymous else count(votes["worker"].nunique(), "worker")
    classes = count(votes["label"].nunique(), "class", "classes")
    answers = classes if reader_of(export.kind).has_classes else f"the kind {export.kind}"
    answers += f", and {count(more_questions, 'more question')}" if more_questions else ""
    return f"{count(len(votes), 'vote')}, {count(votes['item'].nunique(), 'item')}, {workers}, {answers}"


def _may_be_votes(export: Export) -> bool:
    """Read as a survey, any constant column is an item that all agree on. Real items share their classes."""
    votes = export.votes
    if export.format == "counts":  # Unlike a group and an age, counts do not always have the same leader.
        sizes = votes.groupby(["item", "label"]).size()
        leaders = {label for _, label in sizes.groupby("item").idxmax()}
        return votes["item"].nunique() < 3 or (sizes.nunique() > 1 and (len(leaders) > 1 or len(sizes) < 40))
    if export.format == "survey" and reader_of(export.kind).has_classes and len(votes) > 12:
        return bool(votes[["item", "label"]].drop_duplicates()["label"].duplicated().mean() > 0.2)
    return votes["worker"].nunique() > 1


def _may_be_long(export: Export) -> bool:
    """A column that most rows lack names no items, and one of names with no workers beside it no classes."""
    votes = export.votes
    are_names = reader_of(export.kind).has_classes and votes["label"].nunique() > max(20, len(votes) / 10)
    is_alone = export.anonymous or votes["worker"].nunique() == 1
    is_unchecked = is_alone and closeness(votes["item"], votes["label"]) <= 0.05
    return (export.set_aside["reason"] == "no item").sum() <= len(votes) and not (are_names and is_unchecked)


def _guesses(source: Source, reading: Reading) -> Iterator[Options]:
    """Options for a table whose columns have names that we don't know."""
    if reading.model_dump(include=set(_NO_OPTIONS), exclude_none=True):
        yield _NO_OPTIONS
    with suppress(InputError):
        # Where each worker has a sheet, one of them shows the columns.
        alike = [sheet for sheet in source.each_sheet() if sheet.columns() == source.columns()]
        whole = plain_table(alike[0] if alike[1:] else source, reading)
        keys = keys_of(whole.columns)
        if any(platform.recognises(keys, Reading()) for platform in PLATFORMS.values()):
            return
        table = whole.head(_ROWS)
        if counts.are_named_as_counts(counts.class_columns(table)) and not table.find(*WORKER):
            yield _NO_OPTIONS | {"format": "counts"}
        # A first row whose cells come again below is data.
        if not is_numbered(table) and not table.text(table.columns[-1]).eq(table.columns[-1]).any():
            found = likely_roles(table, reading)
        else:
            bare = (source.records or numbered_table(source)).head(_ROWS)
            first, last = (bare.text(bare.columns[place]) for place in (0, -1))
            if (
                len(bare.columns) <= 3
                and first.is_unique
                and last.nunique() < len(last) / 2
                and not agreeing_columns(bare)
            ):
                yield _NO_OPTIONS | {"item": bare.columns[0], "label": bare.columns[-1]}
            ratings = counts.class_columns(bare)
            if 2 < len(ratings) < len(bare.columns) - 1 and along_rows(*map(bare.text, ratings[:20])) > 0.1:
                yield _NO_OPTIONS | {"format": "matrix", "columns": ",".join(ratings)}
            has_lists = any(are_votes(cells, None) for _, cells in bare.frame.iloc[:, :12].items())
            found = likely_roles(bare, reading) if has_lists or crossed_columns(bare.frame) else []
        rest = wide.without_ids(table, wide.row_ids(table, None)[1])
        formulas = added_columns({name: rest.text(name) for name in rest.columns})
        found = [roles for roles in found if roles.get("label") not in formulas]
        may_be_wide = not table.find(*LABEL, *WORKER) and not any("worker" in roles for roles in found)
        if may_be_wide and (options := _questions_without_workers(table, reading)):
            yield _NO_OPTIONS | options
            return
        has_workers = len(alike) > 1 or any("worker" in roles or table.find(*WORKER) for roles in found)
        if not has_workers and (voters := agreeing_columns(table)):
            found = [roles for roles in found if roles.get("label") not in voters]
            if not (may_be_wide and wide.row_ids(table, None)[0].is_unique):
                yield _NO_OPTIONS | as_matrix(table, voters)
                return
            yield _NO_OPTIONS | {"format": "matrix"}
        yield from (_NO_OPTIONS | roles for roles in found)
        if table.find("user", "user_id") and table.text("id").is_unique:  # The user may be the author.
            yield {"worker": ""}
        if may_be_wide:
            yield from ({"format": name, "label": None, "worker": None} for name in _wide_formats(table))


def _questions_without_workers(table: FileTable, reading: Reading) -> dict[str, str | None]:
    """The options for several questions, on items that an id names with any part such as `system`."""
    ids = [name for name in table.columns if names_ids(name)]
    parts = [*ids[:1], *filter(NAMES_PART.fullmatch, table.columns)]
    item = reading.item or (",".join(dict.fromkeys(parts)) if parts[1:] else None)
    table, columns = with_joined_item(table, item), table.columns
    questions = question_columns.without_workers(table, reading.changed({"item": item}))[0]
    return {"item": item, "columns": wide.as_patterns(questions, columns)} if len(questions) > 1 else {}


def _wide_formats(table: FileTable) -> Iterator[str]:
    ids = [table.text(name) for name in table.columns if names_ids(name)]
    if len(ids) > 2 and any(10 < cells.nunique() < len(cells) / 2 for cells in ids):
        return  # Its rows are likely to be votes, on items that several columns name.
    names = counts.class_columns(table)
    are_voters = any(map(NAMES_VOTER.fullmatch, names)) or amount_columns(table, names) == {*names}
    if len(names) > 1 and not is_numbered(table) and not are_voters:
        yield "counts"
    if (rows := wide.row_ids(table, None)[0]).nunique() > 0.9 * len(rows):
        yield from ["matrix"] if table.find(*ITEM) else ["matrix", "survey"]
