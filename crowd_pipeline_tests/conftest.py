import pytest

from crowd_pipeline.lake import Lake


@pytest.fixture
def lake(tmp_path):
    return Lake.open(tmp_path / "lake")
