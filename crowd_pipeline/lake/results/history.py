"""A dataset's results over time: list them, compare two, and publish an earlier one again."""

import html
from dataclasses import dataclass
from typing import Any

import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError
from crowd_pipeline.lake.datasets.dataset import scan_lake
from crowd_pipeline.lake.datasets.inputs import Inputs
from crowd_pipeline.lake.results import changes
from crowd_pipeline.lake.results.build import Build
from crowd_pipeline.lake.results.outcome import inputs_fingerprint, locking
from crowd_pipeline.lake.results.published import (
    CHANGES,
    KEPT,
    Published,
    ResultName,
    Rollback,
    find_result,
    result_history,
    time_after,
)
from crowd_pipeline.lake.storage.file_io import fingerprint, write_text
from crowd_pipeline.lake.storage.layout import Lake, LakeLike
from crowd_pipeline.lake.storage.names import Partition
from crowd_pipeline.lake.storage.table_files import MissingTable, TableFile


@dataclass(frozen=True)
class Difference:
    """How the labels of two results differ.

    Example:
        >>> diff_results("data_lake", "birds").labels  # doctest: +SKIP
    """

    before: Published
    after: Published
    labels: pd.DataFrame
    """`item, before, after` for each label that differs, and `question` where there are several."""
    share: float
    """Of the items that both results have."""
    items_added: int
    items_removed: int
    causes: list[str]
    """What changed from the earlier of the two to the later, in sentences."""


def list_results(lake: LakeLike, dataset: str, noise_model: str = "observed") -> pd.DataFrame:
    """List a dataset's published results, and why each differs from the one before.

    Args:
        lake: The lake, or its folder or URL.
        dataset: The dataset's name.
        noise_model: `observed` for the real votes, `gaussian` or `bias` for a simulated crowd.

    Returns:
        `number, id, time, items, votes, accuracy, labels_differ, why`, the oldest first. `accuracy` is empty
        unless random gold measured it.

    Raises:
        InputError: There is no such dataset, or it has no result.

    Example:
        >>> list_results("data_lake", "birds")  # doctest: +SKIP
    """
    rows = [
        {
            "number": number,
            "id": result.id,
            "time": result.time,
            "items": result.summary["items"],
            "votes": result.summary["votes"],
            "accuracy": result.summary["estimated_accuracy"] if _is_measured(result) else None,
            "labels_differ": (result.summary["changes"] or {}).get("labels_differ"),
            "why": " ".join(_causes(result)) if number > 1 else "The first result.",
        }
        for number, result in enumerate(_results(Lake.open(lake), dataset, noise_model), 1)
    ]
    return pd.DataFrame(rows).astype(
        {"id": STRING, "accuracy": float, "labels_differ": "Int64", "why": STRING}
    )


def diff_results(
    lake: LakeLike,
    dataset: str,
    before: ResultName | None = None,
    after: ResultName | None = None,
    noise_model: str = "observed",
) -> Difference:
    """Compare the labels of two results. A number differs once it has left the later result's interval.

    Args:
        lake: The lake, or its folder or URL.
        dataset: The dataset's name.
        before: A result's number in `list_results`, its id or the start of that, or a day or time at which
            it stood. By default, the result before `after`.
        after: The same. By default, the latest.
        noise_model: `observed` for the real votes, `gaussian` or `bias` for a simulated crowd.

    Returns:
        The labels that differ, and the causes.

    Raises:
        InputError: There is no such dataset or result.

    Example:
        >>> diff_results("data_lake", "birds", 1, 3).labels  # doctest: +SKIP
    """
    results = _results(Lake.open(lake), dataset, noise_model)
    last = len(results) - 1 if after is None else _place(results, after)
    if (first := last - 1 if before is None else _place(results, before)) < 0:
        raise InputError(
            f"{dataset} has no result before {results[last].id}, so there is nothing to compare."
        )
    old, new = results[first], results[last]
    table = changes.between(old.table("corrected_labels"), new.table("corrected_labels"))
    between = results[min(first, last) + 1 : max(first, last) + 1]
    causes = list(dict.fromkeys(cause for result in between for cause in _causes(result)))
    counts = {key: table.facts[key] for key in ("share", "items_added", "items_removed")}
    return Difference(old, new, table.frame(), causes=causes, **counts)


def rollback(lake: LakeLike, dataset: str, result: ResultName, noise_model: str = "observed") -> Published:
    """Publish an earlier result again, as the latest. No result is deleted.

    It stands until the dataset's files, saved settings, bans or jobs' answers change, or a run accepts
    new labels.

    Args:
        lake: The lake, or its folder or URL.
        dataset: The dataset's name.
        result: Its number in `list_results`, its id or the start of that, or a day or time at which it stood.
        noise_model: `observed` for the real votes, `gaussian` or `bias` for a simulated crowd.

    Returns:
        The new result, which has the earlier one's labels, model, workers and review queue.

    Raises:
        InputError: There is no such dataset or result, or that result is the latest.

    Example:
        >>> rollback("data_lake", "birds", 1).result().labels  # doctest: +SKIP
    """
    lake, partition = Lake.open(lake), Partition(dataset, noise_model)
    with locking(lake, partition):
        build = Build(lake, Inputs(scan_lake(lake, dataset)), noise_model)
        results = _results(lake, dataset, noise_model)
        if (earlier := results[_place(results, result)]) is (latest := results[-1]):
            raise InputError(f"{latest.id} is the latest result of {dataset} already. Name an earlier one.")
        if damaged := [asset for asset in KEPT if not earlier.file(asset).is_whole()]:
            raise InputError(
                f"The result {earlier.id} cannot be published again, as {earlier.file(damaged[0]).path} is "
                "missing or damaged. Restore it, or name another result."
            )
        key = fingerprint("rollback", latest.id, earlier.id)
        lake.prepare()
        update = {
            "time": time_after(latest),
            "fingerprint": key,
            "key": key,
            # Jobs read the latest result's features, and an earlier result keeps only the tables in KEPT.
            "tables": latest.manifest.tables | {asset: earlier.manifest.tables[asset] for asset in KEPT},
            "ledger_position": build.ledger_position,
            "summary": earlier.summary | {"changes": _store_changes(latest, earlier, key)},
            "rollback": Rollback(to=earlier.id, inputs=inputs_fingerprint(build)),
        }
        restored = Published(lake, partition, earlier.manifest.model_copy(update=update))
        write_rollback_report(restored)
        restored.store()
        restored.prune()
    return restored


def _results(lake: Lake, dataset: str, noise_model: str) -> list[Published]:
    find_result(lake, dataset, noise_model=noise_model)  # Says why, if there is none.
    return result_history(lake, dataset, noise_model)


def _place(results: list[Published], name: ResultName) -> int:
    lake, partition = results[0].lake, results[0].partition
    meant = find_result(lake, partition.dataset, name, partition.noise_model)
    return [result.id for result in results].index(meant.id)


def _is_measured(result: Published) -> bool:
    return bool(result.summary.get("accuracy_measured"))


def _causes(result: Published) -> list[str]:
    if result.manifest.rollback:
        return [changes.rolled_back(result.manifest.rollback.to).sentence]
    return list((result.summary["changes"] or {}).get("causes", ()))


def _store_changes(latest: Published, earlier: Published, key: str) -> dict[str, Any] | None:
    """None if the latest labels are damaged, which is one reason to roll back."""
    try:
        table = changes.since(latest, earlier.table("corrected_labels"), [changes.rolled_back(earlier.id)])
    except MissingTable:
        return None
    TableFile(latest.lake, latest.partition, CHANGES, key).write(table)
    return dict(table.facts)


def write_rollback_report(restored: Published) -> None:
    """The earlier result's report, under a notice. Without that page, what its kept tables can show."""
    try:
        page = restored.origin.report.read_bytes().decode()
    except FileNotFoundError:
        page = restored.result().report_html()
    notice = html.escape(
        f"{restored.time:%Y-%m-%d %H:%M} UTC, result {restored.id}: {restored.rollback_note}"
    )
    write_text(restored.report, page.replace("</header>", f'</header>\n<p class="notice">{notice}</p>', 1))
