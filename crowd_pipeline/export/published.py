"""Export a result that the lake holds."""

import os
from dataclasses import replace

from crowd_pipeline.export.splits import Split
from crowd_pipeline.export.writing import Exported, export_result
from crowd_pipeline.lake import Lake, Published, find_result, open_dataset
from crowd_pipeline.lake.results.changes import pending_causes
from crowd_pipeline.lake.results.published import ResultName
from crowd_pipeline.lake.storage.layout import LakeLike


def export_labels(
    dataset: str,
    path: str | os.PathLike[str],
    soft: bool = False,
    min_confidence: float = 0,
    split: Split = None,
    *,
    as_of: ResultName | None = None,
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
        as_of: An earlier result, named as for `load_labels`. By default, the latest.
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
    published = find_result(Lake.open(lake), dataset, as_of, noise_model)
    result = published.result()
    chosen = result if question is None else result.question(question)
    done = export_result(chosen, path, soft, min_confidence, split)
    return replace(done, notes=[*done.notes, *_why_outdated(published)]) if as_of is None else done


def _why_outdated(latest: Published) -> list[str]:
    """A batch, a ban or a job's answer counts from the next run, which is easy to forget before an export."""
    if latest.rollback_note:
        return [latest.rollback_note]
    name = latest.partition.dataset
    causes = " ".join(cause.sentence for cause in pending_causes(latest, open_dataset(latest.lake, name)))
    advice = f"Run `crowd-pipeline run {name}`, and export again."
    return [f"These labels are older than the dataset's last change. {causes} {advice}"] if causes else []
