"""Datasets: their latest labels, the reports on them, and training sets."""

import shutil
import tempfile
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse, HTMLResponse
from starlette.background import BackgroundTask

from crowd_pipeline.campaign import Campaign
from crowd_pipeline.campaign.planning.cascade import next_in_cascade
from crowd_pipeline.campaign.reporting import sound_audits
from crowd_pipeline.campaign.running.job_state import ACTIVE
from crowd_pipeline.desk.uploads import missing_pictures
from crowd_pipeline.desk.visit import Requester, Visit, download, go
from crowd_pipeline.errors import InputError, some
from crowd_pipeline.export import export_labels
from crowd_pipeline.lake import (
    Lake,
    Outcome,
    Published,
    dataset_names,
    find_result,
    latest_result,
    open_dataset,
    refresh,
    remove_dataset,
)
from crowd_pipeline.lake.results.changes import pending_causes
from crowd_pipeline.lake.results.outcome import NoVotesYet
from crowd_pipeline.lake.storage.names import is_name
from crowd_pipeline.progress import Progress
from crowd_pipeline.reports import jobs as figures
from crowd_pipeline.reports import quality

FORMATS = {
    "jsonl": "JSON Lines",
    "csv": "CSV",
    "xlsx": "Excel",
    "parquet": "Parquet",
    "zip": "Hugging Face folder, with the pictures",
}

router = APIRouter(prefix="/datasets")


def results_by_dataset(lake: Lake) -> dict[str, Published | None]:
    return {name: latest_result(lake, name) for name in dataset_names(lake) if is_name(name)}


def updated(visit: Visit, dataset: str, progress: Progress) -> Response:
    """Publish the dataset's new labels, if it has votes, and go to its page."""
    with suppress(NoVotesYet):
        refresh(visit.desk.lake, dataset, progress=progress)
    return go("datasets", dataset)


@router.get("")
def datasets(visit: Requester) -> Response:
    return visit.page("datasets.html", datasets=results_by_dataset(visit.desk.lake))


@router.get("/{dataset}")
def overview(visit: Requester, dataset: str) -> Response:
    lake, campaign = visit.desk.lake, visit.desk.campaign
    stored, result = open_dataset(lake, dataset), latest_result(lake, dataset)
    changes = result.changes() if result else None
    jobs, audits = campaign.jobs(dataset), campaign.audits(dataset)
    rolled_back = None
    if result and result.manifest.rollback:
        rolled_back = Outcome.open(lake, result.partition).rolled_back
        behind = rolled_back is None
    elif result:
        behind = bool(pending_causes(result, stored))
    else:
        behind = bool(stored.of("annotations")) or any(job.answers for job in jobs)
    return visit.page(
        "dataset.html",
        dataset=dataset,
        result=result,
        changed=None if changes is None else len(changes.frame("item")),
        behind=behind,
        rolled_back=rolled_back,
        missing=len(missing_pictures(stored)),
        audits=sound_audits(audits),
        audits_in_all=len(audits),
        coverage=campaign.coverage(dataset),
        jobs=jobs[::-1],
        step=next_in_cascade(jobs),
        formats=FORMATS,
        figures=figures,
    )


@router.post("/{dataset}/update")
def update(visit: Requester, dataset: str) -> Response:
    return visit.patiently(f"Updating the labels of {dataset}", partial(updated, visit, dataset))


@router.get("/{dataset}/labels.{suffix}")
def labels(visit: Requester, dataset: str, suffix: str) -> Response:
    return download(find_result(visit.desk.lake, dataset).result().labels, f"{dataset}-labels", suffix)


@router.get("/{dataset}/report")
def quality_report(visit: Requester, dataset: str) -> Response:
    """The page that a run wrote. Labels that the desk has published have none, so it is made here."""
    result = find_result(visit.desk.lake, dataset)
    with suppress(FileNotFoundError):
        return HTMLResponse(result.report.read_bytes())
    changes = result.changes()
    page = quality.render_quality_report(
        dataset,
        {name: result.table(name) for name in quality.PARENTS},
        summary=result.summary,
        changes=changes.frame() if changes else None,
        read_image=open_dataset(visit.desk.lake, dataset).read_image,
        time=result.time,
        result_id=result.id,
    )
    return HTMLResponse(page)


@router.get("/{dataset}/training-set")
def training_set(visit: Requester, dataset: str) -> Response:
    if (suffix := visit.get("format")) not in FORMATS:
        raise InputError("Choose one of the listed formats.")
    try:
        least = float(visit.get("min_confidence") or 0)
    except ValueError:
        raise InputError("The least confidence is a number from 0 to 1.") from None
    # On disk, as a set with its pictures can be larger than the memory.
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        path = folder / ("set" if suffix == "zip" else f"set.{suffix}")
        soft, split = bool(visit.get("soft")), visit.get("split") or None
        export_labels(dataset, path, soft, least, split, lake=visit.desk.lake)
        if suffix == "zip":
            path = Path(shutil.make_archive(str(path), "zip", path))
        afterwards = BackgroundTask(cleanup.pop_all().close)
    return FileResponse(path, filename=f"{dataset}-training-set.{suffix}", background=afterwards)


@router.post("/{dataset}/remove")
def remove(visit: Requester, dataset: str) -> Response:
    desk = visit.desk
    if visit.get("name").strip() != dataset:
        raise InputError(f"Nothing was removed. To remove the dataset, type its name: {dataset}")

    def work(progress: Progress) -> Response:
        _end_jobs(desk.campaign, dataset)
        try:
            remove_dataset(desk.lake, dataset, desk.options.forget_runs)
        finally:
            desk.forget_cached()
        return go("datasets")

    return visit.patiently(f"Removing {dataset}", work)


def _end_jobs(campaign: Campaign, dataset: str) -> None:
    """Stop what the requester has not launched or sees as finished, if nothing else holds up a removal.

    That is a review queue, and a job in which someone has left with a question in hand.
    """
    jobs = campaign.jobs(dataset)
    if asking := [job.name for job in jobs if job.state in ACTIVE and (job.budget or not job.spec.review)]:
        raise InputError(
            f"Nothing was removed, as {dataset} has jobs that are still asking: {some(asking, 20)}. "
            "Let them finish, or press Stop on each one's page."
        )
    for job in jobs:
        if job.spec.platform == "desk" and (job.state == "running" or job.awaited):
            campaign.stop(job.name)
