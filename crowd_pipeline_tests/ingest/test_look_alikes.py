"""Simulated tables that look like another layout, or whose text is split or joined in an unusual way."""

import csv
import json
import string

import numpy as np
import pandas as pd
import pytest

from crowd_pipeline import InputError, correct_labels, load_labels, read_annotations
from crowd_pipeline.ingest import read_export, read_labelled_table
from crowd_pipeline_tests.ingest.support import as_csv, pairs, triples
from crowd_pipeline_tests.ingest.test_refusals import suggested
from crowd_pipeline_tests.ingest.test_unusual_shapes import FULL, MATRIX, SCORES, SPARSE, tallies, wide
from crowd_pipeline_tests.lakes import command


def suggestions(path, cause, **options):
    with pytest.raises(InputError, match=cause) as refusal:
        read_annotations(path, **options)
    return suggested(refusal.value)


def turned(votes, name):
    return tallies(votes).T.rename_axis(index=name, columns=None)


@pytest.mark.parametrize("name", ["label", "tree", None])
@pytest.mark.parametrize("votes", [SPARSE, SPARSE[:30], SCORES])
def test_counts_with_a_row_for_each_class(save, votes, name):
    table = turned(votes, name)
    with_totals = pd.concat([table, table.sum().to_frame("Total").T]).rename_axis(name)
    for given in (table, save(table.to_csv()), save(with_totals.assign(total=7).to_csv(), "totals.csv")):
        assert sorted(pairs(read_annotations(given))) == sorted(pairs(votes))


@pytest.mark.parametrize("format", [None, "counts", "matrix", "survey"])
@pytest.mark.parametrize("name", ["class", "tree"])
def test_uneven_counts_with_a_row_for_each_class_are_asked_about(save, name, format):
    votes = SPARSE.drop(index=range(0, 300, 13))
    path = save(turned(votes, name).to_csv())
    options = suggestions(path, "rows may be the classes", format=format)[0]
    assert sorted(pairs(read_annotations(path, **options))) == sorted(pairs(votes))


def test_the_classes_may_be_in_any_column_and_a_slip_in_a_count_is_named(save):
    table = turned(SPARSE, "tree").reset_index().iloc[:, ::-1].assign(site="north").astype(object)
    assert sorted(pairs(read_annotations(save(table.to_csv(index=False))))) == sorted(pairs(SPARSE))
    table.loc[1, "p7"] = "#REF!"
    with pytest.raises(InputError, match="'p7' has '#REF!' in row 3"):
        read_annotations(save(table.to_csv(index=False)))


def test_an_object_that_lacks_its_label_is_no_vote(save):
    votes = [{"worker": "ann", "label": "oak"}, {"worker": "bob"}, {"worker": "eve", "label": "elm"}]
    read = read_annotations(save([{"id": "a", "annotations": votes}], "votes.json"))
    assert triples(read) == [("a", "ann", "oak"), ("a", "eve", "elm")]


def test_counts_in_a_cell_beside_numbers_are_no_classes(save):
    path = save([{"id": 1, "tally": {"oak": 2}}, {"id": 2, "tally": {"oak": 1, "elm": 1}}], "votes.json")
    votes = read_annotations(path, format="counts", label="tally")
    assert sorted(pairs(votes)) == [("1", "oak"), ("1", "oak"), ("2", "elm"), ("2", "oak")]


def test_ranks_add_up_evenly_and_are_no_counts():
    ranks = pd.DataFrame({f"judge {name}": np.roll([1, 2, 3], name == "f") for name in "abcdef"})
    votes = read_annotations(ranks.set_axis(["p1", "p2", "p3"]).rename_axis("photo"), format="matrix")
    assert (len(votes), votes["worker"].nunique()) == (18, 6)


SAID = pd.DataFrame(
    [["oak", "oak", "elm"], ["elm", "elm", "elm"], ["ash", "oak", "ash"], ["oak", "elm", "ash"]]
)


@pytest.mark.parametrize("tie", ["oak", "tie", None])
@pytest.mark.parametrize(
    ("workers", "name", "copies"),
    [
        ("r1 r2 r3", "tree", 1),
        ("ann bob eve", "team_pick", 1),
        ("ann bob eve", "verdict", 1),
        ("ann bob eve", "tree", 5),
    ],
)
def test_a_small_tables_majority_is_no_worker(save, workers, name, copies, tie):
    table = pd.concat([SAID.set_axis(workers.split(), axis=1)] * copies, ignore_index=True).rename_axis(
        "item"
    )
    path = save(table.assign(**{name: ["oak", "elm", "ash", tie] * copies}).to_csv())
    votes = read_annotations(
        path, **suggestions(path, f"{name!r} always has the majority", format="matrix")[0]
    )
    assert votes["worker"].tolist() == workers.split() * len(table)


def test_a_worker_may_be_with_the_majority_on_a_few_items():
    table = SAID.set_axis(["ann", "bob", "eve"], axis=1).assign(kim=["oak", "elm", "ash", "oak"])
    assert len(read_annotations(table, format="matrix")) == 16


@pytest.mark.parametrize(
    ("typed", "classes"),
    [
        ([*string.ascii_lowercase * 5, *"AB"], 28),
        ([*"aAbc" * 10], 4),
        ([*"abcd" * 10, "A"], 4),
        ([*"yYnN" * 10], 2),
    ],
)
def test_with_one_label_an_item_letters_may_differ_by_case(save, typed, classes):
    table = pd.DataFrame({"id": range(len(typed)), "size": np.arange(len(typed)) / 7, "label": typed})
    path = save(table.to_csv(index=False))
    assert read_annotations(path)["label"].nunique() == classes
    assert read_labelled_table(path)[1]["label"].nunique() == classes
    assert len(correct_labels(table, method="majority").summary["classes"]) == classes


ANIMALS = pd.DataFrame(
    {
        "animal": ["frog", "frog", *(f"bird{letter}" for letter in string.ascii_lowercase)],
        "stings": ["yes", *["no"] * 27],
        "label": ["amphibian"] * 2 + ["wader", "finch"] * 13,
    }
)


def test_two_things_with_one_name_are_two_items(lake, save):
    export = read_export(save(ANIMALS.to_csv(index=False)))
    assert (export.votes["item"].nunique(), export.features["stings"].tolist()) == (28, [*ANIMALS["stings"]])

    path = save(ANIMALS.rename(columns={"animal": "id"}).to_csv(index=False), "animals.csv")
    assert suggestions(path, "same 'id' differ in 'stings'") == [{"item": ""}, {"item": "id"}]
    command(lake, "run", path, "--item", "")
    assert len(load_labels("animals", lake=lake).labels) == 28
    features, truth = read_labelled_table(path)
    assert sorted(pairs(features.merge(truth), "stings")) == sorted(pairs(ANIMALS, "stings"))


def test_a_second_label_for_the_same_thing_is_a_second_vote():
    table = ANIMALS.rename(columns={"animal": "item"}).assign(stings="no", seconds=range(28))
    assert read_annotations(table)["item"].nunique() == 27


SIGNED = SPARSE.assign(cell=SPARSE["worker"] + "; " + SPARSE["label"], seat=list("12345") * 60)
BY_CLASS = SPARSE.groupby(["item", "label"])["worker"]
AS_TEXT = {
    "double colons": SPARSE.to_csv(index=False).replace(",", "::"),
    "R's row names": SPARSE.to_csv(sep=" ", index_label=False, quoting=csv.QUOTE_ALL),
    "R's row names without quotes": SPARSE.to_csv(sep="\t", index_label=False),
    "R's row names as the items": wide(SPARSE).to_csv(sep="\t", index_label=False),
    "joined matrices with other workers": "".join(wide(part).to_csv() for part in (SPARSE[:5], SPARSE[5:])),
    "workers under classes": BY_CLASS.agg(", ".join).unstack().to_csv(),
    "workers under classes, with spaces": BY_CLASS.agg(" ".join).unstack().assign(site="north").to_csv(),
    "lists of workers under classes": BY_CLASS.agg(list).unstack().to_csv(),
    "worker; label": SIGNED[["item", "cell"]].to_csv(index=False, header=["item", "vote"]),
    "label=worker": SPARSE.assign(label=SPARSE["label"] + "=" + SPARSE["worker"])[["item", "label"]].to_csv(),
    "worker; label in seats": SIGNED.pivot(index="item", columns="seat", values="cell")
    .add_prefix("vote")
    .to_csv(),
    "worker; label in one cell": SIGNED.groupby("item")["cell"].agg(" | ".join).rename("votes").to_csv(),
}


@pytest.mark.parametrize("form", AS_TEXT)
def test_votes_that_need_no_option(save, form):
    assert triples(read_annotations(save(AS_TEXT[form]))) == triples(SPARSE)


def test_double_colons_in_quotes_stay(save):
    assert triples(read_annotations(save('item::worker::label\na::w::"std::map"\n'))) == [
        ("a", "w", "std::map")
    ]


def test_a_comma_in_every_label_makes_no_row_names(save):
    with pytest.raises(InputError, match="Row 2 has more cells"):
        read_annotations(save("item,worker,label\na,w,tea, iced\nb,w,tea, hot\n"))


def test_a_repeated_header_takes_no_items_number(save):
    text = MATRIX[:50].to_csv(index=False) + MATRIX[50:].to_csv(index=False)
    numbers = {item: str(number) for number, item in enumerate(MATRIX.index)}
    assert triples(read_annotations(save(text))) == triples(FULL.replace({"item": numbers}))


def test_joined_tables_of_counts(save):
    text = tallies(SPARSE)[:30].to_csv() + tallies(SPARSE)[30:].to_csv()
    assert sorted(pairs(read_annotations(save(text)))) == sorted(pairs(SPARSE))


def test_joined_qualtrics_exports(save):
    ids = [json.dumps({"ImportId": each}) for each in ("_recordId", "QID1", "QID2")]
    headers = ["ResponseId", "Q1", "Q2"], ["Response ID", "Which tree?", "And this?"], ids
    votes = read_annotations(save(as_csv(*headers, ["R_1", "oak", "elm"], *headers, ["R_2", "oak", "oak"])))
    assert triples(votes) == [
        ("Q1", "R_1", "oak"),
        ("Q1", "R_2", "oak"),
        ("Q2", "R_1", "elm"),
        ("Q2", "R_2", "oak"),
    ]


def test_paths_reach_the_item_and_the_worker_too(save):
    rows = [
        {"about": {"photo": item, "by": who}, "said": {"tree": tree}} for item, who, tree in SPARSE.to_numpy()
    ]
    votes = read_annotations(
        save(rows, "votes.json"), item="about.photo", worker="about.by", label="said.tree"
    )
    assert triples(votes) == triples(SPARSE)
