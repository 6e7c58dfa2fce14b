import base64
import io
import re

import pandas as pd
import pytest
from PIL import Image

from crowd_pipeline.campaign.planning.catalogue import contents
from crowd_pipeline.desk.pages import in_order, with_keys
from crowd_pipeline.lake import refresh
from crowd_pipeline_tests.campaign.shop import GOLD, TRUTH, check_books, liar, work


def test_a_worker_qualifies_answers_and_gets_the_code(campaign, launch, visitor):
    job = launch(
        size=10, qualification=2, questions_per_worker=3, completion_code="C0DE", guidelines="Be kind."
    )
    worker = visitor().get(f"/join/{job.key}?PROLIFIC_PID=p1&STUDY_ID=s")
    assert "Be kind." in worker.text()
    assert campaign.workers(job.name).empty
    assert "Qualification test Question 1 of 2" in worker.join(job.key, "p1").text()
    assert "C0DE" not in worker.response.text
    assert len(worker.work()) == 5
    assert worker.text(".code output") == "C0DE"
    assert campaign.workers(job.name)[["worker", "answers"]].to_numpy().tolist() == [["p1", 3]]


def test_a_worker_who_fails_gets_another_code_and_no_second_try(launch, visitor):
    job = launch(size=10, qualification=2, completion_code="C0DE")
    worker = visitor().join(job.key, "p1")
    assert len(worker.work(liar)) == 2
    assert worker.text(".code output").startswith("SCREENED-")
    assert "C0DE" not in worker.response.text
    again = visitor().get(f"/join/{job.key}?worker=p1")
    assert (again.text("h1"), again.text("main button")) == ("You have taken part already", "Get my code")
    assert again.join(job.key, "p1").state == "failed"


def test_everyone_leaves_with_a_result_and_a_code(campaign, launch, visitor):
    job = launch(size=1, answers=1, qualification=1, completion_code="C0DE")
    slow = visitor().join(job.key, "slow")
    work(campaign, job.name, "quick")
    slow.work()
    assert (slow.text("h1"), slow.text(".code output")) == ("You passed the test", "C0DE")
    late = visitor().join(job.key, "late")
    assert (late.text("h1"), late.text(".code output")[:7]) == ("No questions right now", "NOWORK-")
    assert "C0DE" not in late.response.text


def test_a_blocked_worker_is_not_invited_to_start(launch, visitor):
    job = launch(size=5, blocked=["eve", "account:worker"])
    for page in (
        visitor().get(f"/join/{job.key}?worker=eve"),
        visitor().get("/login").post(f"/join/{job.key}", worker="eve"),
    ):
        assert (page.text("h1"), page.page.select("main button")) == ("This job is not open to you", [])
    assert "No job is waiting" in visitor("worker").text()


def test_a_worker_with_an_account_hears_that_the_test_is_unpaid_and_is_not_asked_back(launch, visitor):
    job = launch(size=5, qualification=2)
    worker = visitor("worker")
    assert "a test of 2 questions, which is not paid" in worker.text()
    assert "Question 1 of 2, not paid" in worker.get(f"/work/{job.name}").text()
    worker.work(liar)
    assert "No job is waiting" in worker.get("/").text()


def test_without_a_script_an_answer_after_the_login_is_said_to_be_lost(launch, visitor, clock):
    worker = visitor().join(launch(size=5).key, "p1")
    clock.now += 13 * 3600
    assert "login has expired, so that was not saved" in worker.answer({"value": "yes"}).text()


@pytest.mark.parametrize("given", ["", "{{%25PROLIFIC_PID%25}}", "account:worker", "x" * 201])
def test_a_link_without_a_usable_id_asks_for_one(campaign, launch, visitor, given):
    job = launch(size=5)
    worker = visitor().get(f"/join/{job.key}").post(f"/join/{job.key}", worker=given)
    assert (worker.status, "Your worker id" in worker.text()) == (400, True)
    assert campaign.workers(job.name).empty


def test_no_link_leads_to_a_relabel_job(launch, visitor):
    assert "leads to no job" in visitor().get(f"/join/{launch(kind='relabel').key}?worker=p1").text()


def test_one_browser_can_hold_two_jobs_and_an_account(launch, requester):
    first, second = launch(size=5), launch(size=6)
    requester.join(first.key, "p1").join(second.key, "p2")
    assert [requester.get(f"/work/{job.name}").text(".me") for job in (first, second)] == ["p1", "p2"]
    assert requester.get("/people").status == 200


def test_a_golden_task_looks_like_any_other(launch, visitor):
    job = launch(size=12, hidden_share=0.5, question="choice")
    visitor().join(job.key, "earlier").work()
    worker, pages = visitor().join(job.key, "p1"), {True: set(), False: set()}
    for _ in range(8):
        worker.answer({"value": TRUTH[worker.item]})
        page = worker.response.text.replace(worker.value("token"), "").replace(worker.item, "", 1)
        headers = tuple(sorted(set(worker.response.headers) - {"date"}))
        pages[int(worker.item[1:]) < GOLD].add((re.sub(r"Question \d+", "", page), headers))
    assert len(pages[True]) == 1
    assert pages[True] == pages[False]


def test_an_answer_that_is_sent_twice_counts_once(campaign, launch, visitor):
    job = launch(size=5)
    worker = visitor().join(job.key, "p1")
    token = worker.value("token")
    shown = [worker.post(f"/work/{job.name}", token=token, value=value).item for value in ("yes", "no")]
    assert shown[0] == shown[1]
    assert campaign.statistics(job.name).answers == {"yes": 1}


@pytest.mark.parametrize("value", ["", "maybe"])
def test_only_an_option_is_an_answer(campaign, launch, visitor, value):
    job = launch(size=5)
    assert visitor().join(job.key, "p1").answer({"value": value}).status == 400
    assert campaign.status(job.name).answers == 0


def test_experts_never_share_an_item_and_an_abandoned_one_returns(campaign, launch, visitor, clock):
    job = launch(kind="relabel", size=3)
    first, second = (visitor("expert", name).get(f"/work/{job.name}") for name in ("first", "second"))
    held = first.item
    assert held not in second.work()
    assert "may yet come free" in second.text()
    clock.now += 601
    assert second.get(f"/work/{job.name}").work() == [held]
    assert "was not counted" in first.answer({"value": "hat"}).text()
    assert check_books(campaign, job.name).answers == 3


def test_an_expert_undoes_step_by_step_even_from_the_end(campaign, launch, visitor):
    job = launch(kind="relabel", size=2)
    expert = visitor("expert").get(f"/work/{job.name}")
    seen = expert.work(liar)
    assert [expert.answer({}, "/undo").item for _ in seen] == seen[::-1]
    assert expert.page.select("#undo") == []
    expert.work()
    assert campaign.results(job.name).set_index("item")["label"].to_dict() == {i: TRUTH[i] for i in seen}


def test_unsolvable_needs_a_reason_and_keeps_it(campaign, launch, visitor):
    job = launch(kind="relabel", size=1)
    expert = visitor("expert").get(f"/work/{job.name}")
    assert "Say why" in expert.answer({"reason": " "}, "/unsolvable").text()
    expert.get(f"/work/{job.name}").answer({"reason": "Too vague"}, "/unsolvable")
    assert campaign.results(job.name)[["outcome", "note"]].to_numpy().tolist() == [["rejected", "Too vague"]]


def test_the_review_queue_is_worked_in_its_order(lake, visitor):
    queue = refresh(lake, "shop").result().review["item"].tolist()
    expert = visitor("expert")
    assert expert.post(expert.page.select_one("main form")["action"]).work(most=3) == queue[:3]


def test_the_review_queue_has_the_datasets_guidelines_and_says_when_it_is_empty(launch, visitor):
    expert = visitor("expert").post("/review/shop")
    launch(size=2, guidelines="A cap is a hat.")
    assert expert.get(expert.path).text("aside .text") == "A cap is a hat."
    expert.work()
    assert (expert.post("/review/shop").status, expert.text("h1")) == (200, "The queue is empty")


def test_a_name_is_shown_unless_it_names_the_pictures_file(lake, launch, visitor):
    names = {"a": "Kettle", "b": "b-is-red", "c": "Kettle"}
    features = pd.DataFrame(
        {"item": list(names), "name": names.values(), "image": ["a.png", "b-is-red.png", "c.png"]}
    )
    folder = drop_dataset(lake, features, list("xyx"))
    for path in features["image"]:
        Image.new("RGB", (9, 9)).save(folder / path)
    expert, shown = visitor("expert").get(f"/work/{launch(dataset='things', kind='relabel').name}"), []
    while expert.state == "question":
        shown.append(expert.text(".item"))
        expert.answer({"value": "x"})
    assert sorted(shown) == ["", "Kettle", "Kettle"]


@pytest.mark.parametrize(
    ("columns", "shown"),
    [
        ({"text": "Is it dented?", "image": ["a.png", "b.png"]}, ["Is it dented?"] * 2),
        ({"Text": ["1999", "2024"], "name": ["Ax", "Bo"]}, ["Ax\n1999", "Bo\n2024"]),
        ({"question": "Red?", "text": ["A rose ", "A sky"]}, ["Red?\nA rose", "Red?\nA sky"]),
        ({"text": ["cat.png", "dog.png"]}, ["", ""]),
    ],
)
def test_text_is_shown_once_even_if_a_model_could_learn_nothing_from_it(columns, shown):
    features = pd.DataFrame({"item": ["a", "b"], **columns})
    assert contents(features, features["item"])["text"].fillna("").tolist() == shown


def drop_dataset(lake, features, labels):
    folder = lake.raw("things")
    folder.mkdir()
    features.to_csv(folder / "features.csv", index=False)
    features[["item"]].assign(worker="w", label=labels).to_csv(folder / "annotations.csv", index=False)
    (folder / "dataset.toml").write_text('[settings]\nmethod = "majority"\n')
    return folder


def test_what_people_typed_stays_text(lake, launch, visitor, requester):
    markup = "\"'><u id=typed>{{ 7 * 7 }} in a sentence of some length"
    features = pd.DataFrame({"item": ["a", "b"], "text": [f"{markup} a", f"{markup} b"]})
    drop_dataset(lake, features, [markup, markup + "2"])
    job = launch(dataset="things", question="choice", guidelines=markup, completion_code=markup, answers=1)
    worker = visitor().join(job.key, "<u id=typed>")
    assert markup in worker.text(".item")
    pages = [worker.page]
    worker.work(lambda *_: markup)
    pages += [worker.page, requester.get(f"/jobs/{job.name}").page]
    pages += [requester.get("/new/sample?dataset=things").page]
    pages += [requester.post("/new/preview", dataset="things", guidelines=markup).page]
    for page in pages:
        assert "7 * 7" in str(page)
        assert page.select("u") == []


def test_only_the_datasets_own_pictures_are_shown(lake, launch, visitor, tmp_path):
    paths = ["own.png", str(tmp_path / "outside.png"), "../../../outside.png"]
    folder = drop_dataset(lake, pd.DataFrame({"item": list("abc"), "image": paths}), list("xyx"))
    Image.new("RGB", (30, 20)).save(folder / "own.png")
    Image.new("RGB", (9, 9)).save(tmp_path / "outside.png")
    expert = visitor("expert").get(f"/work/{launch(dataset='things', kind='relabel').name}")
    sizes = []
    while expert.state == "question":
        assert ".png" not in expert.response.text
        if picture := expert.page.img:
            sizes.append(Image.open(io.BytesIO(base64.b64decode(picture["src"].split(",")[1]))).size)
        expert.answer({"value": "x"})
    assert sizes == [(30, 20)]


def test_number_keys_never_disagree_with_classes_that_are_numbers():
    assert with_keys(["cat", "dog"]) == [("cat", "1"), ("dog", "2")]
    assert with_keys(["0", "1", "other"]) == [("0", "0"), ("1", "1"), ("other", "")]
    assert with_keys(in_order(["21", "2"])) == [("2", ""), ("21", "")]
