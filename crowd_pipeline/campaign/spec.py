"""What a requester decides about a job."""

import re
from collections.abc import Iterable
from decimal import Decimal
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)

from crowd_pipeline.campaign.answer_kinds import ANSWER_KINDS
from crowd_pipeline.campaign.answer_kinds.base import AnswerKind
from crowd_pipeline.campaign.money import Money
from crowd_pipeline.errors import InputError

MAX_ANSWERS = 15
MAX_LEVELS = 101
MAX_CODE = 500

Quality = Annotated[float, Field(gt=0, lt=1)]
AnswerCount = Annotated[int, Field(ge=1, le=MAX_ANSWERS)]


class _Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class Hire(_Model):
    """A worker who can be asked by name.

    Args:
        **values: The fields below. The price is for one answer.

    Example:
        >>> Hire(name="ann", price="0.05", quality=0.9).quality
        0.9
    """

    name: str = Field(min_length=1)
    price: Money
    quality: Quality | None = None
    """Chance of a right answer. Unset, it comes from their golden tasks in the dataset's earlier jobs."""


class JobSpec(_Model):
    """A job's settings.

    Args:
        **values: Any of the fields below. Numbers and rules may be given as text.

    Raises:
        InputError: A value is out of range, or two do not go together.

    Example:
        >>> JobSpec(kind="label", dataset="mail", rules="[3,3],[4,3]").most_answers
        4
    """

    dataset: str
    kind: Literal["label", "filter", "relabel", "audit"] = "filter"
    name: str | None = Field(default=None, pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,99}$")
    platform: str = "desk"
    guidelines: str = Field(default="", max_length=100_000)
    question: Literal["yes-no", "choice"] = "yes-no"
    """Label and relabel jobs always offer a choice."""
    answer_kind: Literal[*ANSWER_KINDS] = "class"  # type: ignore[valid-type]
    """What an answer is: one class, a rating, any of the class list's tags, or the better of a pair.
    Unset, it is the dataset's kind. For a dataset without votes, the first job decides it."""
    levels: tuple[str, ...] = Field(default=(), max_length=MAX_LEVELS)
    """A rating's levels, lowest first, or as `bad,fair,good`. Giving them chooses the kind `rating`. Unset,
    they are the dataset's, or else its class list."""

    label: str | None = None
    """Take only the items that now have this label."""
    after: str | None = None
    """Take only the items that this filter or label job did not settle."""
    review: bool = False
    """Take the items of the review queue, in its order."""
    sampling: str = "random"
    size: PositiveInt | None = None
    """How many items to ask about. Unset, all of them."""
    seed: int = Field(default=0, ge=0)

    reward: Money = Decimal(0)
    """The price of one answer."""
    budget: Money | None = None
    """The most that the job may cost. Unset, it is what the plan needs."""
    total_budget: Money | None = None
    """The most that all the dataset's jobs may cost together. It holds for later jobs too, until changed."""

    model: str | None = Field(default=None, pattern=r"^[^\x00-\x1f]{1,200}$")
    """The name that the endpoint knows a model by. Giving it chooses the platform `model`."""
    input_price: Money | None = None
    """The price of a million tokens sent to the model."""
    output_price: Money | None = None
    """The price of a million tokens that it writes."""
    max_tokens: int | None = Field(default=None, ge=1, le=1_000_000)
    """The most that it may write for one answer, reasoning included. Unset, enough for the longest label."""
    concurrency: int = Field(default=8, ge=1, le=256)
    """The most requests that it is sent at once."""

    assignment: Literal["fixed", "rules", "plan", "sequential"] = "fixed"
    answers: AnswerCount = 3
    """Answers for each item under `fixed`. A relabel job takes one. By default a model gives one, and
    an audit takes five."""
    rules: tuple[tuple[AnswerCount, AnswerCount], ...] = ()
    """Consensus rules, as (answers, how many must agree). Giving them chooses the assignment `rules`."""
    max_answers: AnswerCount = 7
    """The most answers for one item under `plan` and `sequential`."""
    threshold: float = Field(default=0.9, gt=0.5, lt=1)
    """The confidence at which an item is settled."""
    worker_quality: float = Field(default=0.8, gt=0.5, lt=1)
    """A worker's chance of a right answer, until golden tasks say otherwise."""
    workers: tuple[Hire, ...] = Field(default=(), max_length=200)
    """Choose among these, by price and quality, under `plan` and `sequential`."""
    aggregation: str = "bayesian"
    """How answers become verdicts under `fixed` and `plan`."""

    qualification: int = Field(default=0, ge=0, le=100)
    """Golden tasks that a worker must pass first. They are not paid."""
    hidden_share: float = Field(default=0, ge=0, le=0.5)
    """Share of a worker's questions that are hidden golden tasks."""
    pass_mark: float = Field(default=0.7, gt=0, le=1)
    blocked: tuple[str, ...] = ()
    """Workers to keep out from the start."""

    questions_per_worker: PositiveInt | None = None
    """On the desk, a worker is done after this many."""
    completion_code: str | None = Field(default=None, max_length=MAX_CODE)
    """The code or URL that the desk shows a worker who is done. Unset, each gets their own."""
    screened_out_code: str | None = Field(default=None, max_length=MAX_CODE)
    """The same for a worker who fails the qualification test."""
    no_work_code: str | None = Field(default=None, max_length=MAX_CODE)
    """The same for a worker who comes when no question is free."""
    minutes: float = Field(default=10, gt=0, le=7 * 24 * 60)
    """How long the desk keeps a question for the person who has it."""

    def __init__(self, **values: Any) -> None:
        if values.get("rules"):
            values.setdefault("assignment", "rules")
        if values.get("levels"):
            values.setdefault("answer_kind", "rating")
        if values.get("kind") == "audit":
            values.setdefault("answers", 5)
        if values.get("model"):
            values = {"platform": "model", "answers": 1} | values
        if values.get("kind") == "label":
            values.setdefault("question", "choice")
        if values.get("kind") == "relabel":
            values |= {"question": "choice", "answers": 1}
        try:
            super().__init__(**values)
        except ValidationError as error:
            problem = error.errors()[0]
            detail = problem["msg"].removeprefix("Value error, ")
            if problem["type"] == "decimal_parsing":
                detail = "Write a plain number with a point, such as 0.02"
            where = (
                f"The job's {problem['loc'][0]} cannot be {problem['input']!r}. " if problem["loc"] else ""
            )
            raise InputError(f"{where}{detail}.") from None

    @field_validator("rules", mode="before")
    @classmethod
    def _rules_from_text(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        numbers = re.findall(r"[^\s,;\[\]()]+", value)
        if len(numbers) % 2:
            raise ValueError("Write pairs of numbers, such as [3,3],[4,3]")
        return list(zip(numbers[::2], numbers[1::2], strict=True))

    @field_validator("levels", mode="before")
    @classmethod
    def _levels_as_text(cls, value: Any) -> Any:
        if isinstance(value, str):
            value = value.splitlines() if "\n" in value.strip() else value.split(",")
        if not isinstance(value, Iterable):
            return value
        return [text for level in value if (text := str(level).strip())]

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        adaptive = self.assignment in ("plan", "sequential")
        problems = {
            "The assignment `rules` and rules such as [3,3],[4,3] go together: give both or neither": (
                (self.assignment == "rules") != bool(self.rules)
            ),
            "A rule is [answers, how many must agree]: more than half of them, and at most all": any(
                not answers / 2 < agree <= answers for answers, agree in self.rules
            ),
            "Each rule must ask for more answers than the one before it": any(
                earlier[0] >= later[0] for earlier, later in pairwise(self.rules)
            ),
            "Named workers need the assignment `plan` or `sequential`": bool(self.workers) and not adaptive,
            "Name each worker once, and block none of them": len(
                {hire.name for hire in self.workers} - {*self.blocked}
            )
            < len(self.workers),
            "A relabel job takes one expert's word, without an assignment or golden tasks": self.kind
            == "relabel"
            and (self.assignment != "fixed" or self.qualification > 0 or self.hidden_share > 0),
            "An audit must not lean on the model's own confidence: use fixed answers or rules": (
                self.kind == "audit" and adaptive
            ),
            "An audit takes a random sample, of the dataset or of one class": self.kind == "audit"
            and (self.sampling != "random" or self.after is not None or self.review),
            "Take the items from a filter job or from the review queue, not both": bool(self.after)
            and self.review,
            "A label job has no label to ask yes or no about. A filter job checks labels": self.kind
            == "label"
            and self.question != "choice",
        }
        for message, found in (self._model_problems() | self._kind_problems() | problems).items():
            if found:
                raise ValueError(message)
        return self

    def _kind_problems(self) -> dict[str, bool]:
        name, kind = self.answer_kind, self.asks_for
        distinct = len({level.casefold() for level in self.levels})
        return {
            "Levels go with the kind of answer `rating`": bool(self.levels) and not kind.has_levels,
            "Give at least two levels, and each once": distinct == 1 or distinct < len(self.levels),
            f"A job that filters or audits takes classes. For the kind {name}, choose label or relabel": (
                self.kind not in kind.jobs
            ),
            f"For the kind {name}, give a number of answers or rules, not an assignment": (
                self.assignment in ("plan", "sequential") and not kind.has_posterior
            ),
            f"Items of the kind {name} cannot be chosen by one class": self.label is not None
            and not kind.label_filter,
            "Pairs are sampled at random, or the least sure first": kind.has_sides
            and self.sampling in ("clusters", "topics"),
        }

    def _model_problems(self) -> dict[str, bool]:
        prices = (self.input_price, self.output_price)
        if self.platform != "model":
            given = any(value is not None for value in (self.model, self.max_tokens, *prices))
            return {"A model, its prices and its tokens go with the platform `model`": given}
        return {
            "The platform `model` needs the model's name. Give it with --model": not self.model,
            "A model's answers are votes: they can be neither gold nor a measure of accuracy. Give it a "
            "label or filter job": self.kind in ("relabel", "audit"),
            "A model is paid by the token. Give --input-price and --output-price, not a reward": self.reward
            > 0,
            "Give both --input-price and --output-price": prices.count(None) == 1,
            "A budget needs the model's prices: give --input-price and --output-price": None in prices
            and self.budget is not None,
            "The platform model cannot take rules, an assignment or hidden tests. Give a number of "
            "--answers": self.assignment != "fixed" or self.hidden_share > 0,
        }

    @property
    def asks_for(self) -> AnswerKind:
        """All that depends on `answer_kind`."""
        return ANSWER_KINDS[self.answer_kind]

    @property
    def most_answers(self) -> int:
        """The most answers that count for one item."""
        if self.rules:
            return self.rules[-1][0]
        return self.answers if self.assignment == "fixed" else self.max_answers

    @property
    def test_gap(self) -> int:
        """One question in this many is a hidden test. 0 for none."""
        return round(1 / self.hidden_share) if self.hidden_share else 0
