"""Hand questions to people one at a time, as the desk does. What a call did is on disk when it returns."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from crowd_pipeline.campaign.answer_kinds.pair import other_side
from crowd_pipeline.campaign.platforms import platform_class
from crowd_pipeline.campaign.platforms.base import Reply
from crowd_pipeline.campaign.running.batching import Batcher
from crowd_pipeline.campaign.running.dealing import Dealer, Step, may_go_on
from crowd_pipeline.campaign.running.job_store import JobStore
from crowd_pipeline.campaign.running.tokens import swaps_sides
from crowd_pipeline.campaign.terms import Terms
from crowd_pipeline.errors import InputError
from crowd_pipeline.lake.ledger import records
from crowd_pipeline.lake.ledger.schema import SWAPPED, UNSOLVABLE, Question

MAX_NAME = 200
MAX_REASON = 2_000
NOT_OPEN = "This job is not open to you."


@dataclass(frozen=True)
class _Visit:
    """Someone asks for a question, perhaps with the answer to their last."""

    worker: str
    token: str = ""
    value: str = ""
    note: str | None = None


class Serving:
    def __init__(self, store: JobStore) -> None:
        self._store = store
        self._terms: dict[str, Terms] = {}
        self._batchers: dict[str, Batcher[_Visit, Step | InputError]] = {}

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
        self._check(job, worker)
        if self.access(job, worker) == "refused":
            raise InputError(NOT_OPEN)
        with self._store.changing(job) as state:
            state.workers([worker])
        return job

    def access(self, job: str, worker: str) -> Literal["open", "over", "refused"]:
        """Whether a job may yet have questions for this person, has no more, or never let them in."""
        with self._store.reading(job) as (book, terms):
            known = book.named([worker]).get(worker)
            if _keeps_out(terms, worker) or (known is None and self._store.bans(terms).cover(worker)):
                return "refused"
            return "open" if known is None or may_go_on(known, terms.spec) else "over"

    def next(self, job: str, worker: str) -> Step:
        """The question that this person holds, or a new one. It is theirs for the job's `minutes`."""
        self._check(job, worker)
        step = self._visit(job, _Visit(worker))
        if step.task is None and self._store.follow_bans(job):
            return self._visit(job, _Visit(worker))
        return step

    def submit(
        self, job: str, worker: str, token: str, value: str, reason: str | None = None
    ) -> tuple[bool, Step]:
        """Record an answer, and take the next step. A repeat changes nothing.

        False means that the question has all its answers by now, or that the job has closed. Otherwise the
        step has what is `stored`. Tags are given as `a|b`, or `[]` for none. A pair takes `left`, `right` or
        `tie`, for the task's `sides`. Experts may give `UNSOLVABLE` and a reason.
        """
        terms = self._check(job, worker)
        if value != UNSOLVABLE:
            value = terms.spec.asks_for.written(value)
        if not terms.allows(value):
            raise InputError(f"{value[:60]!r} is not one of this question's answers.")
        # One text that the database refuses would fail everyone who shares the transaction.
        note = "".join(each if each.isprintable() else " " for each in (reason or "")[:MAX_REASON])
        if swaps_sides(token, terms.spec):
            step = self._visit(job, _Visit(worker, token, other_side(value), SWAPPED))
            step = replace(step, stored=step.stored and other_side(step.stored))
        else:
            step = self._visit(job, _Visit(worker, token, value, note or None))
        return step.stored is not None, step

    def undo(self, job: str, expert: str, token: str) -> Step:
        """Take back the answer with this token, and hand its item out again. A repeat changes nothing."""
        if self._check(job, expert).spec.kind != "relabel":
            raise InputError("Only an expert's label can be undone.")
        with self._store.changing(job) as state:
            book, answer = state.book, state.book.answer(token)
            person = book.named([expert]).get(expert)
            if answer and person and answer.worker == expert and person.excluded is None:
                dealer, question = Dealer(state, book.leases([expert])), book.question(answer.question_id)
                dealer.put_back(person)
                state.withdraw(answer, question)
                question.asked -= 1
                state.reopen(question)
                with book.saving_later():  # The old lease is deleted before the new one is stored.
                    dealer.hand(question, person)
                return replace(dealer.steps([person])[0], stored=answer.value)
        return self.next(job, expert)

    def _check(self, job: str, worker: str) -> Terms:
        """The job's terms, if this person may work on it here."""
        if job not in self._terms:
            with self._store.reading(job) as (_, terms):
                self._batchers.setdefault(job, Batcher(partial(self._serve, job)))
                self._terms[job] = terms
        terms = self._terms[job]
        if not platform_class(terms.spec.platform).abilities.serves:
            raise InputError(f"The job {job} is answered on {terms.spec.platform}, not here.")
        if not (worker.strip() and len(worker) <= MAX_NAME and worker.isprintable()):
            raise InputError(f"A worker's id must be 1 to {MAX_NAME} printable characters.")
        if _keeps_out(terms, worker):
            raise InputError(NOT_OPEN)
        return terms

    def _visit(self, job: str, visit: _Visit) -> Step:
        step = self._batchers[job](visit)
        assert isinstance(step, Step)  # The batcher raises an error that it is given.
        return step

    def _serve(self, job: str, visits: list[_Visit]) -> list[Step | InputError]:
        """All the answers, and then all the next questions, with few more statements than one visit takes.

        A banned newcomer is refused. One who was banned later is excluded, and still gets their code.
        """
        with self._store.changing(job) as state:
            names = [visit.worker for visit in visits]
            known = state.book.named(names)
            names = [name for name in names if name in known or not state.bans.cover(name)]
            workers, dealer = state.workers(names), Dealer(state, state.book.leases(names))
            for worker in workers.values():
                dealer.take_back_if_void(worker)
            answering = [visit for visit in visits if visit.token and visit.worker in workers]
            replies: dict[str, tuple[Question, Reply]] = {}
            for visit in answering:
                # A person's second answer would be judged by counts that lack their first.
                if visit.worker not in replies and (
                    dealt := dealer.accept(workers[visit.worker], visit.token)
                ):
                    (question, started), given = dealt, (visit.worker, visit.token, visit.value, visit.note)
                    replies[visit.worker] = (
                        question,
                        Reply(question.number, *given, seconds=state.now - started),
                    )
            state.record(list(replies.values()))
            stored: dict[tuple[str, str], str | None] = {
                (reply.worker, reply.key): reply.value for _, reply in replies.values()
            }
            for visit in answering:
                if (visit.worker, visit.token) not in stored:
                    stored[visit.worker, visit.token] = dealer.stored(workers[visit.worker], visit.token)
            steps = dict(zip(workers, dealer.steps(list(workers.values())), strict=True))
        return [
            replace(steps[visit.worker], stored=stored.get((visit.worker, visit.token)))
            if visit.worker in steps
            else InputError(NOT_OPEN)
            for visit in visits
        ]


def _keeps_out(terms: Terms, worker: str) -> bool:
    return worker in terms.spec.blocked or bool(terms.prices and worker not in terms.prices)
