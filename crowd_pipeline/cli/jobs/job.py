"""`crowd-pipeline job`: label, filter, relabel and audit jobs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowd_pipeline.cli import options
from crowd_pipeline.cli.jobs import job_launch
from crowd_pipeline.cli.listings import OutOption, show_table
from crowd_pipeline.cli.options import LakeOption

if TYPE_CHECKING:
    from crowd_pipeline.campaign import Campaign, Status
    from crowd_pipeline.ingest import Reading

app = typer.Typer(
    help="Ask models, a crowd or experts: label, filter, relabel and audit jobs.", no_args_is_help=True
)
app.command("import")(job_launch.import_)
app.command()(job_launch.launch)


@app.command("list")
def list_(dataset: Annotated[str | None, typer.Argument()] = None, lake: LakeOption = None) -> None:
    """The jobs, with their progress and spend."""
    from crowd_pipeline.cli.jobs.job_text import status_text

    jobs = _campaign(lake).jobs(dataset)
    typer.echo(
        "\n".join(map(status_text, jobs)) or "There are no jobs. `crowd-pipeline job launch` starts one."
    )


@app.command()
def status(job: str, lake: LakeOption = None) -> None:
    """A job's progress, spend, outcomes and, for an audit, the accuracy."""
    from crowd_pipeline.cli.jobs.job_text import statistics_text

    typer.echo(statistics_text(_campaign(lake).statistics(job)))


@app.command()
@options.with_reading_options
def collect(
    job: str,
    answers: Annotated[Path | None, typer.Option(help="A vendor's file of answers.")] = None,
    lake: LakeOption = None,
    *,
    reading: "Reading",
) -> None:
    """Take in new answers, and ask for those that are now needed, within the budget."""
    from crowd_pipeline.cli.jobs.job_text import counts_text

    campaign = _campaign(lake)
    collected = campaign.collect(job, answers, reading)
    if collected.status.spec.model:
        _resume(campaign, job)
        return
    typer.echo(
        f"New answers: {counts_text(collected.answers) or 'none'}. More asked for: {collected.asked:,}."
    )
    _report(campaign, collected.status)


@app.command()
def resume(job: str, lake: LakeOption = None) -> None:
    """Complete a launch that was cut short, or go on asking a model."""
    campaign = _campaign(lake)
    found = campaign.status(job)
    if (state := found.state) != ("running" if found.spec.model else "launching"):
        again = " A stopped job stays stopped: launch a new one." if state == "stopped" else ""
        typer.echo(f"Nothing to resume: the launch of {job} was not cut short.{again}")
    _resume(campaign, job)


@app.command()
def stop(job: str, lake: LakeOption = None) -> None:
    """Ask nothing more, and collect what has been answered."""
    campaign = _campaign(lake)
    _report(campaign, campaign.stop(job))


@app.command()
def raise_budget(
    job: str,
    budget: Annotated[str, typer.Argument(metavar="AMOUNT", help="The most that it may cost in all.")],
    lake: LakeOption = None,
) -> None:
    """Let a job spend more. One that ran out of money goes on with its open items."""
    campaign = _campaign(lake)
    _report(campaign, campaign.raise_budget(job, budget))


@app.command()
def exclude(job: str, worker: str, lake: LakeOption = None) -> None:
    """Stop counting a worker's answers. Their questions are asked again, within the budget."""
    campaign = _campaign(lake)
    campaign.exclude(job, worker)
    _report(campaign, campaign.collect(job).status)


@app.command()
def results(
    job: str,
    aggregation: Annotated[str | None, typer.Option(help="Judge the answers by another aggregator.")] = None,
    out: OutOption = None,
    lake: LakeOption = None,
) -> None:
    """Each item's outcome and label."""
    campaign = _campaign(lake)
    show_table(campaign.results(job, aggregation), out, campaign.lake)


@app.command()
def workers(job: str, out: OutOption = None, lake: LakeOption = None) -> None:
    """Each worker's answers, golden tasks and pay owed."""
    campaign = _campaign(lake)
    show_table(campaign.workers(job), out, campaign.lake)


@app.command()
def audits(dataset: str, out: OutOption = None, lake: LakeOption = None) -> None:
    """The history of a dataset's audited accuracy."""
    campaign = _campaign(lake)
    show_table(campaign.audits(dataset), out, campaign.lake)


@app.command()
def accept_ledger(
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False, lake: LakeOption = None
) -> None:
    """Go on after the ledger was lost or put back from an older backup, without the answers that it lacks."""
    from crowd_pipeline.lake import Lake
    from crowd_pipeline.lake.ledger import receipts

    opened = Lake.open(lake)
    if not (losses := receipts.ledger_losses(opened)):
        typer.echo("The ledger has everything that the lake has had from it. Nothing was changed.")
        return
    typer.echo(f"The ledger lacks {losses}. Published results and the files in jobs/ will stay.")
    if not yes:
        typer.confirm("Leave those answers out of every later result?", abort=True)
    receipts.accept_ledger(opened)
    typer.echo("The lake now goes by this ledger. Next: crowd-pipeline run DATASET")


def _campaign(lake: str | None) -> "Campaign":
    from crowd_pipeline.campaign import Campaign

    return Campaign(lake)


def _resume(campaign: "Campaign", job: str) -> None:
    from crowd_pipeline.cli.terminal import progress_bars

    with progress_bars() as progress:
        status = campaign.resume(job, progress)
    _report(campaign, status)


def _report(campaign: "Campaign", status: "Status") -> None:
    from crowd_pipeline.cli.jobs.job_text import next_steps, status_text

    typer.echo(f"{status_text(status)}\n{next_steps(campaign, status)}")
