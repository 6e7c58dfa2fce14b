"""An answer is one class, or yes or no to one."""

from collections.abc import Sequence

from crowd_pipeline.campaign.answer_kinds.base import AnswerKind, Words
from crowd_pipeline.campaign.planning.catalogue import Catalogue
from crowd_pipeline.kinds.classes import Class


class ClassAnswers(AnswerKind):
    kind = Class()
    words = Words(
        title="Multiple choice",
        prompt="Which label fits best?",
        task="one item at a time, and choose the label that fits it best",
        crowd="picks each item's label",
        card=("One class", "The one that fits best."),
    )
    catalogue = Catalogue
    jobs = ("filter", "relabel", "audit", "label")
    label_filter = ("Class", "All classes")
    has_posterior = True

    def settings(self, options: Sequence[str] = ()) -> dict[str, object]:
        return {}
