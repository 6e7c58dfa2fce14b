"""The figures of IDLE's data reporter: what a job's answers came to, and how the model has fared."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd
from markupsafe import Markup

from crowd_pipeline.campaign import Statistics, Status
from crowd_pipeline.campaign.terms import NO, YES
from crowd_pipeline.reports.charts import COLOURS, Axis, Chart, axis
from crowd_pipeline.reports.pages import percent, templates

BLUE, ORANGE, GREEN, PURPLE, _, GREY, _ = COLOURS
EMPTY = "var(--line)"

MOST_BARS = 10
MOST_LEVELS = 11
MOST_DATES = 5

_CROWD = {
    "confirmed": ("Confirmed", GREEN),
    "corrected": ("Given another label", BLUE),
    "mislabelled": ("Mislabelled", ORANGE),
    "unsure": ("Workers unsure", PURPLE),
    "open": ("Still open", EMPTY),
}
_LABELS = {
    "labelled": ("Labelled", GREEN),
    "unsure": ("Workers unsure", PURPLE),
    "open": ("Still open", EMPTY),
}
_EXPERTS = {
    "corrected": ("Relabelled", BLUE),
    "confirmed": ("Kept their label", GREEN),
    "rejected": ("Unsolvable", ORANGE),
    "open": ("Still open", EMPTY),
}


@dataclass(frozen=True)
class Shares:
    """Counts that make a whole, as one divided bar or a bar each. It needs `shares.css` on the page."""

    parts: Sequence[tuple[str, int, str]]
    """Each one's name, count and colour."""
    divided: bool = True

    @property
    def total(self) -> int:
        return sum(count for _, count, _ in self.parts)

    def __html__(self) -> Markup:
        return Markup(templates().get_template("shares.html").render(figure=self))


def outcomes(statistics: Statistics) -> Shares:
    """Confident against mislabelled items for the crowd's jobs, and the share relabelled for the experts'."""
    spec = statistics.status.spec
    names = dict({"relabel": _EXPERTS, "label": _LABELS}.get(spec.kind, _CROWD))
    if spec.model:
        names["set aside"] = ("Set aside", GREY)
    names.pop("corrected" if spec.question == "yes-no" else "mislabelled", None)
    return Shares([(name, statistics.outcomes.get(key, 0), colour) for key, (name, colour) in names.items()])


def answer_distribution(statistics: Statistics) -> Shares:
    """Yes against no, a rating's levels in order, winners against ties, or the commonest classes or tags."""
    spec = statistics.status.spec
    answers = spec.asks_for.tally(statistics.answers)
    if spec.question == "yes-no":
        return Shares([("Yes", answers.get(YES, 0), GREEN), ("No", answers.get(NO, 0), ORANGE)])
    if spec.asks_for.has_sides:
        return Shares(list(zip(answers, answers.values(), (BLUE, GREY), strict=True)))
    if spec.asks_for.has_levels and len(levels := statistics.status.options) <= MOST_LEVELS:
        return Shares([(level, answers.get(level, 0), BLUE) for level in levels], divided=False)
    parts = [(label, count, BLUE) for label, count in answers.items()]
    if len(parts) > MOST_BARS:
        rest = parts[MOST_BARS - 1 :]
        parts[MOST_BARS - 1 :] = [(f"{len(rest):,} other answers", sum(count for _, count, _ in rest), GREY)]
    return Shares(parts, divided=False)


def seconds_taken(status: Status) -> float | None:
    """From the launch to the latest answer."""
    return max((status.last_answer - status.created).total_seconds(), 0) if status.last_answer else None


def coverage(counts: Mapping[str, int], group: str) -> Shares:
    """The items that the `crowd` or the `experts` have answered in jobs, out of all."""
    seen = counts[group]
    name, colour = ("Checked by the crowd", BLUE) if group == "crowd" else ("Labelled by experts", GREEN)
    return Shares([(name, seen, colour), ("Not yet", max(counts["items"] - seen, 0), EMPTY)])


def audit_history(audits: pd.DataFrame) -> Chart:
    """Each audit's accuracy and 95% interval. They are evenly spaced, as several may fall on one day."""
    lines: dict[str, list[tuple[float, float]]] = {}
    ranges, dates = [], {}
    step = -(-len(audits) // MOST_DATES)
    for place, audit in enumerate(audits.to_dict("records")):
        accuracy, low, high = audit["accuracy"], audit["low"], audit["high"]
        name = "All classes" if pd.isna(audit["label"]) else f"Only {audit['label']}"
        lines.setdefault(name, []).append((place, accuracy))
        ranges.append((place, low, high, f"{name}: {percent(accuracy)} ({percent(low)} to {percent(high)})"))
        if place % step == 0:
            dates[float(place)] = f"{audit['time'].day} {audit['time']:%b}"
    x = Axis("Audits, oldest first", -0.5, len(audits) - 0.5, dates)
    y = axis("Accuracy", [min(audits["low"].min(), 0.9), 1], lambda share: percent(share, 0))
    return Chart("Audited accuracy over time", x, y, lines, ranges=ranges)
