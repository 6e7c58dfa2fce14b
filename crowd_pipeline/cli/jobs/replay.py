"""`crowd-pipeline replay`: what a budget would have bought on recorded votes."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowd_pipeline.cli import options as shared
from crowd_pipeline.errors import InputError, count, some

if TYPE_CHECKING:
    from crowd_pipeline.ingest import Reading


@shared.with_reading_options
def replay(
    source: Annotated[
        str, typer.Argument(help="A file of votes, a dataset folder, or a dataset of the lake.")
    ],
    budget: Annotated[
        float,
        typer.Option(
            metavar="SHARE", help="The share of the votes to buy, such as 0.4. With models, of the people's."
        ),
    ],
    expert_budget: Annotated[
        float,
        typer.Option(
            metavar="SHARE", help="The share of the items for an expert, who answers from the truth."
        ),
    ] = 0,
    choose_workers: Annotated[
        bool,
        typer.Option("--choose-workers", help="Buy from the best workers so far, not from whoever comes."),
    ] = False,
    models: Annotated[
        str | None, typer.Option(metavar="GLOB,...", help="The workers that are models. They label first.")
    ] = None,
    model_price: Annotated[float, typer.Option(help="Of one answer from a model.")] = 0.001,
    person_price: Annotated[float, typer.Option(help="Of one answer from a person.")] = 0.05,
    expert_price: Annotated[float, typer.Option(help="Of one label from the expert.")] = 0.5,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Accuracy against cost, as .svg. It needs truth.")
    ] = None,
    truth: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For the expert and for scoring.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="The seed of every random choice.")] = None,
    settings: shared.SetOption = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The labels, as .csv, .parquet or .xlsx.")
    ] = None,
    lake: shared.LakeOption = None,
    *,
    reading: "Reading",
) -> None:
    """Show what a budget would have bought on recorded votes. The lake is not changed."""
    from crowd_pipeline import ingest
    from crowd_pipeline.cli.outputs import check_outputs, write_output
    from crowd_pipeline.cli.terminal import progress_bars, show
    from crowd_pipeline.evaluation.scoring import score
    from crowd_pipeline.lake import Build, Lake, ledger, open_source
    from crowd_pipeline.pipeline import correct_labels
    from crowd_pipeline.settings import parse_settings
    from crowd_pipeline.study import replay as replaying
    from crowd_pipeline.votes import is_model, tidy_gold

    opened = Lake.open(lake)
    check_outputs([out], opened, [Path(source), truth])
    inputs = open_source(opened, source, reading)
    inputs.require_classes("A replay")
    flags = {name: value for name, value in {"seed": seed, "models": models}.items() if value is not None}
    chosen = parse_settings(inputs.dataset.settings, shared.parse_pairs(settings), flags)
    if inputs.dataset.results is not None and ledger.position(opened.ledger_url, inputs.dataset.name):
        build = Build(opened, inputs, overrides=chosen)  # Joins the jobs' answers with the files.
        votes, gold = (build.make(name, {}).frame() for name in ("raw_crowd_labels", "gold_labels"))
    else:
        votes, gold = inputs.votes, tidy_gold(inputs.gold)
    if chosen.models and not is_model(votes["worker"], chosen.models).any():
        workers = some(votes["worker"].unique(), 20)
        raise InputError(f"No worker is called {some(chosen.models)}. The workers are {workers}.")
    right = inputs.truth
    if truth:
        right = ingest.agree_spellings(
            [votes], [ingest.read_gold(truth, reading.item)], inputs.classes
        ).labels[0]
    if plot:
        _check_plot(plot, has_truth=right is not None)
    with progress_bars() as progress:
        done = replaying.replay(
            votes,
            budget,
            expert_budget,
            features=inputs.features,
            gold=gold,
            truth=right,
            choose_workers=choose_workers,
            prices=replaying.Prices(model_price, person_price, expert_price),
            settings=chosen,
            read_image=inputs.dataset.read_image,
            progress=progress,
        )
    if done.model_votes:
        typer.echo(f"The models gave {count(done.model_votes, 'vote')}. The rest are people's.")
    typer.echo(
        f"Bought {done.votes:,} of {count(done.recorded, 'vote')} ({done.votes / done.recorded:.1%}), "
        f"and expert labels for {done.expert_labels:,} of {count(len(done.labels), 'item')}."
    )
    if unvoted := int((done.labels["votes"] == 0).sum()):
        typer.echo(f"Items left without a vote: {unvoted:,}.")
    for stage, cost, accuracy in done.steps.drop_duplicates("stage", keep="last").itertuples(index=False):
        typer.echo(f"{stage}: cost {cost:,.2f} so far" + ("" if right is None else f", {accuracy:.1%} right"))
    if right is None:
        summary = done.result.summary
        measured = f"{summary['estimated_accuracy']:.1%}" if summary["accuracy_measured"] else "not measured"
        basis = summary["accuracy_basis"]
        typer.echo(f"Accuracy: {basis if basis.lower().startswith(measured) else f'{measured}, {basis}'}")
    else:
        ours, baseline = (
            score(labels, right) for labels in (done.labels, correct_labels(votes, method="majority").labels)
        )
        typer.echo(
            f"Accuracy: {ours['accuracy']:.1%} on {count(ours['scored_items'], 'item')} with truth. "
            f"Majority vote on all the votes: {baseline['accuracy']:.1%}."
        )
    if plot:
        plot.write_text(done.chart().svg, encoding="utf-8")
        typer.echo(f"Wrote the plot to {plot}")
    if out:
        show(write_output(done.labels, out, opened)[1:])
        typer.echo(f"Wrote the labels to {out}")


def _check_plot(plot: Path, has_truth: bool) -> None:
    if plot.suffix.lower() != ".svg":
        raise InputError(f"The plot is an SVG picture. Give --plot {plot.stem}.svg")
    if not plot.parent.is_dir():
        raise InputError(f"There is no folder {plot.parent} for the plot. Make it, or give another.")
    if not has_truth:
        raise InputError("The plot shows the accuracy, which needs the truth. Give it with --truth FILE.")
