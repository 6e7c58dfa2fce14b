"""The lake's own Dagster instance, which holds the history of its runs."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from importlib.resources import files
from pathlib import Path

import dagster as dg
import sqlalchemy as sa
from upath import UPath

from crowd_pipeline.defs.resources import LAKE_TAG, LOCK_TAG
from crowd_pipeline.errors import CrowdPipelineError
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


@contextmanager
def quick_history(home: Path) -> Iterator[None]:
    """Spare the SQLite files under `home` the disk flushes that would be most of a small run's time.

    Dagster connects afresh for each event, and closing a database's last connection flushes and deletes its
    write-ahead log. So one connection to each file stays open. With such a log, `synchronous = NORMAL` can
    lose the last events in a power cut, but cannot damage the file.
    """
    idle: dict[str, sqlite3.Connection] = {}

    def on_connect(connection: object, record: object) -> None:
        if isinstance(connection, sqlite3.Connection):
            file = connection.execute("PRAGMA database_list").fetchone()[2]
            if file and Path(file).is_relative_to(home / "history"):
                connection.execute("PRAGMA synchronous = NORMAL")
                if file not in idle and connection.execute("PRAGMA journal_mode").fetchone() == ("wal",):
                    idle[file] = sqlite3.connect(file, check_same_thread=False)
                    idle[file].execute("PRAGMA schema_version")

    sa.event.listen(sa.Pool, "connect", on_connect)
    try:
        yield
    except (sa.exc.OperationalError, sqlite3.OperationalError) as error:
        raise CrowdPipelineError(
            f"The history of runs could not be written ({getattr(error, 'orig', error)}). "
            f"Is the disk of {home} full, or the database in its dagster.yaml down?"
        ) from None
    finally:
        sa.event.remove(sa.Pool, "connect", on_connect)
        for connection in idle.values():
            connection.close()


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
