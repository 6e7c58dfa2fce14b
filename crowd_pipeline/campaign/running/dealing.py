"""Who gets which question next."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from crowd_pipeline.campaign.answer_kinds.base import Shown
from crowd_pipeline.campaign.running import tokens
from crowd_pipeline.campaign.running.job_state import JobState
from crowd_pipeline.campaign.spec import JobSpec
from crowd_pipeline.lake.ledger.book import Held
from crowd_pipeline.lake.ledger.schema import Lease, Question, Worker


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
    sides: tuple[Shown, ...] = ()
    """A pair's left and right, as this person is to see them."""


@dataclass(frozen=True)
class Step:
    """What comes next for one person."""

    state: Literal["question", "done", "failed"]
    """`failed` is for the qualification test. Whoever is excluded later is simply `done`."""
    answered: int
    """Their answers so far: in the qualification test while it lasts, and after it from then on."""
    task: Task | None = None
    code: str | None = None
    """Once there is no question: the code for finishing, for failing the test, or for finding no work."""
    may_return: bool = False
    """Others hold questions that could yet come back or need another answer."""
    passed: bool = False
    """They have passed a qualification test."""
    stored: str | None = None
    """After an answer, what the ledger holds for its question. After an undo, what was taken back."""


def has_failed(worker: Worker) -> bool:
    return worker.excluded is not None and worker.qualifiers > 0 and not worker.answers


def has_passed(worker: Worker, spec: JobSpec) -> bool:
    return 0 < spec.qualification <= worker.qualifiers and not has_failed(worker)


def may_go_on(worker: Worker, spec: JobSpec) -> bool:
    limit = spec.questions_per_worker
    return worker.excluded is None and (limit is None or worker.answers < limit)


def code_for(worker: Worker, spec: JobSpec) -> str:
    """A platform may pay for the completion code, so it is only for those who have worked or passed."""
    if has_failed(worker):
        return spec.screened_out_code or f"SCREENED-{worker.code}"
    if worker.answers or has_passed(worker, spec):
        return spec.completion_code or worker.code
    return spec.no_work_code or f"NOWORK-{worker.code}"


class Dealer:
    """Deals to several people in one transaction. `held` is what they have in hand, by name."""

    def __init__(self, state: JobState, held: dict[str, Held]) -> None:
        self._state, self._book, self._spec = state, state.book, state.terms.spec
        self._held = held
        self._used_up: set[int] = set()

    def steps(self, workers: Sequence[Worker]) -> list[Step]:
        self._take_back_expired()
        with self._book.saving_later():
            for worker in workers:
                if worker.name not in self._held and (chosen := self._next_for(worker)):
                    self.hand(chosen, worker)
        return [self._step(worker) for worker in workers]

    def hand(self, question: Question, worker: Worker) -> None:
        """Give this person this question, if the budget allows."""
        if not self._state.reserve(question, 1, worker.name):
            return
        if question.role == "regular" and not question.wanted:
            self._used_up.add(question.id)
        lease = Lease(
            token=tokens.make(self._secret(worker), question.number, self._state.now),
            job_id=question.job_id,
            question_id=question.id,
            worker=worker.name,
            started=self._state.now,
            expires=self._expiry(),
        )
        self._book.add(lease)
        self._held[worker.name] = lease, question

    def put_back(self, worker: Worker) -> None:
        """Return the question that this person has in hand, if any."""
        if in_hand := self._held.pop(worker.name, None):
            self._book.end(in_hand[0])
            self._state.give_back(in_hand[1], worker.name)

    def take_back_if_void(self, worker: Worker) -> None:
        """Neither a ban nor a job that takes an item from the review queue ends a lease by itself."""
        in_hand = self._held.get(worker.name)
        if in_hand and (worker.excluded is not None or in_hand[1].role == "moved"):
            self.put_back(worker)

    def accept(self, worker: Worker, token: str) -> tuple[Question, float] | None:
        """The question that an answer with this token is for, and when it was dealt. Its money is set aside.

        An answer after the time limit is accepted too, unless its question has all that it wants by now.
        """
        lease, in_hand = self._held.get(worker.name, (None, None))
        dealt = tokens.read(self._secret(worker), token)
        if lease and in_hand and (lease.token == token or (dealt and dealt.question == in_hand.number)):
            del self._held[worker.name]
            self._book.end(lease)
            return in_hand, dealt.time if dealt and lease.token != token else lease.started
        if dealt is None or not self._welcome(worker):
            return None
        self._take_back_expired()
        question = self._book.numbered([dealt.question])[dealt.question]
        wanted = {
            "regular": question.wanted > 0 and question.only_for in ("", worker.name),
            "qualification": worker.qualifiers < self._spec.qualification,
            "hidden": True,
        }
        if not wanted.get(question.role) or self._book.answer_by(worker.name, question):
            return None
        self.put_back(worker)
        return (question, dealt.time) if self._state.reserve(question, 1, worker.name) else None

    def stored(self, worker: Worker, token: str) -> str | None:
        """This person's answer to a token's question, if the ledger has one."""
        if dealt := tokens.read(self._secret(worker), token):
            answer = self._book.answer_by(worker.name, self._book.numbered([dealt.question])[dealt.question])
        else:
            answer = self._book.answer(token)
        return answer.value if answer and answer.worker == worker.name else None

    def _take_back_expired(self) -> None:
        for lease, _ in self._held.values():
            lease.expires = self._expiry()
        for lease, question in self._book.expired(self._state.now):
            self._book.end(lease)
            self._state.give_back(question, lease.worker)

    def _expiry(self) -> float:
        return self._state.now + self._spec.minutes * 60

    def _welcome(self, worker: Worker) -> bool:
        return self._book.job.state == "running" and may_go_on(worker, self._spec)

    def _next_for(self, worker: Worker) -> Question | None:
        if self._welcome(worker):
            return self._choose(worker)
        if self._spec.kind == "relabel" and worker.excluded is None:
            # A stopped job asks nothing new, but an expert must be able to redo what they undid.
            return self._book.undone_by(worker.name, self._used_up)
        return None

    def _choose(self, worker: Worker) -> Question | None:
        book, job, spec = self._book, self._book.job, self._spec
        question = book.next_in_queue(worker, worker.name if spec.workers else "", self._used_up)
        if question is None:
            worker.turn = job.turn
            return None
        if job.budget - job.spent - job.reserved < self._state.terms.price(worker.name):
            return None
        # Whatever the search passed over, this worker has answered, so the next search starts here.
        worker.turn = max(worker.turn, question.turn - 1)
        role = None
        if worker.qualifiers < spec.qualification:
            role = "qualification"
        elif spec.test_gap:
            block, place = divmod(worker.answers, spec.test_gap)
            role = "hidden" if place == self._draw(worker, f"block {block}") % spec.test_gap else None
        if role and (tests := book.unseen_tests(worker.name, role)):
            taken = worker.qualifiers + worker.tests
            return book.question(tests[self._draw(worker, f"test {taken}") % len(tests)])
        return question

    def _secret(self, worker: Worker) -> str:
        """No worker is shown the moment of the launch, to the microsecond."""
        return f"{self._book.job.created} {worker.code}"

    def _draw(self, worker: Worker, purpose: str) -> int:
        """A number that the worker cannot foresee, and that stays the same when a page is loaded again."""
        secret = f"{self._secret(worker)} {purpose}"
        return int.from_bytes(hashlib.blake2b(secret.encode(), digest_size=8).digest())

    def _step(self, worker: Worker) -> Step:
        passed = has_passed(worker, self._spec)
        if worker.name in self._held:
            task = self._task(*self._held[worker.name])
            return Step(
                "question", worker.qualifiers if task.qualifying else worker.answers, task, passed=passed
            )
        code = code_for(worker, self._spec)
        if has_failed(worker):
            return Step("failed", worker.qualifiers, code=code)
        may_return = self._welcome(worker) and self._book.job.awaited > 0
        return Step("done", worker.answers, code=code, may_return=may_return, passed=passed)

    def _task(self, lease: Lease, question: Question) -> Task:
        text, sides = self._spec.asks_for.shown(question.text)
        return Task(
            lease.token,
            question.item,
            text,
            question.image,
            proposed=question.proposed if self._spec.question == "yes-no" else None,
            qualifying=question.role == "qualification",
            expires=lease.expires,
            sides=sides[::-1] if tokens.swaps_sides(lease.token, self._spec) else sides,
        )
