"""From items without labels to a result: a model, then people, then an expert."""

from decimal import Decimal

import pandas as pd
import pytest
from typer.testing import CliRunner

from crowd_pipeline.campaign import Campaign, JobSpec, import_items
from crowd_pipeline.cli import app
from crowd_pipeline.errors import InputError
from crowd_pipeline.lake import Lake, refresh, revising
from crowd_pipeline.lake.ledger.exchange import JobFolder
from crowd_pipeline_tests.campaign.platforms.test_model import server  # noqa: F401
from crowd_pipeline_tests.campaign.shop import CLASSES, TRUTH, text_of, work

ITEMS = pd.DataFrame({"id": list(TRUTH), "text": map(text_of, TRUTH)})
MODEL = {"model": "tiny", "input_price": 10, "output_price": 40}

pytestmark = pytest.mark.usefixtures("server")


@pytest.fixture
def campaign(tmp_path):
    lake = Lake.open(tmp_path / "lake")
    import_items(lake, "shop", ITEMS, {"bag": "Holds things", "hat": None, "shoe": "For feet"}, "the tests")
    with revising(lake, "shop") as revision:
        revision.configure(settings={"method": "bayesian"})
        revision.commit()
    return Campaign(lake)


def plan(campaign, **settings):
    return campaign.plan(JobSpec(**{"dataset": "shop", "kind": "label"} | settings))


def test_a_cascade_stays_within_one_budget(campaign):
    model = campaign.launch(plan(campaign, total_budget="2.084", **MODEL))
    assert (model.answers, model.spent) == (60, Decimal("0.084"))
    assert "random sample" in plan(campaign, sampling="least-sure").warning

    sample = campaign.launch(plan(campaign, size=10, answers=1, reward="0.05")).name
    seen = work(campaign, sample, "ann")
    doubtful = plan(campaign, sampling="least-sure", size=10, answers=1, reward="0.05")
    assert doubtful.warning is None
    assert not doubtful.questions["item"].isin(seen).any()
    campaign.launch(doubtful)

    experts = plan(campaign, kind="relabel", sampling="least-sure", reward="0.25")
    assert (experts.items, experts.largest_cost) == (4, 1)
    work(campaign, campaign.launch(experts).name, "eve")
    assert sum(job.budget for job in campaign.jobs()) == Decimal("2.084")
    with pytest.raises(InputError, match=r"total budget of shop has 0\.00 left"):
        plan(campaign, kind="filter", reward="0.01")
    labels = refresh(campaign.lake, "shop").table("corrected_labels").frame("item", "label")
    assert dict(zip(labels["item"], labels["label"], strict=True)) == TRUTH


def test_two_plans_cannot_both_take_what_is_left(campaign):
    first, second = (plan(campaign, total_budget="0.1", **MODEL | {"model": name}) for name in "ab")
    campaign.launch(first)
    with pytest.raises(InputError, match="Plan it again"):
        campaign.launch(second)


def test_the_same_command_after_a_run_asks_nothing_again(campaign, server):  # noqa: F811
    job = campaign.launch(plan(campaign, **MODEL)).name
    refresh(campaign.lake, "shop")
    assert campaign.launch(plan(campaign, **MODEL)).name == job
    assert len(server.requests) == len(TRUTH)


@pytest.mark.parametrize(
    "settings", [{}, {"rules": "[2,2],[3,2]"}, {"assignment": "sequential"}, {"assignment": "plan"}]
)
def test_people_label_a_sample_under_any_assignment(campaign, settings):
    job = campaign.launch(plan(campaign, size=6, sampling="topics", **settings)).name
    for worker in "abcd":
        work(campaign, job, worker)
    results = campaign.results(job)
    assert results["label"].tolist() == results["item"].map(TRUTH).tolist()


def test_a_vendor_is_told_what_the_classes_mean(campaign):
    job = campaign.launch(plan(campaign, platform="files", guidelines="Be quick.")).name
    told = JobFolder(campaign.lake, job).get("guidelines.txt").decode()
    assert told == "Be quick.\n\nbag: Holds things\nshoe: For feet"


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        (
            "classes.csv",
            "id;name;Description\n1;bag;Holds things\n2;hat;\n3;shoe;x\n",
            "- bag: Holds things\n",
        ),
        ("classes.txt", "\n".join(CLASSES), "- bag\n"),
    ],
)
def test_the_commands_send_nothing_before_the_user_agrees(tmp_path, server, name, content, line):  # noqa: F811
    def run(*words, typed=None):
        return CliRunner().invoke(app, ["job", *map(str, words), "--lake", str(tmp_path / "new")], typed)

    ITEMS.to_csv(tmp_path / "items.csv", index=False)
    (tmp_path / name).write_text(content)
    assert "--classes FILE" in str(run("import", "shop", tmp_path / "items.csv").exception)
    assert "60 items" in run("import", "shop", tmp_path / "items.csv", "--classes", tmp_path / name).output
    launch = "launch label shop --platform model --model tiny --input-price 10 --output-price 40 --budget 1"
    shown = run(*launch.split(), typed="n\n").output
    assert all(fact in shown for fact in (server.url, "60 items", "Largest possible cost: 1.00"))
    assert server.requests == []
    assert "60 of 60 items settled" in run(*launch.split(), typed="y\n").output
    assert line in server.requests[0]["messages"][0]["content"]


def test_the_commands_lead_through_a_cascade_and_replay_it_from_the_ledger(campaign, tmp_path):
    def run(*words):
        done = CliRunner().invoke(app, [*map(str, words), "--lake", campaign.lake.url])
        assert done.exit_code == 0, done.exception
        return done.output

    launched = run("job", "launch", "label", "shop", "--model", "tiny", "--yes")
    assert "It costs nothing." in launched
    assert "job launch label shop --sampling random --size 20" in launched
    sample = campaign.launch(plan(campaign, size=20, answers=1, reward="0.05")).name
    assert "random sample" in plan(campaign, sampling="least-sure").warning
    work(campaign, sample, "ann")
    assert "label shop --sampling least-sure" in run("job", "collect", sample)

    replayed = run("replay", "shop", "--budget", "0.5")
    assert "The models gave 60 votes" in replayed
    assert "Bought 10 of 20 votes" in replayed
    run("job", "workers", sample, "--out", tmp_path / "pay.xlsx")
    assert pd.read_excel(tmp_path / "pay.xlsx", engine="calamine", dtype=object)["owed"].tolist() == [1]

    ITEMS.to_csv(tmp_path / "items.csv", index=False)
    run("job", "import", "mail", tmp_path / "items.csv", "--classes", "bug, a wish")
    assert plan(campaign, dataset="mail").terms.options == ("a wish", "bug")
