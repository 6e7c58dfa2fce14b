"""The resource that a run's steps share: its partition's lock, and one view of the inputs."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path

import dagster as dg

from crowd_pipeline.defs.own_instance.history import quick_history
from crowd_pipeline.defs.own_instance.history_tables import shorten_log
from crowd_pipeline.defs.scope import Scope
from crowd_pipeline.errors import CrowdPipelineError
from crowd_pipeline.lake import Lake, Outcome, Partition
from crowd_pipeline.lake.results.outcome import locking
from crowd_pipeline.lake.storage.file_io import StorageError, storage_errors
from crowd_pipeline.lake.storage.layout import DAGSTER_HOME
from crowd_pipeline.pipeline import STAGES

LOCK_TAG = "crowd/lock"
"""Names the partition while a run holds its lock. A run with this tag whose lock is free has died."""
LAKE_TAG = "crowd/lake"
FINGERPRINT_TAG = "crowd/fingerprint"
"""The state of the inputs that a run was started for, so that no sensor starts it again."""
OUTCOME_TAG = "crowd/outcome"
"""`published`, `trial`, `held` or `rolled back`."""

DATASET_TAG = "crowd/dataset"
"""Names the dataset, also in a run of unpartitioned assets."""
LOG_TAG = "crowd/log"
"""`shortened`, once a successful run has lost its routine events."""
PARTITION_TAG = "dagster/partition"

_LOG_SECONDS = 10
_RUNS_TO_SHORTEN = 20


class LakeRun:
    """Gives every step of a Dagster run the same `Outcome`, under the partition's lock."""

    def __init__(
        self,
        scope: Scope,
        context: dg.InitResourceContext,
        held: ExitStack,
        outcome: Outcome | None,
        own_instance: bool,
    ) -> None:
        assert context.instance is not None
        assert context.log is not None
        self.scope, self._instance, self._log, self._held = scope, context.instance, context.log, held
        self._run_id = context.run.run_id if context.run else None
        self._settings = getattr(context.resources, scope.name("settings"))
        self._outcomes = {outcome.build.partition: outcome} if outcome else {}
        self._locked: set[Partition] = set()
        self._logged = ("", 0.0)
        self._own_instance = own_instance
        # A re-execution starts with its parent's tags.
        inherited = context.run.tags if context.run and context.run.parent_run_id else {}
        fresh = {LOG_TAG: "whole", OUTCOME_TAG: "none"}
        self._not_inherited = {tag: value for tag, value in fresh.items() if tag in inherited}

    def outcome(self, partition: Partition) -> Outcome:
        if partition not in self._outcomes:
            self._lock(partition)
            self._outcomes[partition] = Outcome.open(
                self.scope.lake,
                partition,
                self._settings.overrides,
                accept=self._settings.accept,
                progress=self._progress,
                pinned=self.materialised(),  # With a process for each step, votes may arrive between two.
            )
            if self._outcomes[partition].is_trial:
                self.tag({OUTCOME_TAG: "trial"})
        return self._outcomes[partition]

    def release(self) -> None:
        """Free the partition once nothing more will be written: a project's long training may follow."""
        for partition in self._outcomes if self._own_instance else ():
            self._shorten_earlier_logs(partition)
        self._held.close()

    def materialised(self) -> dict[str, str]:
        """The fingerprints of the tables that this run has made so far."""
        if self._run_id is None:
            return {}
        names = {self.scope.key(name): name for name in STAGES}
        log = self._instance.all_logs(self._run_id, of_type=dg.DagsterEventType.ASSET_MATERIALIZATION)
        return {
            names[made.asset_key]: made.tags["dagster/data_version"]
            for entry in log
            if (made := entry.asset_materialization) and made.asset_key in names and made.tags
        }

    def tag(self, tags: Mapping[str, str]) -> None:
        if self._run_id and self._instance.has_run(self._run_id):
            self._instance.add_run_tags(self._run_id, tags)

    def _lock(self, partition: Partition) -> None:
        """Only once: after a step has failed, the next must not wait for its own run's lock."""
        if partition not in self._locked:
            self._held.enter_context(locking(self.scope.lake, partition, self._progress))
            self._locked.add(partition)
            self.tag(lock_tags(self.scope.lake, partition.key, self._run_id) | self._not_inherited)
            self._held.callback(self.tag, {LOCK_TAG: "released"})

    def _shorten_earlier_logs(self, partition: Partition) -> None:
        """Dagster stores over 200 events for a run, and most only say that a value was passed on."""
        earlier = dg.RunsFilter(statuses=[dg.DagsterRunStatus.SUCCESS], tags={PARTITION_TAG: partition.key})
        for run in self._instance.get_runs(earlier, limit=_RUNS_TO_SHORTEN):
            if LAKE_TAG in run.tags and run.tags.get(LOG_TAG) != "shortened":
                shorten_log(self._instance, run.run_id)
                self._instance.add_run_tags(run.run_id, {LOG_TAG: "shortened"})

    def _progress(self, task: str, done: int, total: int) -> None:
        if task != self._logged[0] or time.monotonic() - self._logged[1] > _LOG_SECONDS:
            self._logged = (task, time.monotonic())
            self._log.info(f"{task}: {done:,} of {total:,}")


def lake_resource(scope: Scope, outcome: Outcome | None = None) -> dg.ResourceDefinition:
    """With an `outcome`, whose caller holds the lock, the run works on that one."""

    @dg.resource(
        required_resource_keys={scope.name("settings")}, description=f"The lake at {scope.lake.url}."
    )
    def lake_run(context: dg.InitResourceContext) -> Iterator[LakeRun]:
        # Set by `crowd-pipeline ui`. Another project's instance is left as it is.
        home = os.environ.get(DAGSTER_HOME) if outcome is None else None
        with quick_history(Path(home)) if home else nullcontext(), ExitStack() as held:
            yield LakeRun(scope, context, held, outcome, own_instance=bool(home or outcome))

    return lake_run


def current_run(scope: Scope, context: dg.AssetExecutionContext | dg.InitResourceContext) -> LakeRun:
    """The resource's key holds the scope's prefix, so it cannot be a parameter's name."""
    run: LakeRun = getattr(context.resources, scope.name("lake"))
    return run


def lock_tags(lake: Lake, partition_key: str, run_id: str | None) -> dict[str, str]:
    dataset = Partition.parse(partition_key).dataset
    # With the run's id, because a retry inherits its tags.
    return {LAKE_TAG: lake.url, DATASET_TAG: dataset, LOCK_TAG: f"{partition_key} {run_id}"}


@contextmanager
def plain_failures() -> Iterator[None]:
    """Show what a user can fix as the step's failure. Only a fault of the storage is worth a retry."""
    try:
        with storage_errors():
            yield
    except StorageError as error:
        raise dg.Failure(str(error)) from error
    except CrowdPipelineError as error:
        raise dg.Failure(str(error), allow_retries=False) from error
