"""Labels such as `None` or `*`, which could be a class or stand for no vote."""

import re
import shlex
from typing import Any

import pandas as pd

from crowd_pipeline.errors import some
from crowd_pipeline.ingest.labels.folding import fold, whole_number
from crowd_pipeline.ingest.reading import Reading, Unclear
from crowd_pipeline.ingest.tables import Texts

_SIGNS = {"*", ".", "#N/A", "<NA>", "\\N"}
_PROGRAMS_WORDS = {"None", "NULL", "null", "nan", "NaN"}
_PEOPLES_WORDS = {"-1", "-9", "-99", "-999", "NA", "N/A", "n/a", "na", "-", "--", "?"}
_PHRASES = re.compile(
    r"(?i)skip(?:ped)?|missing|(?:not |un)(?:rated|coded|labell?ed)|no (?:answer|response|vote)"
)
_NO_POINTS = {"NA", "N/A", "n/a", "-99", "-999", "99", "999"}
"""Beside the points of a scale, these are asked about in any layout."""


def is_missing(labels: Texts, missing: str | None) -> "pd.Series[bool]":
    """Where the label is the mark for no vote, or one of several marks with commas between them."""
    marks = set(map(fold, [missing, *missing.split(",")])) if missing else set()
    return labels.isin([label for label in labels.dropna().unique() if fold(label) in marks] if marks else [])


def ask_about_markers(labels: "pd.Series[Any]", reading: Reading, has_gaps: bool = True) -> None:
    """Stop at a label that may mean no vote. More labels may where a wide table has no empty cell."""
    if reading.missing is not None:
        return
    distinct = set(map(str, labels.dropna().unique()))
    peoples = distinct & _PEOPLES_WORDS | set(filter(_PHRASES.fullmatch, distinct))
    others = distinct - _SIGNS - _PROGRAMS_WORDS - peoples
    # Beside `Mild` and `Severe`, `None` is a class. So is `*` beside `**`, and -1 beside 1 alone.
    markers = distinct & _SIGNS if all(re.search(r"\w", label) for label in others) else set()
    if not has_gaps or not any(label[0].isupper() for label in others):
        markers |= distinct & _PROGRAMS_WORDS
    if not has_gaps and distinct != {"-1", "1"}:
        words = {label for label in others if not re.search(r"\d", label)}
        markers |= (
            peoples
            | _codes_beyond_scale(others)
            | (words if len(words) == 1 and _is_scale(others - words) else set())
        )
    elif _is_scale(distinct - _NO_POINTS) and len(distinct) < 20:
        markers |= distinct & _NO_POINTS
    if markers and others:
        raise _class_or_gap(sorted(markers))


def marker_notes(classes: set[str], reading: Reading) -> list[str]:
    """Where a vote may simply be left out, these labels are likelier to be classes, and are read as such."""
    markers = {name for name in classes if _PHRASES.fullmatch(name) or name.lower() == "n/a"}
    markers |= {"-1"} & classes if len(classes) > 3 and _is_scale(classes - {"-1"}) else set()
    if reading.missing is not None or not markers:
        return []
    option = shlex.quote(",".join(sorted(markers)))
    return [f"{some(sorted(markers))} was read as a class. If it means no vote, give --missing={option}."]


def _codes_beyond_scale(labels: set[str]) -> set[str]:
    """Statistics packages write no answer as 9, 99 or the like, well past the end of a scale."""
    codes = {label for label in labels if re.fullmatch(r"9{1,4}|9{1,3}8|88|77", label)}
    return {code for code in codes if _is_scale(labels - codes) and int(code) > 1.5 * len(labels - codes)}


def _is_scale(labels: set[str]) -> bool:
    points = set(map(whole_number, labels))
    return len(points) > 1 and any(
        points == set(map(str, range(start, start + len(points)))) for start in (0, 1)
    )


def ask_about_filler(votes: pd.DataFrame, reading: Reading) -> None:
    """Stop at a label, such as 0, that fills the cells of the workers who were not asked.

    `votes` has `label` and the `place` of its item. Items get about the same number of real votes each, while
    a real class is given more often on some items than on others.
    """
    shares = votes["label"].value_counts(normalize=True)
    if reading.missing is not None or len(shares) < 3 or (share := shares.iloc[0]) < 0.5:
        return
    real = (votes["label"] != shares.index[0]).groupby(votes["place"]).agg(["sum", "size"])
    by_chance = real["size"].mean() * share * (1 - share)
    if len(real) >= 20 and real["sum"].mean() > 1.5 and real["sum"].var() < 0.3 * by_chance:
        raise _class_or_gap([shares.index[0]])


def _class_or_gap(markers: list[str]) -> Unclear:
    missing = ",".join(markers)
    return Unclear(
        f"{some(markers)} could be a class or mean no vote. Give --missing={shlex.quote(missing)} if it "
        "means no vote, or --missing='' if it is a class.",
        {"missing": missing},
        {"missing": ""},
    )
