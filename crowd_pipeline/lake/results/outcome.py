"""What a build comes to: its summary, the gates that it must pass, and its publication."""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cached_property
from importlib.metadata import version
from itertools import chain
from typing import Any, Self

from upath import UPath

from crowd_pipeline.errors import CrowdPipelineError, InputError, count
from crowd_pipeline.evaluation.scoring import score
from crowd_pipeline.ingest.answer_kinds.choice import LONE
from crowd_pipeline.lake.datasets.dataset import check_all_read, open_dataset
from crowd_pipeline.lake.datasets.inputs import Inputs
from crowd_pipeline.lake.datasets.origins import describe_inputs
from crowd_pipeline.lake.results import changes, roots
from crowd_pipeline.lake.results.build import Build, parents_of
from crowd_pipeline.lake.results.published import (
    CHANGES,
    Manifest,
    Published,
    latest_result,
    report_path,
    result_of,
    time_after,
)
from crowd_pipeline.lake.results.truth_scores import scored_summary
from crowd_pipeline.lake.results.vote_facts import VOTE_FACTS, vote_facts
from crowd_pipeline.lake.storage.file_io import fingerprint
from crowd_pipeline.lake.storage.layout import Lake
from crowd_pipeline.lake.storage.locks import Busy
from crowd_pipeline.lake.storage.names import Partition
from crowd_pipeline.lake.storage.table_files import MissingTable, TableFile
from crowd_pipeline.pipeline import STAGES, Result
from crowd_pipeline.pipeline.inputs.problem import ROOTS
from crowd_pipeline.pipeline.questions.stacking import is_staged, of_question
from crowd_pipeline.pipeline.table import Table
from crowd_pipeline.progress import Progress, silent

GATES = ("max_changed_share", "min_accuracy")


class Held(CrowdPipelineError):
    """A result failed a gate, so the last one that passed stays published."""


class NoVotesYet(InputError):
    """The dataset has items and classes, and waits for its first vote."""


class Outcome:
    """A build beside the partition's last published result. With `accept`, it passes every gate."""

    def __init__(self, build: Build, accept: bool = False) -> None:
        check_all_read(build.dataset)
        self.build, self.accept = build, accept
        if not build.dataset.of("annotations") and not self.repeats and roots.awaits_votes(build):
            raise NoVotesYet(
                f"{build.dataset.name} has no votes yet. Collect them with `crowd-pipeline job launch label "
                f"{build.dataset.name}`, or add a file with `crowd-pipeline add {build.dataset.name} FILE`."
            )

    @classmethod
    def open(
        cls,
        lake: Lake,
        partition: Partition,
        overrides: Mapping[str, object] | None = None,
        *,
        accept: bool = False,
        progress: Progress = silent,
        read: Inputs | None = None,
        pinned: Mapping[str, str] | None = None,
    ) -> Self:
        """The partition as it is now. Take its lock first, or older inputs could be published over newer.

        `read` has the files that an import has just read. `pinned` has the fingerprints of the tables that
        another process of the same run has made.
        """
        dataset = open_dataset(lake, partition.dataset)
        if read and read.dataset.fingerprint == dataset.fingerprint:
            read.dataset = dataset  # The same content, now in the lake: what was joined from it still holds.
        else:
            read = Inputs(dataset, earlier=read)
        build = Build(lake, read, partition.noise_model, overrides, progress)
        build.fingerprints |= pinned or {}
        return cls(build, accept)

    @property
    def is_trial(self) -> bool:
        return bool(self.build.trial_settings)

    @property
    def needs_run(self) -> bool:
        """Whether the inputs, settings or code differ from the published result's, or a table is damaged.

        After a rollback, only a change of the inputs counts.
        """
        if self.rolled_back:
            return False
        return not (self.repeats and all(self.build.file(name).is_whole() for name in STAGES))

    @property
    def is_due(self) -> bool:
        """Whether a run has anything to do.

        A result that a job or the desk published still lacks its report.
        """
        return self.needs_run or not self.report.exists()

    @property
    def rolled_back(self) -> Published | None:
        """The published result, if it is a rollback that still stands."""
        rollback = self.previous and self.previous.manifest.rollback
        if not rollback or self.accept or self.is_trial:
            return None
        return self.previous if rollback.inputs == inputs_fingerprint(self.build) else None

    @property
    def unchanged(self) -> Published | None:
        """The published result, if a run would leave it in place."""
        return self.repeats or self.rolled_back

    @cached_property
    def previous(self) -> Published | None:
        return latest_result(self.build.lake, self.build.dataset.name, self.build.partition.noise_model)

    @cached_property
    def fingerprint(self) -> str:
        build = self.build
        tables = [build.fingerprint(name) for name in STAGES]
        return fingerprint(tables, build.settings.model_dump(mode="json"), build.dataset.fingerprint)

    @property
    def repeats(self) -> Published | None:
        """The published result, if this one is no different."""
        same = self.previous is not None and self.previous.manifest.fingerprint == self.fingerprint
        return self.previous if same else None

    @property
    def key(self) -> str:
        """Names the report and the changes, which also depend on the result before."""
        if self.unchanged:
            return self.unchanged.manifest.key
        return fingerprint(self.fingerprint, self.previous and self.previous.id)

    @property
    def report(self) -> UPath:
        return report_path(self.build.lake, self.build.partition, self.key)

    @cached_property
    def changes(self) -> Table | None:
        """The labels that differ from the previous result's. None if there is none that can be read."""
        try:
            if self.repeats:
                return self.repeats.changes()
            return changes.compare(self.previous, self.build) if self.previous else None
        except MissingTable:
            return None

    @cached_property
    def summary(self) -> dict[str, Any]:
        build = self.build
        corrected, votes, gold, features = (
            build.table(name)
            for name in ("corrected_labels", "raw_crowd_labels", "gold_labels", "item_features")
        )
        summary = dict(corrected.facts)
        if not is_staged(summary):
            summary = scored_summary(corrected, build.inputs)
        elif (truth := build.inputs.truth_among(summary["classes"])) is not None:
            labels = corrected.frame("item", "label", "majority_label")
            roots.check_truth_ids(build.dataset, truth, labels["item"])
            summary |= score(labels, truth)
        for name, own in summary.get("questions", {LONE: summary}).items():
            if is_staged(own):
                own |= self._vote_facts(name)
        notes = [table.facts.get("warnings", ()) for table in (votes, gold, features, corrected)]
        if self.rolled_back:
            notes.insert(0, [f"This run's labels are not published. {self.rolled_back.rollback_note}"])
        return summary | {
            "rows": votes.facts["rows"],
            "files": votes.facts["files"],
            "inputs": describe_inputs(build.dataset, build.lake),
            "ledger_votes": votes.facts.get("ledger_votes", 0),
            "warnings": list(dict.fromkeys(chain.from_iterable(notes))),
            "changes": dict(self.changes.facts) if self.changes else None,
            "trial": self.is_trial,
        }

    def _vote_facts(self, question: str) -> dict[str, Any]:
        build, restored = self.build, self.rolled_back
        if restored and restored.manifest.tables["corrected_labels"] == build.fingerprint("corrected_labels"):
            # A rollback lists today's votes, and its labels were made from earlier ones.
            own = restored.summary.get("questions", {LONE: restored.summary})[question]
            return {key: own[key] for key in VOTE_FACTS if key in own}
        return vote_facts(of_question(build.tables((*ROOTS, "corrected_labels")), question), build.settings)

    def result(self) -> Result:
        return result_of(self.build.table, self.summary, self._id_types)

    def gates(self) -> dict[str, str | None]:
        """For each gate, why the result fails it, or None."""
        problems: dict[str, str | None] = dict.fromkeys(GATES)
        if self.accept or self.unchanged:
            return problems
        most, least = self.build.settings.max_changed_share, self.build.settings.min_accuracy
        if most is not None and self.previous and not self.changes:
            problems["max_changed_share"] = (
                "The last result's labels are damaged, so nothing can be compared."
            )
        if most is not None and self.changes and (facts := self.changes.facts)["share"] > most:
            problems["max_changed_share"] = (
                f"{count(facts['labels_differ'], 'label differs', 'labels differ')} ({facts['share']:.1%}) "
                f"from the last result, and max_changed_share is {most:g}. {' '.join(facts['causes'])}"
            )
        if least is not None and not self.summary["accuracy_measured"]:
            needed, run = self.summary.get("gold_needed"), f"crowd-pipeline run {self.build.dataset.name}"
            problems["min_accuracy"] = (
                f"min_accuracy is {least:g}, and the accuracy is not measured. To measure it, have an expert "
                f"label {count(needed, 'more random item') if needed else 'a random sample'}: "
                f"`{run} --set min_accuracy=none --review sheet.xlsx` draws them as a trial, and "
                f"`{run} --gold sheet.xlsx` takes them back."
            )
        elif least is not None and (accuracy := self.summary["estimated_accuracy"]) < least:
            problems["min_accuracy"] = (
                f"The accuracy is {accuracy:.1%} ({self.summary['accuracy_basis']}), "
                f"and min_accuracy is {least:g}."
            )
        return problems

    def failure(self, problem: str) -> str:
        """A problem, with its partition and what it means for the published result."""
        stands = "The last result still stands." if self.previous else "It has no published result."
        return f"Nothing was published for {self.build.partition.key}. {problem} {stands}"

    def why_held(self) -> str | None:
        if not (problems := " ".join(filter(None, self.gates().values()))):
            return None
        return (
            f"{self.failure(problems)} If the new labels are right, publish them with "
            f"`{self.publish_command} --accept`, or with `accept: true` in Dagster's launchpad."
        )

    def check_gates(self) -> None:
        if reason := self.why_held():
            raise Held(reason)

    @property
    def publish_command(self) -> str:
        """The command line that runs this partition with these settings, and saves them if they differ."""
        partition = self.build.partition
        words = ["crowd-pipeline", "run", partition.dataset]
        words += ["--noise-model", partition.noise_model] if partition.simulated else []
        for key, value in self.build.trial_settings.items():
            words += ["--set", f"{key}={','.join(map(str, value)) if isinstance(value, list) else value}"]
        return shlex.join([*words, "--save"] if self.is_trial else words)

    def publish(self) -> Published | None:
        """Write the manifest, unless this is a trial or changes nothing. Raises `Held` if it fails a gate."""
        build = self.build
        self.check_gates()
        if self.is_trial:
            return None
        if self.rolled_back:
            return self.rolled_back
        if missing := [name for name in STAGES if not build.file(name).is_whole()]:
            raise MissingTable(self.failure(f"Materialise {', '.join(missing)} first."))
        published = self.repeats or Published(build.lake, build.partition, self._manifest())
        if not self.repeats:
            if self.changes:
                file = TableFile(build.lake, build.partition, CHANGES, self.key)
                file.write(self.changes)
            published.store()
        published.prune()
        return published

    @property
    def _id_types(self) -> dict[str, str]:
        return dict(self.build.table("raw_crowd_labels").facts["id_types"])

    def _manifest(self) -> Manifest:
        build = self.build
        return Manifest(
            time=time_after(self.previous),
            fingerprint=self.fingerprint,
            tables={name: build.fingerprint(name) for name in STAGES},
            key=self.key,
            inputs=build.dataset.inputs(),
            ledger_position=build.ledger_position,
            settings=build.settings.model_dump(mode="json"),
            versions={name: stage.version for name, stage in STAGES.items()},
            package=version("crowd-pipeline"),
            id_types=self._id_types,
            summary=self.summary,
        )


def inputs_fingerprint(build: Build) -> str:
    """Covers the files, saved choices and answers, and not the code."""
    return fingerprint(build.dataset.fingerprint, build.ledger_position)


@contextmanager
def locking(lake: Lake, partition: Partition, progress: Progress = silent) -> Iterator[None]:
    """Hold a partition's lock, and say so if that means waiting."""
    with ExitStack() as held:
        try:
            held.enter_context(lake.lock(partition.key, wait=False))
        except Busy:
            progress(f"Waiting for another run of {partition.key}", 0, 1)
            held.enter_context(lake.lock(partition.key))
        yield


def refresh(
    lake: Lake, dataset: str, noise_model: str = "observed", progress: Progress = silent
) -> Published:
    """Bring a dataset's published result up to date, by the same steps as the assets and without Dagster.

    Args:
        lake: The lake that holds the dataset.
        dataset: The dataset's name.
        noise_model: `observed` for the real votes, `gaussian` or `bias` for a simulated crowd.
        progress: Called with a task's name, the steps done and the steps in all.

    Returns:
        The new result, or the last one if nothing has changed. No report is written.

    Raises:
        Held: The result failed a gate, and the last one stands.
        InputError: The dataset is missing or broken, or has no votes yet.

    Example:
        >>> refresh(Lake.open(), "birds").result().labels  # doctest: +SKIP
    """
    partition = Partition(dataset, noise_model)
    with locking(lake, partition, progress):
        outcome = Outcome.open(lake, partition, progress=progress)
        build, published = outcome.build, outcome.unchanged
        if outcome.needs_run:
            for name in STAGES:
                build.store(name, build.make(name, build.tables(parents_of(name))))
            published = outcome.publish()
    assert published is not None
    return published
