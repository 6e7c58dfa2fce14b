"""Every change to a launched job. Money is set aside before an answer is asked for; no other is spent."""

import secrets
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from crowd_pipeline.campaign.money import to_money
from crowd_pipeline.campaign.planning.golden_tasks import fails_hidden_tests, fails_qualification
from crowd_pipeline.campaign.planning.policy import need
from crowd_pipeline.campaign.platforms.base import Reply
from crowd_pipeline.campaign.running.bans import Bans
from crowd_pipeline.campaign.terms import Terms
from crowd_pipeline.lake.ledger.book import AnswerRow, Book
from crowd_pipeline.lake.ledger.erasure import BANNED
from crowd_pipeline.lake.ledger.schema import NO_TURN, UNSOLVABLE, Job, Question, Worker

ACTIVE = ("launching", "running")

ATTEMPTS = 3
"""A question is given up once it has been asked this many times as often as planned."""

FAILED_ATTEMPT, SERVER_ERROR = "failed attempt", "server error"
"""A model's request that cost money and will be made again, and one that will not."""

_NEWCOMER = dict.fromkeys(["answers", "qualifiers", "qualifiers_right", "tests", "tests_right", "turn"], 0)

Given = dict[int, list[AnswerRow]]


def state_of(job: Job, terms: Terms) -> str:
    """The stored state, or `finished`. That is worked out, as an exclusion or an undo can reopen a job."""
    broke = job.awaited == 0 and job.budget - job.spent < terms.top_price
    return "finished" if job.state == "running" and (job.settled == job.questions or broke) else job.state


@dataclass
class JobState:
    book: Book
    terms: Terms
    now: float
    bans: Bans

    def __post_init__(self) -> None:
        # A delivery asks these for each of its answers.
        self._price, self._allows = cache(self.terms.price), cache(self.terms.allows)

    def reserve(self, question: Question, count: int, worker: str) -> int:
        """Set money aside for up to `count` answers. Returns how many the budget allows."""
        job, price = self.book.job, self._price(worker, question.role)
        if price:
            count = min(count, (job.budget - job.spent - job.reserved) // price)
        self._await(question, count, worker)
        question.asked += count
        question.wanted = max(question.wanted - count, 0)
        return count

    def give_back(self, question: Question, worker: str) -> None:
        """Undo the reservation of one answer, and put the question first in the queue."""
        self._await(question, -1, worker)
        question.asked -= 1
        if question.role == "regular":
            question.wanted += 1
            question.turn = 0

    def reserve_request(self, question: Question, price: int) -> None:
        """Set aside the most that one request to a model can cost."""
        self._await(question, 1, "")
        self.book.job.reserved += price
        question.asked += 1

    def release_request(self, question: Question, price: int) -> None:
        """Undo `reserve_request`, once the request has ended."""
        self._await(question, -1, "")
        self.book.job.reserved -= price

    def record_request(
        self, question: Question, reply: Reply, cost: int, confidence: float | None, set_aside: str | None
    ) -> None:
        """Store what a request to a model gave, and charge it. A failed attempt leaves the answer wanted."""
        job = self.book.job
        self.workers([reply.worker])
        if cost > (left := job.budget - job.spent - job.reserved):  # The server ignored the limit on tokens.
            reply, cost = reply._replace(note=f"It cost {to_money(cost - left)} more than was left."), left
        self._add([self._answer(question, reply, set_aside, cost, confidence)], {question.id: question})
        if set_aside != FAILED_ATTEMPT:
            self._want(question, 0 if set_aside else question.wanted - 1, "")

    def workers(self, names: Iterable[str]) -> dict[str, Worker]:
        """By name. A newcomer is entered in the job, and excluded if the dataset has banned them."""
        wanted = set(names)
        found = self.book.named(wanted)
        for name in sorted(wanted - set(found)):
            found[name] = Worker(
                job_id=self.book.job.id, name=name, code=secrets.token_hex(4).upper(), **_NEWCOMER
            )
            self.book.add(found[name])
            if self.bans.cover(name):
                self.exclude(found[name], BANNED)
        return found

    def record(self, replies: Sequence[tuple[Question, Reply]]) -> Counter[str]:
        """Store new answers, exclude who fails, and decide what their questions need. Counts each fate.

        No two replies may have the same key.
        """
        questions = {question.id: question for question, _ in replies}
        given = self.book.given(questions.values())
        workers = self.workers({reply.worker for _, reply in replies} - {""})
        answers, fates, given_up = [], [], set()
        for question, reply in replies:
            if reply.worker:
                answer, fate = self._judge(question, reply, given[question.id])
                answers.append(answer)
                fates.append(fate)
            else:
                self._await(question, -question.awaited, question.only_for)
                self._want(question, 0, "")
                given_up.add(question.id)
        self._add(answers, questions)
        self._reconsider((each for each in questions.values() if each.id not in given_up), given)
        for worker in workers.values():
            if fails_qualification(worker.qualifiers_right, worker.qualifiers, self.terms.spec):
                self.exclude(
                    worker, f"{worker.qualifiers_right} of {worker.qualifiers} in the qualification test"
                )
            elif fails_hidden_tests(worker.tests_right, worker.tests, self.terms.spec):
                self.exclude(worker, f"{worker.tests_right} of {worker.tests} hidden tests right")
        return Counter(fates)

    def withdraw(self, answer: AnswerRow, question: Question) -> None:
        """Take an answer back, with its cost. Its row stays."""
        self.book.withdraw(answer)
        self._count([answer], {question.id: question}, -1)

    def reopen(self, question: Question) -> None:
        self._reconsider([question], self.book.given([question]))

    def exclude(self, worker: Worker, reason: str) -> None:
        """Stop counting a worker's answers, and ask their questions again. What they earned stays spent."""
        if worker.excluded is None:
            worker.excluded, worker.reason = self.book.position, reason
            self._ask_others(worker)

    def follow_bans(self) -> None:
        """Act on the exclusions that a ban has made or an unban has lifted."""
        for worker in self.book.workers():
            if worker.excluded is not None and worker.turn != NO_TURN:
                self._ask_others(worker)
            elif worker.excluded is None and worker.turn == NO_TURN:
                worker.turn = 0
                questions = self.book.answered_by(worker.name)
                self._reconsider(questions, self.book.given(questions))

    def _ask_others(self, worker: Worker) -> None:
        worker.turn = NO_TURN
        if self.terms.spec.model:  # The job has nobody else to ask.
            self.book.job.state = "stopped"
        for lease, question in self.book.leases([worker.name]).values():
            self.book.end(lease)
            self.give_back(question, worker.name)
        questions = list(self.book.answered_by(worker.name))
        if self.terms.spec.workers:
            for question in self.book.wanted():
                if question.only_for == worker.name:
                    question.wanted = 0
                    questions.append(question)
        self._reconsider(questions, self.book.given(questions))

    def _judge(self, question: Question, reply: Reply, given: list[AnswerRow]) -> tuple[AnswerRow, str]:
        """The answer to store and its fate. It joins those `given`, in place of any that it revises."""
        _, worker, key, value, _, _, _ = reply
        earlier, fault = None, None
        for answer in given:
            if answer.key == key:
                earlier = answer
            elif answer.worker == worker and not answer.set_aside:
                fault = "repeated"
        if value is None:
            fault = "declined"
        elif not self._allows(value):
            fault = "not an option"
        if earlier:
            self.withdraw(earlier, question)
            given.remove(earlier)
            fate, cost = "revised", earlier.cost
        elif question.awaited > 0 and question.only_for in ("", worker):
            price = self._await(question, -1, worker)
            fate, cost = "answered", 0 if value is None else price
        else:
            fate, cost = "not asked for", 0
        given.append(answer := self._answer(question, reply, fault, cost))
        return answer, fault or fate

    def _answer(
        self, question: Question, reply: Reply, fault: str | None, cost: int, confidence: float | None = None
    ) -> AnswerRow:
        _, worker, key, value, note, time, seconds = reply
        time = self.now if time is None else time
        return AnswerRow(
            question.id, worker, key, value or UNSOLVABLE, note, fault, cost, time, seconds, confidence
        )

    def _add(self, answers: Sequence[AnswerRow], questions: dict[int, Question]) -> None:
        if answers:
            self.book.add_answers(answers)
            self.book.job.last_answer = self.now
            self._count(answers, questions, 1)

    def _count(self, answers: Sequence[AnswerRow], questions: dict[int, Question], step: int) -> None:
        """Add answers to the totals of the job and of their workers, or with a `step` of -1 take them off."""
        job, agree = self.book.job, self.terms.agree
        job.spent += step * sum([answer.cost for answer in answers])
        alike = Counter(
            (
                answer.worker,
                question.role,
                question.expected is not None and agree(answer.value, question.expected),
            )
            for answer in answers
            if not answer.set_aside and (question := questions[answer.question_id])
        )
        workers = self.book.named({name for name, _, _ in alike})
        for (name, role, is_right), times in alike.items():
            worker, count = workers[name], step * times
            if role == "qualification":
                worker.qualifiers += count
                worker.qualifiers_right += count * is_right
                continue
            worker.answers += count
            job.answers += count
            if role == "hidden":
                worker.tests += count
                worker.tests_right += count * is_right

    def _reconsider(self, questions: Iterable[Question], given: Given) -> None:
        terms, has_named = self.terms, bool(self.terms.spec.workers)
        barred: set[str] = set()
        if has_named:
            barred = {w.name for w in self.book.workers() if w.excluded is not None}
            barred.update(filter(self.bans.cover, terms.prices))
        quality = {
            name: terms.quality(name, w.qualifiers_right + w.tests_right, w.qualifiers + w.tests)
            for name, w in self.book.named({each.worker for its in given.values() for each in its}).items()
            if w.excluded is None
        }
        for question in questions:
            if question.role != "regular" or question.awaited:
                continue
            answers = [
                (answer.value, quality[answer.worker])
                for answer in given[question.id]
                if not answer.set_aside and answer.worker in quality
            ]
            spent = barred | {answer.worker for answer in given[question.id]} if has_named else ()
            count, only_for = need(
                terms,
                question.proposed,
                question.prior or 0.5,
                question.planned,
                question.crew,
                answers,
                spent,
            )
            count = max(min(count, ATTEMPTS * question.planned - question.asked), 0)
            # While earlier answers are still to be asked for, they may yet make more needless.
            self._want(question, min(question.wanted, count) if question.wanted else count, only_for)

    def _want(self, question: Question, count: int, only_for: str) -> None:
        job = self.book.job
        if count > question.wanted:
            job.turn += 1
            question.turn = job.turn
        question.wanted, question.only_for = count, only_for
        if question.role == "regular":
            job.settled += (count == 0) - question.settled
            question.settled = count == 0

    def _await(self, question: Question, count: int, worker: str) -> int:
        """Returns the price of each."""
        job, price = self.book.job, self._price(worker, question.role)
        question.awaited += count
        job.awaited += count
        job.reserved += count * price
        return price
