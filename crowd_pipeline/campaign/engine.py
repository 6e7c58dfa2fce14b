"""The interface to a lake's jobs, for Python, the command line, the desk and Dagster."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import pandas as pd
from upath import UPath

from crowd_pipeline.campaign.planning.dataset_kind import save_dataset_kind, with_dataset_kind
from crowd_pipeline.campaign.planning.launching import enter_job, plan_job
from crowd_pipeline.campaign.planning.plan import Plan
from crowd_pipeline.campaign.platforms import platform_class
from crowd_pipeline.campaign.platforms.replay import ReplayPlatform
from crowd_pipeline.campaign.queries import JobQueries
from crowd_pipeline.campaign.reporting import Status
from crowd_pipeline.campaign.running import budgets, rounds
from crowd_pipeline.campaign.running.bans import Bans
from crowd_pipeline.campaign.running.model_runner import ModelRunner
from crowd_pipeline.campaign.running.serving import Serving
from crowd_pipeline.campaign.spec import JobSpec
from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest import Reading
from crowd_pipeline.lake.ledger.receipts import check_ledger
from crowd_pipeline.lake.storage.layout import LakeLike
from crowd_pipeline.progress import Progress, silent

REVIEW_SIZE = 200


@dataclass(frozen=True)
class Collected:
    """What one call of `Campaign.collect` did.

    Example:
        >>> campaign = Campaign()
        >>> job = campaign.launch(campaign.plan(JobSpec(dataset="shoes", size=5, seed=11))).name
        >>> campaign.collect(job).answers
        {}
    """

    status: Status
    answers: dict[str, int]
    """The new answers by what became of them: `answered`, `revised`, `not asked for`, or why set aside."""
    asked: int
    """Further answers that were asked for, within the budget."""


class Campaign(JobQueries):
    """A lake's jobs. Threads may share one, and processes may share the lake.

    Args:
        lake: The lake, or its folder or URL. By default, the one that the command line uses.
        clock: Gives the time in seconds since 1970.

    Example:
        >>> Campaign("new_lake").jobs()
        []
    """

    def __init__(self, lake: LakeLike = None, clock: Callable[[], float] = time.time) -> None:
        super().__init__(lake, clock)
        self.serving = Serving(self._store)

    def plan(self, spec: JobSpec, items: Sequence[str] | None = None, progress: Progress = silent) -> Plan:
        """Work out what a job would ask and could cost. Nothing is asked or spent.

        Args:
            spec: The job's settings.
            items: Limits it to these ids.
            progress: Is told how far a run has got, if the dataset needs one first.

        Returns:
            The plan, to look at and then to launch.

        Raises:
            InputError: The settings do not fit the dataset or the platform, or no item is left.

        Example:
            >>> Campaign().plan(JobSpec(dataset="shoes", size=10, reward="0.02")).largest_cost
            Decimal('0.60')
        """
        named = [spec.model] if spec.model else [hire.name for hire in spec.workers]
        if banned := list(filter(Bans(self.lake, spec).cover, named)):
            raise InputError(f"{spec.dataset} has banned {some(banned)}, whose answers would not count.")
        return plan_job(self._store, with_dataset_kind(self._store, spec), items, progress)

    def launch(self, plan: Plan, recorded: pd.DataFrame | None = None, progress: Progress = silent) -> Status:
        """Start a planned job. A repeat only completes the first launch. A model's job runs to its end.

        Args:
            plan: From `plan`.
            recorded: The votes that the platform `replay` answers from.
            progress: Is told how far a model has got.

        Returns:
            The job's status.

        Raises:
            InputError: Another job has taken its items, name or money since the plan was made.
            PlatformError: The platform is down or refuses. Nothing is lost, and the call can be repeated.

        Example:
            >>> campaign = Campaign()
            >>> job = campaign.launch(campaign.plan(JobSpec(dataset="shoes", size=5, seed=1))).name
            >>> campaign.status(job).items
            5
        """
        save_dataset_kind(self._store, plan.terms)
        platform = platform_class(plan.spec.platform)(self.lake)
        if isinstance(platform, ReplayPlatform):
            picks = platform.checked(plan.spec.dataset, recorded)
            platform.keep(name := enter_job(self._store, plan), picks)
        else:
            name = enter_job(self._store, plan)
        return self.resume(name, progress)

    def resume(self, job: str, progress: Progress = silent) -> Status:
        """Complete a launch that was cut short, or go on asking a model.

        Args:
            job: The job's name.
            progress: Is told how far a model has got.

        Returns:
            The job's status.

        Raises:
            InputError: There is no such job.
            PlatformError: The platform is down or refuses. Nothing is lost, and the call can be repeated.

        Example:
            >>> campaign = Campaign()
            >>> job = campaign.launch(campaign.plan(JobSpec(dataset="shoes", size=5, seed=2))).name
            >>> campaign.resume(job).state
            'running'
        """
        with self._store.holding(job).alone(f"job {job}"):
            status = self.status(job)
            if status.spec.model and status.state == "running":
                check_ledger(self.lake, status.spec.dataset)
                try:
                    ModelRunner(self._store, job, progress).run()
                finally:
                    check_ledger(self.lake, status.spec.dataset)  # Leaves a receipt for the new answers.
            elif status.state == "launching":
                rounds.send(self._store, job, platform_class(status.spec.platform)(self.lake))
                with self._store.changing(job) as job_state:
                    if job_state.book.job.state == "launching":
                        job_state.book.job.state = "running"
        return self.status(job)

    def collect(
        self, job: str, answers: Path | UPath | None = None, reading: Reading | None = None
    ) -> Collected:
        """Take in new answers, and ask for those that are now needed. It never asks a model: `resume` does.

        Args:
            job: The job's name.
            answers: A vendor's file, for a job on the platform `files`.
            reading: How to read that file.

        Returns:
            The status, the new answers by what became of them, and how many more were asked for.

        Raises:
            InputError: There is no such job, its launch was cut short, or the file does not fit it.
            PlatformError: The platform is down or refuses. Nothing is lost, and the call can be repeated.

        Example:
            >>> campaign = Campaign()
            >>> job = campaign.launch(campaign.plan(JobSpec(dataset="shoes", size=5, seed=3))).name
            >>> campaign.collect(job).asked
            0
        """
        fates, asked = rounds.collect(self._store, job, answers, reading or Reading())
        return Collected(self.status(job), dict(fates), asked)

    def raise_budget(self, job: str, budget: Decimal | str | float) -> Status:
        """Let a job spend more. One that ended for lack of money goes on with its open items.

        It never asks a model: `resume` does. Items that the plan left out do not join the job.

        Args:
            job: The job's name.
            budget: The most that it may now cost, with what it has spent.

        Returns:
            The job's status.

        Raises:
            InputError: There is no such job, it was stopped, the budget is no higher, the dataset's total
                budget has too little left, or a later job has taken its open items.
            PlatformError: The platform is down or refuses. The budget is raised, and `collect` goes on.

        Example:
            >>> campaign = Campaign()
            >>> job = campaign.launch(campaign.plan(JobSpec(dataset="shoes", size=5, reward="0.02"))).name
            >>> campaign.raise_budget(job, "2.50").budget
            Decimal('2.50')
        """
        budgets.raise_budget(self._store, job, budget)
        status = self.status(job)
        return status if status.state == "launching" else self.collect(job).status

    def stop(self, job: str) -> Status:
        """Ask nothing more. Answers that are on their way are still taken and paid.

        Args:
            job: The job's name.

        Returns:
            The job's status.

        Raises:
            InputError: There is no such job.
            PlatformError: The platform is down or refuses. Nothing is lost, and the call can be repeated.

        Example:
            >>> campaign = Campaign()
            >>> job = campaign.launch(campaign.plan(JobSpec(dataset="shoes", size=5, seed=4))).name
            >>> campaign.stop(job).state
            'stopped'
        """
        with self._store.changing(job) as job_state:
            job_state.book.job.state = "stopped"
        return self.collect(job).status

    def exclude(self, job: str, worker: str, reason: str = "excluded by the requester") -> Status:
        """Stop counting a worker's or an expert's answers to a job. Their items are open again.

        Args:
            job: The job's name.
            worker: Their name in this job. Excluding a model stops its job.
            reason: Is kept in the ledger.

        Returns:
            The job's status.

        Raises:
            InputError: There is no such job, or this worker has not been in it.

        Example:
            >>> campaign = Campaign()
            >>> job = campaign.launch(campaign.plan(JobSpec(dataset="shoes", size=5, seed=5))).name
            >>> _ = campaign.serving.next(job, "ann")
            >>> campaign.exclude(job, "ann").awaited
            0
        """
        with self._store.changing(job) as job_state:
            if (found := job_state.book.named([worker]).get(worker)) is None:
                raise InputError(
                    f"{worker!r} has not worked on {job}. See `crowd-pipeline job workers {job}`."
                )
            job_state.exclude(found, reason)
        return self.status(job)

    def review(self, dataset: str) -> Status:
        """Find or start the desk job in which experts work the review queue.

        It keeps no item from other jobs: one that a later relabel job takes leaves the queue.

        Args:
            dataset: The dataset's name.

        Returns:
            The running job, or a new one on the queue's next items.

        Raises:
            NothingLeft: The queue is empty.
            InputError: There is no such dataset.

        Example:
            >>> Campaign().review("shoes").spec.kind
            'relabel'
        """
        spec = JobSpec(dataset=dataset, kind="relabel", review=True, size=REVIEW_SIZE)
        spec = with_dataset_kind(self._store, spec)
        with self._store.ledger.alone(f"review {dataset}"):
            running = (job for job in self.jobs(dataset) if job.spec == spec and job.state == "running")
            return next(running, None) or self.launch(self.plan(spec))
