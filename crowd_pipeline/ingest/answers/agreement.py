"""How far labels agree within groups, which shows which way round a table is."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from crowd_pipeline.arrays import Ints
from crowd_pipeline.ingest.tables import Texts, are_numbers, to_text


def agreement(groups: "pd.Series[Any]", labels: "pd.Series[Any]") -> float:
    """Fleiss' kappa over all pairs of labels that share a group: 0 by chance, 1 if each pair agrees."""
    group, label = (column.factorize(use_na_sentinel=False)[0] for column in (groups, labels))
    if not len(label) or not (pairs := _pairs(group)):
        return 0.0
    chance = _pairs(label) / (len(label) * (len(label) - 1))
    same = _pairs(group * (label.max() + 1) + label) / pairs
    return (same - chance) / (1 - chance) if chance < 1 else 0.0


def closeness(groups: "pd.Series[Any]", labels: "pd.Series[Any]") -> float:
    """As `agreement`, but amounts agree if they are in the same fifth of their distribution."""
    if labels.nunique() > 10 and are_numbers(labels):
        labels = pd.to_numeric(to_text(labels), errors="coerce").rank(pct=True) // 0.2
    return agreement(groups, labels)


def along_rows(*columns: Texts) -> float:
    """The `closeness` of the cells that share a row."""
    cells = pd.concat([column.iloc[:2000].reset_index(drop=True) for column in columns]).dropna()
    return closeness(cells.index.to_series(), cells)


def agree_by_worker(rows: pd.DataFrame) -> bool:
    """Whether a worker's labels are far more alike than an item's, as when the two are swapped."""
    by_item, by_worker = (agreement(rows[role], rows["label"]) for role in ("item", "worker"))
    enough = len(rows) >= 12 and min(rows["item"].nunique(), rows["worker"].nunique()) > 1
    return enough and by_item < 0.1 and by_worker > by_item + 0.3


def lead_among(labels: Texts, columns: list[Texts]) -> Ints:
    """For each row, how many more of the columns have its label than have the commonest other one."""
    codes = pd.concat([labels, *columns]).factorize()[0].reshape(len(columns) + 1, len(labels))
    own, others = codes[0], codes[1:]
    rivals = [((others == cells) & (cells != own) & (cells >= 0)).sum(axis=0) for cells in others]
    lead: Ints = ((others == own) & (own >= 0)).sum(axis=0) - np.max(rivals, axis=0)
    return lead


def is_majority_of(labels: Texts, columns: list[Texts]) -> bool:
    """Whether the label is the columns' majority in nearly every row, as it would not be of 0/1 features."""
    if len(columns) < 3 or len(labels) < 10:
        return False
    lead = lead_among(labels, columns)
    return bool(np.mean(lead >= 0) > 0.97 and np.mean(lead > 0) > 0.7)


def linked_groups(voters: "pd.Series[Any]", labels: "pd.Series[Any]") -> Ints:
    """For each vote, the number of its voter's group. Voters who have a label in common are in one group."""
    voter, label = voters.factorize()[0], labels.factorize()[0]
    # Each voter takes the least number among those with whom it shares a label, until none changes.
    group, before = pd.Series(voter), None
    while not group.equals(before):  # type: ignore[arg-type]
        before, group = group, group.groupby(label).transform("min").groupby(voter).transform("min")
    return group.to_numpy()


def splits_evenly(items: "pd.Series[Any]", cells: "pd.Series[Any]") -> bool:
    """Whether the cells cut most items into parts of several rows, more alike in size than by chance."""
    sizes = pd.DataFrame({"item": items.array, "cell": cells.array}).value_counts(dropna=False)
    is_even = (sizes == 1).mean() < 0.1 and sizes.var() < 0.25 * sizes.mean()
    return bool(is_even and len(sizes) >= 1.5 * items.nunique())


def crossed_columns(frame: pd.DataFrame) -> tuple[str, str] | None:
    """Two columns whose values meet once each, as items and workers do, and not merely by chance.

    The one with more values comes first.
    """
    if not 1 < frame.shape[1] <= 12 or len(frame := frame.iloc[:5000]) < 2:
        return None
    codes = {str(name): to_text(cells).factorize(use_na_sentinel=False)[0] for name, cells in frame.items()}
    for one, other in combinations(sorted(codes, key=lambda name: -codes[name].max()), 2):
        if are_crossed(codes[one], codes[other]):
            return one, other
    return None


def are_crossed(one: Ints, other: Ints) -> bool:
    """Whether far fewer pairs of rows share both codes than would by chance."""
    by_chance = _pairs(one) * _pairs(other) / max(1, len(one) * (len(one) - 1))
    return by_chance >= 10 and _pairs(one * (len(one) + 1) + other) <= by_chance / 20


def never_agreeing(frame: pd.DataFrame) -> list[str]:
    """The first columns, if three or more, in which no row has a label twice, and not merely by chance."""
    names: list[str] = []
    for name, column in frame.items():
        cells = to_text(column)
        counts, before = cells.value_counts(), [to_text(frame[other]) for other in names]
        by_chance = [(counts * other.value_counts()).sum() / len(frame) for other in before]
        if any(chance < 3 for chance in by_chance) or any(cells.eq(other).any() for other in before):
            break
        names.append(str(name))
    return names if len(names) > 2 else []


def _pairs(codes: Ints) -> float:
    sizes = np.unique(codes, return_counts=True)[1].astype(float)
    return float((sizes * (sizes - 1)).sum())
