"""Whole tables in and out: a new job's questions, prelabels, and what reports read."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from sqlalchemy import delete, func, insert, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.lake.ledger.schema import (
    NO_TURN,
    Answer,
    Base,
    DatasetRow,
    Job,
    Prelabel,
    Question,
    Worker,
)
from crowd_pipeline.lake.ledger.snapshot import frame


def add_job(session: Session, job: Job, questions: pd.DataFrame) -> None:
    _know_dataset(session, job.dataset)
    if job.kind == "relabel":
        _leave_review_queues(session, job.dataset, set(questions["item"]))
    session.add(job)
    session.flush()
    _insert(session, Question, questions.assign(job_id=job.id, awaited=0, asked=0, round=0, ordered=0))


def find_job(session: Session, **columns: str) -> Job | None:
    return session.scalar(select(Job).filter_by(**columns))


def all_jobs(session: Session, dataset: str | None = None) -> Sequence[Job]:
    """Oldest first."""
    query = select(Job).order_by(Job.id)
    return session.scalars(query if dataset is None else query.where(Job.dataset == dataset)).all()


def job_identities(session: Session) -> Sequence[tuple[str, str, str, dict[str, Any]]]:
    """Each job's name, dataset, key and terms."""
    return session.execute(select(Job.name, Job.dataset, Job.key, Job.terms)).all()


def jobs_behind_bans(session: Session, name: str | None) -> list[str]:
    """The jobs, or else this one, that have yet to act on a ban or on its end."""
    query = select(Job.name).join(Worker).where(Worker.excluded.is_not(None) != (Worker.turn == NO_TURN))
    return list(session.scalars((query if name is None else query.where(Job.name == name)).distinct()))


def positions(session: Session) -> dict[str, int]:
    return dict(session.execute(select(DatasetRow.name, DatasetRow.position)).all())


def move_past(session: Session, dataset: str, position: int) -> None:
    """Give a dataset a position beyond both its own and this one."""
    _know_dataset(session, dataset)
    row = session.get_one(DatasetRow, dataset, with_for_update=True)
    row.position = max(row.position, position) + 1


def set_prelabels(session: Session, dataset: str, prelabels: pd.DataFrame) -> None:
    _know_dataset(session, dataset)
    session.execute(delete(Prelabel).where(Prelabel.dataset == dataset))
    _insert(session, Prelabel, prelabels[["item", "label", "confidence"]].assign(dataset=dataset))


def prelabels(session: Session, dataset: str) -> pd.DataFrame:
    query = select(Prelabel.item, Prelabel.label, Prelabel.confidence).where(Prelabel.dataset == dataset)
    return frame(session, query).astype({"item": STRING, "label": STRING, "confidence": float})


def unsettled_items(session: Session, job_ids: Sequence[int]) -> list[str]:
    """The open items that these jobs keep from others."""
    jobs = session.scalars(select(Job).where(Job.id.in_(job_ids)))
    keeping = [job.id for job in jobs.all() if not _is_review_queue(job)]
    return list(session.scalars(select(Question.item).where(Question.job_id.in_(keeping), ~Question.settled)))


def items_answered(session: Session, job_ids: Sequence[int], or_set_aside: Sequence[str]) -> list[str]:
    """The items with an answer in these jobs that counts, or is set aside for one of these reasons."""
    query = (
        select(Question.item)
        .join(Answer, Answer.question_id == Question.id)
        .join(Worker, (Worker.job_id == Answer.job_id) & (Worker.name == Answer.worker))
        .where(Question.job_id.in_(job_ids), Question.role == "regular", Worker.excluded.is_(None))
        .where(Answer.withdrawn.is_(None), Answer.set_aside.is_(None) | Answer.set_aside.in_(or_set_aside))
    )
    return list(session.scalars(query.distinct()))


def close_budgets(session: Session, job_ids: Sequence[int]) -> int:
    """Cut these jobs' budgets to what they have spent or promised, and return the sum of that."""
    jobs = session.scalars(select(Job).where(Job.id.in_(job_ids)).order_by(Job.id).with_for_update()).all()
    for job in jobs:
        job.budget = job.spent + job.reserved
    return sum(job.budget for job in jobs)


def count_answered_items(session: Session, dataset: str, *kinds: str) -> int:
    """The items that have a person's answer that counts, in a job of these kinds."""
    query = (
        select(func.count(Question.item.distinct()))
        .join(Job)
        .join(Answer, Answer.question_id == Question.id)
        .join(Worker, (Worker.job_id == Answer.job_id) & (Worker.name == Answer.worker))
        .where(Job.dataset == dataset, Job.kind.in_(kinds), Job.platform != "model")
        .where(Question.expected.is_(None), Worker.excluded.is_(None))
        .where(Answer.withdrawn.is_(None), Answer.set_aside.is_(None))
    )
    return session.scalar(query) or 0


def questions_of(session: Session, job: Job) -> pd.DataFrame:
    columns = (Question.role, Question.item, Question.proposed, Question.prior, Question.expected)
    query = select(Question.id.label("question"), *columns, Question.settled).where(Question.job_id == job.id)
    return frame(session, query.order_by(Question.id)).astype({"prior": float, "settled": bool})


def answers_of(session: Session, job: Job) -> pd.DataFrame:
    """The answers that were not withdrawn, oldest first, with those that are set aside."""
    columns = (
        Answer.worker,
        Answer.value,
        Answer.note,
        Answer.set_aside,
        Answer.cost,
        Answer.time,
        Answer.seconds,
        Answer.confidence,
    )
    query = select(Answer.question_id.label("question"), *columns).order_by(Answer.id)
    answers = frame(session, query.where(Answer.job_id == job.id, Answer.withdrawn.is_(None)))
    texts = dict.fromkeys(["worker", "value", "note", "set_aside"], STRING)
    numbers = dict.fromkeys(["time", "seconds", "confidence"], "float")
    return answers.astype(texts | numbers | {"question": "int64", "cost": "int64"})


def earnings(session: Session, job: Job) -> dict[str, int]:
    query = select(Answer.worker, func.sum(Answer.cost)).group_by(Answer.worker)
    rows = session.execute(query.where(Answer.job_id == job.id, Answer.withdrawn.is_(None)))
    return {worker: int(total) for worker, total in rows}


def golden_records(session: Session, dataset: str, platform: str) -> dict[str, tuple[int, int]]:
    """Golden tasks answered rightly, and in all, by each worker over a dataset's jobs on one platform."""
    right, taken = Worker.qualifiers_right + Worker.tests_right, Worker.qualifiers + Worker.tests
    query = select(Worker.name, func.sum(right), func.sum(taken)).join(Job).group_by(Worker.name)
    rows = session.execute(query.where(Job.dataset == dataset, Job.platform == platform))
    return {name: (int(right), int(taken)) for name, right, taken in rows}


def _is_review_queue(job: Job) -> bool:
    """Whether it is the unpaid job that an expert starts just by opening the queue."""
    return (job.kind, job.platform, job.budget) == ("relabel", "desk", 0) and job.terms["spec"]["review"]


def _leave_review_queues(session: Session, dataset: str, items: set[str]) -> None:
    """Take open items out of the queue, even one that an expert has in hand."""
    running = select(Job).filter_by(dataset=dataset, kind="relabel", state="running").order_by(Job.id)
    for queue in filter(_is_review_queue, session.scalars(running.with_for_update()).all()):
        for question in session.scalars(select(Question).filter_by(job_id=queue.id, settled=False)).all():
            if question.item in items:
                question.role, question.wanted, question.settled = "moved", 0, True
                queue.questions -= 1


def _know_dataset(session: Session, name: str) -> None:
    dialect: Any = sqlite if session.get_bind().dialect.name == "sqlite" else postgresql
    session.execute(dialect.insert(DatasetRow).values(name=name, position=0).on_conflict_do_nothing())


def _insert(session: Session, table: type[Base], rows: pd.DataFrame) -> None:
    columns = [rows[name].astype(object).where(rows[name].notna(), None).tolist() for name in rows.columns]
    names = list(rows.columns)
    if values := [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]:
        session.connection().execute(insert(table), values)
