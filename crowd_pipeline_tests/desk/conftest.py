import gc
import sqlite3
from contextlib import closing

import pytest
from starlette.testclient import TestClient

from crowd_pipeline.desk import Options, create_app
from crowd_pipeline.desk.visit import LOGIN_COOKIE
from crowd_pipeline_tests.campaign.conftest import campaign, clock, lake  # noqa: F401
from crowd_pipeline_tests.campaign.shop import spec
from crowd_pipeline_tests.desk.visitors import Visitor, make_account


@pytest.fixture(scope="module", autouse=True)
def without_earlier_garbage():
    """SQLite connections that earlier tests dropped cannot be closed in the desk's threads."""
    gc.collect()


@pytest.fixture
def database(tmp_path):
    path = tmp_path / "stock.db"
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("CREATE TABLE stock (id, kind)")
        connection.executemany("INSERT INTO stock VALUES (?, ?)", [(n, "ab"[n % 2]) for n in range(12)])
    return path


@pytest.fixture
def app(lake, clock, database):  # noqa: F811
    return create_app(
        lake, Options(databases={"stock": f"sqlite:///{database}"}, max_upload=2 * 10**6), clock
    )


@pytest.fixture
def accounts(app):
    return app.state.desk.accounts


@pytest.fixture
def visitor(app, accounts):
    """Makes a visitor: a stranger, or someone who is logged in with a role."""

    def make(role=None, name=None):
        made = Visitor(TestClient(app))
        if role is None:
            return made
        known = accounts.find(name or role)
        token = accounts.log_in(account=known.id if known else make_account(accounts, role, name))
        made.client.cookies.set(LOGIN_COOKIE, token, domain="testserver.local")
        return made.get("/")

    return make


@pytest.fixture
def requester(visitor):
    return visitor("requester")


@pytest.fixture
def launch(campaign):  # noqa: F811
    return lambda items=None, **settings: campaign.launch(campaign.plan(spec(**settings), items))
