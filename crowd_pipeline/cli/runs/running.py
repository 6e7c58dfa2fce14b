"""The steps of `run`, apart from its options."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from crowd_pipeline import ingest
from crowd_pipeline.cli.outputs import check_outputs, check_review_path
from crowd_pipeline.cli.runs.last_run import LastRun, Lines, settled_stamp
from crowd_pipeline.cli.runs.run_files import Outputs, check_kinds, write_outputs
from crowd_pipeline.cli.runs.summary import change_sentence, hint_lines, result_lines
from crowd_pipeline.cli.terminal import progress_bars, show_run
from crowd_pipeline.errors import CrowdPipelineError
from crowd_pipeline.lake import Lake, Outcome, Partition, import_source
from crowd_pipeline.lake.datasets.dataset import Role
from crowd_pipeline.lake.datasets.origins import describe_inputs
from crowd_pipeline.lake.results.outcome import locking
from crowd_pipeline.lake.results.watched_files import lake_files, source_files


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
    last_run: LastRun | None = None,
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
        lines = [*(("Import", note) for note in imported.notes), *_run(outcome)]
        written = (
            list(write_outputs(outputs, outcome, _as_published(outcome))) if outputs != Outputs() else []
        )
        lines += written
        # These two come with advice, which a remembered run would leave out.
        if last_run and not (outputs.review or (outputs.set_aside and outcome.rolled_back)):
            named = [*map(Path, (source, *more)), *filter(None, files.values())]
            _remember(last_run, outcome, overrides, named, imported.reminders, written)
    show_run(_title(imported.partition), lines)


def show_new_result(lake: Lake, partition: Partition) -> None:
    """Write the report of a result that was just published without a run, and print its summary."""
    with progress_bars() as progress, locking(lake, partition, progress):
        lines = _run(Outcome.open(lake, partition, progress=progress))
    # A run compares with the latest result, which here is this one.
    show_run(_title(partition), [line for line in lines if line[0] != "Changes"])


def _title(partition: Partition) -> str:
    return f"{partition.dataset} ({partition.noise_model})"


def _run(outcome: Outcome) -> Lines:
    if outcome.is_due:
        # Imported only now, as Dagster takes seconds to load.
        from crowd_pipeline.defs.own_instance.local import run_partition

        run_partition(outcome)
    return list(_describe(_as_published(outcome)))


def _as_published(outcome: Outcome) -> Outcome:
    """After a rollback, the tables to show are not those that the inputs give."""
    if not (restored := outcome.rolled_back):
        return outcome
    return Outcome.open(restored.lake, restored.partition, pinned=restored.manifest.tables)


def _remember(
    last_run: LastRun,
    outcome: Outcome,
    overrides: Mapping[str, object] | None,
    named: list[Path],
    reminders: list[str],
    written: Lines,
) -> None:
    """Store what the same command would print, if it would have nothing to do.

    `written` names its output files. Once one is edited or deleted, the command has to write it again.
    """
    lake, partition = outcome.build.lake, outcome.build.partition
    if (
        outcome.is_trial
        or last_run.lake.resolve() != Path(lake.root.path)
        or not (stored := lake_files(outcome))
        or not (sources := source_files(outcome, named))
    ):
        return
    outputs = [(heading, path) for heading, path in written if heading != "Note"]
    watched = [*stored, *sources, *(path for _, path in outputs)]
    # The stamp comes first, so that whatever changes while the outcome is judged shows as a change.
    if not (stamp := settled_stamp(watched)) or not last_run.saw(sources):
        return
    with suppress(CrowdPipelineError):  # Someone has changed the dataset meanwhile.
        again = Outcome.open(lake, partition, overrides, accept=outcome.accept)
        if not again.is_due and lake_files(again) == stored:
            lines = [*(("Import", note) for note in reminders), *_describe(_as_published(again))]
            last_run.store(watched, stamp, _title(partition), [*lines, *outputs])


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
    build, unchanged = outcome.build, outcome.unchanged
    summary: dict[str, Any]
    if unchanged:  # Its own summary spares reading the truth.
        summary = unchanged.summary | {"inputs": describe_inputs(build.dataset, build.lake)}
    else:
        summary = outcome.summary
    yield from result_lines(summary)
    if flagged := build.table("worker_quality").facts["flagged"]:
        yield "Workers", f"{flagged:,} flagged; the report says who and why"
    if unchanged:
        yield "Changes", f"None since the result of {unchanged.time.astimezone():%Y-%m-%d %H:%M}."
        yield from (("Rollback", note) for note in [unchanged.rollback_note] if note)
    elif summary["changes"]:
        yield "Changes", change_sentence(summary["changes"])
    yield from (("Note", warning) for warning in summary["warnings"])
    yield from hint_lines(summary)
    if trial := ", ".join(f"{key}={value}" for key, value in build.trial_settings.items()):
        yield (
            "Trial",
            f"This run was a trial ({trial}), so nothing was published. --save saves its settings.",
        )
    yield "Table" if trial else "Published", str((unchanged or build).file("corrected_labels").path)
    yield "Report", str(outcome.report)
