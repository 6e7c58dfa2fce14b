"""A dataset's workers: how good each is, and who is banned."""

from fastapi import APIRouter, Response

from crowd_pipeline.desk.visit import Requester, Visit, go
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError
from crowd_pipeline.lake import ban_worker, banned_workers, latest_result, open_dataset, unban_worker

LISTED = 200

router = APIRouter(prefix="/datasets/{dataset}/workers")


@router.get("")
def workers(visit: Requester, dataset: str) -> Response:
    lake = visit.desk.lake
    stored, banned = open_dataset(lake, dataset), banned_workers(lake, dataset)
    rows, found = [], 0
    if result := latest_result(lake, dataset):
        table = result.result().workers.astype({"worker": STRING})
        table = table[table["worker"].str.contains(visit.get("find").strip(), case=False, regex=False)]
        table = table[[name not in banned for name in table["worker"]]] if banned and len(table) else table
        measure = "accuracy" if "accuracy" in table.columns else "skill"
        table = table.assign(sound=table["flag"].isna()).sort_values(["sound", measure], kind="stable")
        shown = table.head(LISTED).astype(object)
        rows, found = shown.where(shown.notna(), None).to_dict("records"), len(table)
    return visit.page(
        "dataset_workers.html", dataset=dataset, workers=rows, found=found, banned=stored.config.banned
    )


@router.post("/ban")
def ban(visit: Requester, dataset: str) -> Response:
    ban_worker(visit.desk.lake, dataset, _worker(visit))
    return go("datasets", dataset, "workers")


@router.post("/unban")
def unban(visit: Requester, dataset: str) -> Response:
    unban_worker(visit.desk.lake, dataset, _worker(visit))
    return go("datasets", dataset, "workers")


def _worker(visit: Visit) -> str:
    if not (worker := visit.get("worker").strip()):
        raise InputError("Type the worker's id.")
    return worker
