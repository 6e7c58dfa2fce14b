"""The names under which people keep ids and labels."""

import re
from collections.abc import Sequence

from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.tables import Table, key

ITEM = ("item", "task", "item_id", "task_id")
WORKER = ("worker", "worker_id", "annotator", "annotator_id", "rater", "rater_id", "coder", "user", "user_id")
LABEL = ("label", "annotation", "response", "answer", "vote", "choice", "class", "category")
TRUTH = ("label", "truth", "gold", "true_label", "gold_label", "ground_truth", "class", "category")
SUGGESTED = "suggested"
"""The column of a review sheet that shows our own label."""

_TRUTH_NAME = re.compile(
    r"(true|gold|golden|correct|expected|actual|groundtruth|gt)(label|class|category|answer)"
)


def has_any(keys: set[str], names: Sequence[str | None]) -> bool:
    return any(name and key(name) in keys for name in names)


def pick_column(table: Table, names: Sequence[str], mend: str) -> str:
    """The column with the first name, or else the only one that has any of the others."""
    if found := table.find(names[0]):
        return found
    others = [column for name in names[1:] if (column := table.find(name))]
    if len(others) > 1:
        raise InputError(f"The {names[0]} could be in any of the columns {some(others)}. {mend}")
    return others[0] if others else table.require(names[0])


def names_truth(column: str) -> bool:
    """Whether the name says outright that the column holds the right answer."""
    plain = ("label", "labels", "class", "target", "truth", "gold", "groundtruth", "ytrue")
    return key(column) in plain or bool(_TRUTH_NAME.fullmatch(key(column)))
