"""The root stage that holds the votes that count."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crowd_pipeline.pipeline.columns import TEXT, as_arrow, codes, names
from crowd_pipeline.pipeline.table import Stage, Table, Tables
from crowd_pipeline.settings.kind import KindSettings
from crowd_pipeline.settings.method import ModelWorkerSettings
from crowd_pipeline.votes import as_text, is_model, tidy_votes

_CODED = pa.dictionary(pa.int32(), pa.string())
_ARRIVALS = pa.schema({"item": TEXT, "arrival": pa.int64()})


def _votes_are_whole(table: Table, parents: Tables) -> str | None:
    weights = pc.min_max(table.rows["weight"]).as_py()
    if any(column.null_count for column in table.rows.drop_columns("confidence").columns):
        return "Some votes have no item, worker or label."
    return (
        None
        if len(table.rows) and 0 < weights["min"] <= weights["max"] <= 1
        else "A weight is not in (0, 1]."
    )


STAGE = Stage(
    name="raw_crowd_labels",
    description="The votes that count: one for each worker and item, shared where repeats tie.",
    version=2,
    schema=pa.schema(
        {
            "item": _CODED,
            "worker": _CODED,
            "label": _CODED,
            "answer": _CODED,
            "weight": pa.float32(),
            "confidence": pa.float32(),
        }
    ),
    reads=(ModelWorkerSettings, KindSettings),
    checks={"votes_are_whole": _votes_are_whole},
    columns={
        "item": "The item's id.",
        "worker": "The worker's id.",
        "label": "The class that the worker picked, or was asked about.",
        "answer": "pick, or yes or no to a proposed label.",
        "weight": "1, or a share where a worker's repeats tie or a model's samples differ.",
        "confidence": "The voter's own confidence from 0 to 1, if it gave one.",
    },
)


def raw_crowd_labels(votes: pd.DataFrame, earlier: Table | None = None, models: Iterable[str] = ()) -> Table:
    """Check the votes, and keep each worker's latest on each item. `earlier` is the last result's table."""
    tidy = tidy_votes(votes, models)
    counted = round(float(tidy["weight"].to_numpy().sum(dtype=float)))
    facts = {
        "votes": counted,
        "items": len(tidy["item"].cat.categories),
        "workers": len(tidy["worker"].cat.categories),
        "class_count": len(tidy["label"].cat.categories),
        "blank_or_repeated": len(votes) - counted - _further_samples(votes, tidy, models),
    }
    columns = [*(_coded(tidy[name]) for name in STAGE.schema.names[:4]), tidy["weight"].to_numpy()]
    columns.append(
        pa.array(tidy["confidence"]) if "confidence" in votes.columns else pa.nulls(len(tidy), pa.float32())
    )
    return STAGE.table(columns, facts, arrivals=_arrivals(tidy["item"].cat.categories, votes, earlier))


def _coded(column: "pd.Series[str]") -> pa.Array:
    """Several times as fast as `pa.array`, which looks for gaps and checks every code."""
    codes, texts = column.array.codes.astype(np.int32, copy=False), column.cat.categories  # type: ignore[attr-defined]
    return pa.DictionaryArray.from_arrays(codes, as_arrow(texts).cast(pa.string()), safe=False)


def _further_samples(votes: pd.DataFrame, tidy: pd.DataFrame, models: Iterable[str]) -> int:
    """A model's samples on an item are one vote, and none of them is lost."""
    if "worker" not in votes.columns or not is_model(tidy["worker"].cat.categories, models).any():
        return 0
    by_model = is_model(tidy["worker"], models)
    samples = int(votes["label"][is_model(votes["worker"], models)].count())
    return samples - round(float(tidy["weight"].to_numpy()[by_model].sum(dtype=float)))


def _arrivals(items: "pd.Index[str]", votes: pd.DataFrame, earlier: Table | None) -> pa.Table:
    """A rising number for each batch of items that joined the dataset. The first batch, 0, is left out."""
    arrival = np.zeros(len(items), dtype=np.int64)
    if "batch" in votes.columns:
        batch = pd.Series(votes["batch"].factorize(sort=True)[0].clip(0))
        arrival += (
            batch.groupby(pd.Series(as_text(votes["item"])), observed=True).min().reindex(items).to_numpy()
        )
    if earlier is not None:
        before = earlier.parts.get("arrivals", _ARRIVALS.empty_table())
        arrival += 1 + (pc.max(before["arrival"]).as_py() or 0)
        known = codes(items, pa.chunked_array([pc.unique(earlier.rows["item"]).cast(TEXT)]))
        arrival[known[known >= 0]] = 0
        place = codes(items, before["item"])
        arrival[place[place >= 0]] = before["arrival"].to_numpy()[place >= 0]
    later = np.flatnonzero(arrival)
    return pa.table([names(items, later), arrival[later]], schema=_ARRIVALS)
