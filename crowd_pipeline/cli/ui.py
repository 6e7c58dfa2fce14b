"""`crowd-pipeline ui`: Dagster's UI and daemon on a lake, with the quality reports beside them."""

import os
import signal
import socket
import subprocess
import sys
from typing import Annotated

import typer

from crowd_pipeline.cli.options import LakeOption
from crowd_pipeline.errors import InputError

_HOST = "127.0.0.1"  # Dagster's UI has no login.


def ui(
    port: Annotated[
        int, typer.Option(min=1, max=65535, help="The port of the UI, on this machine only.")
    ] = 3000,
    lake: LakeOption = None,
) -> None:
    """Start Dagster's UI, with the sensors and the nightly schedule."""
    from crowd_pipeline.defs.instance import open_instance
    from crowd_pipeline.defs.report_server import REPORTS_URL, serve_reports
    from crowd_pipeline.lake import Lake
    from crowd_pipeline.lake.layout import LAKE

    opened = Lake.open(lake)
    try:
        socket.create_server((_HOST, port)).close()
    except OSError:
        raise InputError(f"Port {port} is in use. Choose another with --port.") from None
    open_instance(opened).dispose()
    command = [
        "dagster",
        "dev",
        "--module-name",
        "crowd_pipeline.definitions",
        "--host",
        _HOST,
        "--port",
        str(port),
    ]
    with serve_reports(opened, _HOST, avoid=port) as reports:
        settings = {LAKE: opened.url, "DAGSTER_HOME": str(opened.dagster_home)}
        typer.echo(
            f"Dagster is starting at http://{_HOST}:{port}, on the lake at {opened.url}. Ctrl+C stops it."
        )
        dagster = subprocess.Popen(
            [sys.executable, "-m", *command], env={REPORTS_URL: reports} | os.environ | settings
        )
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, lambda number, frame: dagster.send_signal(signal.SIGINT))
        raise typer.Exit(dagster.wait())
