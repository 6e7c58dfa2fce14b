"""A job's progress, pay and statistics: the numbers behind IDLE's data reporter."""

from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from functools import cached_property

import numpy as np
import pandas as pd

from crowd_pipeline.campaign.audit import Estimate, estimate_accuracy
from crowd_pipeline.campaign.money import to_money
from crowd_pipeline.campaign.running.dealing import code_for
from crowd_pipeline.campaign.running.job_state import FAILED_ATTEMPT, state_of
from crowd_pipeline.campaign.spec import JobSpec
from crowd_pipeline.campaign.terms import NO, YES, Terms
from crowd_pipeline.campaign.verdicts import verdicts
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.lake.ledger import records
from crowd_pipeline.lake.ledger.book import Book
from crowd_pipeline.lake.ledger.schema import UNSOLVABLE, Job
from crowd_pipeline.models.aggregators import Aggregator

FEWEST_AUDITED = 20
VAGUE_INTERVAL = 0.3


@dataclass(frozen=True)
class Status:
    """A job at one moment. It takes one row to read, whatever the job's size.

    Example:
        >>> from crowd_pipeline.campaign import Campaign, JobSpec
        >>> campaign = Campaign()
        >>> job = campaign.launch(campaign.plan(JobSpec(dataset="shoes", size=5, seed=1))).name
        >>> campaign.status(job).state
        'running'
    """

    name: str
    key: str
    """The secret in the workers' link."""
    spec: JobSpec
    options: tuple[str, ...]
    """The answers that its questions can get: yes and no, or the classes."""
    result: str
    """The id of the published result whose labels it asks about."""
    state: str
    """`launching` (cut short: launch it again), `running`, `finished` or `stopped`."""
    items: int
    settled: int
    answers: int
    awaited: int
    spent: Decimal
    reserved: Decimal
    budget: Decimal
    created: datetime
    last_answer: datetime | None
    descriptions: dict[str, str]
    """Of the classes that have one."""
    endpoint: str | None = None
    """The server that a model's job sends the items to."""


@dataclass(frozen=True)
class Statistics:
    """What a job's answers have come to, from `Campaign.statistics`.

    Example:
        >>> from crowd_pipeline.campaign import Campaign, JobSpec
        >>> campaign = Campaign()
        >>> job = campaign.launch(campaign.plan(JobSpec(dataset="shoes", size=5, seed=2))).name
        >>> campaign.statistics(job).outcomes
        {'open': 5}
    """

    status: Status
    outcomes: dict[str, int]
    """Items by outcome."""
    answers: dict[str, int]
    """The answers that count, by value, most frequent first. Golden tasks are left out."""
    set_aside: dict[str, int]
    """Answers that do not count, by reason."""
    workers: int
    excluded: int
    median_seconds: float | None
    """For one answer, where the platform tells."""
    audit: Estimate | None


def status_of(job: Job, terms: Terms) -> Status:
    return Status(
        job.name,
        job.key,
        terms.spec,
        terms.options,
        terms.result,
        state_of(job, terms),
        job.questions,
        job.settled,
        job.answers,
        job.awaited,
        to_money(job.spent),
        to_money(job.reserved),
        to_money(job.budget),
        created=datetime.fromtimestamp(job.created, UTC),
        last_answer=None if job.last_answer is None else datetime.fromtimestamp(job.last_answer, UTC),
        descriptions=terms.descriptions,
        endpoint=terms.endpoint,
    )


def worker_table(book: Book, terms: Terms) -> pd.DataFrame:
    earned = records.earnings(book.session, book.job)
    rows = [
        (
            *(worker.name, worker.answers, worker.qualifiers + worker.tests),
            *(worker.qualifiers_right + worker.tests_right, worker.excluded is not None, worker.reason),
            *(to_money(earned.get(worker.name, 0)), code_for(worker, terms.spec)),
        )
        for worker in sorted(book.workers(), key=lambda worker: worker.name)
    ]
    columns = ["worker", "answers", "tests", "tests_right", "excluded", "reason", "owed", "code"]
    return pd.DataFrame(rows, columns=columns).astype({"worker": STRING, "reason": STRING, "excluded": bool})


def sound_audits(audits: pd.DataFrame) -> pd.DataFrame:
    """Those of `Campaign.audits` that speak for the dataset: finished, or far enough along to say much."""
    telling = (audits["items"] >= FEWEST_AUDITED) & (audits["high"] - audits["low"] <= VAGUE_INTERVAL)
    return audits[(audits["state"] == "finished") | telling]


class Record:
    """All of a job's questions and answers, read at one moment."""

    def __init__(self, book: Book, terms: Terms) -> None:
        self.terms = terms
        self.status = status_of(book.job, terms)
        self.workers = worker_table(book, terms)
        self.questions = records.questions_of(book.session, book.job)
        self.answers = records.answers_of(book.session, book.job)
        excluded = self.answers["worker"].isin(self.workers["worker"][self.workers["excluded"]])
        self.answers["set_aside"] = self.answers["set_aside"].mask(excluded, "excluded worker")

    @cached_property
    def counted(self) -> pd.DataFrame:
        """The answers that count, with their questions and their workers' `quality`."""
        tests = self.workers[["worker", "tests_right", "tests"]].itertuples(index=False)
        quality = {name: self.terms.quality(name, right, taken) for name, right, taken in tests}
        answers = self.answers[self.answers["set_aside"].isna()].merge(
            self.questions, on="question", how="left"
        )
        return answers.assign(quality=answers["worker"].map(quality))

    def verdicts(self, aggregation: str | Aggregator | None = None) -> pd.DataFrame:
        found = verdicts(self.terms, self.questions, self.counted, aggregation)
        if not self.terms.spec.model:
            return found
        aside = self.answers[
            self.answers["set_aside"].notna() & (self.answers["set_aside"] != FAILED_ATTEMPT)
        ]
        aside = aside.drop_duplicates("question", keep="last").merge(self.questions, on="question")
        reasons = aside["set_aside"] + (": " + aside["note"]).fillna("")
        note = found["item"].map(reasons.set_axis(aside["item"])).astype(STRING).where(found["answers"] == 0)
        return found.assign(outcome=found["outcome"].mask(note.notna(), "set aside"), note=note)

    def audit(self) -> Estimate | None:
        """None for other kinds of job, and before any item is settled."""
        answers = self.counted
        regular = answers[
            (answers["role"] == "regular") & (answers["settled"] | (self.status.state != "running"))
        ]
        if self.terms.spec.kind != "audit" or regular.empty:
            return None
        yes_no = self.terms.spec.question == "yes-no"
        agree = (regular["value"] == (YES if yes_no else regular["proposed"])).groupby(regular["question"])
        golden = answers[answers["role"] != "regular"]
        right = golden["value"] == golden["expected"]
        passed, caught = (right[golden["expected"] == kind] if yes_no else right for kind in (YES, NO))
        return estimate_accuracy(
            np.asarray(agree.sum(), dtype=np.int64),
            agree.size().to_numpy(),
            (int(passed.sum()), len(passed)),
            (int(caught.sum()), len(caught)) if yes_no else (0, 0),
        )

    def statistics(self) -> Statistics:
        regular = self.counted[self.counted["role"] == "regular"]
        seconds = regular["seconds"].dropna()
        return Statistics(
            self.status,
            outcomes=_counts(self.verdicts()["outcome"]),
            answers=_counts(regular["value"][regular["value"] != UNSOLVABLE]),
            set_aside=_counts(self.answers["set_aside"]),
            workers=len(self.workers),
            excluded=int(self.workers["excluded"].sum()),
            median_seconds=float(seconds.median()) if len(seconds) else None,
            audit=self.audit(),
        )


def _counts(values: "pd.Series[str]") -> dict[str, int]:
    return {str(value): int(count) for value, count in values.value_counts().items()}
