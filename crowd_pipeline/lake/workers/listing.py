"""A table of a dataset's workers."""

import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.lake.datasets.dataset import open_dataset
from crowd_pipeline.lake.datasets.inputs import Inputs
from crowd_pipeline.lake.datasets.refused_workers import RefusedWorkers
from crowd_pipeline.lake.results.published import latest_result
from crowd_pipeline.lake.storage.layout import Lake, LakeLike
from crowd_pipeline.lake.workers.roster import matching, roster

_JUDGED = ("accuracy", "skill", "flag", "reason")


def list_workers(lake: LakeLike, dataset: str) -> pd.DataFrame:
    """List everyone who has voted in a dataset's files or answered in its jobs, or is banned from it.

    Args:
        lake: The lake, or its folder or URL.
        dataset: The dataset's name.

    Returns:
        `worker, votes, banned` and, from the latest result, `accuracy` or `skill`, `flag` and `reason`.
        The banned and the flagged come first, then those with most votes.

    Raises:
        InputError: There is no such dataset, or its files cannot be read.

    Example:
        >>> list_workers("data_lake", "birds")  # doctest: +SKIP
    """
    lake = Lake.open(lake)
    inputs = Inputs(open_dataset(lake, dataset))
    voters, config = roster(lake, inputs), inputs.dataset.config
    refused = RefusedWorkers.of(config)
    rows = [
        (name, voter.votes, any(each in refused for each in (name, *voter.ids)))
        for name, voter in voters.items()
    ]
    rows += [(name, 0, True) for name in config.banned if not matching([name], voters)]
    table = pd.DataFrame(rows, columns=["worker", "votes", "banned"])
    table = table.astype({"worker": STRING, "votes": int, "banned": bool})
    if result := latest_result(lake, dataset):
        judged = result.result().workers.astype({"worker": STRING})
        table = table.merge(judged.filter(["worker", *_JUDGED]), on="worker", how="left")
    table["flagged"] = table["flag"].notna() if "flag" in table.columns else False
    order = {"banned": False, "flagged": False, "votes": False, "worker": True}
    table = table.sort_values(list(order), ascending=list(order.values()), ignore_index=True)
    return table.drop(columns="flagged")
