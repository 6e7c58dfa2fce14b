"""The root stage that turns the items' features into blocks of numbers."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from crowd_pipeline.archives import from_bytes, to_bytes
from crowd_pipeline.diagnostics.feature_leaks import columns_made_from_votes
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import some
from crowd_pipeline.features import (
    Block,
    EmbeddingCache,
    FeatureEncoder,
    Features,
    ReadImage,
    encode_features,
)
from crowd_pipeline.features.columns import NAMES_TRUTH
from crowd_pipeline.pipeline.questions.stacking import is_staged
from crowd_pipeline.pipeline.table import Stage, Table, Tables
from crowd_pipeline.progress import Progress, silent
from crowd_pipeline.settings.features import FeatureSettings

SHOWN_CHARACTERS = 2_000

_IMAGE_PROBLEMS = {
    "missing": "not found",
    "broken": "not readable as images",
    "remote": "web addresses, which are never fetched: download them and give their paths",
}


def _blocks_cover_the_items(table: Table, parents: Tables) -> str | None:
    if short := [
        name
        for name, part in table.parts.items()
        if name.startswith("block") and len(part) != len(table.rows)
    ]:
        return f"These blocks do not have one row for each item: {some(short)}."
    return None


STAGE = Stage(
    name="item_features",
    description="Each item's numbers, categories, text and images, as blocks of numbers.",
    version=2,
    schema=pa.schema(
        {
            "item": pa.large_string(),
            "present": pa.bool_(),
            "text": pa.large_string(),
            "image": pa.large_string(),
        }
    ),
    reads=(FeatureSettings,),
    checks={"blocks_cover_the_items": _blocks_cover_the_items},
    columns={
        "item": "The item's id.",
        "present": "Whether the item has features of any kind.",
        "text": f"The item's texts, one to a line, up to {SHOWN_CHARACTERS:,} characters.",
        "image": "The path or address of the item's first image.",
    },
)


def item_features(
    features: pd.DataFrame | None,
    settings: FeatureSettings,
    *,
    votes: Table | None = None,
    read_image: ReadImage | None = None,
    cache: EmbeddingCache | None = None,
    progress: Progress = silent,
) -> Table:
    """Encode the features. The rows hold what to show of each item, and the parts the blocks and the encoder.

    Columns that were made from the `votes` are left out.
    """
    if features is None:
        facts = {"skipped": "There are no features.", "items": 0, "blocks": [], "columns": {}, "warnings": []}
        return Table(STAGE.schema.empty_table(), facts)
    leaks = columns_made_from_votes(features, votes.rows) if votes and is_staged(votes.facts) else []
    leaks = [name for name in leaks if name not in settings.ignore_columns]
    settings = settings.model_copy(update={"ignore_columns": (*settings.ignore_columns, *leaks)})
    encoded = encode_features(features, settings, read_image=read_image, cache=cache, progress=progress)
    shown = pc.utf8_slice_codeunits(encoded.text, 0, SHOWN_CHARACTERS)
    rows = pa.table([pa.array(encoded.items), encoded.present, shown, encoded.image], schema=STAGE.schema)
    parts = {f"block{number}": _to_arrow(block) for number, block in enumerate(encoded.blocks)}
    parts["encoder"] = pa.table({"archive": pa.array([to_bytes(encoded.encoder)], pa.large_binary())})
    if unread := encoded.unread_images:
        parts["unread_images"] = pa.table({"image": list(unread), "problem": list(unread.values())})
    warnings = _image_warnings(unread)
    if truths := [name for name, use in encoded.columns.items() if use.endswith(NAMES_TRUTH)]:
        warnings.append(f"Left out of the features, as named like the truth: {some(truths)}. Rename to use.")
    if leaks:
        warnings.append(f"Left out of the features, as made from the votes: {some(leaks)}.")
    if not encoded.blocks:
        warnings.append(
            "No column of the features tells items apart, so the labels come from the votes alone."
        )
    facts = {
        "items": int(encoded.present.sum()),
        "blocks": [_describe(block) for block in encoded.blocks],
        "columns": encoded.columns | dict.fromkeys(leaks, "unused: made from the votes"),
        "unread_images": dict(Counter(unread.values())),
        "warnings": warnings,
    }
    return Table(rows, facts, parts)


def features_of(table: Table) -> Features:
    """The blocks of a table that `item_features` made. Their arrays share its memory, and are read-only."""
    blocks = [_from_arrow(table.parts[f"block{n}"], about) for n, about in enumerate(table.facts["blocks"])]
    return Features(pd.Index(table.rows["item"].to_pandas(), dtype=STRING).rename(None), tuple(blocks))


def encoder_of(table: Table) -> FeatureEncoder | None:
    """What gives the table's blocks for new items. None without features, or for a table of version 1."""
    if "encoder" not in table.parts:
        return None
    if FeatureEncoder not in table.memo:
        table.memo[FeatureEncoder] = from_bytes(table.parts["encoder"]["archive"][0].as_py(), FeatureEncoder)
    encoder: FeatureEncoder = table.memo[FeatureEncoder]
    return encoder


def _describe(block: Block) -> dict[str, Any]:
    items = int(block.present.sum())
    return {"name": block.name, "kind": block.kind, "width": block.values.shape[1], "items": items}


def _image_warnings(unread: dict[str, str]) -> list[str]:
    return [
        f"Images left out ({len(paths):,}, such as {some(paths, 3)}): {meaning}."
        for problem, meaning in _IMAGE_PROBLEMS.items()
        if (paths := [path for path in unread if unread[path] == problem])
    ]


def _to_arrow(block: Block) -> pa.Table:
    values = block.values
    if isinstance(values, np.ndarray):
        columns = {"values": pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])}
    else:
        columns = {
            "values": pa.LargeListArray.from_arrays(values.indptr, values.data),
            "terms": pa.LargeListArray.from_arrays(
                values.indptr, values.indices.astype(np.int32, copy=False)
            ),
        }
    return pa.table({"present": block.present, **columns})


def _from_arrow(part: pa.Table, about: dict[str, Any]) -> Block:
    shape = (len(part), about["width"])
    values = pc.list_flatten(part["values"]).to_numpy()
    if "terms" in part.column_names:
        starts = np.cumsum(np.append(0, pc.list_value_length(part["terms"]).to_numpy()), dtype=np.int32)
        values = sparse.csr_array(
            (values, pc.list_flatten(part["terms"]).to_numpy(), starts), shape, copy=True
        )
    else:
        values = values.reshape(shape)
    return Block(about["name"], about["kind"], values, part["present"].to_numpy())
