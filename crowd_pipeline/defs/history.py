"""Writing the history of runs to Dagster's SQLite files."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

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
    except (sa.exc.OperationalError, sqlite3.OperationalError) as error:
        raise CrowdPipelineError(
            f"The history of runs could not be written ({getattr(error, 'orig', error)}). "
            f"Is the disk of {home} full, or the database in its dagster.yaml down?"
        ) from None
    finally:
        sa.event.remove(sa.Pool, "connect", on_connect)
        for connection in idle.values():
            connection.close()
