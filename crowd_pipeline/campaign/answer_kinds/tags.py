"""An answer is any number of tags, as `a|b`."""

from collections import Counter
from collections.abc import Sequence, Set

import pandas as pd

from crowd_pipeline.campaign.answer_kinds.base import AnswerKind, Words
from crowd_pipeline.kinds.tags import Tags, join_tags, split_tags

NO_TAGS = "[]"
"""The empty text is taken: it means that an item is unsolvable."""


def tags_answer(tags: str | Sequence[str]) -> str:
    return join_tags(split_tags(tags)) or NO_TAGS


class TagAnswers(AnswerKind):
    kind = Tags()
    words = Words(
        title="Tags",
        prompt="Which tags apply?",
        task="one item at a time, and tick every tag that applies",
        crowd="ticks each item's tags",
        card=("Tags", "All that apply, or none."),
        option="tag",
        options="tags",
        unanswered="Tick a tag, or choose “None of these”.",
    )
    template = "work_tags.html"

    def written(self, answer: str) -> str:
        return tags_answer(answer)

    def in_words(self, answer: str) -> str:
        return ", ".join(split_tags(answer)) or "none of these"

    def allows(self, options: Set[str], answer: str) -> bool:
        return answer == tags_answer(answer) and options >= set(split_tags(answer))

    def agree(self, options: Sequence[str], answer: str, other: str) -> bool:
        ours, theirs = set(split_tags(answer)), set(split_tags(other))
        return 2 * len(ours & theirs) >= len(ours | theirs)

    def combined(self, options: Sequence[str], answers: Sequence[str]) -> str:
        ticks = Counter(tag for answer in answers for tag in split_tags(answer))
        return tags_answer([tag for tag, times in ticks.items() if 2 * times > len(answers)])

    def tally(self, answers: dict[str, int]) -> dict[str, int]:
        ticks: Counter[str] = Counter()
        for answer, count in answers.items():
            ticks.update(dict.fromkeys(split_tags(answer) or ["No tag"], count))
        return dict(ticks.most_common())

    def job_rows(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(label=rows["label"].replace("", NO_TAGS))
