"""Columns or rows that have the workers' labels but stand apart from them, as a reference does."""

import re
from collections import Counter
from collections.abc import Sequence

from crowd_pipeline.ingest.columns import NAMES_WORKER, names_truth
from crowd_pipeline.ingest.layouts.wide_tables import wide
from crowd_pipeline.ingest.tables import key
from crowd_pipeline.votes.workers import NAMES_MODEL

# Whether or not Claude is a model, it is a voter.
_MODEL = rf"{NAMES_MODEL.pattern}|claude|^model:"
_VOTER = re.compile(
    rf"{NAMES_WORKER.pattern}|expert|reader|grader|observer|reviewer|human|crowd|novice|student|{_MODEL}|\d$|@"
    r"|prof|intern\b|resident|fellow|attending|nurse|doctor|(?:log|special)ist|(?:clin|phys)ician"
)
_FINDING = re.compile(r"[dD]x|(?i:diagnosis|biopsy|(?:histo)?pathology|histology|outcome)")
"""What was found, which is nobody's name. `DX` may be initials."""


def outsiders(voters: Sequence[str], columns: Sequence[str]) -> list[str]:
    """Those of a matrix's `voters` whose name or place among the `columns` sets them apart."""
    apart = {*outside_family(voters), *_past_summary(voters, columns)}
    apart |= set(filter(_FINDING.fullmatch, voters if len(voters) > 2 else ()))
    return [name for name in voters if name in apart]


def outside_family(names: Sequence[str]) -> list[str]:
    """Where most names are alike, as `rater1, rater2` or `Dr Lee, Dr Kim, Dr Roy` are, the lone others."""
    marks = {name: _marks(name) for name in names}
    uses = Counter(mark for own in marks.values() for mark in own)
    # Two people may well share a first name or a surname.
    sizes = [size for mark, size in uses.items() if size > (1 if "*" in mark or _VOTER.search(mark) else 2)]
    # Models come in families, and in a panel of them any name may be a model's.
    is_panel = sum(bool(re.search(_MODEL, name.lower())) for name in names) > len(names) / 2
    if is_panel or max(sizes, default=0) <= len(names) / 2:
        return []
    return [
        name for name in names if all(uses[mark] == 1 for mark in marks[name]) and not _VOTER.search(name)
    ]


def _past_summary(voters: Sequence[str], columns: Sequence[str]) -> list[str]:
    """The few `voters` that a column such as `majority` parts from all the others."""
    places = {name: place for place, name in enumerate(columns)}
    for count in range(len(voters) // 2 + 1, len(voters)):
        last, later = voters[count - 1], voters[count:]
        between = [
            name for name in columns[places[last] + 1 : places[later[0]]] if key(last) not in key(name)
        ]
        if any(wide.is_summary(name) or names_truth(name) for name in between):
            family = set().union(*map(_marks, voters[:count]))
            return [name for name in later if not (_marks(name) & family or _VOTER.search(name))]
    return []


def _marks(name: str) -> set[str]:
    """What a name may share with its family: all but a number or a letter, or its first or last word."""
    words = re.split(r"[\W_]+", name.casefold())
    shape = "*@*" if "@" in name else re.sub(r"\d+|(?<![A-Za-z])[A-Z]$", "*", name)
    ends = [end for end in (f"{words[0]} ", f" {words[-1]}") if words[1:] and len(end) > 2]
    return {shape.casefold(), *ends}
