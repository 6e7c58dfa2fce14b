"""Run the desk."""

import gc
import ipaddress
import os
import socket
from collections.abc import Callable

import uvicorn

from crowd_pipeline.desk.access.accounts import Accounts
from crowd_pipeline.desk.access.credentials import plain_name
from crowd_pipeline.desk.app import create_app
from crowd_pipeline.desk.state import Options
from crowd_pipeline.errors import InputError
from crowd_pipeline.lake import Lake
from crowd_pipeline.lake.ledger.receipts import check_ledger


def serve(lake: Lake, options: Options, host: str, port: int, say: Callable[[str], None] = print) -> None:
    """Serve until stopped. While there is no requester, says a one-time link that makes one."""
    with _listen(host, port) as listener:
        app = create_app(lake, options)
        address, port = listener.getsockname()[:2]
        site = _site(options, host, port)
        say(f"The desk is at {site} on the lake {lake.url}. Ctrl+C stops it.")
        if not ipaddress.ip_address(address).is_loopback and not site.startswith("https:"):
            say("Passwords will cross the network unencrypted. Put the desk behind TLS, and give --url.")
        if token := app.state.desk.accounts.first_invitation():
            say(f"Make the first account with this link, which works once:\n{site}/invitation/{token}")
        # Else each full collection walks all that was imported, and holds up everyone who is answering.
        gc.freeze()
        # No access log: addresses hold invitations and jobs' keys.
        config = uvicorn.Config(
            app, log_level="warning", access_log=False, server_header=False, timeout_keep_alive=120, ws="none"
        )
        uvicorn.Server(config).run([listener])


def password_link(lake: Lake, options: Options, host: str, port: int, name: str) -> str:
    """A one-time link that gives an account a new password, for a requester who cannot log in."""
    check_ledger(lake)
    token = Accounts(lake.ledger_url).offer_password(plain_name(name), by=None)
    return f"{_site(options, host, port)}/invitation/{token}"


def _listen(host: str, port: int) -> socket.socket:
    """Bound before anything is printed, so that a second desk on a taken port voids no link of the first."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise InputError(
            f"Cannot listen on {host}:{port} ({cause}). Give another --port or --host."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _site(options: Options, host: str, port: int) -> str:
    if options.url:
        return options.url.rstrip("/")
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
