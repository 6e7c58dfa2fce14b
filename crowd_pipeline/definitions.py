"""The code location that `workspace.yaml` names: the lake at `CROWD_PIPELINE_LAKE`, else in `./data_lake`."""

import dagster as dg

from crowd_pipeline.defs import build_definitions

__all__ = ["build_definitions", "defs"]

# The executor is for the UI's Materialize button, which goes past the job.
defs = dg.Definitions.merge(build_definitions(), dg.Definitions(executor=dg.in_process_executor))
