"""Ratings, tags and pairs as a job holds them.

An answer is one text: a level; tags as `a|b`, or `[]` for none; or `left`, `right` or `tie`, where the left
of a pair is the id that sorts first. A pair's item is its `Pair.row_ids`.
"""

import json
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.kinds import kind_named
from crowd_pipeline.kinds.tags import join_tags, split_tags

NO_TAGS = "[]"
"""The empty text is taken: it means that an item is unsolvable."""

LEFT, RIGHT, TIE = SIDES = ("left", "right", "tie")

_LONG_SCALE = 5
"""From this many levels up, careful people often differ by one."""


class Shown(NamedTuple):
    """What a worker sees of an item, or of one side of a pair."""

    text: str | None
    image: str | None


def pair_text(prompt: str | None, left: Shown, right: Shown) -> str:
    """All that a pair's question shows, for the one column of text that a question has."""
    return json.dumps([prompt, left, right], ensure_ascii=False)


def read_pair_text(text: str) -> tuple[str | None, tuple[Shown, Shown]]:
    """Undo `pair_text`."""
    prompt, left, right = json.loads(text)
    return prompt, (Shown(*left), Shown(*right))


def other_side(answer: str) -> str:
    return {LEFT: RIGHT, RIGHT: LEFT}.get(answer, answer)


def tags_answer(tags: str | Sequence[str]) -> str:
    """The one way to write these tags."""
    return join_tags(split_tags(tags)) or NO_TAGS


def job_rows(kind: str, labels: pd.DataFrame) -> pd.DataFrame:
    """A dataset's labels, gold or review queue, with each `item` and `label` as a job holds it."""
    label = labels["label"].astype(STRING)
    if kind == "pair":
        first = labels["left"].where(labels["left"] <= labels["right"], labels["right"])
        side = pd.Series(RIGHT, labels.index, STRING).mask(label == first, LEFT).mask(label == TIE, TIE)
        label = side.where(label.notna())
    rest = labels.drop(columns=["left", "right"], errors="ignore")
    return rest.assign(item=kind_named(kind).row_ids(labels), label=label.replace("", NO_TAGS))


def with_winners(results: pd.DataFrame) -> pd.DataFrame:
    """A job's results on pairs as the dataset writes them: `item, left, right`, and the winner's id."""
    keys = kind_named("pair").keys_of(pd.Index(results["item"]))
    winners = {
        column: side.mask(side == LEFT, keys["left"]).mask(side == RIGHT, keys["right"])
        for column, side in results[["proposed", "label"]].items()
    }
    return keys.join(results.drop(columns="item").assign(**{str(name): ids for name, ids in winners.items()}))


def is_close(kind: str, options: Sequence[str], answer: str, other: str) -> bool:
    """Whether two answers agree as well as careful people do: within a level, or on half of their tags."""
    if kind == "rating" and len(options) >= _LONG_SCALE:
        return abs(options.index(answer) - options.index(other)) <= 1
    if kind == "tags":
        ours, theirs = set(split_tags(answer)), set(split_tags(other))
        return 2 * len(ours & theirs) >= len(ours | theirs)
    return answer == other


def combined(kind: str, options: Sequence[str], answers: Sequence[str]) -> str:
    """The median rating, the tags that most ticked, or the side that most chose."""
    if kind == "rating":
        return sorted(answers, key=options.index)[(len(answers) - 1) // 2]
    if kind == "tags":
        ticks = Counter(tag for answer in answers for tag in split_tags(answer))
        return tags_answer([tag for tag, times in ticks.items() if 2 * times > len(answers)])
    return Counter(answers).most_common(1)[0][0]
