"""The three root tables, lined up on one list of items and classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from crowd_pipeline.arrays import Floats, Ints, Mask
from crowd_pipeline.diagnostics.measured_accuracy import Sample
from crowd_pipeline.diagnostics.sample_coverage import sampling_weights
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.features import Features
from crowd_pipeline.models.auto import Teaching
from crowd_pipeline.pipeline.columns import codes
from crowd_pipeline.pipeline.stages.item_features import features_of
from crowd_pipeline.pipeline.table import Table
from crowd_pipeline.votes import Votes, is_model

ROOTS = ("raw_crowd_labels", "gold_labels", "item_features")


@dataclass(frozen=True)
class Problem:
    """All that inference may see. Every array but `is_model` has one entry for each of `votes.items`."""

    votes: Votes
    features: Features
    teaching: Teaching
    is_model: Mask
    """Which of the workers are language models or other programs."""
    expert: Mask
    unsolvable: Mask
    arrival: Ints
    """Items that joined the dataset together share a number, and later ones have a higher one."""

    @classmethod
    def without_gold(cls, votes: Votes, features: Features, models: Sequence[str]) -> "Problem":
        none, programs = Teaching.none(votes.n_items), is_model(votes.workers, models)
        return cls(
            votes, features, none, programs, none.random, none.random, np.zeros(votes.n_items, dtype=int)
        )

    @property
    def gold(self) -> Ints:
        """A class code, or -1."""
        return self.teaching.gold

    @cached_property
    def labelled(self) -> Mask:
        """Items with a vote or gold. Random gold is held back, to teach the head and to measure."""
        return (self.votes.per_item > 0) | (self.teaching.not_random >= 0)

    @cached_property
    def sample(self) -> Sample:
        random = self.teaching.random
        rows = np.flatnonzero(random | ((self.gold < 0) & ~self.unsolvable))
        weights = np.zeros(len(random))
        weights[rows] = np.inf
        if random.any():
            # Shorter ids first, which puts numbers in their order.
            rows = rows[np.lexsort((self.votes.items.str.len().to_numpy()[rows], self.arrival[rows]))]
            weights[rows] = sampling_weights(random[rows], self.arrival[rows])
        return Sample(self.gold, random, weights)

    @cached_property
    def learnable(self) -> Ints:
        """The items that a feature model can learn from."""
        return np.flatnonzero(self.labelled & self.features.present)

    @property
    def why_no_features(self) -> str | None:
        """Why nothing can be learnt from features, or None if something can."""
        if not self.features.blocks:
            return "There are no features."
        if self.votes.n_classes < 2:
            return "There is only one class."
        return "Fewer than two items have both votes and features." if len(self.learnable) < 2 else None

    def learnable_features(self) -> Floats:
        """The dense features of the learnable items. Read-only: it is a copy only if some are left out."""
        dense = self.features.dense()
        return dense if len(self.learnable) == len(dense) else dense[self.learnable]


def line_up(
    raw: Table, gold_table: Table, feature_table: Table, unvoted: bool, models: Sequence[str]
) -> Problem:
    """`unvoted` adds the items that have features and no votes."""
    features = features_of(feature_table)
    known = gold_table.frame().dropna(subset="label")
    more = pd.Index(known["item"], dtype=STRING)
    if unvoted and features.blocks:
        described = features.items[features.present]
        more = described.append(more) if len(more) else described
    votes = Votes.from_tidy(raw.rows, more, pd.Index(known["label"].unique(), dtype=STRING))

    rows = gold_table.rows
    place = codes(votes.items, rows["item"]) if len(rows) else np.zeros(0, dtype=np.int64)
    gold = np.full(votes.n_items, -1)
    gold[place[place >= 0]] = codes(votes.classes, rows["label"])[place >= 0]

    def where(column: str, value: str) -> Mask:
        mask = np.zeros(votes.n_items, dtype=bool)
        mask[place[(place >= 0) & pc.equal(rows[column], value).to_numpy()]] = True
        return mask

    arrival = np.where(votes.per_item > 0, 0, -1)
    if later := raw.parts.get("arrivals"):
        arrival[codes(votes.items, later["item"])] = later["arrival"].to_numpy()
    return Problem(
        votes,
        features.aligned(votes.items) if features.blocks else Features(votes.items, ()),
        Teaching(gold, where("sample", "random") & (gold >= 0), where("sample", "uncertain") & (gold >= 0)),
        is_model(votes.workers, models),
        expert=where("origin", "expert"),
        unsolvable=where("origin", "unsolvable"),
        arrival=arrival,
    )
