"""Files of gold labels or of truth, and review sheets that come back filled in."""

import warnings
from dataclasses import dataclass

import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError, count, some
from crowd_pipeline.ingest.answer_kinds.pairs import WINNER, outcomes, sides, with_pair_names, with_prompts
from crowd_pipeline.ingest.columns import (
    ITEM,
    NAMES_VOTER,
    TRUTH,
    has_any,
    names_ids,
    names_truth,
    pick_column,
)
from crowd_pipeline.ingest.items import arff_parts, item_table, with_items
from crowd_pipeline.ingest.labels.folding import whole_number
from crowd_pipeline.ingest.review.review_edits import row_keys, stray_edits
from crowd_pipeline.ingest.review.review_sample import unfair_labels
from crowd_pipeline.ingest.review.review_sheet import UNSOLVABLE, names_review_sheet
from crowd_pipeline.ingest.tables import AnyPath, FilePath, FileTable, Source, as_path, key, naming, to_text
from crowd_pipeline.ingest.tables.arff import is_arff
from crowd_pipeline.ingest.tables.files import read_text
from crowd_pipeline.votes.own_output import refuse_own_output

_PAIR = "name of the pair"


class NoLabels(InputError):
    """A table that was read whole and has no label, such as a review sheet that nobody has filled in."""

    @classmethod
    def in_file(cls, name: str) -> "NoLabels":
        return cls(f"{name}: No row has a label. Fill in the label column, and save the file.")


@dataclass(frozen=True)
class ReviewSheet:
    """What a review sheet shows beside its labels."""

    items: frozenset[str]
    """The `row_keys` of all that it lists, labelled or not."""
    stamps: frozenset[str]
    """The values of its `dataset` column, which older sheets lack."""
    edits: list[str] | None
    """What was changed outside the label column. None where that cannot be told, as in a CSV."""
    unfair: int
    """How many labels left their sample, as the sheet does not show that every row was being answered."""

    @property
    def warnings(self) -> list[str]:
        found = []
        if self.unfair:
            found.append(
                f"{count(self.unfair, 'label is', 'labels are')} kept, but not learnt from or used to "
                "measure the accuracy: that part of the sheet has skipped rows or only corrections, so it is "
                "no fair sample. Fill in every row from the top, also where the suggestion is right."
            )
        if self.edits:
            found.append(
                f"Only the label column is read, so these edits were not: {'; '.join(self.edits)}. "
                "Put each answer in the label column."
            )
        return found


@dataclass(frozen=True)
class GoldFile:
    labels: pd.DataFrame
    """As `read_gold` gives them, but there may be none."""
    sheet: ReviewSheet | None = None
    """None if the file is no review sheet."""


def read_gold(path: AnyPath, item: str | None = None, encoding: str | None = None) -> pd.DataFrame:
    """The labels in a file of gold or of truth, or in a filled review sheet.

    Args:
        path: A table with the columns `item` and `label`. Rows without a label are left out.
        item: One more name that the column of ids may have, or several columns with commas between them.
        encoding: A text file's encoding.

    Returns:
        `item, label` and any `sample`, `question`, `left` and `right`. Where a label is `(unsolvable)`, it is
        missing and the column `origin` says `unsolvable`. The rows of a review sheet that were not worked
        through from the top become `chosen`, with a warning.

    Raises:
        InputError: The file cannot be read, has no label, or holds our own estimates.

    Example:
        >>> read_gold("gold.csv").columns[:2].tolist()
        ['item', 'label']
    """
    file = as_path(path)
    gold = read_gold_file(file, item, encoding)
    for warning in gold.sheet.warnings if gold.sheet else ():
        warnings.warn(f"{file.name}: {warning}", stacklevel=2)
    if gold.labels.empty:
        raise NoLabels.in_file(file.name)
    return as_given_gold(gold.labels)


def as_given_gold(labels: pd.DataFrame) -> pd.DataFrame:
    """A `GoldFile`'s labels in the columns that users give: ticks and scores have no `label`."""
    others = labels.columns.intersection(["value", "score"])
    return with_prompts(labels.drop(columns="label") if len(others) else labels)


def read_gold_file(path: FilePath, item: str | None = None, encoding: str | None = None) -> GoldFile:
    with naming(path):
        if is_arff(path):
            items, _, labels = arff_parts(path, encoding)
            return GoldFile(_labelled(items, labels.to_frame("label")))
        if path.suffix.lower() == ".key":
            # MACE's key has a label a line, for the rows of its matrix.
            labels = to_text(pd.Series(read_text(path, encoding).splitlines(), dtype=STRING))
            items = to_text(labels.index.to_series())
            return GoldFile(_labelled(items, labels.map(whole_number, "ignore").to_frame("label")))

        table, column = _table_of_labels(Source(path, encoding), item)
        label = _label_column(table) if table.find(*TRUTH) else table.require("value", "score")
        items, values = table.text(column), table.text(label).to_frame("label")
        beside = () if table.find(*TRUTH) else ("tag", key(label))
        for name in filter(table.find, ("sample", "question", *beside)):
            values[name] = table.text(name)
        if found := sides(table):
            left, right = map(table.text, found)
            values = values.assign(label=outcomes(table, values["label"]), left=left, right=right)
            has_names = column == _PAIR or names_review_sheet(table.columns)
            values["prompt"] = table.text("prompt") if has_names else items
        if not names_review_sheet(table.columns):
            if key(label) == "label":
                refuse_own_output(table.frame)
            return GoldFile(_labelled(items, values))

        unfair = unfair_labels(table, values["label"])
        if unfair.any():
            values["sample"] = values["sample"].mask(unfair, "chosen")
        sheet = ReviewSheet(
            items=frozenset(row_keys(items, table).dropna()),
            stamps=frozenset(table.text("dataset").dropna() if table.find("rank") else ()),
            edits=stray_edits(path, table, column, label),
            unfair=int(unfair.sum()),
        )
        return GoldFile(_labelled(items, values), sheet)


def _table_of_labels(source: Source, item: str | None) -> tuple[FileTable, str]:
    """Pairs need no item. The truth of tags may be `item, tag, value`, and that of pairs `item, score`."""
    try:
        return item_table(source, item, TRUTH)
    except InputError:
        table = source.table(lambda keys: has_any(keys, (*TRUTH, WINNER)))
        if table and (found := sides(table)):
            names = with_pair_names(
                pd.DataFrame({"left": table.text(found[0]), "right": table.text(found[1])})
            )
            rest = table.without("prompt").frame
            rest = rest if table.find(*TRUTH) else rest.assign(label=table.text(WINNER))
            return FileTable(rest.assign(**{_PAIR: names["item"]})), _PAIR
        # A wide table's ids may have any name, such as `pairID`.
        if table and table.find(*TRUTH) and any(map(NAMES_VOTER.fullmatch, table.columns)):
            for name in filter(names_ids, table.columns):
                if table.text(name).is_unique:
                    return table, name
        if other := source.table(
            lambda keys: has_any(keys, ITEM) and ("score" in keys or {"tag", "value"} <= keys)
        ):
            return other, other.require(*ITEM)
        raise


def _labelled(items: "pd.Series[str]", values: pd.DataFrame) -> pd.DataFrame:
    answered = values["label"].notna()
    gold = with_items(items[answered], values[answered]).drop_duplicates(ignore_index=True)
    if (unsolvable := gold["label"].astype(STRING).str.lower() == UNSOLVABLE).any():
        gold["label"] = gold["label"].mask(unsolvable)
        gold["origin"] = unsolvable.map({True: "unsolvable", False: "gold"})
    return gold


def _label_column(table: FileTable) -> str:
    """Beside `true_label`, a plain `label` may be a guess, such as our own."""
    label = pick_column(table, TRUTH, "Call the right one 'label'.")
    rivals = [name for name in table.without(label, "class", "target").columns if names_truth(name)]
    if rivals:
        raise InputError(
            f"The label could be in any of the columns {some([label, *rivals])}. Keep one of them."
        )
    return label
