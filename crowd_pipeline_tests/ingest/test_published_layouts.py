"""Tables in the shapes of public annotation files, with simulated answers."""

import io
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest

from crowd_pipeline import InputError, correct_labels, kinds, memory, read_annotations
from crowd_pipeline.ingest import read_export
from crowd_pipeline.ingest.writers.workbook_writer import table_workbook
from crowd_pipeline_tests.ingest.support import triples
from crowd_pipeline_tests.ingest.test_refusals import suggested

RNG = np.random.default_rng(0)
ITEM = np.repeat(np.arange(40), 3)
TREES = np.array(["oak", "elm", "ash"])
TRUE = RNG.integers(3, size=40)[ITEM]
VOTES = pd.DataFrame(
    {
        "item": [f"i{number}" for number in ITEM],
        "worker": [f"w{(row // 3 + row % 3 * 2) % 8}" for row in range(120)],
        "label": TREES[np.where(RNG.random(120) < 0.85, TRUE, RNG.integers(3, size=120))],
    }
)
HEIGHTS = (RNG.uniform(10, 90, 40)[ITEM] + RNG.normal(size=120)).round(2)
WORDS = ["the", "old", "tree", "by", "a", "river", "grew", "tall"]
SENTENCES = np.array([" ".join(RNG.choice(WORDS, 9)) + "." for _ in range(40)])


def refusal(votes, cause):
    with pytest.raises(InputError, match=cause) as caught:
        read_annotations(votes)
    return caught.value


def test_the_words_of_a_sentence_are_no_votes(save):
    table = pd.DataFrame({"response": SENTENCES, "tree": VOTES["label"].to_numpy().reshape(40, 3).tolist()})
    assert suggested(refusal(save(table.to_csv(index=False)), "no column 'item'")) == [{"label": "tree"}]


def test_a_response_that_was_judged_is_no_label():
    table = VOTES.rename(columns={"label": "tree"}).assign(response=SENTENCES[ITEM])
    assert triples(read_annotations(table)) == triples(VOTES)
    assert set(correct_labels(table, method="majority").labels["label"]) == set(TREES)


@pytest.mark.parametrize("labels", [VOTES["label"], HEIGHTS])
def test_an_item_with_two_parts_is_not_pooled(save, labels):
    table = pd.DataFrame(
        {"item": ITEM // 2, "system": ITEM % 2, "worker": ["ann", "bob", "eve"] * 40, "label": labels}
    )
    assert suggested(refusal(save(table.to_csv(index=False)), "repeats")) == [{"item": "item,system"}]
    with pytest.raises(InputError, match="item='item,system'"):
        correct_labels(table)


def test_a_second_round_is_no_part_of_the_item():
    table = pd.concat([VOTES.assign(round=1), VOTES.assign(round=2)])
    assert triples(read_annotations(table)) == triples(VOTES)


def test_a_form_keeps_its_slider_and_leaves_its_comments_and_timer():
    fields = {
        "tree": VOTES["label"],
        "height": HEIGHTS,
        "comment": ["{}"] * 119 + ["ok"],
        "work_time": HEIGHTS,
    }
    batch = pd.DataFrame(fields).add_prefix("Answer.")
    batch = batch.assign(HITId=VOTES["item"], WorkerId=VOTES["worker"], AssignmentId=range(120))
    assert read_annotations(batch)["question"].value_counts().to_dict() == {"tree": 120, "height": 120}
    assert read_annotations(batch, question="comment")["label"].tolist() == ["ok"]
    assert triples(read_export(batch).votes) == triples(VOTES)


def seats(**columns):
    table = VOTES.assign(seat=[1, 2, 3] * 40).pivot(index="item", columns="seat")
    table.columns = [columns[role].format(seat) for role, seat in table.columns]
    return table.reset_index()


@pytest.mark.parametrize(("worker", "label"), [("annotator_{}", "label_{}"), ("TurkId{}", "Score{}")])
def test_numbered_columns_name_the_workers_of_numbered_votes(worker, label):
    assert triples(read_annotations(seats(worker=worker, label=label))) == triples(VOTES)


def test_raters_who_never_give_the_same_amount_are_still_the_workers():
    table = pd.DataFrame({"item": range(40), "rater1": ITEM[::3] % 9 + 0.5, "rater2": ITEM[::3] % 9 + 0.7})
    votes = read_annotations(table.assign(comment1="fine", comment2="hard"), kind="number")
    assert set(votes["worker"]) == {"rater1", "rater2"}


@pytest.mark.parametrize("names", [["ann", "bob", "eve"], ["rater1", "rater2", "gpt"]])
@pytest.mark.parametrize("ids", [{}, {"item": range(40)}])
def test_a_matrix_of_amounts_keeps_each_worker(save, names, ids):
    table = pd.DataFrame({**ids, **dict(zip(names, HEIGHTS.reshape(40, 3).T, strict=True))})
    path = save(table.to_csv(index=False))
    assert suggested(refusal(path, "the kind number"))[0] == {"format": "matrix"}
    votes = read_annotations(path, format="matrix")
    assert (votes["worker"].tolist(), votes["label"].astype(float).tolist()) == (names * 40, HEIGHTS.tolist())


def test_a_survey_of_amounts_keeps_each_item():
    table = pd.DataFrame(HEIGHTS.reshape(40, 3).T[:, :8], columns=WORDS).assign(rater=["ann", "bob", "eve"])
    assert read_annotations(table)["item"].tolist() == WORDS * 3


def test_numbered_workers_after_other_columns_make_a_header(save):
    rows = "".join(f"a{row},b{row}" + f",{row % 6 + 1}" * 6 + "\n" for row in range(20))
    votes = read_annotations(save("first,second,1,2,3,4,5,6\n" + rows), item="first,second")
    assert (len(votes), set(votes["worker"])) == (120, set("123456"))


def test_labels_made_from_the_votes_or_the_truth_are_no_workers():
    table = seats(worker="x{}", label="label{}").drop(columns=["x1", "x2", "x3"])
    table = table.assign(
        **dict.fromkeys(["clean_label", "aggre_label", "label (mean)", "worst_label"], table["label1"])
    )
    with pytest.warns(UserWarning, match="'clean_label' holds no worker's votes"):
        assert set(read_annotations(table)["worker"]) == {"label1", "label2", "label3"}


@pytest.mark.parametrize("read", [read_annotations, correct_labels])
def test_a_long_tables_gold_is_named(read):
    with pytest.warns(UserWarning, match="'gold' holds no worker's votes"):
        read(VOTES.assign(gold=TREES[TRUE]))


def test_an_unknown_item_beside_several_questions_is_suggested_alone(save):
    table = VOTES.rename(columns={"item": "comment_id", "label": "tree"})
    table = table.assign(stars=TRUE + RNG.integers(2, size=120), text=SENTENCES[ITEM])
    error = refusal(save(table.to_csv(index=False)), "1 more question")
    assert suggested(error)[0] == {"item": "comment_id"}


def test_flags_of_which_one_is_ever_set_are_no_classes():
    table = VOTES.rename(columns={"label": "tree"}).assign(is_check=0, sure=RNG.integers(2, size=120))
    with pytest.warns(UserWarning, match="'is_check'"):
        assert set(read_annotations(table)["question"]) == {"tree", "sure"}


def test_a_confidence_that_is_not_read_has_no_role():
    assert "confidence" not in read_export(VOTES.assign(confidence=ITEM % 5 + 1)).roles


def test_a_few_answers_joined_by_commas_get_a_hint():
    assert "--kind tags" in kinds.recognise(VOTES.replace({"ash": "elm, oak"})).hint
    assert kinds.recognise(VOTES.replace({"ash": "ash, young"})).hint is None


@pytest.mark.parametrize("kind", ["number", "rating"])
def test_truth_is_read_as_the_votes_are(kind):
    labels = pd.DataFrame({"item": ["a", "b"], "label": [46, 50]})
    truth = labels.assign(label=["46%", "52%"])
    assert kinds.kind_named(kind).score(labels, truth)["mean_error"] == 1


def test_the_kind_of_classes_is_recognised_once(monkeypatch):
    calls, recognise = [], kinds.recognise
    monkeypatch.setattr(kinds, "recognise", lambda votes: calls.append(1) or recognise(votes))
    assert "--kind rating" in correct_labels(VOTES.assign(label=TRUE), method="majority").summary["hint"]
    assert len(calls) == 1


def test_tags_that_would_not_fit_in_memory_are_refused(monkeypatch):
    tags = kinds.kind_named("tags")
    monkeypatch.setattr(memory, "memory_limit", lambda: 1000)
    with pytest.raises(InputError, match="40 items with 3 tags would take"):
        tags.fit(tags.tidy_votes(VOTES), tags.tidy_gold(None))


def test_decimals_are_numbers_in_a_sheet_unless_it_would_round_them():
    table = pd.DataFrame({"price": [Decimal("1.50"), None], "id": [Decimal(10**17 + 1), Decimal(2)]})
    rows = list(openpyxl.load_workbook(io.BytesIO(table_workbook(table))).active.values)
    assert rows[1:] == [(1.5, "100000000000000001"), (None, "2")]
