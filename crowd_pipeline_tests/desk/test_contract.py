"""The platform contract, with every answer given through the desk's pages."""

import pytest

from crowd_pipeline.lake.ledger import ACCOUNT
from crowd_pipeline_tests.campaign.platforms.contract import Crowd, PlatformContract


class DeskCrowd(Crowd):
    platform = "desk"

    def __init__(self, campaign, visitor, by_link):
        super().__init__(campaign)
        self.visitor, self.by_link = visitor, by_link

    def work(self, job, worker, decide):
        status = self.campaign.status(job)
        if status.spec.kind == "relabel":
            person = self.visitor("expert", worker).get(f"/work/{job}")
        elif self.by_link:
            person = self.visitor().join(status.key, worker)
        else:
            person = self.visitor("worker", worker).get(f"/work/{job}")
        return len(person.work(decide))

    def name(self, worker):
        return worker if self.by_link else ACCOUNT + worker


class TestDesk(PlatformContract):
    @pytest.fixture(params=["link", "account"])
    def crowd(self, campaign, visitor, request):
        return DeskCrowd(campaign, visitor, by_link=request.param == "link")
