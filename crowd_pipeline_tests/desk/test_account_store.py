"""Races on accounts, in SQLite and in Postgres. The desk's tests cover the rest."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from crowd_pipeline.desk.access.accounts import Accounts, Person
from crowd_pipeline.errors import InputError
from crowd_pipeline_tests.lake.ledger.postgres import postgres


@pytest.fixture(scope="module")
def new_database():
    with postgres() as make:
        yield make


@pytest.fixture(params=["sqlite", "postgres"])
def accounts(request, tmp_path):
    if request.param == "sqlite":
        return Accounts(f"sqlite:///{tmp_path}/ledger.sqlite")
    return Accounts(request.getfixturevalue("new_database")())


def all_at_once(call, names):
    def attempt(name):
        with suppress(InputError):
            call(name)

    with ThreadPoolExecutor(len(names)) as pool:
        list(pool.map(attempt, names))


def test_an_invitation_makes_one_account(accounts):
    token = accounts.first_invitation()
    all_at_once(lambda name: accounts.accept(token, name, "hash"), "abcdef")
    [account] = accounts.everyone()
    assert accounts.holder(accounts.log_in(account=account.id)) == Person(
        account.name, "requester", account.id
    )


def test_requesters_who_disable_each_other_leave_one(accounts):
    for name in "abcdef":
        accounts.accept(accounts.invite("requester", None), name, "hash")
    all_at_once(lambda name: accounts.set_disabled(name, True), "abcdef")
    assert sum(not account.disabled for account in accounts.everyone()) == 1
