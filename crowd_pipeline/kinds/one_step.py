"""The kinds whose model is fitted in one step, which are all but `class`.

votes, gold = kind.tidy_votes(table), kind.tidy_gold(table)     # all text, so they store like classes
fit = kind.fit(votes, gold, features, rng)                      # a `KindFit`
kind.values(fit.labels["label"])                                # numbers or lists, for the user
"""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crowd_pipeline.arrays import Floats, Mask, sum_by
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError, some
from crowd_pipeline.features import Features
from crowd_pipeline.kinds.base import Kind
from crowd_pipeline.kinds.texts import arrow_texts, text_of, texts_at
from crowd_pipeline.kinds.worker_flags import judge_workers
from crowd_pipeline.votes import Votes, require_columns, vote_weights
from crowd_pipeline.votes.workers import lacks_workers, made_up_workers


@dataclass(frozen=True)
class KindFit:
    """All that a fit gives. `probabilities`, `doubt` and `reasons` follow the rows of `labels`."""

    labels: pd.DataFrame
    """The kind's `key`, `label, confidence, source, majority_label, votes`, then columns of its own.

    Sorted by `row_ids`. `majority_label` is the plain rule's label. `source` is `gold`, `model` (no votes),
    `corrected` (`changed` from the plain rule's) or `crowd`.
    """
    probabilities: pd.DataFrame | None
    """A column for each level, tag or outcome, named by its text. None for numbers and text."""
    workers: pd.DataFrame
    """`worker, votes, skill`, the kind's `worker_columns`, then `flag, reason`. Sorted by worker.

    `skill` is agreement with the other workers, from 0 (chance) to 1. It is NaN where nobody can check them.
    """
    doubt: Floats
    """Review the highest first. It is `1 - confidence`, and so 0 for gold."""
    reasons: "pd.Series[str]"
    """Why each row might need a review."""
    tables: Mapping[str, pd.DataFrame]
    """Further results by name. Pairs have `scores`: `item, score, low, high, rank`, best first."""
    summary: dict[str, Any]
    """JSON values: `kind, method, plain_rule, items, votes, workers, gold_items, labels_changed,
    mean_confidence, agreement` (None without overlap), `agreement_statistic, features_used`, and for ratings
    and tags `classes`, and for numbers `interval_basis`."""


@dataclass(frozen=True)
class Estimate:
    """What a kind's model found, from which `Kind.fit` builds the tables. Gold is already applied."""

    method: str
    label: "pd.Index[str]"
    plain: "pd.Index[str]"
    confidence: Floats
    agreement: float | None
    match: Floats
    """For each vote, how well it agrees with the other workers, up to 1. NaN if there are none."""
    chance: Floats | float
    """What `match` would be for a worker who did not look at the item."""
    workers: Mapping[str, Floats]
    columns: Mapping[str, Floats] = field(default_factory=dict)
    probabilities: pd.DataFrame | None = None
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    summary: Mapping[str, Any] = field(default_factory=dict)


class OneStepKind(Kind):
    """A kind that brings its own model and its own scores.

    Example:
        >>> from crowd_pipeline.kinds.number import Number
        >>> kind, votes = Number(), pd.DataFrame({"item": "a", "label": [1, 2, 6]})
        >>> kind.values(kind.fit(kind.tidy_votes(votes)).labels["label"]).tolist()
        [3.0]
    """

    worker_columns: ClassVar[tuple[str, ...]]
    """Further float columns of `KindFit.workers`."""

    @abstractmethod
    def score(self, labels: pd.DataFrame, truth: pd.DataFrame, **tables: pd.DataFrame) -> dict[str, Any]:
        """Figures against the truth, the main one first, with `scored_items`. Pass `**fit.tables` too.

        `labels` may hold text or `values`. If it has `majority_label`, the plain rule's main figure is given
        too, with the prefix `majority_`. Raises `InputError` if the truth covers none of the rows.
        """

    @abstractmethod
    def _estimate(
        self, votes: Votes, gold: pd.DataFrame, features: Features | None, rng: np.random.Generator
    ) -> Estimate:
        """Run the model. `votes.classes` are the distinct answers, and gold's index is the item's number."""

    def tidy_votes(self, votes: pd.DataFrame, models: Iterable[str] = ()) -> pd.DataFrame:
        """Check votes, and give those that count as the text columns `key, worker, label`, and `weight`.

        Repeats are resolved as for classes, by `time` and `batch`; `models` are patterns for the workers
        whose repeats all count. The order depends on the content alone. Raises `InputError` for bad votes.
        """
        votes = require_columns(votes, (*self.required, "label"), "votes")
        label = self.parse(votes, "votes")
        if label.hasnans:
            votes, label = votes[label.notna().to_numpy()], label.dropna()
        if votes.empty:
            raise InputError("There are no votes. Give at least one row with a label.")
        tidy = self._keys(votes, "votes")
        rows = pd.DataFrame(
            {name: votes[name].array for name in ("worker", "time", "batch") if name in votes.columns}
            | {"item": self.row_ids(tidy).array, "label": label.array},
            votes.index,
            copy=False,
        )
        if lacks_workers(rows):
            rows = rows.assign(worker=made_up_workers(rows).array)
        weight = vote_weights(rows, models).astype(np.float32)
        texts = {name: tidy[name].array for name in self.key}
        texts |= {"worker": text_of(rows, "worker", "votes"), "label": label.array}
        order = pc.sort_indices(pa.table(texts), [(name, "ascending") for name in texts]).to_numpy()
        order = order[weight[order] > 0].astype(np.intp)
        return pd.DataFrame(
            {name: column.take(order) for name, column in texts.items()} | {"weight": weight[order]},
            copy=False,
        )

    def fit(
        self,
        votes: pd.DataFrame,
        gold: pd.DataFrame | None = None,
        features: Features | None = None,
        rng: np.random.Generator | None = None,
    ) -> KindFit:
        """Aggregate the output of `tidy_votes`, learning from that of `tidy_gold` and keeping its labels.

        Every key with a vote or a gold label gets a row, and if the kind `uses_features`, so does every item
        with features. `features` need not be aligned.
        """
        gold = self.tidy_gold(None) if gold is None else gold.dropna(subset="label")
        features = features if self.uses_features else None
        gold_ids = pd.Index(self.row_ids(gold), dtype=STRING)
        unvoted = gold_ids if features is None else gold_ids.append(features.items[features.present])
        coded = self._code(votes, unvoted)
        gold = gold.set_axis(coded.items.get_indexer(gold_ids))
        features = features and features.aligned(coded.items)
        found = self._estimate(coded, gold, features, rng or np.random.default_rng(0))

        is_gold, voted = np.isin(np.arange(coded.n_items), gold.index), coded.per_item > 0
        confidence = np.clip(found.confidence, 0, 1).astype(np.float64).round(6)
        plain = pd.Series(found.plain.where(voted))
        estimates = pd.DataFrame({"label": found.label, **found.columns}, copy=False)
        changed = self.changed(plain.to_frame("label"), estimates) & voted
        labels = pd.DataFrame(
            {
                **{str(name): column for name, column in self.keys_of(coded.items).items()},
                "label": found.label,
                "confidence": confidence,
                "source": _first_that_holds(
                    {"gold": is_gold, "model": ~voted, "corrected": changed}, "crowd"
                ),
                "majority_label": plain,
                "votes": coded.per_item,
                **found.columns,
            },
            copy=False,
        )
        split = sum_by(coded.item[1:], (np.diff(coded.item) == 0) & (np.diff(coded.label) != 0), len(voted))
        reasons = {
            "No votes: labelled from its features": ~voted,
            f"The label overrules the {self.plain_rule}": changed,
            "Only one vote": coded.per_item == 1,
            "The workers disagree": split > 0,
        }
        summary = {
            "kind": self.name,
            "method": found.method,
            "plain_rule": self.plain_rule,
            "items": coded.n_items,
            "votes": int(coded.per_item.sum()),
            "workers": coded.n_workers,
            "gold_items": len(gold),
            "labels_changed": int(changed.sum()),
            "mean_confidence": float(confidence.mean()),
            "agreement": found.agreement,
            "agreement_statistic": self.agreement_statistic,
            "features_used": False,
            **found.summary,
        }
        return KindFit(
            labels,
            found.probabilities,
            judge_workers(coded, found.match, found.chance, found.workers),
            (1 - confidence).round(6),
            _first_that_holds(reasons, "The workers agree"),
            found.tables,
            summary,
        )

    def _code(self, votes: pd.DataFrame, unvoted: "pd.Index[str]") -> Votes:
        texts = {"item": self.row_ids(votes), "worker": votes["worker"], "label": votes["label"]}
        return coded_votes({name: arrow_texts(column) for name, column in texts.items()}, votes, unvoted)

    def _beside_truth(self, labels: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
        """The labels that the truth covers, as canonical text, with the column `truth`."""
        truth = self.tidy_gold(truth, "true labels").dropna(subset="label")
        ids = self.row_ids(self._keys(labels, "labels"))
        place = pd.Index(self.row_ids(truth)).get_indexer(pd.Index(ids))
        if not (place >= 0).any():
            raise InputError(
                f"The truth covers none of the items. It has {some(self.row_ids(truth), 3)}, and the votes "
                f"have {some(ids, 3)}. Use the same item ids in both."
            )
        both = labels[place >= 0].reset_index(drop=True)
        for column in both.columns.intersection(["label", "majority_label"]):
            both[column] = self.parse(both.assign(label=both[column]), "labels")
        return both.join(truth.iloc[place[place >= 0]].reset_index(drop=True)["label"].rename("truth"))


def coded_votes(texts: Mapping[str, pa.Array], votes: pd.DataFrame, unvoted: "pd.Index[str]") -> Votes:
    """Code the columns `item, worker, label` of tidy votes."""
    columns = {name: column.dictionary_encode() for name, column in texts.items()}
    picks = pa.DictionaryArray.from_arrays(np.zeros(len(votes), np.int8), ["pick"])
    weight = votes["weight"].to_numpy(np.float64)
    return Votes.from_tidy(pa.table({**columns, "answer": picks, "weight": weight}), unvoted)


def fairly_sampled(votes: Votes, gold: pd.DataFrame) -> Mask:
    """The items whose gold was drawn at random. Gold picked by its answer can't show how the crowd errs."""
    return np.isin(np.arange(votes.n_items), gold.index[gold["sample"] == "random"])


def _first_that_holds(cases: Mapping[str, Mask], otherwise: str) -> "pd.Series[str]":
    return texts_at([*cases, otherwise], np.select(list(cases.values()), list(range(len(cases))), len(cases)))
