"""Look many ids up among many others."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crowd_pipeline.arrays import Mask


def are_among(ids: "pd.Series[str]", others: "pd.Series[str] | pd.Index[str]") -> Mask:
    """`ids.isin(others)`, in which pandas converts the others one by one and takes fifty times as long."""
    texts, known = (pa.array(each, from_pandas=True).cast(pa.large_string()) for each in (ids, others))
    found: Mask = pc.is_in(texts, known).to_numpy(zero_copy_only=False)
    return found
