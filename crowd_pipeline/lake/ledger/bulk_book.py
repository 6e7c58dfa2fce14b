"""A `Book` for transactions that touch thousands of questions.

Its job and questions are plain objects with the attributes of the mapped ones, which take ten times as long
to load, change and save. So the engine's rules are the same code for one answer and for a delivery.
"""

from collections.abc import Sequence
from dataclasses import make_dataclass
from itertools import compress
from operator import attrgetter, ne
from typing import Any

from sqlalchemy import bindparam, select, update
from sqlalchemy.orm import Session

from crowd_pipeline.lake.ledger.book import Book
from crowd_pipeline.lake.ledger.schema import Job, Question
from crowd_pipeline.lake.ledger.statements import for_each_row

_CHANGING = ("settled", "wanted", "only_for", "turn", "awaited", "asked", "round", "ordered")
"""The columns of a question that change after the launch."""
_LOADED = (*_CHANGING, "id", "role", "proposed", "prior", "expected", "planned", "crew")
"""Those that the engine's rules read. What a question shows comes from `asks`."""

_PlainJob: Any = make_dataclass("PlainJob", Job.__table__.columns.keys(), eq=False, slots=True)
_PlainQuestion: Any = make_dataclass("PlainQuestion", _LOADED, eq=False, slots=True)
_QUESTIONS = select(*(Question.__table__.columns[name] for name in _LOADED))
_CHANGE = update(Question).where(Question.id == bindparam("row"))
_changing = attrgetter(*_CHANGING)


class BulkBook(Book):
    """For platforms with rounds, which have no leases. Call `save` before the transaction ends."""

    def __init__(self, session: Session, name: str) -> None:
        super().__init__(session, name, lock=True)
        self._mapped_job = self.job
        self.job = _PlainJob(*(getattr(self.job, name) for name in _PlainJob.__slots__))
        self._loaded: dict[int, Question] = {}
        self._saved: list[tuple[Any, ...]] = []
        """The changing columns of each loaded question, as the ledger has them."""

    def save(self) -> None:
        """Write what has changed."""
        for name in _PlainJob.__slots__:
            if getattr(self._mapped_job, name) != (value := getattr(self.job, name)):
                setattr(self._mapped_job, name, value)
        self.session.flush()
        saved, self._saved = self._saved, list(map(_changing, self._loaded.values()))
        if any(changed := list(map(ne, saved, self._saved))):
            before, after = (zip(*compress(rows, changed), strict=True) for rows in (saved, self._saved))
            columns = {
                name: new for name, old, new in zip(_CHANGING, before, after, strict=True) if new != old
            }
            columns["row"] = tuple(compress(self._loaded, changed))
            for_each_row(self.session.connection(), _CHANGE, columns)

    def _questions(self, *conditions: Any, order: tuple[Any, ...] = (Question.number,)) -> Sequence[Question]:
        self.save()
        query = _QUESTIONS.where(Question.job_id == self.job.id, *conditions).order_by(*order)
        found = []
        for row in self.session.connection().execute(query).all():
            question = _PlainQuestion(*row)
            if question.id not in self._loaded:
                self._loaded[question.id] = question
                self._saved.append(_changing(question))
            found.append(self._loaded[question.id])
        return found
