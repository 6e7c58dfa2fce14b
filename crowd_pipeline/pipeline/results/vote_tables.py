"""What a result says about the votes themselves: who agrees with whom, and what is confused with what."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crowd_pipeline.diagnostics.worker_pairs import pairwise_agreement
from crowd_pipeline.kinds import Kind
from crowd_pipeline.pipeline.columns import TEXT
from crowd_pipeline.pipeline.table import Table


def picked_votes(raw: Table) -> pd.DataFrame:
    """The rows of `raw_crowd_labels` as text, less the yes and no answers, which name no class."""
    coded = pa.types.is_dictionary
    rows = raw.rows.cast(pa.schema(f.with_type(TEXT) if coded(f.type) else f for f in raw.rows.schema))
    return Table(rows.filter(pc.field("answer") == "pick") if "answer" in rows.column_names else rows).frame()


def agreement_table(votes: pd.DataFrame, kind: Kind) -> pd.DataFrame:
    """`worker_a, worker_b, items, agreement, kappa`."""
    item = kind.row_ids(votes).factorize()[0]
    (worker, names), answer = votes["worker"].factorize(sort=True), votes["label"].factorize()[0]
    pairs = pairwise_agreement(item, worker, answer, votes["weight"].to_numpy(), kind.points(votes))
    return pairs.assign(**{side: names[pairs[side].to_numpy()] for side in ("worker_a", "worker_b")})


def confusion_table(votes: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
    """`worker, label, voted, votes, share`, against the `labels` of all but the unsolvable items."""
    final = labels.loc[labels["source"] != "unsolvable", ["item", "label"]]
    both = votes.rename(columns={"label": "voted"}).merge(final, on="item").astype({"weight": float})
    counts = both.groupby(["worker", "label", "voted"])["weight"].sum()
    share = counts / counts.groupby(["worker", "label"]).transform("sum")
    return pd.DataFrame({"votes": counts, "share": share}).round(4).reset_index()
