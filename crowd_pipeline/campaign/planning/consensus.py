"""Consensus rules, from section 2.1 of IDLE (Lee et al., EDBT 2018)."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

Rules = Sequence[tuple[int, int]]


def apply_rules(rules: Rules, answers: Sequence[str]) -> tuple[str | None, int]:
    """The answer that meets a rule, or else how many more answers the next rule needs.

    A rule (n, k) asks that k of the first n answers agree. A rule that can no longer be met buys nothing.

    >>> apply_rules([(3, 3), (4, 3)], ["cat", "dog", "cat"])
    (None, 1)
    """
    return _apply(tuple(rules), tuple(answers))


@lru_cache(4096)  # A large job's questions get the same few sequences of answers.
def _apply(rules: Rules, answers: Sequence[str]) -> tuple[str | None, int]:
    for size, agree in rules:
        winner, count = max(Counter(answers[:size]).items(), key=lambda pair: pair[1], default=(None, 0))
        if count >= agree:
            return winner, 0
        missing = max(size - len(answers), 0)
        if count + missing >= agree:
            return None, missing
    return None, 0
