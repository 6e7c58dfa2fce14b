"""Writing the history of runs to Dagster's SQLite files."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

import dagster as dg
import sqlalchemy as sa
from dagster._core.storage.event_log import SqliteEventLogStorage

from crowd_pipeline.errors import CrowdPipelineError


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
    except (sa.exc.DatabaseError, sqlite3.DatabaseError) as error:
        cause = getattr(error, "orig", error)
        if _is_damage(cause):
            files = ", ".join(str(file) for file in sorted(home.rglob("*.db")) if _is_damaged(file))
            raise CrowdPipelineError(
                f"Dagster's history of runs is damaged ({cause}). Delete {files or home / 'history'}, and "
                "run the same command again. No votes, answers or results are kept there."
            ) from None
        if not isinstance(error, sa.exc.OperationalError | sqlite3.OperationalError):
            raise
        raise CrowdPipelineError(
            f"The history of runs could not be written ({cause}). "
            f"Is the disk of {home} full or read-only, or the database in its dagster.yaml down?"
        ) from None
    finally:
        sa.event.remove(sa.Pool, "connect", on_connect)
        for connection in idle.values():
            connection.close()


def keep_engines(instance: dg.DagsterInstance) -> None:
    """Have a SQLite event log keep one engine for each file, for the life of this instance.

    Dagster makes an engine for each of a run's thousand queries, and so compiles each statement anew.
    """
    log = instance.event_log_storage
    if not isinstance(log, SqliteEventLogStorage):
        return
    first_connection = log._connect

    @cache
    def engine(shard: str) -> sa.Engine:
        with first_connection(shard) as connection:  # This creates the file and its tables.
            return connection.engine

    log._connect = lambda shard: engine(shard).begin()  # type: ignore[method-assign]


def _is_damage(error: object) -> bool:
    # The lowest byte of an extended result code is its primary code.
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def _is_damaged(file: Path) -> bool:
    try:
        with closing(sqlite3.connect(file)) as connection:
            return bool(connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",))
    except sqlite3.DatabaseError as error:
        return _is_damage(error)
