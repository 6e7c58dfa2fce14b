"""What every reader gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.ingest.reading import Reading
from crowd_pipeline.ingest.tables import FileTable, Texts

SEVERAL = "several answers"
ANOTHER_QUESTION = "another question"


@dataclass(frozen=True)
class FileAnswers:
    """A file's answers to one question, before any is set aside.

    `rows` is indexed by row number, and has the text columns `item, label`. It may also have `worker`,
    `answer`, `time`, `confidence`, `gold` (the item's right label) and `reason` (why the platform doesn't
    count the row).
    A label with several choices is a JSON list. `inputs` has, for the same rows, what the worker was shown.
    """

    rows: pd.DataFrame
    item_key: str
    question: str | None = None
    inputs: pd.DataFrame = field(default_factory=pd.DataFrame)
    time_pattern: str | None = None
    inputs_are_features: bool = False
    """Whether the file is a labelled table, whose every other column describes the item."""
    roles: Mapping[str, str] = field(default_factory=dict)
    """For each column that was used, `item`, `worker`, `votes` or the like."""
    notes: Sequence[str] = ()
    kind: str | None = None
    """The kind of answer, where the platform declares one that is no class."""
    format: str = ""
    is_frame: bool = False

    @property
    def beside(self) -> FileTable:
        return FileTable(self.inputs.rename(columns=str))


def vote_rows(item: Texts, worker: Texts, label: Texts, **others: Texts) -> pd.DataFrame:
    return pd.DataFrame({"item": item, "worker": worker, "label": label, **others})


def reasons(**found: "pd.Series[bool]") -> Texts:
    """For each row, the first of the reasons, such as `rejected` or `skipped`, whose mask holds."""
    reason = pd.Series(index=next(iter(found.values())).index, dtype=STRING)
    for text, mask in reversed(found.items()):
        reason = reason.mask(mask, text.replace("_", " "))
    return reason


def workers(table: FileTable, reading: Reading, usual: str) -> Texts:
    return table.text(table.require(reading.worker or usual))


def items(table: FileTable, reading: Reading, usual: str, prefix: str = "") -> tuple[Texts, str]:
    """The item ids and their column: the one asked for, the requester's own `item`, or the platform's id."""
    if reading.item:
        column = table.require(reading.item, prefix + reading.item)
        return table.text(column), column
    column = table.require(usual)
    tasks = table.text(column)
    if own_column := table.find(f"{prefix}item", f"{prefix}item_id"):
        own = table.text(own_column)
        pairs = pd.DataFrame({"task": tasks, "own": own}).dropna(subset="task").drop_duplicates()
        if pairs["own"].notna().all() and pairs["task"].is_unique and pairs["own"].is_unique:
            return own, own_column
    return tasks, column


def varies(cells: Texts, within: Texts) -> bool:
    """Whether the rows of some item differ, as answers do and inputs don't."""
    return not pd.DataFrame({"item": within, "cell": cells}).dropna().drop_duplicates()["item"].is_unique
