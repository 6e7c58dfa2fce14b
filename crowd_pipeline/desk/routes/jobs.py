"""One job: its report, and what a requester can do with it."""

from urllib.parse import urlsplit

from fastapi import APIRouter, Response

from crowd_pipeline.campaign.planning.cascade import next_in_cascade
from crowd_pipeline.desk.job_form import decimal, form_for_the_rest
from crowd_pipeline.desk.routes.datasets import updated
from crowd_pipeline.desk.visit import Requester, download, go
from crowd_pipeline.lake import dataset_names
from crowd_pipeline.progress import Progress
from crowd_pipeline.reports import jobs as figures

LIVE_ITEMS = 5_000
"""The report of a larger job is made only when asked for, as making it slows the workers' pages."""

router = APIRouter(prefix="/jobs/{job}")


@router.get("")
def report(visit: Requester, job: str) -> Response:
    campaign = visit.desk.campaign
    # Before the figures, or a model that ends in between would seem to have paused.
    asking = visit.desk.model_jobs.is_asking(campaign.status(job))
    statistics = campaign.statistics(job)
    status = statistics.status
    return visit.page(
        "job.html",
        job=status,
        removed=status.spec.dataset not in dataset_names(visit.desk.lake),
        rest=form_for_the_rest(job, status.spec),
        step=next_in_cascade(campaign.jobs(status.spec.dataset)),
        asking=asking,
        model_jobs=visit.desk.model_jobs,
        statistics=statistics,
        figures=figures,
        live=status.items <= LIVE_ITEMS,
        workers=campaign.workers(job).to_dict("records"),
        link=f"{visit.site}/join/{status.key}",
        local=urlsplit(visit.site).hostname in ("127.0.0.1", "localhost", "::1"),
    )


@router.post("/stop")
def stop(visit: Requester, job: str) -> Response:
    visit.desk.campaign.stop(job)
    return go("jobs", job)


@router.post("/resume")
def resume(visit: Requester, job: str) -> Response:
    desk = visit.desk
    if desk.spec(job).model:
        desk.model_jobs.ask(desk.campaign.status(job))
    else:
        desk.campaign.resume(job)
    return go("jobs", job)


@router.post("/budget")
def raise_budget(visit: Requester, job: str) -> Response:
    desk = visit.desk
    status = desk.campaign.raise_budget(job, decimal("budget", visit.get("budget")))
    if desk.model_jobs.can_ask(status):
        desk.model_jobs.ask(status)
    return go("jobs", job)


@router.post("/collect")
def collect(visit: Requester, job: str) -> Response:
    def work(progress: Progress) -> Response:
        return updated(visit, visit.desk.campaign.collect(job).status.spec.dataset, progress)

    return visit.patiently("Collecting the answers and updating the labels", work)


@router.post("/exclude")
def exclude(visit: Requester, job: str) -> Response:
    visit.desk.campaign.exclude(job, visit.get("worker"), f"excluded by {visit.who.name}")
    response = go("jobs", job)
    response.headers["location"] += "#workers"
    return response


@router.get("/results.{suffix}")
def results(visit: Requester, job: str, suffix: str) -> Response:
    return download(visit.desk.campaign.results(job), f"{job}-results", suffix)


@router.get("/pay.{suffix}")
def pay(visit: Requester, job: str, suffix: str) -> Response:
    return download(visit.desk.campaign.workers(job), f"{job}-pay", suffix)
