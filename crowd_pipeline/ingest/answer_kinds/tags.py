"""Check boxes: a list of tags in each row."""

import re
from typing import Any

import numpy as np
import pandas as pd

from crowd_pipeline.ingest.answer_kinds.base import KindReader, Roles
from crowd_pipeline.ingest.answer_kinds.choice import KindChoice
from crowd_pipeline.ingest.answers import packed
from crowd_pipeline.ingest.answers.choices import as_label, listed_choices
from crowd_pipeline.ingest.answers.file_answers import SEVERAL, FileAnswers
from crowd_pipeline.ingest.columns import ITEM, WORKER
from crowd_pipeline.ingest.labels.spelling import respell
from crowd_pipeline.ingest.reading import Reading
from crowd_pipeline.ingest.tables import FileTable, Texts

_LISTS = (list, tuple, set, frozenset, np.ndarray)
_FEWEST_LISTS = 3
_LEAST_LIST_SHARE = 0.05
"""Below these, a file's answers with several choices are slips in a question that wants one."""


class TagsReader(KindReader):
    has_gold = False  # A test question lists the boxes that it accepts, which need not be all that apply.
    has_one_row_each = False

    def shows_in(self, rows: pd.DataFrame, answers: FileAnswers) -> bool:
        several, single = int((rows["reason"] == SEVERAL).sum()), int(rows["reason"].isna().sum())
        # A DataFrame has no account of rows that were set aside, so none is taken for a slip.
        enough = 1 if answers.is_frame else max(_FEWEST_LISTS, _LEAST_LIST_SHARE * (single + several))
        return several > single or several >= enough

    def frame_roles(self, table: FileTable, label: str, is_asked: bool) -> Roles | None:
        cells, worker = table.frame[label], table.find(*WORKER)
        has_lists = cells.dtype == object and any(isinstance(cell, _LISTS) for cell in cells.iloc[:1000])
        if not (worker and table.find(*ITEM) and (is_asked or (has_lists and any(map(_has_several, cells))))):
            return None
        # Beside a list of workers, or none, a list is the item's votes.
        is_one_worker = table.frame[worker].count() and not packed.holds_lists(table.frame[worker])
        return {"item": ITEM, "worker": WORKER} if is_one_worker else None

    def labels(self, labels: Texts, beside: FileTable, choice: KindChoice) -> Texts:
        """`a|b` for boxes that are joined by line breaks, semicolons or commas."""
        distinct = set(labels.dropna().unique())
        if any("|" in label or label.startswith("[") for label in distinct):
            return labels
        # A tag's own name may hold a comma where semicolons join the tags.
        for joint in (r"\s*[\r\n]\s*", r"\s*;\s*", r"\s*,\s*"):
            lists = (re.split(joint, label) for label in distinct)
            if any(len(parts) > 1 and not distinct.isdisjoint(parts) for parts in lists):
                return labels.str.replace(joint, "|", regex=True)
        return labels

    def rows(self, rows: pd.DataFrame, answers: FileAnswers, reading: Reading) -> pd.DataFrame:
        """Several choices are one answer, and an empty answer says that no tag applies."""
        typed = answers.rows["label"].set_axis(rows.index)
        lists = respell(typed, {label: as_label(tags) for label, tags in listed_choices(typed).items()})
        is_answer = (rows["reason"] == SEVERAL) | ((rows["reason"] == "blank") & lists.isna())
        return rows.assign(
            label=lists.mask(is_answer, lists.fillna("")), reason=rows["reason"].mask(is_answer)
        )

    def for_users(self, votes: pd.DataFrame) -> pd.DataFrame:
        lists = [packed.as_list(cell, "|") for cell in votes["label"]]
        return votes.assign(label=pd.Series(lists, index=votes.index, dtype=object))


def _has_several(cell: Any) -> bool:
    is_long = isinstance(cell, _LISTS) and len(cell) > 1
    return is_long and not any(isinstance(tag, (dict, *_LISTS)) for tag in cell)
