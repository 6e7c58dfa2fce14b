"""Cells that hold all of an item's votes: lists, joined text, objects, or labels keyed by worker."""

import ast
import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain, zip_longest
from typing import Any

import numpy as np
import pandas as pd
from pydantic_core import from_json

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest.answers.agreement import agreement
from crowd_pipeline.ingest.columns import LABEL, LABELS, NAMES_WORKER, PERSON, TIME, WORKERS
from crowd_pipeline.ingest.tables import Texts, are_numbers, key, to_text

_JOINTS = ("|", ";", "#", ",", "\n", "\t", " ", "/")
_SAMPLE = 500
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"|[^\s\[\]]+")
_STRING = r"'(?:[^'\\]|\\.)*'|\"(?:[^\"\\]|\\.)*\""
_NUMPY_SCALAR = re.compile(rf"{_STRING}|np\.\w+\((?P<value>{_STRING}|[^()]*)\)|np\.(?P<truth>True|False)_")
"""NumPy 2 writes `np.int64(3)`. A string is matched whole, so that nothing inside it is."""
_SIGNED = re.compile(r"^([^;:=,|]*[^;:=,|\s]) *[;:=] *([^;:=|]+)$")
_BRACKETED = re.compile(r"c?[(\[{]([^()\[\]{}]*)[)\]}]")
# The keys of a span, a box or a mask. Its `label` is no vote on the item.
_PLACED = {"start", "end", "startoffset", "x", "left", "xmin", "bbox", "points", "rle", "mask"}
ROLES = {
    "worker": (*PERSON, "completed_by", "by", "who", "name"),
    "label": (*LABEL, "value", "rating", "labels"),
    "time": TIME,
    "confidence": ("confidence",),
}
"""The keys under which an object may have each part of a vote."""


def parsed(cell: Any) -> Any:
    """The list or object in a cell, also where it is text as JSON, Python or NumPy write it."""
    if isinstance(cell, np.ndarray | tuple):
        return list(cell)
    if not isinstance(cell, str) or (text := cell.strip())[:1] + text[-1:] not in ("[]", "{}"):
        return cell
    with suppress(ValueError):
        return from_json(text)
    # Python would join NumPy's `['oak' 'elm']` into one word.
    if re.fullmatch(r"\[\s*(?:(?:'[^']*'|[\d.-]+|nan)\s+)+(?:'[^']*'|[\d.-]+|nan)\s*\]", text):
        return [None if part == "nan" else part.strip("'") for part in _QUOTED.findall(text)]
    with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        with warnings.catch_warnings(action="ignore"):
            plain = _NUMPY_SCALAR.sub(lambda found: found["value"] or found["truth"] or found[0], text)
            value = ast.literal_eval(re.sub(r"(?<=[\[ ])nan(?=[,\]])", "None", plain))
        return value if isinstance(value, list | dict) else cell
    return cell


def holds_lists(cells: "pd.Series[Any]") -> bool:
    """Whether any of the first cells is a list or an object, or most are text that spells one."""
    start = cells.iloc[: 20 * _SAMPLE].dropna().iloc[:_SAMPLE].tolist()
    spelt = sum(isinstance(parsed(cell), list | dict) for cell in start)
    return spelt > len(start) / 2 or any(isinstance(cell, list | dict | tuple | np.ndarray) for cell in start)


def holds_objects(cells: "pd.Series[Any]") -> bool:
    """Whether any of the first cells is a list of objects, or an object of parallel lists."""
    start = to_text(cells.iloc[:100])
    return bool(start.str.match(r"\[\s*\{").any()) or any(_are_parallel(parsed(cell)) for cell in start)


def lists_workers(cells: "pd.Series[Any]") -> bool:
    """Whether the column is named for workers, and each cell lists several different ones."""
    if not NAMES_WORKER.search(str(cells.name)) or holds_objects(cells):
        return False
    lists = [as_list(re.sub(r"[;|]", ",", cell), ",") for cell in to_text(cells.iloc[:_SAMPLE]).dropna()]
    return any(each[1:] for each in lists) and all(map(all_differ, lists))


def _are_parallel(cell: Any) -> bool:
    """Hugging Face stores a list of objects as one object of lists: `{"label": [...], "worker": [...]}`."""
    if not isinstance(cell, dict) or not _field(cell, LABEL):
        return False
    return all(isinstance(each, list | np.ndarray) for each in cell.values())


def are_votes(labels: "pd.Series[Any]", workers: "pd.Series[Any] | None") -> bool:
    """With one worker a row, a list is that worker's tags. Otherwise it is the item's votes."""
    if workers is None and _are_letters(labels):
        return True
    return holds_lists(labels if workers is None else workers) or bool(joint_of(labels, workers))


def _are_letters(cells: "pd.Series[Any]") -> bool:
    """Whether a column such as `votes` has a letter or a digit for each vote, as in `AABA` or `22101`."""
    if key(str(cells.name)) not in map(key, (*LABELS, "grades", "scores")):
        return False
    start = to_text(cells.iloc[:_SAMPLE]).dropna()
    are_spelt = start.str.fullmatch("[A-Z]+").all() or start.str.fullmatch("[0-9]{4,}").all()
    return len(set("".join(start))) < min(9, start.nunique() - 1) and bool(are_spelt)


def joint_of(labels: "pd.Series[Any]", workers: "pd.Series[Any] | None" = None) -> str | None:
    """What joins the votes in each cell, if anything does.

    A class's name may hold a comma too. Parts are votes if they repeat, or are as many as the workers.
    """
    cells = to_text(labels.iloc[:_SAMPLE]).fillna("").tolist()
    joined = "".join(cells)
    for joint in (joint for joint in _JOINTS if joint in joined):
        parts = [_split(cell, joint) for cell in cells]
        if workers is None and all(map(_SIGNED.match, chain(*parts))):
            parts = [[_SIGNED.sub(r"\2", part) for part in each] for each in parts]
        twice = sum(not all_differ(each) for each in parts)
        if joint == "/" and sum(map(len, parts)) < 2.5 * len(parts):  # `5/5` is one score.
            continue
        if workers is None:
            fits = twice > 0.3 * len(parts)
            fits &= len(set().union(*parts)) < 0.5 * sum(map(len, parts))
            # Each class sometimes comes first, unlike the `>` that recurs in `Home > Pots > Woks`.
            firsts = {each[0] for each in parts if each}
            fits &= sum(part in firsts for each in parts for part in each) > 0.6 * sum(map(len, parts))
            # Sentences repeat their words too.
            fits &= joint != " " or sum(cell.endswith((".", "?", "!")) for cell in cells) < len(cells) / 2
            if fits and joint == " " and (words := pd.Series(parts).explode()).nunique() > 10:
                fits = agreement(words.index.to_series(), words) > 0.05 or are_numbers(to_text(words))
        else:
            names = [parsed(cell) for cell in workers.iloc[:_SAMPLE].tolist()]
            are_several = key(str(workers.name)) in map(key, WORKERS) or list in map(type, names)
            names = [each if isinstance(each, list) else _split(str(each), joint) for each in names]
            pairs = zip(parts, names, strict=True)
            fits = sum(len(said) == len(who) > 1 for said, who in pairs) > 0.3 * len(parts)
            # One worker, `Ann Lee`, who says `red ash` is not two. Real voters sometimes agree.
            fits &= are_several or twice > 0.1 * len(parts)
        if fits:
            return joint
    return None


def as_list(cell: Any, joint: str | None = None) -> list[Any]:
    """A cell's values. Labels keyed by worker become objects."""
    cell = parsed(cell)
    if _are_parallel(cell):
        return [dict(zip(cell, values, strict=True)) for values in zip_longest(*cell.values())]
    if isinstance(cell, dict):
        if _field(cell, LABEL) or _field(cell, ("value",)):
            return [cell]
        forms = {name: said if isinstance(said, dict) else {"label": said} for name, said in cell.items()}
        return [{"worker": name, **form} for name, form in forms.items() if cell[name] is not None]
    if isinstance(cell, list):
        return cell
    if cell is None or cell is pd.NA or cell != cell:
        return []
    return list(_split(cell, joint)) if joint and isinstance(cell, str) else [cell]


def unpack(labels: "pd.Series[Any]", workers: "pd.Series[Any] | None") -> pd.DataFrame:
    """`worker, label`, any `time` and `confidence`, and the `place` of each vote's cell in the column."""
    if _are_letters(labels):
        labels = to_text(labels).astype(object).map(list, na_action="ignore")
    # One of the two columns may be lists and the other joined text.
    joint = None if holds_lists(labels) else joint_of(labels, workers)
    if joint is None and workers is not None and not holds_lists(workers):
        joint = joint_of(workers, labels)
    rows = []
    beside = [None] * len(labels) if workers is None else workers.tolist()
    by_class, are_pairs = is_keyed_by_class(labels), False
    for place, (cell, names) in enumerate(zip(labels.tolist(), beside, strict=True)):
        votes, names = as_list(cell, joint), as_list(names, joint)
        if by_class:
            listed = [(who, vote["worker"]) for vote in votes for who in as_list(vote.get("label"))]
            names, votes = [who for who, _ in listed], [label for _, label in listed]
        if votes and isinstance(votes[0], dict) and _field(votes[0], ROLES["worker"]):
            names = []  # Each vote names its own worker.
        if votes and names and len(votes) != len(names):
            raise InputError(
                f"Row {labels.index[place]} has {len(votes)} labels for {len(names)} workers. "
                "Give one label for each worker, in the same order."
            )
        if votes and all(isinstance(vote, list) and len(vote) == 2 for vote in votes) and not names:
            names, votes, are_pairs = [vote[0] for vote in votes], [vote[1] for vote in votes], True
        for vote, name in zip_longest(votes or [None], names[: len(votes)]):
            rows.append({"place": place, "worker": name} | _fields(vote))
    frame = pd.DataFrame(rows, dtype=object)
    # Where most votes have no key for a label, their keys are questions. A few such votes are only blank.
    if "form" in frame and (forms := frame.pop("form")).count() > frame["label"].count():
        frame["label"] = forms.where(forms.notna(), frame["label"])
    texts = {name: to_text(cells).astype(STRING) for name, cells in frame.items() if name != "place"}
    found = pd.DataFrame(texts).assign(place=frame["place"].astype(np.int64))
    if not are_pairs:
        return found if found["worker"].count() else with_signers(found, "place")
    if not (roles := _pair_roles(found["place"], found["worker"], found["label"])):
        raise InputError("Its votes are pairs. Give each as an object with the keys 'worker' and 'label'.")
    return found.assign(**roles)


def with_signers(votes: pd.DataFrame, item: str) -> pd.DataFrame:
    """The votes with their workers, if these are written into the labels, as in `ann:oak` or `ann; oak`."""
    start = votes["label"].iloc[:_SAMPLE].dropna()
    if start.str.match(_SIGNED.pattern).sum() <= 0.9 * len(start):
        return votes
    parts = votes["label"].str.extract(_SIGNED.pattern)
    return votes.assign(**_pair_roles(votes[item], parts[0], parts[1].fillna(votes["label"])))


def _pair_roles(items: "pd.Series[Any]", first: Texts, second: Texts) -> dict[str, Texts]:
    """The halves of votes by their roles, if these show: an item's labels recur, and its workers don't."""
    halves = pd.DataFrame({"item": items, "first": first, "second": second}).dropna()
    one, two = (halves["item"][halves.duplicated(["item", half])].nunique() for half in ("first", "second"))
    if not max(one, two) > 0.1 * items.nunique() or min(one, two) > 0.02 * items.nunique():
        return {}
    return {"worker": first, "label": second} if one < two else {"worker": second, "label": first}


def all_differ(values: Iterable[Any]) -> bool:
    return len(texts := list(map(str, values))) == len(set(texts))


def is_keyed_by_class(cells: "pd.Series[Any]") -> bool:
    """Whether cells are like `{"oak": ["ann", "bob"], "elm": ["eve"]}`.

    Tags keyed by worker look the same, but workers sometimes give the same tag, and nobody votes twice.
    """
    start = [parsed(cell) for cell in cells.iloc[:_SAMPLE].dropna()]
    if not all(isinstance(cell, dict) and not _field(cell, ROLES["label"]) for cell in start):
        return False
    groups = [[parsed(each) for each in cell.values() if each is not None] for cell in start]
    if not all(isinstance(each, list) for lists in groups for each in lists):
        return False
    has_group = any(each[1:] and not isinstance(each[0], dict) for lists in groups for each in lists)
    return has_group and all(all_differ(chain(*lists)) for lists in groups)


def _fields(vote: Any) -> dict[str, Any]:
    if not isinstance(vote, dict):
        return {"label": vote}
    found = {role: vote[name] for role, names in ROLES.items() if (name := _field(vote, names))}
    if _PLACED & {key(str(name)) for name in vote}:
        return found | {"label": vote}  # It is refused later, by what it is.
    return found if "label" in found else found | {"label": None, "form": vote}


def _field(entry: dict[Any, Any], names: tuple[str, ...]) -> Any:
    if names[0] in entry:
        return names[0]
    keys = {key(str(name)): name for name in entry}
    return next((keys[key(name)] for name in names if key(name) in keys), None)


def _split(cell: str, joint: str) -> list[str]:
    # As Python's tuples, R or PostgreSQL write it.
    if joint == "," and (listed := _BRACKETED.fullmatch(cell)):
        return [part.strip("'\"") for part in _split(listed[1].rstrip(","), joint)]
    return [part.strip() for part in cell.split(joint if joint != " " else None)] if cell else []
