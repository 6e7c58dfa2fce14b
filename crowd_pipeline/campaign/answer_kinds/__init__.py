"""The kinds of answer that a job can ask for, a module each. A job's own is `JobSpec.asks_for`."""

from crowd_pipeline.campaign.answer_kinds.base import AnswerKind
from crowd_pipeline.campaign.answer_kinds.one_class import ClassAnswers
from crowd_pipeline.campaign.answer_kinds.pair import PairAnswers
from crowd_pipeline.campaign.answer_kinds.rating import RatingAnswers
from crowd_pipeline.campaign.answer_kinds.tags import TagAnswers
from crowd_pipeline.errors import InputError

ANSWER_KINDS = {kind.name: kind for kind in (ClassAnswers(), RatingAnswers(), TagAnswers(), PairAnswers())}


def answer_kind_named(name: str) -> AnswerKind:
    if name not in ANSWER_KINDS:
        raise InputError(f"A job cannot ask for the kind {name!r}. Choose from {', '.join(ANSWER_KINDS)}.")
    return ANSWER_KINDS[name]
