"""The half of `Campaign` that only reads: a job's status, results and pay, and a dataset's jobs."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager

import pandas as pd

from crowd_pipeline.campaign.reporting import Record, Statistics, Status, status_of, worker_table
from crowd_pipeline.campaign.running.job_store import JobStore
from crowd_pipeline.campaign.terms import Terms
from crowd_pipeline.lake import Lake, latest_result
from crowd_pipeline.lake.ledger import records
from crowd_pipeline.lake.ledger.book import Book
from crowd_pipeline.lake.storage.layout import LakeLike
from crowd_pipeline.models.aggregators import Aggregator


class JobQueries:
    def __init__(self, lake: LakeLike = None, clock: Callable[[], float] = time.time) -> None:
        self.lake = Lake.open(lake)
        self._store = JobStore(self.lake, clock)

    def jobs(self, dataset: str | None = None) -> list[Status]:
        """List the jobs, oldest first.

        Args:
            dataset: Only this dataset's.

        Returns:
            The status of each.

        Raises:
            LedgerMismatch: The lake has lost its ledger.

        Example:
            >>> from crowd_pipeline.campaign import Campaign, JobSpec
            >>> campaign = Campaign()
            >>> job = campaign.launch(campaign.plan(JobSpec(dataset="shoes", size=5, seed=6))).name
            >>> campaign.jobs("shoes")[-1].name == job
            True
        """
        return [status_of(job, terms) for job, terms in self._store.jobs(dataset)]

    def status(self, job: str) -> Status:
        """Look up a job's progress and spend.

        Args:
            job: The job's name.

        Returns:
            Its status now.

        Raises:
            InputError: There is no such job.

        Example:
            >>> from crowd_pipeline.campaign import Campaign, JobSpec
            >>> campaign = Campaign()
            >>> job = campaign.launch(campaign.plan(JobSpec(dataset="shoes", size=5, seed=7))).name
            >>> campaign.status(job).spent
            Decimal('0.00')
        """
        with self._reading(job) as (book, terms):
            return status_of(book.job, terms)

    def results(self, job: str, aggregation: str | Aggregator | None = None) -> pd.DataFrame:
        """Judge each of a job's items by its answers.

        Args:
            job: The job's name.
            aggregation: An aggregator or its name, in place of the job's own rule.

        Returns:
            `item, proposed, outcome, label, confidence, answers, note`. Pairs also have `left` and `right`.

        Raises:
            InputError: There is no such job.

        Example:
            >>> from crowd_pipeline.campaign import Campaign, JobSpec
            >>> campaign = Campaign()
            >>> job = campaign.launch(campaign.plan(JobSpec(dataset="shoes", size=5, seed=8))).name
            >>> set(campaign.results(job)["outcome"])
            {'open'}
        """
        record = self._record(job)
        return record.terms.spec.asks_for.dataset_rows(record.verdicts(aggregation))

    def open_items(self, job: str) -> list[str]:
        """List the items for which a job still lacks answers.

        An item is *done* once it has had the answers that the job wants for it, and *open* until then. An
        exclusion or an undo opens it again. `Status.settled`, the outcome `open` and this list always agree.

        Args:
            job: The job's name.

        Returns:
            Their ids, sorted. `plan(spec, items)` makes a new job of them.

        Raises:
            InputError: There is no such job.

        Example:
            >>> from crowd_pipeline.campaign import Campaign, JobSpec
            >>> campaign = Campaign()
            >>> job = campaign.launch(campaign.plan(JobSpec(dataset="shoes", size=5, seed=12))).name
            >>> len(campaign.open_items(job))
            5
        """
        with self._reading(job) as (book, _):
            return book.open_items()

    def workers(self, job: str) -> pd.DataFrame:
        """List a job's workers, with what they are owed.

        Args:
            job: The job's name.

        Returns:
            `worker, answers, tests, tests_right, excluded, reason, owed, code`.

        Raises:
            InputError: There is no such job.

        Example:
            >>> from crowd_pipeline.campaign import Campaign, JobSpec
            >>> campaign = Campaign()
            >>> job = campaign.launch(campaign.plan(JobSpec(dataset="shoes", size=5, seed=9))).name
            >>> len(campaign.workers(job))
            0
        """
        with self._reading(job) as (book, terms):
            return worker_table(book, terms)

    def statistics(self, job: str) -> Statistics:
        """Count a job's outcomes and answers.

        Args:
            job: The job's name.

        Returns:
            The counts and, for an audit, the accuracy.

        Raises:
            InputError: There is no such job.

        Example:
            >>> from crowd_pipeline.campaign import Campaign, JobSpec
            >>> campaign = Campaign()
            >>> job = campaign.launch(campaign.plan(JobSpec(dataset="shoes", size=5, seed=10))).name
            >>> campaign.statistics(job).outcomes
            {'open': 5}
        """
        return self._record(job).statistics()

    def audits(self, dataset: str) -> pd.DataFrame:
        """List a dataset's audits, oldest first.

        Args:
            dataset: The dataset's name.

        Returns:
            `job, time, result, label, state, items, accuracy, low, high`. `label` is an audit's one class.

        Raises:
            LedgerMismatch: The lake has lost its ledger.

        Example:
            >>> from crowd_pipeline.campaign import Campaign
            >>> len(Campaign().audits("shoes"))
            0
        """
        rows = []
        for job in self.jobs(dataset):
            if job.spec.kind == "audit" and (found := self._record(job.name).audit()):
                about = (job.name, job.created, job.result, job.spec.label, job.state, job.settled)
                rows.append((*about, found.accuracy, found.low, found.high))
        columns = ["job", "time", "result", "label", "state", "items", "accuracy", "low", "high"]
        return pd.DataFrame(rows, columns=columns)

    def coverage(self, dataset: str) -> dict[str, int]:
        """Count the items that people have answered in jobs.

        Args:
            dataset: The dataset's name.

        Returns:
            The dataset's `items`, and how many went to the `crowd` and to `experts`.

        Raises:
            LedgerMismatch: The lake has lost its ledger.

        Example:
            >>> from crowd_pipeline.campaign import Campaign
            >>> Campaign().coverage("shoes")["experts"]
            0
        """
        result = latest_result(self.lake, dataset)
        counts = {"items": result.summary["items"] if result else 0, "crowd": 0, "experts": 0}
        if self._store.has_ledger():
            with self._store.ledger.read() as session:
                counts["crowd"] = records.count_answered_items(session, dataset, "label", "filter")
                counts["experts"] = records.count_answered_items(session, dataset, "relabel")
        return counts

    def guidelines(self, dataset: str) -> str:
        """Find the guidelines that were last written for one of a dataset's jobs.

        Args:
            dataset: The dataset's name.

        Returns:
            Their text, which is empty if no job has had any.

        Raises:
            LedgerMismatch: The lake has lost its ledger.

        Example:
            >>> from crowd_pipeline.campaign import Campaign, JobSpec
            >>> campaign = Campaign()
            >>> spec = JobSpec(dataset="shoes", size=5, guidelines="A boot is a shoe.")
            >>> _ = campaign.launch(campaign.plan(spec))
            >>> campaign.guidelines("shoes")
            'A boot is a shoe.'
        """
        written = (terms.spec.guidelines for _, terms in reversed(self._store.jobs(dataset)))
        return next(filter(None, written), "")

    def _record(self, job: str) -> Record:
        with self._reading(job) as (book, terms):
            return Record(book, terms)

    def _reading(self, job: str) -> AbstractContextManager[tuple[Book, Terms]]:
        self._store.follow_bans(job)
        return self._store.reading(job)
