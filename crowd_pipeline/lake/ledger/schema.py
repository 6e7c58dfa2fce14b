"""The ledger's tables. A change here needs a migration.

Money is in millionths of the currency's unit, so that sums are exact. Times are seconds since 1970, UTC.
"""

from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    BigInteger,
    CheckConstraint,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Text,
    TypeDecorator,
    UniqueConstraint,
    text,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

UNSOLVABLE = ""
"""An expert's answer for an item that cannot be labelled. No class has an empty name."""

NO_TURN = -1

SWAPPED = "shown the other way round"
"""The note on a worker's answer to a pair whose sides were swapped. Its value is for the stored order."""


_ESCAPED_NUL = "\ufdd0NUL"
"""Begins with a code point that Unicode keeps for a program's own use."""


class _PostgresText(TypeDecorator[str]):
    """Postgres cannot store a NUL. Dropping it would change an id or a label, so it is escaped."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", _ESCAPED_NUL)

    def process_result_value(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace(_ESCAPED_NUL, "\0")


TEXT = Text().with_variant(_PostgresText(), "postgresql")


class Base(DeclarativeBase):
    type_annotation_map: ClassVar[dict[Any, Any]] = {str: TEXT, float: Double, dict[str, Any]: JSON}


def _partial_index(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    return Index(name, *columns, unique=unique, sqlite_where=text(where), postgresql_where=text(where))


class DatasetRow(Base):
    __tablename__ = "datasets"

    name: Mapped[str] = mapped_column(primary_key=True)
    position: Mapped[int] = mapped_column(BigInteger)
    """A counter in a locked row rather than a sequence, whose numbers can commit out of order."""


class Prelabel(Base):
    """How sure another model was of the label that it gave."""

    __tablename__ = "prelabels"

    dataset: Mapped[str] = mapped_column(ForeignKey("datasets.name"), primary_key=True)
    item: Mapped[str] = mapped_column(primary_key=True)
    label: Mapped[str]
    confidence: Mapped[float]


class Job(Base):
    """A job, with running totals so that serving a question never has to count rows."""

    __tablename__ = "jobs"
    __table_args__ = (CheckConstraint("reserved >= 0 AND spent + reserved <= budget", name="within_budget"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    key: Mapped[str] = mapped_column(unique=True)
    """Unguessable: it is the workers' link."""
    dataset: Mapped[str] = mapped_column(ForeignKey("datasets.name"), index=True)
    kind: Mapped[str]
    question: Mapped[str]
    platform: Mapped[str]
    state: Mapped[str]
    """`launching`, `running` or `stopped`; or `finished`, once a model's budget pays for no more."""
    terms: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    created: Mapped[float]
    last_answer: Mapped[float | None]
    budget: Mapped[int] = mapped_column(BigInteger)
    spent: Mapped[int] = mapped_column(BigInteger, default=0)
    reserved: Mapped[int] = mapped_column(BigInteger, default=0)
    """Set aside for the answers that are asked for and not yet in."""
    questions: Mapped[int]
    settled: Mapped[int]
    awaited: Mapped[int] = mapped_column(default=0)
    answers: Mapped[int] = mapped_column(default=0)
    turn: Mapped[int]
    """The last place given out in the queue of questions."""
    round: Mapped[int] = mapped_column(default=0)
    round_sent: Mapped[int] = mapped_column(default=0)


class Question(Base):
    __tablename__ = "questions"
    __table_args__ = (
        UniqueConstraint("job_id", "number"),
        _partial_index("queue", "job_id", "only_for", "turn", where="wanted > 0"),
        _partial_index("golden", "job_id", "role", where="role <> 'regular'"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"))
    number: Mapped[int]
    """Its name on a platform. Shuffled, so that it does not give a golden task away."""
    role: Mapped[str]
    """`regular`, `hidden`, `qualification`, or `moved` once another job has taken it from a review queue."""
    item: Mapped[str]
    text: Mapped[str | None]
    image: Mapped[str | None]
    proposed: Mapped[str | None]
    prior: Mapped[float | None]
    expected: Mapped[str | None]
    """The right answer to a golden task."""
    sample: Mapped[str]
    """How the item was picked: `random`, `uncertain` or `chosen`."""
    planned: Mapped[int]
    crew: Mapped[list[str] | None] = mapped_column(JSON(none_as_null=True))
    settled: Mapped[bool]
    """It is done: the job wants no more answers for it. Otherwise it is open."""
    wanted: Mapped[int]
    """Answers to ask for. They become `awaited` when asked for, and count in `asked` from then on."""
    only_for: Mapped[str]
    """The worker to ask next, or empty for anyone."""
    turn: Mapped[int]
    awaited: Mapped[int]
    asked: Mapped[int]
    round: Mapped[int]
    ordered: Mapped[int]
    """The answers asked for in that round."""


class Worker(Base):
    """A worker or expert in one job."""

    __tablename__ = "workers"

    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    code: Mapped[str]
    answers: Mapped[int]
    """Outside the qualification test."""
    qualifiers: Mapped[int]
    qualifiers_right: Mapped[int]
    tests: Mapped[int]
    tests_right: Mapped[int]
    turn: Mapped[int]
    """The queue holds nothing for this worker up to here.

    `NO_TURN` once their exclusion has been acted on.
    """
    excluded: Mapped[int | None] = mapped_column(BigInteger)
    """The dataset's position when the worker was excluded."""
    reason: Mapped[str | None]


class Lease(Base):
    """A question that one person has in hand."""

    __tablename__ = "leases"
    __table_args__ = (UniqueConstraint("job_id", "worker"), Index("expiry", "job_id", "expires"))

    token: Mapped[str] = mapped_column(primary_key=True)
    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"))
    question_id: Mapped[int] = mapped_column(ForeignKey("questions.id"))
    worker: Mapped[str]
    started: Mapped[float]
    expires: Mapped[float]


class Answer(Base):
    """An answer as it was given. It can be withdrawn, but is never changed or deleted."""

    __tablename__ = "answers"
    __table_args__ = (
        _partial_index("once", "job_id", "key", where="withdrawn IS NULL", unique=True),
        Index("by_question", "question_id", "worker"),
        Index("by_worker", "job_id", "worker", "id"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"))
    question_id: Mapped[int] = mapped_column(ForeignKey("questions.id"))
    worker: Mapped[str]
    key: Mapped[str]
    """The same whenever the platform hands this answer over."""
    value: Mapped[str]
    note: Mapped[str | None]
    set_aside: Mapped[str | None]
    """Why it does not count, if it does not."""
    cost: Mapped[int] = mapped_column(BigInteger)
    time: Mapped[float]
    seconds: Mapped[float | None]
    position: Mapped[int] = mapped_column(BigInteger)
    withdrawn: Mapped[int | None] = mapped_column(BigInteger)
    """The dataset's position when it was undone or revised."""
    confidence: Mapped[float | None]
    """The probability that a model gave its answer, where its server tells."""


class Account(Base):
    __tablename__ = "accounts"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    role: Mapped[str]
    password_hash: Mapped[str]
    disabled: Mapped[bool] = mapped_column(default=False)
    created: Mapped[float]


class Invitation(Base):
    __tablename__ = "invitations"

    token_hash: Mapped[str] = mapped_column(primary_key=True)
    role: Mapped[str]
    invited_by: Mapped[int | None] = mapped_column(ForeignKey("accounts.id"))
    account_id: Mapped[int | None] = mapped_column(ForeignKey("accounts.id"))
    """Set if the link gives this account a new password, rather than making an account."""
    expires: Mapped[float]


class Login(Base):
    """A login session: of an account, or of a worker whom one job's link admitted."""

    __tablename__ = "logins"

    token_hash: Mapped[str] = mapped_column(primary_key=True)
    account_id: Mapped[int | None] = mapped_column(ForeignKey("accounts.id"))
    job: Mapped[str | None]
    worker: Mapped[str | None]
    expires: Mapped[float]
