"""The lake: raw datasets, derived tables and published results. Nothing else touches its storage."""

from crowd_pipeline.lake.build import Build
from crowd_pipeline.lake.dataset import Dataset, dataset_names, open_dataset
from crowd_pipeline.lake.inputs import Inputs
from crowd_pipeline.lake.layout import Lake
from crowd_pipeline.lake.names import Partition, check_name, name_from
from crowd_pipeline.lake.outcome import Held, Outcome, refresh
from crowd_pipeline.lake.results import Published, find_result, latest_result, load_labels, result_history
from crowd_pipeline.lake.revision import revising
from crowd_pipeline.lake.snapshots import import_frames
from crowd_pipeline.lake.sources import import_source, open_source

__all__ = [
    "Build",
    "Dataset",
    "Held",
    "Inputs",
    "Lake",
    "Outcome",
    "Partition",
    "Published",
    "check_name",
    "dataset_names",
    "find_result",
    "import_frames",
    "import_source",
    "latest_result",
    "load_labels",
    "name_from",
    "open_dataset",
    "open_source",
    "refresh",
    "result_history",
    "revising",
]
