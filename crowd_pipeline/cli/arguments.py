"""The arguments that name a dataset of the lake, or one of its results."""

from typing import Annotated

import typer

from crowd_pipeline.errors import InputError

RESULT_NAMES = "its number in `history`, its id or the start of that, or a day or time"

DatasetArgument = Annotated[str, typer.Argument(help="A dataset of the lake.")]
NoiseModelOption = Annotated[str, typer.Option(help="observed, or a simulated crowd: gaussian or bias.")]
AsOfOption = Annotated[
    str | None,
    typer.Option(metavar="RESULT", help=f"An earlier result: {RESULT_NAMES}. Default: the latest."),
]


def check_order(lake: str | None, dataset: str, second: object) -> None:
    """Refuse a command whose first argument is no dataset, and whose second is one."""
    from crowd_pipeline.lake import Lake, dataset_names

    names = dataset_names(Lake.open(lake))
    if second is not None and dataset not in names and str(second) in names:
        raise InputError(f"The dataset comes first. Swap the two arguments: {second} {dataset}")
