"""`crowd-pipeline rename`, `remove` and `prune`."""

from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from crowd_pipeline.cli import options as shared
from crowd_pipeline.cli.arguments import DatasetArgument
from crowd_pipeline.cli.terminal import plain, show
from crowd_pipeline.errors import count

if TYPE_CHECKING:
    from crowd_pipeline.lake import Lake

YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for a confirmation.")]


def rename(
    dataset: DatasetArgument,
    name: Annotated[str, typer.Argument(help="Its new name.")],
    lake: shared.LakeOption = None,
) -> None:
    """Rename a dataset.

    Its files, results, bans and jobs go with it, and its runs leave Dagster's history.
    """
    from crowd_pipeline.lake import rename_dataset

    rename_dataset(lake, dataset, name, forget_runs)
    show(
        [
            ("Renamed", f"{dataset} to {name}. To import its source again, give `run` --name {name}."),
            ("Next", f"crowd-pipeline run {name}, which writes its report"),
        ]
    )


def remove(dataset: DatasetArgument, yes: YesOption = False, lake: shared.LakeOption = None) -> None:
    """Delete a dataset for good: its raw files, results, runs, and the answers to its jobs."""
    from crowd_pipeline.lake import Lake, remove_dataset
    from crowd_pipeline.lake.housekeeping import describe_removal

    opened = Lake.open(lake)
    holds = describe_removal(opened, dataset)
    if not yes:
        typer.confirm(plain(f"Delete {dataset} from {opened.url} for good, with {holds}?"), abort=True)
    remove_dataset(opened, dataset, forget_runs)
    show([("Removed", f"{dataset}, with {holds}")])


def prune(
    older_than: Annotated[
        float, typer.Option(metavar="DAYS", min=0, max=36_500, help="Delete the runs that are this old.")
    ] = 30,
    keep: Annotated[
        int, typer.Option(metavar="N", min=0, help="Keep each dataset's last N runs, whatever their age.")
    ] = 5,
    lake: shared.LakeOption = None,
) -> None:
    """Delete old runs from Dagster's history. No vote, answer or result is kept there."""
    from crowd_pipeline.defs.housekeeping import prune_runs
    from crowd_pipeline.lake import Lake

    show([("Deleted", count(prune_runs(Lake.open(lake), timedelta(days=older_than), keep), "run"))])


def forget_runs(lake: "Lake", dataset: str) -> int:
    """Loads Dagster only for a lake that has a history."""
    if not lake.has_history:
        return 0
    from crowd_pipeline.defs import housekeeping

    return housekeeping.forget_runs(lake, dataset)
