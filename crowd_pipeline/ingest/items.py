"""Files with one row for each item: features, and fully labelled tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.columns import (
    ITEM,
    WORKER,
    has_any,
    has_item,
    names_truth,
    pick_column,
    refuse_rounded_ids,
    with_joined_item,
)
from crowd_pipeline.ingest.labels.class_lists import ClassList
from crowd_pipeline.ingest.labels.spelling import respell, spellings_of
from crowd_pipeline.ingest.layouts.wide_tables.wide import TOTALS, row_ids, row_numbers, without_ids
from crowd_pipeline.ingest.numbers import with_numbers
from crowd_pipeline.ingest.tables import AnyPath, FilePath, FileTable, Source, as_path, key, naming, to_text
from crowd_pipeline.ingest.tables.arff import is_arff, read_arff
from crowd_pipeline.ingest.tables.grid import keys_of
from crowd_pipeline.votes import as_text
from crowd_pipeline.votes.tidy import MAX_CLASSES


def read_features(path: AnyPath, item: str | None = None, encoding: str | None = None) -> pd.DataFrame:
    """The items' features in a file.

    Columns that hold the truth by their name, and the class of an ARFF file, are left out.

    Args:
        path: A table with a row for each item, or an ARFF file.
        item: One more name that the column of ids may have, or several columns with commas between them.
        encoding: A text file's encoding.

    Returns:
        `item` and the features: numbers as numbers, and all else as text.

    Raises:
        InputError: The file cannot be read, has no ids or no feature, or gives an item two different rows.

    Example:
        >>> read_features("items.csv").columns[0]
        'item'
    """
    return read_feature_file(as_path(path), item, encoding)[0]


def read_feature_file(
    path: FilePath, item: str | None, encoding: str | None
) -> tuple[pd.DataFrame, list[str]]:
    """The features, and the columns that were left out because they may hold the truth."""
    with naming(path):
        if is_arff(path):
            items, values, classes = arff_parts(path, encoding)
            left_out = [str(classes.name)]
        else:
            table, column = item_table(Source(path, encoding), item)
            items = table.text(column)
            left_out = [name for name in table.columns if name != column and names_truth(name)]
            values = with_numbers(without_ids(table, column).without(*left_out))
        if values.columns.empty:
            raise InputError(
                "It has no feature beside the item and the label. Add a column, or leave it out."
            )
        return _one_row_each(_without_totals(with_items(items, values))), left_out


def read_new_items(
    path: FilePath, columns: Sequence[str], item: str | None, encoding: str | None
) -> pd.DataFrame:
    """As `read_features`. A table that has some of these columns and no ids gets its rows' numbers as ids."""
    if not item and not is_arff(path):
        with naming(path):
            table = Source(path, encoding).table(lambda keys: has_any(keys, columns))
            if table is not None and not table.find(*ITEM, "id"):
                return with_items(row_ids(table, None, columns)[0], with_numbers(table))
    return read_feature_file(path, item, encoding)[0]


def read_labelled_table(
    path: AnyPath, classes: ClassList | None = None, encoding: str | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The features and the truth of a table whose last column is the class.

    Unless the table has ids of its own, items are numbered in an order that their features alone decide:
    tables are often sorted by class, and a row number would give it away.
    """
    path = as_path(path)
    with naming(path):
        if is_arff(path):
            items, values, labels = read_arff(path, encoding)
            classes = classes or ClassList.of(labels.dropna().unique().tolist())
        else:
            table = Source(path, encoding).any_table()
            _require_class_last(table)
            labels = table.text(table.columns[-1])
            table = table.without(table.columns[-1])
            column = table.find("item", "item_id", "id")
            items = table.text(column) if column else None
            values = with_numbers(table.without(column))
        _require_classes(values, labels)
        spellings = spellings_of(labels.to_frame("label"), classes)
        labels = respell(labels, spellings)
        # A few rows may share a name, as two kinds of frog do, and still be different things.
        is_few = items is not None and items.nunique() > 0.9 * len(items)
        if items is None or (is_few and len(_differing(with_items(items, values)))):
            items = _neutral_ids(values, labels)
        features = _one_row_each(with_items(items, values)).sort_values("item", ignore_index=True)
        truth = _one_row_each(with_items(items, labels.to_frame("label")).dropna())
        return features, truth.sort_values("item", ignore_index=True)


def join_features(frames: Sequence[pd.DataFrame]) -> pd.DataFrame | None:
    """One row for each item. Where the frames give a cell twice, the last counts."""
    if len(frames) < 2:
        return frames[0] if frames else None
    if len({frame["item"].dtype for frame in frames}) > 1:
        frames = [frame.assign(item=as_text(frame["item"]).astype(STRING)) for frame in frames]
    joined = pd.concat(frames, ignore_index=True)
    if joined["item"].is_unique:
        return joined
    return joined.groupby("item", as_index=False, observed=True, dropna=False).last()


def arff_parts(
    path: FilePath, encoding: str | None = None
) -> tuple["pd.Series[str]", pd.DataFrame, "pd.Series[str]"]:
    """Ids, features and classes. CEKA numbers the rows from 0 where a file lists no ids."""
    items, values, labels = read_arff(path, encoding)
    return row_numbers(values) if items is None else items, values, labels


def item_table(source: Source, item: str | None, labels: Sequence[str] = ()) -> tuple[FileTable, str]:
    """The table and its column of ids. With `labels`, it must also have a column with one of those names."""
    # `Input.song` in an export is `song` in the file that it was made from.
    asked = [item, item.partition(".")[2], item.partition(":")[2]] if item else []
    table = source.table(
        lambda keys: (
            (has_any(keys, [*asked, *ITEM, "id"]) or has_item(keys, item or "item"))
            and (not labels or has_any(keys, labels))
        )
    )
    if table is None and labels and source.name.lower().endswith("gold.txt"):
        table = source.headerless("item", "label")
    if table is None:
        wanted = "the columns 'item' and 'label'" if labels else "a column 'item' with the votes' ids"
        raise InputError(f"It needs {wanted}. {source.describe()}")
    if not table.find("item"):
        table = with_joined_item(table, item)
    column = table.find("item", *asked)
    if column is None and table.find(*ITEM):
        column = pick_column(table, ITEM, "Call the right one 'item'.")
    return table, column or table.require("id")


def with_items(items: "pd.Series[str]", values: pd.DataFrame) -> pd.DataFrame:
    if items.isna().any():
        raise InputError(f"Row {items.isna().idxmax()} has no item. Fill it in, or delete the row.")
    refuse_rounded_ids(items, "item")
    values = values.rename(columns={"item": "item feature"})
    return pd.concat([items.rename("item"), values], axis=1).reset_index(drop=True)


def _without_totals(features: pd.DataFrame) -> pd.DataFrame:
    """A spreadsheet's last row is no item if it is called Total and adds up the others."""
    if key(features["item"].iloc[-1]).rstrip(":") not in (*TOTALS, "sum"):
        return features
    numbers = features.select_dtypes("number")
    adds_up = np.isclose(numbers.iloc[:-1].sum(), numbers.iloc[-1], rtol=1e-3).any()
    return features.iloc[:-1] if adds_up else features


def _one_row_each(frame: pd.DataFrame) -> pd.DataFrame:
    if len(twice := _differing(frame)):
        raise InputError(f"The items {some(twice.unique())} have rows that differ. Keep one row for each.")
    return frame if frame["item"].is_unique else frame.drop_duplicates("item", ignore_index=True)


def _differing(frame: pd.DataFrame) -> "pd.Series[str]":
    """The items that have two different rows."""
    items = _hashable(frame[frame["item"].duplicated(keep=False)]).drop_duplicates()["item"]
    return items[items.duplicated()]


def _hashable(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with its lists as text."""
    return pd.DataFrame(
        {name: to_text(cells) if cells.dtype == object else cells for name, cells in frame.items()}
    )


def _require_class_last(table: FileTable) -> None:
    last = table.columns[-1] if table.columns else None
    if last is None or table.text(last).eq(last).any():
        raise InputError("Its first row is data. Add a header that names the columns, with the class last.")
    keys = keys_of(table.columns)
    if has_any(keys, ITEM) and has_any(keys, WORKER) and table.text(*ITEM).duplicated().any():
        raise InputError(
            "It holds workers' votes, and a simulated crowd needs the truth. "
            "Give a table with one row for each item and the class last."
        )
    if not names_truth(last) and (named := list(filter(names_truth, table.columns[:-1]))):
        raise InputError(
            f"The class is read from the last column, {last!r}, but {some(named)} is named like the class. "
            "Put the class last, or rename that column."
        )


def _require_classes(values: pd.DataFrame, labels: "pd.Series[str]") -> None:
    if values.columns.empty or not labels.count():
        raise InputError("A labelled table needs rows with one or more features, and then the class.")
    if labels.nunique() > min(MAX_CLASSES, max(20, labels.count() // 2)):
        raise InputError(
            f"Its last column, {labels.name!r}, has {labels.nunique():,} different values in "
            f"{labels.count():,} rows, so it is not a class. Put the class last."
        )


def _neutral_ids(values: pd.DataFrame, labels: "pd.Series[str]") -> "pd.Series[str]":
    content = pd.util.hash_pandas_object(_hashable(values), index=False)
    tie_break = pd.util.hash_pandas_object(pd.DataFrame({"content": content, "label": labels}), index=False)
    rank = np.lexsort((tie_break, content)).argsort()
    return "i" + pd.Series(rank, index=values.index).astype(STRING).str.zfill(len(str(len(rank))))
