"""When models label first and people check, a dataset's jobs need one budget, and a fair sample."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd
from sqlalchemy.orm import Session

from crowd_pipeline.campaign.money import to_units
from crowd_pipeline.campaign.reporting import Status
from crowd_pipeline.campaign.running.job_state import ACTIVE, state_of
from crowd_pipeline.campaign.spec import JobSpec
from crowd_pipeline.campaign.terms import Terms
from crowd_pipeline.errors import InputError
from crowd_pipeline.lake.ledger import records
from crowd_pipeline.lake.ledger.schema import Job

Jobs = list[tuple[Job, Terms]]
"""A dataset's jobs, oldest first."""


@dataclass(frozen=True)
class CascadeStep:
    """A job that a cascade goes on with."""

    title: str
    kind: str
    sampling: str
    size: int


def next_in_cascade(jobs: Sequence[Status]) -> CascadeStep | None:
    """What follows a dataset's jobs once a model has labelled. None while a job runs, and at the end."""
    answered = [job for job in jobs if job.answers and job.spec.kind == "label"]
    items = max((job.settled for job in answered if job.spec.model), default=0)
    if not items or any(job.state in ACTIVE and not job.spec.review for job in jobs):
        return None
    people = [job.spec for job in answered if not job.spec.model]
    size = min(max(items // 5, 20), 300, items)
    if not any(map(_draws_at_random, people)):
        return CascadeStep("Have people label a random sample", "label", "random", size)
    if any(job.answers for job in jobs if job.spec.kind == "relabel"):
        return None
    everything = sum(job.settled for job in answered if not job.spec.model) >= items
    if not everything and not any(spec.sampling == "least-sure" for spec in people):
        return CascadeStep("Have people label the least sure items", "label", "least-sure", size)
    return CascadeStep("Send the least sure items to experts", "relabel", "least-sure", max(size // 4, 1))


def allowance(spec: JobSpec, jobs: Jobs) -> int | None:
    """What the total budget leaves for a new job, or None without one. Running jobs hold all of theirs."""
    if (total := _total_budget(spec, jobs)) is None:
        return None
    held = (job.budget if state_of(job, its) in ACTIVE else job.spent + job.reserved for job, its in jobs)
    return max(total - sum(held), 0)


def claim(session: Session, spec: JobSpec, budget: int, jobs: Jobs) -> None:
    """Take a new job's budget from the total, in the transaction that adds the job.

    Jobs that have ended give up what they did not spend, or an exclusion could reopen one and spend it twice.
    """
    if (total := _total_budget(spec, jobs)) is None or not budget:
        return
    running = {job.id: job.budget for job, its in jobs if state_of(job, its) in ACTIVE}
    ended = records.close_budgets(session, [job.id for job, _ in jobs if job.id not in running])
    if ended + sum(running.values()) + budget > total:
        raise InputError(
            "Another job has taken part of the total budget since the plan was made. Plan it again."
        )


def sample_warning(spec: JobSpec, items: pd.DataFrame, jobs: Jobs) -> str | None:
    """The models' worth is learnt from the items that people see, so those must stand for the others."""
    if spec.model or spec.kind != "label" or not any(its.spec.model for _, its in jobs):
        return None
    earlier = (its.spec for job, its in jobs if job.answers and not its.spec.model and not its.given_items)
    if (items["sample"] == "random").all() or any(map(_draws_at_random, earlier)):
        return None
    return (
        "People have not answered a random sample yet. The models are judged by the items that people see, "
        f"so that should come first. To launch it: crowd-pipeline job launch label {spec.dataset} --size 200"
    )


def _draws_at_random(spec: JobSpec) -> bool:
    whole_dataset = spec.label is None and spec.after is None and not spec.review
    return spec.kind != "audit" and spec.sampling == "random" and whole_dataset


def _total_budget(spec: JobSpec, jobs: Jobs) -> int | None:
    """The latest that was given."""
    specs = (spec, *(its.spec for _, its in reversed(jobs)))
    return next((to_units(each.total_budget) for each in specs if each.total_budget is not None), None)
