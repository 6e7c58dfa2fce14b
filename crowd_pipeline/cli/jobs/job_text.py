"""Jobs in words, for the terminal."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime

import pandas as pd

from crowd_pipeline.campaign import Campaign, Plan, Statistics, Status
from crowd_pipeline.campaign.planning.cascade import next_in_cascade
from crowd_pipeline.cli.terminal import plain
from crowd_pipeline.errors import count
from crowd_pipeline.lake.ledger.exchange import JobFolder

_SHORT_OF_MONEY = " The budget ran out: `job raise-budget` goes on, or `job launch --rest-of` starts anew."


def plan_text(plan: Plan) -> str:
    if plan.repeats:
        return f"These settings launched {plan.repeats} already. For another job, give it a --name."
    spec = plan.spec
    items = count(plan.items, spec.asks_for.unit)
    lines = [f"{spec.kind.capitalize()} job on {spec.dataset}, through {spec.platform}: {items}."]
    if spec.model:
        lines.append(
            f"They go to {plain(spec.model)} at {plan.terms.endpoint}: at most {plan.most_tokens:,} tokens."
        )
    if plan.already_sure:
        lines.append(
            f"The prior alone settles {plan.already_sure:,} of them, so nobody is asked about those."
        )
    if plan.warning:
        lines.append(plan.warning)
    if plan.left_out:
        lines.append(f"The budget does not reach {plan.left_out:,} more.")
    if golden := len(plan.questions) - plan.items:
        lines.append(f"Golden tasks to draw on: {golden:,}.")
    if spec.model and spec.input_price is None:
        lines.append("No prices were given, so this local server is taken to be free.")
    if not plan.largest_cost:
        return "\n".join([*lines, "It costs nothing."])
    if not spec.model:
        lines.append(
            f"Cost: {plan.first_cost:,} for the first answers, {plan.full_cost:,} with every top-up."
        )
    else:
        lines.append("The largest cost counts each byte as a token, and allows for failed requests.")
    return "\n".join([*lines, f"Largest possible cost: {plan.largest_cost:,}"])


def status_text(status: Status) -> str:
    short = status.state == "finished" and status.settled < status.items
    spend = f", {status.spent:,} of {status.budget:,} spent" if status.budget else ""
    return (
        f"{status.name} is {status.state}: {status.settled:,} of {count(status.items, 'item')} settled, "
        f"{count(status.answers, 'answer')} in, {status.awaited:,} awaited{spend}."
    ) + (_SHORT_OF_MONEY if short else "")


def statistics_text(found: Statistics) -> str:
    lines = [status_text(found.status)]
    for title, counts in (
        ("Items", found.outcomes),
        ("Answers", found.answers),
        ("Set aside", found.set_aside),
    ):
        if counts:
            lines.append(f"{title}: {counts_text(counts)}")
    lines.append(f"Workers: {found.workers:,}, of whom {found.excluded:,} excluded")
    if audit := found.audit:
        lines.append(f"Accuracy: {audit.accuracy:.1%} (95% interval {audit.low:.1%} to {audit.high:.1%})")
    return "\n".join(lines)


def counts_text(counts: Mapping[str, int], most: int = 10) -> str:
    shown = [f"{plain(name)} {number:,}" for name, number in counts.items()]
    return ", ".join([*shown[:most], "..."] if len(shown) > most else shown)


def table_text(frame: pd.DataFrame, most: int = 40) -> str:
    shown = frame.head(most).astype(object).fillna("").map(_cell).to_string(index=False)
    return (
        shown
        if len(frame) <= most
        else f"{shown}\n... and {count(len(frame) - most, 'more row')}. --out FILE has all."
    )


def next_steps(campaign: Campaign, status: Status) -> str:
    spec, collect = status.spec, f"crowd-pipeline job collect {status.name}"
    if status.state == "launching" or (spec.model and status.state == "running"):
        return f"Next: crowd-pipeline job resume {status.name}"
    if status.state != "running":
        return "\n".join(_after_the_end(campaign, status))
    if spec.platform == "files":
        folder = JobFolder(campaign.lake, status.name)
        latest = folder.path / folder.names("questions-")[-1]
        return f"The latest round for the vendor is {latest}\nNext: {collect} --answers FILE"
    return "Next: crowd-pipeline desk" if spec.platform == "desk" else f"Next: {collect}"


def _after_the_end(campaign: Campaign, status: Status) -> Iterator[str]:
    spec = status.spec
    if spec.model and status.answers < status.settled * spec.answers:
        yield f"Some items were set aside. See why: crowd-pipeline job results {status.name}"
    yield {
        "label": f"Next: crowd-pipeline run {spec.dataset}",
        "filter": f"Next: crowd-pipeline job launch relabel {spec.dataset} --after {status.name}",
        "relabel": f"Next, to retrain: crowd-pipeline run {spec.dataset}",
        "audit": f"Next: crowd-pipeline job audits {spec.dataset}",
    }[spec.kind]
    if spec.kind == "label" and (step := next_in_cascade(campaign.jobs(spec.dataset))):
        options = f"--sampling {step.sampling} --size {step.size} --reward AMOUNT"
        yield f"{step.title}: crowd-pipeline job launch {step.kind} {spec.dataset} {options}"


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
    return f"{value:.3f}" if isinstance(value, float) else plain(value)
