"""The rest of the wizard: sample, questions, preview, launch. Its state travels in the form."""

from functools import partial

from fastapi import APIRouter, Response
from starlette.exceptions import HTTPException

from crowd_pipeline.campaign import SAMPLERS, JobSpec, Plan
from crowd_pipeline.campaign.follow_ups import plan_the_rest
from crowd_pipeline.campaign.planning.launching import enter_job
from crowd_pipeline.campaign.platforms import platform_class
from crowd_pipeline.campaign.platforms.model.endpoint import using
from crowd_pipeline.desk.job_form import QUESTIONS, SAMPLE, asks_model, fitted_to_kind, spec_of
from crowd_pipeline.desk.pages import plainly
from crowd_pipeline.desk.routes.sources import source_page
from crowd_pipeline.desk.visit import Requester, Visit, go
from crowd_pipeline.errors import InputError
from crowd_pipeline.lake import latest_result
from crowd_pipeline.progress import Progress

EXAMPLES = 3
QUESTIONS_CHECKED = 100
"""The preview looks for the pictures of this many."""

router = APIRouter(prefix="/new")


@router.api_route("/sample", methods=["GET", "POST"])
def sample(visit: Requester) -> Response:
    if not (dataset := visit.get("dataset")):
        return go("new")
    desk = visit.desk
    asks_for, jobs = desk.asks_for(dataset), desk.campaign.jobs(dataset)
    result = latest_result(desk.lake, dataset)
    kinds = list(asks_for.jobs)
    has_votes = result is not None or any(job.answers for job in jobs)
    if result is None:
        kinds = ["label", "relabel"] if has_votes else ["label"]
    unfit = {"least-sure": not has_votes} | dict.fromkeys(("clusters", "topics"), asks_for.has_sides)
    if rest_of := visit.get("rest_of"):
        kinds = [desk.spec(rest_of).kind]
    return visit.page(
        "new_sample.html",
        summary=result and result.summary,
        asks_for=asks_for,
        kinds=kinds,
        has_models=desk.options.endpoints and asks_for.name in platform_class("model").abilities.answer_kinds,
        still_open=len(desk.campaign.open_items(rest_of)) if rest_of else None,
        filters=[job.name for job in jobs if job.spec.kind in ("filter", "label")],
        samplers=[name for name in SAMPLERS if not unfit.get(name)],
        carried=("dataset", "rest_of", *QUESTIONS),
    )


@router.api_route("/questions", methods=["GET", "POST"])
def questions(visit: Requester) -> Response:
    return _questions(visit) if visit.get("dataset") else go("new")


@router.post("/preview")
def preview(visit: Requester) -> Response:
    return _plan(visit, launch=False)


@router.post("/launch")
def launch(visit: Requester) -> Response:
    return _plan(visit, launch=True)


@router.get("/draft/{secret}")
def draft(visit: Requester, secret: str) -> Response:
    """The form that was sent after its login had ended. Nothing is launched unseen."""
    if (kept := visit.desk.drafts.find(secret)) is None:
        raise HTTPException(404, "The desk no longer has this form. Your browser's Back button may.")
    visit.form = dict(kept.form)
    if kept.step in ("sample", "dataset"):
        return sample(visit)
    return questions(visit) if visit.get("dataset") else source_page(visit, kept.step)


def _plan(visit: Visit, launch: bool) -> Response:
    """Plans afresh at the launch, and launches only what the preview showed."""

    def work(progress: Progress) -> Response:
        try:
            plan = _planned(visit, progress)
            if launch and (plan.repeats or visit.get("shown") == _shown(plan)):
                return go("jobs", _launched(visit, plan))
        except InputError as error:
            return _questions(visit, plainly(error))
        return _preview(visit, plan, changed=launch)

    return visit.patiently("Launching the job" if launch else "Planning the job", work)


def _planned(visit: Visit, progress: Progress) -> Plan:
    desk, spec = visit.desk, spec_of(visit.form)
    server = desk.options.endpoints.get(visit.get("endpoint"))
    if spec.model and server is None:
        raise InputError("Choose one of the listed endpoints.")
    with using(server):
        if rest_of := visit.get("rest_of"):
            return plan_the_rest(desk.campaign, rest_of, spec, progress)
        return desk.campaign.plan(spec, progress=progress)


def _launched(visit: Visit, plan: Plan) -> str:
    desk = visit.desk
    if not plan.spec.model:
        return desk.campaign.launch(plan).name
    # `Campaign.launch` would return only when the model has answered, and the job's page is wanted now.
    job = desk.campaign.status(enter_job(desk.job_store, plan))
    desk.model_jobs.ask(job)
    return job.name


def _shown(plan: Plan) -> str:
    """What the requester agrees to."""
    return f"{plan.items} {plan.largest_cost} {plan.terms.endpoint} {plan.terms.given_items}"


def _questions(visit: Visit, error: str | None = None) -> Response:
    desk, dataset = visit.desk, visit.get("dataset")
    source = visit.get("rest_of") or visit.get("after")
    visit.form = fitted_to_kind(visit.form)
    return visit.page(
        "new_questions.html",
        400 if error else 200,
        error=error,
        defaults=JobSpec(dataset=dataset, kind=visit.get("kind") or "filter"),
        asks_for=desk.asks_for(dataset),
        guidelines=(source and desk.spec(source).guidelines) or desk.campaign.guidelines(dataset),
        endpoints=desk.options.endpoints if asks_model(visit.form) else {},
        carried=(*SAMPLE, "filled_for"),
    )


def _preview(visit: Visit, plan: Plan, changed: bool) -> Response:
    regular = plan.questions[plan.questions["role"] == "regular"]
    rows = regular.head(QUESTIONS_CHECKED).astype(object)
    first = rows.where(rows.notna(), None).to_dict("records")
    for row in first:
        row["text"], row["sides"] = plan.spec.asks_for.shown(row["text"])
    pictures = [
        path for row in first for path in (row["image"], *(side.image for side in row["sides"])) if path
    ]
    return visit.page(
        "new_preview.html",
        409 if changed else 200,
        plan=plan,
        shown=_shown(plan),
        examples=first[:EXAMPLES],
        picture=partial(visit.desk.pictures.data_uri, plan.spec.dataset),
        blank=int((regular["text"].isna() & regular["image"].isna()).sum()),
        pictures=len(pictures),
        missing=visit.desk.pictures.count_missing(plan.spec.dataset, pictures),
        carried=(*SAMPLE, *QUESTIONS),
        error="The job has changed since you saw it, so it was not launched. Check it again."
        if changed
        else None,
    )
