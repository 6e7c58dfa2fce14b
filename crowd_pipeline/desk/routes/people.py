"""Requesters invite people, and disable them."""

from fastapi import APIRouter, Response

from crowd_pipeline.desk.visit import Requester, Visit, go

router = APIRouter(prefix="/people")


@router.get("")
def people(visit: Requester) -> Response:
    return _page(visit)


@router.post("/invite")
def invite(visit: Requester) -> Response:
    token = visit.desk.accounts.invite(visit.get("role"), visit.who.account)
    return _page(visit, f"{visit.site}/invitation/{token}", f"the new {visit.get('role')}")


@router.post("/password")
def offer_password(visit: Requester) -> Response:
    token = visit.desk.accounts.offer_password(visit.get("name"), visit.who.account)
    return _page(visit, f"{visit.site}/invitation/{token}", visit.get("name"))


@router.post("/revoke")
def revoke(visit: Requester) -> Response:
    visit.desk.accounts.revoke(visit.get("invitation"))
    return go("people")


@router.post("/disable")
def disable(visit: Requester) -> Response:
    visit.desk.accounts.set_disabled(visit.get("name"), True)
    return go("people")


@router.post("/enable")
def enable(visit: Requester) -> Response:
    visit.desk.accounts.set_disabled(visit.get("name"), False)
    return go("people")


def _page(visit: Visit, link: str | None = None, recipient: str = "") -> Response:
    accounts = visit.desk.accounts
    everyone = {account.id: account for account in accounts.everyone()}
    return visit.page(
        "people.html", accounts=everyone, invitations=accounts.invitations(), link=link, recipient=recipient
    )
