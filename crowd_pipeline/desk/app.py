"""The web app: its routes, its headers, and what it shows when something goes wrong."""

import logging
import time
from collections.abc import Callable

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crowd_pipeline.desk.access.accounts import REQUESTER
from crowd_pipeline.desk.drafts import Draft, typed_fields
from crowd_pipeline.desk.pages import PAGES, plainly
from crowd_pipeline.desk.routes import ROUTERS
from crowd_pipeline.desk.state import Desk, Options
from crowd_pipeline.desk.visit import Visit, go
from crowd_pipeline.errors import CrowdPipelineError, InputError
from crowd_pipeline.lake import Lake
from crowd_pipeline.lake.datasets.dataset import NoDataset
from crowd_pipeline.lake.ledger.book import NoJob
from crowd_pipeline.lake.storage.file_io import is_storage_fault, storage_error

_HEADERS = {
    b"content-security-policy": (
        b"default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; "
        b"connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    b"x-content-type-options": b"nosniff",
    b"referrer-policy": b"no-referrer",
    b"cache-control": b"no-store",
}
_REQUESTERS_FORMS = ("new", "jobs", "datasets", "people")
_TITLES = {403: "Not allowed", 404: "Nothing here", 413: "Too large", 429: "Please wait"}
_NO_PAGE = "There is no page at this address."
_FAULT = "The desk ran into a problem. What you saved before is safe. Try again, or tell whoever runs it."

log = logging.getLogger(__name__)


def create_app(lake: Lake, options: Options | None = None, clock: Callable[[], float] = time.time) -> FastAPI:
    """The desk on a lake, as an ASGI app."""
    app = FastAPI(openapi_url=None)
    app.state.desk = Desk(lake, options or Options(), clock)
    for router in ROUTERS:
        app.include_router(router)
    app.add_middleware(_Headers)
    for kind in (HTTPException, CrowdPipelineError, Exception):
        app.add_exception_handler(kind, _explain)
    return app


class _Headers:
    """Adds the safety headers that a response does not set itself."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = dict(message["headers"])
                added = (header for header in _HEADERS.items() if header[0] not in own)
                message["headers"] = [*message["headers"], *added]
            await send(message)

        await self._app(scope, receive, send_with_headers)


async def _explain(request: Request, error: Exception) -> Response:
    visit: Visit | None = getattr(request.state, "visit", None)
    person = visit.person if visit else None
    # Some messages name the server's files or the other datasets, which only a requester may see.
    is_requester = person is not None and person.role == REQUESTER
    status, message, headers = 500, _FAULT, None
    if is_storage_fault(error):
        error = storage_error(error)
    if isinstance(error, HTTPException):
        method, path = request.method, request.url.path
        if error.status_code == 405 and method == "GET":  # A form's address, from the history or a bookmark.
            return go(*path.split("/")[1:-1])
        if visit and method == "POST" and _login_lapsed(error, visit):
            return await _keep_draft(visit)
        if error.status_code == 401:
            return go("login", next=path) if method == "GET" else go("login")
        status, message, headers = error.status_code, error.detail, error.headers
        if message == "Not Found":
            message = _NO_PAGE
    elif isinstance(error, NoDataset | NoJob):
        status, message = 404, plainly(error) if is_requester else _NO_PAGE
    elif isinstance(error, InputError):
        status, message = 400, plainly(error)
    elif isinstance(error, CrowdPipelineError):
        log.error("%s", error)
        status, message = 503, str(error) if is_requester else _FAULT
    title = _TITLES.get(status, "That did not work")
    values = {"person": person, "csrf": visit.csrf if visit else "", "title": title, "message": message}
    return HTMLResponse(PAGES.get_template("error.html").render(values), status, headers)


def _login_lapsed(error: HTTPException, visit: Visit) -> bool:
    """Whether a requester's form came from a login that has ended, or that another has replaced."""
    if visit.request.url.path.split("/")[1] not in _REQUESTERS_FORMS:
        return False
    logged_in_again = visit.person is not None and visit.person.role == REQUESTER
    return error.status_code == 401 or (error.status_code == 403 and logged_in_again)


async def _keep_draft(visit: Visit) -> Response:
    request, draft = visit.request, None
    _, section, *rest = request.url.path.split("/")
    if (
        section == "new"
        and rest
        and (form := visit.form or await typed_fields(request, visit.desk.options.max_upload))
    ):
        draft = visit.desk.drafts.keep(Draft(rest[-1], form))
    values = {"person": visit.person, "csrf": visit.csrf, "draft": draft}
    return HTMLResponse(PAGES.get_template("login_lapsed.html").render(values), 403)
