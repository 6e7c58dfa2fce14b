import time

import pytest
from starlette.testclient import TestClient

from crowd_pipeline.desk import Options, create_app
from crowd_pipeline.desk.access.accounts import INVITATION_SECONDS, LOGIN_SECONDS
from crowd_pipeline.desk.access.limits import WINDOW_MINUTES
from crowd_pipeline_tests.desk.visitors import PASSWORD, Visitor, make_account


def accept(person, link, name="newcomer", password=PASSWORD, again=None):
    return person.get(link).post(link, name=name, password=password, again=again or password)


def link_on(requester):
    return requester.page.select_one(".copy input")["value"]


def test_the_first_link_works_once_and_only_the_latest(accounts, visitor):
    assert visitor().get("/").path == "/login"
    stale, fresh = accounts.first_invitation(), accounts.first_invitation()
    assert visitor().get(f"/invitation/{stale}").status == 400
    assert "No jobs yet" in accept(visitor(), f"/invitation/{fresh}").text()
    late = visitor().get("/login").post(f"/invitation/{fresh}", name="b", password=PASSWORD, again=PASSWORD)
    assert "has been used" in late.text()
    assert [account.role for account in accounts.everyone()] == ["requester"]
    assert accounts.first_invitation() is None


def test_the_ledger_holds_no_password_and_no_token(lake, accounts, visitor):
    unused = accounts.invite("worker", None)
    person = accept(visitor(), f"/invitation/{accounts.invite('expert', None)}")
    stored = b"".join(path.read_bytes() for path in lake.root.glob("ledger.sqlite*"))
    for secret in (PASSWORD, unused, person.client.cookies["desk"]):
        assert secret.encode() not in stored
    assert accounts.find("newcomer").password_hash.startswith("$argon2id$")


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"password": "short"}, "10 characters"),
        ({"again": "something else entirely"}, "differ"),
        ({"name": " Requester "}, "is taken"),
        ({"name": " "}, "A name begins"),
        ({"name": "x" * 81}, "A name begins"),
    ],
)
def test_a_slip_does_not_use_an_invitation_up(requester, visitor, typed, message):
    link = link_on(requester.post("/people/invite", role="expert"))
    person = accept(visitor(), link, **typed)
    assert message in person.text("[role=alert]")
    assert "Work for you" in accept(person, link).text()


def test_invitations_expire_and_can_be_cancelled(requester, visitor, clock):
    first = link_on(requester.post("/people/invite", role="worker"))
    requester.post("/people/revoke", invitation=requester.value("invitation"))
    second = link_on(requester.post("/people/invite", role="worker"))
    assert [visitor().get(link).status for link in (first, second)] == [400, 200]
    clock.now += INVITATION_SECONDS
    assert visitor().get(second).status == 400


def test_a_login_forgives_a_phones_capitals_and_ends(accounts, visitor, clock):
    make_account(accounts, "expert")
    person = visitor().log_in("Expert ")
    assert person.path == "/"
    clock.now += LOGIN_SECONDS
    assert person.get("/").path == "/login"


def test_logging_out_ends_the_login_on_the_server(accounts, requester):
    token = requester.client.cookies["desk"]
    assert requester.post("/logout").path == "/login"
    assert accounts.holder(token) is None


@pytest.mark.parametrize(
    ("wanted", "reached"), [("/people", "/people"), ("//x.invalid", "/"), ("/\\x.invalid", "/"), ("x:y", "/")]
)
def test_a_login_leads_only_to_our_own_pages(accounts, visitor, wanted, reached):
    make_account(accounts, "requester")
    assert str(visitor().log_in("requester", next=wanted).response.url) == f"http://testserver{reached}"


def test_wrong_passwords_are_limited(accounts, visitor, monkeypatch):
    make_account(accounts, "expert")
    make_account(accounts, "worker")
    assert visitor().log_in("nobody").text() == visitor().log_in("expert", "wrong").text()
    assert [visitor().log_in("expert", "wrong").status for _ in range(5)] == [400] * 4 + [429]
    assert visitor().log_in("expert").status == 429
    assert visitor().log_in("worker").path == "/"
    later = time.time() + WINDOW_MINUTES * 60
    monkeypatch.setattr(time, "time", lambda: later)
    assert visitor().log_in("expert").path == "/"


def test_disabling_logs_out_at_once_and_voids_their_links(requester, visitor):
    other = visitor("requester", "second")
    link = link_on(other.post("/people/invite", role="requester"))
    requester.post("/people/disable", name="second")
    assert other.get("/").path == "/login"
    assert "disabled" in other.log_in("second").text("[role=alert]")
    assert visitor().get(link).status == 400
    assert "needs one requester" in requester.post("/people/disable", name="requester").text()
    requester.post("/people/enable", name="second")
    assert other.log_in("second").path == "/"


def test_a_new_password_replaces_the_old_and_its_logins(requester, visitor):
    before = visitor("expert")
    link = link_on(requester.post("/people/password", name="expert"))
    assert "Work for you" in accept(visitor(), link, password="café au lait!").text()
    assert before.get("/").path == "/login"
    assert visitor().log_in("expert").status == 400
    assert visitor().log_in("expert", "cafe\u0301 au lait!").path == "/"
    assert visitor().get(link).status == 400


def test_behind_tls_cookies_are_secure_and_links_use_the_public_address(lake, accounts):
    make_account(accounts, "requester")
    app = create_app(lake, Options(url="https://desk.example.org/"))
    person = Visitor(TestClient(app, base_url="https://testserver")).log_in("requester")
    cookie = person.response.history[0].headers["set-cookie"]
    assert {"HttpOnly", "Secure", "SameSite=lax", f"Max-Age={LOGIN_SECONDS}"} <= set(cookie.split("; "))
    assert link_on(person.post("/people/invite", role="expert")).startswith("https://desk.example.org/inv")


@pytest.mark.parametrize("path", ["/login", "/docs", "/openapi.json", "/static/base.html"])
def test_every_response_forbids_outside_content_and_caching(visitor, path):
    response = visitor().get(path).response
    assert response.status_code == (200 if path == "/login" else 404)
    assert "default-src 'none'; script-src 'self';" in response.headers["content-security-policy"]
    assert response.headers["cache-control"] == "no-store"
