"""Tables that a command prints, or writes to a file."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowd_pipeline.cli.terminal import show
from crowd_pipeline.errors import count

if TYPE_CHECKING:
    import pandas as pd

    from crowd_pipeline.lake.storage.layout import LakeLike

OutOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write all rows to a .csv, .parquet or .xlsx file.")
]


def show_table(table: "pd.DataFrame", out: Path | None, lake: "LakeLike") -> None:
    from crowd_pipeline.cli.jobs.job_text import table_text
    from crowd_pipeline.cli.outputs import check_outputs, write_output
    from crowd_pipeline.lake import Lake

    if out:
        opened = Lake.open(lake)
        check_outputs([out], opened)
        _, *notes = write_output(table, out, opened)
        show(notes)
        typer.echo(f"Wrote {count(len(table), 'row')} to {out}")
    else:
        typer.echo(table_text(table) if len(table) else "There are none yet.")
