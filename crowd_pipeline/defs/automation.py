"""The sensor that picks up new raw files, and the nightly schedule that reruns whatever is out of date."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import dagster as dg

from crowd_pipeline.defs.own_instance.instance import end_dead_runs
from crowd_pipeline.defs.resources import FINGERPRINT_TAG, LAKE_TAG, OUTCOME_TAG, PARTITION_TAG
from crowd_pipeline.defs.scope import PUBLISHED, Scope
from crowd_pipeline.errors import CrowdPipelineError
from crowd_pipeline.lake import Lake, Outcome, Partition, open_dataset
from crowd_pipeline.lake.datasets.dataset import NoDataset, may_hold_data, role_of
from crowd_pipeline.lake.results.outcome import NoVotesYet
from crowd_pipeline.lake.storage.file_io import fingerprint, listing
from crowd_pipeline.lake.storage.names import NOISE_MODELS, is_name

SETTLE_SECONDS = 30
NIGHTLY = "0 2 * * *"

_UNDER_WAY = (dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED)
_RECENT_RUNS = 10


@dataclass(frozen=True)
class PartitionState:
    """A partition as a sensor or the schedule finds it."""

    partition: Partition
    key: str | None
    """Changes whenever a run would give something else. None while the dataset waits for its first vote."""
    outcome: Outcome | None = None
    """None for a broken dataset. It gets a run like any other, whose failure can be seen."""
    in_transit: bool = False

    @property
    def is_due(self) -> bool:
        return self.outcome.is_due if self.outcome else self.key is not None


def raw_files_sensor(scope: Scope) -> dg.SensorDefinition:
    @dg.sensor(
        name=scope.name("raw_files"),
        job=scope.job,
        minimum_interval_seconds=SETTLE_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Runs a dataset that is out of date, once its files are the same at two looks in a row.",
    )
    def raw_files(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        instance = context.instance
        end_dead_runs(instance, scope.lake)
        for problem in _misplaced(scope):
            context.log.warning(problem)
        # Listed first, so that the partition of a dataset that is imported meanwhile is not taken for gone.
        listed = instance.get_dynamic_partitions(scope.name("datasets"))
        states, before = list(survey(scope, scope.datasets())), json.loads(context.cursor or "{}")
        now = {state.partition.key: None if state.in_transit else state.key for state in states}
        settled = [state for state in states if state.key and state.key == before.get(state.partition.key)]
        return dg.SensorResult(
            new_requests(scope, instance, settled),
            dynamic_partitions_requests=_partition_changes(scope, listed, states),
            cursor=json.dumps(now),
        )

    return raw_files


def nightly_schedule(scope: Scope) -> dg.ScheduleDefinition:
    @dg.schedule(
        name=scope.name("nightly"),
        job=scope.job,
        cron_schedule=NIGHTLY,
        default_status=dg.DefaultScheduleStatus.RUNNING,
        description="Runs every partition that is out of date, also those that failed before.",
    )
    def nightly(context: dg.ScheduleEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        if scope.upstream:  # Only a run can see whether the upstream assets changed.
            return [dg.RunRequest()]
        due = [state for state in survey(scope, scope.datasets()) if state.is_due]
        if scope.partitions and due:
            keys = [state.partition.key for state in due]
            context.instance.add_dynamic_partitions(scope.name("datasets"), keys)
        # These have no partition whose run could fail, so the tick does, unless that would stop others.
        if problems := " ".join(_misplaced(scope)):
            if not due:
                raise dg.Failure(problems)
            context.log.warning(problems)
        requests = [_request(scope, state, run_key=state.partition.key) for state in due]
        return requests or dg.SkipReason("Every result is up to date.")

    return nightly


def survey(scope: Scope, datasets: Iterable[str]) -> Iterator[PartitionState]:
    for name in filter(is_name, datasets):
        try:
            dataset = open_dataset(scope.lake, name)
            partitions, in_transit = dataset.partitions, dataset.in_transit
        except NoDataset:
            continue
        except (CrowdPipelineError, OSError):
            partitions, in_transit = _likely_partitions(scope.lake, name), False
        for partition in [Partition(name)] if scope.dataset else partitions:
            try:
                outcome = Outcome.open(scope.lake, partition)
                yield PartitionState(partition, outcome.key, outcome)
            except NoVotesYet:
                yield PartitionState(partition, None)
            except (CrowdPipelineError, OSError) as error:
                yield PartitionState(partition, fingerprint(str(error)), in_transit=in_transit)


def new_requests(
    scope: Scope, instance: dg.DagsterInstance, states: Iterable[PartitionState]
) -> list[dg.RunRequest]:
    """A run for each partition that is due or whose last run failed, unless that run had the same inputs."""
    requests = []
    for state in states:
        last = _last_run(scope, instance, state.partition)
        if last and (last.status in _UNDER_WAY or last.tags.get(FINGERPRINT_TAG) == state.key):
            continue
        if state.outcome and state.outcome.rolled_back and not state.is_due:
            # This computes nothing. It shows the rollback in the UI, and to the assets downstream.
            requests.append(_request(scope, state, asset_selection=[scope.key(PUBLISHED)]))
        elif state.key and ((last and last.is_failure) or state.is_due):
            requests.append(_request(scope, state))
    return requests


def _last_run(scope: Scope, instance: dg.DagsterInstance, partition: Partition) -> dg.DagsterRun | None:
    """Not counting trials that went well, nor the host project's own runs."""
    if scope.partitions:
        runs = dg.RunsFilter(tags={PARTITION_TAG: partition.key})
    else:
        runs = dg.RunsFilter(job_name=scope.job.name)
    for run in instance.get_runs(runs, limit=_RECENT_RUNS):
        ours = run.job_name == scope.job.name or run.tags.get(LAKE_TAG) == scope.lake.url
        if ours and not (run.is_success and run.tags.get(OUTCOME_TAG) == "trial"):
            return run
    return None


def _request(scope: Scope, state: PartitionState, **options: Any) -> dg.RunRequest:
    key = state.partition.key if scope.partitions else None
    return dg.RunRequest(partition_key=key, tags={FINGERPRINT_TAG: state.key}, **options)


def _partition_changes(
    scope: Scope, listed: Sequence[str], states: Sequence[PartitionState]
) -> list[dg.AddDynamicPartitionsRequest | dg.DeleteDynamicPartitionsRequest]:
    """Make Dagster's list follow the lake. Any dataset may keep a simulated crowd that a user has added."""
    if scope.partitions is None:
        return []
    found = {state.partition.key for state in states}
    simulated = {
        Partition(state.partition.dataset, model).key for state in states for model in NOISE_MODELS[1:]
    }
    new, gone = sorted(found - set(listed)), sorted(set(listed) - found - simulated)
    return [
        *([scope.partitions.build_add_request(new)] if new else []),
        *([scope.partitions.build_delete_request(gone)] if gone else []),
    ]


def _likely_partitions(lake: Lake, name: str) -> list[Partition]:
    """For a dataset that cannot be opened: those with results, else what its files' names suggest."""
    roles, results = set(map(role_of, listing(lake.raw(name)))), listing(lake.root / "results" / name)
    simulated = "annotations" not in roles and roles & {"table", "truth"}
    published = [model for model in NOISE_MODELS if model in results]
    return [
        Partition(name, model) for model in published or (NOISE_MODELS[1:] if simulated else ["observed"])
    ]


def _misplaced(scope: Scope) -> Iterator[str]:
    """What was dropped into `raw/` and is no dataset."""
    for name, entry in ({} if scope.dataset else listing(scope.lake.root / "raw")).items():
        if entry["type"] == "file" and may_hold_data(name):
            yield f"raw/{name} is not read. Move it to raw/NAME/, under a name that starts with annotations."
        elif entry["type"] != "file" and name[0] != "." and not is_name(name):
            yield f"Rename raw/{name}: a name is letters and digits, with '-', '_' or '.' between."
