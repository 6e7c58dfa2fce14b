"""The SLNC paper's experiments, on any datasets and with any methods."""

from crowd_pipeline.study.methods import DEFAULT_METHODS
from crowd_pipeline.study.runner import Study, run_study

__all__ = ["DEFAULT_METHODS", "Study", "run_study"]
