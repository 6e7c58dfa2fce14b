"""Answers that mark parts of an item: spans, boxes, outlines and masks. They are no classes."""

import re

import pandas as pd

from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.answers.file_answers import varies
from crowd_pipeline.ingest.columns import ITEM, LABEL, LABELS, PERSON, names_ids
from crowd_pipeline.ingest.reading import Reading, Unsupported
from crowd_pipeline.ingest.tables import FileTable, Texts, cell_text


def _keys(names: str) -> str:
    return rf"""["'](?:{names})\\?["']\s*:"""


# The keys that the platforms give each kind in JSON. Later kinds share keys with earlier ones.
_KINDS = {
    "masks": _keys("rle|mask|brushlabels|segmentation|pngImageData"),
    "outlines": _keys("points|vertices|polygon"),
    "boxes": _keys("bbox|boundingBoxes|rectanglelabels|width|w|x_?min"),
    "points": _keys("x|x1|coordinates|tool"),
    "spans": _keys("start|start_?offset|token_start") + r"""|\[\s*\d+,\s*\d+,\s*\\?["']""",
}
_COLUMNS = [
    *(("boxes", names) for names in ("xmin ymin xmax ymax", "x y width height", "x y w h", "bbox")),
    *(("spans", names) for names in ("start end", "start_offset end_offset", "span_start span_end")),
]
_NAMES_TAGS = re.compile(r"(?i)tags|ner|bio|label")
_TOKEN_TAGS = re.compile(r"""\bB-[A-Za-z]+["']?,? ?["']?(?<=\W)(?:O|I-[A-Za-z]+)\b""")
_SAMPLE = 1000


def region_kind(answers: Texts) -> str | None:
    """What the answers mark, such as "boxes", if they are the JSON of regions."""
    cells = answers[answers.str.startswith(("[", "{"))].iloc[:_SAMPLE]
    if cells.empty:
        return None
    return next((kind for kind, keys in _KINDS.items() if cells.str.contains(keys, case=False).any()), None)


def refuse_region_columns(table: FileTable, reading: Reading) -> None:
    """Refuse a row for each span or box, whose label is no vote on the whole item."""
    label = table.find(reading.label, *LABEL, *LABELS)
    tagged = [] if reading.question or reading.columns else [*filter(_NAMES_TAGS.search, table.columns)][:5]
    for name in [label] if label else tagged:
        cells = [cell_text(cell) or "" for cell in table.frame[name].iloc[:100].tolist()]
        if sum(bool(_TOKEN_TAGS.search(cell)) for cell in cells) > len(cells) / 5:
            raise Unsupported(f"The column {name!r} tags each token, so it marks spans, which are not read.")
    for kind, names in () if reading.label or reading.columns else _COLUMNS:
        if not all(columns := [table.find(name) for name in names.split()]):
            continue
        table = table.head(_SAMPLE)
        others = table.without(*PERSON, label, *columns).columns
        items = table.text(
            reading.item, *ITEM, *filter(names_ids, others), *others[: bool(table.find(*PERSON))]
        )
        places = table.text(columns[0])
        # An item may itself be a span or a box. A vote's `start` and `end` may be its times.
        is_drawn = varies(places, items) or (names.startswith("xmin") and not (label or table.find(*PERSON)))
        if kind == "spans":
            repeats = pd.DataFrame(
                {"item": items, "worker": table.text(reading.worker, *PERSON)}
            ).duplicated()
            is_drawn &= bool(repeats.mean() > 0.05 and places.str.fullmatch(r"\d{1,6}(?:\.\d+)?").all())
        if is_drawn:
            raise Unsupported(
                f"The columns {some(columns)} hold {kind}, which are not read. For a class of the whole "
                "item, give --item, --worker and --label, with --kind tags if a worker may give several."
            )


def refuse_regions(answers: Texts, question: str) -> None:
    if kind := region_kind(answers):
        raise InputError(
            f"The answers to {question!r} are {kind}: JSON objects, not classes. Spans, boxes and masks are "
            "not read. Export a question whose answer is a class for the whole item."
        )
