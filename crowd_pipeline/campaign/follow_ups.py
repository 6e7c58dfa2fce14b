"""Take up the items that a job left open."""

from crowd_pipeline.campaign.answer_kinds import job_rows
from crowd_pipeline.campaign.engine import Campaign
from crowd_pipeline.campaign.spec import JobSpec
from crowd_pipeline.errors import InputError


def items_left(campaign: Campaign, job: str, spec: JobSpec) -> list[str]:
    """A job's open items for a new job, less those that experts or a later job like it have settled."""
    if campaign.status(job).spec.dataset != spec.dataset:
        raise InputError(f"{job} is no job of {spec.dataset}. Name one that is.")
    items, jobs = set(campaign.open_items(job)), campaign.jobs(spec.dataset)
    for later in jobs[[each.name for each in jobs].index(job) + 1 :]:
        alike = (later.spec.kind, later.spec.model) == (spec.kind, spec.model)
        # The job that these very settings launched must find the same items, or it would not be a repeat.
        repeat = later.spec == spec and later.state in ("launching", "running")
        if later.settled and (alike or later.spec.kind == "relabel") and not repeat:
            results = campaign.results(later.name)
            if later.spec.answer_kind == "pair":
                results = job_rows("pair", results)
            items -= set(results["item"][results["outcome"] != "open"])
    if not items:
        raise InputError(f"{job} has no open item that a later job has not settled.")
    return sorted(items)
