"""The rows of a training set: each item's own columns beside its label."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from crowd_pipeline.arrays import Floats, Ints
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError
from crowd_pipeline.export.splits import assign_splits
from crowd_pipeline.features import image_columns
from crowd_pipeline.pipeline.columns import read_probabilities
from crowd_pipeline.pipeline.results.result import MAX_DENSE_CLASSES, Result
from crowd_pipeline.pipeline.table import Table
from crowd_pipeline.votes import as_text

_OUTCOMES = ("chosen", "rejected", "tie")
_RESERVED = ("question", "probabilities", "likely_labels")


@dataclass(frozen=True)
class Examples:
    """One question's training set."""

    rows: pd.DataFrame
    """The item, its own columns, the label, `confidence`, `source` and any `split`."""
    classes: list[str]
    """What a label can be or hold, and what `probabilities` are of. Empty for numbers and text."""
    label_texts: "pd.Series[str]"
    probabilities: Floats | None
    """Rows x classes, or rows x candidates."""
    candidates: Ints | None
    """With very many classes, the class of each probability."""
    pictures: list[str]
    """The columns that hold paths of pictures."""
    is_split: bool
    left_out: dict[str, int]
    """The number of labels that were left out, by the reason."""

    def table(self) -> pd.DataFrame:
        """The rows, with a column `p_<class>` for each probability."""
        if self.probabilities is None:
            return self.rows
        if self.candidates is not None:
            names = np.array(self.classes, dtype=object)[self.candidates]
            return self.rows.assign(likely_labels=names.tolist(), probabilities=self.probabilities.tolist())
        soft = pd.DataFrame(self.probabilities, columns=[f"p_{name}" for name in self.classes])
        return pd.concat([self.rows, soft], axis=1)


def examples_of(
    result: Result, items: pd.DataFrame | None, soft: bool, min_confidence: float, shares: Mapping[str, float]
) -> Examples:
    """`result` is of one question. A kind that has no probabilities gives none, even if `soft`."""
    table, labels = result.table("corrected_labels"), result.labels
    texts = table.frame(*labels.columns.intersection(["item", "left", "right", "label"]))
    are_pairs = "left" in labels.columns
    reasons = {"unsolvable": labels["source"] == "unsolvable"}
    if are_pairs:
        reasons["tied"] = texts["label"] == "tie"
    reasons[f"below confidence {min_confidence:g}"] = labels["confidence"] < min_confidence
    reason = np.select([mask.to_numpy(bool) for mask in reasons.values()], list(range(len(reasons))), -1)
    kept = np.flatnonzero(reason < 0)
    labels, texts = (frame.take(kept).reset_index(drop=True) for frame in (labels, texts))

    classes = list(_OUTCOMES if are_pairs else result.summary["classes"])
    probabilities, candidates = _probabilities(table, kept) if soft else (None, None)
    # Pairs that share a prompt share a split.
    ids = texts.get("item", pd.Series(index=texts.index, dtype=STRING))
    keys = {"": ids}
    if are_pairs:
        ids = ids.fillna(texts["left"] + " vs " + texts["right"])
        right_won = (texts["label"] == texts["right"]).to_numpy(bool)
        labels, texts = _as_preferences(labels, right_won), _as_preferences(texts, right_won)
        keys |= {f"{side}_": texts[side] for side in ("chosen", "rejected")}
        if probabilities is not None:
            probabilities = np.where(right_won[:, None], probabilities[:, [1, 0, 2]], probabilities)
    labels = labels.drop(columns=["majority_label", "votes"])
    if shares:
        labels["split"] = assign_splits(ids, shares)

    own = _own_columns(items, keys, {*labels.columns, *_RESERVED, *(f"p_{name}" for name in classes)})
    named_by = labels.columns.intersection(["item"])
    return Examples(
        pd.concat([labels[named_by], own, labels.drop(columns=named_by)], axis=1),
        classes,
        texts.get("label", ids),
        probabilities,
        candidates,
        image_columns(own),
        bool(shares),
        {name: size for number, name in enumerate(reasons) if (size := int((reason == number).sum()))},
    )


def check_confidence(min_confidence: Any) -> None:
    if not isinstance(min_confidence, int | float | np.number) or not 0 <= min_confidence <= 1:
        raise InputError(f"The least confidence cannot be {min_confidence!r}. Give 0 to 1, such as 0.9.")


def _probabilities(table: Table, rows: Ints) -> tuple[Floats | None, Ints | None]:
    if "probabilities" not in table.rows.column_names:
        return None, None
    if not table.facts["classes"]:  # Tags, of which nobody ticked any.
        return np.zeros((len(rows), 0)), None
    found = read_probabilities(table.rows, len(table.facts["classes"]))
    if found.candidates.complete or found.candidates.n_classes <= MAX_DENSE_CLASSES:
        return found.to_dense(rows).astype(np.float64).round(6), None
    order = np.argsort(-found.values[rows], axis=1, kind="stable")
    values, classes = (
        np.take_along_axis(each[rows], order, 1) for each in (found.values, found.candidates.classes)
    )
    return values.astype(np.float64).round(6), classes.astype(np.int64)


def _as_preferences(pairs: pd.DataFrame, right_won: Any) -> pd.DataFrame:
    left, right = pairs["left"], pairs["right"]
    swapped = pairs.assign(left=left.mask(right_won, right), right=right.mask(right_won, left))
    return swapped.drop(columns="label").rename(columns={"left": "chosen", "right": "rejected"})


def _own_columns(
    items: pd.DataFrame | None, keys: "Mapping[str, pd.Series[str]]", taken: set[str]
) -> pd.DataFrame:
    """The columns of the items that `keys` name, each with its key's prefix, under names not yet taken."""
    columns: dict[str, Any] = {}
    if items is not None:
        known = pd.Index(as_text(items["item"])).astype(STRING)
        for prefix, ids in keys.items():
            place = known.get_indexer(pd.Index(ids))
            if len(keys) > 1 and not (place >= 0).any():
                continue
            for name, column in items.drop(columns="item").items():
                free = f"{prefix}{name}"
                while free in taken or free in columns:
                    free = f"item_{free}"
                # A gap must not turn whole numbers into floats.
                gappy = column.dtype.kind in "iub" and (place < 0).any()
                columns[free] = (column.convert_dtypes() if gappy else column).array.take(
                    place, allow_fill=True
                )
    return pd.DataFrame(columns, index=keys[""].index)


def class_codes(examples: Examples) -> pa.Array | None:
    """Each label as its place among the classes, or as a list of places for tags."""
    if not examples.classes or "label" not in examples.rows.columns:
        return None
    place = {name: number for number, name in enumerate(examples.classes)}
    labels = examples.rows["label"]
    if isinstance(labels.iloc[0], list):
        return pa.array([[place[tag] for tag in tags] for tags in labels], pa.list_(pa.int64()))
    return pa.array(examples.label_texts.map(place), pa.int64())
