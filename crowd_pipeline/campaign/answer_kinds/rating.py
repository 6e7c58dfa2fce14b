"""An answer is one level of a scale."""

from collections.abc import Sequence
from functools import cached_property

from crowd_pipeline.campaign.answer_kinds.base import AnswerKind, Words
from crowd_pipeline.campaign.planning.kind_catalogue import KindCatalogue
from crowd_pipeline.kinds.rating import Rating

_LONG_SCALE = 5
"""From this many levels up, careful people often differ by one."""


class RatingCatalogue(KindCatalogue):
    @cached_property
    def classes(self) -> tuple[str, ...]:
        known = tuple(map(str, self.published.summary["classes"])) if self.published else ()
        listed = tuple(self.inputs.classes.names) if self.inputs.classes else ()
        return self.spec.levels or self.inputs.settings.levels or known or listed


class RatingAnswers(AnswerKind):
    kind = Rating()
    words = Words(
        title="Rating",
        prompt="How do you rate it?",
        task="one item at a time, and rate it",
        crowd="rates each item",
        card=("A rating", "A level on a scale."),
        option="level",
        options="levels",
    )
    catalogue = RatingCatalogue
    label_filter = ("Rated now as", "Any level")

    def agree(self, options: Sequence[str], answer: str, other: str) -> bool:
        if len(options) < _LONG_SCALE:
            return answer == other
        return abs(options.index(answer) - options.index(other)) <= 1

    def combined(self, options: Sequence[str], answers: Sequence[str]) -> str:
        return sorted(answers, key=options.index)[(len(answers) - 1) // 2]
