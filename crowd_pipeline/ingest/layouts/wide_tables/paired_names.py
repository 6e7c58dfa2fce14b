"""Columns whose names have two parts, such as a worker and a question in `ann_tree`."""

import re
from collections.abc import Iterable, Mapping
from itertools import combinations
from statistics import mean

from crowd_pipeline.ingest.answers.agreement import along_rows
from crowd_pipeline.ingest.answers.questions import stem
from crowd_pipeline.ingest.columns import NAMES_VOTER
from crowd_pipeline.ingest.labels.folding import labels_of
from crowd_pipeline.ingest.layouts.wide_tables import wide
from crowd_pipeline.ingest.tables import Texts, grouped

Cells = Mapping[str, Texts]
Side = Mapping[str, list[str]]
"""The columns under each value of one of the two parts."""


def sides_of(names: Iterable[str]) -> list[Side]:
    """The columns by their last part and by their first, if each part has several values that recur."""
    names = list(names)
    for split in (r"(.+?)\s*[\[(](.+)[\])]", rf"(.+){wide.BREAK}(.+?)\]?", rf"(.+?){wide.BREAK}(.+?)\]?"):
        parts = {name: found.groups() for name in names if (found := re.fullmatch(split, name, re.DOTALL))}
        sides = [grouped(parts, lambda name: parts[name][side]) for side in (0, 1)]  # noqa: B023
        sides = [{part: own for part, own in side.items() if len(own) > 1} for side in sides]
        paired = [name for name, (first, second) in parts.items() if first in sides[0] and second in sides[1]]
        if min(map(len, sides)) > 1 and len(paired) >= max(4, len(parts) / 2):
            return [sides[1], sides[0]]
    return []


def questions_in(cells: Cells, of_items: bool = False) -> list[str]:
    """The questions, if the names pair several of them with several workers or items."""

    def unlike_questions(side: Side) -> tuple[bool, bool, bool, float]:
        """Questions are named like `q1`, or unnumbered, or have their own labels, or their workers agree."""
        labels = [labels_of(*(cells[name] for name in names)) for names in side.values()]
        differ = any(not one & other and len(one | other) > 2 for one, other in combinations(labels[:20], 2))
        named = all(re.fullmatch(r"(?i)q(?:uestion)?\d+", part) for part in side)
        agree = 0 if of_items else mean(_agreements(side, cells))
        return not named, len(set(map(stem, side))) == 1, not differ, -agree

    return list(min(sides_of(cells), key=unlike_questions, default=[]))


def are_separate(questions: list[str], cells: Cells) -> bool:
    """Whether the questions are real. `expert_1, expert_2, crowd_1, crowd_2` only look like two."""
    own, workers = sorted(sides_of(cells), key=lambda side: list(side) != questions)
    noise = max(0.1, 1.5 / len(next(iter(cells.values()))) ** 0.5)
    gain = min(_agreements(own, cells)) - mean(_agreements(workers, cells))
    return gain > noise or all(map(NAMES_VOTER.fullmatch, workers))


def remarks_on_votes(cells: Cells) -> list[str]:
    """Columns such as `ann_time, bob_time` beside `ann, bob`, unless they agree with those as votes would."""
    parents = {
        name: name[: joint.start()]
        for name in cells
        for joint in re.finditer(r"[\W_]+(?=[^\W\d_])", name)
        if name[: joint.start()] in cells
    }
    endings = grouped(parents, lambda name: name.removeprefix(parents[name]))
    return [
        name
        for names in endings.values()
        if names[1:] and mean(along_rows(cells[each], cells[parents[each]]) for each in names[:10]) < 0.2
        for name in names
    ]


def _agreements(side: Side, cells: Cells) -> list[float]:
    return [along_rows(*(cells[name] for name in names[:20])) for names in list(side.values())[:10]]
