"""`crowd-pipeline ui`: Dagster's UI and daemon on a lake, with the quality reports beside them."""

import os
import signal
import socket
from contextlib import suppress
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
    from crowd_pipeline.defs.own_instance.history import quick_history
    from crowd_pipeline.defs.own_instance.instance import open_instance
    from crowd_pipeline.defs.own_instance.webserver import serve
    from crowd_pipeline.lake import Lake
    from crowd_pipeline.lake.storage.layout import DAGSTER_HOME, LAKE

    opened = Lake.open(lake)
    try:
        listener = socket.create_server((_HOST, port))
    except OSError:
        raise InputError(f"Port {port} is in use. Choose another with --port.") from None
    with listener:
        # A history that cannot be read gets one message here, rather than tracebacks from the processes.
        with quick_history(opened.dagster_home), open_instance(opened) as instance:
            instance.get_runs(limit=1)
            instance.get_asset_keys(limit=1)
            instance.all_instigator_state()
        os.environ[LAKE] = opened.url
        os.environ[DAGSTER_HOME] = os.environ["DAGSTER_HOME"] = str(opened.dagster_home)
        # Set before Dagster starts, which would otherwise ignore SIGINT if this is a background job.
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, signal.default_int_handler)
        typer.echo(
            f"Dagster is starting at http://{_HOST}:{port}, on the lake {opened.url}. Ctrl+C stops it."
        )
        with suppress(KeyboardInterrupt), open_instance(opened) as instance:
            # The defaults of `dagster-webserver`. Without a pool, each query would connect to Postgres anew.
            instance.optimize_for_webserver(statement_timeout=15_000, pool_recycle=3600, max_overflow=20)
            serve(opened, instance, listener)
