"""Rename or remove a dataset, with its results and its jobs."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime

from upath import UPath

from crowd_pipeline.errors import CrowdPipelineError, InputError, count
from crowd_pipeline.lake import ledger
from crowd_pipeline.lake.datasets.dataset import manifest_names, role_of, unknown_dataset
from crowd_pipeline.lake.ledger.exchange import JobFolder
from crowd_pipeline.lake.ledger.receipts import check_ledger
from crowd_pipeline.lake.results.history import write_rollback_report
from crowd_pipeline.lake.results.published import REPORT, latest_result
from crowd_pipeline.lake.storage.file_io import files_below, listing, move, remove, remove_folder
from crowd_pipeline.lake.storage.journal import journalled, unfinished
from crowd_pipeline.lake.storage.layout import Lake, LakeLike
from crowd_pipeline.lake.storage.names import NOISE_MODELS, Partition, name_from, refuse_reserved

ForgetRuns = Callable[[Lake, str], int]
"""Deletes a dataset's runs from Dagster's history. It is passed in, because the lake knows no Dagster."""


def remove_dataset(lake: LakeLike, name: str, forget_runs: ForgetRuns | None = None) -> None:
    """Delete a dataset's raw files, tables and results, and the questions and answers of its jobs.

    Each job stays listed with what it cost, under the dataset `NAME.removed-TIME`. The name is free again.
    If the call is cut short, the same call finishes it.

    Args:
        lake: The lake, or its folder or URL.
        name: The dataset's name. Its folder may already have been deleted by hand.
        forget_runs: `crowd_pipeline.defs.housekeeping.forget_runs`, to delete its runs from Dagster too.

    Raises:
        InputError: The lake has nothing of this name, or one of the dataset's jobs is still asking.

    Example:
        >>> remove_dataset("data_lake", "birds")  # doctest: +SKIP
    """
    lake, command = Lake.open(lake), f"remove {name}"
    with exclusive(lake, name):
        if not (note := unfinished(lake, name, command)):
            _check_changeable(lake, name)
        filed_under = note["filed_under"] if note else _name_when_removed(name)
        with journalled(lake, [name], command, filed_under=filed_under):
            for path in (*made_from(lake, name), lake.raw(name)):
                remove_folder(path)
            if ledger.exists(lake.ledger_url):
                from crowd_pipeline.lake.ledger import erasure

                erasure.empty_jobs(lake, name, filed_under)
                for job in erasure.job_platforms(lake, filed_under):
                    remove_folder(JobFolder(lake, job).path)
            if forget_runs:
                forget_runs(lake, name)


def rename_dataset(lake: LakeLike, dataset: str, name: str, forget_runs: ForgetRuns | None = None) -> None:
    """Give a dataset another name. Its files, results, bans and jobs go with it, and nothing is recomputed.

    If the call is cut short, the same call finishes it.

    Args:
        lake: The lake, or its folder or URL.
        dataset: Its present name.
        name: Its new name.
        forget_runs: `crowd_pipeline.defs.housekeeping.forget_runs`, to delete the old name's runs.

    Raises:
        InputError: There is no such dataset, the new name is taken, or one of its jobs is still asking.

    Example:
        >>> rename_dataset("data_lake", "votes", "birds")  # doctest: +SKIP
    """
    lake, command = Lake.open(lake), f"rename {dataset} {name}"
    with exclusive(lake, dataset, name):
        if not unfinished(lake, dataset, command):
            _check_changeable(lake, dataset)
            unfinished(lake, name)
            refuse_reserved(name)
            if is_taken(lake, name):
                raise InputError(
                    f"The lake already has files, results or jobs under the name {name}. "
                    f"Choose another, or free this one with `crowd-pipeline remove {name}`."
                )
        with journalled(lake, [dataset, name], command):
            # A report has the name in it, and the next run writes a new one.
            remove_folder(lake.root / "derived" / REPORT / dataset)
            remove(lake.digests(dataset))
            for folder in (*_folders(lake, dataset), lake.raw(dataset)):
                move(folder, folder.parent / name)
            if ledger.exists(lake.ledger_url):
                from crowd_pipeline.lake.ledger import erasure

                erasure.rename_jobs(lake, dataset, name)
            if forget_runs:
                forget_runs(lake, dataset)
        for noise_model in NOISE_MODELS:
            # A run would report on the labels that the inputs give, and not on those that stand.
            with suppress(CrowdPipelineError):  # Whoever reads a damaged result reports it.
                if (latest := latest_result(lake, name, noise_model)) and latest.manifest.rollback:
                    write_rollback_report(latest)


def describe_removal(lake: Lake, name: str) -> str:
    """What `remove_dataset` would delete, in words. It raises what that would."""
    if unfinished(lake, name, f"remove {name}"):
        return "what is left of it"
    _check_changeable(lake, name)
    files = sum(role_of(file) is not None for file in listing(lake.raw(name)))
    results = sum(len(manifest_names(lake.results(Partition(name, model)))) for model in NOISE_MODELS)
    holds = f"{count(files, 'raw file')} and {count(results, 'result')}"
    if ledger.exists(lake.ledger_url):
        from crowd_pipeline.lake.ledger import erasure

        if jobs := len(erasure.job_platforms(lake, name)):
            return f"{holds}, and the answers and each worker's earnings in {count(jobs, 'job')}"
    return holds


@contextmanager
def exclusive(lake: Lake, *datasets: str) -> Iterator[None]:
    """Wait until no import or run is at work on these datasets and no job is being launched."""
    with ExitStack() as held:
        for dataset in sorted(set(datasets)):
            keys = [Partition(dataset, noise_model).key for noise_model in NOISE_MODELS]
            # The files' lock comes last, as a run may import while it holds its partition's.
            for key in (*keys, f"{dataset}__raw"):
                held.enter_context(lake.lock(key))
        if ledger.exists(lake.ledger_url):
            from crowd_pipeline.lake.ledger.database import open_ledger

            held.enter_context(open_ledger(lake.ledger_url).alone("new job"))
        yield


def made_from(lake: Lake, dataset: str) -> list[UPath]:
    """All that runs have stored for a dataset. The manifests come first, as they name the rest."""
    return [*_folders(lake, dataset), lake.embeddings(None), lake.digests(dataset), lake.cache / "last_runs"]


def is_taken(lake: Lake, name: str) -> bool:
    """Whether the lake has files, results or jobs under this name."""
    if any(files_below(folder) for folder in (lake.raw(name), *_folders(lake, name))):
        return True
    if not ledger.exists(lake.ledger_url):
        return False
    from crowd_pipeline.lake.ledger import erasure

    return erasure.knows_dataset(lake, name)


def _folders(lake: Lake, dataset: str) -> list[UPath]:
    derived = lake.root / "derived"
    tables = (derived / asset / dataset for asset in listing(derived))
    return [lake.root / "results" / dataset, *tables, lake.embeddings(dataset)]


def _name_when_removed(name: str) -> str:
    start = name_from(name.encode()[:60].decode(errors="ignore"))  # A name has at most 100 bytes.
    return f"{start}.removed-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"


def _check_changeable(lake: Lake, dataset: str) -> None:
    if not is_taken(lake, dataset) and not lake.raw(dataset).exists():
        raise unknown_dataset(lake, dataset)
    check_ledger(lake, dataset)
    if ledger.exists(lake.ledger_url):
        from crowd_pipeline.lake.ledger import erasure

        erasure.refuse_live_jobs(lake, dataset)
