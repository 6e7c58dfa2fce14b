"""The Dagster project: assets, checks, storage and automation around the plain functions of `pipeline`."""

from crowd_pipeline.defs.component import CrowdDataset
from crowd_pipeline.defs.factory import build_definitions

__all__ = ["CrowdDataset", "build_definitions"]
