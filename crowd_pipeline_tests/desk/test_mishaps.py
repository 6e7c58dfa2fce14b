"""What people are told when they mistype, come late or run out of money."""

from decimal import Decimal
from unittest.mock import Mock

import pytest

from crowd_pipeline.campaign.platforms.files import FilePlatform
from crowd_pipeline.desk.routes.wizard import spec_of
from crowd_pipeline.errors import CrowdPipelineError, InputError
from crowd_pipeline_tests.campaign.shop import liar


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("0,02", "0.02"), (" 0.02 ", "0.02"), (",5", "0.5"), ("0,015", "0.015"), ("12,50", "12.5"), ("7", "7")],
)
def test_an_amount_takes_a_point_or_a_comma(typed, meant):
    spec = spec_of({"dataset": "shop", "reward": typed, "budget": typed, "minutes": typed})
    assert (spec.reward, spec.budget, spec.minutes) == (Decimal(meant), Decimal(meant), float(meant))


@pytest.mark.parametrize("typed", ["1,000", "1.000,50", "1,000.50", "2c", "$5", ","])
def test_a_doubtful_amount_is_refused(typed):
    with pytest.raises(InputError, match="Write a plain number"):
        spec_of({"dataset": "shop", "budget": typed})


def test_a_job_that_runs_out_of_money_says_so_and_offers_the_experts(requester, visitor, launch):
    job = launch(size=2, rules="[2,2],[3,2]", budget="0.20")
    visitor().join(job.key, "p1").work()
    visitor().join(job.key, "p2").work(liar)
    visitor().join(job.key, "too-late")
    text = requester.get(f"/jobs/{job.name}").text()
    assert "The budget ran out with 2 items still open" in text
    assert "Send doubtful items to experts" in text
    assert "From 2 workers" in text
    assert requester.get("/").text(".job .tag") == "Out of budget"


def test_a_job_that_spends_everything_on_all_its_items_is_finished(requester, visitor, launch):
    visitor().join(launch(size=2, answers=1).key, "p1").work()
    assert requester.get("/").text(".job .tag") == "Finished"


def test_the_link_of_a_closed_job_promises_no_work_and_still_gives_the_code(campaign, visitor, launch):
    job = launch(size=2, answers=2, completion_code="ABC")
    visitor().join(job.key, "p1").work()
    campaign.stop(job.name)
    assert visitor().get(f"/join/{job.key}").text("h1") == "This job is over"
    assert visitor().join(job.key, "p1").text(".code output") == "ABC"


@pytest.mark.parametrize(("questions", "needed"), [(3, 3), (5, 4), (10, 7)])
def test_the_pass_mark_is_given_in_right_answers(visitor, launch, questions, needed):
    job = launch(size=20, question="choice", qualification=questions)
    assert f"You need {needed} right" in visitor().get(f"/join/{job.key}").text()


def test_guidelines_need_not_be_typed_again(requester, launch):
    def offered(**form):
        return requester.post("/new/questions", dataset="shop", **form).page.textarea.text.strip()

    first = launch(size=2, guidelines="Caps are hats.")
    launch(size=3, guidelines="Boots are shoes.")
    assert offered(kind="relabel", after=first.name) == "Caps are hats."
    assert offered() == "Boots are shoes."
    assert offered(guidelines="") == ""


def test_a_stop_that_did_not_reach_the_platform_goes_again_with_collect(requester, launch, monkeypatch):
    here = f"/jobs/{launch(size=2, platform='files').name}"
    stop = Mock(side_effect=[CrowdPipelineError("The platform is down."), None])
    monkeypatch.setattr(FilePlatform, "stop", stop)
    assert "is down" in requester.post(f"{here}/stop").text()
    requester.post(requester.get(here).page.select_one("form[action$=collect]")["action"])
    assert (requester.status, stop.call_count) == (200, 2)


def test_an_audit_with_a_wide_interval_says_that_it_tells_little(requester, visitor, launch):
    job = launch(kind="audit", size=3, answers=1)
    visitor().join(job.key, "p1").work()
    for path in (f"/jobs/{job.name}", "/datasets/shop"):
        assert "This audit says little" in requester.get(path).text()
