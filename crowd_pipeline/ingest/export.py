"""Read a file of votes in any format, and account for each of its rows."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from crowd_pipeline.arrays import Mask
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.answer_kinds.choice import CLASSES_ONLY, LONE, KindChoice
from crowd_pipeline.ingest.answer_kinds.pairs import with_prompts
from crowd_pipeline.ingest.answer_kinds.rows import as_kind, shown_kind
from crowd_pipeline.ingest.checks.check_boxes import refuse_check_boxes
from crowd_pipeline.ingest.checks.plausibility import (
    check_labels,
    refuse_false_items,
    refuse_free_text,
    refuse_unshared_labels,
)
from crowd_pipeline.ingest.checks.suggestions import working_readings
from crowd_pipeline.ingest.columns import refuse_rounded_ids
from crowd_pipeline.ingest.containers import Part, open_source
from crowd_pipeline.ingest.formats import read_answers
from crowd_pipeline.ingest.labels.class_lists import ClassList
from crowd_pipeline.ingest.labels.spelling import follow, respell, spellings_of
from crowd_pipeline.ingest.layouts.answers import ANOTHER_QUESTION, SEVERAL, FileAnswers
from crowd_pipeline.ingest.layouts.confidence import parse_confidence
from crowd_pipeline.ingest.layouts.markers import is_missing
from crowd_pipeline.ingest.layouts.packed import as_list
from crowd_pipeline.ingest.layouts.questions import SeveralQuestions
from crowd_pipeline.ingest.offered import offered_features, table_features
from crowd_pipeline.ingest.platforms.regions import refuse_regions
from crowd_pipeline.ingest.reading import Export, Reading, Unclear, Unread
from crowd_pipeline.ingest.repeats import parse_times, repeated, with_local_times
from crowd_pipeline.ingest.tables import AnyPath, FileTable, Source, as_path, naming
from crowd_pipeline.ingest.tables.grid import keep_rows
from crowd_pipeline.settings import parse_settings
from crowd_pipeline.votes.workers import GIVEN, lacks_workers, made_up_workers

MAX_QUESTIONS = 50
"""With more, a column of questions is likelier to hold the items."""

_VOTE_COLUMNS = ["item", "left", "right", "worker", "label", "answer", "time", "confidence", "row"]
_ASIDE_COLUMNS = ["row", "reason", "item", "worker", "label"]


def read_annotations(
    path: "AnyPath | pd.DataFrame",
    format: str | None = None,
    question: str | None = None,
    item: str | None = None,
    worker: str | None = None,
    label: str | None = None,
    missing: str | float | None = None,
    encoding: str | None = None,
    *,
    columns: str | Sequence[str] | None = None,
    as_worker: str | None = None,
    models: Sequence[str] = (),
    kind: str = "auto",
) -> pd.DataFrame:
    """The votes in a platform's export or in a table of any layout, ready for `correct_labels`.

    Args:
        path: A file, or a DataFrame whose layout needs some of these options.
        format: The platform, or the layout: `long`, `matrix`, `survey` or `counts`.
        question: The question to read, where there are several.
        item: The column that names the item, or several with commas between them.
        worker: The column that names the worker, or `""` if none does.
        label: The column that holds the label.
        missing: The label that means no vote, or `""` if none does.
        encoding: A text file's encoding, such as `shift_jis`.
        columns: The columns that hold votes in a wide layout, as names or patterns like `rater*`.
        as_worker: The one worker whose votes the file holds.
        models: Patterns for the workers that are models, whose repeated answers are all kept.
        kind: As the setting `kind`. Transcripts need it, and so do tags that are joined in plain text.

    Returns:
        The text columns `item, worker, label`, with any `answer`, `time` and `confidence`. `read_export` also
        gives the file's gold, its features and the rows that were set aside. Tags are lists, pairs have
        `left` and `right`, and several questions have `question`.

    Raises:
        InputError: The votes cannot be read, or can be read in several ways. It lists the options that work.

    Example:
        >>> votes = read_annotations("votes.csv")
        >>> list(votes.columns)
        ['item', 'worker', 'label']
    """
    reading = Reading(
        format=format,
        question=question,
        item=item,
        worker=worker,
        label=label,
        columns=columns if columns is None or isinstance(columns, str) else ",".join(map(str, columns)),
        as_worker=as_worker,
        missing=None if missing is None else str(missing),
        encoding=encoding,
    )
    models = [models] if isinstance(models, str) else models
    exports = read_questions(path, reading, None, models, KindChoice(parse_settings({"kind": kind})))
    for note in dict.fromkeys(note for export in exports.values() for note in export.notes):
        warnings.warn(note, stacklevel=2)
    frames = {name: _for_users(export) for name, export in exports.items()}
    if LONE in frames:
        return frames[LONE]
    return pd.concat([frame.assign(question=name) for name, frame in frames.items()], ignore_index=True)


def _for_users(export: Export) -> pd.DataFrame:
    votes = with_prompts(export.votes.drop(columns="row"))
    if export.kind != "tags":
        return votes
    lists = [as_list(cell, "|") if cell else [] for cell in votes["label"]]
    return votes.assign(label=pd.Series(lists, index=votes.index, dtype=object))


def read_export(
    path: "AnyPath | pd.DataFrame",
    reading: Reading | None = None,
    classes: ClassList | None = None,
    models: Sequence[str] = (),
) -> Export:
    """Everything that a file of votes holds, for one question that is answered with classes.

    Args:
        path: A file or a DataFrame.
        reading: The options of `read_annotations`.
        classes: With a class list, labels outside it are set aside.
        models: Patterns for the workers that are models.

    Returns:
        The votes, the gold and features beside them, and each row that was set aside.

    Raises:
        InputError: As `read_annotations`.

    Example:
        >>> read_export("votes.csv").format
        'long'
    """
    return read_questions(path, reading or Reading(), classes, models, CLASSES_ONLY)[LONE]


def read_questions(
    path: "AnyPath | pd.DataFrame",
    reading: Reading,
    classes: ClassList | None,
    models: Sequence[str],
    choice: KindChoice,
) -> dict[str, Export]:
    """As `read_export`, for each question of any kind. An only question has the name `LONE`."""
    if isinstance(path, pd.DataFrame):
        file = None
        source: Source = Part.of_frame(path)
    else:
        with naming(file := as_path(path)):
            source = open_source(file, reading)
    try:
        return _read_all(source, reading, classes, models, choice)
    except InputError as error:
        cause = f"{file.name}: {error}" if file else str(error)
        working = working_readings(
            error,
            source,
            reading,
            lambda other: next(iter(_read_all(source, other, classes, models, choice).values())),
        )
    if not working:
        raise InputError(cause)
    refusal = Unread(cause, str(file), working)
    if file:
        raise refusal
    raise InputError(
        refusal.suggesting([f"read_annotations(votes, {each.as_arguments()})" for each, _ in working])
    )


def _read_all(
    source: Source, reading: Reading, classes: ClassList | None, models: Sequence[str], choice: KindChoice
) -> dict[str, Export]:
    def read(name: str, found: tuple[str, FileAnswers]) -> Export:
        return _read(*found, reading, classes, models, choice, name, is_frame=not source.name)

    try:
        found = read_answers(source, reading)
    except SeveralQuestions as several:
        if classes is not None or not choice.allows_several:
            if len(several.of_classes) != 1:
                raise
            only = reading.changed({"question": several.of_classes[0]})
            return {LONE: read(LONE, read_answers(source, only))}
        if not 0 < len(names := several.questions) <= MAX_QUESTIONS:
            raise
    else:
        if not choice.expects_several:
            return {LONE: read(LONE, found)}
        if found[1].question:
            return {found[1].question: read(found[1].question, found)}
        if not (names := sorted(FileTable(found[1].inputs).text("question").dropna().unique())):
            raise InputError(
                f"The dataset has the questions {some(dict(choice.kept), 40)}, and this file does not say "
                "which it answers. Give it a column 'question'."
            )
    exports = {}
    for name in names:
        try:
            exports[name] = read(name, read_answers(source, reading.changed({"question": name})))
        except InputError as error:
            own = error.guesses if isinstance(error, Unclear) else ()
            others = [{"question": other} for other in names if other != name][:4]
            raise Unclear(
                f"Of its several questions, {name!r} cannot be read. {error}", *own, *others
            ) from None
    return _counted_once(exports)


def _counted_once(exports: dict[str, Export]) -> dict[str, Export]:
    """Each question has set the others' rows aside. A row that all have set aside names no question."""
    others = [each.set_aside[each.set_aside["reason"] == ANOTHER_QUESTION] for each in exports.values()]
    nameless = others[0]
    for rows in others[1:]:
        nameless = nameless[nameless["row"].isin(rows["row"])]
    counted = {}
    for name, export in exports.items():
        own = export.set_aside[export.set_aside["reason"] != ANOTHER_QUESTION]
        counted[name] = replace(export, set_aside=pd.concat([own, nameless.assign(reason="no question")]))
        nameless = nameless[:0]
    return counted


def _read(
    format: str,
    answers: FileAnswers,
    reading: Reading,
    classes: ClassList | None,
    models: Sequence[str],
    choice: KindChoice,
    question: str,
    is_frame: bool,
) -> Export:
    models = [pattern.removeprefix(f"{format}:") for pattern in models]
    rows, anonymous = _with_workers(answers.rows, reading.as_worker)
    for role in ("item", "worker"):
        refuse_rounded_ids(rows[role], role)
    if "confidence" in rows.columns:
        confidence = parse_confidence(rows["confidence"])
        rows = rows.assign(confidence=None if confidence is None else confidence.array)
    rows = rows.rename_axis("row").reset_index()
    reasons = _first_reasons(rows, reading.missing)
    kind = choice.known(question, rows["label"].where(reasons.isna()), answers.question) or (
        "class" if classes is not None else shown_kind(rows, reasons, answers, choice, is_frame)
    )
    if kind != "class":
        if classes is not None:
            raise InputError(f"A class list is for classes, and the kind is {kind}. Leave it out.")
        has_prompts = format == "long" or bool(reading.item) or answers.item_key.endswith("item")
        rows = as_kind(rows, kind, answers, has_prompts, choice)
        return _other_kind(rows, kind, format, answers, reading, anonymous)
    usable = keep_rows(rows, reasons.isna().to_numpy())
    _check(usable, rows["label"][reasons == SEVERAL], answers, reading, classes, models)

    spellings = spellings_of(usable, classes)
    votes = usable.assign(label=respell(usable["label"], spellings))
    votes = _set_aside(votes, votes["label"].isna().to_numpy(), reasons, "not in the class list")
    _require_votes(votes, rows, reasons)
    if anonymous:
        votes = votes.assign(worker=made_up_workers(votes))
    typed_times = None
    if "time" in votes.columns:
        typed_times = votes["time"].set_axis(votes["row"])
        votes = votes.assign(time=parse_times(votes["time"], answers.time_pattern))
    votes = _set_aside(votes, repeated(votes, typed_times, models), reasons, "repeated")

    names = {name for name in spellings.values() if name is not None}
    kept = [name for name in _VOTE_COLUMNS if name in votes.columns and votes[name].count()]
    aside = keep_rows(rows.assign(reason=reasons), reasons.notna().to_numpy())[_ASIDE_COLUMNS]
    features = table_features(rows["item"], answers.inputs) if answers.inputs_are_features else None
    return Export(
        votes=votes[kept].reset_index(drop=True),
        gold=_gold(rows, reasons, names, classes),
        features=offered_features(votes["item"], answers.inputs, names) if features is None else features,
        format=format,
        question=answers.question,
        item_key=answers.item_key,
        set_aside=aside.sort_values("row", kind="stable", ignore_index=True),
        respelled={typed: name for typed, name in spellings.items() if name and name != typed},
        anonymous=anonymous,
        roles=answers.roles,
        notes=answers.notes,
    )


def _other_kind(
    rows: pd.DataFrame, kind: str, format: str, answers: FileAnswers, reading: Reading, anonymous: bool
) -> Export:
    """The kind itself checks the labels and resolves repeats, once the files are joined."""
    reasons = _first_reasons(rows, reading.missing)
    votes = keep_rows(rows, reasons.isna().to_numpy())
    _require_votes(votes, rows, reasons)
    refuse_regions(votes["label"], answers.question or "label")
    if anonymous:
        votes = votes.assign(worker=made_up_workers(votes))
    if "time" in votes.columns:
        typed = votes["time"].set_axis(votes["row"])
        votes = votes.assign(time=parse_times(votes["time"], answers.time_pattern))
        votes = votes.assign(time=with_local_times(votes, typed))
    kept = [name for name in _VOTE_COLUMNS if name in votes.columns and votes[name].count()]
    features = None
    if kind == "pair":
        kept.append("prompt")
    elif answers.inputs_are_features:
        features = table_features(rows["item"], answers.inputs)
    else:
        features = offered_features(votes["item"], answers.inputs, set(votes["label"].unique()))
    # A platform's test question lists the boxes that it accepts, which need not be all that apply.
    tested = rows[:0] if kind in ("tags", "pair") else rows
    return Export(
        votes=votes[kept].reset_index(drop=True),
        gold=_gold(tested, reasons[: len(tested)], set(), None),
        features=features,
        format=format,
        question=answers.question,
        item_key=answers.item_key,
        set_aside=keep_rows(rows.assign(reason=reasons), reasons.notna().to_numpy())[_ASIDE_COLUMNS],
        respelled={},
        anonymous=anonymous,
        roles=answers.roles,
        notes=answers.notes,
        kind=kind,
    )


def _with_workers(rows: pd.DataFrame, as_worker: str | None) -> tuple[pd.DataFrame, bool]:
    """The rows with a worker column, and whether it only stands in for workers that are unknown."""
    anonymous = lacks_workers(rows)
    if as_worker and not anonymous and rows["worker"].nunique() > 1:
        raise Unclear(
            f"--as-worker is for one worker's votes, and it holds those of "
            f"{some(rows['worker'].dropna().unique())}.",
            {"as_worker": None},
        )
    if as_worker or anonymous:
        rows = rows.assign(worker=pd.Series(as_worker or GIVEN, index=rows.index, dtype=STRING).array)
    return rows, anonymous and not as_worker


def _check(
    votes: pd.DataFrame,
    several: "pd.Series[str]",
    answers: FileAnswers,
    reading: Reading,
    classes: ClassList | None,
    models: Sequence[str],
) -> None:
    if not reading.item and len(answers.inputs) == len(answers.rows):
        others = answers.inputs.iloc[votes.index[:20_000]].drop(columns=list(answers.roles), errors="ignore")
        refuse_false_items(votes, others, answers.item_key, models)
    # A class list says what the classes are, and may well name one `cat, dog` or `None`.
    if classes is None:
        check_labels(votes["label"], reading, answers.question, several)
        refuse_free_text(votes, answers.question)
        refuse_unshared_labels(votes)
    elif len(several):
        refuse_check_boxes(votes["label"].value_counts(), several)


def _first_reasons(rows: pd.DataFrame, missing: str | None) -> "pd.Series[str]":
    """Why a row is no vote, as far as the row itself shows."""
    reasons = rows["reason"].copy() if "reason" in rows.columns else pd.Series(index=rows.index, dtype=STRING)
    blank = rows["label"].isna() | is_missing(rows["label"], missing)
    gaps = {"blank": blank, "no item": rows["item"].isna(), "no worker": rows["worker"].isna()}
    for reason, found in gaps.items():
        if found.any():
            reasons = reasons.mask(found & reasons.isna(), reason)
    return reasons


def _set_aside(votes: pd.DataFrame, found: Mask, reasons: "pd.Series[str]", reason: str) -> pd.DataFrame:
    if found.any():
        reasons.loc[votes.index[found]] = reason
    return keep_rows(votes, ~found)


def _require_votes(votes: pd.DataFrame, rows: pd.DataFrame, reasons: "pd.Series[str]") -> None:
    if rows.empty:
        raise InputError("It has no rows of votes. Save or export it again.")
    if votes.empty:
        counts = ", ".join(f"{count:,} {reason}" for reason, count in reasons.value_counts().items())
        raise InputError(
            f"None of its rows is a vote ({counts}). Check the file, the reading options and any class list."
        )


def _gold(
    rows: pd.DataFrame, reasons: "pd.Series[str]", names: set[str], classes: ClassList | None
) -> pd.DataFrame:
    if "gold" not in rows.columns:
        return pd.DataFrame({"item": [], "label": []}, dtype=STRING)
    rows = rows[reasons != "repeated"]
    gold = pd.DataFrame({"item": rows["item"], "label": follow(rows["gold"], names, classes)})
    # Where the platform accepts several answers, none of them is known to be the class.
    gold = gold.dropna().drop_duplicates().drop_duplicates("item", keep=False)
    return gold.sort_values("item", ignore_index=True)
