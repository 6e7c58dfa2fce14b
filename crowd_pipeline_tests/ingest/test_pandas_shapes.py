"""Votes as pandas' pivots, crosstabs and groups leave them, in memory and in each file that it writes."""

import io

import numpy as np
import pandas as pd
import pytest

from crowd_pipeline import InputError, correct_labels, read_annotations
from crowd_pipeline_tests.ingest.support import pairs, triples
from crowd_pipeline_tests.ingest.test_made_columns import first_advice
from crowd_pipeline_tests.ingest.test_published_layouts import ITEM, TREES, VOTES

FULL = VOTES.assign(worker=["ann", "bob", "eve"] * 40)
TWO = FULL.rename(columns={"label": "tree"}).assign(
    bark=np.where((ITEM + (ITEM % 7 == 0)) % 2, "rough", "smooth")
)


def written(table, container, save):
    if container == "frame":
        return table
    data = io.BytesIO()
    {"csv": table.to_csv, "xlsx": table.to_excel, "parquet": table.to_parquet}[container](data)
    return save(data.getvalue(), f"votes.{container}")


CONTAINERS = pytest.mark.parametrize("container", ["frame", "csv", "xlsx", "parquet"])


@CONTAINERS
def test_a_pivot_with_two_questions(save, container):
    votes = read_annotations(written(TWO.pivot(index="item", columns="worker"), container, save))
    assert set(votes["question"]) == {"tree", "bark"}
    for question, own in votes.groupby("question"):
        assert triples(own) == triples(TWO.rename(columns={question: "label"}))


@pytest.mark.parametrize("title", ["", "Trees\n\n", "sep=,\n"])
@pytest.mark.parametrize("line_end", ["\n", ",\r\n"])
def test_a_pivot_as_people_save_it(save, title, line_end):
    text = title + VOTES.pivot(index="item", columns="worker").to_csv().replace("\n", line_end)
    assert triples(read_annotations(save(text))) == triples(VOTES)


@CONTAINERS
def test_a_pivot_without_values(save, container):
    table = VOTES.pivot(index="item", columns="worker")
    assert triples(read_annotations(written(table, container, save))) == triples(VOTES)


@pytest.mark.parametrize("ids", [range(1, 41), [f"p{number}" for number in range(40)]])
@pytest.mark.parametrize("container", ["frame", "csv", "parquet", "split"])
def test_an_unnamed_index_names_the_items(save, container, ids):
    table = pd.DataFrame(FULL["label"].to_numpy().reshape(40, 3), ids, ["ann", "bob", "eve"])
    is_split = container == "split"
    given = save(table.to_json(orient="split"), "votes.json") if is_split else written(table, container, save)
    assert triples(read_annotations(given)) == triples(FULL.assign(item=[str(ids[place]) for place in ITEM]))


@pytest.mark.parametrize("name", ["All", "Summe"])
@CONTAINERS
def test_a_crosstabs_margins_are_no_votes(save, container, name):
    table = pd.crosstab(VOTES["item"], VOTES["label"], margins=True, margins_name=name)
    votes = read_annotations(written(table, container, save), format="counts")
    assert sorted(pairs(votes)) == sorted(pairs(VOTES))


@pytest.mark.parametrize("name", [0, "size", "count", "Freq"])
@pytest.mark.parametrize("container", ["frame", "csv"])
def test_the_sizes_of_groups_are_counts(save, container, name):
    table = VOTES.groupby(["item", "label"]).size().to_frame(name)
    assert sorted(pairs(read_annotations(written(table, container, save)))) == sorted(pairs(VOTES))


def test_counts_in_the_workers_column_are_asked_about(save):
    table = VOTES.groupby(["item", "label"], as_index=False).count()
    votes = first_advice(save(table.to_csv(index=False)), "may be counts")
    assert sorted(pairs(votes)) == sorted(pairs(VOTES))
    with pytest.raises(InputError, match="format='counts'"):
        correct_labels(table, method="majority")


def test_two_numbered_workers_may_always_disagree():
    votes = pd.DataFrame({"item": np.repeat(range(20), 2), "worker": [1, 2] * 20, "label": ["a", "b"] * 20})
    assert len(read_annotations(votes)) == 40


@pytest.mark.parametrize("items", [24, 150])
@pytest.mark.parametrize("seed", range(4))
def test_uneven_counts_with_a_row_for_each_class(save, items, seed):
    rng = np.random.default_rng(seed)
    item = np.repeat(np.arange(items), rng.integers(2, 10, items))
    true = rng.integers(3, size=items)[item]
    label = TREES[np.where(rng.random(len(item)) < 0.8, true, rng.integers(3, size=len(item)))]
    votes = pd.DataFrame({"item": [f"p{number}" for number in item], "label": label})
    path = save(pd.crosstab(votes["label"], votes["item"]).rename_axis("tree").to_csv())
    assert sorted(pairs(first_advice(path, "rows may be the classes"))) == sorted(pairs(votes))
    with pytest.raises(InputError, match="rows may be the classes"):
        read_annotations(path, format="counts")


def test_raters_in_rows_who_share_out_the_items_are_no_classes(save):
    ratings = VOTES.assign(label=VOTES["label"].map({"oak": "1", "elm": "2", "ash": "3"}))
    table = ratings.pivot(index="worker", columns="item", values="label").rename_axis("name")
    assert triples(read_annotations(save(table.to_csv()), format="survey")) == triples(ratings)


def test_split_json_has_the_same_limits_as_any_file(save):
    table = {"columns": list(range(20_001)), "index": [1], "data": [[0] * 20_001]}
    with pytest.raises(InputError, match="20,000 columns"):
        read_annotations(save(table, "votes.json"))
