"""A result's labels beside its votes: ties, overruled majorities, and each majority's closest rival."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from crowd_pipeline.arrays import Floats, Ints, Mask
from crowd_pipeline.pipeline.columns import TEXT, codes, names
from crowd_pipeline.pipeline.stages.corrected_labels import probabilities_of
from crowd_pipeline.pipeline.table import Table
from crowd_pipeline.votes.coded import most_picked


@dataclass(frozen=True)
class Picks:
    """The picks among the votes, as positions in the rows and the classes of `corrected_labels`."""

    item: Ints
    label: Ints
    weight: Floats


def picks_of(votes: Table, corrected: Table) -> Picks:
    """Leave out the yes and no answers, which name no class."""

    def positions(name: str, among: pa.Array | pa.ChunkedArray) -> Ints:
        column = votes.rows[name].combine_chunks()
        places = pc.index_in(column.dictionary.cast(TEXT), among).fill_null(-1)
        found: Ints = places.to_numpy()[column.indices.to_numpy()]
        return found

    picked = positions("answer", pa.array(["pick"], TEXT)) == 0
    item = positions("item", corrected.rows["item"])
    label = positions("label", pa.array(corrected.facts["classes"], TEXT))
    return Picks(item[picked], label[picked], votes.rows["weight"].to_numpy()[picked])


@dataclass(frozen=True)
class Majorities:
    """For each row of `corrected_labels`."""

    tied: Mask
    """Two or more classes have the most picks."""
    overruled: Mask
    """One class has the most picks, and the label is another."""


def majorities(picks: Picks, corrected: Table) -> Majorities:
    classes, size = pd.Index(corrected.facts["classes"]), len(corrected.rows)
    counts = sparse.csr_array((picks.weight, (picks.item, picks.label)), (size, len(classes)))
    leaders = np.bincount(most_picked(counts)[0], minlength=size)
    differs = codes(classes, corrected.rows["label"]) != codes(classes, corrected.rows["majority_label"])
    return Majorities(leaders > 1, (leaders == 1) & differs)


def alternatives(corrected: Table) -> pa.Array:
    """For each row, the likeliest class other than the majority's: what to change a wrong label to."""
    classes, found = pd.Index(corrected.facts["classes"]), probabilities_of(corrected)
    candidates, given = found.candidates.classes, codes(classes, corrected.rows["majority_label"])
    best = candidates[
        np.arange(len(given)), np.where(candidates == given[:, None], -1, found.values).argmax(axis=1)
    ]
    return names(classes, np.where(best == given, -1, best))
