"""The desk's templates, and the way it writes money, times, names and errors."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from markupsafe import Markup

from crowd_pipeline.campaign import JobSpec, Status
from crowd_pipeline.campaign.answer_kinds import ANSWER_KINDS
from crowd_pipeline.campaign.money import to_money, to_units
from crowd_pipeline.campaign.planning.golden_tasks import fails_qualification
from crowd_pipeline.errors import count
from crowd_pipeline.ingest import Unread
from crowd_pipeline.kinds import kind_in
from crowd_pipeline.lake.ledger import ACCOUNT
from crowd_pipeline.reports.pages import templates


def money(amount: Decimal | int) -> str:
    return f"{to_money(to_units(Decimal(amount))):,f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "\N{EN DASH}"
    for size, unit in ((86400, "days"), (3600, "h"), (60, "min")):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.1f} s"


def moment(when: datetime | float) -> Markup:
    """In UTC, until the page's script puts it in the reader's own time."""
    when = when if isinstance(when, datetime) else datetime.fromtimestamp(when, UTC)
    text = f"{when.day} {when:%b %Y, %H:%M} UTC"
    return Markup('<time datetime="{}">{}</time>').format(when.isoformat(timespec="seconds"), text)


def in_order(classes: Iterable[str]) -> list[str]:
    """As a person would sort them: `2` before `10`, and capitals among the rest."""
    return sorted(classes, key=lambda name: re.sub(r"\d+", lambda run: run[0].zfill(20), name.casefold()))


def with_keys(options: Iterable[str]) -> list[tuple[str, str]]:
    """Each answer and its number key. The key 2 must not mean the class 1, nor cut the typing of 21 short."""
    options = list(options)
    if numbers := [option for option in options if option.isdecimal()]:
        keys = {number for number in numbers if max(map(len, numbers)) == 1}
        return [(option, option if option in keys else "") for option in options]
    return [(option, str(place) if place <= 9 else "") for place, option in enumerate(options, 1)]


def twice(values: Iterable[str]) -> list[tuple[str, str]]:
    """Choices that are shown as they are sent."""
    return [(value, value) for value in values]


def described(names: Iterable[str], texts: Mapping[str, tuple[str, str]]) -> list[tuple[str, str, str]]:
    """Choices with a title and a line of explanation each. A name without them is its own title."""
    return [(name, *texts.get(name, (name, ""))) for name in names]


def to_pass(spec: JobSpec) -> int:
    """The right answers that the qualification test takes: 70% of three questions is all three."""
    asked = spec.qualification
    return next(right for right in range(asked + 1) if not fails_qualification(right, asked, spec))


def out_of_budget(job: Status) -> bool:
    return job.state == "finished" and job.settled < job.items


def plainly(problem: Exception | str) -> str:
    """A message, less the sentences that speak of the command line."""
    first, *rest = re.split(
        r"(?<=[.?])\s+(?=[A-Z`])", problem.cause if isinstance(problem, Unread) else str(problem)
    )
    return " ".join([first, *(each for each in rest if not re.search(r"crowd-pipeline |\B--[a-z]", each))])


def size_of(summary: Mapping[str, Any]) -> str:
    """A result's items and answers in a few words, such as `60 items in 3 classes`."""
    if questions := summary.get("questions"):
        return f"{count(summary['items'], 'label')} for {count(len(questions), 'question')}"
    return kind_in(summary).size(summary["items"], len(summary["classes"]))


PAGES = templates("crowd_pipeline.desk")
PAGES.auto_reload = False
PAGES.filters.update({each.__name__: each for each in (money, duration, moment, in_order, with_keys, twice)})
PAGES.filters.update(to_pass=to_pass, plainly=plainly, size_of=size_of, described=described)
PAGES.tests["out_of_budget"] = out_of_budget
PAGES.globals.update(
    ANSWER_KINDS=ANSWER_KINDS, ANSWER_CARDS={name: kind.words.card for name, kind in ANSWER_KINDS.items()}
)

_MEDIA_TYPES = {"css": "text/css", "js": "text/javascript"}
ASSETS = {
    f"{name}.{suffix}": (PAGES.get_template(f"{name}.{suffix}").render(), media_type)
    for name in ("desk", "requester")
    for suffix, media_type in _MEDIA_TYPES.items()
}
PAGES.globals.update(ACCOUNT=ACCOUNT, version=hashlib.sha256(repr(ASSETS).encode()).hexdigest()[:10])
