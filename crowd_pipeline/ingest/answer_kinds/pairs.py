"""Comparisons of `left` and `right`.

While they are read and joined, `item` names the comparison, and the user's own item is called `prompt`.
"""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest.answer_kinds.base import KindReader, Roles
from crowd_pipeline.ingest.answer_kinds.choice import KindChoice
from crowd_pipeline.ingest.answers.file_answers import ANOTHER_QUESTION, FileAnswers
from crowd_pipeline.ingest.columns import ITEM, LABEL, LABELS, WORKER
from crowd_pipeline.ingest.labels.spelling import respell
from crowd_pipeline.ingest.reading import Reading
from crowd_pipeline.ingest.tables import FileTable, Texts, key, keys_of

PAIR_KEY = "left and right"
WINNER = "winner"
JUDGE = (*WORKER, "judge", "judge_id")
_PROMPT = ("prompt", "prompt_id", "query", "query_id", "question_id")
"""Names for the item within which a pair is judged."""
_WON_AND_LOST = ((WINNER, "loser"), ("chosen", "rejected"), ("better", "worse"), ("more", "less"))
_ENDINGS = (("1", "2"), ("a", "b"), ("A", "B"), ("left", "right"))


class PairReader(KindReader):
    has_gold = has_features = has_one_row_each = False

    def shows_in(self, rows: pd.DataFrame, answers: FileAnswers) -> bool:
        return names_a_side(answers.beside, rows["label"].mask(rows["reason"] == ANOTHER_QUESTION))

    def frame_roles(self, table: FileTable, label: str, is_asked: bool) -> Roles | None:
        if not (found := sides(table)) or not (is_asked or names_a_side(table, table.text(label))):
            return None
        optional = {"item": [table.find(*ITEM, *_PROMPT) or "item"], "worker": JUDGE}
        present = {role: names for role, names in optional.items() if table.find(*names)}
        return {"left": found[:1], "right": found[1:], **present}

    def labels(self, labels: Texts, beside: FileTable, choice: KindChoice) -> Texts:
        return outcomes(beside, labels)

    def rows(self, rows: pd.DataFrame, answers: FileAnswers, reading: Reading) -> pd.DataFrame:
        beside = answers.beside
        if not (found := sides(beside)) or len(beside.frame) != len(rows):
            raise InputError("The kind pair needs the columns left and right, with the two things compared.")
        # A platform numbers its tasks, and each of those is one pair.
        is_own = answers.format == "long" or reading.item or answers.item_key.endswith("item")
        has_prompts = is_own and answers.item_key != PAIR_KEY
        prompt = rows["item"] if has_prompts else pd.Series(index=rows.index, dtype=STRING)
        left, right = (beside.text(side).array for side in found)
        reason = rows["reason"].mask(rows["reason"] == "no item")  # A pair needs no prompt.
        return with_pair_names(rows.assign(item=prompt, left=left, right=right, reason=reason))

    def for_users(self, votes: pd.DataFrame) -> pd.DataFrame:
        return with_prompts(votes)


def twins(names: Collection[str]) -> list[tuple[str, str]]:
    """The names that differ only in their endings, as `text1` and `text2` or `model_a` and `model_b` do."""
    return [
        (name, twin)
        for name in sorted(names)
        for first, second in _ENDINGS
        if name.endswith(first) and (twin := name.removesuffix(first) + second) in names
    ]


def sides(table: FileTable) -> tuple[str, str] | None:
    """The two columns that hold what is compared."""
    for names in (("left", "right"), ("model_a", "model_b")):
        if (left := table.find(names[0])) and (right := table.find(names[1])):
            return left, right
    found = twins(table.columns) if table.find(WINNER) else []
    return found[0] if len(found) == 1 else None


def has_winner(keys: Collection[str]) -> bool:
    """Whether a header with these keys says outright which of two things won."""
    pairs = twins(keys) if any(name.startswith(WINNER) for name in keys) else []
    has_ticks = any(WINNER + left in keys for left, _ in pairs)
    return has_ticks or (WINNER in keys and bool(pairs)) or bool(_winner_and_loser(keys))


def _winner_and_loser(keys: Collection[str]) -> tuple[str, str] | None:
    """The keys of two columns such as `chosen` and `rejected`, or `more_toxic` and `less_toxic`."""
    found = [
        (name, other)
        for name in keys
        for won, lost in _WON_AND_LOST
        if name.startswith(won) and (other := lost + name.removeprefix(won)) in keys
    ]
    return min(found, key=lambda names: (len(names[0]), names), default=None)


def with_winner(table: FileTable) -> FileTable:
    """A table of `winner, loser`, or of ticks such as `winner_model_a`, as one of sides and `winner`."""
    found, ranked = sides(table), _winner_and_loser(keys_of(table.columns))
    if ranked and not found and (ranked[0] == WINNER or not table.find(WINNER, *LABEL, *LABELS)):
        won, lost = map(table.text, ranked)
        # With the winner always on the left, every worker would seem to favour that side.
        left, right = _in_order(won, lost)
        columns = {"left": left, "right": right, table.find(WINNER) or WINNER: won}
        return replace(table, frame=table.frame.assign(**columns))
    if not found or table.find(WINNER):
        return table
    winner = pd.Series(index=table.frame.index, dtype=STRING)
    for outcome in (*found, "tie"):
        winner = winner.mask(table.is_true(f"{WINNER}_{outcome}"), outcome)
    return replace(table, frame=table.frame.assign(**{WINNER: winner})) if winner.count() else table


def outcomes(table: FileTable, labels: Texts) -> Texts:
    """`left` and `right` for the labels that name a side by its column, as `model_a` does."""
    meant = dict(zip(map(key, sides(table) or ()), ("left", "right"), strict=False))
    distinct = labels.dropna().unique()
    return respell(labels, {label: meant[key(label)] for label in distinct if key(label) in meant})


def names_a_side(table: FileTable, labels: Texts) -> bool:
    """Two texts to compare also come as `left` and `right`, with classes such as `duplicate`."""
    if not (found := sides(table)) or len(labels) != len(table.frame):
        return False
    chosen = outcomes(table, labels).str.lower().str.match(r"(?:left|right|a|b)$|tie\b", na=False).to_numpy()
    for side in found:
        chosen = chosen | (labels.array == table.text(side).array)
    return bool(chosen.sum() > (0 if table.find(WINNER) else labels.count() / 2))


def judged_within(table: FileTable) -> tuple[Texts, str]:
    """Each row's prompt and its column, or else the name of its pair and `PAIR_KEY`."""
    if not (column := table.find(*_PROMPT)):
        return _pair_names(*map(table.text, sides(table) or ())), PAIR_KEY
    if table.find(WINNER) and (turn := table.text("turn")).nunique() > 1:
        return table.text(column) + (", turn " + turn).fillna(""), column
    return table.text(column), column


def with_prompts(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows as users give them, in which a pair's `item` is its prompt, if it has one."""
    if "prompt" not in rows.columns:
        return rows
    rest = rows.drop(columns="prompt")
    return rest.assign(item=rows["prompt"]) if rows["prompt"].count() else rest.drop(columns="item")


def with_pair_names(rows: pd.DataFrame) -> pd.DataFrame:
    """Undo `with_prompts`, in the rows that have sides."""
    if "left" not in rows.columns:
        return rows
    table = FileTable(rows)
    prompt = table.text("item")
    names = (prompt + ": ").fillna("") + _pair_names(table.text("left"), table.text("right"))
    return rows.assign(item=names.fillna(prompt), prompt=prompt.where(names.notna()))


def _pair_names(left: Texts, right: Texts) -> Texts:
    """`a vs b`, whichever of them was shown first."""
    first, second = _in_order(left, right)
    return first + " vs " + second


def _in_order(left: Texts, right: Texts) -> tuple[Texts, Texts]:
    swapped = left.fillna("") > right.fillna("")
    return left.mask(swapped, right), right.mask(swapped, left)
