"""Run a command that gets `kill -9` at a chosen moment."""

import os
import re
import signal
import subprocess
import sys


def killed_at(moment, lake, arguments):
    """Whether the command was killed before it ended well.

    `moment` is a pattern for one of `before commit N`, `after commit N`, `renamed FILE` and, once a server
    has answered it, a request's `METHOD /path`.
    """
    command = [sys.executable, "-m", __name__, moment, *map(str, arguments), "--lake", lake.url]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode in (0, -signal.SIGKILL), done.stdout + done.stderr
    return done.returncode != 0


def _run(moment, arguments):
    from itertools import count
    from pathlib import Path

    import httpx
    from sqlalchemy.orm import Session

    from crowd_pipeline.cli import main

    def reach(now):
        if re.match(moment, now):
            os.kill(os.getpid(), signal.SIGKILL)

    commit, send, replace, commits = Session.commit, httpx.Client.send, Path.replace, count(1)

    def committing(session):
        number = next(commits)
        session.flush()
        reach(f"before commit {number}")
        commit(session)
        reach(f"after commit {number}")

    def sending(client, request, **options):
        response = send(client, request, **options)
        reach(f"{request.method} {request.url.path}")
        return response

    def replacing(path, target):
        replace(path, target)
        reach(f"renamed {Path(target).name}")

    Session.commit, httpx.Client.send, Path.replace = committing, sending, replacing
    main(arguments)


if __name__ == "__main__":
    _run(sys.argv[1], sys.argv[2:])
