"""Deleting from Dagster's history at the level of its tables and files.

Dagster's own `delete_run` leaves behind the run's SQLite file, its logs, its check results and a copy of each
asset's last materialisation.
"""

import sqlite3
import time
from collections.abc import Collection
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import dagster as dg
import sqlalchemy as sa
from dagster._core.storage.event_log import SqliteEventLogStorage
from dagster._core.storage.event_log.schema import AssetCheckExecutionsTable as CHECKS
from dagster._core.storage.event_log.schema import AssetEventTagsTable as EVENT_TAGS
from dagster._core.storage.event_log.schema import AssetKeyTable as ASSETS
from dagster._core.storage.event_log.schema import SqlEventLogStorageTable as EVENTS
from dagster._core.storage.runs.schema import BackfillTagsTable as BACKFILL_TAGS
from dagster._core.storage.runs.schema import BulkActionsTable as BACKFILLS
from dagster._core.storage.schedules.schema import JobTickTable as TICKS

from crowd_pipeline.errors import CrowdPipelineError

_BUSY_SECONDS = 30
_IDS_AT_ONCE = 500

_ROUTINE_EVENTS = (
    "STEP_INPUT",
    "LOADED_INPUT",
    "STEP_OUTPUT",
    "HANDLED_OUTPUT",
    "ASSET_MATERIALIZATION_PLANNED",
    "ASSET_CHECK_EVALUATION_PLANNED",
    "ASSET_CHECK_EVALUATION",
)


def delete_runs(instance: dg.DagsterInstance, run_ids: Collection[str]) -> None:
    """Delete these runs, and what Dagster has left of any that were deleted in its UI."""
    log: Any = instance.event_log_storage
    with log.index_connection() as connection:
        traces = set(connection.scalars(sa.select(CHECKS.c.run_id).distinct()))
    if isinstance(log, SqliteEventLogStorage):
        traces.update(log.get_all_run_ids())
    # The runs are listed last, so that one that starts meanwhile is not taken for deleted.
    gone = sorted({*run_ids, *(traces - {"", *instance.get_run_ids()})})
    with log.index_connection() as connection:
        if gone:
            # SQLite would use the highest event ids again, and sensors skip the ids that they have seen.
            note = dg.EventLogEntry(None, "INFO", "Runs were deleted.", "", time.time())  # type: ignore[no-untyped-call]
            connection.execute(log.prepare_insert_event(note))
        for start in range(0, len(gone), _IDS_AT_ONCE):
            ids = gone[start : start + _IDS_AT_ONCE]
            events = sa.select(EVENTS.c.id).where(EVENTS.c.run_id.in_(ids))
            connection.execute(EVENT_TAGS.delete().where(EVENT_TAGS.c.event_id.in_(events)))
            connection.execute(EVENTS.delete().where(EVENTS.c.run_id.in_(ids)))
            connection.execute(CHECKS.delete().where(CHECKS.c.run_id.in_(ids)))
            connection.execute(ASSETS.update().where(ASSETS.c.last_run_id.in_(ids)).values(last_run_id=None))
        # Both are caches, which Dagster fills again from the events that remain.
        connection.execute(ASSETS.update().values(last_materialization=None, cached_status_data=None))
    for run_id in gone:
        instance.compute_log_manager.delete_logs(prefix=[run_id])
        if isinstance(log, SqliteEventLogStorage):
            for suffix in ("-wal", "-shm", ""):
                Path(log.path_for_shard(run_id) + suffix).unlink(missing_ok=True)
        instance.run_storage.delete_run(run_id)  # Last, so that a second try after a kill finds the run.


def delete_backfills(instance: dg.DagsterInstance, backfill_ids: Collection[str]) -> None:
    runs: Any = instance.run_storage
    with runs.connect() as connection:
        connection.execute(BACKFILL_TAGS.delete().where(BACKFILL_TAGS.c.backfill_id.in_(backfill_ids)))
        connection.execute(BACKFILLS.delete().where(BACKFILLS.c.key.in_(backfill_ids)))


def delete_ticks(instance: dg.DagsterInstance, containing: Collection[str]) -> None:
    """Delete the sensors' and schedules' ticks whose stored JSON has any of these texts."""
    schedules: Any = instance.schedule_storage
    found = [TICKS.c.tick_body.contains(text, autoescape=True) for text in containing]
    with schedules.connect() as connection:
        connection.execute(TICKS.delete().where(sa.or_(*found)))


def shorten_log(instance: dg.DagsterInstance, run_id: str) -> None:
    """Delete a successful run's routine events, and those of its check results that have a later one."""
    log: Any = instance.event_log_storage
    routine = (EVENTS.c.run_id == run_id) & EVENTS.c.dagster_event_type.in_(_ROUTINE_EVENTS)
    later = CHECKS.alias()
    has_later = sa.exists().where(
        later.c.id > CHECKS.c.id,
        later.c.execution_status != "PLANNED",
        *(
            later.c[name].is_not_distinct_from(CHECKS.c[name])
            for name in ("asset_key", "check_name", "partition")
        ),
    )
    with log.index_connection() as connection:
        connection.execute(EVENTS.delete().where(routine))
        connection.execute(CHECKS.delete().where(CHECKS.c.run_id == run_id, has_later))
    if isinstance(log, SqliteEventLogStorage) and Path(file := log.path_for_shard(run_id)).exists():
        # The materialisations here are copies: the assets' pages read those in the index.
        types = (*_ROUTINE_EVENTS, "ASSET_MATERIALIZATION")
        # Most of the file's tables and indexes are empty, and each takes a page. The page size is fixed while
        # there is a write-ahead log, which stays if someone is reading the run.
        with closing(sqlite3.connect(file, timeout=1)) as shard, suppress(sqlite3.OperationalError):
            shard.executescript(
                f"DELETE FROM event_logs WHERE dagster_event_type IN {types}"
                " AND NOT (dagster_event_type = 'ASSET_MATERIALIZATION' AND step_key = 'published_labels');"
                "PRAGMA journal_mode = DELETE; PRAGMA page_size = 512; VACUUM;"
            )


def rewrite_files(instance: dg.DagsterInstance) -> None:
    """Rewrite the SQLite files, whose free pages and write-ahead logs still hold what was deleted."""
    log: Any = instance.event_log_storage
    others: list[Any] = [instance.run_storage, instance.schedule_storage]
    for connect in (log.index_connection, *(storage.connect for storage in others)):
        with connect() as connection:
            url = connection.engine.url
        if url.get_backend_name() == "sqlite":
            with closing(sqlite3.connect(url.database, timeout=_BUSY_SECONDS)) as file:
                file.execute("VACUUM")
                if file.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                    raise CrowdPipelineError(
                        f"Another program is reading {url.database}, so the deleted runs are still in its "
                        "write-ahead log. Close that program, and run the same command again."
                    )
