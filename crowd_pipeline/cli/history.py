"""`crowd-pipeline history`, `diff` and `rollback`: a dataset's results over time."""

from typing import Annotated

import typer

from crowd_pipeline.cli import options as shared
from crowd_pipeline.cli.batches import DatasetArgument
from crowd_pipeline.cli.listings import OutOption, show_table
from crowd_pipeline.cli.summary import change_sentence
from crowd_pipeline.cli.terminal import plain, show
from crowd_pipeline.errors import count

NoiseModelOption = Annotated[str, typer.Option(help="observed, or a simulated crowd: gaussian or bias.")]

_NAMES = "its number in `history`, its id, or a day or time"


def history(
    dataset: DatasetArgument,
    noise_model: NoiseModelOption = "observed",
    out: OutOption = None,
    lake: shared.LakeOption = None,
) -> None:
    """List a dataset's published results, and why each differs from the one before."""
    from crowd_pipeline.lake import list_results

    results = list_results(lake, dataset, noise_model)
    if out:
        show_table(results, out, lake)
        return
    for result in results.astype(object).where(results.notna(), None).to_dict("records"):
        facts = [count(result["items"], "item"), count(result["votes"], "vote")]
        if result["accuracy"] is not None:
            facts.append(f"accuracy {result['accuracy']:.1%}")
        if result["labels_differ"] is not None:
            facts.append(count(result["labels_differ"], "label differs", "labels differ"))
        when = result["time"].to_pydatetime().astimezone()
        typer.secho(f"{result['number']:>3}  {when:%Y-%m-%d %H:%M}  {result['id']}", bold=True)
        typer.echo(plain(f"     {', '.join(facts)}. {result['why']}".rstrip()))


def diff(
    dataset: DatasetArgument,
    before: Annotated[
        str | None, typer.Argument(metavar="[A]", help=f"A result: {_NAMES}. Default: the last but one.")
    ] = None,
    after: Annotated[str | None, typer.Argument(metavar="[B]", help="Another. Default: the latest.")] = None,
    noise_model: NoiseModelOption = "observed",
    out: OutOption = None,
    lake: shared.LakeOption = None,
) -> None:
    """Show which labels differ between two results."""
    from crowd_pipeline.lake import diff_results

    found = diff_results(lake, dataset, before, after, noise_model)
    items = f"{found.items_added:,} added, {found.items_removed:,} removed"
    show(
        [
            ("Results", f"{found.before.id} to {found.after.id}"),
            ("Labels", f"{count(len(found.labels), 'differs', 'differ')} ({found.share:.1%})"),
            *[("Items", items)] * bool(found.items_added or found.items_removed),
            *[("Why", " ".join(found.causes))] * bool(found.causes),
        ]
    )
    if out or len(found.labels):
        show_table(found.labels, out, lake)


def rollback(
    dataset: DatasetArgument,
    result: Annotated[str, typer.Argument(help=f"An earlier result: {_NAMES}.")],
    noise_model: NoiseModelOption = "observed",
    lake: shared.LakeOption = None,
) -> None:
    """Publish an earlier result again. It stands until the dataset's inputs change."""
    from crowd_pipeline.lake.results import history

    restored = history.rollback(lake, dataset, result, noise_model)
    changes = restored.summary["changes"]
    show(
        [
            ("Published", restored.id),
            *([("Changes", change_sentence(changes))] if changes else []),
            ("Note", restored.rollback_note or ""),
        ]
    )
