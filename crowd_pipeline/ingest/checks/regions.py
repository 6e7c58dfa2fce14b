"""Answers that mark parts of an item: spans, boxes, outlines and masks. They are no classes."""

from collections.abc import Iterable

from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest.tables import Texts, key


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
_SAMPLE = 1000


def region_kind(answers: Texts) -> str | None:
    """What the answers mark, such as "boxes", if they are the JSON of regions."""
    cells = answers[answers.str.startswith(("[", "{"))].iloc[:_SAMPLE]
    if cells.empty:
        return None
    return next((kind for kind, keys in _KINDS.items() if cells.str.contains(keys, case=False).any()), None)


def box_columns(names: Iterable[str]) -> list[str]:
    """The four columns of a box's corners, if they are all there."""
    corners = [name for name in names if key(name) in ("xmin", "ymin", "xmax", "ymax")]
    return corners if len(corners) == 4 else []


def refuse_regions(answers: Texts, question: str) -> None:
    if kind := region_kind(answers):
        raise InputError(
            f"The answers to {question!r} are {kind}: JSON objects, not classes. Spans, boxes and masks are "
            "not read. Export a question whose answer is a class for the whole item."
        )
