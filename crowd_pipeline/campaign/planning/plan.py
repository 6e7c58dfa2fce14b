"""From a job's settings to its questions and its largest cost. Nothing here writes or spends."""

import math
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pandas as pd

from crowd_pipeline.campaign.money import to_money, to_units
from crowd_pipeline.campaign.planning.assignment import affordable, plan_crews
from crowd_pipeline.campaign.planning.catalogue import Catalogue
from crowd_pipeline.campaign.planning.golden_tasks import golden_tasks
from crowd_pipeline.campaign.planning.policy import candidates, need
from crowd_pipeline.campaign.planning.sampling import SAMPLERS
from crowd_pipeline.campaign.platforms.model.prompts import Item, Prompts
from crowd_pipeline.campaign.running.model_runner import ATTEMPTS
from crowd_pipeline.campaign.spec import JobSpec
from crowd_pipeline.campaign.terms import Terms
from crowd_pipeline.campaign.verdicts import out_of_reach
from crowd_pipeline.errors import InputError, count, some
from crowd_pipeline.lake.ids import are_among
from crowd_pipeline.models.aggregators import AGGREGATORS

RESERVE = 0.25
"""Added where no budget is given, to ask again after a worker's exclusion or a model's failed request."""


class NothingLeft(InputError):
    """No item fits a job, or all that fit have gold labels or belong to another job."""


@dataclass(frozen=True)
class Plan:
    """What a launch would ask, and what it could cost.

    Example:
        >>> from crowd_pipeline.campaign import Campaign, JobSpec
        >>> plan = Campaign().plan(JobSpec(dataset="shoes", size=10, reward="0.02"))
        >>> plan.items, plan.largest_cost
        (10, Decimal('0.60'))
    """

    terms: Terms
    questions: pd.DataFrame
    """With `role, item, text, image, proposed, prior`, and the most answers `planned`."""
    items: int
    already_sure: int
    """Items whose prior alone reaches the threshold, so that nobody is asked."""
    left_out: int
    """Sampled items that the budget does not reach."""
    first_cost: Decimal
    """Of the answers that are asked for at once."""
    full_cost: Decimal
    """If every item takes all the answers that it may, and nobody is excluded."""
    largest_cost: Decimal
    """The job can never cost more."""
    warning: str | None
    """Says so if the answers cannot reach the threshold, or the sample cannot check the models."""
    most_tokens: int = 0
    """What a model could be sent and could write, if no request fails."""
    repeats: str | None = None
    """The job that these settings have launched already. Launching again only completes that one."""

    @property
    def spec(self) -> JobSpec:
        return self.terms.spec


def check_names(spec: JobSpec) -> None:
    for what, name, known in (
        ("sampling", spec.sampling, SAMPLERS),
        ("aggregation", spec.aggregation, AGGREGATORS),
    ):
        if name not in known:
            raise InputError(f"There is no {what} called {name!r}. Choose from {', '.join(known)}.")


def choose_items(
    spec: JobSpec, catalogue: Catalogue, among: pd.DataFrame | None, busy: pd.Index, rng: np.random.Generator
) -> pd.DataFrame:
    """The sample, as `item, label, confidence, sample`. `among` limits it; other jobs have the `busy`."""
    if spec.kind == "label":
        items = catalogue.every_item
    else:
        items = catalogue.labels if spec.kind == "audit" else catalogue.prelabelled()
    if spec.label is not None:
        if spec.label not in catalogue.classes:
            raise InputError(
                f"{spec.dataset} has no class {spec.label!r}. It has {some(catalogue.classes, 20)}."
            )
        items = items[items["label"] == spec.label]
    if among is not None:
        items = among.merge(items, on="item")
    if spec.kind != "audit":
        # Items named by the caller may go to an expert again: that is how a wrong expert label is fixed.
        named = among is not None and not spec.review and spec.after is None
        is_gold = are_among(items["item"], catalogue.gold["item"])
        items = items[~are_among(items["item"], busy) & (named | ~is_gold)]
    if items.empty:
        raise NothingLeft(
            f"No item of {spec.dataset} is left for this job: none fits it, or they have gold labels, "
            "or another job has them. `crowd-pipeline job list` shows the jobs."
        )
    size = min(spec.size or len(items), len(items))
    if spec.review:
        items = items.head(size)
        in_queue = items["sample"].where(items["sample"] == "random", "uncertain")
        return items.assign(sample=in_queue if spec.label is None else "chosen")
    rows = SAMPLERS[spec.sampling](catalogue.pool(items), size, rng)
    sample = _how_picked(spec, among, busy)
    # Another model's confidence is none of our model's inputs, so it could not allow for such a choice.
    if (
        sample == "uncertain"
        and spec.kind != "label"
        and not catalogue.prelabelled()["confidence"].equals(catalogue.labels["confidence"])
    ):
        sample = "chosen"
    return items.iloc[rows].assign(sample=sample)


def _how_picked(spec: JobSpec, among: pd.DataFrame | None, busy: pd.Index) -> str:
    """The `sample` of the gold that experts give these items, which decides what a model may learn from it.

    Only a draw from the whole dataset is `random` or `uncertain`. The items that other jobs leave over are no
    random sample, but the least sure of them are still picked by the model's doubt alone.
    """
    if spec.label is not None or among is not None:
        return "chosen"
    if spec.sampling == "least-sure":
        return "uncertain"
    return "random" if spec.sampling == "random" and busy.empty else "chosen"


def make_plan(
    terms: Terms, catalogue: Catalogue, items: pd.DataFrame, allowance: int | None, rng: np.random.Generator
) -> Plan:
    """Plan the questions on these items. `allowance` is what the dataset's total budget has left."""
    spec = terms.spec
    budget = None if spec.budget is None else to_units(spec.budget)
    limit = min((amount for amount in (budget, allowance) if amount is not None), default=None)
    if spec.kind == "label":  # Workers start afresh: every class is as likely as any other.
        items = items.assign(label=None, confidence=1 / len(terms.classes))
    # A model's 1.0 is no certainty, and rounding leaves few enough priors to plan each on its own.
    prior = items["confidence"].astype(float).round(3).clip(0.001, 0.999)
    asked = items[["item", "sample"]].assign(proposed=items["label"], prior=prior, role="regular")
    if spec.assignment == "plan":
        asked = asked.sort_values("prior", ascending=False, kind="stable")
    asked = asked.merge(_assignments(terms, np.unique(prior)), on="prior", how="left")

    with_tests = spec.test_gap / (spec.test_gap - 1) if spec.test_gap else 1
    sampled = len(asked)
    if limit is not None:
        asked = asked.head(affordable(asked["first"].to_numpy(), int(limit / with_tests)))
        if asked.empty:
            raise _too_little(spec, limit)
    # No answer is bought in part.
    step = 1 if spec.workers else max(terms.top_price, 1)
    first, full = (
        math.ceil(round(sum(asked[cost].tolist()) * with_tests / step, 6)) * step
        for cost in ("first", "full")
    )
    largest = math.ceil(full * (1 + RESERVE) / step) * step if spec.test_gap else full

    questions = asked.drop(columns=["first", "full"]).assign(settled=asked["wanted"] == 0, expected=None)
    if spec.qualification or spec.hidden_share:
        gold = catalogue.gold.dropna(subset="label")
        allowed = terms.allows if spec.question == "choice" else set(terms.classes).__contains__
        gold = gold[gold["label"].map(allowed).astype(bool)]
        tests = golden_tasks(spec, gold[~are_among(gold["item"], asked["item"])], asked["proposed"], rng)
        tests = tests.assign(sample="chosen", planned=0, wanted=0, only_for="", settled=True)
        questions = pd.concat([questions, tests], ignore_index=True)
    questions["turn"] = np.arange(len(questions)) + 1
    questions["number"] = rng.permutation(len(questions)) + 1
    questions = catalogue.with_contents(questions)
    warning, tokens = _warning(terms, asked[asked["wanted"] > 0]), 0
    if spec.model:
        costs, tokens = _model_costs(terms, questions)
        first = full = sum(costs) * spec.answers
        # A failed request may be billed, so even a small job has room to repeat a few.
        largest = math.ceil(full * (1 + RESERVE)) + ATTEMPTS * max(costs)
        if limit is not None and limit < min(costs):
            raise _too_little(spec, limit)
        if limit is not None and limit < full:
            warning = "The budget may run out before the last item. The job then ends there."
    largest = largest if budget is None else budget
    largest = largest if limit is None else min(largest, limit)
    return Plan(
        terms,
        questions,
        items=len(asked),
        already_sure=int((asked["wanted"] == 0).sum()),
        left_out=sampled - len(asked),
        first_cost=to_money(min(first, largest)),
        full_cost=to_money(min(full, largest)),
        largest_cost=to_money(largest),
        warning=warning,
        most_tokens=tokens,
    )


def _model_costs(terms: Terms, questions: pd.DataFrame) -> tuple[list[int], int]:
    """The most that a request for each question can cost, and the most tokens of the whole job."""
    shown = questions[["item", "text", "image", "proposed"]].astype(object)
    if terms.spec.question == "choice":
        shown["proposed"] = None
    items = [Item(*row) for row in shown.where(shown.notna(), None).itertuples(index=False)]
    if not any(item.text or item.image for item in items):
        raise InputError(
            f"The items of {terms.spec.dataset} have no text or picture to show a model. Add a file of them: "
            f"crowd-pipeline add {terms.spec.dataset} FILE --as features"
        )
    prompts = Prompts(terms)
    tokens = sum(prompts.most_prompt_tokens(item) + prompts.answer_tokens for item in items)
    return [prompts.most_cost(item) for item in items], tokens * terms.spec.answers


def _too_little(spec: JobSpec, limit: int) -> InputError:
    if spec.budget is not None and to_units(spec.budget) == limit:
        return InputError(
            f"A budget of {spec.budget} does not pay for one item. Raise it, or lower the price."
        )
    return InputError(
        f"The total budget of {spec.dataset} has {to_money(limit)} left, which does not pay for one item. "
        "Raise it with --total-budget, or stop a job that holds some of it."
    )


def _warning(terms: Terms, asked: pd.DataFrame) -> str | None:
    spec, quality = terms.spec, max(worker.quality for worker in candidates(terms))
    if not (short := out_of_reach(terms, asked, quality)):
        return None
    return (
        f"With {count(spec.most_answers, 'answer')} an item from workers who are right {quality:.0%} of the "
        f"time, {count(short, 'item')} cannot reach the threshold of {spec.threshold:g}, even if nobody "
        "disagrees. Allow more answers, or lower the threshold."
    )


def _assignments(terms: Terms, priors: np.ndarray) -> pd.DataFrame:
    """For each prior: the answers planned and first wanted, from whom, and their `first` and `full` cost."""
    spec, rows = terms.spec, []
    everyone = sorted(candidates(terms, spec.most_answers), key=lambda worker: -worker.price)
    crews = [tuple(everyone[: spec.most_answers])] * len(priors)
    if spec.assignment == "plan":
        crews = plan_crews(priors, spec.threshold, everyone, len(terms.options), spec.most_answers)
    for prior, crew in zip(priors.tolist(), crews, strict=True):
        names = [worker.name for worker in crew] if spec.workers and spec.assignment == "plan" else None
        wanted, only_for = need(terms, terms.classes[0], prior, len(crew), names, [])
        full = sum(worker.price for worker in crew) if wanted else 0
        first = full if spec.assignment == "plan" else wanted * terms.price(only_for)
        rows.append((prior, len(crew), names, wanted, only_for, first, full))
    return pd.DataFrame(rows, columns=["prior", "planned", "crew", "wanted", "only_for", "first", "full"])
