"""The desk in Chromium."""

import pytest
from playwright.sync_api import expect, sync_playwright

from crowd_pipeline import load_labels
from crowd_pipeline.campaign import Campaign
from crowd_pipeline_tests import programs
from crowd_pipeline_tests.campaign.shop import CLASSES, TRUTH, WRONG, honest, item_of, spec, work
from crowd_pipeline_tests.desk.visitors import PASSWORD, running_desk

PHONE = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}

expect.set_options(timeout=60_000)


@pytest.fixture
def open_page(lake):
    """Opens a page in a browser of its own, logged in if a role is given."""
    chromium, faults = programs.require("chromium"), []
    with running_desk(lake, roles=["requester", "expert"]) as (site, _), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])

        def make(role=None, **device):
            page = browser.new_context(base_url=site, **device).new_page()
            page.set_default_timeout(60_000)
            page.on("pageerror", lambda error: faults.append(error))
            page.on("request", lambda sent: sent.url.startswith((site, "data:")) or faults.append(sent.url))
            if role:
                page.goto("/")
                page.get_by_label("Name").fill(role)
                page.get_by_label("Password").fill(PASSWORD)
                press(page, "Log in")
                page.wait_for_url(f"{site}/")
            return page

        yield make
    assert faults == []


def press(page, name):
    page.get_by_role("button", name=name).or_(page.get_by_role("link", name=name)).first.click()


def shown_item(page):
    """The item once the page is ready for an answer, or None at the end."""
    page.wait_for_selector("#work:not([aria-busy])")
    page.wait_for_load_state()
    return item_of(page.inner_text(".item")) if page.locator(".item").count() else None


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def test_a_whole_round(lake, open_page):
    before = load_labels("shop", lake=lake).labels.set_index("item")["label"]
    mistaken = {item for item in WRONG if before[item] == "hat"}
    requester = open_page("requester")
    press(requester, "New job")
    press(requester, "Choose shop")
    requester.get_by_label("Class").select_option("hat")
    press(requester, "Continue")
    requester.get_by_label("Guidelines").fill("Caps are hats.")
    requester.get_by_label("Until they agree").check()
    requester.get_by_label("Rules").fill("[2,2],[3,2]")
    requester.get_by_label("Reward per answer").fill("0.05")
    requester.get_by_label("Questions in the qualification test").fill("2")
    press(requester, "Back")
    press(requester, "Continue")
    press(requester, "See the cost")
    press(requester, "Launch for at most")
    link = requester.get_by_label("Link for workers").input_value()

    for name in ("p1", "p2"):
        worker = open_page(**PHONE)
        worker.goto(f"{link}?PROLIFIC_PID={name}")
        press(worker, "Start")
        while item := shown_item(worker):
            assert fits(worker)
            worker.click(f"[value={honest(item, worker.inner_text('mark'))}]")
        expect(worker.get_by_label("Completion code")).to_be_visible()

    requester.reload()
    expect(requester.locator("h1")).to_contain_text("Finished")
    for step in ("Send doubtful items to experts", "Continue", "See the cost", "Launch"):
        press(requester, step)
    expect(requester.locator("h1")).to_contain_text("shop-relabel-1")

    expert, relabelled = open_page("expert"), set()
    press(expert, "Start")
    while item := shown_item(expert):
        relabelled.add(item)
        expert.keyboard.press(str(CLASSES.index(TRUTH[item]) + 1))
    assert relabelled == mistaken != set()

    requester.reload()
    press(requester, "Collect and update labels")
    expect(requester.locator(".tile", has_text="Changed")).to_contain_text(f"{len(mistaken)} labels")
    after = load_labels("shop", lake=lake).labels.set_index("item")["label"]
    assert after[after != before].to_dict() == {item: TRUTH[item] for item in mistaken}

    requester.set_viewport_size(PHONE["viewport"])
    for path in ("/", "/new", "/people", "/datasets/shop", "/jobs/shop-filter-1"):
        requester.goto(path)
        assert fits(requester), path


def test_back_and_reload_lose_nothing_and_repeat_nothing(lake, open_page):
    page = open_page("requester")
    page.goto("/new/sample?dataset=shop")
    page.get_by_label("How many", exact=True).fill("4")
    press(page, "Continue")
    page.get_by_label("Guidelines").fill("Caps are hats.")
    page.get_by_label("Reward per answer").press_sequentially("0,02")
    page.get_by_label("Budget").fill("lots")
    press(page, "See the cost")
    expect(page.get_by_role("alert")).to_contain_text("budget cannot be 'lots'")
    page.get_by_label("Budget").clear()
    press(page, "See the cost")
    page.wait_for_selector("text=Highest cost")
    page.go_back()
    expect(page.get_by_label("Guidelines")).to_have_value("Caps are hats.")
    page.go_forward()
    press(page, "Launch for at most 0.24")
    page.wait_for_url("**/jobs/*")
    page.go_back()
    press(page, "Launch for at most 0.24")
    page.wait_for_url("**/jobs/*")
    assert len(Campaign(lake).jobs()) == 1

    page.goto("/people")
    press(page, "Make an invitation")
    page.get_by_label("One-time link").wait_for()
    page.wait_for_load_state()
    page.reload()
    expect(page.get_by_text("A new expert")).to_have_count(1)


def test_a_jobs_page_follows_the_work(lake, open_page):
    campaign = Campaign(lake)
    job = campaign.launch(campaign.plan(spec(size=3, answers=1))).name
    page = open_page("requester")
    page.clock.install()
    page.goto(f"/jobs/{job}")
    page.get_by_label("Link for workers").focus()
    work(campaign, job, "p1")
    page.clock.run_for(10_000)
    expect(page.locator("h1")).to_contain_text("Finished")
    expect(page.locator(".tile").first).to_contain_text("3 of 3")
