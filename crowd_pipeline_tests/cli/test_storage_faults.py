"""A damaged history, a read-only lake and an object store that is down: it works, or one message says why."""

import ctypes
import errno
import io
import os
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from crowd_pipeline import load_labels
from crowd_pipeline.cli import main
from crowd_pipeline.lake import latest_result
from crowd_pipeline.lake.ledger.database import open_ledger
from crowd_pipeline.lake.storage.file_io import StorageError
from crowd_pipeline_tests import programs
from crowd_pipeline_tests.cli.test_faults import exit_code, start
from crowd_pipeline_tests.lakes import command, crowd, csv


@pytest.fixture
def source(lake, tmp_path):
    command(lake, "run", folder := crowd().save(tmp_path / "pets", 'method = "majority"'))
    return folder


@pytest.mark.parametrize("name", ["history/runs.db", "history/runs/index.db", "schedules/schedules.db"])
@pytest.mark.parametrize("size", [50, 10_000])
def test_a_truncated_history_is_named_and_can_be_deleted(lake, source, name, size):
    os.truncate(file := lake.dagster_home / name, size)
    csv(source / "annotations-2.csv", "i000,dee,cat")  # A run with nothing to do leaves the history alone.
    for arguments in (["run", source], ["ui", "--port", programs.free_port()]):
        assert f"Delete {file}, and" in command(lake, *arguments, status=1)
    file.unlink()
    assert "Published" in command(lake, "run", source)


def use_without_write_access(lake, source):
    """In a process of its own. Root may write anywhere, so it gives up that right."""
    if os.geteuid() == 0:
        header, no_capabilities = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
        assert ctypes.CDLL(None).capset(header, no_capabilities) == 0
    assert len(load_labels("pets", lake=lake).labels) == 60
    for arguments in (
        ["run", source],
        ["run", "pets"],
        ["add", "pets", source / "annotations.csv"],
        ["ui", "--port", programs.free_port()],
        ["desk", "--port", 0],
        ["job", "launch", "filter", "pets", "--yes"],
    ):
        printed = command(lake, *arguments, status=1)
        assert "read-only" in printed, printed
        assert "Errno" not in printed, printed


@pytest.mark.parametrize("has_jobs", [False, True])
def test_a_read_only_lake(lake, source, has_jobs):
    if has_jobs:
        command(lake, "job", "launch", "relabel", "pets", "--size", 2, "--yes")
        open_ledger(lake.ledger_url).engine.dispose()
    paths = [lake.root, *lake.root.rglob("*")]
    for path in paths:
        path.chmod(0o555)
    try:
        assert exit_code(start(use_without_write_access, lake, source)) == 0
    finally:
        for path in paths:
            path.chmod(0o755)


@pytest.mark.parametrize("fault", [OSError(errno.EIO, "I/O error"), PermissionError("Access Denied")])
@pytest.mark.parametrize("step", ["open", "read"])
def test_a_table_that_cannot_be_reached_is_not_called_damaged(lake, source, monkeypatch, fault, step):
    file = latest_result(lake, "pets").file("corrected_labels")

    class Failing(io.BytesIO):
        def read(self, size=-1):
            raise fault

    def open_file(*arguments):
        return Failing(bytes(1_000)) if step == "read" else Failing().read()

    monkeypatch.setattr(type(lake.root), "open", open_file)
    with pytest.raises(StorageError, match="Nothing stored was harmed"):
        file.is_whole()


class OneAnswer(BaseHTTPRequestHandler):
    """A store that says that a lake is new, if its server's `opens` is set, and otherwise hangs up."""

    def do_GET(self):
        if self.server.opens and "lake.json" in self.path:
            self.send_error(404)
        else:
            self.connection.shutdown(socket.SHUT_RDWR)

    do_HEAD = do_PUT = do_GET

    def log_message(self, *arguments):
        pass


@pytest.mark.parametrize("opens", [False, True])
def test_an_object_store_that_is_down_or_goes_down(tmp_path, monkeypatch, capsys, opens):
    s3fs = pytest.importorskip("s3fs")
    monkeypatch.setattr(s3fs.S3FileSystem, "retries", 1)
    monkeypatch.setattr(s3fs.S3FileSystem, "cachable", False)
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    folder = crowd().save(tmp_path / "pets", 'method = "majority"')
    with ThreadingHTTPServer(("127.0.0.1", 0), OneAnswer) as server:
        server.opens = opens
        settings = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.server_port}",
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_MAX_ATTEMPTS": "1",
            "no_proxy": "127.0.0.1",
            "CROWD_PIPELINE_LAKE": "s3://labels/lake",
            "CROWD_PIPELINE_LEDGER": f"sqlite:///{tmp_path / 'ledger.sqlite'}",
            "CROWD_PIPELINE_LOCKS": str(tmp_path / "locks"),
        }
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            with pytest.raises(StorageError, match="can be reached"):
                load_labels("pets")
            for arguments in (["run", str(folder)], ["settings", "pets"], ["job", "list"]):
                with pytest.raises(SystemExit):
                    main(arguments)
                assert "can be reached" in capsys.readouterr().err
        finally:
            server.shutdown()
