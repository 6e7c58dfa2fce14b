"""`auto`: how each worker errs, weighed against what the features say. docs/auto.md states the model."""

from crowd_pipeline.models.auto.model import (
    AutoModel,
    Fit,
    Teaching,
    by_usual_workers,
    fit_auto,
    fit_to_labels,
)

__all__ = ["AutoModel", "Fit", "Teaching", "by_usual_workers", "fit_auto", "fit_to_labels"]
