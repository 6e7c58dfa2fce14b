"""What each file's workers are called once a dataset's files are joined."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from pathlib import PurePath

import numpy as np
import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import some
from crowd_pipeline.ingest import Export
from crowd_pipeline.lake.datasets.dataset import RawFile
from crowd_pipeline.votes.workers import GIVEN, made_up_workers

Batch = tuple[RawFile, Export]


@dataclass(frozen=True)
class NamedVotes:
    votes: pd.DataFrame
    """One file's votes, under the workers' names in the dataset."""
    names: dict[str, str]
    """Those names, by the format and the id that the file gives, as in `mturk:A17`."""


def with_worker_names(
    batches: Sequence[Batch], renames: Mapping[str, str]
) -> tuple[list[NamedVotes], list[str]]:
    """Each file's votes under the workers' names in the dataset, and notes on the names that were made up."""
    own_instances = _own_instances(batches)
    stems = _stems([file for file, _ in batches])
    frames = [export.votes for _, export in batches]
    from_platform, pooled = [], []
    for number, (file, export) in enumerate(batches):
        is_given = export.anonymous and export.votes["worker"].iloc[0] == GIVEN
        # doccano names the annotator by the file, whose name in the lake is not the one that it came with.
        is_doccanos = export.format == "doccano" and not (file.entry.worker or file.entry.as_worker)
        if number in own_instances or is_doccanos or (is_given and len(batches) > 1):
            frames[number] = frames[number].assign(worker=stems[number]).astype({"worker": STRING})
        elif export.anonymous:
            pooled.append(number)
        elif not file.entry.as_worker:
            from_platform.append(number)
    if len(pooled) > 1:  # Each file has an `anonymous-1`, and their votes are no repeats.
        workers = made_up_workers(pd.concat([frames[number] for number in pooled], ignore_index=True))
        ends = np.cumsum([0, *(len(frames[number]) for number in pooled)])
        for number, (start, end) in zip(pooled, pairwise(ends), strict=True):
            frames[number] = frames[number].assign(worker=workers.array[start:end])

    apart = len({batches[number][1].format for number in from_platform}) > 1
    named = [
        _renamed(frame, export.format, renames, apart and number in from_platform)
        for number, (frame, (_, export)) in enumerate(zip(frames, batches, strict=True))
    ]
    note = (
        f"{some(batches[number][0].title for number in sorted(own_instances))} come from Label Studios of "
        "their own, each with one user, so each file's name is its worker. --as-worker gives another."
    )
    return named, [note] if own_instances else []


def _own_instances(batches: Sequence[Batch]) -> set[int]:
    """The exports in which the same lone user labelled the same items, but at other times.

    A later export of one project would repeat the times of the earlier one.
    """
    lone = {
        number: export.votes
        for number, (file, export) in enumerate(batches)
        if export.format == "label-studio"
        and not file.entry.as_worker
        and "time" in export.votes.columns
        and export.votes["worker"].nunique() == 1
    }
    found: set[int] = set()
    for first, second in combinations(lone, 2):
        both = lone[first].merge(lone[second], on=["item", "worker"])
        if len(both) and (both["time_x"] != both["time_y"]).all():
            found |= {first, second}
    return found


def _stems(files: Sequence[RawFile]) -> list[str]:
    """The files' names without their endings, and with their folders where they would be the same."""
    paths = [PurePath(file.entry.source or file.name) for file in files]
    alike = [len({other for other in paths if other.stem == path.stem}) > 1 for path in paths]
    return [
        f"{path.parent.name}/{path.name}" if same else path.stem
        for path, same in zip(paths, alike, strict=True)
    ]


def _renamed(votes: pd.DataFrame, format: str, renames: Mapping[str, str], apart: bool) -> NamedVotes:
    """Label Studio's user 1 is not a spreadsheet's worker 1, unless `dataset.toml` says so."""
    codes, typed = votes["worker"].factorize(use_na_sentinel=False)
    full = [f"{format}:{worker}" for worker in typed]
    names = [
        renames.get(long, long if apart else renames.get(short, short))
        for short, long in zip(typed, full, strict=True)
    ]
    if apart or renames:
        votes = votes.assign(worker=pd.array(names, dtype=STRING).take(codes))
    return NamedVotes(votes, dict(zip(full, names, strict=True)))
