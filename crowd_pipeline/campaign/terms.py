"""What is fixed when a job is launched."""

from functools import cached_property

from pydantic import BaseModel

from crowd_pipeline.campaign.money import to_units
from crowd_pipeline.campaign.spec import JobSpec
from crowd_pipeline.lake.ledger.schema import UNSOLVABLE

YES, NO = "yes", "no"

_PRIOR_TESTS = 5


class Terms(BaseModel, frozen=True):
    """Stored in the ledger as JSON, so a new field needs a default."""

    spec: JobSpec
    classes: tuple[str, ...]
    """Or else a rating's levels in their order, the tags, or a pair's outcomes."""
    result: str
    """The published result whose labels the job asks about. Empty if the dataset had none yet."""
    given_items: str | None = None
    """A digest of the items, if the caller chose them."""
    qualities: dict[str, float] = {}
    """What was known of the named workers."""
    descriptions: dict[str, str] = {}
    """Of the classes that have one."""
    endpoint: str | None = None
    """The server that the user agreed to send the items to, in a job for a model."""

    @cached_property
    def options(self) -> tuple[str, ...]:
        """The answers that a question can get. An answer of the kind `tags` has any number of them."""
        return (YES, NO) if self.spec.question == "yes-no" else self.classes

    @cached_property
    def prices(self) -> dict[str, int]:
        return {hire.name: to_units(hire.price) for hire in self.spec.workers}

    @cached_property
    def top_price(self) -> int:
        return max(self.prices.values(), default=to_units(self.spec.reward))

    @cached_property
    def _option_set(self) -> frozenset[str]:
        return frozenset(self.options)

    def allows(self, value: str) -> bool:
        if value == UNSOLVABLE:
            return self.spec.kind == "relabel"
        return self.spec.asks_for.allows(self._option_set, value)

    def agree(self, answer: str, other: str) -> bool:
        """Whether an answer passes for another, such as that of a golden task."""
        return self.spec.asks_for.agree(self.options, answer, other)

    def price(self, worker: str, role: str = "regular") -> int:
        return 0 if role == "qualification" else self.prices.get(worker, self.top_price)

    def quality(self, worker: str, right: int = 0, tests: int = 0) -> float:
        """A worker's chance of a right answer, given their golden tasks in this job."""
        return tested_quality(self.qualities.get(worker, self.spec.worker_quality), right, tests)

    def confirming(self, proposed: str | None) -> str | None:
        """The answer that agrees with a proposed label."""
        return YES if self.spec.question == "yes-no" else proposed


def tested_quality(assumed: float, right: int, tests: int) -> float:
    return (right + _PRIOR_TESTS * assumed) / (tests + _PRIOR_TESTS)
