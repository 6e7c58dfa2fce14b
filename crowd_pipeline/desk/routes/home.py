"""Each role's first page, and the page that waits for slow work."""

from concurrent.futures import wait

from fastapi import APIRouter, Response
from starlette.exceptions import HTTPException

from crowd_pipeline.desk.access.accounts import REQUESTER, WORKER
from crowd_pipeline.desk.routes.datasets import results_by_dataset
from crowd_pipeline.desk.routes.work import may_work
from crowd_pipeline.desk.visit import Expert, Member, Requester, Visit

router = APIRouter()


@router.get("/")
def home(visit: Member) -> Response:
    if visit.who.role == REQUESTER:
        return visit.page("dashboard.html", jobs=visit.desk.campaign.jobs()[::-1])
    return _open_work(visit)


@router.get("/work")
def open_work(visit: Expert) -> Response:
    return _open_work(visit)


@router.get("/waiting/{chore_id}")
def waiting(visit: Requester, chore_id: str) -> Response:
    if (chore := visit.desk.chores.find(chore_id, visit.person)) is None:
        raise HTTPException(404, "This page has expired. Whatever was finished is saved.")
    if wait([chore.page], 1).done:
        return chore.page.result()
    return visit.page("waiting.html", chore=chore)


def _open_work(visit: Visit) -> Response:
    jobs = [
        job for job in visit.desk.campaign.jobs() if job.state == "running" and may_work(visit.who, job.spec)
    ]
    results = {} if visit.who.role == WORKER else results_by_dataset(visit.desk.lake)
    under_review = {job.spec.dataset for job in jobs if job.spec.review}
    queues = [name for name, result in results.items() if result and name not in under_review]
    return visit.page("open_work.html", jobs=jobs, queues=queues)
