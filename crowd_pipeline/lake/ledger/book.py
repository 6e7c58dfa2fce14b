"""One job inside a transaction: the rows that the engine reads and changes."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any

from sqlalchemy import Integer, bindparam, exists, func, literal_column, select
from sqlalchemy.orm import Session

from crowd_pipeline.errors import InputError
from crowd_pipeline.lake.ledger.schema import TEXT, Answer, Base, DatasetRow, Job, Lease, Question, Worker

Held = tuple[Lease, Question]

_CHUNK = 10_000

# These run for every answer, and building a statement costs more than running it. Partial indexes serve only
# conditions that are written out, not bound.
_JOB, _WORKER = bindparam("job", type_=Integer), bindparam("worker", type_=TEXT)
_WANTED = Question.wanted > literal_column("0")
_GOLDEN = Question.role != literal_column("'regular'")
_NOT_WITHDRAWN = Answer.withdrawn.is_(None)
_UNSEEN = ~exists().where(Answer.question_id == Question.id, Answer.worker == _WORKER, _NOT_WITHDRAWN)
_READ_JOB = select(Job).where(Job.name == bindparam("name"))
_LOCK_JOB = _READ_JOB.with_for_update()
_LOCK_DATASET = select(DatasetRow).where(DatasetRow.name == bindparam("name")).with_for_update(key_share=True)
_NAMES = bindparam("names", type_=TEXT, expanding=True)
_NAMED = select(Worker).where(Worker.job_id == _JOB, Worker.name.in_(_NAMES))
_HELD = select(Lease, Question).join(Question).where(Lease.job_id == _JOB)
_LEASES = _HELD.where(Lease.worker.in_(_NAMES))
_EXPIRED = _HELD.where(Lease.expires <= bindparam("now"))
_QUEUE = select(Question.id).where(
    Question.job_id == _JOB, Question.only_for == bindparam("only_for"), _WANTED
)
_QUEUED = (
    _QUEUE.where(_UNSEEN, Question.turn > bindparam("after")).order_by(Question.turn).limit(bindparam("most"))
)
_RETURNED = _QUEUED.where(Question.turn <= 0)
_ANY_RETURNED = _QUEUE.where(Question.turn == 0).limit(1)
_TESTS = select(Question.id).where(
    Question.job_id == _JOB, _GOLDEN, Question.role == bindparam("role"), _UNSEEN
)
_BY_KEY = select(Answer).where(Answer.job_id == _JOB, Answer.key == bindparam("key"), _NOT_WITHDRAWN)
_GIVEN = (
    select(Answer, Worker)
    .join(Worker, (Worker.job_id == Answer.job_id) & (Worker.name == Answer.worker))
    .where(Answer.question_id.in_(bindparam("ids", expanding=True)), _NOT_WITHDRAWN)
    .order_by(Answer.id)
)


class NoJob(InputError):
    """The ledger has no job of some name."""


class Book:
    """With `lock`, nobody else changes the job until the transaction ends. Changed rows are saved with it."""

    def __init__(self, session: Session, name: str, *, lock: bool) -> None:
        job = session.scalar(_LOCK_JOB if lock else _READ_JOB, {"name": name})
        if job is None:
            raise NoJob(f"There is no job called {name!r}. `crowd-pipeline job list` shows the jobs.")
        self.job = job
        self.session = session
        self._workers: dict[str, Worker] = {}
        self._any_returned: dict[str, bool] = {}

    @cached_property
    def position(self) -> int:
        """The dataset's position for what this transaction records. An audit does not move it."""
        if self.job.kind == "audit":
            return 0
        with self.session.no_autoflush:
            dataset = self.session.scalars(_LOCK_DATASET, {"name": self.job.dataset}).one()
        dataset.position += 1
        return dataset.position

    def saving_later(self) -> AbstractContextManager[object]:
        """Within the block, queries do not see the changes made in it, which can then be written together."""
        self.session.flush()
        return self.session.no_autoflush

    def add(self, row: Base) -> None:
        self.session.add(row)

    def add_answer(self, **columns: Any) -> Answer:
        self.add(answer := Answer(job_id=self.job.id, position=self.position, **columns))
        return answer

    def withdraw(self, answer: Answer) -> None:
        answer.withdrawn = self.position

    def end(self, lease: Lease) -> None:
        self.session.delete(lease)

    def named(self, names: Collection[str]) -> dict[str, Worker]:
        """Those of these workers that the job has."""
        if missing := [name for name in names if name not in self._workers]:
            found = self.session.scalars(_NAMED, {"job": self.job.id, "names": missing})
            self._workers |= {worker.name: worker for worker in found}
        return {name: self._workers[name] for name in names if name in self._workers}

    def workers(self) -> Sequence[Worker]:
        return self.session.scalars(select(Worker).where(Worker.job_id == self.job.id)).all()

    def leases(self, workers: list[str]) -> dict[str, Held]:
        rows = self.session.execute(_LEASES, {"job": self.job.id, "names": workers})
        return {lease.worker: (lease, question) for lease, question in rows}

    def expired(self, now: float) -> list[Held]:
        return [(row[0], row[1]) for row in self.session.execute(_EXPIRED, {"job": self.job.id, "now": now})]

    def question(self, question_id: int) -> Question:
        return self.session.get_one(Question, question_id)

    def next_in_queue(self, worker: Worker, only_for: str, used_up: Collection[int]) -> Question | None:
        """An abandoned question, which has turn 0, or else the first after the worker's turn."""
        values = {"job": self.job.id, "worker": worker.name, "only_for": only_for, "most": len(used_up) + 1}
        if only_for not in self._any_returned:
            self._any_returned[only_for] = self.session.scalar(_ANY_RETURNED, values) is not None
        searches = [(_RETURNED, -1)] * self._any_returned[only_for] + [(_QUEUED, worker.turn)]
        for query, after in searches:
            for found in self.session.connection().scalars(query, values | {"after": after}).all():
                if found not in used_up:
                    return self.question(found)
        return None

    def undone_by(self, worker: str, used_up: Collection[int]) -> Question | None:
        """A question that wants an answer again since this worker took theirs back."""
        mine = select(Answer.question_id).where(Answer.job_id == self.job.id, Answer.worker == worker)
        query = select(Question).where(Question.id.in_(mine), Question.id.not_in(used_up), _WANTED, _UNSEEN)
        return self.session.scalar(query.order_by(Question.id).limit(1), {"worker": worker})

    def answer_by(self, worker: str, question: Question) -> Answer | None:
        mine = select(Answer).where(Answer.question_id == question.id, Answer.worker == worker)
        return self.session.scalar(mine.where(_NOT_WITHDRAWN).limit(1))

    def unseen_tests(self, worker: str, role: str) -> list[int]:
        return sorted(self.session.scalars(_TESTS, {"job": self.job.id, "worker": worker, "role": role}))

    def hidden_tests(self) -> Sequence[Question]:
        """The least used first."""
        return self._questions(_GOLDEN, Question.role == "hidden", order=(Question.asked, Question.number))

    def wanted(self) -> Sequence[Question]:
        return self._questions(_WANTED, order=(Question.turn,))

    def awaited(self) -> Sequence[Question]:
        return self._questions(Question.awaited > 0)

    def open_items(self) -> list[str]:
        query = select(Question.item).where(Question.job_id == self.job.id, ~Question.settled)
        return sorted(self.session.scalars(query))

    def in_round(self, number: int) -> Sequence[Question]:
        return self._questions(Question.round == number)

    def numbered(self, numbers: Iterable[int]) -> dict[int, Question]:
        found = (self._questions(Question.number.in_(chunk)) for chunk in chunks(sorted(set(numbers))))
        return {question.number: question for questions in found for question in questions}

    def ids_by_number(self) -> dict[int, int]:
        query = select(Question.number, Question.id).where(Question.job_id == self.job.id)
        return dict(self.session.connection().execute(query).all())

    def last_number(self) -> int:
        return (
            self.session.scalar(select(func.max(Question.number)).where(Question.job_id == self.job.id)) or 0
        )

    def answered_by(self, worker: str) -> Sequence[Question]:
        mine = select(Answer.question_id).where(Answer.job_id == self.job.id, Answer.worker == worker)
        return self._questions(Question.id.in_(mine), order=(Question.id,))

    def given(self, questions: Iterable[Question]) -> dict[int, list[tuple[Answer, Worker]]]:
        """Each question's current answers, oldest first, by the question's id."""
        answers: dict[int, list[tuple[Answer, Worker]]] = {question.id: [] for question in questions}
        for chunk in chunks(list(answers)):
            for answer, worker in self.session.execute(_GIVEN, {"ids": chunk}):
                answers[answer.question_id].append((answer, worker))
        return answers

    def who_answered(self, questions: Iterable[Question]) -> dict[int, list[str]]:
        """The worker of each current answer, by the question's id."""
        workers: dict[int, list[str]] = {question.id: [] for question in questions}
        for chunk in chunks(list(workers)):
            query = select(Answer.question_id, Answer.worker).where(
                Answer.question_id.in_(chunk), _NOT_WITHDRAWN
            )
            for question_id, worker in self.session.connection().execute(query).all():
                workers[question_id].append(worker)
        return workers

    def answer(self, key: str) -> Answer | None:
        """The current answer that was given with a lease's token."""
        return self.session.scalar(_BY_KEY, {"job": self.job.id, "key": key}) if key.isalnum() else None

    def values_by_key(self) -> dict[str, str]:
        rows = self.session.connection().execute(
            select(Answer.key, Answer.value).where(Answer.job_id == self.job.id, _NOT_WITHDRAWN)
        )
        return dict(rows.all())

    def latest_answer_times(self) -> dict[int, float]:
        """By the question's number."""
        query = select(Question.number, func.max(Answer.time)).join(Answer).group_by(Question.number)
        return dict(self.session.execute(query.where(Answer.job_id == self.job.id)).all())

    def _questions(self, *conditions: Any, order: tuple[Any, ...] = (Question.number,)) -> Sequence[Question]:
        query = select(Question).where(Question.job_id == self.job.id, *conditions).order_by(*order)
        return self.session.scalars(query).all()


def chunks(values: list[int]) -> Iterable[list[int]]:
    """Databases limit the number of values in one statement."""
    return (values[start : start + _CHUNK] for start in range(0, len(values), _CHUNK))
