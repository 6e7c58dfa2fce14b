"""Where a result came from: what its exports and its report show beside the labels."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Any, Self

import pandas as pd

from crowd_pipeline.features import ReadImage
from crowd_pipeline.settings import Settings


@dataclass(frozen=True)
class ItemColumns:
    """The items' own columns, as they were before they were encoded as features."""

    frame: pd.DataFrame | None = None
    read_image: ReadImage | None = None
    """Opens a picture by its path in `frame`. By default, paths are relative to the working directory."""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Provenance:
    """`dataset` and `result_id` are those of a published result."""

    settings: Mapping[str, Any] = field(default_factory=dict)
    items: Callable[[], ItemColumns] = ItemColumns
    """Called only for an export, since it may have to read the raw files."""
    time: datetime = field(default_factory=partial(datetime.now, UTC))
    dataset: str | None = None
    result_id: str | None = None
    read_image: ReadImage | None = None
    """Opens a picture by its path in `item_features`."""

    @classmethod
    def in_memory(cls, settings: Settings, features: pd.DataFrame | None) -> Self:
        return cls(settings.model_dump(mode="json"), partial(ItemColumns, features))
