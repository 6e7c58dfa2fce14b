"""How the rows and ids of one raw file match those of the others."""

from dataclasses import replace

import pandas as pd

from crowd_pipeline.lake.datasets.dataset import RawFile, Role
from crowd_pipeline.lake.datasets.inputs import Inputs
from crowd_pipeline.pipeline.inputs.consistency import check_id_spelling


def votes_in(inputs: Inputs, file: RawFile) -> pd.DataFrame:
    """All of one file's votes. Bans have no bearing on whether two files belong together."""
    config = inputs.dataset.config.model_copy(update={"banned": (), "erased": ()})
    alone = replace(inputs.dataset, config=config, files=(file, *inputs.dataset.of("classes")))
    votes = Inputs(alone, earlier=inputs, settings=inputs.settings).votes
    if "question" in votes.columns:  # Answers are comparable only within a question.
        votes = votes.assign(item=votes["question"] + "\n" + votes["item"])
    return votes[["item", "worker", "label"]]


def share_held(inputs: Inputs, old: RawFile, new: RawFile) -> float:
    """The share of the old file's rows that the new one also has, whatever their labels or values."""
    before, after = (_row_keys(inputs, file).drop_duplicates() for file in (old, new))
    return len(before.merge(after)) / len(before) if len(before) else 1.0


def check_file_ids(inputs: Inputs, role: Role) -> None:
    """Compare each file's ids with the votes': once joined, right ids hide another file's wrong ones."""
    if inputs.dataset.of("annotations"):
        for file in inputs.dataset.of(role):
            check_id_spelling(file.title, _row_keys(inputs, file)["item"], "the votes", inputs.votes["item"])


def _row_keys(inputs: Inputs, file: RawFile) -> pd.DataFrame:
    if file.role == "annotations":
        return votes_in(inputs, file)[["item", "worker"]]
    rows = inputs.labels_in(file) if file.role == "gold" else inputs.features_in(file)
    assert rows is not None
    return rows[["item"]]
