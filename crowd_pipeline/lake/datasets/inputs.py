"""What a dataset's raw files hold, read on first use and joined across its batches."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, TypeVar

import pandas as pd

from crowd_pipeline import ingest
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError, count, some
from crowd_pipeline.ingest.answer_kinds.choice import LONE
from crowd_pipeline.ingest.answer_kinds.pairs import with_prompts
from crowd_pipeline.ingest.export import read_questions
from crowd_pipeline.ingest.frames import Question
from crowd_pipeline.ingest.gold import as_given_gold
from crowd_pipeline.ingest.items import join_features, read_feature_file
from crowd_pipeline.ingest.tables import key
from crowd_pipeline.kinds import kind_named
from crowd_pipeline.lake.datasets.batches import Joined, join_batches, join_questions
from crowd_pipeline.lake.datasets.config import CONFIG
from crowd_pipeline.lake.datasets.dataset import Dataset, RawFile
from crowd_pipeline.lake.datasets.gold_files import current_gold, hinting_withdrawal
from crowd_pipeline.lake.datasets.media import with_stored_images
from crowd_pipeline.lake.datasets.stored_exports import is_stored_export, stored_exports
from crowd_pipeline.lake.datasets.stored_frames import frame_exports, read_frame
from crowd_pipeline.lake.datasets.worker_names import Batch, NamedVotes, with_worker_names
from crowd_pipeline.lake.ids import are_among
from crowd_pipeline.pipeline.questions.recognition import kind_choice
from crowd_pipeline.pipeline.questions.roots import are_staged, rows_for
from crowd_pipeline.settings import Settings
from crowd_pipeline.votes import is_model, latest_gold, tidy_gold

T = TypeVar("T")


class Inputs:
    """The raw files alone: the ledger's answers join them in the root tables.

    With `earlier`, the files that it has read are not read again. `settings` say which workers are
    models and what kind the answers are; by default they are the dataset's saved ones.
    """

    def __init__(
        self, dataset: Dataset, earlier: "Inputs | None" = None, settings: Settings | None = None
    ) -> None:
        self.dataset = dataset
        self.settings = settings or dataset.settings
        self.models = self.settings.models
        self._read: dict[tuple[object, ...], Any] = earlier._read if earlier else {}

    def under(self, settings: Settings) -> "Inputs":
        """The same files, read with other settings."""
        same = all(
            getattr(settings, key) == getattr(self.settings, key) for key in ("models", "kind", "levels")
        )
        return self if same else Inputs(self.dataset, self, settings)

    @cached_property
    def kinds(self) -> dict[str, str]:
        """The kind of each question. An only question has the name `LONE`."""
        read = [self.exports(file) for file in self.dataset.of("annotations")]
        found = {name: each.kind for own in read for name, each in own.items()}
        asked_by_jobs = self.settings.kind_of(LONE) if self.dataset.of("classes") else None
        return found or {LONE: asked_by_jobs or "class"}

    @property
    def are_classes(self) -> bool:
        """Whether there is one question, which is answered with classes."""
        return are_staged(self.kinds)

    def require_classes(self, what: str) -> None:
        """Refuse any other kind, for `what`, such as "A job", which takes only classes."""
        kept = self.dataset.kept_kinds if self.settings.kind == "auto" else {}  # That reads no file.
        if not are_staged(kinds := kept or self.kinds):
            has = f"the kind {kinds[LONE]}" if LONE in kinds else "several questions"
            raise InputError(
                f"{what} takes one question that is answered with classes, and {self.dataset.name} has "
                f"{has}. Make a dataset for it with `run FILE --name NAME`, and --question or --kind class."
            )

    @property
    def questions(self) -> dict[str, Question]:
        questions = {}
        for name, own in self._joined.items():
            (_, first), *others = self.batches(name)  # Joined, files may show what none does alone.
            recognition = None if others else first.recognition
            questions[name] = Question(self.kinds[name], with_prompts(own.votes), recognition)
        return questions

    @cached_property
    def classes(self) -> ingest.ClassList | None:
        files = self.dataset.of("classes")
        return ingest.read_classes(files[-1].path, files[-1].entry.encoding) if files else None

    @cached_property
    def joined(self) -> Joined:
        """The votes, with the rows that were set aside and facts about each file."""
        return join_questions(self._joined, [self.exports(file) for file in self.dataset.of("annotations")])

    @cached_property
    def _joined(self) -> dict[str, Joined]:
        if not self.dataset.of("annotations"):
            raise InputError(
                f"The dataset {self.dataset.name} has no votes. Add a file of them, "
                "or simulate a crowd from its truth with --noise-model gaussian or bias."
            )
        return {
            name: join_batches(self.batches(name), self.dataset.config, self.classes, self.models)
            for name in self.kinds
        }

    def batches(self, question: str) -> list[Batch]:
        """The files that answer a question, each as it is read alone."""
        files = self.dataset.of("annotations")
        return [(file, self.exports(file)[question]) for file in files if question in self.exports(file)]

    def named_votes(self, question: str) -> list[NamedVotes]:
        """The votes of each of `batches`, those of banned workers too."""
        return with_worker_names(self.batches(question), self.dataset.config.workers)[0]

    @property
    def votes(self) -> pd.DataFrame:
        return self.joined.votes

    @cached_property
    def features(self) -> pd.DataFrame | None:
        """Where files give one cell twice, the latest counts, and a features file beats an export."""
        files = [*self.dataset.of("annotations"), *self.dataset.of("table", "features")]
        frames = [
            with_stored_images(frame, file, self.dataset)
            for file in files
            if (frame := self.features_in(file)) is not None
        ]
        return join_features(frames)

    @property
    def feature_warnings(self) -> list[str]:
        return [
            f"{file.title}: the column {some(left_out)} may hold the truth, so it is no feature."
            for file in self.dataset.of("features")
            if not file.entry.exact and (left_out := self._by_item(file, read_feature_file)[1])
        ]

    @cached_property
    def gold_batches(self) -> tuple[list[pd.DataFrame], list[str]]:
        """Each file's gold, the platforms' test questions first, and warnings about rows left out."""
        return self.gold_batches_of(LONE)

    def gold_batches_of(self, question: str) -> tuple[list[pd.DataFrame], list[str]]:
        files = self.dataset.of("gold")
        given, warnings = current_gold(self.dataset, [(file, self._gold_file(file)) for file in files])
        given = [self.rows_for(frame, question, list(self.kinds), "gold labels") for frame in given]
        read = (self.exports(file).get(question) for file in self.dataset.of("annotations"))
        tests = [export.gold for export in read if export and len(export.gold)]
        if not kind_named(self.kinds[question]).is_staged:
            return [as_given_gold(frame) for frame in (*tests, *given) if len(frame)], warnings
        frames, outside = self._in_classes([*tests, *given], question)
        if len(outside):
            warnings.append(
                f"{count(len(outside), 'gold label was', 'gold labels were')} set aside as none of the "
                f"dataset's classes: {some(outside.unique())}. Fix them or, for a class that no worker "
                "chose, give a class list that has it (--classes)."
            )
        if len(frames) > 1 and files and self.dataset.of("annotations"):  # A lone one would be refused.
            voted = self.votes["item"]
            warnings += [
                f"None of the items in {file.title} has a vote. Does it use the votes' item ids?"
                for file in files
                if len(items := self.labels_in(file)["item"]) and not are_among(items, voted).any()
            ]
        return frames, warnings

    def rows_for(self, labels: pd.DataFrame, question: str, questions: list[str], what: str) -> pd.DataFrame:
        """One question's gold or truth. The file may also have that of questions that were not chosen."""
        chosen = [file.entry.question for file in self.dataset.of("annotations") if file.entry.question]
        if question == LONE and chosen and "question" in labels.columns:
            own = labels["question"].astype(STRING).fillna("").map(key).isin([*map(key, chosen)])
            return labels[own] if own.any() else labels
        return rows_for(labels, question, questions, what)

    @property
    def gold(self) -> pd.DataFrame | None:
        return latest_gold(self.gold_batches[0])[0]

    @cached_property
    def truth(self) -> pd.DataFrame | None:
        """For scoring and for simulating a crowd, and for nothing else."""
        return self.truth_among(self._class_names() if self.dataset.of("truth") else ())

    def truth_among(self, classes: Iterable[str]) -> pd.DataFrame | None:
        """The truth, spelt as these classes are. Unlike `truth`, it does not read the votes."""
        if files := self.dataset.of("truth")[-1:]:
            if (truth := self.labels_in(files[0]).dropna(subset="label")).empty:
                raise ingest.NoLabels.in_file(files[0].title)
            return self._spelt([self.rows_for(truth, LONE, [], "true labels")], classes)[0][0]
        files = self.dataset.of("table")[-1:]
        return self.labelled_table(files[0])[1] if files else None

    def features_in(self, file: RawFile) -> pd.DataFrame | None:
        """One file's features, with its image paths as it gives them."""
        if file.role == "annotations":
            return self.export(file).features
        if file.role == "table":
            return self.labelled_table(file)[0]
        if file.entry.exact:
            return self._once(file, lambda: read_frame(file))
        return self._by_item(file, read_feature_file)[0]

    def labels_in(self, file: RawFile) -> pd.DataFrame:
        """A review sheet that was emptied has none."""
        return self._gold_file(file).labels

    def is_review_sheet(self, file: RawFile) -> bool:
        return self._gold_file(file).sheet is not None

    def labels_set_aside(self, file: RawFile) -> list[str]:
        """The labels in a gold file that are none of the dataset's classes."""
        labels = self.labels_in(file)
        questions = [name for name, kind in self.kinds.items() if kind_named(kind).is_staged]
        own = {name: self.rows_for(labels, name, list(self.kinds), "gold labels") for name in questions}
        return [label for name, rows in own.items() for label in self._in_classes([rows], name)[1].unique()]

    def forget(self) -> None:
        """Free what was read, which can take gigabytes."""
        self._read.clear()
        self.__dict__ = {
            "dataset": self.dataset,
            "settings": self.settings,
            "models": self.models,
            "_read": {},
        }

    def export(self, file: RawFile) -> ingest.Export:
        """One file of votes, as it is read alone. Of several questions, the first."""
        return next(iter(self.exports(file).values()))

    def exports(self, file: RawFile) -> dict[str, ingest.Export]:
        """Each question in a file of votes. It has the kind that it had before, or in an earlier file."""
        kept, files = self.dataset.kept_kinds, self.dataset.of("annotations")
        for each in files:
            if each.name == file.name or LONE in kept:
                break
            kept = kept | {name: own.kind for name, own in self._exports(each, kept).items()}
        return self._exports(file, kept)

    def _exports(self, file: RawFile, kept: dict[str, str]) -> dict[str, ingest.Export]:
        choice = kind_choice(self.settings, kept)
        if is_stored_export(file.path):
            return self._once(file, lambda: stored_exports(file.path, choice), choice)
        if file.entry.exact:
            return self._once(file, lambda: frame_exports(file, choice), choice)
        # In its file, a model may have a name that `dataset.toml` changes.
        renamed = [old for old, new in self.dataset.config.workers.items() if is_model([new], self.models)[0]]
        models = (*self.models, *renamed)
        try:
            return self._once(
                file,
                lambda: read_questions(file.path, file.entry.reading, self.classes, models, choice),
                choice,
                *models,
            )
        except ingest.Unread as error:
            if file.path != self.dataset.folder / file.name or self.dataset.folder.parent.name != "raw":
                raise
            # The file is already in the lake, where its options are kept.
            place = f'in {self.dataset.folder / CONFIG}, under [files."{file.name}"]'
            entries = (reading.model_dump(exclude_none=True).items() for reading, _ in error.working)
            ways = (
                ", ".join(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in each)
                for each in entries
            )
            raise InputError(
                error.suggesting([f"{way or 'no reading option'} {place}" for way in ways])
            ) from None

    def labelled_table(self, file: RawFile) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Its features and its truth."""
        return self._once(
            file, lambda: ingest.read_labelled_table(file.path, self.classes, file.entry.encoding)
        )

    def _gold_file(self, file: RawFile) -> ingest.GoldFile:
        if file.entry.exact:
            return self._once(file, lambda: ingest.GoldFile(read_frame(file)))
        with hinting_withdrawal(file, self.dataset):
            return self._by_item(file, ingest.read_gold_file)

    def _by_item(self, file: RawFile, read: Callable[[Any, str | None, str | None], T]) -> T:
        keys = (each.entry.item for each in (file, *self.dataset.of("annotations")) if each.entry.item)
        return self._once(file, lambda: read(file.path, next(keys, None), file.entry.encoding))

    def _once(self, file: RawFile, read: Callable[[], T], *more: object) -> T:
        known = (
            *more,
            file.role,
            file.digest,
            file.entry.reading,
            *(each.digest for each in self.dataset.of("classes")),
        )
        if known not in self._read:
            self._read[known] = read()
        found: T = self._read[known]
        return found

    def _class_names(self, question: str = LONE) -> Iterator[str]:
        if self.dataset.of("annotations"):
            yield from (self._joined.get(question) or self.joined).votes["label"].unique()
        for file in self.dataset.of("table"):
            yield from self.labelled_table(file)[1]["label"].unique()

    def _in_classes(
        self, frames: list[pd.DataFrame], question: str
    ) -> tuple[list[pd.DataFrame], "pd.Series[str]"]:
        """Tidy gold in the classes of the class list or else of the votes, and the labels outside them."""
        names = list(self._class_names(question)) if frames else []
        frames, outside = self._spelt(frames, names)
        frames = [tidy_gold(frame) for frame in frames]
        if self.classes is not None or not names:
            return frames, outside
        typos = [frame["label"].notna() & ~frame["label"].isin(names) for frame in frames]
        pairs = list(zip(frames, typos, strict=True))
        return [frame[~typo] for frame, typo in pairs], pd.concat(
            [frame.loc[typo, "label"] for frame, typo in pairs]
        )

    def _spelt(
        self, frames: list[pd.DataFrame], classes: Iterable[str]
    ) -> tuple[list[pd.DataFrame], "pd.Series[str]"]:
        """Gold or truth in the spelling of `classes`, and the labels that are outside the class list."""
        if not frames:
            return frames, pd.Series(dtype=STRING)
        if any("label" not in as_given_gold(frame).columns for frame in frames):
            raise InputError("Gold and truth for classes need the columns 'item' and 'label'.")
        known = pd.DataFrame({"label": list(classes)}, dtype=STRING).assign(item="")
        agreed = ingest.agree_spellings([known], frames, self.classes)
        return agreed.labels, agreed.outside["label"]
