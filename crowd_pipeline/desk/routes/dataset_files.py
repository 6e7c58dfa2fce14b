"""A dataset's files: add a batch or missing pictures, or withdraw a batch."""

from collections.abc import Callable

from fastapi import APIRouter, Response
from pydantic import ValidationError

from crowd_pipeline.desk.pages import plainly
from crowd_pipeline.desk.uploads import add_files, add_pictures, missing_pictures, revising_known
from crowd_pipeline.desk.visit import Requester, Uploader, Visit
from crowd_pipeline.errors import InputError, count, some
from crowd_pipeline.ingest import Reading, Unread
from crowd_pipeline.lake import open_dataset
from crowd_pipeline.lake.datasets.dataset import Role
from crowd_pipeline.progress import Progress

ROLES: dict[str, Role] = {"votes": "annotations", "items": "features", "gold": "gold"}

router = APIRouter(prefix="/datasets/{dataset}/files")


@router.get("")
def files(visit: Requester, dataset: str) -> Response:
    return _page(visit, dataset)


@router.post("/add")
def add(visit: Uploader, dataset: str) -> Response:
    def change(progress: Progress) -> list[str]:
        if not (sent := visit.files.get("table")) or (role := ROLES.get(visit.get("holds"))) is None:
            raise InputError("Choose a file, and say what it holds.")
        with revising_known(visit.desk.lake, dataset) as revision:
            add_files(
                revision, {role: sent}, visit.files.get("pictures", {}), chosen_reading(visit), progress
            )
        if revision.dataset.fingerprint == revision.before.fingerprint:
            return [f"{dataset} has this file already, so nothing changed."]
        return revision.notes or ["Updated the pictures."]

    return _changing(visit, dataset, change)


@router.post("/pictures")
def pictures(visit: Uploader, dataset: str) -> Response:
    def change(progress: Progress) -> list[str]:
        sent = visit.files.get("pictures", {})
        unused = add_pictures(visit.desk.lake, dataset, sent, progress)
        notes = [f"Added {count(len(sent) - len(unused), 'picture')}."]
        return [*notes, f"No missing picture is called {some(unused)}."] if unused else notes

    return _changing(visit, dataset, change)


@router.post("/withdraw")
def withdraw(visit: Requester, dataset: str) -> Response:
    def change(progress: Progress) -> list[str]:
        with revising_known(visit.desk.lake, dataset) as revision:
            revision.withdraw(revision.find(visit.get("file")))
            if revision.before.of("annotations") and not revision.dataset.of("annotations"):
                raise InputError("That file holds the dataset's only votes. Add others first.")
            revision.commit(progress=progress)
        return revision.notes

    return _changing(visit, dataset, change)


def other_readings(error: InputError | None) -> list[tuple[str, str]]:
    """Each way to read an ambiguous file of votes, as a form's value, with what it gives."""
    working = error.working if isinstance(error, Unread) else ()
    choices = []
    for reading, gives in working:
        options = reading.model_dump(exclude_none=True).items()
        how = ", ".join(f"{name.replace('_', ' ')}: {value or 'none'}" for name, value in options)
        choices.append((reading.model_dump_json(exclude_none=True), f"{how} ({gives})"))
    return choices


def chosen_reading(visit: Visit) -> Reading:
    try:
        return Reading.model_validate_json(visit.get("reading") or "{}")
    except ValidationError:
        raise InputError("Choose one of the listed ways to read the file.") from None


def _changing(visit: Visit, dataset: str, change: Callable[[Progress], list[str]]) -> Response:
    def work(progress: Progress) -> Response:
        try:
            notes = change(progress)
        except InputError as error:
            return _page(visit, dataset, error=error)
        visit.desk.forget_cached()
        return _page(visit, dataset, " ".join(map(plainly, notes)))

    return visit.patiently(f"Checking the files of {dataset}", work)


def _page(visit: Visit, dataset: str, done: str = "", error: InputError | None = None) -> Response:
    stored = open_dataset(visit.desk.lake, dataset)
    return visit.page(
        "dataset_files.html",
        400 if error else 200,
        dataset=dataset,
        files=stored.files,
        missing=missing_pictures(stored),
        max_upload=visit.desk.options.max_upload,
        done=done,
        error=error and plainly(error),
        readings=other_readings(error),
    )
