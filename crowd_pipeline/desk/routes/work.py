"""Questions for workers and experts, one at a time. A page's script asks for just the part that changes."""

import re
from functools import partial
from typing import Literal
from urllib.parse import parse_qsl

from fastapi import APIRouter, Response
from starlette.exceptions import HTTPException

from crowd_pipeline.campaign import JobSpec
from crowd_pipeline.campaign.answer_kinds.tags import tags_answer
from crowd_pipeline.campaign.planning.plan import NothingLeft
from crowd_pipeline.campaign.running.dealing import Step
from crowd_pipeline.desk.access.accounts import EXPERT, REQUESTER, Person
from crowd_pipeline.desk.visit import Expert, Labeller, Visit, go
from crowd_pipeline.errors import InputError
from crowd_pipeline.lake.ledger.schema import UNSOLVABLE

MOST_UNDONE = 20

Last = Literal["saved", "kept", "late", "undone"]
"""What became of a person's last action. `kept`: the ledger had another answer of theirs, which stands."""

router = APIRouter()


def may_work(person: Person, spec: JobSpec) -> bool:
    """Experts' labels become gold, so no worker gives one. And experts stay out of the crowd's jobs."""
    return spec.platform == "desk" and (spec.kind == "relabel") == (person.role in (EXPERT, REQUESTER))


@router.post("/work/{job}")
def answer(visit: Labeller, job: str) -> Response:
    ticked = [tag for name, tag in visit.form.items() if name.startswith("tag-")]
    if ticked and visit.get("value"):
        raise InputError("Some tags are ticked. Save them, or untick them to say that none applies.")
    if not (value := visit.get("value") or (ticked and tags_answer(ticked))):
        raise InputError(visit.desk.spec(job).asks_for.words.unanswered)
    return _submit(visit, job, value)


@router.get("/work/{job}")
def question(visit: Labeller, job: str) -> Response:
    return _show(visit, job, visit.desk.campaign.serving.next(job, _worker(visit, job)), [])


@router.post("/work/{job}/unsolvable")
def unsolvable(visit: Expert, job: str) -> Response:
    if not (reason := visit.get("reason").strip()):
        raise InputError("Say why this item cannot be labelled.")
    return _submit(visit, job, UNSOLVABLE, reason)


@router.post("/work/{job}/undo")
def undo(visit: Expert, job: str) -> Response:
    *earlier, last = _history(visit) or [""]
    step = visit.desk.campaign.serving.undo(job, _worker(visit, job), last)
    return _show(visit, job, step, earlier, "undone" if step.stored is not None else None)


@router.post("/review/{dataset}")
def review(visit: Expert, dataset: str) -> Response:
    try:
        return go("work", visit.desk.campaign.review(dataset).name)
    except NothingLeft:
        return visit.page("queue_empty.html", dataset=dataset)


def _worker(visit: Visit, job: str) -> str:
    """The visitor's name in a job that is open to their role."""
    if not may_work(visit.who, visit.desk.spec(job)):
        raise HTTPException(403, "This job is not for your kind of account.")
    return visit.worker


def _history(visit: Visit) -> list[str]:
    """The tokens of the answers that this page can undo, oldest first."""
    return visit.get("history").split()[-MOST_UNDONE:]


def _submit(visit: Visit, job: str, value: str, reason: str | None = None) -> Response:
    token, history = visit.get("token"), _history(visit)
    taken, step = visit.desk.campaign.serving.submit(job, _worker(visit, job), token, value, reason)
    if taken and token not in history and visit.desk.spec(job).kind == "relabel":
        history.append(token)
    return _show(visit, job, step, history, "saved" if step.stored == value else "kept" if taken else "late")


def _show(visit: Visit, job: str, step: Step, history: list[str], last: Last | None = None) -> Response:
    desk, spec = visit.desk, visit.desk.spec(job)
    values = {
        "job": job,
        "spec": spec,
        "step": step,
        "history": history,
        "last": last,
        "stored": spec.asks_for.in_words(step.stored) if step.stored else "unsolvable",
        "picture": partial(desk.pictures.data_uri, spec.dataset),
        "link": _completion_link(step.code or ""),
    }
    if "x-part" in visit.request.headers:
        return visit.page("step.html", **values)
    guidelines = spec.guidelines or (desk.campaign.guidelines(spec.dataset) if spec.review else "")
    return visit.page(
        spec.asks_for.template, status=desk.campaign.status(job), guidelines=guidelines, **values
    )


def _completion_link(code: str) -> dict[str, str] | None:
    """If a code is a web address: its host, and the code in its `cc`, where Prolific has it."""
    found = re.fullmatch(r"https?://([^/?#\s]+)\S*", code.strip(), re.IGNORECASE)
    if found is None:
        return None
    query = dict(parse_qsl(found[0].partition("?")[2].partition("#")[0]))
    return {"address": found[0], "host": found[1], "code": query.get("cc", "")}
