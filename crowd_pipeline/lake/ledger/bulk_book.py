"""A `Book` for transactions that touch thousands of questions.

Its job, questions and answers are plain objects with the attributes of the mapped ones, which take ten times
as long to load, change and save. So the engine's rules are the same code for one answer and for a delivery.
"""

from collections.abc import Iterable, Sequence
from dataclasses import field, make_dataclass
from operator import attrgetter
from typing import Any

from sqlalchemy import bindparam, insert, select, update
from sqlalchemy.orm import Session

from crowd_pipeline.lake.ledger.book import Book, chunks
from crowd_pipeline.lake.ledger.schema import Answer, Base, Job, Question, Worker

_CHANGING = ("settled", "wanted", "only_for", "turn", "awaited", "asked", "round", "ordered")
"""The columns of a question that change after the launch."""
_STORED = tuple(column.name for column in Answer.__table__.columns if column.name != "id")

_changing, _stored = attrgetter(*_CHANGING), attrgetter(*_STORED)


def _plain(table: type[Base]) -> Any:
    fields = [(column.name, Any, field(default=None)) for column in table.__table__.columns]
    return make_dataclass(f"Plain{table.__name__}", fields, eq=False, slots=True)


_PlainJob, _PlainQuestion, _PlainAnswer = map(_plain, (Job, Question, Answer))


class BulkBook(Book):
    """For platforms with rounds, which have no leases. Call `save` before the transaction ends."""

    def __init__(self, session: Session, name: str, *, lock: bool) -> None:
        super().__init__(session, name, lock=lock)
        self._mapped_job = self.job
        self.job = _PlainJob(*(getattr(self.job, name) for name in _PlainJob.__slots__))
        self._loaded: dict[int, Question] = {}
        self._saved: dict[int, tuple[Any, ...]] = {}
        self._new: list[Answer] = []

    def add_answer(self, **columns: Any) -> Answer:
        answer: Answer = _PlainAnswer(job_id=self.job.id, position=self.position, **columns)
        self._new.append(answer)
        return answer

    def withdraw(self, answer: Answer) -> None:
        super().withdraw(answer)
        change = update(Answer).where(Answer.id == answer.id).values(withdrawn=answer.withdrawn)
        self.session.connection().execute(change)

    def given(self, questions: Iterable[Question]) -> dict[int, list[tuple[Answer, Worker]]]:
        self.save()
        answers: dict[int, list[tuple[Answer, Worker]]] = {question.id: [] for question in questions}
        workers = {worker.name: worker for worker in self.workers()}
        for chunk in chunks(list(answers)):
            query = select(Answer.__table__).where(Answer.question_id.in_(chunk), Answer.withdrawn.is_(None))
            for row in self.session.connection().execute(query.order_by(Answer.id)).all():
                answer = _PlainAnswer(*row)
                answers[answer.question_id].append((answer, workers[answer.worker]))
        return answers

    def save(self) -> None:
        """Write what has changed."""
        for name in _PlainJob.__slots__:
            if getattr(self._mapped_job, name) != (value := getattr(self.job, name)):
                setattr(self._mapped_job, name, value)
        self.session.flush()
        self._for_each(insert(Answer), _STORED, list(map(_stored, self._new)))
        self._new.clear()
        now = {key: _changing(question) for key, question in self._loaded.items()}
        changed = [(*values, key) for key, values in now.items() if values != self._saved[key]]
        self._for_each(update(Question).where(Question.id == bindparam("row")), (*_CHANGING, "row"), changed)
        self._saved = now

    def _questions(self, *conditions: Any, order: tuple[Any, ...] = (Question.number,)) -> Sequence[Question]:
        self.save()
        query = select(Question.__table__).where(Question.job_id == self.job.id, *conditions)
        found = []
        for row in self.session.connection().execute(query.order_by(*order)).all():
            question = _PlainQuestion(*row)
            if question.id not in self._loaded:
                self._loaded[question.id], self._saved[question.id] = question, _changing(question)
            found.append(self._loaded[question.id])
        return found

    def _for_each(self, statement: Any, names: Sequence[str], rows: list[tuple[Any, ...]]) -> None:
        """Run a statement for each row of values, whose `names` are in the order of the table's columns."""
        connection = self.session.connection()
        if rows and connection.dialect.positional:  # SQLite takes the rows as they are, in half the time.
            compiled = statement.compile(connection, column_keys=list(names))
            assert compiled.positiontup == list(names)
            connection.exec_driver_sql(str(compiled), rows)
        elif rows:
            connection.execute(statement, [dict(zip(names, row, strict=True)) for row in rows])
