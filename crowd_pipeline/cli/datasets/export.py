"""`crowd-pipeline export`: write a published result as a training set."""

from pathlib import Path
from typing import Annotated

import typer

from crowd_pipeline.cli import options as shared
from crowd_pipeline.cli.arguments import AsOfOption, NoiseModelOption, check_order
from crowd_pipeline.cli.terminal import show
from crowd_pipeline.errors import count


def export(
    dataset: Annotated[str, typer.Argument(help="A dataset of the lake that has a published result.")],
    path: Annotated[
        str,
        typer.Argument(
            metavar="FILE",
            help="A .jsonl, .parquet, .csv or .xlsx file, or a folder for Hugging Face datasets.",
        ),
    ],
    soft: Annotated[bool, typer.Option("--soft", help="Add the probability of each class.")] = False,
    min_confidence: Annotated[
        float, typer.Option(metavar="P", help="Leave out the labels that are less sure than this.")
    ] = 0,
    split: Annotated[
        str | None,
        typer.Option(metavar="80,10,10", help="Shares of train, validation and test, or of train and test."),
    ] = None,
    as_of: AsOfOption = None,
    question: Annotated[str | None, typer.Option(help="The one question to export, of several.")] = None,
    noise_model: NoiseModelOption = "observed",
    lake: shared.LakeOption = None,
) -> None:
    """Write a training set: the items' own columns with their labels, and a card that describes them."""
    from crowd_pipeline.cli.outputs import check_outputs, refuse_taken
    from crowd_pipeline.export import export_labels
    from crowd_pipeline.lake import Lake

    check_order(lake, dataset, path)
    opened = Lake.open(lake)
    refuse_taken(Path(path), opened)
    if Path(path).is_file():
        check_outputs([Path(path)], opened)
    done = export_labels(
        dataset,
        path,
        soft,
        min_confidence,
        split,
        as_of=as_of,
        question=question,
        noise_model=noise_model,
        lake=opened,
    )
    splits = ", ".join(f"{size:,} {name}" for name, size in done.splits.items())
    left_out = ", ".join(f"{size:,} {reason}" for reason, size in done.left_out.items())
    show(
        [
            ("Rows", count(done.rows) + f" ({splits})" * bool(splits)),
            *[("Left out", left_out)] * bool(left_out),
            *(("Note", note) for note in done.notes),
            ("Output", str(done.path)),
            ("Card", str(done.card)),
        ]
    )
