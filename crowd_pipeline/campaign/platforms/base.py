"""The adapter of IDLE's section 2.1: launch, stop, retrieve."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple, Protocol

import pandas as pd

from crowd_pipeline.campaign.spec import JobSpec
from crowd_pipeline.campaign.terms import Terms
from crowd_pipeline.errors import CrowdPipelineError, InputError
from crowd_pipeline.lake import Lake
from crowd_pipeline.lake.ledger.schema import UNSOLVABLE

CANNOT_LABEL = "(unsolvable)"
"""How an expert's `unsolvable` is offered on a platform that knows only options."""


class PlatformError(CrowdPipelineError):
    """A platform is down, slow or refuses. The ledger has lost nothing, and the call can be repeated."""


@dataclass(frozen=True)
class Abilities:
    qualify: bool = False
    """It can test workers before they start."""
    exclude: bool = False
    """It can keep a worker from further questions. Anywhere, an excluded worker's answers stop counting."""
    choose: bool = False
    """It can put a question to one named worker."""
    serves: bool = False
    """People take questions straight from the ledger, so there are no rounds."""
    instant: bool = False
    """A round's answers are there as soon as it is sent."""
    delivers: bool = False
    """Its answers are handed to us, so `retrieve` needs no list of the questions that await them."""
    answer_kinds: tuple[str, ...] = ("class",)
    """The kinds of answer that it can ask for."""

    def require(self, spec: JobSpec) -> None:
        """Refuse a job that needs more."""
        lacks = {
            f"ask for answers of the kind {spec.answer_kind}. Collect those elsewhere and `add` the file": (
                spec.answer_kind not in self.answer_kinds
            ),
            "give a qualification test. Use hidden tests": spec.qualification and not self.qualify,
            "keep workers out. Exclude them once they have answered": spec.blocked and not self.exclude,
            "choose workers. Leave the names out": spec.workers and not self.choose,
            "limit a worker's questions. Leave the limit out": spec.questions_per_worker and not self.serves,
        }
        for what, lacking in lacks.items():
            if lacking:
                raise InputError(f"The platform {spec.platform} cannot {what}, or run the job on the desk.")


@dataclass(frozen=True)
class Ask:
    """A question for a platform. Nothing in it tells a golden task from another."""

    question: int
    item: str
    text: str | None
    image: str | None
    proposed: str | None
    """The label that a yes-or-no question asks about."""
    answers: int
    """How many more it needs."""
    answered_by: frozenset[str]
    total: int
    """How many it will have, counting those that it has already."""
    only_for: str


@dataclass(frozen=True)
class Order:
    """A job, with the questions of one round (to launch) or all that await answers (to retrieve)."""

    job: str
    key: str
    terms: Terms
    round: int
    """Counted from 1. To stop or retrieve, it is the last round known to have been sent, which may be 0."""
    asks: Sequence[Ask]
    excluded: frozenset[str]
    collected_until: Mapping[int, float] = field(default_factory=dict)
    """To retrieve: for each question, the `time` of the newest answer that the ledger has."""

    @property
    def choices(self) -> dict[str, str]:
        """The answers by the text that shows them."""
        shown = {option: option for option in self.terms.options}
        if self.terms.spec.kind == "relabel":
            shown.setdefault(CANNOT_LABEL, UNSOLVABLE)
        return shown

    @property
    def guidelines(self) -> str:
        """The requester's, followed by the classes that have a description."""
        classes = "\n".join(f"{name}: {text}" for name, text in self.terms.descriptions.items())
        return "\n\n".join(part for part in (self.terms.spec.guidelines, classes) if part)

    def prompt(self, ask: Ask) -> str:
        return "Which label fits best?" if ask.proposed is None else f"Does the label “{ask.proposed}” fit?"


class Reply(NamedTuple):
    """One answer. Without a `value`, the worker declines; without a worker too, nobody is left to ask."""

    question: int
    worker: str
    key: str
    """The same each time this answer is retrieved. Another value under a known key is a revision."""
    value: str | None
    note: str | None = None
    time: float | None = None
    seconds: float | None = None


class Platform(Protocol):
    """A method may be killed at any point and called again. No two run at once for one job."""

    abilities: ClassVar[Abilities]

    def __init__(self, lake: Lake) -> None: ...

    def launch(self, order: Order) -> None:
        """Put a round's questions to workers, unless they have been put."""

    def stop(self, order: Order) -> None:
        """Ask nothing more, and keep the answers."""

    def retrieve(self, order: Order) -> Iterable[Reply] | pd.DataFrame:
        """Every answer that the ledger may lack. It ignores those that it has.

        Many are quicker as a table, whose columns are the first fields of `Reply`.
        """
