"""Language models asked from the desk."""

import pytest

from crowd_pipeline.campaign.planning.launching import enter_job
from crowd_pipeline.campaign.platforms.model.endpoint import ModelServer
from crowd_pipeline.desk import Options, create_app
from crowd_pipeline_tests import programs
from crowd_pipeline_tests.campaign.platforms.stand_in import StandIn, error
from crowd_pipeline_tests.campaign.platforms.test_model import right
from crowd_pipeline_tests.campaign.shop import spec
from crowd_pipeline_tests.desk.test_requester import confirm

JOB = {"dataset": "shop", "kind": "label", "who": "model", "size": "6", "endpoint": "ours", "model": "tiny"}
JOB |= {"input_price": "10", "output_price": "0,5"}


@pytest.fixture
def servers(monkeypatch):
    """The one that the desk is given, and the one that its environment happens to name."""
    with StandIn(right) as ours, StandIn(right) as other:
        monkeypatch.setenv("OURS_API_KEY", "our-key")
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        monkeypatch.setenv("OPENAI_API_KEY", "other-key")
        yield ours, other
    assert other.requests == []


@pytest.fixture
def app(lake, clock, servers):
    ours = ModelServer.at(servers[0].url, "--endpoint", "OURS_API_KEY")
    return create_app(lake, Options(endpoints={"ours": ours}), clock)


def when_idle(requester):
    programs.wait_for(lambda: not requester.get(requester.path).page.select("[data-asking]"))
    return requester


def test_items_go_only_to_a_named_endpoint_and_only_after_consent(campaign, requester, servers):
    ours, other = servers
    for typed in (other.url, ours.url, ""):
        assert "listed endpoints" in requester.post("/new/preview", **JOB | {"endpoint": typed}).text()
    assert "both of its prices" in requester.post("/new/preview", **JOB | {"input_price": ""}).text()
    requester.post("/new/launch", **JOB)
    assert (requester.status, ours.requests, campaign.jobs()) == (409, [], [])
    consent = requester.post("/new/preview", **JOB, reward="0.05", answers="3", assignment="fixed").text(
        ".consent"
    )
    assert "6 of 6" in when_idle(confirm(requester)).text(".tile")
    [job] = campaign.jobs()
    assert f"Labelling of {job.spec.dataset}, by a language model" in requester.text()
    assert all(part in consent for part in (ours.url, "Items6,", f"cost{job.budget}"))
    assert (len(ours.requests), ours.keys) == (6, {"Bearer our-key"})


def test_a_refusal_is_shown_without_the_key_and_the_job_can_go_on(campaign, requester, servers):
    servers[0].respond = lambda request: error(401, "Wrong key our-key")
    when_idle(confirm(requester.post("/new/preview", **JOB)))
    assert "Wrong key [key]" in requester.text("[role=alert]")
    assert "our-key" not in requester.response.text
    servers[0].respond = right
    assert "Finished" in when_idle(requester.post(f"{requester.path}/resume")).text("h1")


def test_a_raised_budget_goes_on_asking(campaign, requester):
    when_idle(confirm(requester.post("/new/preview", **JOB, budget="0.01")))
    assert "Out of budget" in requester.text("h1")
    assert "6 of 6" in when_idle(requester.post(f"{requester.path}/budget", budget="0,5")).text(".tile")


def test_a_job_for_another_endpoint_is_never_asked_from_the_desk(campaign, requester, app):
    plan = campaign.plan(spec(kind="label", model="tiny", reward=0))
    job = enter_job(app.state.desk.job_store, plan)
    assert "Go on asking" not in requester.get(f"/jobs/{job}").text()
    assert "none of this desk's endpoints" in requester.post(f"/jobs/{job}/resume").text()
