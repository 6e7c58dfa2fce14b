"""The names under which people keep ids and labels."""

import re
from collections.abc import Sequence
from dataclasses import replace

from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.reading import Unclear
from crowd_pipeline.ingest.tables import FileTable, Texts, key

ITEM = ("item", "task", "item_id", "task_id")
WORKER = ("worker", "worker_id", "annotator", "annotator_id", "rater", "rater_id", "coder", "user", "user_id")
_PEOPLE: tuple[str, ...] = ("respondent", "participant", "judge", "observer", "labeler", "labeller")
_PEOPLE += ("performer", "listener", "reader", "grader", "evaluator")
PERSON = (*WORKER, "username", "human_id", "assessor", *_PEOPLE, *(f"{name}_id" for name in _PEOPLE))
"""Names for the worker in a survey or inside a vote. In a long table, the rarer ones are only suggested."""
LABEL = ("label", "annotation", "response", "answer", "vote", "choice", "class", "category")
TRUTH = ("label", "truth", "gold", "true_label", "gold_label", "ground_truth", "class", "category")
USUAL = {"item": ITEM, "worker": WORKER, "label": LABEL}
WORKERS = ("annotators", "workers", "raters", "coders", "users", "annotator_ids", "worker_ids", "rater_ids")
LABELS = ("labels", "annotations", "annotator_labels", "votes", "responses", "answers", "ratings")
"""`WORKERS` and `LABELS` are the names of columns whose cells each hold all of an item's votes."""
TIME = ("time", "timestamp", "submitted_at", "created_at", "datetime", "date")
IMAGE_PATH = r"(?i)^[^\n]*\.(?:jpe?g|png|gif|bmp|webp|tiff?|avif)(?:[?#]\S*)?$"

NAMES_VOTER = re.compile(
    r"(?i)(?:worker|annotat(?:or|ion)|rater|coder|judge|label|vote|expert)[ _.]?(?:\d+|[a-z])|[rwa]_?\d+"
)
NAMES_VOTES = re.compile(r"(?i)label|vote|annotat|judg")
NAMES_WORKER = re.compile(
    r"(?i)worker|annotator|rater|coder|judge|turk(?:er|_?id)|labell?er|voter|reviewer_?id|^who$"
)
NAMES_ROLE = re.compile(r"(?i)(?:reviewer|moderator|scorer|\w+ologist|user[ _]?(?:login|name))(?:[ _]?id)?")
"""A column that may name the workers. It may as well hold one worker's votes, or name an item's author."""
ABOUT_THE_VOTE = re.compile(
    r"(?i)(?<![a-z])(?:time|timestamp|tstamp|date|duration|seconds|secs?|ms|elapsed|latency|rt|index|order|"
    r"position|trial|session|status|browser|device|ip|confidence|unnamed)(?![a-z])|_at$|[a-z]time$"
    r"|^(?:batch|block|question)$"
)
NAMES_ROUND = re.compile(
    rf"{ABOUT_THE_VOTE.pattern}|(?<![a-z])(?:round|pass|attempt|rep(?:eat|etition)?|run|wave|phase)(?![a-z])"
)
"""A column that tells a worker's repeats apart, and is no part of the item."""
NAMES_PART = re.compile(r"(?i)(?:system|sys|model|criterion|aspect|dimension)(?:[ _]?(?:id|name))?")
"""A column that says which output was judged, or for what. With the item's id, it names the item."""
_SEPARATOR = re.compile(r" *[,;|\t] *")
_TRUTH_NAME = re.compile(
    r"(true|gold|golden|correct|clean|expected|actual|groundtruth|gt)(label|class|category|answer)"
)


def has_any(keys: set[str], names: Sequence[str | None]) -> bool:
    return any(name and key(name) in keys for name in names)


def pick_column(table: FileTable, names: Sequence[str], fix: str) -> str:
    """The column with the first name, or else the only one that has any of the others."""
    if found := table.find(names[0]):
        return found
    others = [column for name in names[1:] if (column := table.find(name))]
    if len(others) > 1:
        cause = f"The {names[0]} could be in any of the columns {some(others)}. {fix}"
        raise Unclear(cause, *({names[0]: column} for column in others))
    return others[0] if others else table.require(names[0])


def has_item(keys: set[str], item: str) -> bool:
    """Whether there is a column for `item`, or one for each part of `plot,side`."""
    return has_any(keys, [item]) or all(has_any(keys, [part]) for part in item.split(","))


def with_joined_item(table: FileTable, item: str | None) -> FileTable:
    """For an `item` such as `plot,side`, the table with a column of that name that joins the two."""
    if not item or "," not in item or table.find(item):
        return table
    columns = [table.find(part, f"Input.{part}", f"INPUT:{part}") for part in item.split(",")]
    if not all(columns):
        return table
    # Without the escape, the items ("a,b", "c") and ("a", "b,c") would be one.
    first, *others = (table.text(name).str.replace(r"([,\\])", r"\\\1", regex=True) for name in columns)
    joined = first.fillna("")
    for cells in others:
        joined = joined + "," + cells.fillna("")
    return replace(table, frame=table.frame.assign(**{item: joined.mask(joined == "," * len(others))}))


def with_split_columns(table: FileTable, asked: Sequence[str | None]) -> FileTable:
    """The table with two columns for one like `item,worker`, as a file that mixes separators leaves it."""
    for name in [name for name in table.columns if _SEPARATOR.search(name) and name not in asked]:
        parts = _SEPARATOR.split(name)
        has_role = has_any({*map(key, parts)}, (*ITEM, "id", *WORKER, *LABEL)) and not table.find(*parts)
        # Prose has commas too, but not as many in every row.
        if has_role and table.text(name).str.count(_SEPARATOR.pattern).isin([len(parts) - 1]).mean() > 0.9:
            cells = table.text(name).str.split(_SEPARATOR, n=len(parts) - 1, expand=True)
            split = {part: cells[place] for place, part in enumerate(parts)}
            table = FileTable(table.without(name).frame.assign(**split), path=table.path)
    return table


def names_ids(column: str) -> bool:
    """Whether the name is one such as `id`, `pairID`, `photo_id` or `id_photo`."""
    return bool(re.search(r"(?:^|[\W_])(?i:u{0,2}id|key|nr\.?)$|[a-z](?:ID|Nr)$|[A-Za-z]Id$|^id_|#$", column))


def refuse_rounded_ids(ids: Texts, role: str) -> None:
    """A spreadsheet or a float holds a long number as 1.74325E+18, which makes one id of many."""
    suspects = ids[ids.str.contains("+", regex=False)]
    if len(rounded := suspects[suspects.str.fullmatch(r"\d(?:[.,]\d+)?[eE]\+(?:1[1-9]|[2-9]\d)")]):
        raise InputError(
            f"The {role} in row {rounded.index[0]} is {some(rounded[:1])}: a spreadsheet or a column of "
            "floats has rounded the ids. Use the file as it was exported, or import that column as text."
        )


def truth_notes(unread: Sequence[str], where: str) -> list[str]:
    """A note on any column of truth among those beside the votes. `where` is the file that would give it."""
    truths = [name for name in unread if names_truth(name) or key(name).startswith("gold")]
    note = (
        f"The column {some(truths)} holds no worker's votes, and was not read. To learn from it, also give "
        f"{where} as gold (--gold); to score against it, as truth (--truth)."
    )
    return [note] if truths else []


def names_truth(column: str) -> bool:
    """Whether the name says outright that the column holds the right answer."""
    plain = (
        "label",
        "labels",
        "class",
        "target",
        "truth",
        "gold",
        "groundtruth",
        "ytrue",
        "referencestandard",
        "answerkey",
    )
    return key(column) in plain or bool(_TRUTH_NAME.fullmatch(key(column)))
