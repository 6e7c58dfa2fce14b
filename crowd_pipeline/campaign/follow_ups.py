"""Take up the items that a job left open."""

from crowd_pipeline.campaign.engine import Campaign
from crowd_pipeline.campaign.planning.plan import Plan
from crowd_pipeline.campaign.spec import JobSpec
from crowd_pipeline.errors import InputError
from crowd_pipeline.lake.ledger.erasure import BANNED
from crowd_pipeline.progress import Progress, silent


def plan_the_rest(campaign: Campaign, job: str, spec: JobSpec, progress: Progress = silent) -> Plan:
    """Plan a new job on a job's open items. On the desk, those whom it excluded stay out."""
    if campaign.status(job).spec.dataset != spec.dataset:
        raise InputError(f"{job} is no job of {spec.dataset}. Name one that is.")
    workers = campaign.workers(job)
    # A ban holds in every job by itself, and only until it is lifted.
    excluded = workers["worker"][workers["excluded"] & ~workers["reason"].isin([BANNED])]
    if spec.platform == campaign.status(job).spec.platform == "desk" and not spec.workers:
        spec = spec.model_copy(update={"blocked": tuple(sorted({*spec.blocked, *excluded}))})
    return campaign.plan(spec, _items_left(campaign, job, spec), progress)


def _items_left(campaign: Campaign, job: str, spec: JobSpec) -> list[str]:
    """Less those that experts, or a later job like the new one, have settled."""
    items, jobs = set(campaign.open_items(job)), campaign.jobs(spec.dataset)
    for later in jobs[[each.name for each in jobs].index(job) + 1 :]:
        alike = (later.spec.kind, later.spec.model) == (spec.kind, spec.model)
        # The job that these very settings launched must find the same items, or it would not be a repeat.
        repeat = later.spec == spec.model_copy(
            update={"answer_kind": later.spec.answer_kind}
        ) and later.state in ("launching", "running")
        if later.settled and (alike or later.spec.kind == "relabel") and not repeat:
            results = later.spec.asks_for.job_rows(campaign.results(later.name))
            items -= set(results["item"][results["outcome"] != "open"])
    if not items:
        raise InputError(f"{job} has no open item that a later job has not settled.")
    return sorted(items)
