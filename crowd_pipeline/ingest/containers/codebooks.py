"""A workbook's sheets that only list the classes."""

from collections import Counter

from crowd_pipeline.errors import some
from crowd_pipeline.ingest.columns import ITEM, WORKER, has_any
from crowd_pipeline.ingest.tables import Source, key, keys_of

_MOST_SHEETS = 200


def without_codebooks(source: Source) -> Source:
    """Sheets that are alike come first, so that messages name their columns."""
    if not 1 < len(sheets := source.sheets) <= _MOST_SHEETS:
        return source
    headers = {sheet.name: frozenset(max(map(keys_of, sheet.head), key=len, default=())) for sheet in sheets}
    uses = {
        sheet.name: [Counter(filter(None, map(key, cells))) for cells in zip(*sheet.head, strict=False)]
        for sheet in sheets
    }
    codebooks = [
        name
        for name, own in headers.items()
        if any(not headers[other] <= own and _explains(uses[name], uses[other]) for other in headers)
    ]
    alike = Counter(headers.values())
    kept = [sheet for sheet in sheets if sheet.name not in codebooks]
    kept.sort(key=lambda sheet: -alike[headers[sheet.name]])
    notes = [f"The sheet {some(codebooks)} lists the classes, and was not read."] if codebooks else []
    return source.with_sheets(kept, source.name, notes)


def _explains(own: list[Counter[str]], other: list[Counter[str]]) -> bool:
    """Whether a short sheet lists once each the values that recur in a column of another sheet."""
    rows = max((column.total() for column in own), default=0)
    for column in other:
        classes = [cell for cell, uses in column.items() if uses > 1]
        is_labels = len(classes) > 1 and column.total() >= max(3 * len(column), 1.5 * rows)
        is_labels &= not has_any({*column}, (*ITEM, "id", *WORKER))
        # A sheet of votes numbers its rows too, and a codebook of numbers has hardly any other row.
        is_labels &= not all(map(str.isdigit, classes)) or rows <= 2 * len(column) + 2
        if is_labels and any(all(listed[cell] == 1 for cell in classes) for listed in own):
            return True
    return False
