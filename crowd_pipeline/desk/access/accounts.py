"""Accounts, invitations and logins. A token is stored as its hash, so a copy of the ledger logs nobody in."""

import hashlib
import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlalchemy import bindparam, delete, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from crowd_pipeline.errors import InputError
from crowd_pipeline.lake.ledger.database import open_ledger
from crowd_pipeline.lake.ledger.schema import Account, Invitation, Login

REQUESTER, EXPERT, WORKER = ROLES = ("requester", "expert", "worker")
GUEST = "guest"
"""The role of a worker whom a job's link admitted, and who has no account."""

LOGIN_SECONDS = 12 * 3600
INVITATION_SECONDS = 7 * 24 * 3600

_REQUESTERS = select(Account).where(Account.role == REQUESTER, ~Account.disabled).order_by(Account.id)
_HOLDER = (
    select(Account.id, Account.name, Account.role, Account.disabled, Login.worker, Login.job)
    .outerjoin_from(Login, Account)
    .where(Login.token_hash == bindparam("hash"), Login.expires > bindparam("now"))
)


@dataclass(frozen=True)
class Person:
    """Whoever holds a login. A guest has a `job`, and everyone else an `account`."""

    name: str
    role: str
    account: int | None = None
    job: str | None = None


class Accounts:
    def __init__(
        self,
        url: str,
        clock: Callable[[], float] = time.time,
        on_password: Callable[[str], None] = lambda name: None,
    ) -> None:
        """`on_password` is told the name of each account that gets a password."""
        self._ledger = open_ledger(url)
        self._clock = clock
        self._on_password = on_password

    def everyone(self) -> Sequence[Account]:
        with self._ledger.read() as session:
            return session.scalars(select(Account).order_by(Account.disabled, Account.name)).all()

    def find(self, name: str) -> Account | None:
        with self._ledger.read() as session:
            return session.scalar(select(Account).where(Account.name == name))

    def set_disabled(self, name: str, disabled: bool) -> None:
        """Disabling also ends the account's logins, and voids the links that it made or was sent."""
        with self._ledger.write() as session:
            requesters = session.scalars(_REQUESTERS.with_for_update()).all()
            account = _named(session, name)
            if disabled and list(requesters) == [account]:
                raise InputError("The desk needs one requester. Invite another before disabling this one.")
            account.disabled = disabled
            if disabled:
                _lock_out(session, account)
                session.execute(delete(Invitation).where(Invitation.invited_by == account.id))

    def first_invitation(self) -> str | None:
        """A token that makes the first requester and voids any earlier one, or None if there is one."""
        with self._ledger.write() as session:
            if session.scalar(_REQUESTERS.limit(1)):
                return None
            session.execute(delete(Invitation))
            return self._invite(session, REQUESTER)

    def invite(self, role: str, by: int | None) -> str:
        """A token that makes one account."""
        if role not in ROLES:
            raise InputError(f"Choose a role: {', '.join(ROLES)}.")
        with self._ledger.write() as session:
            return self._invite(session, role, invited_by=by)

    def offer_password(self, name: str, by: int | None) -> str:
        """A token that gives an account a new password."""
        with self._ledger.write() as session:
            account = _named(session, name)
            if account.disabled:
                raise InputError(f"The account {name} is disabled. Enable it first.")
            return self._invite(session, account.role, invited_by=by, account_id=account.id)

    def invitations(self) -> Sequence[Invitation]:
        """Those that can still be used, newest first."""
        unused = select(Invitation).where(Invitation.expires > self._clock())
        with self._ledger.read() as session:
            return session.scalars(unused.order_by(Invitation.expires.desc())).all()

    def revoke(self, token_hash: str) -> None:
        with self._ledger.write() as session:
            session.execute(delete(Invitation).where(Invitation.token_hash == token_hash))

    def invited(self, token: str) -> tuple[str, str | None]:
        """The role that a token offers, and the account's name if it is for a new password."""
        with self._ledger.read() as session:
            invitation = self._usable(session.get(Invitation, _hash(token)))
            account = invitation.account_id
            return invitation.role, None if account is None else session.get_one(Account, account).name

    def accept(self, token: str, name: str, password_hash: str) -> int:
        """Use an invitation up. Returns the account. A new password ends its logins."""
        try:
            with self._ledger.write() as session:
                invitation = self._usable(session.get(Invitation, _hash(token), with_for_update=True))
                if invitation.account_id is None:
                    account = Account(name=name, role=invitation.role, created=self._clock())
                    session.add(account)
                    account.password_hash = password_hash
                    session.delete(invitation)
                else:
                    account = session.get_one(Account, invitation.account_id)
                    account.password_hash = password_hash
                    _lock_out(session, account)
        except IntegrityError:
            raise InputError(f"The name {name} is taken. Choose another.") from None
        self._on_password(account.name)
        return account.id

    def log_in(self, *, account: int | None = None, job: str | None = None, worker: str | None = None) -> str:
        """Start a login for an account, or for a guest of one job. Returns its token."""
        token, now = secrets.token_urlsafe(32), self._clock()
        with self._ledger.write() as session:
            session.execute(delete(Login).where(Login.expires <= now))
            expires = now + LOGIN_SECONDS
            session.add(
                Login(token_hash=_hash(token), account_id=account, job=job, worker=worker, expires=expires)
            )
        return token

    def log_out(self, token: str) -> None:
        with self._ledger.write() as session:
            session.execute(delete(Login).where(Login.token_hash == _hash(token)))

    def holder(self, token: str) -> Person | None:
        """Who is logged in with this token."""
        with self._ledger.read() as session:
            row = session.connection().execute(_HOLDER, {"hash": _hash(token), "now": self._clock()}).first()
        if row is None or row.disabled:
            return None
        return Person(row.worker, GUEST, job=row.job) if row.job else Person(row.name, row.role, row.id)

    def _invite(self, session: Session, role: str, **columns: int | None) -> str:
        token = secrets.token_urlsafe(24)
        expires = self._clock() + INVITATION_SECONDS
        session.add(Invitation(token_hash=_hash(token), role=role, expires=expires, **columns))
        return token

    def _usable(self, invitation: Invitation | None) -> Invitation:
        if invitation is None or invitation.expires <= self._clock():
            raise InputError("This link has been used or has expired. Log in, or ask for a new link.")
        return invitation


def _named(session: Session, name: str) -> Account:
    if (account := session.scalar(select(Account).where(Account.name == name))) is None:
        raise InputError(f"There is no account called {name!r}.")
    return account


def _lock_out(session: Session, account: Account) -> None:
    session.execute(delete(Login).where(Login.account_id == account.id))
    session.execute(delete(Invitation).where(Invitation.account_id == account.id))


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
