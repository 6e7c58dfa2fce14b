"""Raise a launched job's budget, within its dataset's total."""

from decimal import Decimal

from crowd_pipeline.campaign.money import to_money, to_units
from crowd_pipeline.campaign.planning.cascade import allowance, claim
from crowd_pipeline.campaign.running.job_state import ACTIVE, state_of
from crowd_pipeline.campaign.running.job_store import JobStore
from crowd_pipeline.campaign.spec import JobSpec
from crowd_pipeline.campaign.terms import Terms
from crowd_pipeline.errors import InputError
from crowd_pipeline.lake.ledger import records
from crowd_pipeline.lake.ledger.book import Book
from crowd_pipeline.lake.ledger.schema import Job


def raise_budget(store: JobStore, name: str, budget: Decimal | str | float) -> None:
    # Launches take this lock too, so no two callers get the same part of the total budget.
    with store.holding(name).alone("new job"):
        with store.reading(name) as (_, terms):
            dataset = terms.spec.dataset
        # A spec checks the amount, and has no total budget of its own to hide the dataset's latest.
        request = JobSpec(dataset=dataset, budget=budget)
        units, jobs = to_units(request.budget or Decimal(0)), store.jobs(dataset)
        left = allowance(
            request, [(_holding_nothing(job) if job.name == name else job, its) for job, its in jobs]
        )
        with store.changing(name) as state:
            job = state.book.job
            if job.state == "stopped":
                raise InputError(f"{name} was stopped for good. Start a new job on its open items.")
            if units <= job.budget:
                raise InputError(f"The budget of {name} is {to_money(job.budget)}. Give more than that.")
            if left is not None and units > left:
                raise InputError(
                    f"The total budget of {dataset} leaves {name} at most {to_money(left)}. Stop a job that "
                    "holds some of it, or launch the next job with a higher --total-budget."
                )
            if later := _taken_over_by(state.book, terms, jobs):
                raise InputError(f"{later} has taken over open items of {name}. Raise that job's budget.")
            claim(state.book.session, request, units, [each for each in jobs if each[0].id != job.id])
            job.budget = units
            if job.state == "finished":
                job.state = "running"


def _holding_nothing(job: Job) -> Job:
    """Stands in for the job whose budget is being replaced. Its terms may still give the total budget."""
    return Job(id=job.id, state="stopped", budget=0, spent=0, reserved=0, awaited=0)


def _taken_over_by(book: Book, terms: Terms, jobs: list[tuple[Job, Terms]]) -> str | None:
    """A later job like this one that would be paid for the same open items."""
    if book.job.kind == "audit":
        return None
    still_open = set(book.open_items())
    for job, its in jobs:
        if job.id > book.job.id and (job.kind, its.spec.model) == (book.job.kind, terms.spec.model):
            asked = records.items_answered(book.session, [job.id], ())
            if state_of(job, its) in ACTIVE:
                asked += records.unsettled_items(book.session, [job.id])
            if not still_open.isdisjoint(asked):
                return job.name
    return None
