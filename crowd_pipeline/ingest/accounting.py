"""From a reader's answers to one question to its votes, with a reason for each row that is none."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from crowd_pipeline.arrays import Mask
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.answer_kinds.choice import KindChoice
from crowd_pipeline.ingest.answer_kinds.readers import READERS, reader_of, recognised
from crowd_pipeline.ingest.answers.choices import listed_choices
from crowd_pipeline.ingest.answers.file_answers import SEVERAL, FileAnswers
from crowd_pipeline.ingest.answers.markers import is_missing, marker_notes
from crowd_pipeline.ingest.checks.false_items import refuse_false_items
from crowd_pipeline.ingest.checks.plausibility import (
    check_labels,
    refuse_check_boxes,
    refuse_free_text,
    refuse_tallies,
    refuse_unshared_labels,
)
from crowd_pipeline.ingest.checks.regions import refuse_regions
from crowd_pipeline.ingest.checks.worker_names import worker_notes
from crowd_pipeline.ingest.columns import ITEM, has_any, refuse_rounded_ids
from crowd_pipeline.ingest.labels.class_lists import ClassList
from crowd_pipeline.ingest.labels.opposites import AS_GIVEN, with_opposite
from crowd_pipeline.ingest.labels.spelling import Spellings, follow, respell, spellings_of
from crowd_pipeline.ingest.numbers import OTHER_SCALE, parse_confidence
from crowd_pipeline.ingest.offered import offered_features, table_features
from crowd_pipeline.ingest.reading import Export, Reading, Recognition, Unclear
from crowd_pipeline.ingest.repeats import parse_times, repeated, with_local_times
from crowd_pipeline.ingest.tables import Texts, key
from crowd_pipeline.ingest.tables.grid import keep_rows
from crowd_pipeline.votes.workers import GIVEN, lacks_workers, made_up_workers

_VOTE_COLUMNS = ["item", "left", "right", "worker", "label", "answer", "time", "confidence", "row"]
_ASIDE_COLUMNS = ["row", "reason", "item", "worker", "label"]


@dataclass(frozen=True)
class Accounting:
    """What decides, beside the file, which of its rows are votes."""

    reading: Reading
    classes: ClassList | None
    models: Sequence[str]
    choice: KindChoice

    def export(self, answers: FileAnswers, question: str) -> Export:
        rows, anonymous = self._rows(answers)
        notes = _parse_confidence(rows, answers)
        kind, recognition = self._kind(rows, answers, question)
        reader = reader_of(kind)
        models = [pattern.removeprefix(f"{answers.format}:") for pattern in self.models]
        if reader.has_one_row_each and len(answers.inputs) == len(answers.rows):
            notes += self._check_items(rows, answers, models)
        if reader.has_classes:
            votes, spellings = self._class_votes(rows, answers, anonymous, models)
        else:
            rows = self._with_gaps(reader.rows(rows, answers, self.reading))
            votes, spellings = self._other_votes(rows, answers, anonymous, question, kind), {}

        names = set(votes["label"].unique())
        if reader.has_classes and self.classes is None:
            notes += marker_notes(names, self.reading)
        features = None
        if reader.has_features and answers.inputs_are_features:
            features = table_features(rows["item"], answers.inputs)
        if reader.has_features and features is None:
            features = offered_features(votes["item"], answers.inputs, names)
        kept = [name for name in _VOTE_COLUMNS if name in votes.columns and votes[name].count()]
        kept += [name for name in ("prompt", *AS_GIVEN.values()) if name in votes.columns]
        aside = keep_rows(rows, rows["reason"].notna().to_numpy())[_ASIDE_COLUMNS]
        return Export(
            votes=votes[kept].reset_index(drop=True),
            gold=self._gold(rows if reader.has_gold else rows[["item"]], names),
            features=features,
            format=answers.format,
            question=answers.question,
            item_key=answers.item_key,
            set_aside=aside.sort_values("row", kind="stable", ignore_index=True),
            respelled={typed: name for typed, name in spellings.items() if name and name != typed},
            anonymous=anonymous,
            roles={name: use for name, use in answers.roles.items() if use != "confidence" or use in kept},
            notes=[*answers.notes, *notes, *worker_notes(votes["worker"])],
            kind=kind,
            recognition=recognition,
        )

    def _rows(self, answers: FileAnswers) -> tuple[pd.DataFrame, bool]:
        """The rows with `row`, `worker` and `reason`, and whether the workers are unknown."""
        rows, as_worker = answers.rows.rename_axis("row").reset_index(), self.reading.as_worker
        anonymous = lacks_workers(rows)
        if as_worker and not anonymous and rows["worker"].nunique() > 1:
            raise Unclear(
                f"--as-worker is for one worker's votes, and it holds those of "
                f"{some(rows['worker'].dropna().unique())}.",
                {"as_worker": None},
            )
        if as_worker or anonymous:
            rows["worker"] = pd.Series(as_worker or GIVEN, index=rows.index, dtype=STRING)
        for role in ("item", "worker"):
            refuse_rounded_ids(rows[role].set_axis(answers.rows.index), role)
        if "reason" not in rows.columns:
            rows["reason"] = pd.Series(index=rows.index, dtype=STRING)
        rows["label"], several = _one_choice(rows["label"])
        _mark(rows, several, SEVERAL)
        return self._with_gaps(rows), anonymous and not as_worker

    def _check_items(self, rows: pd.DataFrame, answers: FileAnswers, models: Sequence[str]) -> list[str]:
        """Doubts about the items stop the file, or are only a note once --item has named them."""
        if has_any({key(self.reading.item or "")}, ITEM):  # It adds nothing but that the doubts are settled.
            return []
        start = _usable(rows.iloc[:20_000])
        others = answers.inputs.iloc[start.index].drop(columns=list(answers.roles), errors="ignore")
        try:
            refuse_false_items(start, others, answers.item_key, models)
        except Unclear as doubt:
            if not self.reading.item:
                raise
            return [str(doubt)]
        return []

    def _with_gaps(self, rows: pd.DataFrame) -> pd.DataFrame:
        _mark(rows, rows["label"].isna() | is_missing(rows["label"], self.reading.missing), "blank")
        for role in ("item", "worker"):
            _mark(rows, rows[role].isna(), f"no {role}")
        return rows

    def _kind(
        self, rows: pd.DataFrame, answers: FileAnswers, question: str
    ) -> tuple[str, Recognition | None]:
        usable = _usable(rows[["item", "label", "reason"]]).drop(columns="reason")
        kind = self.choice.known(question, usable["label"], answers.question)
        if self.classes is not None and kind and not reader_of(kind).has_classes:
            raise InputError(f"A class list is for classes, and the kind is {kind}. Leave it out.")
        if kind := kind or ("class" if self.classes is not None else answers.kind):
            return kind, None
        if usable["label"].iloc[:1000].str.match(r"\[\s*[\[{]").any():
            return "class", None  # JSON, which the class checks explain.
        if kind := next((name for name, reader in READERS.items() if reader.shows_in(rows, answers)), None):
            return kind, None
        recognition = recognised(usable, self.choice)
        return recognition.kind, recognition

    def _class_votes(
        self, rows: pd.DataFrame, answers: FileAnswers, anonymous: bool, models: Sequence[str]
    ) -> tuple[pd.DataFrame, Spellings]:
        """The votes, with one spelling for each class and no repeats. The other rows get their reasons."""
        votes, several = _usable(rows), rows["label"][rows["reason"] == SEVERAL]
        # A class list says what the classes are, and may well name one `cat, dog` or `None`.
        if self.classes is None:
            check_labels(votes["label"], self.reading, answers.question, several)
            refuse_free_text(votes, answers.question)
            refuse_unshared_labels(votes)
            if not self.reading.format:
                refuse_tallies(votes)
        elif len(several):
            refuse_check_boxes(votes["label"].value_counts(), several)
        spellings = spellings_of(votes, self.classes)
        votes = votes.assign(label=respell(votes["label"], spellings))
        votes = _set_aside(votes, votes["label"].isna().to_numpy(), rows, "not in the class list")
        votes, typed_times = _completed(votes, rows, answers, anonymous)
        votes = _set_aside(votes, repeated(votes, typed_times, models), rows, "repeated")
        return with_opposite(votes, self.classes), spellings

    def _other_votes(
        self, rows: pd.DataFrame, answers: FileAnswers, anonymous: bool, question: str, kind: str
    ) -> pd.DataFrame:
        """The kind itself resolves repeats, once the files are joined."""
        votes = _usable(rows)
        refuse_regions(votes["label"], answers.question or "label")
        labels = reader_of(kind).labels(votes["label"].set_axis(votes["row"]), answers.beside, self.choice)
        votes = _set_aside(votes.assign(label=labels.array), labels.isna().to_numpy(), rows, "blank")
        votes, typed_times = _completed(votes, rows, answers, anonymous)
        self.choice.check(question, kind, votes.set_index("row"))
        return votes if typed_times is None else votes.assign(time=with_local_times(votes, typed_times))

    def _gold(self, rows: pd.DataFrame, names: set[str]) -> pd.DataFrame:
        if "gold" not in rows.columns:
            return pd.DataFrame({"item": [], "label": []}, dtype=STRING)
        rows = rows[rows["reason"] != "repeated"]
        labels, several = _one_choice(rows["gold"])
        gold = rows[["item"]].assign(label=follow(labels.mask(several), names, self.classes))
        # Where the platform accepts several answers, none of them is known to be the class.
        gold = gold.dropna().drop_duplicates().drop_duplicates("item", keep=False)
        return gold.sort_values("item", ignore_index=True)


def _parse_confidence(rows: pd.DataFrame, answers: FileAnswers) -> list[str]:
    """Make numbers of any `confidence` in `rows`, or give a note on why it is not read."""
    if "confidence" not in rows.columns:
        return []
    confidence = parse_confidence(answers.rows["confidence"].where(answers.rows["label"].notna().to_numpy()))
    rows["confidence"] = None if confidence is None else confidence.array
    return [OTHER_SCALE] if confidence is None else []


def _one_choice(labels: Texts) -> tuple[Texts, "pd.Series[bool]"]:
    """The labels, where a list of one is its choice and a longer one is `a|b`, and which were longer."""
    lists = listed_choices(labels)
    several = labels.isin([label for label, choices in lists.items() if len(choices) > 1])
    return respell(labels, {label: "|".join(choices) or None for label, choices in lists.items()}), several


def _usable(rows: pd.DataFrame) -> pd.DataFrame:
    return keep_rows(rows, rows["reason"].isna().to_numpy())


def _mark(rows: pd.DataFrame, found: "pd.Series[bool]", reason: str) -> None:
    """Give the rows that have no reason yet this one."""
    if found.any():
        rows["reason"] = rows["reason"].mask(found & rows["reason"].isna(), reason)


def _set_aside(votes: pd.DataFrame, found: Mask, rows: pd.DataFrame, reason: str) -> pd.DataFrame:
    if found.any():
        _mark(rows, pd.Series(rows.index.isin(votes.index[found])), reason)
    return keep_rows(votes, ~found)


def _completed(
    votes: pd.DataFrame, rows: pd.DataFrame, answers: FileAnswers, anonymous: bool
) -> tuple[pd.DataFrame, "Texts | None"]:
    """The votes with names for unknown workers and with parsed times, and the times as they were typed."""
    if rows.empty:
        raise InputError("It has no rows of votes. Save or export it again.")
    if votes.empty:
        counts = ", ".join(f"{count:,} {reason}" for reason, count in rows["reason"].value_counts().items())
        raise InputError(
            f"None of its rows is a vote ({counts}). Check the file, the reading options and any class list."
        )
    if anonymous:
        votes = votes.assign(worker=made_up_workers(votes))
    if "time" not in votes.columns:
        return votes, None
    typed = votes["time"].set_axis(votes["row"])
    return votes.assign(time=parse_times(votes["time"], answers.time_pattern)), typed
