"""Send questions to a platform in rounds, and take its answers in.

A round is written to the ledger, with its money set aside, before the platform hears of it. Whatever is
killed in between is sent again, and platforms know a round that they have seen.
"""

import gc
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd
from upath import UPath

from crowd_pipeline.campaign.platforms import platform_class
from crowd_pipeline.campaign.platforms.base import Ask, Order, Platform, Reply
from crowd_pipeline.campaign.platforms.files import FilePlatform
from crowd_pipeline.campaign.running.job_state import JobState
from crowd_pipeline.campaign.running.job_store import JobStore
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest import Reading
from crowd_pipeline.lake.ledger.book import Book
from crowd_pipeline.lake.ledger.receipts import check_ledger
from crowd_pipeline.lake.ledger.schema import UNSOLVABLE, Question

_REPLIES_AT_ONCE = 40_000
"""In one transaction, so that people at the desk never wait long for the ledger."""


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """A large round makes a million objects and no cycles. Searching them takes a quarter of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def collect(
    store: JobStore, name: str, delivery: Path | UPath | None, reading: Reading
) -> tuple[Counter[str], int]:
    """Take in answers and send top-ups. Returns what became of the answers, and how many were asked for."""
    store.follow_bans(name)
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
    with store.holding(name).alone(f"job {name}"), _without_garbage_collection():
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


@_without_garbage_collection()
def send(store: JobStore, name: str, platform: Platform) -> int:
    """Send any round that was cut short, and then what is wanted now. Returns the answers asked for."""
    sent = _send_unsent(store, name, platform)
    with store.changing(name, bulk=True) as state:
        _make_round(state)
    return sent + _send_unsent(store, name, platform)


def receive(store: JobStore, name: str, platform: Platform) -> Counter[str]:
    """Record the answers that the ledger lacks, and count what became of them."""
    with store.reading(name) as (book, terms):
        awaited = [] if platform.abilities.delivers else book.asks(None)
        order = _order(store, book, book.job.round_sent, awaited)
        order = replace(order, collected_until=book.latest_answer_times())
        known, ids = book.values_by_key(), book.ids_by_number()
    replies = _latest(platform.retrieve(order))
    erased = filter(store.bans(terms).have_erased, set(replies["worker"].tolist()))
    replies = replies.assign(id=replies["question"].map(pd.Series(ids)))
    new = replies[replies["id"].notna() & ~replies["worker"].isin(list(erased))]
    if known:
        keys, values = new["key"].tolist(), new["value"].tolist()
        new = new.loc[
            [known.get(key) != (value or UNSOLVABLE) for key, value in zip(keys, values, strict=True)]
        ]
    new = new.sort_values("id", kind="stable")  # Each page of the ledger is then written about once.
    fates: Counter[str] = Counter()
    for start in range(0, len(new), _REPLIES_AT_ONCE):
        fates += _record(store, name, new.iloc[start : start + _REPLIES_AT_ONCE])
    return fates


def describe(store: JobStore, name: str) -> Order:
    """The job as its platform knows it, without any questions."""
    with store.reading(name) as (book, _):
        return _order(store, book, book.job.round_sent, [])


def _latest(retrieved: Iterable[Reply] | pd.DataFrame) -> pd.DataFrame:
    """The last reply under each key, in the place of the first."""
    if not isinstance(retrieved, pd.DataFrame):
        retrieved = pd.DataFrame(list(retrieved), columns=Reply._fields, dtype=object)
    keys, distinct = retrieved["key"].astype(STRING).factorize()
    last = np.zeros(len(distinct), np.intp)
    np.maximum.at(last, keys, np.arange(len(keys)))
    return retrieved.take(last)


def _record(store: JobStore, name: str, new: pd.DataFrame) -> Counter[str]:
    ids = new["id"].astype(int).tolist()
    replies = map(Reply, *(new[field].tolist() for field in Reply._fields if field in new))
    with store.changing(name, bulk=True) as state:
        questions = state.book.with_ids(ids)
        return state.record(list(zip(map(questions.__getitem__, ids), replies, strict=True)))


def _send_unsent(store: JobStore, name: str, platform: Platform) -> int:
    with store.reading(name) as (book, _):
        if book.job.round == book.job.round_sent:
            return 0
        order = _order(store, book, book.job.round, book.asks(book.job.round))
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


def _order(store: JobStore, book: Book, number: int, rows: Sequence[Sequence[Any]]) -> Order:
    """`rows` are from `Book.asks`."""
    terms, answered = store.terms(book.job), book.who_answered(row[0] for row in rows)
    yes_no = terms.spec.question == "yes-no"
    asks = [
        Ask(
            question,
            item,
            text,
            image,
            proposed if yes_no else None,
            answers=count,
            answered_by=frozenset(answered[question_id]),
            total=len(answered[question_id]) + awaited,
            only_for=only_for,
        )
        for question_id, question, item, text, image, proposed, count, awaited, only_for in rows
    ]
    excluded = {worker.name for worker in book.workers() if worker.excluded is not None}
    kept_out = store.bans(terms).names.union(excluded, terms.spec.blocked)
    return Order(book.job.name, book.job.key, terms, number, asks, kept_out)
