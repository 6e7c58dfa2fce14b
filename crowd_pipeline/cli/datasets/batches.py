"""`crowd-pipeline add` and `withdraw`: a dataset grows and shrinks batch by batch."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from crowd_pipeline.cli import options as shared
from crowd_pipeline.cli.arguments import DatasetArgument, check_order
from crowd_pipeline.cli.runs.summary import input_lines
from crowd_pipeline.cli.terminal import plain, progress_bars, show
from crowd_pipeline.errors import InputError

if TYPE_CHECKING:
    from crowd_pipeline.ingest import Reading
    from crowd_pipeline.lake.datasets.dataset import Role


@shared.with_reading_options
def add(
    dataset: DatasetArgument,
    file: Annotated[Path, typer.Argument(help="The file to add.")],
    kind: Annotated[
        Literal["votes", "gold", "features", "truth", "classes"] | None,
        typer.Option(
            "--as", help="What the file holds. Default: votes, or what the file that it replaces held."
        ),
    ] = None,
    replaces: Annotated[
        str | None, typer.Option(metavar="FILE", help="An earlier file to stop using.")
    ] = None,
    lake: shared.LakeOption = None,
    *,
    reading: "Reading",
) -> None:
    """Add a batch to a dataset. The same file again changes nothing.

    New content at a known path replaces the old only if it holds most of the old rows.
    """
    from crowd_pipeline.lake import Lake, revising
    from crowd_pipeline.lake.datasets.dataset import role_of, unknown_dataset

    check_order(lake, dataset, file)
    with (
        shared.suggesting("add", dataset, file, replaces=replaces, lake=lake),
        progress_bars() as progress,
        revising(Lake.open(lake), dataset) as revision,
    ):
        if revision.is_new:
            raise InputError(
                f"{unknown_dataset(revision.lake, dataset)} "
                f"To start it: `crowd-pipeline run {file} --name {dataset}`."
            )
        old = revision.find(replaces) if replaces else None
        role: Role = "annotations" if kind == "votes" else kind or role_of(old or "") or "annotations"
        if old and role_of(old) != role:
            raise InputError(
                f"{replaces} holds {role_of(old)}, so a file of {kind} cannot replace it. Leave out --as."
            )
        revision.add(file, role, reading, replaces=old, revive=True, as_batch=True)
        revision.commit(progress=progress)
    if revision.dataset.fingerprint == revision.before.fingerprint:
        why = " ".join(revision.notes) or f"{dataset} already has {file.name}."
        typer.echo(plain(f"{why} Nothing changed."))
        return
    typer.echo(plain(" ".join(revision.notes) or f"Updated the images of {file.name}."))
    inputs = revision.inputs
    facts = inputs.joined.facts if inputs.dataset.of("annotations") else {}
    of_gold = dict.fromkeys(note for name in inputs.kinds for note in inputs.gold_batches_of(name)[1])
    warnings = [*facts.get("warnings", ()), *of_gold, *inputs.feature_warnings]
    notes = [("Note", warning) for warning in warnings]
    show([*(input_lines(facts) if facts else ()), *notes, ("Next", f"crowd-pipeline run {dataset}")])


def withdraw(
    dataset: DatasetArgument,
    file: Annotated[
        str, typer.Argument(help="The file's name or path when it was added, or its name in the lake.")
    ],
    lake: shared.LakeOption = None,
) -> None:
    """Stop using a batch. It stays in the lake, and `add` takes it back."""
    from crowd_pipeline.lake import Lake, revising
    from crowd_pipeline.lake.datasets.dataset import unknown_dataset

    check_order(lake, dataset, file)
    with revising(Lake.open(lake), dataset) as revision:
        if revision.is_new:
            raise unknown_dataset(revision.lake, dataset)
        revision.withdraw(revision.find(file))
        if revision.before.of("annotations") and not revision.dataset.of("annotations"):
            raise InputError(
                f"{file} holds the only votes of {dataset}. Put others in their place with "
                f"`crowd-pipeline add {dataset} FILE --replaces {file}`."
            )
        # Unchecked: this is how a dataset with several broken files is fixed, one at a time.
        revision.commit(check=False)
    typer.echo(plain(" ".join(revision.notes)))
    show([("Next", f"crowd-pipeline run {dataset}")])
