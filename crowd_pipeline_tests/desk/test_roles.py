"""Who may use each route. A new route fails here until it is listed."""

import sqlite3
from contextlib import closing

import pytest

from crowd_pipeline.desk.routes import ROUTERS

REQUESTER = {"requester"}
EXPERTS = {"requester", "expert"}
MEMBERS = {"requester", "expert", "worker"}
CROWD = {"worker", "guest"}
ANYONE = {"requester", "expert", "worker", "guest", "other guest", "stranger", "disabled"}

ALLOWED = {
    "GET /static/{name}": ANYONE,
    "GET /login": ANYONE,
    "POST /login": ANYONE,
    "GET /invitation/{token}": ANYONE,
    "POST /invitation/{token}": ANYONE,
    "GET /join/{key}": ANYONE,
    "POST /join/{key}": ANYONE,
    "GET /": MEMBERS,
    "POST /logout": MEMBERS,
    "GET /work": EXPERTS,
    "GET /work/{job}": CROWD,
    "POST /work/{job}": CROWD,
    "POST /work/{job}/unsolvable": set(),
    "POST /work/{job}/undo": set(),
    "POST /review/{dataset}": EXPERTS,
    "GET /waiting/{chore_id}": REQUESTER,
    "GET /people": REQUESTER,
    "POST /people/invite": REQUESTER,
    "POST /people/password": REQUESTER,
    "POST /people/revoke": REQUESTER,
    "POST /people/disable": REQUESTER,
    "POST /people/enable": REQUESTER,
    "GET /new": REQUESTER,
    "POST /new/dataset": REQUESTER,
    "POST /new/upload": REQUESTER,
    "POST /new/items": REQUESTER,
    "POST /new/votes": REQUESTER,
    "POST /new/query": REQUESTER,
    "GET /new/draft/{secret}": REQUESTER,
    "GET /new/questions": REQUESTER,
    "GET /new/sample": REQUESTER,
    "POST /new/sample": REQUESTER,
    "POST /new/questions": REQUESTER,
    "POST /new/preview": REQUESTER,
    "POST /new/launch": REQUESTER,
    "GET /jobs/{job}": REQUESTER,
    "POST /jobs/{job}/stop": REQUESTER,
    "POST /jobs/{job}/resume": REQUESTER,
    "POST /jobs/{job}/budget": REQUESTER,
    "POST /jobs/{job}/collect": REQUESTER,
    "POST /jobs/{job}/exclude": REQUESTER,
    "GET /jobs/{job}/results.{suffix}": REQUESTER,
    "GET /jobs/{job}/pay.{suffix}": REQUESTER,
    "GET /datasets": REQUESTER,
    "GET /datasets/{dataset}": REQUESTER,
    "POST /datasets/{dataset}/update": REQUESTER,
    "GET /datasets/{dataset}/labels.{suffix}": REQUESTER,
    "GET /datasets/{dataset}/report": REQUESTER,
    "GET /datasets/{dataset}/training-set": REQUESTER,
    "POST /datasets/{dataset}/remove": REQUESTER,
    "GET /datasets/{dataset}/files": REQUESTER,
    "POST /datasets/{dataset}/files/add": REQUESTER,
    "POST /datasets/{dataset}/files/pictures": REQUESTER,
    "POST /datasets/{dataset}/files/withdraw": REQUESTER,
    "GET /datasets/{dataset}/workers": REQUESTER,
    "POST /datasets/{dataset}/workers/ban": REQUESTER,
    "POST /datasets/{dataset}/workers/unban": REQUESTER,
}
"""With `{job}` a filter job."""

CASES = [(route, "filter", roles) for route, roles in ALLOWED.items()]
CASES += [(route, "relabel", EXPERTS) for route in ALLOWED if " /work/" in route]


def test_every_route_is_listed(app):
    routes = (route for router in ROUTERS for route in router.routes)
    assert {f"{method} {route.path}" for route in routes for method in route.methods} == set(ALLOWED)
    assert len(app.routes) in (len(ROUTERS), sum(len(router.routes) for router in ROUTERS))


@pytest.fixture
def scene(launch, visitor, accounts):
    jobs = {"filter": launch(size=10), "relabel": launch(kind="relabel", size=5), "other": launch(size=9)}
    people = {role: visitor(role) for role in MEMBERS}
    people["guest"] = visitor().join(jobs["filter"].key, "p1")
    people["other guest"] = visitor().join(jobs["other"].key, "p2")
    people["stranger"] = visitor().get("/login")
    people["disabled"] = visitor("requester", "former")
    accounts.set_disabled("former", True)
    return jobs, people


def send(person, route, job, **form):
    method, path = route.split()
    parts = {"job": job.name, "key": job.key, "dataset": "shop", "suffix": "csv", "name": "desk.css"}
    data = {"csrf": person.csrf, "value": "x", "reason": "x", "role": "worker", "name": "worker"} | form
    path = path.format(token="x", chore_id="x", secret="x", **parts)
    return person.client.request(
        method, path, data=data if method == "POST" else None, follow_redirects=False
    )


def refused(response):
    return response.status_code == 403 or response.headers.get("location", "").startswith("/login")


def contents(lake):
    with closing(sqlite3.connect(lake.root / "ledger.sqlite")) as connection:
        return list(connection.iterdump())


@pytest.mark.parametrize(
    ("route", "kind", "roles"), CASES, ids=[f"{route} {kind}" for route, kind, _ in CASES]
)
def test_only_its_roles_pass(lake, scene, route, kind, roles):
    jobs, people = scene
    before = contents(lake)
    for role in ANYONE - roles:
        assert refused(send(people[role], route, jobs[kind])), role
    assert contents(lake) == before
    for role in roles:
        person = people[role]
        if roles == ANYONE:
            person.get("/login")
        response = send(person, route, jobs[kind])
        assert response.status_code not in (403, 500), role
        assert route == "POST /logout" or not refused(response), role


def test_every_form_needs_its_senders_csrf_token(lake, scene):
    jobs, people = scene
    before = contents(lake)
    for route, kind, roles in CASES:
        for role in roles if route.startswith("POST") else ():
            for token in ("", "é", people["other guest" if role == "expert" else "expert"].csrf):
                assert send(people[role], route, jobs[kind], csrf=token).status_code == 403, (route, role)
    assert contents(lake) == before


def test_a_guests_cookie_opens_nothing_else_under_another_name(scene):
    jobs, people = scene
    guest = people["guest"]
    [token] = [cookie.value for cookie in guest.client.cookies.jar if "guest" in cookie.name]
    guest.client.cookies.clear()
    for path in ("/", "/people", f"/work/{jobs['other'].name}", f"/work/{jobs['relabel'].name}"):
        assert refused(guest.client.get(path, headers={"Cookie": f"desk={token}"}, follow_redirects=False))
