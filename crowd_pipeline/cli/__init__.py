"""The `crowd-pipeline` command. Each command imports what it needs when it runs, so `--help` is quick."""

import atexit
import gc
import io
import sys

import typer

from crowd_pipeline.cli.datasets import workers
from crowd_pipeline.cli.datasets.batches import add, withdraw
from crowd_pipeline.cli.datasets.export import export
from crowd_pipeline.cli.datasets.history import diff, history, rollback
from crowd_pipeline.cli.datasets.housekeeping import prune, remove, rename
from crowd_pipeline.cli.datasets.predict import predict
from crowd_pipeline.cli.desk import desk
from crowd_pipeline.cli.inspect import inspect
from crowd_pipeline.cli.jobs import job
from crowd_pipeline.cli.jobs.replay import replay
from crowd_pipeline.cli.runs.last_run import LastRun
from crowd_pipeline.cli.runs.run import demo, run
from crowd_pipeline.cli.settings import settings
from crowd_pipeline.cli.study import study
from crowd_pipeline.cli.terminal import plain, show_run
from crowd_pipeline.cli.ui import ui
from crowd_pipeline.errors import CrowdPipelineError

app = typer.Typer(
    help="Turn noisy crowdsourced votes into corrected labels.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (run, inspect, predict, export, add, withdraw, history, diff, rollback):
    app.command()(command)
app.add_typer(workers.app, name="workers")
for command in (rename, remove, prune, settings, demo, ui):
    app.command()(command)
app.add_typer(job.app, name="job")
app.command()(replay)
app.command()(desk)
app.command()(study)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. What the user can fix is shown as one message, with exit status 1."""
    if arguments is None:
        # Dagster and torch load a million lasting objects. Searching them for garbage, as they come and at
        # exit, would take a fifth of a small run.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        if isinstance(sys.stdout, io.TextIOWrapper):  # A pipe on Windows lacks most of the world's letters.
            sys.stdout.reconfigure(errors="backslashreplace")
    words = sys.argv[1:] if arguments is None else arguments
    last_run = LastRun(words)
    if words[:1] == ["run"] and (known := last_run.recall()):
        show_run(*known)
        sys.exit(0)
    try:
        app(arguments, prog_name="crowd-pipeline", obj=last_run)
    except CrowdPipelineError as error:
        _fail(error)
    except Exception as error:
        from crowd_pipeline.lake.storage.file_io import is_storage_fault, storage_error

        if not is_storage_fault(error):
            raise
        _fail(storage_error(error))


def _fail(error: CrowdPipelineError) -> None:
    typer.echo(f"Error: {plain(error)}", err=True)
    sys.exit(1)
