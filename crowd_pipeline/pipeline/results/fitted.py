"""All that a result keeps in order to label new items."""

from dataclasses import dataclass

from crowd_pipeline.diagnostics.measured_accuracy import Recalibration
from crowd_pipeline.features import FeatureEncoder
from crowd_pipeline.models.auto import AutoModel


@dataclass(frozen=True)
class FittedModel:
    method: str
    classes: tuple[str, ...]
    auto: AutoModel
    encoder: FeatureEncoder | None
    models: tuple[str, ...]
    """The setting: patterns of the workers that are programs."""
    rare_class_boost: float
    recalibration: Recalibration | None
    labels: tuple[str | int | float | bool, ...] = ()
    """The classes in the types that they were given with, if not as text."""
