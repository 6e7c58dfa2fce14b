"""The steps of `run`, apart from its options."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

import typer

from crowd_pipeline import ingest
from crowd_pipeline.cli.outputs import check_outputs, check_review_path
from crowd_pipeline.cli.run_files import Outputs, check_kinds, write_outputs
from crowd_pipeline.cli.summary import change_sentence, hint_lines, result_lines
from crowd_pipeline.cli.terminal import progress_bars, show
from crowd_pipeline.lake import Lake, Outcome, import_source
from crowd_pipeline.lake.datasets.dataset import Role
from crowd_pipeline.lake.results.outcome import locking


def run_source(
    lake: Lake,
    source: str,
    name: str | None = None,
    *,
    more: Sequence[str] = (),
    files: Mapping[Role, Path | None] | None = None,
    reading: ingest.Reading | None = None,
    noise_model: str | None = None,
    overrides: Mapping[str, object] | None = None,
    save: bool = False,
    accept: bool = False,
    outputs: Outputs | None = None,
) -> None:
    outputs, files = outputs or Outputs(), files or {}
    _check_outputs(outputs, lake, [source, *more], files)
    with progress_bars() as progress, ExitStack() as held:
        imported = import_source(
            lake,
            source,
            name,
            more=more,
            files=files,
            reading=reading,
            noise_model=noise_model,
            overrides=overrides,
            save=save,
            progress=progress,
        )
        if outputs.review:  # Only the import shows whether all of a returning sheet's labels are used.
            check_review_path(outputs.review, lake)
        # Held until the outputs are written, so that no other run prunes this one's tables.
        held.enter_context(locking(lake, imported.partition, progress))
        outcome = Outcome.open(
            lake, imported.partition, overrides, accept=accept, progress=progress, read=imported.inputs
        )
        check_kinds(outputs, outcome.build)
        from crowd_pipeline.defs.local import run_partition  # Only now: bad input need not wait for Dagster.

        run_partition(outcome)
        written = list(write_outputs(outputs, outcome))
    typer.secho(f"{imported.partition.dataset} ({imported.partition.noise_model})", bold=True)
    show([*(("Import", note) for note in imported.notes), *_describe(outcome), *written])


def _check_outputs(
    outputs: Outputs, lake: Lake, sources: Sequence[str], files: Mapping[Role, Path | None]
) -> None:
    review, gold = outputs.review, files.get("gold")
    returns = review is not None and gold is not None and review.resolve() == gold.resolve()
    inputs = [
        *map(Path, sources),
        *(path for role, path in files.items() if not (returns and role == "gold")),
    ]
    check_outputs(
        [outputs.labels, outputs.issues, outputs.scores, outputs.set_aside], lake, [*inputs, review]
    )
    if review:
        check_review_path(review, lake, inputs, being_imported=returns)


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
    yield from hint_lines(summary)
    if trial := ", ".join(f"{key}={value}" for key, value in build.trial_settings.items()):
        yield (
            "Trial",
            f"This run was a trial ({trial}), so nothing was published. --save saves its settings.",
        )
    yield "Table" if trial else "Published", str(build.file("corrected_labels").path)
    yield "Report", str(outcome.report)
