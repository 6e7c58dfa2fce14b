"""Export a result that the lake holds."""

import os
from datetime import date, datetime

from crowd_pipeline.export.splits import Split
from crowd_pipeline.export.writing import Exported, export_result
from crowd_pipeline.lake import load_labels
from crowd_pipeline.lake.storage.layout import LakeLike


def export_labels(
    dataset: str,
    path: str | os.PathLike[str],
    soft: bool = False,
    min_confidence: float = 0,
    split: Split = None,
    *,
    as_of: datetime | date | str | None = None,
    question: str | None = None,
    noise_model: str = "observed",
    lake: LakeLike = None,
) -> Exported:
    """Write a published result as a training set, with the items' own columns and pictures.

    Args:
        dataset: The dataset's name in the lake.
        path: A .jsonl, .parquet, .csv, .tsv or .xlsx file, or a folder for Hugging Face `datasets`.
        soft: Add the probability of each class.
        min_confidence: Leave out the labels that are less sure than this.
        split: Shares such as `(80, 10, 10)`, as for `Result.export`.
        as_of: Export the result that stood then, as for `load_labels`. By default, the latest.
        question: The one question to export, where there are several.
        noise_model: `observed` for the real votes, `gaussian` or `bias` for a simulated crowd.
        lake: A folder or `s3://` URL. By default `CROWD_PIPELINE_LAKE`, else `./data_lake`.

    Returns:
        The paths, the number of rows in each split, and what was left out.

    Raises:
        InputError: There is no such result, an argument cannot be used, or no label is left.

    Example:
        >>> export_labels("birds", "birds-train/", split=(80, 10, 10)).splits  # doctest: +SKIP
    """
    result = load_labels(dataset, noise_model, as_of, lake)
    chosen = result if question is None else result.question(question)
    return export_result(chosen, path, soft, min_confidence, split)
