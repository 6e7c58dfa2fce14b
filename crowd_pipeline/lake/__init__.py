"""The lake: raw datasets, derived tables and published results. Nothing else touches its storage."""

from crowd_pipeline.lake.datasets.dataset import Dataset, dataset_names, open_dataset
from crowd_pipeline.lake.datasets.inputs import Inputs
from crowd_pipeline.lake.housekeeping import remove_dataset, rename_dataset
from crowd_pipeline.lake.importing.revision import revising
from crowd_pipeline.lake.importing.snapshots import import_frames
from crowd_pipeline.lake.importing.sources import import_source, open_source
from crowd_pipeline.lake.results.build import Build
from crowd_pipeline.lake.results.history import Difference, diff_results, list_results, rollback
from crowd_pipeline.lake.results.outcome import Held, Outcome, refresh
from crowd_pipeline.lake.results.published import (
    Published,
    find_result,
    latest_result,
    load_labels,
    result_history,
)
from crowd_pipeline.lake.storage.layout import Lake
from crowd_pipeline.lake.storage.names import Partition, check_name, name_from
from crowd_pipeline.lake.workers.bans import ban_worker, banned_workers, unban_worker
from crowd_pipeline.lake.workers.erasure import Erasure, erase_worker
from crowd_pipeline.lake.workers.listing import list_workers

__all__ = [
    "Build",
    "Dataset",
    "Difference",
    "Erasure",
    "Held",
    "Inputs",
    "Lake",
    "Outcome",
    "Partition",
    "Published",
    "ban_worker",
    "banned_workers",
    "check_name",
    "dataset_names",
    "diff_results",
    "erase_worker",
    "find_result",
    "import_frames",
    "import_source",
    "latest_result",
    "list_results",
    "list_workers",
    "load_labels",
    "name_from",
    "open_dataset",
    "open_source",
    "refresh",
    "remove_dataset",
    "rename_dataset",
    "result_history",
    "revising",
    "rollback",
    "unban_worker",
]
