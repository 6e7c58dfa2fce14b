"""What workers and experts meet, in Chromium. The tests share one desk and one browser."""

import io
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pandas as pd
import pytest
import uvicorn
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from crowd_pipeline.campaign import import_items, import_prelabels
from crowd_pipeline.desk import create_app
from crowd_pipeline.desk.visit import LOGIN_COOKIE
from crowd_pipeline.lake import Lake, import_frames, revising
from crowd_pipeline_tests import programs
from crowd_pipeline_tests.campaign.conftest import Clock
from crowd_pipeline_tests.campaign.shop import honest, item_of, liar, make_shop, spec, text_of, work
from crowd_pipeline_tests.desk.visitors import PASSWORD, make_account

PHONE = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}
PARTS = [f"Part {number}" for number in range(200)] + [
    "4K television",
    "35mm film",
    "Smørrebrød",
    "Crème brûlée",
]

expect.set_options(timeout=60_000)


@contextmanager
def serving(app):
    server = uvicorn.Server(uvicorn.Config(app, port=programs.free_port(), log_level="warning"))
    (thread := threading.Thread(target=server.run)).start()
    try:
        while thread.is_alive() and not server.started:
            time.sleep(0.01)
        yield f"http://127.0.0.1:{server.config.port}"
    finally:
        server.should_exit = True
        thread.join()


class Scene:
    """A running desk, and the people who open it."""

    def __init__(self, desk, clock, site, browser):
        self.desk, self.clock, self.site, self.browser = desk, clock, site, browser
        self.lake, self.campaign, self.faults = desk.lake, desk.campaign, []

    def launch(self, items=None, **settings):
        return self.campaign.launch(self.campaign.plan(spec(**settings), items))

    def page(self, **device):
        context = self.browser.new_context(base_url=self.site, **device)
        context.set_default_timeout(60_000)
        context.on("weberror", lambda fault: self.faults.append(fault.error))
        return context.new_page()

    def member(self, role, path, **device):
        page, token = self.page(**device), self.desk.accounts.log_in(account=self.desk.accounts.find(role).id)
        page.context.add_cookies([{"name": LOGIN_COOKIE, "value": token, "url": self.site}])
        page.goto(path)
        return page

    def expert(self, job, **device):
        return self.member("expert", f"/work/{job.name}", **device)

    def worker(self, job, name, page=None, **device):
        page = page or self.page(**device)
        page.goto(f"/join/{job.key}?worker={name}")
        page.get_by_role("button", name="Start").click()
        ready(page)
        return page

    def answers(self, job):
        results = self.campaign.results(job.name).set_index("item")
        return results["label"].fillna(results["note"]).dropna().to_dict()


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    chromium, lake, clock = programs.require("chromium"), Lake.open(tmp_path_factory.mktemp("lake")), Clock()
    make_shop(lake)
    items = pd.DataFrame({"item": [f"i{number}" for number in range(2 * len(PARTS))]})
    features = items.assign(text=items["item"].map(text_of))
    import_frames(
        lake, "parts", votes=items.assign(worker="w", label=PARTS * 2), features=features, source="x"
    )
    with revising(lake, "parts") as revision:
        revision.configure(settings={"method": "majority"})
        revision.commit()
    app = create_app(lake, clock=clock)
    for role in ("expert", "requester"):
        make_account(app.state.desk.accounts, role)
    with serving(app) as site, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        yield Scene(app.state.desk, clock, site, browser)


@pytest.fixture
def scene(shared):
    yield shared
    for context in shared.browser.contexts:
        context.close()
    for job in shared.campaign.jobs():
        if job.state == "running":
            shared.campaign.stop(job.name)
    faults, shared.faults = shared.faults, []
    assert faults == []


def ready(page):
    """The item once the page takes an answer, or None at the end."""
    page.wait_for_selector("#work:not([aria-busy])")
    page.wait_for_load_state()
    shown = page.locator(".item").all_inner_texts()
    return item_of(shown[0]) if shown else None


def keys(page, *typed):
    """Press the keys whose names begin with a capital, and type the rest. Returns the item."""
    item = ready(page)
    for each in typed:
        page.keyboard.press(each) if each[0].isupper() else page.keyboard.type(each)
    return item


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def is_whole(locator):
    return locator.evaluate(
        "box => box.scrollHeight <= box.clientHeight && box.scrollWidth <= box.clientWidth"
    )


def test_an_expert_searches_hundreds_of_classes(scene):
    job = scene.launch(dataset="parts", kind="relabel", size=9)
    page, wanted = scene.expert(job), {}
    for label, *typed in [
        ("4K television", "4k tel", "Enter"),
        ("35mm film", "35mm", "Enter"),
        ("Smørrebrød", "smorrebrod", "Enter"),
        ("Crème brûlée", "brulee", "Enter"),
        ("Part 120", "part 12", "ArrowDown", "Enter"),
        ("blurred 1", "x", "Backspace", "?", "blurred 1", "Enter"),
    ]:
        wanted[keys(page, *typed)] = label
    keys(page, "part 7", *["Backspace"] * 6)
    expect(page.locator(".current")).to_have_count(0)
    expect(page.locator(".options button:visible")).to_have_count(len(PARTS))

    wanted[ready(page)] = "Part 5"
    page.get_by_role("button", name="Part 5", exact=True).dblclick(delay=150)
    ready(page)
    assert scene.answers(job) == wanted


def test_a_question_mark_does_not_begin_a_workers_search(scene):
    page = scene.worker(scene.launch(dataset="parts", question="choice", size=2), "p1")
    keys(page, "?")
    page.get_by_label("Search the labels").fill("?")
    expect(page.get_by_label("Search the labels")).to_have_value("")
    expect(page.locator(".options button:visible")).to_have_count(len(PARTS))


def test_undo_names_what_it_took_back_and_works_with_caps_lock(scene):
    job = scene.launch(kind="relabel", size=3)
    page = scene.expert(job)
    first, second = keys(page, "1"), keys(page, "2")
    ready(page)
    expect(page.locator(".last")).to_contain_text("Saved as hat")
    page.dispatch_event("body", "keydown", {"key": "Z", "code": "KeyZ", "ctrlKey": True})
    expect(page.locator(".last")).to_contain_text("Took back hat")
    assert keys(page, "Control+z") == second
    expect(page.locator(".last")).to_contain_text("Took back bag")
    assert (ready(page), scene.answers(job)) == (first, {})


def test_a_second_press_does_not_answer_the_next_question(scene):
    job = scene.launch(size=6, answers=1)
    page = scene.worker(job, "p1")
    page.clock.install()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
    page.keyboard.press("1")
    expect(page.locator(".status")).to_contain_text("Question 2")
    page.clock.run_for(200)
    page.keyboard.press("1")
    page.clock.run_for(200)
    page.click("[value=no]")
    expect(page.locator(".status")).to_contain_text("Question 3")
    page.clock.resume()
    keys(page, "Space", "Enter")
    ready(page)
    assert scene.campaign.statistics(job.name).answers == {"yes": 1, "no": 1}


def test_after_a_lost_response_the_page_shows_what_is_stored(scene):
    job = scene.launch(kind="relabel", size=2, seed=1)
    page = scene.expert(job)

    def lose_response(route):
        route.fetch()
        route.abort()

    page.route("**/work/*", lose_response, times=1)
    item = keys(page, "1")
    expect(page.get_by_role("alert")).to_contain_text("did not confirm")
    keys(page, "2")
    expect(page.get_by_role("alert")).to_contain_text("already, with bag")
    expect(page.locator(".last")).to_contain_text("Saved as bag")
    assert scene.answers(job) == {item: "bag"}


def test_an_expired_login_is_said_and_nothing_typed_is_lost(scene):
    job = scene.launch(kind="relabel", size=2, seed=2)
    page = scene.expert(job)
    scene.clock.now += 13 * 3600
    item = keys(page, "?", "too dark", "Enter")
    expect(page.get_by_role("alert")).to_contain_text("login has expired, so that was not saved")
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Log in as expert").click()
    opened.value.get_by_label("Name").fill("expert")
    opened.value.get_by_label("Password").fill(PASSWORD)
    opened.value.get_by_role("button", name="Log in").click()
    opened.value.wait_for_url(f"{scene.site}/")
    page.get_by_role("button", name="Mark unsolvable").click()
    expect(page.locator(".last")).to_contain_text("Saved as unsolvable")
    assert scene.answers(job) == {item: "too dark"}


def test_an_answer_never_goes_to_another_id_that_is_open(scene):
    job = scene.launch(size=4, seed=3)
    page = scene.worker(job, "p1")
    scene.worker(job, "p2", page.context.new_page())
    keys(page, "1")
    expect(page.get_by_role("alert")).to_contain_text("under another id, so that was not saved")
    assert scene.campaign.status(job.name).answers == 0
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Log in as p1").click()
    opened.value.get_by_role("button", name="Start").click()
    ready(opened.value)
    page.click("[value=yes]")
    expect(page.locator(".status")).to_contain_text("Question 2")
    assert dict(scene.campaign.workers(job.name)[["worker", "answers"]].to_numpy()) == {"p1": 1, "p2": 0}


def picture(path):
    Image.new("RGB", (400, 300), path.removesuffix(".png")).save(stream := io.BytesIO(), "PNG")
    return stream.getvalue()


def test_a_long_caption_and_a_long_code_are_whole_on_a_phone(scene):
    table = pd.DataFrame({"item": ["a", "b"], "label": ["x", "y"], "image": ["red.png", "blue.png"]})
    with revising(scene.lake, "captions") as revision:
        revision.configure(source="x", settings={"method": "majority", "ignore_columns": ["image"]})
        revision.commit(check=False)
    captions = ["A picture whose caption goes on and on. " * 20 + item for item in table["item"]]
    import_prelabels(scene.lake, "captions", table.assign(text=captions), "x", images=picture)
    page = scene.worker(scene.launch(dataset="captions", size=1, completion_code="C0DE" * 16), "p1", **PHONE)
    assert page.locator(".item img").count() == 1
    assert is_whole(page.locator(".item"))
    page.tap("[value=yes]")
    expect(page.get_by_label("Completion code")).to_have_text("C0DE" * 16)
    assert is_whole(page.get_by_label("Completion code"))
    assert fits(page)


def test_a_jobs_figures_go_on_after_a_download(scene):
    job = scene.launch(size=3, answers=1, seed=4)
    page = scene.member("requester", "/")
    page.clock.install()
    page.goto(f"/jobs/{job.name}")
    with page.expect_download():
        page.get_by_role("link", name="CSV").first.click()
    work(scene.campaign, job.name, "p1")
    page.clock.run_for(10_000)
    expect(page.locator(".tile").first).to_contain_text("3 of 3")
    expect(page.get_by_role("link", name="CSV").first).to_be_focused()


class Prolific(BaseHTTPRequestHandler):
    """A stand-in for the two ends of a study, as Prolific's "study object" describes them.

    It sends a participant to the study's URL with its placeholders filled in, and takes them back at
    `/submissions/complete?cc=CODE`.
    """

    def do_GET(self):
        address, study = urlsplit(self.path), self.server
        query = dict(parse_qsl(address.query))
        if address.path == "/start":
            link, ids = study.url, {"PROLIFIC_PID": query["as"], "STUDY_ID": "5" * 24, "SESSION_ID": "6" * 24}
            for placeholder, value in ids.items():
                link = link.replace(f"{{{{%{placeholder}%}}}}", value)
            self.send_response(302)
            self.send_header("Location", link)
        else:
            if address.path == "/submissions/complete":
                study.submissions.append((query["cc"], self.headers["Referer"]))
            self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def prolific():
    with ThreadingHTTPServer(("127.0.0.1", 0), Prolific) as server:
        server.submissions, server.site = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    "query",
    [
        "PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}",
        "participant={{%PROLIFIC_PID%}}",
    ],
)
def test_prolifics_participants_return_with_the_code_for_their_path(scene, prolific, query):
    paths = {"completion_code": "C1DONE", "screened_out_code": "C2OUT", "no_work_code": "C3NONE"}
    urls = {name: f"{prolific.site}/submissions/complete?cc={code}" for name, code in paths.items()}
    job = scene.launch(size=2, answers=1, qualification=1, **urls)
    prolific.url = f"{scene.site}/join/{job.key}?{query}"
    page = scene.page(**PHONE)
    for participant, decide, button, code in [
        ("a" * 24, liar, "Start", "C2OUT"),
        ("b" * 24, honest, "Start", "C1DONE"),
        ("c" * 24, honest, "Get my code", "C3NONE"),
    ]:
        page.goto(f"{prolific.site}/start?as={participant}")
        page.get_by_role("button", name=button).tap()
        while item := ready(page):
            assert "cc=" not in page.content()
            page.tap(f"[value={decide(item, page.inner_text('mark'))}]")
        expect(page.locator("output")).to_have_text(code)
        assert fits(page)
        page.get_by_role("link", name="Return to").tap()
        page.wait_for_url(f"{prolific.site}/**")
    assert prolific.submissions == [("C2OUT", None), ("C1DONE", None), ("C3NONE", None)]
    assert scene.campaign.workers(job.name).set_index("worker")["answers"].to_dict() == {
        "a" * 24: 0,
        "b" * 24: 2,
        "c" * 24: 0,
    }


def unlabelled(scene, name, classes):
    items = pd.DataFrame({"item": ["i1", "i2", "i3"]})
    import_items(scene.lake, name, items.assign(text=items["item"].map(text_of)), classes, "the tests")
    return {"dataset": name, "kind": "label", "answers": 1}


@pytest.mark.parametrize(
    ("levels", "typed", "given"),
    [
        (["poor", "fair", "good"], [["3"], ["ArrowRight", "ArrowRight", "Enter"]], ["good", "fair"]),
        ([str(level) for level in range(11)], [["10", "Enter"], ["1", "Enter"]], ["10", "1"]),
    ],
)
def test_ratings_by_keyboard_and_on_a_phone(scene, levels, typed, given):
    job = scene.launch(levels=levels, **unlabelled(scene, f"rated{len(levels)}", levels))
    page = scene.worker(job, "p1")
    assert page.locator(".options bdi").all_inner_texts() == levels
    wanted = {keys(page, *each): level for each, level in zip(typed, given, strict=True)}
    ready(page)
    phone = scene.worker(job, "p1", **PHONE)
    assert fits(phone)
    wanted[ready(phone)] = levels[0]
    phone.get_by_role("button", name=levels[0], exact=True).tap()
    assert (ready(phone), scene.answers(job)) == (None, wanted)


@pytest.mark.parametrize(
    ("more", "typed"), [(0, ["3", "1", "2", "2", "Enter"]), (20, ["sun", "Enter", "sea", "Enter", "Enter"])]
)
def test_tags_by_keyboard_and_on_a_phone(scene, more, typed):
    tags = ["sea", "sky", "sun", *(f"thing {number}" for number in range(more))]
    job = scene.launch(answer_kind="tags", **unlabelled(scene, f"tagged{more}", tags))
    page = scene.worker(job, "p1")
    wanted = {keys(page, *typed): "sea|sun"}
    keys(page, "Enter")
    expect(page.get_by_role("alert")).to_contain_text("Tick a tag")
    wanted[keys(page, "-")] = "[]"
    ready(page)
    phone = scene.worker(job, "p1", **PHONE)
    assert fits(phone)
    wanted[ready(phone)] = "sky"
    phone.get_by_label("sky").tap()
    phone.get_by_role("button", name="None of these").tap()
    expect(phone.get_by_role("alert")).to_contain_text("Some tags are ticked")
    phone.get_by_role("button", name="Save").tap()
    assert (ready(phone), scene.answers(job)) == (None, wanted)


def test_pairs_by_keyboard_and_on_a_phone(scene):
    job = scene.launch(answer_kind="pair", **unlabelled(scene, "compared", ["better", "worse"]))
    page, winners = scene.worker(job, "p1"), {}

    def choose(page, side):
        ready(page)
        shown = [item_of(text) for text in page.locator(".sides .item").all_inner_texts()]
        winners[tuple(sorted(shown))] = [*shown, "tie"][side]

    for side, key in enumerate(["a", "ArrowRight"]):
        choose(page, side)
        keys(page, key)
    ready(page)
    phone = scene.worker(job, "p1", **PHONE)
    choose(phone, 2)
    assert fits(phone)
    phone.get_by_role("button", name="About the same").tap()
    assert ready(phone) is None
    assert scene.campaign.results(job.name).set_index(["left", "right"])["label"].to_dict() == winners
