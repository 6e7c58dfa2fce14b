"""Votes among the remarks, codes, totals and timings that teams keep beside them."""

import numpy as np
import pandas as pd
import pytest

from crowd_pipeline import InputError, read_annotations
from crowd_pipeline_tests.ingest.support import as_csv, as_xlsx, pairs, triples
from crowd_pipeline_tests.ingest.test_other_columns import first_suggestion

TREES = ["oak", "elm", "ash"]


def simulated(classes=TREES, workers=4, asked=1.0):
    rng = np.random.default_rng(0)
    rows = [
        (f"p{item}", f"w{worker}", truth if rng.random() < 0.75 else rng.choice(classes))
        for item, truth in enumerate(rng.choice(classes, 60))
        for worker in range(workers)
        if rng.random() < asked
    ]
    return pd.DataFrame(rows, columns=["item", "worker", "label"], dtype=str)


VOTES = simulated()


def as_matrix(votes):
    return votes.pivot(index="item", columns="worker", values="label").reset_index()


def test_a_few_remarks_and_the_truth_in_french_are_no_workers():
    table = as_matrix(VOTES).rename(columns={"w0": "ann", "w1": "bob", "w2": "eve", "w3": "joe"})
    table = table.assign(vérité=table["ann"], todo=["look again"] * 8 + [None] * 52)
    with pytest.warns(UserWarning, match="'todo'"):
        assert set(read_annotations(table)["worker"]) == {"ann", "bob", "eve", "joe"}


@pytest.mark.parametrize("code", ["9", "99", "998"])
def test_a_code_past_the_end_of_a_scale_is_asked_about(save, code):
    votes = simulated(list("12345"), asked=0.8)
    path = save(as_matrix(votes).fillna(code).to_csv(index=False))
    assert first_suggestion(path, "mean no vote") == {"missing": code}
    assert triples(read_annotations(path, missing=code)) == triples(votes)


def test_the_last_digit_is_a_class():
    votes = simulated(list("0123456789"))
    assert triples(read_annotations(as_matrix(votes))) == triples(votes)


@pytest.mark.parametrize("beside", [["Jahr"], ["Jahr", "Summe"], ["Seiten", "Summe"]])
def test_years_and_totals_are_no_classes(beside):
    votes = simulated(workers=20, asked=0.5)
    table = pd.crosstab(votes["item"], votes["label"])
    years = [None, *(2010 + np.arange(59) % 9)]
    others = {"Jahr": years, "Seiten": 1 + np.arange(60) % 7, "Summe": table.sum(axis=1)}
    read = read_annotations(table.assign(**{name: others[name] for name in beside}), format="counts")
    assert sorted(pairs(read)) == sorted(pairs(votes))


def test_a_flag_beside_a_box_for_each_class_is_another_question():
    boxes = pd.get_dummies(VOTES["label"], dtype=int).assign(flagged=(VOTES.index % 9 == 0).astype(int))
    read = read_annotations(VOTES[["item", "worker"]].join(boxes))
    assert triples(read[read["question"] == "label"]) == triples(VOTES)
    assert set(read["question"]) == {"label", "flagged"}


def test_a_second_part_of_the_item_is_found_in_a_sparse_crowd(save):
    votes = simulated(workers=20, asked=0.2)
    number = votes["item"].str[1:].astype(int)
    path = save(votes.assign(item=number // 3, turn=number % 3).to_csv(index=False))
    assert first_suggestion(path, "second part") == {"item": "item,turn"}


def test_qualtrics_wordings_that_start_as_the_header_does_are_no_new_header(save):
    table = VOTES.pivot(index="worker", columns="item", values="label")
    names = ["Progress", "ResponseId", *table.columns]
    wordings = ["Progress", "Response ID", *(f"Which tree is {name}?" for name in table.columns)]
    ids = [f'{{"ImportId":"QID{place}"}}' for place in range(len(names))]
    path = save(as_csv(names, wordings, ids, *([100, *row] for row in table.itertuples())))
    assert triples(read_annotations(path)) == triples(VOTES)


def test_argillas_lists_are_read_as_pandas_writes_them(save):
    lists = VOTES.groupby("item").agg(list).rename_axis("id")
    table = lists.rename(columns={"label": "tree.responses", "worker": "tree.responses.users"})
    assert triples(read_annotations(save(table.to_csv()))) == triples(VOTES)


def test_a_text_that_repeats_its_words_is_not_offered_as_votes(save):
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice([f"word{letter}" for letter in "abcdefghijklmnop"], 9)) for _ in range(60)]
    table = pd.DataFrame({"id": range(60), "text": texts, "tree": as_matrix(VOTES)["w0"]})
    assert first_suggestion(save(table.to_csv(index=False)), "no column 'label'") == {"label": "tree"}


def test_a_timing_is_not_offered_as_the_worker(save):
    table = pd.DataFrame({"photo": VOTES["item"], "label": VOTES["label"], "seconds": VOTES.index % 97})
    assert first_suggestion(save(table.to_csv(index=False)), "no column 'item'") == {"item": "photo"}


def test_boxes_beside_ids_of_unknown_names_are_offered_together(save):
    ids = VOTES[["item", "worker"]].set_axis(["Foto", "Kodierer"], axis=1)
    path = save(ids.join(pd.get_dummies(VOTES["label"]).map({True: "x", False: ""}.get)).to_csv(index=False))
    options = first_suggestion(path, "items and workers")
    assert triples(read_annotations(path, **options)) == triples(VOTES)


def test_relevance_judgments_are_offered_with_both_parts_of_the_item(save):
    number = VOTES["item"].str[1:].astype(int)
    columns = {"query_id": number // 6, "doc_id": number % 6, "assessor": VOTES["worker"]}
    path = save(pd.DataFrame(columns | {"grade": VOTES["label"]}).to_csv(index=False))
    assert first_suggestion(path, "names workers") == {
        "item": "query_id,doc_id",
        "worker": "assessor",
        "label": "grade",
    }


def test_the_labels_of_workers_sheets_are_offered(save):
    sheets = {name: [("id", "Baum"), *pairs(own)] for name, own in VOTES.groupby("worker")}
    path = save(as_xlsx(**sheets, empty=[]), "votes.xlsx")
    assert triples(read_annotations(path, **first_suggestion(path, "no column 'label'"))) == triples(VOTES)


def test_a_survey_that_asks_only_about_its_respondents_says_so(save):
    path = save(as_csv(["respondent", "age", "gender"], ["ann", 31, "f"], ["bob", 45, "m"]))
    with pytest.raises(InputError, match="describe its respondents, so none holds votes"):
        read_annotations(path, format="survey")


def test_a_slip_in_one_copy_of_an_items_text_makes_it_no_question():
    table = VOTES.rename(columns={"label": "tree"}).assign(text="A note about the photo " + VOTES["item"])
    table.loc[0, "text"] += "!"
    assert triples(read_annotations(table)) == triples(VOTES)
