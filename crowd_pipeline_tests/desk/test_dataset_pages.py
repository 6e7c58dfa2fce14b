"""What a requester does with a dataset: votes, batches, pictures, bans, reports, training sets, removal."""

import html
import io
import json
import zipfile

import pandas as pd
import pytest
from PIL import Image

from crowd_pipeline import load_labels
from crowd_pipeline.desk.caching import KEPT_SECONDS
from crowd_pipeline.desk.uploads import missing_pictures
from crowd_pipeline.lake import dataset_names, open_dataset, rollback
from crowd_pipeline.lake.housekeeping import rename_dataset
from crowd_pipeline_tests.campaign.shop import TRUTH, recorded_votes, work

VOTES = recorded_votes({"ann": 0.95, "bob": 0.9, "cy": 0.9, "<i>dud": 0.3})


def table(frame, name="votes.csv"):
    return {"table": (name, frame.to_csv(index=False))}


def png(colour):
    Image.new("RGB", (8, 8), colour).save(stream := io.BytesIO(), "PNG")
    return stream.getvalue()


def test_votes_become_labels_and_a_batch_can_be_added_and_withdrawn(lake, requester):
    def update():
        assert "Update the labels" in requester.get("/datasets/हिंदी").text(".notice")
        return requester.post("/datasets/हिंदी/update").text(".tile")

    first = VOTES["item"] < "i40"
    requester.post("/new/votes", files=table(VOTES[first], "हिंदी.csv"), models="cy")
    assert "40 items in 3 classes, from 160 votes" in requester.text(".tile")
    assert (requester.page.select(".notice"), load_labels("हिंदी", lake=lake).summary["models"]) == (
        [],
        ["cy"],
    )
    add = {"path": "/datasets/हिंदी/files/add", "files": table(VOTES[~first], "more.csv"), "holds": "votes"}
    assert "Added more.csv" in requester.post(**add).text("[role=status]")
    assert "nothing changed" in requester.post(**add).text("[role=status]")
    stored = [field["value"] for field in requester.page.select("input[name=file]")]
    assert "from 240 votes" in update()
    requester.post("/datasets/हिंदी/files/withdraw", file=stored[1])
    assert "only votes" in requester.post("/datasets/हिंदी/files/withdraw", file=stored[0]).text(
        "[role=alert]"
    )
    assert "from 160 votes" in update()


def test_votes_that_can_be_read_in_several_ways_offer_each(lake, requester):
    unclear = table(VOTES.rename(columns={"label": "answer"}).assign(choice=VOTES["label"] + "s"))
    requester.post("/new/votes", files=unclear)
    assert (requester.status, dataset_names(lake)) == (400, ["shop"])
    assert "crowd-pipeline" not in requester.text()
    [reading] = [
        each["value"] for each in requester.page.select("#reading option") if "label: choice" in each.text
    ]
    requester.post("/new/votes", files=unclear, reading=reading)
    assert load_labels("votes", lake=lake).summary["classes"] == ["bags", "hats", "shoes"]


def test_ratings_are_not_called_classes(requester):
    stars = VOTES.assign(label=VOTES["label"].map({"bag": "bad", "hat": "fair", "shoe": "good"}))
    requester.post("/new/votes", files=table(stars), kind="rating", levels="bad, fair, good")
    assert "60 items rated on 3 levels" in requester.text(".tile")
    for page in ("/datasets/votes", "/datasets/votes/workers", "/new/sample?dataset=votes"):
        assert (requester.get(page).status, "class" in requester.text().lower()) == (200, False)
    assert "rated on 3 levels" in requester.get("/datasets").text()


def test_missing_pictures_are_added_and_none_is_read_from_the_server(lake, requester, tmp_path):
    (secret := tmp_path / "secret.png").write_bytes(png("black"))
    items = pd.DataFrame({"item": [*"abc"], "image": ["photos/p1.JPG", "photos/p2.png", str(secret)]})
    files = table(items, "pets.csv") | {"pictures": ("p1.jpg", png("red"))}
    requester.post("/new/items", files=files, options="cat\ndog")
    assert "2 pictures are missing" in requester.get("/datasets/pets").text(".notice")
    sent = [("pictures", (name, png("blue"))) for name in ("P2.PNG", "p1.jpg")]
    done = requester.post("/datasets/pets/files/pictures", files=sent).text("[role=status]")
    assert done == "Added 1 picture. No missing picture is called 'p1.jpg'."
    requester.post("/datasets/pets/files/add", files=table(items.assign(text="A pet")), holds="items")
    dataset = open_dataset(lake, "pets")
    assert missing_pictures(dataset) == [str(secret)]
    assert {file.read_bytes() for file in (dataset.folder / "media").glob("*.*g")} == {
        png("red"),
        png("blue"),
    }
    assert len(requester.post("/new/preview", dataset="pets", kind="label").page.select(".item img")) == 2


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [({"label": "x"}, "a, b", "have labels"), ({}, "only one", "at least two classes")],
)
def test_items_that_cannot_be_asked_about_are_refused_and_the_typing_is_kept(
    lake, requester, columns, options, message
):
    requester.post(
        "/new/items", files=table(pd.DataFrame({"item": [1], "text": "Hi", **columns})), options=options
    )
    assert message in requester.text("[role=alert]")
    assert (requester.text("details[open] textarea"), dataset_names(lake)) == (options, ["shop"])


def test_a_ban_takes_a_workers_votes_out_until_it_is_lifted(lake, requester):
    def workers():
        requester.post("/datasets/votes/update")
        return set(load_labels("votes", lake=lake).workers["worker"])

    requester.post("/new/votes", files=table(VOTES))
    weakest = requester.get("/datasets/votes/workers").page.select_one("td button")["value"]
    assert (weakest, requester.page.select("main i")) == ("<i>dud", [])
    assert len(requester.get("/datasets/votes/workers?find=BO").page.select("tbody tr")) == 1
    requester.post("/datasets/votes/workers/ban", worker=weakest)
    assert (weakest in requester.text("#banned"), weakest in requester.text("table")) == (True, False)
    assert "Update the labels" in requester.get("/datasets/votes").text(".notice")
    assert workers() == {"ann", "bob", "cy"}
    requester.post("/datasets/votes/workers/unban", worker=weakest)
    assert weakest in workers()


def test_the_quality_report_is_of_the_latest_labels(requester):
    requester.post("/new/votes", files=table(VOTES))
    assert html.escape("<i>dud") in requester.get("/datasets/votes/report").response.text
    requester.post("/datasets/votes/workers/ban", worker="<i>dud").post("/datasets/votes/update")
    assert "<td>&lt;i&gt;dud" not in requester.get("/datasets/votes/report").response.text
    assert "180 votes" in requester.text()


def test_a_training_set_has_the_items_text_and_labels(lake, requester):
    address = "/datasets/shop/training-set?format="
    lines = requester.get(f"{address}jsonl&split=80,20&soft=on").response.text.splitlines()
    rows = pd.DataFrame(map(json.loads, lines)).set_index("item")
    assert (
        rows["label"].to_dict() == load_labels("shop", lake=lake).labels.set_index("item")["label"].to_dict()
    )
    assert {"text", "p_hat"} < set(rows)
    assert set(rows["split"]) == {"train", "test"}
    assert len(requester.get(f"{address}jsonl&min_confidence=1").response.text.splitlines()) < len(TRUTH)
    assert (
        "README.md" in zipfile.ZipFile(io.BytesIO(requester.get(f"{address}zip").response.content)).namelist()
    )
    assert (
        requester.get(f"{address}../x").status
        == requester.get(f"{address}csv&min_confidence=x").status
        == 400
    )


def test_a_removal_needs_the_name_and_no_running_job(campaign, lake, requester, launch):
    job = launch(size=3, answers=1).name
    queue = campaign.review("shop").name
    campaign.serving.next(queue, "expert")
    refusal = requester.post("/datasets/shop/remove", name="shop").text()
    assert f"still asking: '{job}'. Let them finish, or press Stop" in refusal
    assert campaign.status(queue).state == "running"
    work(campaign, job, "ann")
    assert "Nothing was removed" in requester.post("/datasets/shop/remove", name="shoe").text()
    assert dataset_names(lake) == ["shop"]
    assert "No datasets yet" in requester.post("/datasets/shop/remove", name="shop").text()
    assert "a dataset that was removed" in requester.get(f"/jobs/{job}").text()
    assert "0.15 of 0.15 spent" in requester.get("/").text()
    requester.post("/datasets/shop/files/add", files=table(VOTES), holds="votes")
    assert (requester.status, dataset_names(lake)) == (404, [])


def test_a_picture_that_is_added_shows_in_a_running_job(requester, visitor, launch):
    items = pd.DataFrame({"item": ["a"], "image": ["photos/p1.PNG"]})
    requester.post("/new/items", files=table(items, "pets.csv"), options="cat\ndog")
    worker = visitor().join(launch(dataset="pets", kind="label").key, "ann")
    assert "not available" in worker.text(".item")
    requester.post("/datasets/pets/files/pictures", files={"pictures": ("p1.png", png("red"))})
    assert len(worker.get(worker.path).page.select(".item img")) == 1


def test_a_running_desk_follows_a_dataset_that_is_renamed(campaign, lake, clock, requester, visitor):
    expert = visitor("expert").post("/review/shop")
    expert.work()
    job = campaign.jobs()[0].name
    assert "Review queue of shop" in requester.get(f"/jobs/{job}").text()
    rename_dataset(lake, "shop", "store")
    assert "Review queue of store" in requester.get(f"/jobs/{job}").text()
    clock.now += KEPT_SECONDS
    assert expert.get(f"/work/{job}").page.select('[formaction="/review/store"]')


def test_an_unknown_job_or_dataset_is_not_found(lake, requester, visitor):
    assert [requester.get(path).status for path in ("/jobs/nothing", "/datasets/nothing")] == [404, 404]
    expert = visitor("expert").post("/review/nothing")
    assert (expert.status, lake.url in expert.text()) == (404, False)


def test_a_rollback_is_named_and_asks_for_no_update(lake, requester):
    first = VOTES["item"] < "i40"
    requester.post("/new/votes", files=table(VOTES[first]))
    requester.post("/datasets/votes/files/add", files=table(VOTES[~first], "more.csv"), holds="votes")
    requester.post("/datasets/votes/update")
    rollback(lake, "votes", 1)
    page = requester.get("/datasets/votes").text()
    assert ("were rolled back" in page, "Update the labels" in page) == (True, False)
    requester.post("/datasets/votes/workers/ban", worker="bob")
    page = requester.get("/datasets/votes").text()
    assert ("were rolled back" in page, "Update the labels" in page) == (False, True)
