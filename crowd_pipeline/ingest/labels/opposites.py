"""Yes and no to one class alone, such as "is it spam?"."""

from collections.abc import Sequence

import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.ingest.labels.class_lists import ClassList
from crowd_pipeline.ingest.labels.folding import fold

AS_GIVEN = {"label": "label as given", "answer": "answer as given"}
"""The columns in which `with_opposite` keeps what it replaced."""


def with_opposite(votes: pd.DataFrame, classes: ClassList | None = None) -> pd.DataFrame:
    """Make each no a vote for `not spam`. Otherwise every item would get the only class, `spam`."""
    if "answer" not in votes.columns or votes["label"].nunique() != 1:
        return votes
    no = votes["answer"].astype(str).str.strip().str.lower() == "no"
    asked = str(votes["label"].dropna().iloc[0])
    others = [name for name in classes.names if name != asked] if classes else [f"not {asked}"]
    if not no.any() or len(others) != 1:
        return votes
    labels = votes["label"].astype(STRING)
    given = {kept: votes[name] for name, kept in AS_GIVEN.items()}
    return votes.drop(columns="answer").assign(label=labels.mask(no & labels.notna(), others[0]), **given)


def without_opposite(votes: pd.DataFrame) -> pd.DataFrame:
    """Undo `with_opposite`."""
    if AS_GIVEN["label"] not in votes.columns:
        return votes
    return votes.drop(columns="label").rename(columns={kept: name for name, kept in AS_GIVEN.items()})


def among_batches(batches: Sequence[pd.DataFrame]) -> Sequence[pd.DataFrame]:
    """Where another batch brings another class, a no says only that the item is not of the class asked."""
    every = {fold(label) for votes in batches for label in votes["label"].dropna().unique()}
    return list(map(without_opposite, batches)) if len(every) > 2 else batches
