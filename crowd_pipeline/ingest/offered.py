"""Which of the columns beside the votes show the item itself: its text or its image."""

import re
from collections.abc import Iterable

import pandas as pd

from crowd_pipeline.ingest.columns import IMAGE_PATH, names_truth
from crowd_pipeline.ingest.labels.folding import fold
from crowd_pipeline.ingest.numbers import with_numbers
from crowd_pipeline.ingest.tables import FileTable, Texts, contains, to_text

_MAY_HOLD_TRUTH = re.compile(
    r"label|gold|truth|answer|class|categor|correct|expect|predict|target|solution|verdict|sentiment|taxonom"
    r"|annotat|reason|rationale|explan|justif|hint|feedback|remark"
    r"|(?<![a-z])(true|gt|tags?|notes?|pred)(?![a-z])|^[#!]",
    re.IGNORECASE,
)
_ABOUT_THE_LABEL = re.compile(
    r"(?<![a-z])(labels?|gold|truth)(?![a-z])"
    r"|^(item|worker|batch|confidence|key|\(first column\)|unnamed: \d+)$",
    re.IGNORECASE,
)
_NAMES_TEXT = re.compile(r"text|title|sentence|tweet|headline|description|query|content|body", re.IGNORECASE)
_SAMPLE = 2000


def offered_features(items: Texts, inputs: pd.DataFrame, classes: Iterable[str]) -> pd.DataFrame | None:
    """`item` and the columns of `inputs` that are safe to learn from, or None.

    `inputs` has a row for each answer in the file, and `items` is indexed by the places of those that count.
    """
    names = [name for name in inputs.columns if name != "item" and not _MAY_HOLD_TRUTH.search(name)]
    folded = {fold(label) for label in classes}
    columns = {}
    for name in names:
        if not shows_item(to_text(inputs[name].dropna().iloc[:_SAMPLE]).dropna(), name):
            continue
        shown = pd.DataFrame({"item": items, "cell": to_text(inputs[name].iloc[items.index]).array}).dropna()
        pairs = shown.drop_duplicates()
        cells = pairs.sort_values("cell").drop_duplicates("item").set_index("item")["cell"]
        # Text that differs between an item's rows, or that only some of them have, is the worker's.
        is_items = len(cells) >= 0.75 * len(pairs) and len(shown) >= 0.75 * items.isin(cells.index).sum()
        # Text that many items share is a category.
        is_category = cells.nunique() <= len(cells) / 2
        is_category |= cells[:_SAMPLE].map(fold).isin(folded).mean() >= 0.5
        if is_items and not is_category:
            columns[name] = cells
    return pd.DataFrame(columns).sort_index().rename_axis("item").reset_index() if columns else None


def table_features(items: Texts, others: pd.DataFrame) -> pd.DataFrame | None:
    """The other columns of a table with about one label an item, less any that tell of the label.

    `others` has the same rows as `items`.
    """
    names = [name for name in others.columns if not (names_truth(name) or _ABOUT_THE_LABEL.search(name))]
    if not names or items.nunique() < 0.9 * len(items):
        return None
    first = (items.notna() & ~items.duplicated()).to_numpy()
    features = with_numbers(FileTable(others[names][first]))
    return features.assign(item=items.array[first])[["item", *names]].reset_index(drop=True)


def shows_item(cells: Texts, name: str) -> bool:
    """Whether the cells are prose or the paths of images."""
    if cells.empty or cells.str.match(r'[\[{]+\s*"').mean() > 0.5:
        return False
    if cells.str.contains(IMAGE_PATH).mean() > 0.5:
        return True
    # Three words, or as many characters of a script that has no spaces.
    is_prose = contains(cells, r"\pL\S*\s+\S*\pL\S*\s+\S*\pL|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{6}")
    is_named = bool(_NAMES_TEXT.search(name)) and not name.lower().endswith("id")
    return bool(is_prose.mean() > 0.5 or (is_named and contains(cells, r"\pL").mean() > 0.5))
