"""Real programs that tests start on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress

import httpx
import pytest


def require(program):
    """The program's path. Without it the test is skipped, or fails where every program is required."""
    if path := shutil.which(program):
        return path
    reason = f"needs {program} on PATH"
    if os.environ.get("CROWD_PIPELINE_REQUIRE_PROGRAMS") == "1":
        pytest.fail(reason)
    pytest.skip(reason)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, timeout=120, what="a condition"):
    """Poll until `condition()` is true, and return its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.2)
    return value


@contextmanager
def serve(command, ready=None, *, env=None, timeout=240, **popen):
    """Run a server until the block ends. `ready` is a URL or a loopback port to wait for."""
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            [str(part) for part in command],
            env=os.environ | (env or {}),
            stdout=log,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            **popen,
        )
        try:
            if ready is not None:
                wait_for(lambda: process.poll() is not None or _answers(ready), timeout, command[0])
                assert process.poll() is None, f"{command[0]} stopped at once"
            yield process
        finally:
            # The whole group: some servers leave children behind, or take long to obey a signal.
            with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(process.pid, signal.SIGTERM)
                process.wait(3)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            log.seek(0)
            print(log.read()[-8000:])


def _answers(ready):
    try:
        if isinstance(ready, str):
            return httpx.get(ready, trust_env=False).status_code < 500
        socket.create_connection(("127.0.0.1", ready), timeout=1).close()
    except (OSError, httpx.HTTPError):
        return False
    return True
