"""`crowd-pipeline history`, `diff` and `rollback`: a dataset's results over time."""

from typing import Annotated

import typer

from crowd_pipeline.cli import options as shared
from crowd_pipeline.cli.arguments import RESULT_NAMES, DatasetArgument, NoiseModelOption, check_order
from crowd_pipeline.cli.listings import OutOption, show_table
from crowd_pipeline.cli.runs.summary import change_sentence
from crowd_pipeline.cli.terminal import plain, show
from crowd_pipeline.errors import count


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
        str | None,
        typer.Argument(metavar="[A]", help=f"A result: {RESULT_NAMES}. Default: the last but one."),
    ] = None,
    after: Annotated[str | None, typer.Argument(metavar="[B]", help="Another. Default: the latest.")] = None,
    noise_model: NoiseModelOption = "observed",
    out: OutOption = None,
    lake: shared.LakeOption = None,
) -> None:
    """Show which labels differ between two results."""
    from crowd_pipeline.lake import diff_results

    check_order(lake, dataset, before)
    found = diff_results(lake, dataset, before, after, noise_model)
    direction = ["From the earlier result to the later:"] * (found.after.time < found.before.time)
    items = f"{found.items_added:,} added, {found.items_removed:,} removed"
    show(
        [
            ("Results", f"{found.before.id} to {found.after.id}"),
            ("Labels", f"{count(len(found.labels), 'differs', 'differ')} ({found.share:.1%})"),
            *[("Items", items)] * bool(found.items_added or found.items_removed),
            *[("Why", " ".join([*direction, *found.causes]))] * bool(found.causes),
        ]
    )
    if out or len(found.labels):
        show_table(found.labels, out, lake)


def rollback(
    dataset: DatasetArgument,
    result: Annotated[str, typer.Argument(help=f"An earlier result: {RESULT_NAMES}.")],
    noise_model: NoiseModelOption = "observed",
    lake: shared.LakeOption = None,
) -> None:
    """Publish an earlier result again. It stands until the dataset's inputs change."""
    from crowd_pipeline.lake.datasets.dataset import scan_lake
    from crowd_pipeline.lake.results import history
    from crowd_pipeline.lake.results.changes import file_causes

    check_order(lake, dataset, result)
    restored = history.rollback(lake, dataset, result, noise_model)
    changes = restored.summary["changes"]
    since = {cause.what for cause in file_causes(restored, scan_lake(restored.lake, dataset))}
    old_bans = "These labels were made under other bans, so they may use a banned worker's votes."
    show(
        [
            ("Published", restored.id),
            *([("Changes", change_sentence(changes))] if changes else []),
            ("Note", restored.rollback_note or ""),
            *[("Note", old_bans)] * ("bans" in since),
        ]
    )
