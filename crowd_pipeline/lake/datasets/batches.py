"""Join a dataset's files of votes, and account for every row of each."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from shlex import quote
from typing import Any

import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError, count, some
from crowd_pipeline.ingest import ClassList, Export, agree_spellings
from crowd_pipeline.ingest.answer_kinds.choice import LONE
from crowd_pipeline.ingest.layouts.wide_tables.wide import ROW_NUMBER
from crowd_pipeline.kinds import kind_named
from crowd_pipeline.lake.datasets.config import DatasetConfig
from crowd_pipeline.lake.datasets.refused_workers import RefusedWorkers, is_erased
from crowd_pipeline.lake.datasets.stored_exports import is_stored_export
from crowd_pipeline.lake.datasets.worker_names import Batch, NamedVotes, with_worker_names
from crowd_pipeline.pipeline.inputs.consistency import check_id_spelling
from crowd_pipeline.votes.repeats import needless_repeats

SET_ASIDE = ("file", "row", "reason", "item", "worker", "label")
ERASED = "erased"


@dataclass(frozen=True)
class Joined:
    votes: pd.DataFrame
    set_aside: pd.DataFrame
    facts: dict[str, Any]


def join_batches(
    batches: Sequence[Batch],
    config: DatasetConfig,
    classes: ClassList | None,
    models: Sequence[str] = (),
) -> Joined:
    """One table of votes, with one spelling for each class and one name for each worker."""
    named, notes = with_worker_names(batches, config.workers)
    _check_ids(batches, [each.votes for each in named])
    _check_row_numbers(batches)
    _check_task_ids(batches)
    split = [_without_refused(each, export, config) for each, (_, export) in zip(named, batches, strict=True)]
    frames, aside = [votes for votes, _ in split], [lost for _, lost in split]
    if all(frame.empty for frame in frames) and any(len(each.votes) for each in named):
        asked = f" on {question!r}" if (question := batches[0][1].question) else ""
        raise InputError(
            f"No vote{asked} is left without the banned and erased workers. Add other workers' votes."
        )
    # Any other kind has its own rules for spellings and repeats.
    are_classes = kind_named(batches[0][1].kind).is_staged
    was_read_before = batches[0][0].entry.exact or is_stored_export(batches[0][0].path)
    if are_classes and (len(frames) > 1 or (classes is not None and was_read_before)):
        agreed = agree_spellings(frames, [], classes).votes
        for lost, frame, kept in zip(aside, frames, agreed, strict=True):
            lost.append(frame.drop(kept.index).assign(reason="not in the class list"))
        frames = agreed
    votes = frames[0]
    if len(frames) > 1:
        votes = pd.concat([frame.assign(batch=n) for n, frame in enumerate(frames)], ignore_index=True)
    if are_classes and (len(frames) > 1 or config.workers or was_read_before):
        repeated = needless_repeats(votes, models)
        for number, lost in enumerate(aside):
            own = repeated & (votes["batch"] == number) if len(frames) > 1 else repeated
            lost.append(votes[own].assign(reason="repeated"))
        votes = votes[~repeated]

    listed = [
        pd.concat(lost, ignore_index=True).assign(file=file.title).reindex(columns=SET_ASIDE)
        for (file, _), lost in zip(batches, aside, strict=True)
    ]
    files = [
        _describe(batch, len(lost), *overlap)
        | {"classes": sorted(frame["label"].unique()) if are_classes else []}
        for batch, lost, overlap, frame in zip(batches, listed, _overlaps(frames), frames, strict=True)
    ]
    set_aside = pd.concat(listed, ignore_index=True).astype(
        dict.fromkeys(SET_ASIDE, STRING) | {"row": "Int64"}
    )
    facts = {
        "rows": _row_counts(sum(export.rows_read for _, export in batches), set_aside),
        "files": files,
        "warnings": [*notes, *_warnings(batches, set_aside, votes if are_classes else None)],
    }
    return Joined(votes, set_aside, facts)


def _without_refused(
    named: NamedVotes, export: Export, config: DatasetConfig
) -> tuple[pd.DataFrame, list[pd.DataFrame]]:
    """A file's votes that count, and the rows that do not. An erased worker's keep only their numbers."""
    votes, aside = named.votes, [export.set_aside]
    if not (refused := RefusedWorkers.of(config)):
        return votes, aside
    out = {name: full for full, name in named.names.items() if full in refused or name in refused}
    erased = [name for name, full in out.items() if is_erased(full, config) or is_erased(name, config)]
    is_out, is_gone = votes["worker"].isin(out), votes["worker"].isin(erased)
    typed = export.set_aside["worker"]
    gone = [worker for worker in typed.dropna().unique() if is_erased(f"{export.format}:{worker}", config)]
    return votes[~is_out], [
        export.set_aside[~typed.isin(gone)],
        votes[is_out & ~is_gone].assign(reason="banned"),
        pd.concat([votes[is_gone], export.set_aside[typed.isin(gone)]])[["row"]].assign(reason=ERASED),
    ]


def join_questions(questions: Mapping[str, Joined], answered: Sequence[Collection[str]]) -> Joined:
    """The votes of all questions, with each file's rows counted together. `answered` has its questions."""
    if LONE in questions:
        return questions[LONE]
    votes, set_aside = (
        pd.concat(
            [getattr(own, table).assign(question=name) for name, own in questions.items()], ignore_index=True
        )
        for table in ("votes", "set_aside")
    )
    described, files = {name: iter(own.facts["files"]) for name, own in questions.items()}, []
    for names in answered:
        parts = [next(described[name]) for name in names]
        totals = {key: sum(part[key] for part in parts) for key in ("rows_read", "rows_used")}
        classes = sorted({name for part in parts for name in part["classes"]})
        files.append(
            max(parts, key=lambda part: part["items"]) | totals | {"question": None, "classes": classes}
        )
    warnings = dict.fromkeys(warning for own in questions.values() for warning in own.facts["warnings"])
    rows = _row_counts(sum(file["rows_read"] for file in files), set_aside)
    return Joined(votes, set_aside, {"rows": rows, "files": files, "warnings": list(warnings)})


def _row_counts(read: int, set_aside: pd.DataFrame) -> dict[str, Any]:
    reasons = {str(reason): int(rows) for reason, rows in set_aside["reason"].value_counts().items()}
    return {"read": read, "used": read - len(set_aside), "set_aside": reasons}


def batch_notes(files: Sequence[Mapping[str, Any]], number: int) -> list[str]:
    """What to tell whoever adds one of the `files` that `join_batches` describes."""
    file, others = files[number], [*files[:number], *files[number + 1 :]]
    if not others:
        return []
    notes, known = [], {name for other in others for name in other["classes"]}
    if new := [name for name in file["classes"] if name not in known]:
        notes.append(f"{file['file']} brings {count(len(new), 'new class', 'new classes')}: {some(new)}.")
    # New items are normal. Under another key, or with none of the classes, they may be misread.
    other_key = file["item_key"] not in {other["item_key"] for other in others}
    if file["items_shared"] == 0 and (other_key or (new and new == file["classes"])):
        notes.append(
            f"{file['file']} has {count(file['items'], 'item')} and shares none with the other files; its "
            f"item key is {file['item_key']}. If they are the same items, add it again with --item and the "
            "right column."
        )
    return notes


def _check_ids(batches: Sequence[Batch], frames: Sequence[pd.DataFrame]) -> None:
    for column in ("item", "worker") if len(frames) > 1 else ():
        ids = [frame[column].drop_duplicates() for frame in frames]
        for number, (file, _) in enumerate(batches[1:], 1):
            check_id_spelling(file.title, ids[number], "the earlier votes", pd.concat(ids[:number]), column)


def _check_row_numbers(batches: Sequence[Batch]) -> None:
    """Files without ids are matched by row number, which is right only if they list the same items."""
    numbered = [
        (file.title, export.features.set_index("item"))
        for file, export in batches
        if export.item_key == ROW_NUMBER and export.features is not None
    ]
    for (title, rows), (other, others) in combinations(numbered, 2):
        one, two = (each.astype(STRING).fillna("") for each in rows.align(others, join="inner"))
        if (differs := (one != two).any()).any():
            column = differs.idxmax()
            raise InputError(
                f"{title} and {other} have no ids, and their rows differ in {column!r}, so they cannot be "
                f"matched by row number. Give each file a column 'item', or use --item {quote(str(column))}."
            )


def _check_task_ids(batches: Sequence[Batch]) -> None:
    """Each Label Studio project numbers its own tasks, so two may have the same tasks under other ids."""
    tasks = [
        (file.title, export.features)
        for file, export in batches
        if (export.format, export.item_key) == ("label-studio", "id")
        and export.features is not None
        and not file.entry.item
    ]
    for (title, rows), (other, others) in combinations(tasks, 2):
        for column in rows.columns.intersection(others.columns).drop("item"):
            one, two = (each[["item", column]].astype(STRING).dropna() for each in (rows, others))
            both = one.drop_duplicates(column, keep=False).merge(
                two.drop_duplicates(column, keep=False), on=column
            )
            is_text = not pd.api.types.is_numeric_dtype(rows[column])
            if is_text and (both["item_x"] != both["item_y"]).sum() > min(len(one), len(two)) / 2:
                raise InputError(
                    f"{title} and {other} have the same {column!r} under different task ids. Give --item "
                    f"{quote(str(column))} to match the tasks by it, or --item id if they are other items."
                )


def _overlaps(frames: Sequence[pd.DataFrame]) -> list[tuple[int, int | None]]:
    """For each file, its items, and how many of them another file has."""
    items = [frame["item"].drop_duplicates() for frame in frames]
    if len(items) == 1:
        return [(len(items[0]), None)]
    shared = pd.concat(items, keys=range(len(items))).duplicated(keep=False).groupby(level=0).sum()
    return [(len(own), int(shared.get(number, 0))) for number, own in enumerate(items)]


def _describe(batch: Batch, set_aside: int, items: int, shared: int | None) -> dict[str, Any]:
    file, export = batch
    return {
        "file": file.title,
        "format": export.format,
        "question": export.question,
        "item_key": export.item_key,
        "rows_read": export.rows_read,
        "rows_used": export.rows_read - set_aside,
        "items": items,
        "items_shared": shared,
    }


def _warnings(batches: Sequence[Batch], aside: pd.DataFrame, votes: pd.DataFrame | None) -> list[str]:
    """`votes` is None where they are no classes."""
    warnings = [f"{file.title}: {note}" for file, export in batches for note in export.notes]
    if len(holding := aside.loc[aside["reason"] == ERASED, "file"].unique()):
        warnings.append(
            f"An erased worker's votes are in {some(holding)}, and are not used. "
            "`crowd-pipeline workers erase` takes them out of a file that was put into the lake by hand."
        )
    if votes is None:
        stating = (file.title for file, export in batches if "confidence" in export.votes.columns)
        return warnings + [f"{title}: its confidence is used only for classes." for title in stating]
    classes = pd.DataFrame({"item": "", "label": votes["label"].unique()}, dtype=STRING)
    for file, export in batches:
        spellings = export.respelled
        if len(batches) > 1:  # Another file may spell a class in yet another way.
            spellings = {label: label for label in export.votes["label"].unique()} | spellings
        if not spellings:
            continue
        own = pd.DataFrame({"item": list(spellings), "label": list(spellings.values())}, dtype=STRING)
        (final,) = agree_spellings([classes], [own]).labels
        if pairs := [f"{typed!r} as {name!r}" for typed, name in final.to_numpy() if typed != name]:
            warnings.append(f"{file.title}: read {', '.join(pairs[:5])}{', ...' * (len(pairs) > 5)}.")
    if len(outside := aside.loc[aside["reason"] == "not in the class list", "label"]):
        warnings.append(
            f"{count(len(outside), 'vote was', 'votes were')} set aside as not in the class list: "
            f"{some(outside.unique())}."
        )
    return warnings
