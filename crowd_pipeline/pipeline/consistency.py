"""Do the votes, gold and features speak of the same items and classes?"""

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
        _check_ids("features", features, voted)
        if len(gold):
            _check_ids("gold labels", gold, pa.concat_arrays([voted, features]))


def input_warnings(tables: Tables) -> list[str]:
    """What is allowed, and may still be a mistake."""
    warnings, features = [], tables["item_features"].rows["item"].combine_chunks()
    if len(features) and len(bare := without(_distinct(tables, "item"), features)):
        warnings.append(f"Items with votes and no row of features: {len(bare):,}, such as {some(bare, 3)}.")
    gold = pc.unique(tables["gold_labels"].rows["label"]).drop_null()
    if len(gold) and len(new := without(gold, _distinct(tables, "label"))):
        warnings.append(
            f"Gold labels that no vote has are classes of their own: {some(new)}. Check their spelling."
        )
    return warnings


def _check_ids(what: str, given: pa.Array, known: pa.Array) -> None:
    if not len(strangers := without(given, known)):
        return
    unmatched = without(known, given)
    twin = pc.index_in(_as_a_number(strangers), _as_a_number(unmatched))
    if twin.null_count < len(twin):
        raise InputError(
            f"The {what} have the items {some(strangers.filter(twin.is_valid()), 3)} where the votes have "
            f"{some(unmatched.take(twin.drop_null()), 3)}. One side's ids were turned into numbers, as "
            "spreadsheets and pandas do. Save or read that column as text."
        )
    if len(strangers) == len(given):
        raise InputError(
            f"The {what} are for none of the items with votes: they have {some(given, 3)}, and the votes "
            f"have {some(known, 3)}. Use the same item ids in both."
        )


def _distinct(tables: Tables, column: str) -> pa.Array:
    return pc.unique(tables["raw_crowd_labels"].rows[column]).dictionary_decode().cast(TEXT)


def _as_a_number(ids: pa.Array) -> pa.Array:
    """`007` and `7.0` as `7`."""
    return pc.replace_substring_regex(ids, r"^0*(\d+)(\.0+)?$", r"\1")
