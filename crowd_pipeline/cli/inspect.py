"""`crowd-pipeline inspect`: how files of votes would be read."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from crowd_pipeline.cli import options as shared
from crowd_pipeline.cli.runs.summary import hint_for, input_lines
from crowd_pipeline.cli.terminal import plain, show
from crowd_pipeline.errors import count, some

if TYPE_CHECKING:
    import pandas as pd

    from crowd_pipeline.ingest import Export, Reading
    from crowd_pipeline.lake import Inputs

_FIRST_VOTES = 5


@shared.with_reading_options
def inspect(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Files of votes, or a dataset.")],
    kind: shared.KindOption = None,
    lake: shared.LakeOption = None,
    *,
    reading: "Reading",
) -> None:
    """Show how files of votes would be read. Nothing is stored."""
    from crowd_pipeline.lake import Lake
    from crowd_pipeline.lake.importing.sources import open_source
    from crowd_pipeline.settings import parse_settings

    with shared.suggesting("inspect", *files, among_several=len(files) > 1, kind=kind):
        inputs = open_source(Lake.open(lake), files[0], reading, more=files[1:])
        inputs = inputs.under(parse_settings(inputs.settings, {"kind": kind} if kind else None))
        joined = inputs.joined
    for file in inputs.dataset.of("annotations"):
        typer.secho(plain(file.title), bold=True)
        for number, export in enumerate(inputs.exports(file).values()):
            if number:
                typer.echo()
            show(_layout_lines(export))
    typer.secho("Votes", bold=True)
    notes = [("Note", note) for note in joined.facts["warnings"]]
    show(
        [
            *_count_lines(joined.votes, inputs.kinds),
            *input_lines(joined.facts),
            *_first_lines(joined.votes),
            *_hint_lines(inputs),
            *notes,
        ]
    )


def _layout_lines(export: "Export") -> Iterator[tuple[str, str]]:
    yield "Format", export.format
    if export.question:
        yield "Question", export.question
    yield "Kind", export.kind
    yield "Item", export.item_key
    for role in dict.fromkeys(export.roles.values()):
        if role != "item":
            yield role.capitalize(), some((name for name, own in export.roles.items() if own == role), 12)
    if export.anonymous:
        yield "Worker", "no column names the workers"
    if export.features is not None:
        yield "Features", some(export.features.columns.drop("item"), 12)
    if len(export.gold):
        yield "Gold", count(len(export.gold), "label")


def _hint_lines(inputs: "Inputs") -> Iterator[tuple[str, str]]:
    from crowd_pipeline.kinds import kind_named
    from crowd_pipeline.pipeline.questions.recognition import class_hint

    for name, question in inputs.questions.items():
        is_open = kind_named(question.kind).is_staged and not inputs.settings.kind_of(name)
        if is_open and (hint := class_hint(question)):
            yield "Hint", hint_for(name, hint)


def _count_lines(votes: "pd.DataFrame", kinds: dict[str, str]) -> Iterator[tuple[str, str]]:
    from crowd_pipeline.kinds import kind_named
    from crowd_pipeline.pipeline.questions.roots import are_staged

    classes = votes["label"].value_counts()
    units = {kind_named(kind).unit for kind in kinds.values()}
    items = count(votes["item"].nunique(), units.pop() if len(units) == 1 else "item")
    workers = count(votes["worker"].nunique(), "worker")
    if not are_staged(kinds):
        yield "Data", f"{items}, {count(len(votes), 'vote')}, {workers}"
        return
    yield (
        "Data",
        f"{items}, {count(len(votes), 'vote')}, {workers}, {count(len(classes), 'class', 'classes')}",
    )
    commonest = [f"{some([label])} {size:,}" for label, size in classes.head(12).items()]
    yield "Classes", ", ".join([*commonest, "..."] if len(classes) > 12 else commonest)


def _first_lines(votes: "pd.DataFrame") -> Iterator[tuple[str, str]]:
    for number, (_, vote) in enumerate(votes.head(_FIRST_VOTES).iterrows()):
        cells = (f"{role} {some([vote[role]])}" for role in ("item", "worker", "label"))
        yield "" if number else "First", ", ".join(cells)
