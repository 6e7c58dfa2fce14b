"""`crowd-pipeline workers`: list a dataset's workers, ban one, or erase all that is stored of one."""

from typing import Annotated

import typer

from crowd_pipeline.cli import options as shared
from crowd_pipeline.cli.arguments import DatasetArgument, check_order
from crowd_pipeline.cli.datasets.housekeeping import YesOption, forget_runs
from crowd_pipeline.cli.listings import OutOption, show_table
from crowd_pipeline.cli.terminal import plain, progress_bars, show
from crowd_pipeline.errors import CrowdPipelineError, count

app = typer.Typer(help="List a dataset's workers, ban one, or erase one.", no_args_is_help=True)

_WORKER = "A name as `workers list` shows it. An id without a platform means that id on every platform."
WorkerArgument = Annotated[str, typer.Argument(help=_WORKER)]


@app.command("list")
def list_(dataset: DatasetArgument, out: OutOption = None, lake: shared.LakeOption = None) -> None:
    """List the workers of a dataset's files and jobs, the banned and the flagged first."""
    from crowd_pipeline.lake import list_workers

    table = list_workers(lake, dataset)
    show_table(
        table if out else table.assign(banned=table["banned"].map({True: "yes", False: ""})), out, lake
    )


@app.command()
def ban(dataset: DatasetArgument, worker: WorkerArgument, lake: shared.LakeOption = None) -> None:
    """Stop using a worker's votes, in past and future batches and in jobs. `unban` undoes it."""
    from crowd_pipeline.lake import ban_worker

    check_order(lake, dataset, worker)
    banned = ban_worker(lake, dataset, worker)
    lines = [("Banned", f"{name}, with {count(votes, 'vote')}") for name, votes in banned.items()]
    show(
        [*lines, ("Next", f"crowd-pipeline run {dataset}")]
        if lines
        else _without_votes(lake, dataset, worker)
    )


def _without_votes(lake: str | None, dataset: str, worker: str) -> list[tuple[str, str]]:
    from crowd_pipeline.lake import Lake, list_workers, open_dataset
    from crowd_pipeline.lake.datasets.refused_workers import is_erased
    from crowd_pipeline.lake.workers.roster import typo_hint

    if is_erased(worker, open_dataset(Lake.open(lake), dataset).config):
        return [("Note", f"{worker} was erased, so their votes are refused already.")]
    hint = typo_hint(dataset, worker, list_workers(lake, dataset).query("votes > 0")["worker"])
    return [
        ("Banned", f"{worker}, who has no vote in {dataset} yet"),
        ("Note", f"{hint} If this was a typo, lift the ban with `workers unban`."),
    ]


@app.command()
def unban(dataset: DatasetArgument, worker: WorkerArgument, lake: shared.LakeOption = None) -> None:
    """Use a banned worker's votes again."""
    from crowd_pipeline.lake import unban_worker

    check_order(lake, dataset, worker)
    unban_worker(lake, dataset, worker)
    show([("Unbanned", worker), ("Next", f"crowd-pipeline run {dataset}")])


@app.command()
def erase(
    dataset: DatasetArgument,
    worker: Annotated[
        str | None, typer.Argument(help=f"{_WORKER} Leave it out to finish an erasure that was cut short.")
    ] = None,
    yes: YesOption = False,
    lake: shared.LakeOption = None,
) -> None:
    """Delete a person's id and votes for good, with all earlier results, and make the labels again."""
    from crowd_pipeline.cli.runs.running import show_new_result
    from crowd_pipeline.lake import erase_worker

    check_order(lake, dataset, worker)
    if worker is not None and not yes:
        plan = erase_worker(lake, dataset, worker, dry_run=True)
        typer.echo(plain(f"To erase {worker} from {dataset}:"))
        show([*_listed("To do", plan.steps), *_listed("Not done", plan.left)])
        typer.confirm("This cannot be undone. Go on?", abort=True)
    with progress_bars() as progress:
        done = erase_worker(lake, dataset, worker, forget_runs=forget_runs, progress=progress)
    later = "Their votes in later batches will not be stored. Only a salted hash of the id is kept."
    show([*_listed("Erased", [*done.steps, later]), *_listed("Check", done.left)])
    if done.result is None:
        raise CrowdPipelineError(
            f"The worker is erased, and {dataset} has no result now. {done.not_published}"
        )
    show_new_result(done.result.lake, done.result.partition)


def _listed(heading: str, sentences: list[str]) -> list[tuple[str, str]]:
    return [("" if number else heading, text) for number, text in enumerate(sentences)]
