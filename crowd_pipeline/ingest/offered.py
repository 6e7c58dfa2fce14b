"""Which of the columns beside the votes show the item itself: its text or its image."""

import re
from collections.abc import Iterable

import pandas as pd

from crowd_pipeline.ingest.labels import fold
from crowd_pipeline.ingest.tables import to_text
from crowd_pipeline.ingest.tables.cells import Texts

_MAY_HOLD_TRUTH = re.compile(
    r"label|gold|truth|answer|class|categor|correct|expect|predict|target|solution|verdict|sentiment|taxonom"
    r"|annotat|reason|rationale|explan|justif|hint|feedback|(?<![a-z])(true|gt|tags?|notes?|pred)(?![a-z])|^[#!]",
    re.IGNORECASE,
)
_NAMES_TEXT = re.compile(r"text|title|sentence|tweet|headline|description|query|content|body", re.IGNORECASE)
_IMAGE = r"(?i)\.(?:jpe?g|png|gif|webp|bmp|tiff?)(?:\?\S*)?$"
_SAMPLE = 2000


def offered_features(items: Texts, inputs: pd.DataFrame, classes: Iterable[str]) -> pd.DataFrame | None:
    """`item` and the columns of `inputs` that are safe to learn from, or None. Both have a row per answer."""
    names = [name for name in inputs.columns if name != "item" and not _MAY_HOLD_TRUTH.search(name)]
    folded = {fold(label) for label in classes}
    columns = {}
    for name in names:
        cells = to_text(inputs[name])
        if not shows_item(cells.dropna().iloc[:_SAMPLE], name):
            continue
        pairs = pd.DataFrame({"item": items, name: cells}).dropna().drop_duplicates()
        # Text that differs between an item's rows is the worker's. Text that many items share is a category.
        if pairs["item"].is_unique and pairs[name].nunique() > len(pairs) / 2:
            are_labels = pairs[name].iloc[:_SAMPLE].map(fold).isin(folded)
            if are_labels.mean() < 0.5:
                columns[name] = pairs.set_index("item")[name]
    return pd.DataFrame(columns).sort_index().rename_axis("item").reset_index() if columns else None


def shows_item(cells: Texts, name: str) -> bool:
    """Whether the cells are prose or the paths of images."""
    if cells.empty or cells.str.match(r'[\[{]+\s*"').mean() > 0.5:
        return False
    if cells.str.contains(_IMAGE).mean() > 0.5:
        return True
    # Three words, or as many characters of a script that has no spaces.
    is_prose = cells.str.contains(r"\pL\S*\s+\S*\pL\S*\s+\S*\pL|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{6}")
    is_named = bool(_NAMES_TEXT.search(name)) and not name.lower().endswith("id")
    return bool(is_prose.mean() > 0.5 or (is_named and cells.str.contains(r"\pL").mean() > 0.5))
