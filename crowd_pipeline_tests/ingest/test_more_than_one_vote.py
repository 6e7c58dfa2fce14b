"""Tables that look like one vote a row, and hold something more: parts of items, regions or second votes."""

import json

import numpy as np
import pandas as pd
import pytest

from crowd_pipeline import InputError, correct_labels, read_annotations
from crowd_pipeline_tests.ingest.support import pairs, triples
from crowd_pipeline_tests.ingest.test_made_columns import IDS, SEATS, first_advice, sizes
from crowd_pipeline_tests.ingest.test_published_layouts import ITEM, SENTENCES, TRUE, VOTES, refusal

CROWD = VOTES.assign(worker=[f"w{row % 53}" for row in range(120)])
"""No worker meets two neighbouring items."""
LEFT, RIGHT = VOTES[:60], VOTES[60:].reset_index(drop=True)


def as_file(save, table):
    return save(table.to_csv(index=False))


@pytest.mark.parametrize(
    "table",
    [
        LEFT.join(RIGHT.add_suffix(".1")),
        LEFT.add_suffix("1").join(RIGHT.add_suffix("2")),
        LEFT[["item", "label"]].add_prefix("ann_").join(RIGHT[["item", "label"]].add_prefix("bob_")),
        pd.DataFrame(
            {"item": IDS, "rater1": SEATS["label_1"], "item2": IDS[::-1].array, "rater2": SEATS["label_2"]}
        ),
    ],
)
def test_tables_side_by_side_are_refused_by_name(save, table):
    assert "crowd-pipeline run" not in str(refusal(as_file(save, table), "side by side"))
    with pytest.raises(InputError, match="side by side"):
        correct_labels(table, method="majority")


def test_a_header_that_comes_twice_in_a_row_is_named(save):
    text = pd.concat([SEATS.assign(item=IDS)] * 2, axis=1).to_csv(index=False)
    assert "side by side" in str(refusal(save(text), "More than one column"))


def test_the_two_halves_of_an_item_are_no_tables(save):
    halves = {"id1": ITEM, "genre1": TRUE, "id2": ITEM + 50, "genre2": 2 - TRUE}
    assert triples(read_annotations(as_file(save, VOTES.assign(**halves)))) == triples(VOTES)


def test_a_second_worker_in_the_row_is_not_dropped(save):
    rows = [VOTES[seat::3].reset_index(drop=True) for seat in (0, 1)]
    table = rows[0].assign(second_worker=rows[1]["worker"], second_label=rows[1]["label"])
    refusal(as_file(save, table), "worker1, label1, worker2 and label2")
    renamed = table.set_axis(["item", "worker1", "label1", "worker2", "label2"], axis=1)
    assert triples(read_annotations(as_file(save, renamed))) == triples(pd.concat(rows))


@pytest.mark.parametrize("part", ["system", "model", "criterion", "variant"])
def test_an_items_parts_are_not_pooled_where_no_worker_repeats(save, part):
    table = CROWD.assign(item=ITEM // 4, **{part: np.array(list("abcd"))[ITEM % 4]})
    assert sizes(first_advice(as_file(save, table), "second part")) == (120, 40, 53)
    with pytest.raises(InputError, match="second part"):
        correct_labels(table, method="majority")


def test_each_systems_output_may_have_one_vote(save):
    table = CROWD.assign(system=["a", "b", "c"] * 40).rename(columns={"label": "verdict"})
    votes = first_advice(as_file(save, table), "second part")
    assert sizes(votes) == (120, 120, 53)
    assert "question" not in votes.columns


@pytest.mark.parametrize("name", ["model", "team"])
def test_a_column_that_describes_the_workers_is_no_part(save, name):
    runs = [VOTES.assign(worker=VOTES["worker"] + "x", label=VOTES["label"].array[::-1]), VOTES]
    table = pd.concat([run.assign(**{name: group}) for run, group in zip(runs, "ab", strict=True)])
    assert triples(read_annotations(as_file(save, table))) == triples(table)


@pytest.mark.parametrize(
    ("kind", "places"),
    [
        ("boxes", {name: np.arange(120) + 7 for name in ("xmin", "ymin", "xmax", "ymax")}),
        ("boxes", {name: np.arange(120) + 7 for name in ("x", "y", "width", "height")}),
        ("boxes", {"bbox": [json.dumps([row, 5, 20, 30]) for row in range(120)]}),
        ("spans", {"start": np.arange(120), "end": np.arange(120) + 4, "item": ITEM // 3}),
        ("spans", {"label": [json.dumps(["O", f"B-{tree}", "O"]) for tree in VOTES["label"]]}),
    ],
)
def test_regions_in_plain_columns_are_refused_by_name(save, kind, places):
    table = VOTES.assign(**places)
    assert "crowd-pipeline run" not in str(refusal(as_file(save, table), f"{kind}, which are not read"))
    with pytest.raises(InputError, match=kind):
        correct_labels(table, method="majority")


@pytest.mark.parametrize(
    "others",
    [
        dict.fromkeys(("xmin", "ymin", "xmax", "ymax"), ITEM),
        {"start": ITEM, "end": ITEM + 4},
        {"start": np.arange(120) * 30, "end": np.arange(120) * 30 + 9},
    ],
    ids=["the item is a box", "the item is a span", "the vote's times"],
)
def test_places_that_no_worker_chose_are_no_regions(save, others):
    assert triples(read_annotations(as_file(save, VOTES.assign(**others)))) == triples(VOTES)


def test_the_author_of_an_item_is_not_its_only_worker(save):
    checks = VOTES.groupby("item", sort=False)[["worker", "label"]].apply(
        lambda rows: rows.to_dict("records")
    )
    table = pd.DataFrame({"id": IDS, "worker": "w0", "label": SEATS["label_1"], "checks": checks.array})
    path = save(table.to_json(orient="records", lines=True), "votes.jsonl")
    assert triples(first_advice(path, "may hold the votes")) == triples(VOTES)


def test_a_rounded_mean_does_not_replace_its_ratings(save):
    ratings = (TRUE + np.random.default_rng(0).integers(3, size=120)).reshape(40, 3)
    table = pd.DataFrame({"id": IDS, "scores": ratings.tolist(), "label": ratings.mean(axis=1).round()})
    votes = first_advice(save(table.to_json(orient="records"), "votes.json"), "may hold the votes")
    assert sorted(votes["label"].astype(int)) == sorted(ratings.ravel())


def test_joined_ratings_in_a_file_without_a_header(save):
    ratings = TRUE.reshape(40, 3)
    rows = zip(ratings.mean(axis=1), ratings, SENTENCES, strict=True)
    path = save(
        "".join(f"{mean}\t3\t{' '.join(map(str, own))}\t{text}\n" for mean, own, text in rows), "a.tsv"
    )
    assert sorted(pairs(first_advice(path, "may hold the votes"))) == sorted(
        zip(map(str, ITEM), map(str, TRUE), strict=True)
    )


def test_a_truth_that_differs_between_workers_is_their_answer(save):
    table = VOTES.rename(columns={"label": "gold"})
    assert triples(read_annotations(as_file(save, table))) == triples(VOTES)


def test_a_workers_operating_system_is_no_part(save):
    table = VOTES.assign(system=np.where(VOTES["worker"] < "w4", "Linux", "Windows"))
    assert triples(read_annotations(as_file(save, table))) == triples(VOTES)


def test_parts_are_remarked_on_when_the_items_are_named(save):
    table = VOTES.drop(columns="item").assign(story_id=ITEM // 4, dimension=np.array(list("abcd"))[ITEM % 4])
    with pytest.warns(UserWarning, match="differ in 'dimension'"):
        assert read_annotations(as_file(save, table), item="story_id")["item"].nunique() == 10


def test_each_criterion_may_have_its_own_crowd(save):
    table = pd.concat(
        [CROWD.assign(worker=name + CROWD["worker"], criterion=name) for name in ("tone", "plot")]
    )
    assert sizes(first_advice(as_file(save, table), "second part")) == (240, 80, 106)


def test_regions_are_refused_by_name_under_any_columns(save):
    boxes = VOTES.rename(columns={"item": "image"}).assign(**dict.fromkeys("xywh", np.arange(120)))
    refusal(as_file(save, boxes), "hold boxes")
    tokens = VOTES.drop(columns="label").assign(ner_tags=[["O", f"B-{tree}", "O"] for tree in VOTES["label"]])
    refusal(tokens, "marks spans")
