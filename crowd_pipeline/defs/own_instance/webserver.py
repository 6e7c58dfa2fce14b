"""Dagster's UI and daemon, with the quality reports on the UI's own port.

A browser follows no link from a web page to a file, and a link to a second port dies when that port is taken.
`dagster dev` takes no further routes, so this starts the same three parts as it does.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from socket import socket
from tempfile import TemporaryDirectory

import dagster as dg
import uvicorn
from dagster._cli.proxy_server_manager import ProxyServerManager
from dagster._core.workspace.context import WorkspaceProcessContext
from dagster._core.workspace.load_target import ModuleTarget, WorkspaceFileTarget
from dagster_webserver.app import create_app_from_workspace_process_context
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.routing import Mount, Route

from crowd_pipeline.defs.metadata import REPORTS_PATH
from crowd_pipeline.defs.own_instance.instance import CODE_LOCATION
from crowd_pipeline.errors import CrowdPipelineError, InputError
from crowd_pipeline.lake import Lake, Partition
from crowd_pipeline.lake.results.published import report_path


def reports_route(lake: Lake) -> Mount:
    def report(request: Request) -> HTMLResponse:
        dataset, noise_model, key = request.path_params.values()
        try:
            page = report_path(lake, Partition(dataset, noise_model), key).read_bytes()
        except (InputError, OSError):
            raise HTTPException(404, "No such report. Only the latest result keeps its report.") from None
        # The page shows users' text, so it gets no scripts and none of the rights of Dagster's pages.
        return HTMLResponse(page, headers={"Content-Security-Policy": "sandbox"})

    # Under any other name, the request is from a foreign page that has pointed its domain here.
    local = Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
    return Mount(
        REPORTS_PATH, routes=[Route("/{dataset}/{noise_model}/{key}.html", report)], middleware=[local]
    )


def serve(lake: Lake, instance: dg.DagsterInstance, listener: socket) -> None:
    """Serve until interrupted, or until the daemon ends. Other processes find the lake in the environment."""
    with (
        _code_server(instance) as workspace,
        WorkspaceProcessContext(
            instance, WorkspaceFileTarget([workspace]), version=dg.__version__
        ) as context,
        subprocess.Popen([sys.executable, "-m", "dagster._daemon", "run", "-w", workspace]) as daemon,
    ):

        async def watch_daemon() -> None:
            server.should_exit |= daemon.poll() is not None

        try:
            app = create_app_from_workspace_process_context(context)
            app.router.routes.insert(0, reports_route(lake))
            config = uvicorn.Config(
                app,
                log_level="warning",
                callback_notify=watch_daemon,
                timeout_notify=2,
                timeout_graceful_shutdown=2,
            )
            server = uvicorn.Server(config)
            server.run([listener])
        finally:
            daemon.terminate()
    raise CrowdPipelineError("Dagster's daemon has stopped, and its log above says why.")


@contextmanager
def _code_server(instance: dg.DagsterInstance) -> Iterator[str]:
    """One process with the definitions, and a workspace file that points the UI and the daemon at it."""
    target = ModuleTarget(CODE_LOCATION, attribute=None, working_directory=None, location_name=CODE_LOCATION)
    with ProxyServerManager(instance, target) as servers, TemporaryDirectory() as folder:
        workspace = Path(folder, "workspace.yaml")
        workspace.write_text(json.dumps({"load_from": servers.get_code_server_specs()}), encoding="utf-8")
        yield str(workspace)
