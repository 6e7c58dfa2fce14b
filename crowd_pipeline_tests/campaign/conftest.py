import pytest

from crowd_pipeline.campaign import Campaign
from crowd_pipeline.lake import Lake
from crowd_pipeline_tests.campaign.shop import make_shop


class Clock:
    def __init__(self):
        self.now = 1_800_000_000.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def lake(tmp_path):
    lake = Lake.open(tmp_path / "lake")
    make_shop(lake)
    return lake


@pytest.fixture
def campaign(lake, clock):
    return Campaign(lake, clock)
