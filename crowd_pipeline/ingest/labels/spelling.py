"""Make `Cat ` and `cat` one class, inside a file and across the files of a dataset."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial

import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.ingest.labels.class_lists import ClassList
from crowd_pipeline.ingest.labels.folding import fold
from crowd_pipeline.ingest.labels.opposites import among_batches
from crowd_pipeline.ingest.labels.twins import Twins, case_has_a_meaning
from crowd_pipeline.ingest.tables import Texts, grouped

Spellings = Mapping[str, str | None]
"""The class of each label as typed. None is for a label that is outside the class list."""


@dataclass(frozen=True)
class Agreed:
    """The tables given to `agree_spellings`, and the `item, label` rows dropped for being in no class."""

    votes: list[pd.DataFrame]
    labels: list[pd.DataFrame]
    outside: pd.DataFrame


def spellings_of(votes: pd.DataFrame, classes: ClassList | None) -> Spellings:
    """The classes of one file's labels. Without a class list, the commonest spelling names a class.

    Spellings stay apart if an item's votes show that they differ. With one label an item, only the spellings
    themselves can show it.
    """
    counts = votes["label"].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    if classes is not None:
        return {label: classes.find(label) for label in counts.index}
    groups = grouped(counts.index, fold)
    differ: Callable[[str, str], bool] = partial(case_has_a_meaning, counts)
    if len(groups) < len(counts) and "worker" in votes.columns and votes["item"].duplicated().mean() > 0.1:
        differ = Twins(votes).differ
    spellings: dict[str, str] = {}
    for group in groups.values():
        names: list[str] = []
        for label in group:
            spellings[label] = next((name for name in names if not differ(name, label)), label)
            if spellings[label] == label:
                names.append(label)
    return spellings


def respell(labels: Texts, spellings: Spellings) -> Texts:
    if all(typed == name for typed, name in spellings.items()):
        return labels
    codes, typed = labels.factorize()
    names = pd.array([spellings.get(label, label) for label in typed], dtype=STRING)
    return pd.Series(names.take(codes, allow_fill=True), index=labels.index, name=labels.name)


def follow(labels: Texts, known: Iterable[str], classes: ClassList | None) -> Texts:
    """Spell labels as the known classes are spelt. A label that could be several of them stays as typed."""
    groups = grouped(known, fold)
    spellings = dict(spellings_of(labels.to_frame("label"), classes))
    if classes is None:
        for label in spellings:
            if names := groups.get(fold(label)):
                spellings[label] = names[0] if len(names) == 1 else label
    return respell(labels, spellings)


def agree_spellings(
    votes: Sequence[pd.DataFrame], labels: Sequence[pd.DataFrame], classes: ClassList | None = None
) -> Agreed:
    """Give each class one spelling in a dataset's `votes`, as read, and in its gold or truth `labels`.

    The first file to use a class names it, so a new batch renames nothing. `labels` never change `votes`.
    """
    votes = among_batches(votes)
    groups: dict[str, list[str]] = {}
    for frame in votes:
        for folded, group in grouped(frame["label"].dropna().unique(), fold).items():
            # Spellings that are still apart in a file were shown by its votes to differ.
            if folded not in groups or len(group) > 1:
                groups[folded] = group
    known = [label for group in groups.values() for label in group]
    agreed, outside = [], [pd.DataFrame({"item": [], "label": []}, dtype=STRING)]
    for frame in (*votes, *labels):
        spelt = follow(frame["label"], known, classes)
        lost = spelt.isna() & frame["label"].notna()
        agreed.append(frame.assign(label=spelt)[~lost] if lost.any() else frame.assign(label=spelt))
        outside.append(frame.loc[lost, ["item", "label"]])
        known += [label for label in spelt.dropna().unique() if fold(label) not in groups]
        groups = grouped(known, fold)
    return Agreed(agreed[: len(votes)], agreed[len(votes) :], pd.concat(outside, ignore_index=True))


def nearly_spelt(typed: str, names: Iterable[str]) -> str | None:
    """The name that this may be a typo of. Names that differ in a number are different names."""
    alike = [name for name in names if re.findall(r"\d+", name) == re.findall(r"\d+", typed)]
    return next(iter(get_close_matches(typed, alike, n=1, cutoff=0.65)), None)
