"""`crowd-pipeline run`: import a source, correct its labels, and publish them."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowd_pipeline.cli import options as shared

if TYPE_CHECKING:
    from crowd_pipeline.ingest import Reading

_INPUTS, _OUTPUTS = "More inputs", "Outputs"


def _file(text: str, panel: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(help=text, metavar="FILE", rich_help_panel=panel)
    return option


@shared.with_reading_options
def run(
    context: typer.Context,
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE...", help="Files of votes, a dataset folder, or a dataset of the lake."
        ),
    ],
    features: Annotated[Path | None, _file("The items' numbers, text or image paths.", _INPUTS)] = None,
    gold: Annotated[
        Path | None, _file("Labels known to be right, or a filled review sheet.", _INPUTS)
    ] = None,
    truth: Annotated[
        Path | None, _file("Labels to score against. Nothing learns from them.", _INPUTS)
    ] = None,
    classes: Annotated[Path | None, _file("The classes. Any other label is set aside.", _INPUTS)] = None,
    name: Annotated[str | None, typer.Option(help="The dataset's name. Default: the source's.")] = None,
    noise_model: Annotated[
        str | None, typer.Option(help="observed, or a crowd simulated from the truth: gaussian or bias.")
    ] = None,
    kind: shared.KindOption = None,
    levels: shared.LevelsOption = None,
    method: Annotated[
        str | None,
        typer.Option(
            help="auto, slnc, majority, weighted, bayesian, dawid-skene, ebcc, pl, stc, dctnc or cenc."
        ),
    ] = None,
    models: Annotated[
        str | None,
        typer.Option(metavar="GLOB,...", help="The workers that are models, such as gpt*,claude*."),
    ] = None,
    seed: Annotated[int | None, typer.Option(help="The seed of every random choice.")] = None,
    settings: shared.SetOption = None,
    save: Annotated[bool, typer.Option("--save", help="Save these settings as the dataset's own.")] = False,
    accept: Annotated[
        bool, typer.Option("--accept", help="Publish even if max_changed_share or min_accuracy says not to.")
    ] = False,
    out: Annotated[Path | None, _file("The labels, as .csv, .parquet or .xlsx.", _OUTPUTS)] = None,
    issues: Annotated[
        Path | None, _file("Every given label, with the likeliest error first.", _OUTPUTS)
    ] = None,
    review: Annotated[
        Path | None, _file("An .xlsx sheet for an expert, to come back as --gold.", _OUTPUTS)
    ] = None,
    scores: Annotated[Path | None, _file("The ranking that pairs give.", _OUTPUTS)] = None,
    set_aside: Annotated[
        Path | None, _file("The rows that were not used, with the reasons.", _OUTPUTS)
    ] = None,
    lake: shared.LakeOption = None,
    *,
    reading: "Reading",
) -> None:
    """Correct a dataset's labels and publish them in the lake."""
    from crowd_pipeline.cli.runs.run_files import Outputs
    from crowd_pipeline.cli.runs.running import run_source
    from crowd_pipeline.lake import Lake

    patterns = None if models is None else [name.strip() for name in models.split(",") if name.strip()]
    given = {"method": method, "seed": seed, "models": patterns, "kind": kind, "levels": levels}
    chosen = {key: value for key, value in given.items() if value is not None}
    inputs = {"classes": classes, "features": features, "gold": gold, "truth": truth}
    others = {"name": name, "method": method, "models": models, "kind": kind, "levels": levels, "lake": lake}
    outputs = {"out": out, "issues": issues, "review": review}
    with shared.suggesting("run", *sources, among_several=len(sources) > 1, **inputs, **others, **outputs):
        run_source(
            Lake.open(lake),
            sources[0],
            name,
            more=sources[1:],
            files={"classes": classes, "features": features, "gold": gold, "truth": truth},
            reading=reading,
            noise_model=noise_model,
            overrides={**shared.parse_pairs(settings), **chosen},
            save=save,
            accept=accept,
            outputs=Outputs(out, review, set_aside, issues, scores),
            last_run=context.obj,
        )


def demo(lake: shared.LakeOption = None) -> None:
    """Correct three simulated workers' votes on scikit-learn's digits, under both noise models."""
    from sklearn.datasets import load_digits

    from crowd_pipeline.cli.runs.running import run_source
    from crowd_pipeline.lake import Lake, import_frames

    digits, opened = load_digits(as_frame=True), Lake.open(lake)
    items = [f"digit{number:04}" for number in range(len(digits.target))]
    features, truth = digits.data.assign(item=items), digits.target.to_frame("label").assign(item=items)
    dataset = import_frames(opened, "digits", source="scikit-learn's digits", features=features, truth=truth)
    for noise_model in ("gaussian", "bias"):
        run_source(opened, dataset.name, noise_model=noise_model, overrides={"crowd_size": 3}, save=True)
    typer.echo(
        "Next, look at these runs with `crowd-pipeline ui`, or try your own votes: `crowd-pipeline run FILE`."
    )
