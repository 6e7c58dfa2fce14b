"""Answers that mark parts of an item: spans, boxes, outlines and masks. They are no classes."""

from collections.abc import Mapping

from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest.layouts.questions import choose_question
from crowd_pipeline.ingest.tables.cells import Texts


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


def _region_kind(answers: Texts) -> str | None:
    """What the answers mark, such as "boxes", if they are the JSON of regions."""
    cells = answers[answers.str.startswith(("[", "{"))].iloc[:_SAMPLE]
    if cells.empty:
        return None
    return next((kind for kind, keys in _KINDS.items() if cells.str.contains(keys, case=False).any()), None)


def refuse_regions(answers: Texts, question: str) -> None:
    if kind := _region_kind(answers):
        raise InputError(
            f"The answers to {question!r} are {kind}: JSON objects, not classes. Spans, boxes and masks are "
            "not read. Export a question whose answer is a class for the whole item."
        )


def choose_class_question(answers: Mapping[str, Texts], items: Texts, asked: str | None) -> str:
    """`choose_question`, passing over questions that are answered with regions, and refusing one by name."""
    drawn = [name for name, cells in answers.items() if _region_kind(cells)]
    # A drawing tool reports more under its own name, such as the size of the image.
    tools = {name.partition(".")[0] for name in drawn}
    others = {
        name: cells
        for name, cells in answers.items()
        if name.partition(".")[0] not in tools and cells.count()
    }
    if drawn and not asked:
        question = choose_question(others, items, None) if others else drawn[0]
    else:
        question = choose_question(answers, items, asked)
    refuse_regions(answers[question], question)
    return question
