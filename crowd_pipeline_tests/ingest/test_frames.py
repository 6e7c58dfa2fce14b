"""A DataFrame gives the same answer as the same table in a file."""

import numpy as np
import pandas as pd
import pytest

from crowd_pipeline import InputError, Settings, correct_labels, read_annotations, read_features
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.ingest.frames import features_from_frame
from crowd_pipeline_tests.crowds import table

PETS = table("a w1 Cat; a w2 cat; a w3 dog; b w1 dog; b w2 DOG; c w1 cat")
REPEAT = table("a w1 dog; a w1 cat; b w1 dog; c w1 cat")
FRAMES = {
    "spellings": PETS,
    "objects": PETS.astype(object),
    "categoricals": PETS.astype("category"),
    "other names": PETS.set_axis(["Task ID", "annotator", "answer"], axis=1),
    "an index of repeats": PETS.set_axis([0] * 6).assign(question="Which pet?", date="1/2/2024"),
    "white space": PETS.assign(item=["a", "a ", " a", "b", "b", "c"]),
    "white space in objects": PETS.assign(item=["a", "a ", " a", "b", "b", "c"]).astype(object),
    "blank labels": pd.concat([PETS, table("c w2 x; c w3 x").assign(label=["", " "])]),
    "judged text as answer": PETS.assign(answer="It purrs."),
    "each item's question": PETS.assign(question="What is " + PETS["item"]),
    "timestamp": REPEAT.assign(label=["cat", "dog", "dog", "cat"], timestamp=[2, 1, 1, 1]),
    "local times": REPEAT.assign(Date=["7/23/2024", "7/24/2024", "", ""]),
}


@pytest.mark.parametrize("name", FRAMES)
def test_votes(tmp_path, name):
    FRAMES[name].to_csv(tmp_path / "votes.csv", index=False)
    given, read = (
        correct_labels(votes, method="majority")
        for votes in (FRAMES[name], read_annotations(tmp_path / "votes.csv"))
    )
    assert given.labels["label"].tolist() == ["cat", "dog", "cat"]
    assert given.labels.to_numpy().tolist() == read.labels.to_numpy().tolist()
    assert list(given.probabilities.columns) == ["cat", "dog"]


def test_two_questions_are_not_pooled():
    votes = table("1 w cat species; 1 w black colour", ("item", "worker", "label", "Question"))
    labels = correct_labels(votes).labels
    assert labels[["question", "label"]].to_numpy().tolist() == [["colour", "black"], ["species", "cat"]]


def test_ids_and_labels_keep_their_types_under_other_names():
    votes = pd.DataFrame({"task_id": [7, 7, 8], "rater": [1, 2, 1], "vote": [True, True, False]})
    gold = pd.DataFrame({"id": [8], "truth": [True]})
    before = votes.copy()
    result = correct_labels(votes, gold=gold)
    assert result.labels[["item", "label"]].to_numpy().tolist() == [[7, True], [8, True]]
    assert (result.labels["item"].dtype, result.labels["label"].dtype) == (np.int64, bool)
    assert sorted(result.workers["worker"]) == [1, 2]
    pd.testing.assert_frame_equal(votes, before)


def test_gold_follows_the_spelling_of_the_votes():
    result = correct_labels(PETS, gold=pd.DataFrame({"item": ["b "], "label": ["CAT"]}), method="majority")
    assert result.labels["label"].tolist() == ["cat"] * 3
    assert list(result.probabilities.columns) == ["cat", "dog"]


@pytest.mark.parametrize("dtype", ["str", object])
def test_numbers_are_read_as_in_a_file(tmp_path, dtype):
    texts = {"profit": ["(3.5)", "2.5", "1.25-"], "sales": ["1,200", "3,400", "5"], "shop": list("xyz")}
    features = pd.DataFrame(texts, index=[5, 5, 6], dtype=dtype).assign(
        item_id=pd.array(list("abc"), STRING), size=0.5
    )
    features.to_csv(tmp_path / "items.csv", index=False)
    given, read = features_from_frame(features), read_features(tmp_path / "items.csv")
    assert given["profit"].tolist() == [-3.5, 2.5, -1.25]
    pd.testing.assert_frame_equal(given[read.columns].reset_index(drop=True), read, check_dtype=False)


def test_losses_in_brackets_label_an_item_without_votes():
    profit = [f"({n}.5)" if n % 2 else f"{n}.5" for n in range(20, 82)]
    votes = pd.DataFrame({"item": range(60), "label": ["gain", "loss"] * 30})
    votes = votes.merge(pd.DataFrame({"worker": list("abc")}), how="cross")
    labels = correct_labels(
        votes, pd.DataFrame({"item": range(62), "profit": profit}), settings={"epochs": 4}
    )
    assert labels.labels.set_index("item").loc[[60, 61], "label"].tolist() == ["gain", "loss"]


@pytest.mark.parametrize(
    ("arguments", "settings"),
    [
        ({"method": "auto"}, {"method": "majority"}),
        ({"method": "majority"}, Settings(method="auto")),
        ({"method": lambda votes, evidence: votes.counts}, {"method": "majority"}),
        ({"seed": 0}, {"seed": 1}),
    ],
)
def test_an_argument_may_not_contradict_the_settings(arguments, settings):
    with pytest.raises(InputError, match="Give it in one place"):
        correct_labels(PETS, settings=settings, **arguments)


@pytest.mark.parametrize("arguments", [{}, {"method": "majority", "seed": 3}])
def test_the_settings_may_name_the_method(arguments):
    result = correct_labels(PETS, settings={"method": "majority", "seed": "3"}, **arguments)
    assert result.summary["method"] == "majority"


def test_the_column_of_answers_is_not_taken_for_the_items():
    votes = pd.DataFrame({"item": 0, "worker": 0, "label": "x", "answer": ["pick"] * 7 + ["yes"]})
    assert correct_labels(votes, method="majority").labels["label"].tolist() == ["x"]
