"""Erase a person from a dataset: their id and their votes leave all that the lake stores of it.

The new files are first written beside the journal, and nothing else changes until the journal exists. Every
later step can be repeated, so a second call finishes an erasure that was killed.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from crowd_pipeline.errors import CrowdPipelineError, InputError, count
from crowd_pipeline.ingest.answer_kinds.choice import LONE
from crowd_pipeline.lake import ledger
from crowd_pipeline.lake.datasets.config import read_config, write_config
from crowd_pipeline.lake.datasets.dataset import open_dataset, scan
from crowd_pipeline.lake.datasets.inputs import Inputs
from crowd_pipeline.lake.datasets.refused_workers import is_erased
from crowd_pipeline.lake.housekeeping import ForgetRuns, exclusive, made_from
from crowd_pipeline.lake.results.outcome import refresh
from crowd_pipeline.lake.results.published import Published, result_history
from crowd_pipeline.lake.storage.file_io import remove, remove_drafts, writing
from crowd_pipeline.lake.storage.journal import journal_folder, journalled, unfinished
from crowd_pipeline.lake.storage.layout import Lake, LakeLike
from crowd_pipeline.lake.storage.names import NOISE_MODELS
from crowd_pipeline.lake.workers.erasure_plan import ErasurePlan, plan_erasure
from crowd_pipeline.progress import Progress, silent


@dataclass(frozen=True)
class Erasure:
    """What `erase_worker` did, or would do.

    Example:
        >>> erase_worker("data_lake", "birds", "ann", dry_run=True).steps  # doctest: +SKIP
    """

    steps: list[str]
    """What was taken out of where, in sentences."""
    left: list[str]
    """Where the id may still be, for a person to look at."""
    result: Published | None = None
    """The labels that were made again."""
    not_published: str | None = None
    """Why there are none, if there are none."""


def erase_worker(
    lake: LakeLike,
    dataset: str,
    worker: str | int | None = None,
    *,
    forget_runs: ForgetRuns | None = None,
    dry_run: bool = False,
    progress: Progress = silent,
) -> Erasure:
    """Delete a person's id and votes for good, with all the dataset's results, and make new labels.

    What its jobs have cost stays on record. The person's votes in later batches are not stored.

    Args:
        lake: The lake, or its folder or URL.
        dataset: The dataset's name.
        worker: `desk:ann` for one platform's worker, or `ann` for that id on every platform. Leave it out to
            finish an erasure that was cut short.
        forget_runs: `crowd_pipeline.defs.housekeeping.forget_runs`, which deletes the dataset's runs. A lake
            that has a Dagster history needs it.
        dry_run: Only say what would be done.
        progress: Called with a task's name, the steps done and the steps in all.

    Returns:
        What was done, what was left, and the new result.

    Raises:
        InputError: There is no such dataset or worker, no other vote would be left, one of the person's jobs
            is still asking, or `forget_runs` is needed. Nothing was changed.

    Example:
        >>> from crowd_pipeline.defs.housekeeping import forget_runs
        >>> erase_worker("data_lake", "birds", "ann", forget_runs=forget_runs).steps  # doctest: +SKIP
    """
    lake, command = Lake.open(lake), f"workers erase {dataset}"
    worker = None if worker is None else str(worker)
    if not (forget_runs or dry_run) and lake.has_history:
        raise InputError(
            "Dagster's history of this lake has workers' ids too. To erase them, pass "
            "forget_runs=crowd_pipeline.defs.housekeeping.forget_runs."
        )
    with exclusive(lake, dataset):
        if note := unfinished(lake, dataset, command):
            if worker not in (None, note["worker"]):
                unfinished(lake, dataset)  # Raises, and says how to finish the earlier one.
            done = Erasure(note["steps"], note["left"])
        elif worker is None:
            raise InputError(
                f"Name the worker to erase. No erasure from {dataset} is waiting to be finished."
            )
        else:
            progress("Looking for the worker", 0, 1)
            if (plan := plan_erasure(lake, dataset, worker)).steps:
                _describe_the_rest(plan, lake, dataset)
                note = (
                    None if dry_run else _staged(lake, dataset, plan) | {"command": command, "worker": worker}
                )
            done = Erasure(plan.steps or ["Nothing: the worker was erased before."], plan.left)
        if dry_run:
            return done
        if note:
            _carry_out(lake, dataset, note, forget_runs, progress)
    try:
        models = open_dataset(lake, dataset).noise_models
        results = [refresh(lake, dataset, model, progress) for model in models]
    except CrowdPipelineError as error:
        return replace(done, not_published=str(error))
    return replace(done, result=results[0])


def _describe_the_rest(plan: ErasurePlan, lake: Lake, dataset: str) -> None:
    results = 0
    with suppress(CrowdPipelineError):  # A damaged manifest is deleted like the others.
        results = sum(len(result_history(lake, dataset, model)) for model in NOISE_MODELS)
    plan.steps.append(f"{count(results, 'result')}, and all tables, models and reports: deleted.")
    if lake.has_history:
        plan.steps.append("The dataset's runs in Dagster's history: deleted.")
    plan.left.append("Other datasets are not touched, nor your own source files, exports and backups.")


def _staged(lake: Lake, dataset: str, plan: ErasurePlan) -> dict[str, Any]:
    """Store the new files out of sight. Returns the journal's note, with paths from the lake's root."""
    remove(folder := journal_folder(lake, dataset))
    for number, content in enumerate(plan.put.values()):
        with writing(folder / str(number)) as stream:
            stream.write(content)
    put, delete = (
        [path.path.removeprefix(f"{lake.root.path}/") for path in each] for each in (plan.put, plan.delete)
    )
    kinds = open_dataset(lake, dataset).kept_kinds
    return {"put": put, "delete": delete, "kinds": kinds, "steps": plan.steps, "left": plan.left}


def _carry_out(
    lake: Lake, dataset: str, note: dict[str, Any], forget_runs: ForgetRuns | None, progress: Progress
) -> None:
    with journalled(lake, [dataset], **note):
        progress("Deleting the results", 0, 1)
        for path in made_from(lake, dataset):
            remove(path)
        progress("Rewriting the files", 0, 1)
        for name in note["delete"]:
            remove(lake.root / name)
        for number, name in enumerate(note["put"]):
            remove_drafts((lake.root / name).parent)
            with writing(lake.root / name) as stream:
                stream.write((journal_folder(lake, dataset) / str(number)).read_bytes())
        _keep_kinds(lake, dataset, note["kinds"])
        if ledger.exists(lake.ledger_url):
            from crowd_pipeline.lake.ledger import erasure

            progress("Erasing from the ledger", 0, 1)
            config = read_config(lake.raw(dataset))
            erasure.erase(lake, dataset, lambda name: is_erased(name, config))
        if forget_runs:
            progress("Deleting Dagster's runs", 0, 1)
            forget_runs(lake, dataset)


def _keep_kinds(lake: Lake, name: str, kinds: dict[str, str]) -> None:
    """A dataset has the kind of its last result.

    With that gone, the setting must say it if the votes don't.
    """
    dataset = scan(lake.raw(name), name)
    if not kinds or dataset.settings.kind != "auto":
        return
    with suppress(InputError):
        if Inputs(dataset).kinds == kinds:
            return
    kind = kinds.get(LONE) or ",".join(f"{question}={kind}" for question, kind in kinds.items())
    settings = dataset.config.settings | {"kind": kind}
    write_config(dataset.folder, dataset.config.model_copy(update={"settings": settings}))
