"""The figures of a run."""

from collections.abc import Mapping, Sequence

import numpy as np

from crowd_pipeline.arrays import Floats
from crowd_pipeline.reports.charts import Chart, histogram, line_chart
from crowd_pipeline.reports.pages import percent


def loss_curves(curves: Mapping[str, Sequence[float]]) -> Chart:
    """The mean loss after each epoch, for each group of items: `{"clean": [...], "noisy": [...]}`."""
    lines: dict[str, dict[float, float]] = {
        name: dict(enumerate(losses, 1)) for name, losses in curves.items()
    }
    return line_chart("Loss of clean and noisy items", lines, "Epoch", "Mean centred loss")


def confidence_histogram(confidence: Floats) -> Chart:
    """How many labels have each confidence, in steps of 5%."""
    counts, edges = np.histogram(np.clip(confidence, 0, 1), bins=20, range=(0, 1))
    return histogram(
        "Confidence of the labels",
        edges.tolist(),
        counts.tolist(),
        "Confidence",
        "Labels",
        lambda x: percent(x, 0),
    )
