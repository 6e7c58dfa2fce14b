"""One request, once it has passed the checks that every route has: login, role, size and CSRF token."""

import hashlib
import hmac
import secrets
from concurrent.futures import wait
from dataclasses import dataclass, field
from pathlib import PureWindowsPath
from typing import Annotated, Any
from urllib.parse import quote, urlencode

import pandas as pd
from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from crowd_pipeline.campaign import Status
from crowd_pipeline.desk.access.accounts import EXPERT, GUEST, LOGIN_SECONDS, REQUESTER, ROLES, WORKER, Person
from crowd_pipeline.desk.access.limits import MAX_FILES, MAX_FORM, check_size
from crowd_pipeline.desk.chores import Work
from crowd_pipeline.desk.pages import PAGES
from crowd_pipeline.desk.state import Desk
from crowd_pipeline.ingest import table_bytes
from crowd_pipeline.lake.ledger import ACCOUNT

LOGIN_COOKIE = "desk"
GUEST_COOKIE = "desk-guest-"
"""With a digest of the job's name: a worker may have two jobs open, and a requester may try a link."""

PATIENCE_SECONDS = 2

_LOGIN_ENDED = "Your login has expired, so that was not saved."
_OTHER_LOGIN = "This browser has logged in again, perhaps under another id, so that was not saved."

_DOWNLOADS = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


@dataclass
class Visit:
    request: Request
    desk: Desk
    token: str
    """The secret in the visitor's cookie. Before a login it serves only to tie forms to this browser."""
    person: Person | None
    form: dict[str, str] = field(default_factory=dict)
    files: dict[str, dict[str, bytes]] = field(default_factory=dict)
    """Each field's uploads, by their names without any folder."""

    @property
    def who(self) -> Person:
        """The visitor, on a route that needs a login."""
        assert self.person is not None
        return self.person

    @property
    def worker(self) -> str:
        """The visitor's name in a job."""
        return self.who.name if self.who.role == GUEST else ACCOUNT + self.who.name

    @property
    def csrf(self) -> str:
        return hashlib.sha256(f"csrf {self.token}".encode()).hexdigest()

    @property
    def address(self) -> str:
        return self.request.client.host if self.request.client else ""

    @property
    def site(self) -> str:
        """How a link for someone else begins."""
        return (self.desk.options.url or str(self.request.base_url)).rstrip("/")

    def get(self, name: str) -> str:
        return self.form.get(name, "")

    def answerable(self, jobs: list[Status]) -> list[Status]:
        """The jobs that may still have questions for the visitor, unlike one whose test they have failed."""
        return [job for job in jobs if self.desk.campaign.serving.access(job.name, self.worker) == "open"]

    def page(self, template: str, status: int = 200, /, **values: Any) -> Response:
        given = {"visit": self, "person": self.person, "csrf": self.csrf, "form": self.form, "error": None}
        response = HTMLResponse(PAGES.get_template(template).render(given | values), status)
        if template.startswith("new_"):
            # A browser's Back button can return to a form's result only if it was allowed to keep it.
            response.headers["Cache-Control"] = "private, no-cache"
        if self.person is None and self.request.cookies.get(LOGIN_COOKIE) != self.token:
            self.remember(response, LOGIN_COOKIE, self.token)
        return response

    def remember(self, response: Response, cookie: str, token: str) -> Response:
        secure = self.site.startswith("https:")
        response.set_cookie(cookie, token, LOGIN_SECONDS, secure=secure, httponly=True, samesite="lax")
        return response

    def patiently(self, title: str, work: Work) -> Response:
        """The page that `work` makes, or if that is slow, one that waits for it."""
        chore = self.desk.chores.start(title, self.person, work)
        if wait([chore.page], PATIENCE_SECONDS).done:
            return chore.page.result()
        return go("waiting", chore.id)


@dataclass(frozen=True)
class Access:
    """Lets in some roles, or with none given, anyone. The body is not read until the role is known."""

    roles: tuple[str, ...] = ()
    uploads: bool = False

    async def __call__(self, request: Request) -> Visit:
        desk: Desk = request.app.state.desk
        if "\0" in request.scope["path"]:
            raise HTTPException(404)
        visit = request.state.visit = Visit(request, desk, *await self._identify(request, desk))
        is_answer = request.method == "POST" and request.url.path.startswith("/work/")
        if self.roles and visit.person is None:
            raise HTTPException(403, _LOGIN_ENDED) if is_answer else HTTPException(401)
        if self.roles and visit.who.role not in self.roles:
            raise HTTPException(403, "This page is not for your kind of account.")
        if request.method == "GET":
            visit.form = {name: _plain(value) for name, value in request.query_params.items()}
            return visit
        check_size(request, desk.options.max_upload if self.uploads else MAX_FORM)
        async with request.form(max_files=MAX_FILES if self.uploads else 0) as form:
            for name, value in form.multi_items():
                if isinstance(value, str):
                    visit.form[name] = _plain(value)
                elif value.filename:
                    file_name = PureWindowsPath(value.filename).name
                    visit.files.setdefault(name, {})[file_name] = await value.read()
        if not hmac.compare_digest(visit.get("csrf").encode(), visit.csrf.encode()):
            if is_answer:  # The page's script sends the answer again if the new login is the same person's.
                raise HTTPException(
                    403, _OTHER_LOGIN, {"X-Worker": quote(visit.worker), "X-Csrf": visit.csrf}
                )
            raise HTTPException(403, "That form was out of date, so nothing was saved. Load it again.")
        return visit

    async def _identify(self, request: Request, desk: Desk) -> tuple[str, Person | None]:
        job = request.path_params.get("job") if GUEST in self.roles else None
        for cookie in (guest_cookie(job), LOGIN_COOKIE) if job else (LOGIN_COOKIE,):
            token = request.cookies.get(cookie)
            person = await run_in_threadpool(desk.accounts.holder, token) if token else None
            if token and person and person.job in (None, job):
                return token, person
        return request.cookies.get(LOGIN_COOKIE) or secrets.token_urlsafe(32), None


Anyone = Annotated[Visit, Depends(Access())]
Member = Annotated[Visit, Depends(Access(ROLES))]
Requester = Annotated[Visit, Depends(Access((REQUESTER,)))]
Uploader = Annotated[Visit, Depends(Access((REQUESTER,), uploads=True))]
Expert = Annotated[Visit, Depends(Access((EXPERT, REQUESTER)))]
Labeller = Annotated[Visit, Depends(Access((EXPERT, REQUESTER, WORKER, GUEST)))]


def guest_cookie(job: str) -> str:
    return GUEST_COOKIE + hashlib.sha256(job.encode()).hexdigest()[:12]


def go(*path: str, **query: str) -> Response:
    """Send the browser to one of the desk's own pages."""
    address = "/" + "/".join(quote(part, safe="") for part in path)
    return RedirectResponse(f"{address}?{urlencode(query)}" if query else address, 303)


def download(frame: pd.DataFrame, name: str, suffix: str) -> Response:
    if suffix not in _DOWNLOADS:
        raise HTTPException(404)
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}.{suffix}"}
    return Response(table_bytes(frame, f".{suffix}"), media_type=_DOWNLOADS[suffix], headers=headers)


def _plain(value: str) -> str:
    """Browsers send line ends as CR LF, and Postgres cannot store a NUL."""
    return value.replace("\r\n", "\n").replace("\0", "")
