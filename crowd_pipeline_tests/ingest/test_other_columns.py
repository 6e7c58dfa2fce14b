"""Tables whose items, votes or questions are not in the columns that their names suggest."""

import numpy as np
import pandas as pd
import pytest

from crowd_pipeline import InputError, correct_labels, load_labels, read_annotations, read_gold
from crowd_pipeline.ingest import ClassList, read_export
from crowd_pipeline_tests.ingest.support import pairs, triples
from crowd_pipeline_tests.ingest.test_layouts import LAYOUTS, by_item, counts, matrix, random_votes
from crowd_pipeline_tests.ingest.test_refusals import suggested
from crowd_pipeline_tests.lakes import command

VOTES = random_votes(0)
ROWS = np.arange(len(VOTES))
YES = np.where(VOTES["label"] == "oak", "yes", "no")


def first_suggestion(path, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read_annotations(path)
    return suggested(refusal.value)[0]


@pytest.mark.parametrize(
    "beside", [{"id": ROWS}, {"vote_id": ROWS}, {"secs": ROWS / 7}, {"id": ROWS, "screen": ROWS % 2}]
)
def test_a_votes_own_id_is_not_taken_for_its_item(save, beside):
    table = pd.DataFrame({**beside, "photo": VOTES["item"], "label": VOTES["label"]})
    assert first_suggestion(save(table.to_csv(index=False)), "'photo' repeats") == {"item": "photo"}
    with pytest.raises(InputError, match="item='photo'"):
        correct_labels(table)


def test_a_feature_that_repeats_is_no_item():
    texts = [f"a sentence of its own, number {row}" for row in ROWS]
    table = pd.DataFrame({"id": ROWS, "author": VOTES["item"], "text": texts, "label": VOTES["label"]})
    assert read_annotations(table)["item"].is_unique


def test_a_no_to_the_only_class_is_a_vote_against_it(lake, save):
    table = VOTES.assign(label="oak", answer=YES)
    plain = VOTES.assign(label=np.where(YES == "yes", "oak", "not oak"))
    expected = correct_labels(plain).labels["label"].tolist()
    assert set(expected) == {"oak", "not oak"}
    command(lake, "run", save(table.to_csv(index=False), "oaks.csv"))
    for result in (load_labels("oaks", lake=lake), correct_labels(table)):
        assert result.labels["label"].tolist() == expected
    assert set(read_export(table, classes=ClassList.of(["oak", "elm"])).votes["label"]) == {"oak", "elm"}


def test_a_no_is_no_class_where_another_file_brings_others(lake, save):
    asked = VOTES.assign(worker="asked " + VOTES["worker"], label="oak", answer=YES)
    files = save(asked.to_csv(index=False), "asked.csv"), save(VOTES.to_csv(index=False))
    command(lake, "run", *files, "--name", "trees")
    assert set(load_labels("trees", lake=lake).summary["classes"]) == set(VOTES["label"])


@pytest.mark.parametrize(
    "columns",
    [
        {"label": "oak", "response": YES},
        {"label": "oak", "answer": YES == "yes"},
        {"label": VOTES.groupby("item")["label"].transform("first"), "guess": VOTES["label"]},
    ],
)
def test_a_label_that_was_shown_is_not_taken_for_the_votes(save, columns):
    table, said = VOTES.assign(**columns), list(columns)[-1]
    assert first_suggestion(save(table.to_csv(index=False)), "No two workers differ") == {"label": said}
    with pytest.raises(InputError, match=f"label='{said}'"):
        correct_labels(table)


@pytest.mark.parametrize("name", ["target", "y", "species", "ground_truth"])
def test_a_labelled_table_under_another_name(save, name):
    path = save(pd.DataFrame({"height": ROWS / 7, "width": ROWS % 11 / 4, name: YES}).to_csv(index=False))
    options = {} if name in ("target", "y") else first_suggestion(path, "--label")
    assert options in ({}, {"label": name})
    assert pairs(read_annotations(path, **options)) == list(zip(map(str, ROWS), YES, strict=True))


@pytest.mark.parametrize("name", ["gold", "target"])
def test_a_wide_tables_truth_is_named_and_is_no_vote(save, name):
    path = save(matrix(VOTES).assign(**{name: lambda table: table["ann"]}).to_csv())
    with pytest.warns(UserWarning, match=f"'{name}' holds no worker's votes.*--gold"):
        assert triples(read_annotations(path)) == triples(VOTES)


def test_a_wide_table_is_its_own_gold_file(save):
    path = save("pairID,label1,label2,gold_label\na,x,x,x\nb,x,y,y\n")
    assert pairs(read_gold(path)) == [("a", "x"), ("b", "y")]


def test_counts_beside_an_index_and_their_majority(save):
    table = counts(VOTES).drop(columns="item").assign(count=lambda rows: rows.sum(axis=1), label="oak")
    path = save(table.rename_axis("Unnamed: 0").to_csv())
    assert first_suggestion(path, "may count the votes") == {"format": "counts"}


def test_workers_that_are_objects_with_their_labels(save):
    table = by_item(VOTES, annotators=lambda own: own[["worker", "label"]].to_dict("records"))
    assert triples(read_annotations(save(table.to_dict("records"), "votes.json"))) == triples(VOTES)


QUESTIONS = VOTES.rename(columns={"label": "tree"}).assign(sure=ROWS % 2, stars=ROWS % 5 + 1)


def test_a_column_for_each_question(lake, save):
    described = QUESTIONS.assign(site=QUESTIONS["item"].str[-1], age=QUESTIONS["worker"].map(hash), secs=ROWS)
    path = save(described.to_csv(index=False), "trees.csv")
    with pytest.warns(UserWarning, match="not read as questions: 'site', 'age', 'secs'"):
        votes = read_annotations(path)
    assert list(votes["question"].unique()) == ["tree", "sure", "stars"]
    assert triples(votes[votes["question"] == "tree"]) == triples(VOTES)
    command(lake, "run", path, "--kind", "stars=rating")
    for result in (
        load_labels("trees", lake=lake),
        correct_labels(QUESTIONS, settings={"kind": "stars=rating"}),
    ):
        assert result.question("stars").summary["kind"] == "rating"
        assert (
            result.question("tree").labels["label"].tolist() == correct_labels(VOTES).labels["label"].tolist()
        )


def test_columns_of_questions_can_be_chosen():
    assert triples(read_annotations(QUESTIONS, question="tree")) == triples(VOTES)
    assert set(read_annotations(QUESTIONS, columns="s*")["question"]) == {"sure", "stars"}
    assert triples(read_annotations(VOTES.rename(columns={"label": "tree"}))) == triples(VOTES)


@pytest.mark.parametrize("joint", [" ", ", "])
def test_a_name_and_a_class_of_two_words_are_one_vote(save, joint):
    votes = VOTES.assign(worker="Dr" + joint + VOTES["worker"], label="old" + joint + VOTES["label"].str[-3:])
    for given in (votes, save(votes.to_csv(index=False))):
        assert triples(read_annotations(given)) == triples(votes)


@pytest.mark.parametrize("layout", ["counts", "0/1 columns"])
def test_a_row_of_totals_is_no_vote(save, layout):
    table = LAYOUTS[layout][0](VOTES)
    total = table.select_dtypes("number").sum().to_frame().T.assign(item="Total")
    path = save(pd.concat([table, total]).to_csv(index=False))
    assert sorted(pairs(read_annotations(path))) == sorted(pairs(VOTES))


def test_a_row_without_a_label_needs_no_confidence(save):
    path = save("item,worker,label,confidence\n,,,-\na,w,oak,0.5\nb,w,elm,0.75\nTotal,,,1.25\n")
    assert read_annotations(path)["confidence"].tolist() == [0.5, 0.75]


@pytest.mark.parametrize("name", ["votes.csv", "votes.json"])
def test_a_markdown_fence_is_no_row(save, name):
    text = VOTES.to_csv(index=False) if name.endswith("csv") else VOTES.to_json(orient="records")
    export = read_export(save(f"```{name[6:]}\n{text}\n```\n", name))
    assert (triples(export.votes), export.rows_read) == (triples(VOTES), len(VOTES))


def test_votes_that_are_sorted_by_label_are_not_taken_for_shown_labels():
    rows = np.arange(18_000)
    votes = pd.DataFrame({"item": rows // 3, "worker": rows % 3, "label": rows % 4 == 0, "sure": rows % 2})
    assert len(read_annotations(votes.sort_values(["label", "item"]))) == len(rows)
