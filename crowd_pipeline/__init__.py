"""Turn noisy crowdsourced votes into corrected labels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from crowd_pipeline.errors import CrowdPipelineError, InputError

if TYPE_CHECKING:
    from crowd_pipeline.ingest import read_annotations
    from crowd_pipeline.lake import load_labels
    from crowd_pipeline.pipeline import Result, correct_labels
    from crowd_pipeline.settings import Settings

__all__ = [
    "CrowdPipelineError",
    "InputError",
    "Result",
    "Settings",
    "correct_labels",
    "load_labels",
    "read_annotations",
]

_HOMES = {
    "Result": "pipeline",
    "Settings": "settings",
    "correct_labels": "pipeline",
    "load_labels": "lake",
    "read_annotations": "ingest",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` does not pay for pandas.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
