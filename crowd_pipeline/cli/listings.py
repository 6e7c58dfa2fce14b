"""Tables that a command prints, or writes to a file."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowd_pipeline.errors import count

if TYPE_CHECKING:
    import pandas as pd

OutOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write all rows to a .csv, .parquet or .xlsx file.")
]


def show_table(table: "pd.DataFrame", out: Path | None, lake: str | None) -> None:
    from crowd_pipeline.cli.job_text import table_text
    from crowd_pipeline.cli.outputs import check_outputs
    from crowd_pipeline.ingest import write_table
    from crowd_pipeline.lake import Lake

    if out:
        check_outputs([out], Lake.open(lake))
        write_table(table, out)
        typer.echo(f"Wrote {count(len(table), 'row')} to {out}")
    else:
        typer.echo(table_text(table) if len(table) else "There are none yet.")
