"""Change what the ledger holds of a whole dataset, or of one person in all its jobs."""

from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from crowd_pipeline.errors import InputError, some
from crowd_pipeline.lake.ledger import records
from crowd_pipeline.lake.ledger.database import open_ledger
from crowd_pipeline.lake.ledger.receipts import Receipts
from crowd_pipeline.lake.ledger.schema import (
    Answer,
    DatasetRow,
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

_RECEIPTS = "jobs.json"


def job_workers(lake: Lake, dataset: str) -> dict[str, int]:
    """How many answers each worker has given in a dataset's jobs, by names such as `desk:ann`."""
    query = (
        select(Job.platform, Worker.name, func.sum(Worker.answers)).join(Job).where(Job.dataset == dataset)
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


def job_names(lake: Lake, dataset: str) -> list[str]:
    with open_ledger(lake.ledger_url).read() as session:
        return [job.name for job in records.all_jobs(session, dataset)]


def knows_dataset(lake: Lake, dataset: str) -> bool:
    with open_ledger(lake.ledger_url).read() as session:
        return session.get(DatasetRow, dataset) is not None


def refuse_live_jobs(lake: Lake, dataset: str) -> None:
    with open_ledger(lake.ledger_url).read() as session:
        live = [job.name for job in records.all_jobs(session, dataset) if _is_live(job)]
    if live:
        raise InputError(
            f"{dataset} has jobs that are still asking: {some(live, 20)}. "
            f"Let them finish, or stop each, as with `crowd-pipeline job stop {live[0]}`."
        )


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
