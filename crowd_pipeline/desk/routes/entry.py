"""The ways in: a password, an invitation, or a job's link."""

import re

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse
from starlette.exceptions import HTTPException

from crowd_pipeline.desk.access import credentials
from crowd_pipeline.desk.access.accounts import WORKER
from crowd_pipeline.desk.pages import ASSETS, plainly
from crowd_pipeline.desk.visit import GUEST_COOKIE, LOGIN_COOKIE, Anyone, Member, Visit, go, guest_cookie
from crowd_pipeline.errors import InputError
from crowd_pipeline.lake.ledger import ACCOUNT

ID_PARAMETERS = (
    *("prolific_pid", "worker", "workerid", "worker_id"),
    *("participant", "participantid", "participant_id"),
)
"""Where recruiting platforms put a worker's id in a link, in any case of letters."""

router = APIRouter()


@router.get("/static/{name}")
async def asset(visit: Anyone, name: str) -> Response:
    if name not in ASSETS:
        raise HTTPException(404)
    text, kind = ASSETS[name]
    return Response(text, media_type=kind, headers={"Cache-Control": "max-age=31536000, immutable"})


@router.get("/login")
def login_page(visit: Anyone) -> Response:
    return go() if visit.person else visit.page("login.html")


@router.post("/login")
def log_in(visit: Anyone) -> Response:
    name = credentials.plain_name(visit.get("name"))[: credentials.LONGEST_NAME + 1]
    keys = {"name and address": f"{name} {visit.address}", "address": visit.address, "name": name}
    visit.desk.logins.take(keys)
    account = visit.desk.accounts.find(name)
    fits = credentials.password_fits(account.password_hash if account else None, visit.get("password"))
    if account is None or not fits:
        return visit.page("login.html", 400, error="That name and password do not match.")
    if account.disabled:
        return visit.page("login.html", 400, error="This account is disabled. Ask whoever invited you.")
    visit.desk.logins.forgive(keys)
    return _enter(visit, account.id)


@router.post("/logout")
def log_out(visit: Member) -> Response:
    visit.desk.accounts.log_out(visit.token)
    response = go("login")
    response.delete_cookie(LOGIN_COOKIE)
    return response


@router.get("/invitation/{token}")
def invitation_page(visit: Anyone, token: str) -> Response:
    return _invitation(visit, token)


@router.post("/invitation/{token}")
def accept_invitation(visit: Anyone, token: str) -> Response:
    _, name = visit.desk.accounts.invited(token)
    try:
        name = name or credentials.new_name(visit.get("name"))
        if visit.get("password") != visit.get("again"):
            raise InputError("The two passwords differ. Type them again.")
        account = visit.desk.accounts.accept(token, name, credentials.hash_password(visit.get("password")))
    except InputError as error:
        return _invitation(visit, token, str(error))
    return _enter(visit, account)


@router.get("/join/{key}")
def welcome(visit: Anyone, key: str) -> Response:
    """Admits nobody, as mail scanners and link previews come here too."""
    job = visit.desk.campaign.serving.job_of(key)
    given = {name.lower(): value.strip() for name, value in visit.form.items()}
    worker = next((given[name] for name in ID_PARAMETERS if _is_id(given.get(name, ""))), "")
    if not worker and visit.person and visit.person.role == WORKER:
        return go("work", job)
    return _welcome(visit, job, worker)


@router.post("/join/{key}")
def join(visit: Anyone, key: str) -> Response:
    desk, worker = visit.desk, visit.get("worker").strip()
    job = desk.campaign.serving.job_of(key)
    desk.admissions.take({"address": visit.address})
    try:
        if not _is_id(worker):
            raise InputError("Type the id that your recruiting platform gave you.")
        if desk.campaign.serving.access(job, worker) == "refused":
            return _welcome(visit, job, worker)
        desk.campaign.serving.admit(key, worker)
    except InputError as error:
        return _welcome(visit, job, "", plainly(error))
    return visit.remember(go("work", job), guest_cookie(job), desk.accounts.log_in(job=job, worker=worker))


def _welcome(visit: Visit, job: str, worker: str, error: str | None = None) -> Response:
    status = visit.desk.campaign.status(job)
    access = visit.desk.campaign.serving.access(job, worker) if worker else "open"
    values = {"spec": status.spec, "ended": status.state != "running", "access": access, "worker": worker}
    return visit.page(
        "welcome.html", 400 if error else 403 if access == "refused" else 200, error=error, **values
    )


def _is_id(text: str) -> bool:
    """A placeholder that the platform did not fill in would make all its workers one."""
    return bool(text) and not text.startswith(ACCOUNT) and not re.search(r"[{}]", text)


def _invitation(visit: Visit, token: str, error: str | None = None) -> Response:
    role, name = visit.desk.accounts.invited(token)
    values = {"role": role, "name": name, "shortest": credentials.SHORTEST_PASSWORD}
    return visit.page("invitation.html", 400 if error else 200, error=error, **values)


def _enter(visit: Visit, account: int) -> Response:
    """Log in with a fresh token, and go on to the page that was asked for if it is one of ours."""
    wanted = visit.get("next")
    response = RedirectResponse(wanted if re.fullmatch(r"(/[\w.-]+)+", wanted) else "/", 303)
    visit.desk.accounts.log_out(visit.token)
    # On a shared computer, this person's answers must not go to the last guest.
    for cookie in visit.request.cookies:
        if re.fullmatch(f"{GUEST_COOKIE}[0-9a-f]+", cookie):
            response.delete_cookie(cookie)
    return visit.remember(response, LOGIN_COOKIE, visit.desk.accounts.log_in(account=account))
