"""A lake's jobs, opened one at a time for reading or for change."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from crowd_pipeline.campaign.running.bans import Bans
from crowd_pipeline.campaign.running.job_state import JobState
from crowd_pipeline.campaign.terms import Terms
from crowd_pipeline.lake import Lake, ledger
from crowd_pipeline.lake.ledger import records
from crowd_pipeline.lake.ledger.book import Book, NoJob
from crowd_pipeline.lake.ledger.bulk_book import BulkBook
from crowd_pipeline.lake.ledger.database import Ledger, open_ledger
from crowd_pipeline.lake.ledger.receipts import check_ledger
from crowd_pipeline.lake.ledger.schema import Job


class JobStore:
    def __init__(self, lake: Lake, clock: Callable[[], float] = time.time) -> None:
        self.lake = lake
        self.clock = clock
        self._terms: dict[str, tuple[dict[str, Any], Terms]] = {}
        self._checked: Ledger | None = None

    @property
    def ledger(self) -> Ledger:
        """Checked against the lake when it is first used, and again if its file is replaced."""
        if self._checked is None or self._checked.was_replaced():
            check_ledger(self.lake)
            self._checked = open_ledger(self.lake.ledger_url)
        return self._checked

    def has_ledger(self) -> bool:
        """False for a lake that has had no jobs. Raises `LedgerMismatch` if it has lost its ledger."""
        if not (exists := ledger.exists(self.lake.ledger_url)):
            check_ledger(self.lake)
        return exists

    def holding(self, job: str) -> Ledger:
        """The ledger that should hold a job. A mistyped lake gets none made in it."""
        if not self.has_ledger():
            raise NoJob(f"There is no job called {job!r}: the lake at {self.lake.url} has no jobs.")
        return self.ledger

    def terms(self, job: Job) -> Terms:
        """Parsed once, and again if renaming the dataset or erasing a worker has changed them."""
        known = self._terms.get(job.key)
        if known is None or known[0] != job.terms:
            known = self._terms[job.key] = job.terms, Terms.model_validate(job.terms)
        return known[1]

    def jobs(self, dataset: str | None = None) -> list[tuple[Job, Terms]]:
        """Oldest first. Asking makes no ledger."""
        if not self.has_ledger():
            return []
        self.follow_bans()
        with self.ledger.read() as session:
            return [(job, self.terms(job)) for job in records.all_jobs(session, dataset)]

    def bans(self, terms: Terms) -> Bans:
        return Bans(self.lake, terms.spec)

    def follow_bans(self, name: str | None = None) -> bool:
        """Open the items of newly banned workers, in one job or all, and close those of the unbanned.

        A ban only marks the worker as excluded, since the lake knows none of a job's rules. Returns whether
        there was anything to do.
        """
        with (self.holding(name) if name else self.ledger).read() as session:
            behind = records.jobs_behind_bans(session, name)
        for job in behind:
            with self.changing(job) as state:
                state.follow_bans()
        return bool(behind)

    @contextmanager
    def reading(self, name: str) -> Iterator[tuple[Book, Terms]]:
        with self.holding(name).read() as session:
            book = Book(session, name, lock=False)
            yield book, self.terms(book.job)

    @contextmanager
    def changing(self, name: str, *, bulk: bool = False) -> Iterator[JobState]:
        """All changes are on disk when the block ends, and nobody else changes the job meanwhile.

        With `bulk`, thousands of questions change quickly. It is for platforms that have rounds.
        """
        with self.holding(name).write() as session:
            book = BulkBook(session, name) if bulk else Book(session, name, lock=True)
            terms = self.terms(book.job)
            yield JobState(book, terms, self.clock(), self.bans(terms))
            if isinstance(book, BulkBook):
                book.save()
