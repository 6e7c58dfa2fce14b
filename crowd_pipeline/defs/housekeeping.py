"""Deleting runs from the lake's Dagster history. Votes, answers and results are not kept there."""

import json
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import dagster as dg
from dagster._core.scheduler.instigation import SensorInstigatorData

from crowd_pipeline.defs.own_instance import history_tables
from crowd_pipeline.defs.own_instance.history import quick_history
from crowd_pipeline.defs.own_instance.instance import end_dead_runs, open_instance
from crowd_pipeline.defs.resources import DATASET_TAG, LAKE_TAG, LOCK_TAG, OUTCOME_TAG, PARTITION_TAG
from crowd_pipeline.defs.scope import Scope
from crowd_pipeline.errors import InputError
from crowd_pipeline.lake import Lake, Partition
from crowd_pipeline.lake.storage.layout import LakeLike
from crowd_pipeline.lake.storage.names import NOISE_MODELS


def prune_runs(lake: LakeLike, older_than: timedelta, keep: int) -> int:
    """Delete old runs with their events and logs, and give their disk space back.

    Runs of other projects on the same instance stay.

    Args:
        lake: The lake whose Dagster instance holds the runs.
        older_than: Only runs that began at least this long ago are deleted. Unfinished ones never are.
        keep: This many of each partition's latest finished runs stay, whatever their age. Unless it is 0,
            so does the last that published, which is what `published_labels` shows.

    Returns:
        The number of runs deleted.

    Raises:
        InputError: `older_than` or `keep` is negative.
        CrowdPipelineError: The history cannot be read or written.

    Example:
        >>> prune_runs("lake", timedelta(days=30), keep=5)
        0
    """
    if keep < 0 or older_than < timedelta(0):
        raise InputError("Neither the age of the runs to delete nor the number to keep can be negative.")
    if not (lake := Lake.open(lake)).dagster_home.exists():
        return 0
    with quick_history(lake.dagster_home), open_instance(lake) as instance:
        end_dead_runs(instance, lake)  # Apart, since this opens runs' files, which Windows would not delete.
    with _editing_history(lake) as instance:
        now, old = datetime.now(UTC), []
        seen: Counter[str] = Counter()
        last_published: dict[str, str] = {}
        for record in instance.get_run_records():  # The latest first.
            run = record.dagster_run
            if run.is_finished and (LAKE_TAG in run.tags or run.job_name.startswith("crowd_")):
                group = run.tags.get(PARTITION_TAG) or run.tags.get(DATASET_TAG) or run.job_name
                seen[group] += 1
                if keep and run.tags.get(OUTCOME_TAG) in ("published", "rolled back"):
                    last_published.setdefault(group, run.run_id)
                # SQLite gives times in UTC without a zone.
                began = record.create_timestamp.replace(tzinfo=record.create_timestamp.tzinfo or UTC)
                if (
                    seen[group] > keep
                    and now - began >= older_than
                    and run.run_id != last_published.get(group)
                ):
                    old.append(run)
        _delete(instance, old)
    return len(old)


def forget_runs(lake: LakeLike, dataset: str) -> int:
    """Delete a dataset's runs, events, logs, ticks and partitions. SQLite's files keep no byte of them.

    Hold the locks of the dataset's partitions. A run that has not yet taken its lock has read nothing, and
    stays. After a kill, a second call finishes the work.

    Args:
        lake: The lake whose Dagster instance holds the runs.
        dataset: The dataset's name. It need not exist any more.

    Returns:
        The number of runs deleted.

    Raises:
        InputError: No dataset can have that name.
        CrowdPipelineError: The history cannot be read or written.

    Example:
        >>> forget_runs("lake", "birds")
        0
    """
    keys = [Partition(dataset, noise_model).key for noise_model in NOISE_MODELS]
    if not (lake := Lake.open(lake)).dagster_home.exists():
        return 0
    with _editing_history(lake) as instance:
        runs = {
            run.run_id: run
            for tags in ({PARTITION_TAG: keys}, {DATASET_TAG: [dataset]})
            for run in instance.get_runs(dg.RunsFilter(tags=tags))
            if run.is_finished or LOCK_TAG in run.tags
        }
        for key in keys:
            instance.delete_dynamic_partition(Scope(lake).name("datasets"), key)
        _forget_ticks(instance, keys)
        _delete(instance, runs.values())
    return len(runs)


@contextmanager
def _editing_history(lake: Lake) -> Iterator[dg.DagsterInstance]:
    with quick_history(lake.dagster_home), open_instance(lake) as instance:
        yield instance
        history_tables.rewrite_files(instance)


def _delete(instance: dg.DagsterInstance, runs: Collection[dg.DagsterRun]) -> None:
    history_tables.delete_runs(instance, [run.run_id for run in runs])
    # The UI lists a backfill's runs under it, so it stays while it has any.
    empty = [
        backfill.backfill_id
        for backfill in instance.get_backfills()
        if backfill.backfill_end_timestamp
        and not instance.get_runs_count(dg.RunsFilter.for_backfill(backfill.backfill_id))
    ]
    history_tables.delete_backfills(instance, empty)


def _forget_ticks(instance: dg.DagsterInstance, keys: list[str]) -> None:
    """A tick names the partitions that it ran, and holds the sensor's cursor, which is JSON within JSON."""
    quoted = [json.dumps(key) for key in keys]
    history_tables.delete_ticks(instance, [*quoted, *(json.dumps(key)[1:-1] for key in quoted)])
    for state in instance.all_instigator_state():
        data = state.instigator_data
        if state.instigator_name.endswith("_raw_files") and isinstance(data, SensorInstigatorData):
            instance.update_instigator_state(state.with_data(data._replace(cursor=None, last_run_key=None)))
