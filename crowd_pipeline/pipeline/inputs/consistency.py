"""Do the votes, gold and features speak of the same items and classes?"""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crowd_pipeline.errors import InputError, some
from crowd_pipeline.pipeline.columns import TEXT, without
from crowd_pipeline.pipeline.table import Tables


def check_inputs(tables: Tables) -> None:
    """Refuse features or gold whose ids are not those of the votes."""
    gold, features = (tables[name].rows["item"].combine_chunks() for name in ("gold_labels", "item_features"))
    if len(features) or len(gold):
        voted = _distinct(tables, "item")
        check_ids("features", features, voted)
        if len(gold):
            check_ids("gold labels", gold, pa.concat_arrays([voted, features]))


def input_warnings(tables: Tables) -> list[str]:
    """What is allowed, and may still be a mistake."""
    warnings, features = [], tables["item_features"].rows["item"].combine_chunks()
    if len(features) and len(bare := without(_distinct(tables, "item"), features)):
        warnings.append(f"Items with votes and no row of features: {len(bare):,}, such as {some(bare, 3)}.")
    gold = pc.unique(tables["gold_labels"].rows["label"]).drop_null()
    if len(gold) and len(new := without(gold, _distinct(tables, "label"))):
        warnings.append(f"Gold labels that no vote has are classes of their own: {some(new)}.")
    return warnings


def check_id_spelling(
    what: str,
    given: "pa.Array | pd.Series[str]",
    other: str,
    known: "pa.Array | pd.Series[str]",
    noun: str = "item",
) -> None:
    """Refuse ids that match the `known` ones only without leading zeros or letter case.

    They are never merged, because `007` and `7` can be two items. `what` and `other` name the two sides.
    """
    given, known = _ids(given), _ids(known)
    if not len(strangers := without(given, known)) or not len(unmatched := without(known, given)):
        return
    twin = pc.index_in(_loosely(strangers), _loosely(unmatched))
    if not (twins := len(twin) - twin.null_count):
        return
    # Where one side has both `aB` and `Ab`, a few such matches across the sides are chance.
    if 2 * twins < min(len(strangers), len(unmatched)) and any(
        len(pc.unique(_loosely(ids))) < len(ids) for ids in (given, known)
    ):
        return
    ours, theirs = strangers.filter(twin.is_valid()), unmatched.take(twin.drop_null())
    cause = (
        "They differ only in letter case, and ids are never merged. Spell them the same way in both."
        if ours[0].as_py().lower() == theirs[0].as_py().lower()
        else "One side's ids were turned into numbers, as spreadsheets and pandas do. "
        "Save or read that column as text."
    )
    raise InputError(
        f"The {noun}s {some(ours, 3)} are in {what}, where {other} have {some(theirs, 3)}. {cause}"
    )


def check_ids(what: str, given: pa.Array, known: pa.Array) -> None:
    if not len(strangers := without(given, known)):
        return
    check_id_spelling(f"the {what}", given, "the votes", known)
    if len(strangers) == len(given):
        raise InputError(
            f"The {what} are for none of the items with votes: they have {some(given, 3)}, and the votes "
            f"have {some(known, 3)}. Use the same item ids in both."
        )


def _distinct(tables: Tables, column: str) -> pa.Array:
    return pc.unique(tables["raw_crowd_labels"].rows[column]).dictionary_decode().cast(TEXT)


def _ids(ids: "pa.Array | pd.Series[str]") -> pa.Array:
    return pc.unique(pa.array(ids) if isinstance(ids, pd.Series) else ids).cast(TEXT).drop_null()


def _loosely(ids: pa.Array) -> pa.Array:
    """`007` and `7.0` as `7`, and `IMG` as `img`."""
    return pc.utf8_lower(pc.replace_substring_regex(ids, r"^0*(\d+)(\.0+)?$", r"\1"))
