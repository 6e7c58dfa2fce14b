"""Find the options that would read a refused file. Each is tried on the file before it is suggested."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import combinations, permutations

import pandas as pd

from crowd_pipeline.errors import InputError, count
from crowd_pipeline.ingest.answers import packed
from crowd_pipeline.ingest.answers.agreement import closeness
from crowd_pipeline.ingest.columns import (
    ITEM,
    LABEL,
    NAMES_VOTER,
    NAMES_VOTES,
    WORKER,
    names_ids,
    names_truth,
)
from crowd_pipeline.ingest.formats import plain_table
from crowd_pipeline.ingest.layouts import counts, question_columns, wide
from crowd_pipeline.ingest.layouts.amount_columns import amount_columns
from crowd_pipeline.ingest.layouts.headers import is_numbered
from crowd_pipeline.ingest.platforms import PLATFORMS
from crowd_pipeline.ingest.reading import Export, Options, Reading, Unclear
from crowd_pipeline.ingest.tables import FileTable, Source
from crowd_pipeline.ingest.tables.grid import keys_of

_MOST_TRIES = 12
_MOST_SUGGESTIONS = 4
_ROWS = 2000
_COLUMNS = 16
_NO_OPTIONS = dict.fromkeys(("format", "question", "item", "worker", "label", "columns"))


def working_readings(
    error: InputError, source: Source, reading: Reading, read: Callable[[Reading], list[Export]]
) -> list[tuple[Reading, str]]:
    """The readings near this one that work, each with the counts that it gives."""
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
                queue += [guess.changed(options) for options in further.guesses]
            except InputError:
                continue
            else:
                # Nearly any table can be read as a wide one. That is likely to be right if its votes agree.
                votes, gives = export.votes, describe(export, len(more))
                is_wide = export.format in ("matrix", "survey")
                if is_wide and guesses is not own and votes["worker"].nunique() < 2:
                    continue
                if not is_wide or len(votes) <= 12 or closeness(votes["item"], votes["label"]) > 0.05:
                    found.append((guess, gives))
                elif guesses is own or export.format == "matrix":
                    unlikely.append((guess, gives))
        if found or unlikely:
            break
    return [*found, *(unlikely if own or not found else ())]


def describe(export: Export, more_questions: int) -> str:
    votes = export.votes
    workers = "no worker ids" if export.anonymous else count(votes["worker"].nunique(), "worker")
    classes = count(votes["label"].nunique(), "class", "classes")
    answers = classes if export.kind == "class" else f"the kind {export.kind}"
    answers += f", and {count(more_questions, 'more question')}" if more_questions else ""
    return f"{count(len(votes), 'vote')}, {count(votes['item'].nunique(), 'item')}, {workers}, {answers}"


def _guesses(source: Source, reading: Reading) -> Iterator[Options]:
    """Options for a table whose columns have names that we don't know."""
    if reading.model_dump(include=set(_NO_OPTIONS), exclude_none=True):
        yield _NO_OPTIONS
    with suppress(InputError):
        whole = plain_table(source, reading)
        keys = keys_of(whole.columns)
        if any(recognises(keys, Reading()) for recognises, _ in PLATFORMS.values()):
            return
        table = whole.head(_ROWS)
        # A first row whose cells come again below is data.
        has_header = not is_numbered(table) and not table.text(table.columns[-1]).eq(table.columns[-1]).any()
        found = _long_roles(table, reading) if has_header else []
        may_be_wide = not table.find(*LABEL, *WORKER) and not any("worker" in roles for roles in found)
        if may_be_wide and len(questions := question_columns.without_workers(table, reading)[0]) > 1:
            yield _NO_OPTIONS | {"item": reading.item, "columns": wide.as_patterns(questions, table.columns)}
            return
        yield from (_NO_OPTIONS | roles for roles in found)
        if may_be_wide:
            names = counts.class_columns(table)
            are_voters = any(map(NAMES_VOTER.fullmatch, names)) or amount_columns(table, names) == {*names}
            if len(names) > 1 and not is_numbered(table) and not are_voters:
                yield {"format": "counts", "label": None, "worker": None}
            if (ids := wide.row_ids(table, None)[0]).nunique() > 0.9 * len(ids):
                yield from (
                    {"format": name, "label": None, "worker": None}
                    for name in (["matrix"] if table.find(*ITEM) else ["matrix", "survey"])
                )


def _long_roles(table: FileTable, reading: Reading) -> list[dict[str, str | None]]:
    """Columns for the roles that have none, those under which the votes agree best first."""
    usual = {"item": ITEM, "worker": WORKER, "label": LABEL}
    known = {role: table.find(getattr(reading, role), *names) for role, names in usual.items()}
    if not known["item"] and table.text("id").dropna().duplicated().any():
        known["item"] = table.find("id")
    free = [name for name in table.columns if name not in known.values()]
    # In a table of many questions, the ids may come last.
    free = [name for place, name in enumerate(free) if place < _COLUMNS or names_ids(name)][: 2 * _COLUMNS]
    if listed := [
        name for name in free if packed.holds_lists(table.frame[name]) or packed.joint_of(table.frame[name])
    ]:
        likely = [
            name for name in listed if NAMES_VOTES.search(name) or packed.holds_objects(table.frame[name])
        ]
        return [{"item": reading.item, "label": name} for name in likely or listed]
    codes = pd.DataFrame(
        {name: table.text(name).factorize()[0] for name in [*free, *filter(None, known.values())]}
    )
    sizes = codes.nunique()
    may_be_label = [
        name for name in free if 1 < sizes[name] <= max(2, len(codes) / 2) and not wide.is_summary(name)
    ]
    # A measurement names no item and no worker, though its values may be as many.
    may_be_ids = [
        name for name in codes.columns if not table.text(name).str.fullmatch(r"-?\d*[.,]\d*[1-9]\d*").any()
    ]
    ranked = []
    for item, worker in permutations(may_be_ids, 2):
        if (
            known["item"] not in (None, item)
            or known["worker"] not in (None, worker)
            or known["label"] in (item, worker)
        ):
            continue
        repeat = max(sizes[item], sizes[worker]) < len(codes) or (known["item"] and known["worker"])
        if repeat and codes.duplicated([item, worker]).mean() < 0.1:
            for label in [known["label"]] if known["label"] else may_be_label:
                # Where every item's labels agree, the column is more likely to describe the item.
                if label not in (item, worker):
                    kappa = closeness(codes[item], table.text(label))
                    ranked.append((kappa if kappa < 1 else 0.01, item, worker, label))
    # An item's text gives the same votes as its id, but is a poor name for it.
    ranked.sort(key=lambda each: (each[0], names_ids(each[1]), each), reverse=True)
    found: list[dict[str, str | None]] = [
        dict(zip(usual, names, strict=True))
        for kappa, *names in ranked[:3]
        if kappa >= min(ranked[0][0], ranked[0][0] / 2)
    ]
    if len({roles["label"] for roles in found}) > 1 and (known["worker"] or known["item"]):
        found.insert(
            0, {role: found[0][role] for role in ("item", "worker")}
        )  # Each column is then a question.
    if not found and known["worker"] and known["label"] and not known["item"]:
        pairs = (
            pair for pair in combinations(free, 2) if not codes.duplicated([*pair, known["worker"]]).any()
        )
        found = [{"item": ",".join(pair)} for pair in pairs if codes.duplicated(list(pair)).any()]
        found = found[:2]
    if not found and not known["worker"]:
        # One label an item, or votes with no worker.
        named, counted = [name for name in free if names_truth(name)], counts.class_columns(table)
        if len(counted) > 2 and sizes.get(known["item"], len(codes)) == len(codes):
            may_be_label = [name for name in may_be_label if name not in counted]
        labels = (
            [known["label"]]
            if known["label"]
            else named or (may_be_label[::-1] if len(may_be_label) < 3 or known["item"] else [])
        )
        # A table that has a row for each item shows its own ids, or needs none.
        ids = (
            [known["item"]]
            if known["item"]
            else [None, *(name for name in may_be_ids if 2 < sizes[name] < len(codes))]
        )
        found = [{"item": item, "label": label} for label in labels for item in ids if item != label]
    return [
        {role: name for role, name in roles.items() if name != table.find(*usual[role])} for roles in found
    ]
