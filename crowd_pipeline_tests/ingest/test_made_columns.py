"""Tables whose votes stand beside columns that were made from them, or under names that could mislead."""

import numpy as np
import pandas as pd
import pytest

from crowd_pipeline import InputError, read_annotations
from crowd_pipeline.ingest import read_export
from crowd_pipeline_tests.ingest.support import as_xlsx, triples
from crowd_pipeline_tests.ingest.test_published_layouts import ITEM, SENTENCES, TRUE, VOTES, refusal
from crowd_pipeline_tests.ingest.test_refusals import suggested

SEATS = pd.DataFrame(VOTES["label"].to_numpy().reshape(40, 3), columns=["label_1", "label_2", "label_3"])
COUNTS = pd.crosstab(ITEM, VOTES["label"]).rename_axis(index="id", columns=None)
IDS = pd.Series([f"i{number}" for number in range(40)])


def sizes(votes):
    return len(votes), votes["item"].nunique(), votes["worker"].nunique()


def first_advice(path, cause):
    return read_annotations(path, **suggested(refusal(path, cause))[0])


@pytest.mark.parametrize("joint", [".", "_", " ", ": "])
def test_a_class_keeps_its_minus_sign(joint):
    ticks = pd.get_dummies(TRUE - 1, prefix="tone", prefix_sep=joint, dtype=int)
    votes = read_annotations(VOTES[["item", "worker"]].join(ticks), question="tone")
    assert triples(votes) == triples(VOTES.assign(label=(TRUE - 1).astype(str)))


def test_a_flag_beside_named_counts_is_no_class(save):
    table = COUNTS.add_prefix("votes_").assign(is_oak=(COUNTS["oak"] > 1).astype(int))
    export = read_export(save(table.to_csv()))
    assert export.votes["label"].value_counts().to_dict() == VOTES["label"].value_counts().to_dict()
    assert "'is_oak'" in export.notes[0]


def test_counts_beside_the_workers_columns_do_not_replace_them(save):
    table = SEATS.assign(label_gold=SEATS["label_1"]).join(COUNTS.add_prefix("count_")).rename_axis("id")
    votes = first_advice(save(table.to_csv()), "share no label")
    assert sizes(votes) == (120, 40, 3)
    assert set(votes["worker"]) == set(SEATS.columns)


@pytest.mark.parametrize("name", ["label2", "second_coder"])
def test_a_second_label_on_some_rows_is_not_dropped(save, name):
    table = pd.DataFrame(
        {"id": IDS, "text": SENTENCES, "label": SEATS["label_1"], name: SEATS["label_2"][:10]}
    )
    assert sizes(first_advice(save(table.to_csv(index=False)), "more votes")) == (50, 40, 2)


def test_a_count_out_of_a_total_is_votes_and_no_feature(save):
    yes = COUNTS["oak"].to_numpy()
    table = pd.DataFrame({"id": IDS, "label": (yes > 1) * 1, "yes_votes": yes, "total_votes": 3})
    votes = first_advice(save(table.to_csv(index=False)), "may count")
    assert votes["label"].value_counts().to_dict() == {"yes": yes.sum(), "no": 120 - yes.sum()}


def test_a_reference_standard_is_no_worker():
    table = SEATS.set_axis(["Ann", "Bob", "Eve"], axis=1).assign(**{"Reference standard": SEATS["label_1"]})
    with pytest.warns(UserWarning, match="Reference standard"):
        assert set(read_annotations(table)["worker"]) == {"Ann", "Bob", "Eve"}


def test_a_reconciled_sheet_is_no_worker(save):
    own = zip(["Ann", "Bob", "Reconciled"], SEATS.columns, strict=True)
    sheets = {name: [["Excerpt #", "Code"], *enumerate(SEATS[seat])] for name, seat in own}
    with pytest.warns(UserWarning, match="Reconciled"):
        votes = first_advice(save(as_xlsx(**sheets), "codes.xlsx"), "no column 'label'")
    assert sizes(votes) == (80, 40, 2)


def test_surveymonkeys_own_columns_are_no_items(save):
    own = {"Respondent ID": [101, 102, 103], "Collector ID": 7, "Email Address": None, "First Name": None}
    table = pd.DataFrame(own).join(SEATS.set_axis(SENTENCES).T.reset_index(drop=True))
    votes = read_annotations(save(table.to_csv(index=False)))
    assert sizes(votes) == (120, 40, 3)
    assert set(votes["worker"]) == {"101", "102", "103"}


def test_the_order_of_trials_is_not_offered_as_the_item(save):
    table = pd.DataFrame({"task": "rating", "trial_index": VOTES.groupby("worker").cumcount()})
    table = table.assign(stimulus=VOTES["item"], subject_id=VOTES["worker"], response=VOTES["label"])
    assert triples(first_advice(save(table.to_csv(index=False)), "names only")) == triples(VOTES)


def test_a_digit_for_each_vote(save):
    grades = [f"{level}{level}{level}{number % 3}{number % 2}" for number, level in enumerate(TRUE[::3])]
    votes = read_annotations(
        save(pd.DataFrame({"id": IDS, "grades": grades}).to_csv(index=False)), label="grades"
    )
    assert sorted(votes["label"]) == sorted("".join(grades))


@pytest.mark.parametrize("names", [("chosen", "rejected"), ("more_polite", "less_polite")])
def test_other_names_for_winner_and_loser(save, names):
    table = pd.DataFrame({"worker": VOTES["worker"], "winner": ITEM % 5, "loser": 5 + ITEM % 7})
    renamed = table.set_axis(["worker", *names], axis=1)
    expected = read_annotations(save(table.to_csv(index=False)))
    pd.testing.assert_frame_equal(read_annotations(save(renamed.to_csv(index=False))), expected)


def test_a_ranking_is_no_matrix():
    rng = np.random.default_rng(0)
    ranks = pd.DataFrame([rng.permutation(list("abcd")) for _ in range(40)], columns=["r1", "r2", "r3", "r4"])
    with pytest.raises(InputError, match="never agree"):
        read_annotations(ranks, format="matrix")


def test_columns_of_boxes_are_refused_by_name(save):
    table = VOTES.set_axis(["image_id", "rad_id", "finding"], axis=1)
    table = table.assign(x_min=ITEM, y_min=ITEM + 1, x_max=ITEM + 9, y_max=ITEM + 20)
    assert "crowd-pipeline run" not in str(refusal(save(table.to_csv(index=False)), "hold boxes"))


def test_an_author_beside_each_readers_questions_is_no_worker(save):
    table = pd.DataFrame({"id": IDS, "user_id": np.arange(40) % 4})
    for number, seat in enumerate(SEATS.columns):
        table[f"reader{number}_tree"], table[f"reader{number}_sure"] = SEATS[seat], SEATS[seat] == "oak"
    votes = first_advice(save(table.to_csv(index=False)), "may only describe")
    assert sizes(votes) == (240, 40, 3)


@pytest.mark.parametrize(
    ("cell", "labels"),
    [
        ("[np.int64(1), np.int64(1), np.int64(-2)]", ["-2", "1", "1"]),
        ("[np.str_('oak (red)'), np.str_(\"a'b\"), 'np.x(1)']", ["a'b", "np.x(1)", "oak (red)"]),
        ("[np.float64(0.5), np.float64(nan), np.float64(0.5)]", ["0.5", "0.5"]),
    ],
)
def test_lists_as_numpy_2_writes_them(save, cell, labels):
    table = pd.DataFrame({"item": ["a"], "labels": [cell]})
    assert sorted(read_annotations(save(table.to_csv(index=False)))["label"]) == labels
