"""`crowd-pipeline predict`: label new items with a published result's model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowd_pipeline.cli import options as shared
from crowd_pipeline.cli.arguments import AsOfOption
from crowd_pipeline.cli.terminal import show
from crowd_pipeline.errors import count

if TYPE_CHECKING:
    from crowd_pipeline.ingest import Reading


@shared.with_reading_options
def predict(
    dataset: Annotated[str, typer.Argument(help="A dataset of the lake that has a published result.")],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The labels, as .csv, .jsonl, .parquet or .xlsx.")
    ],
    votes: Annotated[Path | None, typer.Option(metavar="FILE", help="The new items' votes.")] = None,
    features: Annotated[Path | None, typer.Option(metavar="FILE", help="The new items' features.")] = None,
    as_of: AsOfOption = None,
    lake: shared.LakeOption = None,
    *,
    reading: "Reading",
) -> None:
    """Label new items from their votes, features or both. Nothing is refitted or stored."""
    from crowd_pipeline import ingest
    from crowd_pipeline.cli.outputs import check_outputs, write_output
    from crowd_pipeline.ingest.items import join_features, read_new_items
    from crowd_pipeline.lake import Lake, find_result
    from crowd_pipeline.lake.datasets.media import beside

    opened = Lake.open(lake)
    check_outputs([out], opened, [votes, features])
    published = find_result(opened, dataset, as_of)
    model = published.result().model
    models = published.manifest.settings.get("models", ())
    with shared.suggesting("predict", dataset, votes=votes, features=features, out=out, lake=lake):
        export = None if votes is None else ingest.read_export(votes, reading, models=models)
    # Only without votes can the rows go without ids.
    columns = [] if votes else model.feature_columns
    tables = [
        export.features if export else None,
        read_new_items(features, columns, reading.item, reading.encoding) if features else None,
    ]
    find_image = beside(features or votes or out)
    result = model.predict(
        None if export is None else export.votes.drop(columns="row"),
        join_features([table for table in tables if table is not None]),
        read_image=lambda path: find_image(path).read_bytes(),
    )
    written = write_output(result.labels, out, opened)

    lines = [
        ("Model", f"{dataset}, as published on {published.time.astimezone():%Y-%m-%d %H:%M}"),
        ("Labels", f"{count(len(result.labels), 'item')}, from {count(result.summary['votes'], 'vote')}"),
    ]
    if export and len(export.set_aside):
        reasons = export.set_aside["reason"].value_counts().items()
        lines.append(("Set aside", ", ".join(f"{number:,} {reason}" for reason, number in reasons)))
    show([*lines, *(("Note", note) for note in (export.notes if export else ())), *written])
