import pytest

from crowd_pipeline_tests.campaign.platforms.contract import Crowd, PlatformContract
from crowd_pipeline_tests.campaign.shop import work


class ServedCrowd(Crowd):
    platform = "desk"

    def work(self, job, worker, decide):
        return len(work(self.campaign, job, worker, decide))


class TestServing(PlatformContract):
    @pytest.fixture
    def crowd(self, campaign):
        return ServedCrowd(campaign)
