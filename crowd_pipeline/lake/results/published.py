"""Published results: a manifest each, which names the tables that it is made of."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from typing import Any, cast

import pandas as pd
from pydantic import AliasChoices, BaseModel, Field, ValidationError
from upath import UPath

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import CrowdPipelineError, InputError, count, some
from crowd_pipeline.lake.datasets.dataset import dataset_names, manifest_names, unknown_dataset
from crowd_pipeline.lake.results.provenance import provenance_of
from crowd_pipeline.lake.storage.file_io import (
    FORMAT,
    check_format,
    listing,
    remove,
    remove_drafts,
    storage_errors,
    write_text,
)
from crowd_pipeline.lake.storage.layout import Lake, LakeLike
from crowd_pipeline.lake.storage.names import Partition
from crowd_pipeline.lake.storage.table_files import TableFile
from crowd_pipeline.pipeline import Result, Summary
from crowd_pipeline.pipeline.questions.results import result_for
from crowd_pipeline.pipeline.table import Table
from crowd_pipeline.votes import as_text

REPORT = "quality_report"
CHANGES = "label_changes"
KEPT = ("corrected_labels", "worker_quality", "review_queue")
"""The tables that a `Result` is built from. They and their side tables stay for every published result."""

_STAMP = "%Y%m%dT%H%M%S.%fZ"
_START_OF_ID = re.compile(r"(\d{8}T[\d.]*)Z?(?:\.json)?")
_NUMBER = re.compile(r"\d{1,7}")
"""Eight digits are a day, such as 20261130."""

ResultName = datetime | date | str | int
"""A result's number in the history, its id or the start of that, or a day or time at which it stood."""


class Rollback(BaseModel):
    to: str
    """The id of the result that was published again."""
    inputs: str
    """A fingerprint of the dataset's inputs at that moment. The rollback stands while they are the same."""


class Manifest(BaseModel):
    format: int = FORMAT
    time: datetime
    fingerprint: str
    """Covers the tables, the settings and the truth: equal fingerprints mean that there is nothing to do."""
    tables: dict[str, str]
    key: str = Field(validation_alias=AliasChoices("key", "report"))
    """Covers `fingerprint` and the result before. Lake format 1 calls it `report`."""
    inputs: list[dict[str, Any]]
    ledger_position: int
    settings: dict[str, Any]
    versions: dict[str, int]
    package: str
    id_types: dict[str, str]
    """The types of the id columns that were not given as text."""
    summary: dict[str, Any]
    rollback: Rollback | None = None


@dataclass(frozen=True)
class Published:
    """A result that was published. It never changes, and `id` finds it again."""

    lake: Lake
    partition: Partition
    manifest: Manifest

    @property
    def id(self) -> str:
        return self.time.strftime(_STAMP)

    @property
    def time(self) -> datetime:
        return self.manifest.time

    @property
    def summary(self) -> dict[str, Any]:
        return self.manifest.summary

    @property
    def report(self) -> UPath:
        """Where `quality_report` writes its page. The report is no part of the result, and may be absent."""
        return report_path(self.lake, self.partition, self.manifest.key)

    @property
    def rollback_note(self) -> str | None:
        if self.manifest.rollback is None:
            return None
        run = (
            self.partition.dataset + f" --noise-model {self.partition.noise_model}" * self.partition.simulated
        )
        return (
            f"The labels were rolled back to {self.manifest.rollback.to}, and stand until the files, saved "
            f"settings, bans or jobs' answers change. `crowd-pipeline run {run} --accept` publishes new ones."
        )

    @property
    def origin(self) -> "Published":
        """The result that made these labels: itself, unless it is a rollback."""
        if self.manifest.rollback is None:
            return self
        return _read(self.lake, self.partition, self.manifest.rollback.to).origin

    def file(self, asset: str) -> TableFile:
        return TableFile(self.lake, self.partition, asset, self.manifest.tables[asset])

    def table(self, asset: str) -> Table:
        """One of the result's tables. Once a later result is published, only those in `KEPT` remain."""
        return self.file(asset).read()

    def changes(self) -> Table | None:
        """The items whose label differs from the result before, as `item, before, after`."""
        if self.summary["changes"] is None:
            return None
        return TableFile(self.lake, self.partition, CHANGES, self.manifest.key).read()

    def result(self) -> Result:
        def table(asset: str) -> Table:
            # A rollback lists later votes for the jobs, and those are not what its labels were made from.
            return (self if asset in (*KEPT, "item_features") else self.origin).table(asset)

        result = result_of(cache(table), self.summary, self.manifest.id_types)
        result.provenance = provenance_of(self)
        return result

    def store(self) -> None:
        path = self.lake.results(self.partition) / f"{self.id}.json"
        write_text(path, self.manifest.model_dump_json(indent=2) + "\n")

    def prune(self) -> None:
        """Delete the tables that this result does not need. Earlier results keep labels and reports."""
        kept = {asset: {fingerprint} for asset, fingerprint in self.manifest.tables.items()}
        kept[REPORT] = {self.manifest.key}
        for result in result_history(self.lake, self.partition.dataset, self.partition.noise_model):
            kept[REPORT].add(result.manifest.key)
            for asset in KEPT:
                kept[asset].add(result.manifest.tables[asset])
        remove_drafts(self.lake.results(self.partition))
        remove_drafts(self.lake.derived(CHANGES, self.partition))
        for asset, fingerprints in kept.items():
            folder = self.lake.derived(asset, self.partition)
            for name in listing(folder):
                if name.partition(".")[0] not in fingerprints:
                    remove(folder / name)


def time_after(previous: Published | None) -> datetime:
    """Now. Results are ordered by their time, and another machine's clock may have been ahead."""
    now = datetime.now(UTC)
    return max(now, previous.time + timedelta(microseconds=1)) if previous else now


def report_path(lake: Lake, partition: Partition, key: str) -> UPath:
    return lake.derived(REPORT, partition) / f"{key}.html"


def result_of(table: Callable[[str], Table], summary: dict[str, Any], id_types: dict[str, str]) -> Result:
    """A result whose ids and labels have the types that they were given with, where those were not text."""
    result = result_for(table, _Given(table, id_types))
    result.summary = cast(Summary, {"kind": "class", **summary})
    return result


class _Given(dict[str, list["pd.Series[Any]"]]):
    """The items, labels or workers in their own type. Read on first use: within a run, workers come later."""

    def __init__(self, table: Callable[[str], Table], id_types: dict[str, str]) -> None:
        self._table, self._id_types = table, id_types

    def __missing__(self, kind: str) -> list["pd.Series[Any]"]:
        if kind not in self._id_types:
            return [pd.Series(dtype=STRING)]
        table = self._table("worker_quality" if kind == "worker" else "corrected_labels")
        texts = (
            pd.Series(table.facts["classes"], dtype=STRING) if kind == "label" else table.frame(kind)[kind]
        )
        return self.setdefault(kind, [_typed(texts, self._id_types[kind])])


def _typed(texts: "pd.Series[str]", dtype: str) -> "pd.Series[Any]":
    """Later answers can bring ids of other kinds, and then all stay text."""
    with suppress(ValueError, OverflowError):
        typed = texts == "True" if dtype == "bool" else texts.astype(pd.api.types.pandas_dtype(dtype))
        if pd.Series(as_text(typed)).astype(STRING).equals(texts):
            return typed
    return texts


def latest_result(lake: Lake, dataset: str, noise_model: str = "observed") -> Published | None:
    ids = _ids(lake, Partition(dataset, noise_model))
    return _read(lake, Partition(dataset, noise_model), ids[-1]) if ids else None


def result_history(lake: Lake, dataset: str, noise_model: str = "observed") -> list[Published]:
    """Every published result, the oldest first."""
    partition = Partition(dataset, noise_model)
    return [_read(lake, partition, result_id) for result_id in _ids(lake, partition)]


def find_result(
    lake: Lake, dataset: str, as_of: ResultName | None = None, noise_model: str = "observed"
) -> Published:
    """The result that `as_of` names. By default, the latest."""
    partition = Partition(dataset, noise_model)
    if not (ids := _ids(lake, partition)):
        if dataset not in dataset_names(lake):
            raise unknown_dataset(lake, dataset)
        raise InputError(
            f"{partition.key} has no published result. "
            f"Make one with `crowd-pipeline run {dataset} --noise-model {noise_model}`."
        )
    return _read(lake, partition, ids[-1] if as_of is None else _named(as_of, ids, dataset))


def load_labels(
    dataset: str,
    noise_model: str = "observed",
    as_of: ResultName | None = None,
    lake: LakeLike = None,
) -> Result:
    """A published result, read from the lake and not recomputed.

    Args:
        dataset: The dataset's name in the lake.
        noise_model: `observed` for the real votes, `gaussian` or `bias` for a simulated crowd.
        as_of: An earlier result: its number in the history, its id or the start of that, or a time or day
            (its end) at which it stood. A time without a zone is local. By default, the latest result.
        lake: A folder or `s3://` URL. By default `CROWD_PIPELINE_LAKE`, else `./data_lake`.

    Returns:
        The labels, probabilities, workers, review queue and summary, as `correct_labels` gives them.

    Raises:
        InputError: There is no such dataset or result.
        CrowdPipelineError: A stored file is damaged, or the lake cannot be reached.

    Example:
        >>> load_labels("birds", as_of="2026-11-30").labels  # doctest: +SKIP
    """
    return find_result(Lake.open(lake), dataset, as_of, noise_model).result()


def _ids(lake: Lake, partition: Partition) -> list[str]:
    return [name.removesuffix(".json") for name in manifest_names(lake.results(partition))]


def _read(lake: Lake, partition: Partition, result_id: str) -> Published:
    path = lake.results(partition) / f"{result_id}.json"
    try:
        with storage_errors(path):
            values = json.loads(path.read_bytes())
        check_format(values["format"], path)
        return Published(lake, partition, Manifest.model_validate(values))
    except (ValueError, LookupError, ValidationError):
        raise CrowdPipelineError(
            f"The manifest {path} is damaged. Restore it, or delete it and run again."
        ) from None


def _named(name: ResultName, ids: list[str], dataset: str) -> str:
    """The id that a user means."""
    text = str(name).strip()
    if _NUMBER.fullmatch(text):
        found = ids[int(text) - 1 : int(text)] if int(text) else []
    elif start := _START_OF_ID.fullmatch(text):
        # An id also reads as a time, at which a cut or mistyped one would give the result before.
        found = [each for each in ids if each.startswith(start[1])]
    elif stamp := _stamp(text):
        if not (found := [each for each in ids if each <= stamp][-1:]):
            first = datetime.fromisoformat(ids[0])
            raise InputError(
                f"{dataset} had no result yet at {text}. Its first is from {first:%Y-%m-%d %H:%M:%S} UTC."
            )
    else:
        found = []
    if len(found) > 1:
        raise InputError(f"Several results of {dataset} start with {text}: {some(found)}. Name one of them.")
    if not found:
        raise InputError(
            f"{dataset} has no result {text!r}. `crowd-pipeline history {dataset}` lists its "
            f"{count(len(ids), 'result')}. Give a number or an id from there, or a day or time such as "
            "2026-11-30 or 2026-11-30T14:00."
        )
    return found[0]


def _stamp(moment: str) -> str | None:
    """A time, or the end of a day, written as an id is. None if the text is neither."""
    with suppress(ValueError):
        moment = str(datetime.combine(date.fromisoformat(moment), time.max))
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(moment).astimezone(UTC).strftime(_STAMP)
    return None
