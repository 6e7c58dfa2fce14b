"""Send questions to a platform in rounds, and take its answers in.

A round is written to the ledger, with its money set aside, before the platform hears of it. Whatever is
killed in between is sent again, and platforms know a round that they have seen.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mode

from upath import UPath

from crowd_pipeline.campaign.platforms import platform_class
from crowd_pipeline.campaign.platforms.base import Ask, Order, Platform, Reply
from crowd_pipeline.campaign.platforms.files import FilePlatform
from crowd_pipeline.campaign.running.job_state import JobState
from crowd_pipeline.campaign.running.job_store import JobStore
from crowd_pipeline.campaign.terms import Terms
from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest import Reading
from crowd_pipeline.lake.ledger.book import Book
from crowd_pipeline.lake.ledger.receipts import check_ledger
from crowd_pipeline.lake.ledger.schema import UNSOLVABLE, Question

_REPLIES_AT_ONCE = 2_000
"""In one transaction, so that people at the desk never wait long for the ledger."""


def collect(
    store: JobStore, name: str, delivery: Path | UPath | None, reading: Reading
) -> tuple[Counter[str], int]:
    """Take in answers and send top-ups. Returns what became of the answers, and how many were asked for."""
    with store.reading(name) as (_, terms):
        platform, dataset = platform_class(terms.spec.platform)(store.lake), terms.spec.dataset
    if delivery is not None and not isinstance(platform, FilePlatform):
        raise InputError(
            f"Only a job on the platform `files` takes a file of answers, and {name} is not one."
        )
    fates: Counter[str] = Counter()
    asked = 0
    if terms.spec.model:  # Its answers go straight into the ledger.
        return fates, asked
    with store.holding(name).alone(f"job {name}"):
        with store.reading(name) as (book, _):
            state, last = book.job.state, book.last_number()
        check_ledger(store.lake, dataset)
        if state == "launching":
            raise InputError(
                f"The launch of {name} was cut short. Complete it: crowd-pipeline job resume {name}"
            )
        if delivery is not None and isinstance(platform, FilePlatform):
            fates.update(platform.receive(describe(store, name), last, delivery, reading))
        if state == "stopped":  # Here, so that a stop that did not reach the platform is tried again.
            platform.stop(describe(store, name))
        while not platform.abilities.serves:
            fates += receive(store, name, platform)
            more = 0 if state == "stopped" else send(store, name, platform)
            asked += more
            if not (more and platform.abilities.instant):
                break
        if fates:
            check_ledger(store.lake, dataset)  # Leaves a receipt for the new answers in the lake.
    return fates, asked


def send(store: JobStore, name: str, platform: Platform) -> int:
    """Send any round that was cut short, and then what is wanted now. Returns the answers asked for."""
    sent = _send_unsent(store, name, platform)
    with store.changing(name) as state:
        _make_round(state)
    return sent + _send_unsent(store, name, platform)


def receive(store: JobStore, name: str, platform: Platform) -> Counter[str]:
    """Record the answers that the ledger lacks, and count what became of them."""
    with store.reading(name) as (book, terms):
        order = _order(book, terms, book.job.round_sent, book.awaited())
        order = replace(order, collected_until=book.latest_answer_times())
        known = book.values_by_key()
    latest = {reply.key: reply for reply in platform.retrieve(order)}
    new = [reply for key, reply in latest.items() if known.get(key) != (reply.value or UNSOLVABLE)]
    fates: Counter[str] = Counter()
    for start in range(0, len(new), _REPLIES_AT_ONCE):
        fates += _record(store, name, new[start : start + _REPLIES_AT_ONCE])
    return fates


def describe(store: JobStore, name: str) -> Order:
    """The job as its platform knows it, without any questions."""
    with store.reading(name) as (book, terms):
        return _order(book, terms, book.job.round_sent, [])


def _record(store: JobStore, name: str, replies: Sequence[Reply]) -> Counter[str]:
    with store.changing(name) as state:
        questions = state.book.numbered(reply.question for reply in replies)
        return state.record(
            [(questions[reply.question], reply) for reply in replies if reply.question in questions]
        )


def _send_unsent(store: JobStore, name: str, platform: Platform) -> int:
    with store.reading(name) as (book, terms):
        if book.job.round == book.job.round_sent:
            return 0
        order = _order(book, terms, book.job.round, book.in_round(book.job.round), launch=True)
    platform.launch(order)
    with store.changing(name) as state:
        state.book.job.round_sent = order.round
    return sum(ask.answers for ask in order.asks)


def _make_round(state: JobState) -> None:
    job, spec = state.book.job, state.terms.spec
    if job.state == "stopped":
        return
    wanted, tests = state.book.wanted(), state.book.hidden_tests()
    counts = [count for question in wanted if (count := _put_in_round(state, question, question.wanted))]
    if not counts:
        return
    if spec.test_gap:
        answers = math.ceil(sum(counts) / (spec.test_gap - 1))
        _add_tests(state, [test for test in tests if not test.awaited], answers, mode(counts))
    job.round += 1


def _add_tests(state: JobState, tests: Sequence[Question], answers: int, usual: int) -> None:
    """Each test asks for as many answers as the usual question, unless there are too few tests for that."""
    names = list(state.terms.prices)
    each = 1 if names else max(usual, math.ceil(answers / max(len(tests), 1)))
    for index, test in enumerate(tests[: math.ceil(answers / each)]):
        test.only_for = names[(index + state.book.job.round) % len(names)] if names else ""
        _put_in_round(state, test, each)


def _put_in_round(state: JobState, question: Question, count: int) -> int:
    if count := state.reserve(question, count, question.only_for):
        question.round, question.ordered = state.book.job.round + 1, count
    return count


def _order(
    book: Book, terms: Terms, number: int, questions: Sequence[Question], *, launch: bool = False
) -> Order:
    given = book.given(questions)
    asks = [
        Ask(
            question.number,
            question.item,
            question.text,
            question.image,
            question.proposed if terms.spec.question == "yes-no" else None,
            answers=question.ordered if launch else question.awaited,
            answered_by=frozenset(answer.worker for answer, _ in given[question.id]),
            total=len(given[question.id]) + question.awaited,
            only_for=question.only_for,
        )
        for question in questions
    ]
    excluded = {worker.name for worker in book.workers() if worker.excluded is not None}
    return Order(
        book.job.name, book.job.key, terms, number, asks, frozenset({*excluded, *terms.spec.blocked})
    )
