"""Columns whose cells look like votes, and are formulas over the votes or codes for the item."""

import re
from collections.abc import Sequence

import pandas as pd

from crowd_pipeline.ingest.answers.agreement import along_rows
from crowd_pipeline.ingest.answers.questions import stem
from crowd_pipeline.ingest.labels.folding import labels_of, may_be_features
from crowd_pipeline.ingest.layouts.wide_tables.paired_names import Cells
from crowd_pipeline.ingest.tables import Texts

_DETAIL = re.compile(
    r"(?i)sex|gender|age|site|side|cent(?:er|re)|cohort|group|prompt|topic|difficulty|length|\w+[ _]level"
    r"|(?:n|num|is|has|in|needs)_\w{3,}"
)


def added_columns(cells: Cells) -> list[str]:
    """The columns that a sheet adds to its workers: formulas over their votes, or a key to the classes."""
    if len(cells) > 30:
        return []
    votes, added = pd.DataFrame({name: column.iloc[:2000] for name, column in cells.items()}), list[str]()
    if len(votes) < 12:
        return []
    typed = votes.apply(lambda column: column.str.replace(",", "."))
    numbers = typed.apply(pd.to_numeric, errors="coerce").astype(float)
    for place, name in enumerate(cells):
        own, before = votes[name], votes.iloc[:, :place].drop(columns=added)
        sides = (numbers[before.columns], numbers.iloc[:, place + 1 :])
        if any(_is_statistic(typed[name], numbers[name], side) for side in sides):
            added.append(name)
        elif before.shape[1] > 1:
            # A key has each class once, in the first rows.
            is_key = 1 < own.iloc[: own.count()].nunique() == own.count() < before.count().min() / 4
            if (is_key and labels_of(own) == labels_of(before.iloc[:, 0])) or _is_flag(own, before):
                added.append(name)
    return added


def _is_statistic(typed: Texts, own: "pd.Series[float]", votes: pd.DataFrame) -> bool:
    """Whether the column gives the votes' sum, mean or deviation in every row, to its last digit."""
    if votes.shape[1] < 2 or own.count() < 0.9 * len(own) or ((spread := votes.std(axis=1)) > 0).sum() < 3:
        return False
    digits = min(6, typed.str.extract(r"\.(\d*[1-9])", expand=False).fillna("").str.len().max())
    formulas = [votes.sum(axis=1)] if votes[spread == 0].nunique().max() != 1 else []
    # A good worker may match a mean that is rounded to a point of the scale.
    if digits or own.nunique() > 10:
        formulas += [votes.mean(axis=1), spread, votes.std(axis=1, ddof=0)]
    return any((own - each).abs().max() <= 0.501 / 10**digits for each in formulas)


def _is_flag(own: Texts, votes: pd.DataFrame) -> bool:
    """Whether the column says in every row if the votes agree, or how far they differ."""
    if own.hasnans or not may_be_features(labels_of(own)):  # A formula gives numbers, or yes and no.
        return False
    agree = votes.eq(first := votes.iloc[:, 0], axis=0).fillna(True).all(axis=1)
    # A worker would follow the others from one class to the next, where a flag stays the same.
    is_flag = own[agree].nunique() == 1 and not own[~agree].isin(own[agree]).any()
    return is_flag and first[agree].nunique() > 1 and (~agree).sum() > 2


def item_codes(cells: Cells) -> list[str]:
    """Columns such as `sex`, and unrelated ones that stand beside the workers and are named unlike them."""
    named = list(filter(_DETAIL.fullmatch, cells))
    others = {name: column for name, column in cells.items() if name not in named}
    if len(others) < 2:
        return []
    unrelated = unrelated_columns(others)
    voters = [name for name in others if name not in unrelated]
    among = list(others)[list(others).index(voters[0]) : list(others).index(voters[-1])]
    return named + [
        name for name in unrelated if name not in among and _shape(name) not in map(_shape, voters)
    ]


def unrelated_columns(cells: Cells) -> list[str]:
    """In a small panel whose other columns agree, those that are a spammer's or a code for the item."""
    if not 3 < len(cells) <= 20 or len(next(iter(cells.values()))) < 20:
        return []
    names = [name for name, column in cells.items() if stem(name) == name and not column.hasnans]
    start = {name: column.iloc[:2000] for name, column in cells.items()}
    found = [
        name for name in names if is_unrelated(start[name], start, [each for each in cells if each != name])
    ]
    voters = [column for name, column in start.items() if name not in found]
    return found if found and len(voters) > 2 and along_rows(*voters) > 0.3 else []


def _shape(name: str) -> str:
    """`Aa_a` for `Ann_lee`."""
    return re.sub("[a-z]+", "a", re.sub("[A-Z]+", "A", name))


def is_unrelated(column: Texts, cells: Cells, series: Sequence[str]) -> bool:
    """Whether it holds codes that match the workers' no more than by chance, as a difficulty would."""
    if not may_be_features(labels_of(column)):
        return False
    others = [cells[name] for name in series[:20]]
    own, other = (pd.concat(side, ignore_index=True) for side in ([column] * len(others), others))
    pairs = pd.DataFrame({"own": own, "other": other}).dropna()
    chance = (pairs["own"].value_counts(normalize=True) * pairs["other"].value_counts(normalize=True)).sum()
    return bool(len(pairs) and (pairs["own"] == pairs["other"]).mean() - chance < 0.15 * (1 - chance))
