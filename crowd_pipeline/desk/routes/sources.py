"""The wizard's first step: a dataset of the lake, uploaded files, or a query of a configured database."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import PurePath

import pandas as pd
from fastapi import APIRouter, Response

from crowd_pipeline.campaign import import_items, import_prelabels, query_prelabels, read_prelabels
from crowd_pipeline.campaign.class_descriptions import Classes
from crowd_pipeline.desk.pages import plainly
from crowd_pipeline.desk.routes.dataset_files import chosen_reading, other_readings
from crowd_pipeline.desk.routes.datasets import results_by_dataset, updated
from crowd_pipeline.desk.uploads import UploadedPictures, add_files, on_disk
from crowd_pipeline.desk.visit import Requester, Uploader, Visit, go
from crowd_pipeline.errors import InputError
from crowd_pipeline.lake import dataset_names, latest_result, name_from, refresh, revising
from crowd_pipeline.lake.results.outcome import NoVotesYet
from crowd_pipeline.progress import Progress
from crowd_pipeline.settings import parse_settings

router = APIRouter(prefix="/new")


@router.get("")
def choose(visit: Requester) -> Response:
    return source_page(visit, visit.get("source"))


@router.post("/dataset")
def from_dataset(visit: Requester) -> Response:
    lake, name = visit.desk.lake, visit.get("dataset")

    def work(progress: Progress) -> Response:
        if latest_result(lake, name) is None:
            with suppress(NoVotesYet):
                refresh(lake, name, progress=progress)
        return go("new", "sample", dataset=name)

    return visit.patiently(f"Working out the labels of {name}", work)


@router.post("/items")
def from_items(visit: Uploader) -> Response:
    def store(name: str, progress: Progress) -> Response:
        _import_items(visit, name, _uploaded_table(visit, need_labels=False), "desk upload")
        return go("new", "sample", dataset=name)

    return _import(visit, "items", store)


@router.post("/upload")
def from_upload(visit: Uploader) -> Response:
    def store(name: str, progress: Progress) -> Response:
        table, pictures = _uploaded_table(visit), UploadedPictures(visit.files.get("pictures", {}))
        import_prelabels(visit.desk.lake, name, table, "desk upload", progress, pictures.read)
        return go("new", "sample", dataset=name)

    return _import(visit, "upload", store)


@router.post("/votes")
def from_votes(visit: Uploader) -> Response:
    lake, files = visit.desk.lake, visit.files

    def store(name: str, progress: Progress) -> Response:
        typed = parse_settings(
            {key: visit.get(key) for key in ("kind", "levels", "models") if visit.get(key)}
        )
        with revising(lake, name) as revision:
            if not revision.is_new:
                raise _name_taken(name)
            revision.configure(
                source="desk upload", settings=typed.model_dump(mode="json", exclude_unset=True)
            )
            add_files(
                revision,
                {"annotations": files["table"], "features": files.get("features", {})},
                files.get("pictures", {}),
                chosen_reading(visit),
                progress,
            )
        return updated(visit, name, progress)

    return _import(visit, "votes", store)


@router.post("/query")
def from_query(visit: Requester) -> Response:
    if (url := visit.desk.options.databases.get(visit.get("database"))) is None:
        return source_page(visit, "query", InputError("Choose one of the listed databases."))

    def store(name: str, progress: Progress) -> Response:
        classes = _typed_options(visit)
        table = query_prelabels(url, visit.get("query"), need_labels=not classes)
        if table["label"].count():
            import_prelabels(visit.desk.lake, name, table, "desk query", progress, classes=classes or None)
        else:
            _import_items(visit, name, table, "desk query")
        return go("new", "sample", dataset=name)

    return _import(visit, "query", store)


def source_page(visit: Visit, source: str, error: InputError | None = None) -> Response:
    """With the form `source` open. What was typed goes back into that form alone."""
    options, datasets = visit.desk.options, results_by_dataset(visit.desk.lake)
    return visit.page(
        "new_source.html",
        400 if error else 200,
        source=source or ("dataset" if datasets else "items"),
        datasets=datasets,
        databases=list(options.databases),
        max_upload=options.max_upload,
        error=error and plainly(error),
        readings=other_readings(error),
    )


def _import(visit: Visit, source: str, store: Callable[[str, Progress], Response]) -> Response:
    if source != "query" and not visit.files.get("table"):
        return source_page(visit, source, InputError("Choose a file."))
    own = visit.get("database") or PurePath(next(iter(visit.files["table"]))).stem
    name = name_from(visit.get("name").strip() or own)

    def work(progress: Progress) -> Response:
        try:
            if name.casefold() in map(str.casefold, dataset_names(visit.desk.lake)):
                raise _name_taken(name)
            return store(name, progress)
        except InputError as error:
            return source_page(visit, source, error)

    return visit.patiently(f"Reading {name}", work)


def _name_taken(name: str) -> InputError:
    return InputError(f"There is a dataset called {name} already. Give this one another name.")


def _uploaded_table(visit: Visit, need_labels: bool = True) -> pd.DataFrame:
    with on_disk(visit.files["table"]) as paths:
        return read_prelabels(paths[0], need_labels=need_labels)


def _import_items(visit: Visit, name: str, table: pd.DataFrame, source: str) -> None:
    if table["label"].count():
        raise InputError(
            "Some of these items have labels. Upload them as labels to check, or leave that column out."
        )
    pictures, kind = UploadedPictures(visit.files.get("pictures", {})), visit.get("answer_kind") or "class"
    with on_disk(visit.files.get("options_file", {})) as paths:
        options: Classes = paths[0] if paths else _typed_options(visit)
        import_items(visit.desk.lake, name, table, options, source, pictures.read, kind=kind)


def _typed_options(visit: Visit) -> dict[str, str]:
    """One a line, as `name` or `name: what it means`. A lone line holds names with commas between them."""
    text = visit.get("options").strip()
    lines = text.splitlines() if "\n" in text else text.split(",")
    parts = (line.replace("\t", ": ").partition(": ") for line in lines if line.strip())
    return {name.strip(): meaning.strip() for name, _, meaning in parts}
