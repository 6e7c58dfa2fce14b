"""The steps of `run`, apart from its options."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import astuple, dataclass
from pathlib import Path

import typer

from crowd_pipeline import ingest
from crowd_pipeline.cli.outputs import check_outputs
from crowd_pipeline.cli.summary import change_sentence, result_lines
from crowd_pipeline.cli.terminal import progress_bars, show
from crowd_pipeline.errors import InputError
from crowd_pipeline.lake import Lake, Outcome, dataset_names, import_source
from crowd_pipeline.lake.config import read_config
from crowd_pipeline.lake.dataset import Role
from crowd_pipeline.lake.names import is_name
from crowd_pipeline.lake.storage import file_digest


@dataclass(frozen=True)
class Outputs:
    labels: Path | None = None
    review: Path | None = None
    set_aside: Path | None = None


def run_source(
    lake: Lake,
    source: str,
    name: str | None = None,
    *,
    files: Mapping[Role, Path | None] | None = None,
    reading: ingest.Reading | None = None,
    noise_model: str | None = None,
    overrides: Mapping[str, object] | None = None,
    save: bool = False,
    accept: bool = False,
    outputs: Outputs | None = None,
) -> None:
    outputs, files = outputs or Outputs(), files or {}
    _check_outputs(outputs, lake, Path(source), files)
    with progress_bars() as progress, ExitStack() as held:
        imported = import_source(
            lake,
            source,
            name,
            files=files,
            reading=reading,
            noise_model=noise_model,
            overrides=overrides,
            save=save,
            progress=progress,
        )
        from crowd_pipeline.defs.local import run_partition  # Only now: bad input need not wait for Dagster.

        outcome = run_partition(imported.build, held, accept)
        written = list(_write(outputs, outcome))
    typer.secho(f"{imported.partition.dataset} ({imported.partition.noise_model})", bold=True)
    show([*(("Import", note) for note in imported.notes), *_describe(outcome), *written])


def _check_outputs(outputs: Outputs, lake: Lake, source: Path, files: Mapping[Role, Path | None]) -> None:
    """Only a review sheet that comes back as gold may be written over."""
    review, gold = outputs.review, files.get("gold")
    sheet_returns = review is not None and gold is not None and review.resolve() == gold.resolve()
    inputs = [path for path in (source, *files.values()) if not (sheet_returns and path is gold)]
    check_outputs(astuple(outputs), lake, inputs)
    if review:
        ingest.check_review_output(review)
    if review and not sheet_returns and _has_unsaved_labels(review, lake):
        raise InputError(
            f"{review} holds labels that the lake does not have. Use them with --gold {review}, "
            "or write the new sheet to another path."
        )


def _has_unsaved_labels(sheet: Path, lake: Lake) -> bool:
    if not sheet.exists():
        return False
    try:
        ingest.read_gold(sheet)
    except ingest.NoLabels:
        return False
    except InputError as error:
        raise InputError(
            f"{error} It may hold someone's work, so write the new sheet to another path."
        ) from None
    digest = file_digest(sheet)
    for name in filter(is_name, dataset_names(lake)):
        with suppress(InputError):
            if any(entry.sha256 == digest for entry in read_config(lake.raw(name)).files.values()):
                return False
    return True


def _write(outputs: Outputs, outcome: Outcome) -> Iterator[tuple[str, str]]:
    build, result = outcome.build, outcome.result()
    if outputs.labels:
        ingest.write_table(result.labels, outputs.labels)
        yield "Output", str(outputs.labels)
    if outputs.set_aside:
        ingest.write_table(build.table("raw_crowd_labels").parts["set_aside"].to_pandas(), outputs.set_aside)
        yield "Set aside", str(outputs.set_aside)
    if outputs.review:
        queue = build.table("review_queue").frame().head(build.settings.review_size)
        shown = build.table("item_features").frame("item", "text", "image")
        sheet = (
            queue.merge(shown, on="item", how="left").dropna(axis="columns", how="all")
            if len(queue)
            else queue
        )
        if "image" in sheet.columns:
            sheet["image"] = sheet["image"].mask(
                sheet["image"].str.startswith("media/"), f"{build.dataset.folder}/" + sheet["image"]
            )
        ingest.write_review_sheet(sheet, result.summary["classes"], outputs.review)
        yield (
            "Review",
            f"{outputs.review}: fill in its label column, and run again with --gold {outputs.review}",
        )


def _describe(outcome: Outcome) -> Iterator[tuple[str, str]]:
    summary, build = outcome.summary, outcome.build
    yield from result_lines(summary)
    if flagged := build.table("worker_quality").facts["flagged"]:
        yield "Workers", f"{flagged:,} flagged; the report says who and why"
    if outcome.repeats:
        yield "Changes", f"None since the result of {outcome.repeats.time.astimezone():%Y-%m-%d %H:%M}."
    elif summary["changes"]:
        yield "Changes", change_sentence(summary["changes"])
    yield from (("Note", warning) for warning in summary["warnings"])
    if trial := ", ".join(f"{key}={value}" for key, value in build.trial_settings.items()):
        yield (
            "Trial",
            f"This run was a trial ({trial}), so nothing was published. --save makes its settings stand.",
        )
    yield "Table" if trial else "Published", str(build.file("corrected_labels").path)
    yield "Report", str(outcome.report)
