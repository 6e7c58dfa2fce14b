"""Change what the ledger holds of a whole dataset, or of one person in all its jobs."""

import secrets
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

from sqlalchemy import Text, cast, delete, func, select, update
from sqlalchemy.orm import Session

from crowd_pipeline.errors import CrowdPipelineError, InputError, count, some
from crowd_pipeline.lake.ledger import ACCOUNT, records
from crowd_pipeline.lake.ledger.database import Ledger, open_ledger
from crowd_pipeline.lake.ledger.receipts import Receipts
from crowd_pipeline.lake.ledger.schema import (
    Account,
    Answer,
    Base,
    DatasetRow,
    Invitation,
    Job,
    Lease,
    Login,
    Prelabel,
    Question,
    Worker,
)
from crowd_pipeline.lake.storage.file_io import write_text
from crowd_pipeline.lake.storage.layout import Lake

BANNED = "banned from the dataset"
"""The reason of the exclusions that a ban makes, which are those that lifting it undoes."""

ERASED = "erased"

IsErased = Callable[[str], bool]
"""Is given names such as `desk:ann`."""

_RECEIPTS = "jobs.json"


def job_workers(lake: Lake, dataset: str) -> dict[str, int]:
    """How many answers each worker has given in a dataset's jobs, by names such as `desk:ann`."""
    query = (
        select(Job.platform, Worker.name, func.sum(Worker.answers))
        .join(Job)
        .where(Job.dataset == dataset, Worker.reason.is_distinct_from(ERASED))
    )
    with open_ledger(lake.ledger_url).read() as session:
        rows = session.execute(query.group_by(Job.platform, Worker.name))
        return {f"{platform}:{name}": int(answers) for platform, name, answers in rows}


def apply_bans(lake: Lake, dataset: str, banned: Container[str]) -> None:
    """Exclude these workers from each of the dataset's jobs, and take back those who are banned no more."""
    with open_ledger(lake.ledger_url).write() as session:
        changed = [
            worker
            for job in _locked_jobs(session, dataset)
            for worker in session.scalars(select(Worker).where(Worker.job_id == job.id))
            if (worker.excluded is None if _name(job, worker) in banned else worker.reason == BANNED)
        ]
        position = _next_position(session, dataset) if changed else 0
        for worker in changed:
            worker.excluded, worker.reason = (position, BANNED) if worker.excluded is None else (None, None)


def describe_erasure(lake: Lake, dataset: str, is_erased: IsErased) -> tuple[list[str], list[str]]:
    """What `erase` would do, and what it would leave, in sentences.

    Refuses a live job that has the person.
    """
    steps, left = [], []
    with open_ledger(lake.ledger_url).read() as session:
        jobs = {
            job: names
            for job in records.all_jobs(session, dataset)
            if (names := _in_job(session, job, is_erased))
        }
        _refuse_live(dataset, list(jobs))
        for job, names in jobs.items():
            theirs = select(func.count(), func.sum(Answer.cost)).where(Answer.job_id == job.id)
            answers, cost = session.execute(
                theirs.where(Answer.worker.in_(names), Answer.withdrawn.is_(None))
            ).one()
            earned = (
                f" The {Decimal(int(cost or 0)) / 10**6} that they earned stays in its total, without a name."
            )
            steps.append(f"{job.name}: {count(answers, 'answer')} and the id taken out.{earned * bool(cost)}")
        for account, stays in _accounts(session, dataset, is_erased):
            if stays:
                left.append(f"The desk's account {account.name} stays, as {stays}.")
            else:
                steps.append(f"The desk's account {account.name}: deleted.")
    return steps, left


def erase(lake: Lake, dataset: str, is_erased: IsErased) -> None:
    """Delete what the erased workers answered and who they are. What each answer cost stays."""
    ledger = open_ledger(lake.ledger_url)
    with ledger.write() as session:
        for job in _locked_jobs(session, dataset):
            for name in _in_job(session, job, is_erased):
                _erase_from_job(session, job, name, _next_position(session, dataset))
        for account, stays in _accounts(session, dataset, is_erased):
            if not stays:
                session.execute(delete(Login).where(Login.account_id == account.id))
                session.execute(delete(Invitation).where(Invitation.account_id == account.id))
                session.execute(delete(Invitation).where(Invitation.invited_by == account.id))
                session.delete(account)
    _rewrite(ledger)


def job_platforms(lake: Lake, dataset: str) -> dict[str, str]:
    """The platform of each of a dataset's jobs, by the job's name."""
    with open_ledger(lake.ledger_url).read() as session:
        return {job.name: job.platform for job in records.all_jobs(session, dataset)}


def knows_dataset(lake: Lake, dataset: str) -> bool:
    with open_ledger(lake.ledger_url).read() as session:
        return session.get(DatasetRow, dataset) is not None


def refuse_live_jobs(lake: Lake, dataset: str) -> None:
    with open_ledger(lake.ledger_url).read() as session:
        _refuse_live(dataset, records.all_jobs(session, dataset))


def rename_jobs(lake: Lake, dataset: str, name: str) -> None:
    """Give a dataset's jobs, answers and prelabels to the dataset `name`."""
    with _moving(lake, dataset, name) as session:
        session.execute(update(Prelabel).where(Prelabel.dataset == dataset).values(dataset=name))


def empty_jobs(lake: Lake, dataset: str, name: str) -> None:
    """Delete all but the totals of a dataset's jobs, and file those under the dataset `name`."""
    with _moving(lake, dataset, name) as session:
        session.execute(delete(Prelabel).where(Prelabel.dataset == dataset))
        for job in records.all_jobs(session, name):
            for table in (Lease, Answer, Question, Worker):
                session.execute(delete(table).where(table.job_id == job.id))
            session.execute(delete(Login).where(Login.job == job.name))
            job.state, job.reserved, job.awaited = "stopped", 0, 0
            _change_terms(job, lambda worker: None)
    _rewrite(open_ledger(lake.ledger_url))


def _refuse_live(dataset: str, jobs: Iterable[Job]) -> None:
    if live := [job.name for job in jobs if _is_live(job)]:
        raise InputError(
            f"{dataset} has jobs that are still asking: {some(live, 20)}. "
            f"Let them finish, or stop each, as with `crowd-pipeline job stop {live[0]}`."
        )


def _in_job(session: Session, job: Job, is_erased: IsErased) -> list[str]:
    """The erased among those who have worked on a job, have been let in, or are named in its terms."""
    spec = job.terms["spec"]
    names = {
        *session.scalars(select(Worker.name).where(Worker.job_id == job.id)),
        *session.scalars(select(Login.worker).where(Login.job == job.name)),
        *(hire["name"] for hire in spec["workers"]),
        *spec["blocked"],
    }
    return sorted(name for name in names if name and is_erased(f"{job.platform}:{name}"))


def _erase_from_job(session: Session, job: Job, name: str, position: int) -> None:
    """The person's rows get a name that leads to nobody, and keep only what the job's books need."""
    nobody = f"{ERASED}-{secrets.token_hex(4)}"
    if worker := session.get(Worker, (job.id, name)):
        job.answers -= worker.answers
        worker.name, worker.code, worker.excluded, worker.reason = nobody, "", position, ERASED
        worker.answers = worker.qualifiers = worker.qualifiers_right = worker.tests = worker.tests_right = 0
    blank = {"value": "", "note": None, "seconds": None, "confidence": None, "time": job.created}
    session.execute(
        update(Answer)
        .where(Answer.job_id == job.id, Answer.worker == name)
        .values(worker=nobody, key=f"{ERASED}-" + cast(Answer.id, Text), set_aside=ERASED, **blank)
    )
    session.execute(update(Lease).where(Lease.job_id == job.id, Lease.worker == name).values(worker=nobody))
    session.execute(delete(Login).where(Login.job == job.name, Login.worker == name))
    named = select(Question).where(
        Question.job_id == job.id, Question.crew.is_not(None) | (Question.only_for == name)
    )
    for question in session.scalars(named):
        question.only_for = nobody if question.only_for == name else question.only_for
        question.crew = question.crew and [nobody if each == name else each for each in question.crew]
    _change_terms(job, lambda each: nobody if each == name else each)


def _accounts(session: Session, dataset: str, is_erased: IsErased) -> Iterator[tuple[Account, str | None]]:
    """Each of the person's accounts at the desk, with the reason why it must stay, if there is one."""
    for account in session.scalars(select(Account)).all():
        worker = ACCOUNT + account.name
        if is_erased(f"desk:{worker}"):
            others = select(Job.dataset).join(Worker).where(Job.dataset != dataset, Job.platform == "desk")
            datasets = sorted(set(session.scalars(others.where(Worker.name == worker))))
            elsewhere = f"it has also worked on {some(datasets, 20)}" if datasets else None
            yield account, "it is a requester's" if account.role == "requester" else elsewhere


def _rewrite(ledger: Ledger) -> None:
    """Deleted rows stay in a database's free pages, log and statistics until those are rewritten."""
    with ledger.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        if connection.dialect.name != "sqlite":
            for table in Base.metadata.tables:
                connection.exec_driver_sql(f"VACUUM (FULL, ANALYZE) {table}")
            return
        connection.exec_driver_sql("PRAGMA temp_store = FILE")  # The copy may not fit in memory.
        connection.exec_driver_sql("VACUUM")
        if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
            raise CrowdPipelineError(
                "Another program is reading the ledger, so its log still has the erased rows. "
                "Close that program, and run the same command again."
            )


@contextmanager
def _moving(lake: Lake, dataset: str, name: str) -> Iterator[Session]:
    """The receipts go first, as a ledger that lacks what they list is refused. The next check renews them."""
    ledger = open_ledger(lake.ledger_url)
    with ledger.alone(_RECEIPTS):
        _drop_receipts(lake, dataset)
        with ledger.write() as session:
            jobs = _locked_jobs(session, dataset)
            if old := session.get(DatasetRow, dataset, with_for_update=True):
                session.merge(DatasetRow(name=name, position=old.position))
                session.flush()
            for job in jobs:
                job.dataset, job.terms = name, job.terms | {"spec": job.terms["spec"] | {"dataset": name}}
            yield session
            session.flush()
            session.execute(delete(DatasetRow).where(DatasetRow.name == dataset))


def _drop_receipts(lake: Lake, dataset: str) -> None:
    if (path := lake.root / _RECEIPTS).exists():
        receipts = Receipts.model_validate_json(path.read_bytes())
        receipts.jobs = {name: job for name, job in receipts.jobs.items() if job.dataset != dataset}
        receipts.positions.pop(dataset, None)
        write_text(path, receipts.model_dump_json(indent=2) + "\n")


def _change_terms(job: Job, renamed: Callable[[str], str | None]) -> None:
    """Give the workers that a job's terms name other names. None leaves one out."""
    spec: dict[str, Any] = job.terms["spec"]
    hires = [hire | {"name": name} for hire in spec["workers"] if (name := renamed(hire["name"]))]
    blocked = [name for worker in spec["blocked"] if (name := renamed(worker))]
    known = job.terms.get("qualities", {})
    qualities = {name: quality for worker, quality in known.items() if (name := renamed(worker))}
    job.terms = job.terms | {"spec": spec | {"workers": hires, "blocked": blocked}, "qualities": qualities}


def _locked_jobs(session: Session, dataset: str) -> list[Job]:
    return list(session.scalars(select(Job).where(Job.dataset == dataset).order_by(Job.id).with_for_update()))


def _next_position(session: Session, dataset: str) -> int:
    records.move_past(session, dataset, 0)
    return session.get_one(DatasetRow, dataset).position


def _name(job: Job, worker: Worker) -> str:
    return f"{job.platform}:{worker.name}"


def _is_live(job: Job) -> bool:
    """Whether the job awaits an answer, or has an open question and the money to ask it."""
    spec = job.terms["spec"]
    price = max((Decimal(hire["price"]) for hire in spec["workers"]), default=Decimal(spec["reward"]))
    can_ask = job.settled < job.questions and job.budget - job.spent >= price.scaleb(6)
    return job.state == "launching" or (job.state == "running" and (job.awaited > 0 or can_ask))
