"""Items with two parts and several questions, in tables that name no workers. The answers are simulated."""

import numpy as np
import pandas as pd
import pytest

from crowd_pipeline import InputError, correct_labels, kinds, read_annotations
from crowd_pipeline.ingest import Reading, read_export
from crowd_pipeline_tests.ingest.support import pairs
from crowd_pipeline_tests.ingest.test_refusals import suggested

RNG = np.random.default_rng(0)
PART = np.repeat(np.arange(120), 3)
IDS = pd.DataFrame({"item_id": [f"d{n // 4}" for n in PART], "system": [f"M{n % 4}" for n in PART]})
NAMES = IDS["item_id"] + "," + IDS["system"]


def stars(skill=0.8):
    right = RNG.random(len(PART)) < skill
    return np.where(right, RNG.integers(1, 6, 120)[PART], RNG.integers(1, 6, len(PART)))


ANSWERS = pd.DataFrame({"fluency": stars(), "accuracy": stars()})
GUESSES = pd.DataFrame({"fluency": stars(0), "accuracy": stars(0)})
TWO_PARTS = IDS.assign(label=ANSWERS["fluency"])


def suggestions(path, **options):
    with pytest.raises(InputError) as refusal:
        read_annotations(path, **options)
    return suggested(refusal.value)


def assert_read(votes, answers):
    assert list(votes["question"].unique()) == list(answers.columns)
    for name, own in votes.groupby("question"):
        assert pairs(own) == list(zip(NAMES, answers[name].astype(str), strict=True))


@pytest.mark.parametrize("table", [TWO_PARTS, TWO_PARTS.sample(frac=0.7, random_state=0)])
def test_an_item_with_two_parts_is_not_pooled(save, table):
    assert suggestions(save(table.to_csv(index=False))) == [{"item": "item_id,system"}, {"item": "item_id"}]
    with pytest.raises(InputError, match="item='item_id,system'"):
        correct_labels(table)


def test_one_label_for_each_part_may_be_an_item_or_a_worker(save):
    assert {"item": "item_id,system"} in suggestions(save(TWO_PARTS[::3].to_csv(index=False)))


def test_columns_about_the_vote_are_no_part_of_the_item():
    label = ANSWERS["fluency"]
    table = pd.DataFrame({"item": PART, "label": label, "words": label.map("{} stars".format)})
    table = pd.concat([table.assign(wave=wave) for wave in (1, 2)])
    table = table.assign(
        group=RNG.integers(2, size=720), halo=table["label"] // 2 + RNG.integers(2, size=720)
    )
    assert read_annotations(table, worker="")["item"].nunique() == 120


def test_a_column_for_each_question(save):
    table = pd.concat([NAMES.rename("item"), ANSWERS], axis=1)
    assert_read(read_annotations(save(table.to_csv(index=False))), ANSWERS)
    assert len(read_annotations(table, question="accuracy")) == len(table)
    assert list(correct_labels(table, method="majority").summary["questions"]) == list(ANSWERS.columns)


@pytest.mark.parametrize(
    ("ids", "answers"),
    [
        (IDS, ANSWERS),
        (NAMES.to_frame("item"), GUESSES),
        (NAMES.to_frame("item").assign(person=["ann", "bob", "eve"] * 120), ANSWERS),
    ],
)
def test_doubtful_questions_are_suggested_together(save, ids, answers):
    path = save(ids.join(answers).to_csv(index=False))
    assert_read(read_annotations(path, **suggestions(path)[0]), answers)


def summaries(**lists):
    table = IDS[::3].set_axis(["id", "model_id"], axis=1)
    for name, answers in lists.items():
        table[name] = [own.to_dict("records") for _, own in answers.groupby(PART)]
    table["decoded"] = [f"the summary with the number {row} ." for row in table.index]
    table["references"] = [
        [f"a first account of {name} .", f"and another of {name} ."] for name in table["id"]
    ]
    return table.to_json(orient="records", lines=True)


def test_lists_of_objects_with_several_questions(save):
    path = save(summaries(expert_annotations=ANSWERS, turker_annotations=GUESSES), "summaries.jsonl")
    experts, turkers, *_ = suggestions(path)
    assert experts == {"item": "id,model_id", "label": "expert_annotations"}
    assert_read(read_annotations(path, **experts), ANSWERS)
    assert_read(read_annotations(path, **turkers), GUESSES)
    with pytest.raises(InputError, match="--question fluency --item id,model_id --label expert_annotations"):
        read_export(path, Reading(**experts))


def test_objects_with_several_questions_keep_their_workers(save):
    path = save(summaries(annotations=ANSWERS.assign(rater=["ann", "bob", "eve"] * 120)), "summaries.jsonl")
    votes = read_annotations(path, item="id,model_id")
    assert_read(votes, ANSWERS)
    assert votes["worker"].tolist() == ["ann", "bob", "eve"] * 240


@pytest.mark.parametrize("words", [12, 90])
@pytest.mark.parametrize("workers", [list(map(str, range(1, 14))), ["ann", "bob", "eve", "kim", "lou"]])
def test_a_matrix_whose_rows_are_pairs_of_words(save, words, workers):
    chosen = RNG.choice(words * 90, 120, replace=False)
    table = pd.DataFrame({"Word 1": chosen // 90, "Word 2": chosen % 90}).map("word{}".format)
    amounts = RNG.uniform(0, 10, (120, 1)) + RNG.normal(size=(120, len(workers)))
    amounts = pd.DataFrame((amounts.clip(0, 10) * 2).round() / 2, columns=workers)
    table["Human (mean)"] = amounts.mean(axis=1).round(2)
    path = save(table.join(amounts).to_csv(index=False))
    options = {"format": "matrix", "item": "Word 1,Word 2"}
    assert suggestions(path) == suggestions(path, format="matrix") == [options]
    votes = read_annotations(path, **options)
    assert votes["label"].astype(float).tolist() == amounts.to_numpy().ravel().tolist()


def test_the_kind_is_recognised_once(monkeypatch):
    calls, recognise = [], kinds.recognise
    monkeypatch.setattr(kinds, "recognise", lambda votes: calls.append(1) or recognise(votes))
    result = correct_labels(pd.DataFrame({"item": PART, "label": ANSWERS["fluency"]}), method="majority")
    assert ("--kind rating" in result.summary["hint"], len(calls)) == (True, 1)
