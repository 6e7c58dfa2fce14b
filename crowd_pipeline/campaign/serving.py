"""Hand questions to people one at a time, as the desk does. What a call did is on disk when it returns."""

import hashlib
import secrets
from dataclasses import dataclass
from typing import Literal

from crowd_pipeline.campaign.platforms import platform_class
from crowd_pipeline.campaign.platforms.base import Reply
from crowd_pipeline.campaign.store import JobStore
from crowd_pipeline.campaign.tally import Tally
from crowd_pipeline.errors import InputError
from crowd_pipeline.lake.ledger import records
from crowd_pipeline.lake.ledger.tables import Job, Lease, Question, Worker

MAX_NAME = 200
MAX_REASON = 2_000


@dataclass(frozen=True)
class Task:
    """A question as its worker may see it. A hidden test looks like any other."""

    token: str
    item: str
    text: str | None
    image: str | None
    proposed: str | None
    """The label that a yes-or-no question asks about. A choice has none: it would anchor the worker."""
    qualifying: bool
    expires: float


@dataclass(frozen=True)
class Step:
    """What comes next for one person."""

    state: Literal["question", "done", "failed"]
    """`failed` is for the qualification test. Whoever is excluded later is simply `done`."""
    answered: int
    """Their answers so far: in the qualification test while it lasts, and after it from then on."""
    task: Task | None = None
    code: str | None = None
    """The completion code, once they are done and if they answered anything."""
    may_return: bool = False
    """Others hold questions that could yet come back or need another answer."""


class Serving:
    def __init__(self, store: JobStore) -> None:
        self._store = store

    def job_of(self, key: str) -> str:
        """The name of the job whose link holds this key. Experts need no link, so no relabel job has one."""
        with self._store.ledger.read() as session:
            job = records.find_job(session, key=key) if key.isalnum() else None
            if job is None or job.kind == "relabel":
                raise InputError("This link leads to no job. Check that it was copied whole.")
            return job.name

    def admit(self, key: str, worker: str) -> str:
        """Let a worker into the job whose link holds this key. Returns the job's name."""
        job = self.job_of(key)
        self._store.change(job, lambda tally: _worker(tally, worker))
        return job

    def next(self, job: str, worker: str) -> Step:
        """The question that this person holds, or a new one. It is theirs for the job's `minutes`."""
        return self._store.change(job, lambda tally: _step(tally, _worker(tally, worker)))

    def submit(
        self, job: str, worker: str, token: str, value: str, reason: str | None = None
    ) -> tuple[bool, Step]:
        """Record an answer, and take the next step. A repeat changes nothing.

        False means that the question had gone to someone else. Experts may give `UNSOLVABLE` and a reason.
        """
        note = (reason or "").replace("\0", "")[:MAX_REASON] or None

        def call(tally: Tally) -> tuple[bool, Step]:
            if not tally.terms.allows(value):
                raise InputError(f"{value[:60]!r} is not one of this question's answers.")
            person = _worker(tally, worker)
            return _answer(tally, worker, token, value, note), _step(tally, person)

        return self._store.change(job, call)

    def undo(self, job: str, expert: str, token: str) -> Step:
        """Take back the answer with this token, and hand its item out again. A repeat changes nothing."""
        return self._store.change(job, lambda tally: _undo(tally, expert, token))


def _undo(tally: Tally, expert: str, token: str) -> Step:
    if tally.terms.spec.kind != "relabel":
        raise InputError("Only an expert's label can be undone.")
    book, person = tally.book, _worker(tally, expert)
    answer = book.answer(token) if token.isalnum() else None
    if answer and answer.worker == expert and person.excluded is None:
        if held := book.lease(expert):
            book.end(held[0])
            tally.give_back(held[1], expert)
        question = book.question(answer.question_id)
        tally.withdraw(answer, question, person)
        question.asked -= 1
        tally.reopen(question)
        _lease(tally, question, person)
    return _step(tally, person)


def _worker(tally: Tally, name: str) -> Worker:
    job, terms = tally.book.job, tally.terms
    if not platform_class(job.platform).abilities.serves:
        raise InputError(f"The job {job.name} is answered on {job.platform}, not here.")
    if not (name.strip() and len(name) <= MAX_NAME and name.isprintable()):
        raise InputError(f"A worker's id must be 1 to {MAX_NAME} printable characters.")
    if name in terms.spec.blocked or (terms.prices and name not in terms.prices):
        raise InputError("This job is not open to you.")
    return tally.worker(name)


def _answer(tally: Tally, worker: str, token: str, value: str, note: str | None) -> bool:
    held = tally.book.lease(worker)
    if held is None or held[0].token != token:
        earlier = tally.book.answer(token) if token.isalnum() else None
        return earlier is not None and earlier.worker == worker
    lease, question = held
    reply = Reply(question.number, worker, token, value, note, seconds=tally.now - lease.started)
    tally.book.end(lease)
    tally.record([(question, reply)])
    return True


def _step(tally: Tally, worker: Worker) -> Step:
    book, spec = tally.book, tally.terms.spec
    if held := book.lease(worker.name):
        held[0].expires = tally.now + spec.minutes * 60
    elif worker.excluded is None and book.job.state == "running" and not _had_enough(tally, worker):
        for lease, question in book.expired(tally.now):
            book.end(lease)
            tally.give_back(question, lease.worker)
        if chosen := _choose(tally, worker):
            held = _lease(tally, chosen, worker)
    if held:
        lease, question = held
        qualifying = question.role == "qualification"
        proposed = question.proposed if spec.question == "yes-no" else None
        task = Task(
            lease.token, question.item, question.text, question.image, proposed, qualifying, lease.expires
        )
        return Step("question", worker.qualifiers if qualifying else worker.answers, task)
    if worker.excluded is not None and worker.qualifiers and not worker.answers:
        return Step("failed", worker.qualifiers)
    code = (spec.completion_code or worker.code) if worker.answers else None
    welcome = worker.excluded is None and book.job.state == "running" and not _had_enough(tally, worker)
    return Step("done", worker.answers, code=code, may_return=welcome and book.job.awaited > 0)


def _had_enough(tally: Tally, worker: Worker) -> bool:
    limit = tally.terms.spec.questions_per_worker
    return limit is not None and worker.answers >= limit


def _choose(tally: Tally, worker: Worker) -> Question | None:
    book, job, spec = tally.book, tally.book.job, tally.terms.spec
    question = book.next_in_queue(worker, worker.name if spec.workers else "")
    if question is None:
        worker.turn = job.turn
        return None
    if job.budget - job.spent - job.reserved < tally.terms.price(worker.name):
        return None
    # Whatever the search passed over, this worker has answered, so the next search starts here.
    worker.turn = max(worker.turn, question.turn - 1)
    role = None
    if worker.qualifiers < spec.qualification:
        role = "qualification"
    elif spec.test_gap:
        block, place = divmod(worker.answers, spec.test_gap)
        role = "hidden" if place == _draw(job, worker, f"block {block}") % spec.test_gap else None
    if role and (tests := book.unseen_tests(worker.name, role)):
        return book.question(
            tests[_draw(job, worker, f"test {worker.qualifiers + worker.tests}") % len(tests)]
        )
    return question


def _draw(job: Job, worker: Worker, purpose: str) -> int:
    """A number that the worker cannot foresee, and that stays the same when a page is loaded again."""
    return int.from_bytes(
        hashlib.blake2b(f"{job.created} {worker.code} {purpose}".encode(), digest_size=8).digest()
    )


def _lease(tally: Tally, question: Question, worker: Worker) -> tuple[Lease, Question] | None:
    if not tally.reserve(question, 1, worker.name):
        return None
    lease = Lease(
        token=secrets.token_hex(16),
        job_id=question.job_id,
        question_id=question.id,
        worker=worker.name,
        started=tally.now,
        expires=tally.now + tally.terms.spec.minutes * 60,
    )
    tally.book.add(lease)
    return lease, question
