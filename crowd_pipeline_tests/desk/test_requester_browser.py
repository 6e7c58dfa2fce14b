"""The requester's pages in Chromium.

The tests share one desk and one browser, and each has its own dataset.
"""

import itertools
import json
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from crowd_pipeline import load_labels
from crowd_pipeline.campaign import Campaign, JobSpec
from crowd_pipeline.desk.access.accounts import Accounts
from crowd_pipeline.desk.visit import LOGIN_COOKIE
from crowd_pipeline.lake import Lake, dataset_names
from crowd_pipeline_tests import programs
from crowd_pipeline_tests.campaign.platforms.stand_in import StandIn
from crowd_pipeline_tests.campaign.platforms.test_model import right
from crowd_pipeline_tests.campaign.shop import CLASSES, TRUTH, make_shop, recorded_votes, text_of, work
from crowd_pipeline_tests.desk.visitors import PASSWORD, running_desk

PHONE = {"width": 320, "height": 640}
ITEMS = pd.DataFrame({"item": list(TRUTH), "text": map(text_of, TRUTH)})

_numbers = itertools.count()

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    return Lake.open(tmp_path_factory.mktemp("lake"))


@pytest.fixture(scope="module")
def models():
    with StandIn(right) as server:
        yield server


@pytest.fixture(scope="module")
def browser(lake, models):
    """With the desk's address."""
    chromium = programs.require("chromium")
    desk = running_desk(lake, "--endpoint", f"ours={models.url}", roles=["requester"])
    with desk as (site, _), sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"]), site


@pytest.fixture
def page(browser, lake):
    """A requester's, who agrees to every question that the page asks."""
    (chromium, site), accounts, faults = browser, Accounts(lake.ledger_url), []
    with chromium.new_context(base_url=site) as context:
        token = accounts.log_in(account=accounts.find("requester").id)
        context.add_cookies([{"name": LOGIN_COOKIE, "value": token, "url": site}])
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: dialog.accept())
        yield page
    assert faults == []


@pytest.fixture
def campaign(lake):
    return Campaign(lake)


@pytest.fixture
def shop(lake):
    make_shop(lake, name := f"shop{next(_numbers)}")
    return name


def press(page, *names):
    for name in names:
        page.get_by_role("button", name=name).or_(page.get_by_role("link", name=name)).first.click()


def csv(frame, name):
    return {"name": name, "mimeType": "text/csv", "buffer": frame.to_csv(index=False).encode()}


def upload_items(page, name, options, kind="One class", items=ITEMS):
    page.goto("/new?source=items")
    form = page.locator("details[open]")
    form.get_by_label("File", exact=True).set_input_files(csv(items, f"{name}.csv"))
    form.get_by_role("radio", name=kind).check()
    if options:
        form.get_by_label("Answers to choose from").fill(options)
    form.get_by_role("button", name="Upload", exact=True).click()


def launched(page):
    press(page, "See the cost", "Launch")
    page.wait_for_url("**/jobs/*")
    return page.url.rpartition("/")[2]


def test_a_cascade_from_unlabelled_items(page, campaign, models):
    upload_items(page, "mail", "bag: Holds things\nhat\nshoe")
    page.get_by_label("A language model").check()
    press(page, "Continue")
    page.get_by_label("Guidelines").fill("Judge by the number.")
    page.get_by_label("Model", exact=True).fill("tiny")
    page.get_by_label("tokens sent").fill("10")
    page.get_by_label("tokens written").fill("40")
    page.get_by_label("Limit for all").fill("2.5")
    press(page, "See the cost")
    expect(page.locator(".consent")).to_contain_text(models.url)
    assert models.requests == []
    press(page, "Send the items for at most")
    expect(page.locator("h1")).to_contain_text("Finished")
    assert "- bag: Holds things" in models.requests[0]["messages"][0]["content"]

    for step in ("a random sample", "people label the least sure", "to experts"):
        expect(page.locator(".fresh h2")).to_contain_text(step)
        press(page, "Set it up", "Continue")
        expect(page.get_by_label("Guidelines")).to_have_value("Judge by the number.")
        if "experts" not in step:
            page.get_by_label("Answers per item", exact=True).fill("1")
        page.get_by_label("Reward per answer").fill("0.10" if "experts" in step else "0.05")
        work(campaign, launched(page), "ann")
        page.reload()
    assert [job.answers for job in campaign.jobs("mail")] == [60, 20, 20, 4]
    press(page, "Collect and update labels")
    expect(page.locator(".tile").first).to_contain_text("60 items in 3 classes")
    labels = load_labels("mail", lake=campaign.lake).labels
    assert dict(zip(labels["item"], labels["label"], strict=True)) == TRUTH


def test_votes_are_uploaded_a_worker_is_banned_and_the_dataset_is_removed(page, lake):
    votes = recorded_votes({"ann": 0.95, "bob": 0.9, "cy": 0.9, "dud": 0.3})
    page.goto("/new?source=votes")
    form = page.locator("details[open]")
    form.get_by_label("Files", exact=True).set_input_files(csv(votes, "crowd.csv"))
    form.get_by_role("button", name="Upload", exact=True).click()
    press(page, "Quality report")
    expect(page.locator("main")).to_contain_text("240 votes")
    page.go_back()
    press(page, "Workers", "Ban dud", "update the labels", "Update labels")
    expect(page.locator(".tile").first).to_contain_text("from 180 votes")
    for choice in ("CSV", "JSON Lines"):  # The form must work again after a download.
        page.get_by_label("Format").select_option(label=choice)
        page.wait_for_selector("form[data-download]:not([aria-busy])")
        with page.expect_download() as download:
            press(page, "Download")
    rows = [json.loads(line) for line in Path(download.value.path()).read_text().splitlines()]
    assert ({row["item"] for row in rows}, {row["label"] for row in rows}) == (set(TRUTH), set(CLASSES))
    press(page, "Files")
    page.get_by_label("Type the dataset's name").fill("crowd")
    press(page, "Remove for good")
    page.wait_for_url("**/datasets")
    assert "crowd" not in dataset_names(lake)


def test_the_wizard_loses_nothing_with_its_login(page, shop):
    page.goto(f"/new/sample?dataset={shop}&size=4")
    press(page, "Continue")
    page.get_by_label("Guidelines").fill("Caps are hats.\nBoots are shoes.")
    page.context.clear_cookies()
    press(page, "See the cost")
    expect(page.get_by_role("alert")).to_contain_text("What you typed is kept")
    press(page, "Log in and go on")
    page.get_by_label("Name").fill("requester")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Log in").click()
    expect(page.get_by_label("Guidelines")).to_have_value("Caps are hats.\nBoots are shoes.")
    press(page, "See the cost")
    expect(page.locator(".tile .big").first).to_have_text("4")


def test_back_keeps_the_answers_per_item_only_for_the_same_kind_of_job(page, shop):
    page.goto(f"/new/sample?dataset={shop}")
    press(page, "Continue")
    answers = page.get_by_label("Answers per item", exact=True)
    answers.fill("2")
    page.get_by_label("Guidelines").fill("Caps are hats.")
    press(page, "See the cost")
    page.wait_for_selector("text=Highest cost")
    press(page, "Back")
    answers.wait_for()
    press(page, "Back", "Continue")
    expect(answers).to_have_value("2")
    press(page, "Back")
    page.get_by_role("radio", name="Audit").check()
    press(page, "Continue")
    expect(answers).to_have_value("5")
    expect(page.get_by_label("Guidelines")).to_have_value("Caps are hats.")


def test_doubtful_items_go_to_experts_as_they_come_and_a_download_freezes_nothing(page, campaign, shop):
    job = campaign.launch(
        campaign.plan(JobSpec(dataset=shop, size=12, answers=1, aggregation="majority"))
    ).name
    work(campaign, job, "ann", lambda *_: "no", most=5)
    page.clock.install()
    page.goto(f"/jobs/{job}")
    press(page, "Send doubtful items to experts", "Continue")
    assert campaign.status(launched(page)).items == 5

    page.goto(f"/jobs/{job}")
    with page.expect_download():
        press(page, "Excel")
    work(campaign, job, "ann", lambda *_: "no")
    page.clock.run_for(10_000)
    expect(page.locator(".tile").first).to_contain_text("12 of 12")
    expect(page.get_by_role("link", name="Excel").first).to_be_focused()
    press(page, "Send doubtful items to experts", "Continue")
    assert campaign.status(launched(page)).items == 7


def test_an_exclusion_reopens_items_for_more_money_or_a_new_job_also_on_a_phone(page, campaign, shop):
    spec = JobSpec(dataset=shop, size=8, answers=1, reward="1000.25", questions_per_worker=5)
    job, name = campaign.launch(campaign.plan(spec)).name, "5f3c9a1e7b2d4c6e8a0b1c2d"
    reopened = work(campaign, job, name)
    work(campaign, job, "bob")
    page.set_viewport_size(PHONE)
    page.goto(f"/jobs/{job}")
    button, table = (page.locator(each).first.bounding_box() for each in (".workers button", ".workers"))
    assert button["x"] + button["width"] <= table["x"] + table["width"] + 1
    press(page, f"Exclude {name}")
    expect(page.locator("main")).to_contain_text("with 5 items still open")
    expect(page.locator(".shares tr", has_text="Still open").locator("td").first).to_have_text("5")

    page.get_by_label("New budget").fill("10002.50")
    press(page, "Raise the budget")
    expect(page.locator("h1")).to_contain_text("Running")
    answered = work(campaign, job, "cy")
    page.reload()
    press(page, "start a new job on them", "Continue")
    expect(page.get_by_label("Reward per answer")).to_have_value("1000.25")
    assert set(campaign.open_items(launched(page))) == set(reopened) - set(answered)
    assert len(answered) == 2

    dataset = f"/datasets/{shop}"
    for path in ("/", "/new?source=items", f"/jobs/{job}", dataset, f"{dataset}/workers", f"{dataset}/files"):
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], path
        boxes = [card.bounding_box() for card in page.locator(".card, .tiles").all()]
        assert all(b["y"] - a["y"] - a["height"] >= 8 for a, b in itertools.pairwise(boxes)), path


@pytest.mark.parametrize(
    ("kind", "card", "options", "answer", "counted"),
    [
        ("rating", "A rating", "poor\nfair: It will do\ngood", "fair", "poor 0 0% fair 3 100% good 0 0%"),
        ("tags", "Tags", "sky, sea, sun", "sea|sky", "sea 3 50% sky 3 50%"),
        ("pair", "The better of two", "", "tie", "One is better 0 0% About the same 3 100%"),
    ],
    ids=["rating", "tags", "pair"],
)
def test_a_label_job_asks_for_the_kind_that_was_chosen(page, campaign, kind, card, options, answer, counted):
    items = ITEMS[:3].assign(left=["Four", "Red", "Yes"], right=["Five", "Seven", "No"])
    upload_items(page, kind, options, card, items if kind == "pair" else ITEMS[:3])
    expect(page.get_by_label("A language model")).to_have_count(0)
    press(page, "Continue")
    page.get_by_label("Answers per item", exact=True).fill("1")
    expect(page.get_by_label("Adaptive")).to_have_count(0)
    job = campaign.status(launched(page))
    assert (job.spec.answer_kind, job.items) == (kind, 3)
    page.go_back()
    expect(page.locator(".examples")).to_contain_text("Seven" if kind == "pair" else text_of("i01"))
    assert '["' not in page.inner_text(".examples")
    work(campaign, job.name, "ann", lambda *_: answer)
    page.goto(f"/jobs/{job.name}")
    assert " ".join(page.locator(".card", has_text="Answers given").inner_text().split()[2:]).startswith(
        counted
    )
    press(page, "Collect and update labels")
    expect(page.get_by_text("Training set")).to_be_visible()
    assert "class" not in page.inner_text("main").lower()
    assert load_labels(kind, lake=campaign.lake).summary["kind"] == kind
    for path in ("report", "workers", "labels.xlsx", "training-set?format=csv" * (kind != "pair")):
        assert page.request.get(f"/datasets/{kind}/{path}").ok, path
