import io
import os

import pytest


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty folder, with a reader who says yes to every question."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("CROWD_PIPELINE_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("URL", f"sqlite:///{tmp_path}/shop.sqlite")
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n" * 100))
