"""One job inside a transaction: the rows that the engine reads and changes."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any, NamedTuple

from sqlalchemy import Integer, Row, bindparam, exists, func, insert, literal_column, select, update
from sqlalchemy.orm import Session

from crowd_pipeline.errors import InputError
from crowd_pipeline.lake.ledger.schema import TEXT, Answer, Base, DatasetRow, Job, Lease, Question, Worker
from crowd_pipeline.lake.ledger.statements import chunks, covering, for_each_row

Held = tuple[Lease, Question]


class AnswerRow(NamedTuple):
    """An `Answer` as a tuple, which is far quicker to make and to store."""

    question_id: int
    worker: str
    key: str
    value: str
    note: str | None
    set_aside: str | None
    cost: int
    time: float
    seconds: float | None
    confidence: float | None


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
_ANSWERS = select(*(getattr(Answer, name) for name in AnswerRow._fields)).where(_NOT_WITHDRAWN)
_ADD_ANSWER = insert(Answer)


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

    def add_answers(self, answers: Sequence[AnswerRow]) -> None:
        if not answers:
            return
        columns = {"job_id": (self.job.id,) * len(answers), "position": (self.position,) * len(answers)}
        for name, values in zip(AnswerRow._fields, zip(*answers, strict=True), strict=True):
            if values[0] is not None or values.count(None) < len(values):  # SQLite is slow to take a None.
                columns[name] = values
        for_each_row(self.session.connection(), _ADD_ANSWER, columns)

    def withdraw(self, answer: AnswerRow) -> None:
        change = update(Answer).where(Answer.job_id == self.job.id, Answer.key == answer.key, _NOT_WITHDRAWN)
        self.session.connection().execute(change.values(withdrawn=self.position))

    def end(self, lease: Lease) -> None:
        self.session.delete(lease)

    def named(self, names: Collection[str]) -> dict[str, Worker]:
        """Those of these workers that the job has."""
        for missing in chunks([name for name in names if name not in self._workers]):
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

    def answer_by(self, worker: str, question: Question) -> AnswerRow | None:
        return self._answer(Answer.question_id == question.id, Answer.worker == worker)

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

    def asks(self, in_round: int | None) -> Sequence[Row[*tuple[Any, ...]]]:
        """A round's questions, or else all that await answers, each with how many it asks for."""
        count, which = (Question.ordered, Question.round == in_round)
        if in_round is None:
            count, which = Question.awaited, Question.awaited > 0
        query = select(Question.id, Question.number, Question.item, Question.text, Question.image)
        query = query.add_columns(Question.proposed, count, Question.awaited, Question.only_for)
        query = query.where(Question.job_id == self.job.id, which).order_by(Question.number)
        return self.session.connection().execute(query).all()

    def with_ids(self, ids: Iterable[int]) -> dict[int, Question]:
        """These questions, and perhaps others."""
        found = (self._questions(among, order=()) for among in covering(Question.id, ids))
        return {question.id: question for questions in found for question in questions}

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

    def given(self, questions: Iterable[Question]) -> dict[int, list[AnswerRow]]:
        """Each question's current answers, oldest first, by the question's id."""
        answers: dict[int, list[AnswerRow]] = {question.id: [] for question in questions}
        for among in covering(Answer.question_id, answers):
            for row in self.session.connection().execute(_ANSWERS.where(among).order_by(Answer.id)).all():
                if (its := answers.get(row[0])) is not None:
                    its.append(AnswerRow._make(row))
        return answers

    def who_answered(self, question_ids: Iterable[int]) -> dict[int, list[str]]:
        """The worker of each current answer, by the question's id."""
        workers: dict[int, list[str]] = {question_id: [] for question_id in question_ids}
        for chunk in chunks(list(workers)):
            query = select(Answer.question_id, Answer.worker).where(
                Answer.question_id.in_(chunk), _NOT_WITHDRAWN
            )
            for question_id, worker in self.session.connection().execute(query).all():
                workers[question_id].append(worker)
        return workers

    def answer(self, key: str) -> AnswerRow | None:
        """The current answer that was given with a lease's token."""
        return self._answer(Answer.job_id == self.job.id, Answer.key == key) if key.isalnum() else None

    def values_by_key(self) -> dict[str, str]:
        rows = self.session.connection().execute(
            select(Answer.key, Answer.value).where(Answer.job_id == self.job.id, _NOT_WITHDRAWN)
        )
        return dict(rows.all())

    def latest_answer_times(self) -> dict[int, float]:
        """By the question's number."""
        query = select(Question.number, func.max(Answer.time)).join(Answer).group_by(Question.number)
        return dict(self.session.execute(query.where(Answer.job_id == self.job.id)).all())

    def _answer(self, *conditions: Any) -> AnswerRow | None:
        row = self.session.connection().execute(_ANSWERS.where(*conditions).limit(1)).first()
        return AnswerRow._make(row) if row else None

    def _questions(self, *conditions: Any, order: tuple[Any, ...] = (Question.number,)) -> Sequence[Question]:
        query = select(Question).where(Question.job_id == self.job.id, *conditions).order_by(*order)
        return self.session.scalars(query).all()
