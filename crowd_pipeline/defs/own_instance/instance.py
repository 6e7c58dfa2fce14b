"""The lake's own Dagster instance, which holds the history of its runs."""

from contextlib import nullcontext, suppress
from importlib.resources import files
from pathlib import Path

import dagster as dg
from sqlalchemy.exc import NoSuchModuleError
from upath import UPath

from crowd_pipeline.defs.resources import LAKE_TAG, LOCK_TAG
from crowd_pipeline.errors import InputError
from crowd_pipeline.lake import Lake
from crowd_pipeline.lake.storage.file_io import write_text
from crowd_pipeline.lake.storage.locks import Busy

CODE_LOCATION = "crowd_pipeline.definitions"

_UNFINISHED = [dg.DagsterRunStatus.NOT_STARTED, dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]


def open_instance(lake: Lake) -> dg.DagsterInstance:
    home = lake.dagster_home
    # Two first runs would both create the tables of its databases.
    with lake.lock("_dagster"):
        if not (config := Path(home, "dagster.yaml")).exists():
            write_text(UPath(config), (files(__package__) / "dagster.yaml").read_text(encoding="utf-8"))
        try:
            return dg.DagsterInstance.from_config(str(home))
        except (ImportError, NoSuchModuleError) as error:
            # Dagster reads that URL itself, also on workers, so we cannot name the driver for it.
            raise InputError(
                f"Dagster cannot load what {config} names ({error}). Install the `cluster` extra, and begin "
                "the URL of Dagster's own database with postgresql+psycopg2://."
            ) from None


def end_dead_runs(instance: dg.DagsterInstance, lake: Lake, holding: str | None = None) -> None:
    """Mark as failed the runs that were killed while they held a lock. The caller holds `holding`."""
    for run in instance.get_runs(dg.RunsFilter(statuses=_UNFINISHED, tags={LAKE_TAG: lake.url})):
        key, _, holder = run.tags.get(LOCK_TAG, "").partition(" ")
        if holder == run.run_id:
            with suppress(Busy), nullcontext() if key == holding else lake.lock(key, wait=False):
                # Read again: it may have ended well before its lock came free.
                now = instance.get_run_by_id(run.run_id)
                if now and not now.is_finished and now.tags[LOCK_TAG] == run.tags[LOCK_TAG]:
                    instance.report_run_failed(
                        now, "The process of this run died. What it had stored is whole."
                    )
