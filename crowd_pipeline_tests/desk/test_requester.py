import io
import sqlite3
import threading
from contextlib import closing

import pandas as pd
import pytest
from PIL import Image

from crowd_pipeline.campaign import prelabels
from crowd_pipeline.desk import visit
from crowd_pipeline.desk.routes import datasets
from crowd_pipeline.lake import dataset_names, refresh, revising
from crowd_pipeline_tests.campaign.shop import liar, work

JOB = {"dataset": "shop", "kind": "filter", "size": "10", "reward": "0.05"}
TABLE = b"item,label,confidence\n" + b"".join(b"%d,%c,0.8\n" % (n, b"ab"[n % 2]) for n in range(12))


@pytest.fixture(autouse=True)
def _quick_models(monkeypatch):
    """New datasets take a method that trains nothing."""

    def quick(lake, name, progress):
        with revising(lake, name) as revision:
            revision.configure(settings={"method": "majority"})
            revision.commit()
        return refresh(lake, name)

    monkeypatch.setattr(prelabels, "refresh", quick)


def confirm(requester):
    fields = requester.page.select("form[action='/new/launch'] input")
    return requester.post("/new/launch", **{field["name"]: field["value"] for field in fields})


def test_the_preview_shows_the_cost_and_spends_nothing(campaign, requester):
    hidden = {"answers": "9", "after": "none", "max_answers": "99"}
    requester.post("/new/preview", **JOB, **hidden, assignment="rules", rules="[3,3],[4,3]", label="hat")
    assert "Launch for at most 2.00" in requester.text()
    assert campaign.jobs() == []
    assert confirm(requester).path == "/jobs/shop-filter-1"
    [job] = campaign.jobs()
    assert (job.budget, job.items, job.spec.rules, job.spec.label) == (2, 10, ((3, 3), (4, 3)), "hat")


def test_items_without_labels_go_to_workers_with_the_classes_descriptions(campaign, requester, visitor):
    items = pd.DataFrame({"item": ["a", "b"], "text": ["It crashes at once", "Add a dark theme"]})
    prelabels.import_items(campaign.lake, "mail", items, {"bug": "<b>Broken</b>", "idea": "A wish"}, "me")
    kinds = requester.get("/new/sample?dataset=mail").page.select("input[name=kind]")
    assert [kind["value"] for kind in kinds] == ["label"]
    assert "What to tell the workers" in requester.post("/new/questions", dataset="mail", kind="label").text()
    requester.post("/new/preview", dataset="mail", kind="label", question="yes-no")
    assert "Labelling of mail" in confirm(requester).text()
    assert "mail-label-1" in requester.get("/datasets/mail").text()
    worker = visitor().join(campaign.jobs("mail")[0].key, "p1")
    assert [note.text for note in worker.page.select(".options small")] == ["<b>Broken</b>", "A wish"]


def test_the_models_belief_is_not_shown_as_an_accuracy(requester):
    assert requester.get("/datasets/shop").page.select_one(".broad .big").text == "Not measured"


def test_the_preview_warns_of_a_threshold_out_of_reach(requester):
    requester.post("/new/preview", **JOB, assignment="fixed", answers="1", threshold="0.99")
    assert "10 items cannot reach the threshold of 0.99" in requester.text()


def test_confirming_twice_launches_once(campaign, requester):
    preview = requester.post("/new/preview", **JOB).page
    first = confirm(requester).path
    requester.page = preview
    assert confirm(requester).path == first
    assert len(campaign.jobs()) == 1


def test_only_what_was_shown_is_launched(campaign, requester, launch):
    requester.post("/new/preview", **JOB | {"size": ""})
    launch(size=2)
    assert "has changed since you saw it" in confirm(requester).text()
    assert len(campaign.jobs()) == 1


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"reward": "-1"}, "reward cannot be '-1'"),
        ({"budget": "0.01"}, "does not pay for one item"),
        ({"assignment": "rules", "rules": "[3,1]"}, "more than half"),
        ({"qualification": "50"}, "need 50 gold labels"),
    ],
)
def test_a_bad_setting_is_explained_and_the_rest_is_kept(requester, typed, message):
    requester.post("/new/preview", **JOB | typed, guidelines="Two\r\nlines")
    assert message in requester.text("[role=alert]")
    assert "crowd-pipeline" not in requester.text()
    assert (requester.page.textarea.text.strip(), requester.value("size")) == ("Two\nlines", "10")


def test_an_upload_becomes_a_dataset_and_never_replaces_one(lake, requester):
    requester.post("/new/upload", files={"table": ("../../My labels.v2.CSV", TABLE)})
    assert "The dataset has 12" in requester.text()
    assert dataset_names(lake) == ["My-labels.v2", "shop"]
    assert "already" in requester.post("/new/upload", files={"table": ("a.csv", TABLE)}, name="Shop").text()


def test_an_upload_brings_its_pictures_and_reads_none_of_the_servers(requester, tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "server.png")
    table = f"item,label,image\n1,a,photos/sent.png\n2,b,{tmp_path / 'server.png'}\n"
    picture = ("sent.png", (tmp_path / "server.png").read_bytes())
    requester.post("/new/upload", files={"table": ("photos.csv", table), "pictures": picture})
    assert len(requester.post("/new/preview", dataset="photos").page.select(".item img")) == 1
    assert "1 of the first 2 pictures cannot be shown" in requester.text(".notice")


def test_pictures_that_an_upload_cannot_tell_apart_are_refused(lake, requester):
    table = "item,label,image\n1,cat,cat/1.png\n2,dog,dog/1.png\n"
    requester.post("/new/upload", files={"table": ("pets.csv", table), "pictures": ("1.png", b"x")})
    assert "have the same file name" in requester.text("[role=alert]")
    assert dataset_names(lake) == ["shop"]


@pytest.mark.parametrize(
    ("name", "content", "status", "message"),
    [
        ("a.csv", b"", 400, "a.csv: The file is empty"),
        ("a.csv", b"x,y\n1,2\n", 400, "needs the columns"),
        ("x" * 300, b"\0\1\2", 400, ""),
        ("a.csv", b"x" * 2_000_001, 413, "2 MB"),
    ],
    ids=["empty", "columns", "binary", "large"],
)
def test_a_bad_upload_is_refused_and_leaves_nothing(lake, requester, name, content, status, message):
    requester.post("/new/upload", files={"table": (name, content)})
    assert (requester.status, message in requester.text("[role=alert]")) == (status, True)
    assert dataset_names(lake) == ["shop"]


def test_a_body_of_unknown_length_is_refused(requester):
    assert requester.client.post("/new/upload", content=iter([b"x"])).status_code == 411


def test_a_query_names_a_configured_database_and_changes_nothing(lake, requester, database):
    query = "SELECT id AS item, kind AS label FROM stock"
    for name, sql in [(f"sqlite:///{database}", query), ("stock", "DELETE FROM stock"), ("stock", "SELEC")]:
        assert requester.post("/new/query", database=name, query=sql).status == 400
        assert str(database) not in requester.response.text
    with closing(sqlite3.connect(database)) as connection:
        assert connection.execute("SELECT count(*) FROM stock").fetchone() == (12,)
    assert "The dataset has 12" in requester.post("/new/query", database="stock", query=query).text()


def test_exclude_stop_and_download(campaign, requester, visitor, launch):
    job = launch(size=4, answers=1, budget="1", aggregation="majority")
    visitor().join(job.key, "%3D1%2B1").work(liar)
    here = f"/jobs/{job.name}"
    assert "excluded by requester" in requester.post(f"{here}/exclude", worker="=1+1").text()
    visitor().join(job.key, "p2").work(most=3)
    assert "Stopped" in requester.post(f"{here}/stop").text("h1")
    assert "0.35 of 1.00 spent" in requester.get("/").text()
    assert "\n'=1+1," in requester.get(f"{here}/pay.csv").response.text
    pay = pd.read_excel(
        io.BytesIO(requester.get(f"{here}/pay.xlsx").response.content), engine="calamine", dtype=object
    )
    assert dict(zip(pay["worker"], pay["owed"], strict=True)) == {"=1+1": 0.2, "p2": 0.15}
    results = pd.read_csv(io.BytesIO(requester.get(f"{here}/results.csv").response.content))
    assert results["outcome"].tolist() == campaign.results(job.name)["outcome"].tolist()


def test_the_model_report_shows_audits_and_what_is_not_yet_in_the_labels(requester, visitor, launch):
    assert "No audit yet" in requester.get("/datasets/shop").text()
    for job in (launch(kind="audit", size=20, answers=1), launch(size=6, answers=1)):
        visitor().join(job.key, "p1").work()
    text = requester.get("/datasets/shop").text()
    assert [cell.text for cell in requester.page.select(".shares td")[:2]] == ["6", "10%"]
    assert "New answers have come in" in text
    assert len(requester.page.select(".chart circle")) == 1
    assert "New answers" not in requester.post(f"/jobs/{job.name}/collect").text()


def test_slow_work_goes_on_behind_a_page_that_is_its_owners_alone(requester, visitor, monkeypatch):
    finish = threading.Event()
    monkeypatch.setattr(visit, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(datasets, "refresh", lambda *_, **__: finish.wait(60))
    waiting = requester.client.post("/datasets/shop/update", data={"csrf": requester.csrf})
    assert "Updating the labels of shop" in waiting.text
    assert visitor("requester", "second").get(waiting.url.path).status == 404
    finish.set()
    assert requester.get(waiting.url.path).path == "/datasets/shop"


def test_a_stopped_audit_with_one_answer_is_not_the_latest_accuracy(campaign, requester, visitor, launch):
    visitor().join(launch(kind="audit", size=20, answers=1).key, "p1").work()
    sound = campaign.audits("shop")["accuracy"][0]
    visitor().join((stopped := launch(kind="audit", size=30, answers=1)).key, "p1").work(liar, most=1)
    campaign.stop(stopped.name)
    text = requester.get("/datasets/shop").text()
    assert f"Latest: {sound:.1%}" in text
    assert "Left out: 1 unfinished audit" in text


def test_a_measured_accuracy_has_its_interval(campaign, requester, launch):
    work(campaign, launch(kind="relabel", size=25).name, "eve")
    summary = refresh(campaign.lake, "shop").summary
    interval = f"between {summary['accuracy_low']:.0%} and {summary['accuracy_high']:.0%}"
    assert interval in requester.get("/datasets/shop").text(".broad .big")


def test_a_job_without_a_reward_shows_no_cost(requester):
    requester.post("/new/preview", **JOB | {"reward": "0", "budget": "5"})
    assert ("Free" in requester.text(".tiles"), requester.text("button.primary")) == (True, "Launch")
    assert "0.00" not in confirm(requester).text()


@pytest.mark.parametrize(
    ("address", "lands"),
    [
        ("/new/questions", "/new"),
        ("/new/questions?dataset=shop", "/new/questions"),
        ("/new/sample", "/new"),
        ("/new/preview", "/new"),
        ("/people/invite", "/people"),
        ("/datasets/shop/files/add", "/datasets/shop/files"),
    ],
)
def test_the_address_of_a_form_leads_to_a_page(requester, address, lands):
    assert (requester.get(address).status, requester.path) == (200, lands)


def test_a_form_from_an_earlier_login_is_kept_and_launches_nothing(campaign, requester):
    requester.post("/new/launch", **JOB, guidelines="Caps are hats.", csrf="of an earlier login")
    assert (requester.status, campaign.jobs()) == (403, [])
    requester.get(requester.page.select_one("main a")["href"])
    assert (requester.page.textarea.text.strip(), requester.value("reward")) == ("Caps are hats.", "0.05")


def test_a_stop_after_the_login_has_ended_says_that_nothing_happened(campaign, requester, launch, clock):
    job = launch(size=3).name
    clock.now += 13 * 3600
    assert "Nothing was changed" in requester.post(f"/jobs/{job}/stop").text()
    assert campaign.status(job).state == "running"


def test_a_new_password_ends_a_lockout_and_wrong_ones_count_again(requester, visitor, accounts):
    person = visitor()
    assert [person.log_in("requester", "wrong").status for _ in range(6)] == [400] * 5 + [429]
    link, new = f"/invitation/{accounts.offer_password('requester', None)}", "another long password"
    person.get(link).post(link, password=new, again=new).post("/logout")
    assert person.log_in("requester", new).path == "/"
    person.post("/logout")
    assert [person.log_in("requester", "wrong").status for _ in range(6)] == [400] * 5 + [429]


@pytest.mark.parametrize(
    ("size", "text", "kept"), [(1_500_000, 1, True), (2_500_000, 1, False), (1, 90_000, False)]
)
def test_what_was_typed_beside_an_upload_outlives_the_login(requester, visitor, clock, size, text, kept):
    clock.now += 13 * 3600
    typed = {"options": "hat: A cap" * text, "name": "Wardrobe" * text}
    requester.post("/new/items", files={"table": ("a.csv", b"x" * size)}, **typed)
    assert ("What you typed is kept" in requester.text()) == kept
    if kept:
        again = visitor("requester").get(requester.page.select_one("a.primary")["href"])
        assert (again.text("details[open] textarea"), again.value("name")) == ("hat: A cap", "Wardrobe")
