"""`crowd-pipeline job launch` and `job import`."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from crowd_pipeline.cli.options import LakeOption, LevelsOption
from crowd_pipeline.errors import InputError, count


def _in(panel: str, text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, show_default=False, **more)


def launch(
    context: typer.Context,
    kind: Annotated[str, typer.Argument(help="label, filter, relabel or audit.")],
    dataset: str,
    platform: Annotated[
        str | None, typer.Option(help="desk (the default), model, label-studio, files or replay.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The job's name. Default: DATASET-KIND-NUMBER.")] = None,
    guidelines: Annotated[str | None, typer.Option(metavar="TEXT", help="What workers are told.")] = None,
    question: Annotated[str | None, typer.Option(help="yes-no (the default) or choice.")] = None,
    answer_kind: Annotated[
        str | None, typer.Option(help="class, rating, tags or pair. Default: the dataset's kind.")
    ] = None,
    levels: LevelsOption = None,
    recorded: Annotated[
        Path | None, typer.Option(help="The votes that the platform replay answers from.")
    ] = None,
    label: Annotated[str | None, _in("Items", "Only those that now have this label.", "--class")] = None,
    after: Annotated[
        str | None, _in("Items", "Only those that this filter or label job did not settle.", metavar="JOB")
    ] = None,
    rest_of: Annotated[str | None, _in("Items", "Only those that this job left open.", metavar="JOB")] = None,
    review: Annotated[bool, _in("Items", "Those of the review queue, in its order.", "--review")] = False,
    sampling: Annotated[
        str | None, _in("Items", "random (the default), clusters, topics or least-sure.")
    ] = None,
    size: Annotated[int | None, _in("Items", "How many. Default: all.")] = None,
    seed: Annotated[int | None, _in("Items", "Seed of the sample.")] = None,
    reward: Annotated[str | None, _in("Answers", "The price of one answer.", metavar="AMOUNT")] = None,
    budget: Annotated[str | None, _in("Answers", "The most that the job may cost.", metavar="AMOUNT")] = None,
    total_budget: Annotated[
        str | None, _in("Answers", "The most for all the dataset's jobs, later ones too.", metavar="AMOUNT")
    ] = None,
    answers: Annotated[
        int | None, _in("Answers", "A fixed number for each item. Default: 3; audits 5; models 1.")
    ] = None,
    rules: Annotated[str | None, _in("Answers", "Consensus rules, such as '[3,3],[4,3]'.")] = None,
    assignment: Annotated[
        str | None, _in("Answers", "plan or sequential: as many as the prior needs.")
    ] = None,
    threshold: Annotated[
        float | None, _in("Answers", "The confidence that settles an item. Default: 0.9.")
    ] = None,
    max_answers: Annotated[
        int | None, _in("Answers", "The most under plan and sequential. Default: 7.")
    ] = None,
    aggregation: Annotated[
        str | None, _in("Answers", "majority, weighted or bayesian (the default).")
    ] = None,
    worker_quality: Annotated[
        float | None, _in("Workers", "Their accuracy until tested. Default: 0.8.")
    ] = None,
    hire: Annotated[
        list[str] | None,
        _in("Workers", "One to choose from. May be repeated.", metavar="NAME=PRICE[@QUALITY]"),
    ] = None,
    blocked: Annotated[
        list[str] | None, _in("Workers", "One to keep out. May be repeated.", "--block")
    ] = None,
    qualification: Annotated[int | None, _in("Workers", "Golden tasks to pass before the job.")] = None,
    hidden_share: Annotated[float | None, _in("Workers", "Share of hidden golden tasks in the job.")] = None,
    pass_mark: Annotated[
        float | None, _in("Workers", "Share of golden tasks to get right. Default: 0.7.")
    ] = None,
    model: Annotated[str | None, _in("Model", "Its name at OPENAI_BASE_URL.", metavar="NAME")] = None,
    input_price: Annotated[str | None, _in("Model", "Of a million tokens sent.", metavar="AMOUNT")] = None,
    output_price: Annotated[
        str | None, _in("Model", "Of a million tokens written.", metavar="AMOUNT")
    ] = None,
    max_tokens: Annotated[
        int | None, _in("Model", "The most for one answer. A reasoning model needs a few thousand.")
    ] = None,
    concurrency: Annotated[int | None, _in("Model", "The most requests at once. Default: 8.")] = None,
    questions_per_worker: Annotated[int | None, _in("Desk", "A worker is done after this many.")] = None,
    completion_code: Annotated[str | None, _in("Desk", "Shown to a worker who is done.")] = None,
    screened_out_code: Annotated[str | None, _in("Desk", "Shown to one who fails the test.")] = None,
    no_work_code: Annotated[str | None, _in("Desk", "Shown to one who finds no question free.")] = None,
    minutes: Annotated[
        float | None, _in("Desk", "How long a question is kept for someone. Default: 10.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan and its cost, and stop.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Launch without asking.")] = False,
    lake: LakeOption = None,
) -> None:
    """Show what a job would ask and its largest cost, then launch it."""
    from crowd_pipeline.campaign import Campaign, JobSpec
    from crowd_pipeline.campaign.follow_ups import plan_the_rest
    from crowd_pipeline.cli.jobs.job_text import next_steps, plan_text, status_text
    from crowd_pipeline.cli.terminal import progress_bars
    from crowd_pipeline.ingest import read_export

    given = {
        key: value
        for key, value in context.params.items()
        if key in JobSpec.model_fields and value is not None
    }
    spec = JobSpec(**given, workers=[_hire(text) for text in hire or ()])
    votes = read_export(recorded).votes.drop(columns="row") if recorded else None
    campaign = Campaign(lake)
    with progress_bars() as progress:
        if rest_of:
            plan = plan_the_rest(campaign, rest_of, spec, progress)
        else:
            plan = campaign.plan(spec, progress=progress)
    typer.echo(plan_text(plan))
    if dry_run:
        return
    if not (yes or plan.repeats):
        action = f"Send the items to {plan.terms.endpoint}" if spec.model else "Launch it"
        cost = f", for at most {plan.largest_cost:,}" if plan.largest_cost else ""
        typer.confirm(f"{action}{cost}?", abort=True)
    with progress_bars() as progress:
        status = campaign.launch(plan, votes, progress)
    typer.echo(f"{status_text(status)}\n{next_steps(campaign, status)}")


def import_(
    dataset: str,
    file: Annotated[
        Path | None, typer.Argument(help="A table of item, text or image, and any label and confidence.")
    ] = None,
    classes: Annotated[
        str | None,
        typer.Option(
            metavar="FILE|A,B,...",
            help="The classes: a file, which may describe them, or their names. Unlabelled items need them.",
        ),
    ] = None,
    answer_kind: Annotated[
        str,
        typer.Option(
            help="For unlabelled items: class, rating or tags, of which --classes lists the options; or pair."
        ),
    ] = "class",
    query: Annotated[
        str | None, typer.Option(metavar="SELECT", help="Take the table from a database.")
    ] = None,
    database: Annotated[
        str | None, typer.Option(metavar="URL", envvar="CROWD_PIPELINE_DATABASE", help="Its SQLAlchemy URL.")
    ] = None,
    lake: LakeOption = None,
) -> None:
    """Make a dataset of items, with or without labels, from a file or a read-only query."""
    from crowd_pipeline.campaign import import_items, import_prelabels, query_prelabels, read_prelabels
    from crowd_pipeline.campaign.answer_kinds import answer_kind_named
    from crowd_pipeline.cli.terminal import progress_bars
    from crowd_pipeline.lake import Lake
    from crowd_pipeline.lake.datasets.media import beside

    listed = _classes(classes) if classes else None
    takes_prelabels = "filter" in answer_kind_named(answer_kind).jobs
    need_labels = takes_prelabels and not classes
    if file and not query:
        prelabels, source = read_prelabels(file, need_labels=need_labels), f"prelabels in {file.resolve()}"
    elif query and database and not file:
        prelabels, source = (
            query_prelabels(database, query, need_labels=need_labels),
            "prelabels from a query",
        )
    else:
        raise InputError("Give a FILE, or else --query with --database.")

    find = beside(file or Path())

    def read_image(path: str) -> bytes:
        return find(path.strip()).read_bytes()

    opened = Lake.open(lake)
    if not takes_prelabels or not prelabels["label"].count():
        import_items(opened, dataset, prelabels, listed or (), source, read_image, kind=answer_kind)
        typer.echo(f"{dataset}: {count(len(prelabels), 'item')} to label.")
        typer.echo(f"Next: crowd-pipeline job launch label {dataset}")
        return
    with progress_bars() as progress:
        summary = import_prelabels(opened, dataset, prelabels, source, progress, read_image, listed).summary
    in_classes = count(len(summary["classes"]), "class", "classes")
    typer.echo(f"{dataset}: {count(summary['items'], 'item')} in {in_classes}.")
    typer.echo(f"Next: crowd-pipeline job launch filter {dataset}")


def _classes(text: str) -> Path | list[str]:
    if "," not in text or os.path.exists(text):  # noqa: PTH110  `Path.exists` raises for a long name.
        return Path(text)
    return [name.strip() for name in text.split(",") if name.strip()]


def _hire(text: str) -> dict[str, str | None]:
    name, equals, terms = text.rpartition("=")
    if not equals:
        raise InputError(
            f"--hire takes NAME=PRICE or NAME=PRICE@QUALITY, as in w1=0.05@0.9, and was given {text!r}."
        )
    price, _, quality = terms.partition("@")
    return {"name": name, "price": price, "quality": quality or None}
