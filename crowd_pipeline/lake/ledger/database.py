"""Open a ledger, bring it up to date, and hand out transactions."""

import hashlib
import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, event, inspect, text
from sqlalchemy.exc import DatabaseError, IntegrityError, ProgrammingError
from sqlalchemy.orm import Session

from crowd_pipeline.errors import CrowdPipelineError, InputError
from crowd_pipeline.lake.storage import locks
from crowd_pipeline.lake.storage.database_urls import make_engine, parse_url, shown_url
from crowd_pipeline.lake.storage.file_io import storage_errors

REVISIONS = ("0001", "0002")
"""Every migration, oldest first. Listed here so that opening a current ledger need not load Alembic."""

_opened: dict[str, "Ledger"] = {}
_opening = threading.Lock()


def open_ledger(url: str) -> "Ledger":
    """This process's connection to a ledger, which is made or migrated if need be."""
    with _opening:
        if url not in _opened or _opened[url].was_replaced():
            _opened[url] = Ledger(url)
        return _opened[url]


class Ledger:
    def __init__(self, url: str) -> None:
        address = parse_url(url)
        if address is None or address.get_backend_name() not in ("sqlite", "postgresql"):
            raise InputError("The ledger's URL must begin with sqlite:/// or postgresql://.")
        self._shown = shown_url(address)
        self._file = Path(address.database or "") if address.get_backend_name() == "sqlite" else None
        # SQLite makes a waiting writer sleep and try again. In one process, a queue is far quicker.
        self._writer: AbstractContextManager[Any] = threading.Lock() if self._file else nullcontext()
        if self._file:
            with storage_errors(self._file, "write"):
                self._file.parent.mkdir(parents=True, exist_ok=True)
            self.engine = make_engine(address, connect_args={"timeout": 120}, max_overflow=-1)
            event.listen(self.engine, "connect", _prepare_sqlite)
        else:
            self.engine = make_engine(address, pool_pre_ping=True, pool_size=10, pool_timeout=120)
        with self._explained():
            self._migrate()
        self._inode = self._current_inode()

    def was_replaced(self) -> bool:
        """Whether the SQLite file was deleted or swapped, so that open connections lead to the old one."""
        return self._current_inode() != self._inode

    @contextmanager
    def read(self) -> Iterator[Session]:
        """A session that sees one moment of the ledger and blocks no writer."""
        with self._explained(), Session(self.engine) as session:
            if self._file:
                session.connection().exec_driver_sql("BEGIN")
            else:
                session.connection(execution_options={"isolation_level": "REPEATABLE READ"})
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction that is on disk when the block ends, or undone if it raises. Do not nest them."""
        with self._explained(), self._writer, Session(self.engine, expire_on_commit=False) as session:
            if self._file:
                session.connection().exec_driver_sql("BEGIN IMMEDIATE")
            yield session
            session.commit()

    def alone(self, name: str) -> AbstractContextManager[None]:
        """Wait until no other thread, process or machine holds this name. A killed holder lets go at once."""
        where = str(self._file.with_name(".locks")) if self._file else self.engine.url.render_as_string(False)
        return locks.hold(where, f"ledger-{hashlib.sha256(name.encode()).hexdigest()[:16]}", wait=True)

    def _current_inode(self) -> int | None:
        return self._file.stat().st_ino if self._file and self._file.exists() else None

    def _migrate(self) -> None:
        with self.engine.connect() as connection:
            if self._revision(connection) == REVISIONS[-1]:
                return
        from alembic import command
        from alembic.config import Config

        with self.alone("migrations"), self.engine.begin() as connection:
            if self._file:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", "crowd_pipeline.lake.ledger:migrations")
            command.upgrade(config, "head")

    def _revision(self, connection: Connection) -> str | None:
        if not inspect(connection).has_table("ledger_version"):
            return None
        revision: str | None = connection.scalar(text("SELECT version_num FROM ledger_version"))
        if revision not in (None, *REVISIONS):
            raise CrowdPipelineError(
                f"The ledger at {self._shown} was written by a newer crowd-pipeline (its format is "
                f"{revision}; this version reads up to {REVISIONS[-1]}). It was left as it is. "
                "Upgrade crowd-pipeline to open it."
            )
        return revision

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (IntegrityError, ProgrammingError):
            raise
        except DatabaseError as error:
            advice = "Fix that, and run the same command again."
            if self._file and not all(os.access(path, os.W_OK) for path in (self._file, self._file.parent)):
                advice = "It is read-only or gone, and SQLite writes beside a ledger even to read it."
                advice += " Get write access, or work on a copy of the lake."
            raise CrowdPipelineError(
                f"The ledger at {self._shown} cannot be used: {str(error.orig).strip()}. {advice}"
            ) from None


def _prepare_sqlite(connection: Any, record: Any) -> None:
    # The driver would begin transactions late, after the reads that a write depends on.
    connection.isolation_level = None
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA cache_size = -65536")  # In kB. A large delivery touches all of an index.
    connection.execute(
        "PRAGMA temp_store = MEMORY"
    )  # Or each insert of many rows writes a journal of its own.
