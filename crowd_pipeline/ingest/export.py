"""Read each question in a file of votes, in any format."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.accounting import Accounting
from crowd_pipeline.ingest.answer_kinds.choice import CLASSES_ONLY, LONE, KindChoice
from crowd_pipeline.ingest.answer_kinds.readers import reader_of
from crowd_pipeline.ingest.answers.file_answers import ANOTHER_QUESTION
from crowd_pipeline.ingest.answers.questions import SeveralQuestions
from crowd_pipeline.ingest.checks.suggestions import working_readings
from crowd_pipeline.ingest.containers import frame_source, open_source
from crowd_pipeline.ingest.formats import read_answers
from crowd_pipeline.ingest.labels.class_lists import ClassList
from crowd_pipeline.ingest.labels.opposites import AS_GIVEN
from crowd_pipeline.ingest.reading import Export, Reading, Unclear, Unread
from crowd_pipeline.ingest.tables import AnyPath, Source, as_path, naming
from crowd_pipeline.settings import parse_settings

MAX_QUESTIONS = 50
"""With more, a column of questions is likelier to hold the items."""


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
    frames = {}
    for name, export in exports.items():
        votes = export.votes.drop(columns=["row", *AS_GIVEN.values()], errors="ignore")
        frames[name] = reader_of(export.kind).for_users(votes)
    if LONE in frames:
        return frames[LONE]
    return pd.concat([frame.assign(question=name) for name, frame in frames.items()], ignore_index=True)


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
        source: Source = frame_source(path)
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
            lambda other: list(_read_all(source, other, classes, models, choice).values()),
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
    export = Accounting(reading, classes, models, choice).export
    try:
        found = read_answers(source, reading)
    except SeveralQuestions as several:
        if classes is not None or not choice.allows_several:
            if len(several.of_classes) != 1:
                raise
            only = reading.changed({"question": several.of_classes[0]})
            return {LONE: export(read_answers(source, only), LONE)}
        if not 0 < len(names := several.questions) <= MAX_QUESTIONS:
            raise
    else:
        if not choice.expects_several:
            return {LONE: export(found, LONE)}
        if found.question:
            return {found.question: export(found, found.question)}
        if not (names := sorted(found.beside.text("question").dropna().unique())):
            raise InputError(
                f"The dataset has the questions {some(dict(choice.kept), 40)}, and this file does not say "
                "which it answers. Give it a column 'question'."
            )
    exports = {}
    for name in names:
        try:
            exports[name] = export(read_answers(source, reading.changed({"question": name})), name)
        except InputError as error:
            own = error.guesses if isinstance(error, Unclear) else ()
            if any("item" in guess for guess in own):  # All of the questions have the same items.
                raise
            others = [{"question": other} for other in names if other != name][:4]
            raise Unclear(
                f"Of its several questions, {name!r} cannot be read. {error}", *own, *others
            ) from None
    return _counted_once(exports)


def _counted_once(exports: dict[str, Export]) -> dict[str, Export]:
    """List each row that was set aside only once. One that every question left to another has no question."""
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
