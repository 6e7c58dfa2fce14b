"""Cells, columns and workers that only look like votes, and advice that does not take them for any."""

import warnings

import numpy as np
import pandas as pd
import pytest

from crowd_pipeline import InputError, correct_labels, read_annotations
from crowd_pipeline_tests.ingest.support import as_xlsx, pairs, triples
from crowd_pipeline_tests.ingest.test_made_columns import COUNTS, IDS, SEATS, first_advice, sizes
from crowd_pipeline_tests.ingest.test_more_than_one_vote import CROWD, as_file
from crowd_pipeline_tests.ingest.test_published_layouts import ITEM, SENTENCES, TREES, TRUE, VOTES

RNG = np.random.default_rng(1)
RATINGS = VOTES.assign(label=VOTES["label"].map({"oak": "0", "elm": "1", "ash": "2"}))
PANEL = pd.DataFrame(RATINGS["label"].to_numpy().reshape(40, 3), columns=["ann", "bob", "eve"]).assign(id=IDS)
IS_GAP = np.arange(120) % 7 == 0


@pytest.mark.parametrize("mark", ["NA", "N/A", "-99", "999"])
def test_a_mark_beside_a_scale_is_asked_about_in_a_long_table(save, mark):
    path = as_file(save, RATINGS.assign(label=RATINGS["label"].mask(IS_GAP, mark)))
    assert triples(first_advice(path, "or mean no vote")) == triples(RATINGS[~IS_GAP])


@pytest.mark.parametrize(("votes", "label"), [(VOTES, "NA"), (VOTES, "skip"), (RATINGS, "-1")])
def test_other_marks_are_classes_in_a_long_table(save, votes, label):
    votes = votes.assign(label=votes["label"].mask(IS_GAP, label))
    assert triples(read_annotations(as_file(save, votes))) == triples(votes)


@pytest.mark.parametrize("mark", ["skip", "Not rated", "no answer"])
def test_a_phrase_in_a_full_matrix_is_asked_about(save, mark):
    table = SEATS.mask(IS_GAP.reshape(40, 3), mark).assign(item=IDS)
    assert sorted(pairs(first_advice(as_file(save, table), "or mean no vote"))) == sorted(
        pairs(VOTES[~IS_GAP])
    )


def test_minus_one_in_lists_of_one_length_is_asked_about(save):
    lists = np.where(IS_GAP, -1, TRUE).reshape(40, 3).tolist()
    path = save(pd.DataFrame({"item": IDS, "labels": lists}).to_json(orient="records"), "votes.json")
    assert len(first_advice(path, "or mean no vote")) == (~IS_GAP).sum()
    assert (
        len(read_annotations(pd.DataFrame({"item": IDS, "labels": (TRUE - 1).reshape(40, 3).tolist()})))
        == 120
    )


@pytest.mark.parametrize(
    "name", ["Sex", "site", "grade_level", "n_sentences", "in_pilot", "scanner_type", "Speaker"]
)
def test_a_code_for_the_item_is_no_worker(save, name):
    path = as_file(save, PANEL.assign(**{name: np.random.default_rng(2).integers(3, size=40)}))
    with pytest.warns(UserWarning, match=name):
        assert set(read_annotations(path)["worker"]) == {"ann", "bob", "eve"}


@pytest.mark.parametrize(("name", "place"), [("joe", 0), ("joe", 3), ("joe_smith", 1)])
def test_a_spammer_is_a_worker(save, name, place):
    table = PANEL.copy()
    table.insert(place, name, np.random.default_rng(2).integers(3, size=40))
    path = as_file(save, table)
    with pytest.warns(UserWarning, match="no better than by chance"):
        assert set(read_annotations(path, format="matrix")["worker"]) == {"ann", "bob", "eve", name}


def test_an_original_label_is_no_worker_and_a_resident_is_one(save):
    table = SEATS.set_axis(["Rad1", "Rad2", "Resident"], axis=1).assign(
        original_label=SEATS["label_1"], id=IDS
    )
    assert set(read_annotations(as_file(save, table))["worker"]) == {"Rad1", "Rad2", "Resident"}


@pytest.mark.parametrize("name", ["Master", "Adjudication"])
def test_a_sheet_of_final_labels_is_no_worker(save, name):
    own = zip([name, "Ann", "Bob"], SEATS.columns, strict=True)
    sheets = {name: [["id", "label"], *zip(IDS, SEATS[seat], strict=True)] for name, seat in own}
    with pytest.warns(UserWarning, match=name):
        assert set(read_annotations(save(as_xlsx(**sheets), "codes.xlsx"))["worker"]) == {"Ann", "Bob"}


def test_a_screening_question_is_no_item(save):
    table = (SEATS == "oak").set_axis(SENTENCES).T.replace({True: "Yes", False: "No"})
    table.insert(0, "Are you a native English speaker?", ["Yes", "No", "Yes"])
    table.insert(0, "Timestamp", "2024-03-14 10:00:00")
    assert sizes(read_annotations(as_file(save, table))) == (120, 40, 3)


@pytest.mark.parametrize(
    ("name", "classes"),
    [
        ("oak votes (out of 3)", ["oak", "not oak"]),
        ("Number of raters who chose oak (Out of 3)", ["oak", "not oak"]),
        ("yes /3", ["yes", "no"]),
    ],
)
def test_a_total_may_stand_in_the_header(save, name, classes):
    votes = first_advice(save(COUNTS["oak"].rename(name).to_csv()), "no column 'label'")
    assert votes["label"].value_counts()[classes].tolist() == [COUNTS["oak"].sum(), 120 - COUNTS["oak"].sum()]


def test_a_score_out_of_ten_is_no_count(save):
    votes = first_advice(save(COUNTS["oak"].rename("score (out of 10)").to_csv()), "no column 'label'")
    assert len(votes) == 40


def test_counts_in_a_column_called_votes(save):
    table = pd.DataFrame({"id": IDS, "text": SENTENCES, "votes": COUNTS.to_numpy().tolist()})
    assert sizes(read_annotations(table, format="counts", label="votes"))[:2] == (120, 40)


@pytest.mark.parametrize(("name", "note"), [("gold", "named like the truth"), ("ANN", "only in letter case")])
def test_a_workers_name_is_remarked_on(save, name, note):
    votes = VOTES.assign(worker=VOTES["worker"].replace({"w0": "ann", "w1": name}))
    with pytest.warns(UserWarning, match=note):
        assert triples(read_annotations(as_file(save, votes))) == triples(votes)
    with pytest.warns(UserWarning, match=note):
        correct_labels(votes, method="majority")


def test_generated_ids_may_differ_in_case():
    with warnings.catch_warnings(action="error"):
        assert len(read_annotations(VOTES.replace({"w0": "aB3", "w1": "Ab3"}))) == 120


def test_a_duration_or_an_age_is_not_offered_as_an_id(save):
    table = VOTES.set_axis(["clip", "person", "heard"], axis=1)
    table = table.assign(lag=RNG.integers(300, 900, 120), age=table["person"].str[1].astype(int) + 20)
    assert triples(first_advice(as_file(save, table), "look like items and workers")) == triples(VOTES)


def test_two_ids_are_offered_for_items_with_one_vote(save):
    table = CROWD.drop(columns="item").assign(
        query_id=np.arange(120) % 4, doc_id=np.arange(120) // 4 * 7 % 31
    )
    table["label"] = RNG.permutation(table["label"].to_numpy())
    assert sizes(first_advice(as_file(save, table), "no column 'item'")) == (120, 120, 53)


def test_ratings_are_offered_in_a_file_that_starts_with_words(save):
    words = pd.DataFrame(RNG.choice(["sun", "sea", "sky", "ice"], (40, 2)), columns=["a", "b"])
    path = save(words.join(PANEL.drop(columns="id")).to_csv(header=False, index=False))
    assert sorted(first_advice(path, ".")["label"]) == sorted(RATINGS["label"])


def test_flags_do_not_hide_the_votes_that_a_label_sums_up(save):
    seats = (SEATS == "oak").astype(int).set_axis(["ann1", "ann2", "ann3"], axis=1)
    flags = pd.DataFrame(
        np.random.default_rng(2).integers(2, size=(40, 2)), columns=["is_retweet", "has_url"]
    )
    table = flags.join(seats).assign(id=IDS, label=(seats.sum(axis=1) > 1).astype(int))
    assert set(first_advice(as_file(save, table), "may hold the votes")["worker"]) == set(seats.columns)


def test_the_truth_is_not_offered_as_the_votes_of_models(save):
    table = VOTES.set_axis(["example_id", "model", "prediction"], axis=1).assign(gold_label=TREES[TRUE])
    assert triples(first_advice(as_file(save, table), ".")) == triples(VOTES)


def test_an_author_is_not_offered_in_place_of_the_reviewer(save):
    table = VOTES.set_axis(["post_id", "reviewer", "decision"], axis=1).assign(user_id=ITEM % 17)
    assert triples(first_advice(as_file(save, table), "no column 'item'")) == triples(VOTES)


def test_a_category_of_the_vote_does_not_hide_items_and_workers(save):
    table = VOTES.set_axis(["observation_id", "user_login", "taxon"], axis=1).reset_index(names="id")
    table["category"] = np.random.default_rng(2).choice(["leading", "supporting"], 120)
    assert triples(first_advice(as_file(save, table), "may name items and workers")) == triples(VOTES)


def test_models_are_workers_even_if_they_seldom_agree(save):
    votes = np.random.default_rng(2).choice(["yes", "no"], (40, 3))
    table = pd.DataFrame(votes, columns=["gpt_4o", "llama_70b", "phi_mini"]).assign(item=IDS)
    assert sizes(read_annotations(as_file(save, table))) == (120, 40, 3)


def test_a_participant_who_spoke_is_no_worker(save):
    table = SEATS.set_axis(["Ann", "Bob", "Eve"], axis=1).assign(id=IDS, participant=np.arange(40) % 6)
    assert sizes(first_advice(as_file(save, table), "'participant'")) == (120, 40, 3)


def test_a_suggestion_in_each_workers_sheet_is_no_worker(save):
    header, own = ["id", "model_label", "your_label"], {"Ann": "label_2", "Bob": "label_3"}
    sheets = {
        name: [header, *zip(IDS, SEATS["label_1"], SEATS[seat], strict=True)] for name, seat in own.items()
    }
    votes = first_advice(save(as_xlsx(**sheets), "codes.xlsx"), "no column 'label'")
    assert votes["label"].tolist() == [*SEATS["label_2"], *SEATS["label_3"]]


@pytest.mark.parametrize(("votes", "mark"), [(VOTES, "SKIPPED"), (VOTES, "n/a"), (RATINGS, "-1")])
def test_a_class_that_may_be_a_mark_is_remarked_on(save, votes, mark):
    path = as_file(save, votes.assign(label=votes["label"].mask(IS_GAP, mark)))
    with pytest.warns(UserWarning, match=f"--missing={mark}"):
        assert len(read_annotations(path)) == 120
    with warnings.catch_warnings(action="error"):
        assert triples(read_annotations(path, missing=mark)) == triples(votes[~IS_GAP])
        assert len(read_annotations(path, missing="")) == 120


def test_a_letter_in_a_full_matrix_of_ratings_is_asked_about(save):
    table = PANEL.set_index("id").mask(IS_GAP.reshape(40, 3), "x").reset_index()
    assert sorted(pairs(first_advice(as_file(save, table), "or mean no vote"))) == sorted(
        pairs(RATINGS[~IS_GAP])
    )


def test_a_width_beside_uneven_counts_and_their_total_is_no_class(save):
    counts = COUNTS.mul(np.arange(40) % 4 + 1, axis=0)
    table = counts.assign(width=np.arange(40) * 7 + 300, n_votes=counts.sum(axis=1))
    assert len(read_annotations(save(table.to_csv()), format="counts")) == table["n_votes"].sum()


def test_the_only_ids_name_the_items_unless_another_column_splits_them(save):
    table = CROWD.rename(columns={"item": "tweet_id"}).assign(text=SENTENCES[ITEM], seconds=np.arange(120))
    assert triples(read_annotations(as_file(save, table))) == triples(CROWD)
    with pytest.raises(InputError, match="no column 'item'"):
        read_annotations(as_file(save, table.assign(tweet_id=ITEM // 2)))
