"""The facts about a result."""

from typing import Any, NotRequired, TypedDict


class Summary(TypedDict):
    """A plain dict. A result from the lake also has the keys that docs/lake.md lists."""

    kind: str
    """`class`, `rating`, `number`, `tags`, `pair` or `text`, or `several` for several questions."""
    questions: NotRequired[dict[str, Any]]
    """Each question's own summary, where there are several."""
    hint: NotRequired[str]
    """Advice, where labels that are read as classes may be of another kind."""
    method: str
    classes: list[str]
    items: int
    votes: int
    workers: int
    labels_changed: int
    """Labels that differ from the majority vote."""
    sources: dict[str, int]
    """The number of labels from each `source`."""
    noise_rate: float | None
    """The share of the first labels that is taken to be wrong."""
    estimated_accuracy: float
    """A measurement if `accuracy_measured`. Otherwise only the model's belief, which can be far too high."""
    accuracy_measured: bool
    accuracy_low: float | None
    accuracy_high: float | None
    accuracy_basis: str
    """How the accuracy was measured, or what it would take."""
    interval_basis: NotRequired[str]
    """For numbers, what the width of the 90% intervals rests on."""
    gold_needed: int
    """How many more random gold labels a measurement takes at least."""
    warnings: list[str]
    models: NotRequired[list[str]]
    """The workers that are language models or other programs."""
    worker_model: NotRequired[str]
    error_correlation: NotRequired[float]
    copies: NotRequired[int]
    feature_weights: NotRequired[dict[str, float]]
    corrector_accuracy: NotRequired[list[float]]
    accuracy: NotRequired[float]
    """Scored against the truth, in a dataset of the lake that has one."""
    changes: NotRequired[dict[str, Any] | None]
