"""Ratings, tags and pairs, from a job's questions to the dataset's published labels."""

from itertools import combinations

import pandas as pd
import pytest

from crowd_pipeline.campaign import UNSOLVABLE, Campaign, JobSpec, import_items
from crowd_pipeline.errors import InputError
from crowd_pipeline.lake import import_frames, refresh, revising
from crowd_pipeline_tests.campaign.shop import item_of, text_of

ITEMS = [f"i{number}" for number in range(6)]
FEATURES = pd.DataFrame({"item": ITEMS, "text": map(text_of, ITEMS)})
LEVELS = ["awful", "poor", "fair", "good", "great"]
RATINGS = dict(zip(ITEMS, [*LEVELS, "good"], strict=True))
TAGS = dict(zip(ITEMS, [["sea"], ["sea", "sky"], [], ["sun"], ["sky"], []], strict=True))
PAIRS = list(combinations(ITEMS, 2))
"""The later of two items is the better."""


@pytest.fixture
def campaign(tmp_path):
    return Campaign(tmp_path / "lake")


def right_answer(kind, task):
    if kind == "pair":
        left, right = (item_of(side.text) for side in task.sides)
        return "left" if left > right else "right"
    return RATINGS[task.item] if kind == "rating" else "|".join(TAGS[task.item][::-1]) or "[]"


def work(campaign, job, worker, decide=right_answer):
    step, seen = campaign.serving.next(job.name, worker), []
    while task := step.task:
        taken, step = campaign.serving.submit(
            job.name, worker, task.token, decide(job.spec.answer_kind, task)
        )
        assert taken
        seen.append(task)
    return seen


def launch(campaign, items=None, **settings):
    return campaign.launch(campaign.plan(JobSpec(**{"dataset": "things", "kind": "label"} | settings), items))


def check_labels(kind, labels):
    if kind == "pair":
        assert (labels["label"] == labels["right"]).all()
    else:
        assert labels.set_index("item")["label"].to_dict() == (RATINGS if kind == "rating" else TAGS)


def voted(campaign, kind, gold=None):
    """A dataset whose only worker gave the same answer throughout, nearly."""
    votes = {
        "rating": pd.DataFrame({"item": ITEMS, "label": "fair"}),
        "tags": pd.DataFrame({"item": ITEMS, "label": [["sea", "sky", "sun"]] + [["sun"]] * 5}),
        "pair": pd.DataFrame(PAIRS, columns=["left", "right"]).assign(label="left"),
    }[kind]
    with revising(campaign.lake, "things") as revision:
        revision.configure(source="x", settings={"kind": kind, "levels": LEVELS * (kind == "rating")})
        revision.commit(check=False)
    import_frames(
        campaign.lake, "things", votes=votes.assign(worker="w"), features=FEATURES, gold=gold, source="x"
    )


@pytest.mark.parametrize(
    ("kind", "classes"), [("rating", LEVELS), ("tags", ["sea", "sky", "sun"]), ("pair", ["a", "b"])]
)
def test_items_without_votes_are_labelled_and_published(campaign, kind, classes):
    import_items(campaign.lake, "things", FEATURES, classes, "x")
    job = launch(campaign, answer_kind=kind)
    if kind == "rating":
        assert list(job.options) == LEVELS
    for worker in "abc":
        work(campaign, job, worker)
    assert campaign.statistics(job.name).outcomes == {"labelled": job.items}
    published = refresh(campaign.lake, "things")
    assert (published.summary["kind"], published.summary["votes"]) == (kind, 3 * job.items)
    check_labels(kind, published.result().labels)
    if kind == "pair":
        assert published.result().scores["item"].tolist() == ITEMS[::-1]
    with pytest.raises(InputError, match=f"are of the kind {kind}"):
        launch(campaign, answer_kind="class")
    work(campaign, campaign.review("things"), "expert")
    assert set(refresh(campaign.lake, "things").result().labels["source"]) == {"expert"}


@pytest.mark.parametrize("kind", ["rating", "tags", "pair"])
def test_a_label_job_adds_to_the_votes_of_the_files(campaign, kind):
    voted(campaign, kind)
    job = launch(campaign, answers=4)
    assert job.spec.answer_kind == kind
    for worker in "abcd":
        work(campaign, job, worker)
    published = refresh(campaign.lake, "things")
    assert published.summary["votes"] == 5 * job.items
    check_labels(kind, published.result().labels)


@pytest.mark.parametrize("kind", ["rating", "tags", "pair"])
def test_the_review_queue_gives_gold(campaign, kind):
    voted(campaign, kind)
    job = campaign.review("things")
    work(campaign, job, "expert")
    labels = refresh(campaign.lake, "things").result().labels
    assert set(labels["source"]) == {"expert"}
    check_labels(kind, labels)
    assert "corrected" in campaign.statistics(job.name).outcomes
    with pytest.raises(InputError, match="No item of things is left"):
        campaign.review("things")


def test_an_unsolvable_item_is_not_one_without_tags(campaign):
    voted(campaign, "tags")
    job = launch(campaign, ITEMS[:2], kind="relabel")
    work(campaign, job, "expert", lambda _, task: UNSOLVABLE if task.item == "i0" else "[]")
    labels = refresh(campaign.lake, "things").result().labels
    assert (labels["source"].tolist()[:2], labels["label"][1]) == (["unsolvable", "expert"], [])
    with pytest.raises(InputError, match="not one of"):
        campaign.serving.submit(job.name, "expert", "x", "sea|moon")


def test_votes_keep_the_sides_as_each_worker_saw_them(campaign):
    voted(campaign, "pair")
    job = launch(campaign, answers=2)
    shown = [
        tuple(item_of(side.text) for side in task.sides)
        for worker in "ab"
        for task in work(campaign, job, worker, lambda *_: "left")
    ]
    assert {left < right for left, right in shown} == {True, False}
    votes = refresh(campaign.lake, "things").table("raw_crowd_labels").frame().query("worker != 'w'")
    assert sorted(zip(votes["left"], votes["right"], strict=True)) == sorted(shown)
    assert (votes["label"] == votes["left"]).all()


def test_a_table_of_items_can_list_the_pairs(campaign):
    pairs = pd.DataFrame({"item": ["q1", "q2"], "text": ["What is two and two?", "Name a colour."]})
    import_items(
        campaign.lake, "things", pairs.assign(left=["Four", "Seven"], right=["Five", "Red"]), ["a", "b"], "x"
    )
    job = launch(campaign, answer_kind="pair", answers=1)
    tasks = work(
        campaign, job, "ann", lambda _, task: "left" if task.sides[0].text in ("Four", "Red") else "right"
    )
    assert {task.text for task in tasks} == set(pairs["text"])
    labels = refresh(campaign.lake, "things").result().labels
    assert labels.set_index("item")["label"].to_dict() == {"q1": "Four", "q2": "Red"}


def test_a_rating_within_one_level_passes_a_test(campaign):
    voted(campaign, "rating", gold=pd.DataFrame({"item": ITEMS[:2], "label": "fair"}))
    job = launch(campaign, qualification=2)
    for level in ("good", "great"):
        work(campaign, job, level, lambda *_, level=level: level)
    assert campaign.workers(job.name).set_index("worker")["excluded"].to_dict() == {
        "good": False,
        "great": True,
    }


@pytest.mark.parametrize("platform", ["files", "label-studio", "replay"])
def test_a_platform_that_cannot_ask_a_kind_says_so(campaign, platform):
    voted(campaign, "tags")
    with pytest.raises(InputError, match=f"{platform} cannot ask for answers of the kind tags"):
        launch(campaign, platform=platform)


def test_the_levels_cannot_be_reordered(campaign):
    voted(campaign, "rating")
    with pytest.raises(InputError, match="have the levels 'awful'"):
        launch(campaign, levels=LEVELS[::-1])
