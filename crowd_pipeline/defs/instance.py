"""The lake's own Dagster instance, which holds the history of its runs."""

from contextlib import suppress
from importlib.resources import files
from pathlib import Path

import dagster as dg
from upath import UPath

from crowd_pipeline.defs.resources import LAKE_TAG, LOCK_TAG, RELEASED
from crowd_pipeline.lake import Lake
from crowd_pipeline.lake.locks import Busy
from crowd_pipeline.lake.storage import write_text

_UNFINISHED = [dg.DagsterRunStatus.NOT_STARTED, dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]


def open_instance(lake: Lake) -> dg.DagsterInstance:
    home = lake.dagster_home
    # Two first runs would both create the tables of its databases.
    with lake.lock("_dagster"):
        if not (config := Path(home, "dagster.yaml")).exists():
            write_text(UPath(config), (files(__package__) / "dagster.yaml").read_text())
        return dg.DagsterInstance.from_config(str(home))


def end_dead_runs(instance: dg.DagsterInstance, lake: Lake, holding: str | None = None) -> None:
    """Mark as failed the runs that were killed while they held a lock. `holding` is one that the caller holds."""
    for run in instance.get_runs(dg.RunsFilter(statuses=_UNFINISHED, tags={LAKE_TAG: lake.url})):
        if (key := run.tags.get(LOCK_TAG)) == holding:
            _end(instance, run.run_id, key)
        elif key != RELEASED:
            with suppress(Busy), lake.lock(str(key), wait=False):
                _end(instance, run.run_id, key)


def _end(instance: dg.DagsterInstance, run_id: str, key: str | None) -> None:
    # Read again: it may have ended well before its lock came free.
    run = instance.get_run_by_id(run_id)
    if run is not None and not run.is_finished and run.tags.get(LOCK_TAG) == key:
        instance.report_run_failed(run, "The process of this run died. What it had stored is whole.")
