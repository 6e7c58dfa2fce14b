"""A lake's jobs, opened one at a time for reading or for change."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, TypeVar

from crowd_pipeline.campaign.tally import Tally
from crowd_pipeline.campaign.terms import Terms
from crowd_pipeline.errors import InputError
from crowd_pipeline.lake import Lake, ledger
from crowd_pipeline.lake.ledger import records
from crowd_pipeline.lake.ledger.book import Book
from crowd_pipeline.lake.ledger.database import Ledger, open_ledger
from crowd_pipeline.lake.ledger.tables import Job

T = TypeVar("T")
_Call = tuple[Callable[[Tally], Any], "Future[Any]"]


class JobStore:
    def __init__(self, lake: Lake, clock: Callable[[], float] = time.time) -> None:
        self.lake = lake
        self.clock = clock
        self._terms: dict[str, Terms] = {}
        self._queues: dict[str, tuple[threading.Lock, deque[_Call]]] = {}

    @property
    def ledger(self) -> Ledger:
        return open_ledger(self.lake.ledger_url)

    def holding(self, job: str) -> Ledger:
        """The ledger that should hold a job. A mistyped lake gets none made in it."""
        if not ledger.exists(self.lake.ledger_url):
            raise InputError(f"There is no job called {job!r}: the lake at {self.lake.url} has no jobs.")
        return self.ledger

    def terms(self, job: Job) -> Terms:
        """Parsed once: they never change."""
        if job.key not in self._terms:
            self._terms[job.key] = Terms.model_validate(job.terms)
        return self._terms[job.key]

    def jobs(self, dataset: str | None = None) -> list[tuple[Job, Terms]]:
        """Oldest first. Asking makes no ledger."""
        if not ledger.exists(self.lake.ledger_url):
            return []
        with self.ledger.read() as session:
            return [(job, self.terms(job)) for job in records.all_jobs(session, dataset)]

    @contextmanager
    def reading(self, name: str) -> Iterator[tuple[Book, Terms]]:
        with self.holding(name).read() as session:
            book = Book(session, name, lock=False)
            yield book, self.terms(book.job)

    @contextmanager
    def changing(self, name: str) -> Iterator[Tally]:
        """All changes are on disk when the block ends, and nobody else changes the job meanwhile."""
        with self.holding(name).write() as session:
            book = Book(session, name, lock=True)
            yield Tally(book, self.terms(book.job), self.clock())

    def change(self, name: str, call: Callable[[Tally], T]) -> T:
        """Run `call` as `changing` would, in one transaction with the calls that other threads have waiting.

        A crowd thus shares each wait for the disk. `call` may raise `InputError` only before any change.
        """
        lock, queue = self._queues.setdefault(name, (threading.Lock(), deque()))
        outcome: Future[T] = Future()
        queue.append((call, outcome))
        with lock:
            if not outcome.done():
                self._run_together(name, [queue.popleft() for _ in range(len(queue))])
        return outcome.result()

    def _run_together(self, name: str, calls: list[_Call]) -> None:
        results: list[Any] = []
        try:
            with self.changing(name) as tally:
                for call, _ in calls:
                    try:
                        results.append(call(tally))
                    except InputError as error:
                        results.append(error)
        except BaseException as error:
            results = [error] * len(calls)
        for (_, outcome), result in zip(calls, results, strict=True):
            if isinstance(result, BaseException):
                outcome.set_exception(result)
            else:
                outcome.set_result(result)
