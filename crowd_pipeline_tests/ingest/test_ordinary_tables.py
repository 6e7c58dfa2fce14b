"""Simulated everyday tables, which need no option as a file or as a DataFrame."""

import numpy as np
import pandas as pd
import pytest

from crowd_pipeline import InputError, read_annotations
from crowd_pipeline.ingest.frames import votes_and_features
from crowd_pipeline_tests.ingest.support import triples
from crowd_pipeline_tests.ingest.test_refusals import suggested
from crowd_pipeline_tests.ingest.test_unusual_shapes import SCORES, SPARSE, crowd, wide

RNG = np.random.default_rng(1)
ROWS = 200
IS_ILL = RNG.random(ROWS) < 0.5
DIAGNOSES = np.where(IS_ILL, "flu", "well")
SIGNS = pd.DataFrame({name: (RNG.random(ROWS) < 0.8) == IS_ILL for name in ("fever", "cough", "ache")})
SIZES = pd.DataFrame({name: RNG.integers(1, 500, ROWS) for name in ("A1", "A2", "A3", "A4")})
TABLES = {
    "yes and no": (SIGNS.map({True: "yes", False: "no"}.get), DIAGNOSES),
    "categories": (
        pd.DataFrame({name: RNG.choice(list("abcd"), ROWS) for name in ("cap", "stem", "ring")}),
        DIAGNOSES,
    ),
    "whole numbers": (SIZES, DIAGNOSES),
    "flags like the class": (SIZES.assign(smokes=SIZES["A1"] % 2, runs=SIZES["A2"] % 2), IS_ILL.astype(int)),
}


@pytest.fixture(params=["file", "frame"])
def read(request, save):
    if request.param == "frame":
        return lambda table: votes_and_features(table)[0].astype(str)
    return lambda table: read_annotations(save(table.to_csv(index=False)))


@pytest.mark.parametrize("column", ["label", "category", "target"])
@pytest.mark.parametrize("features", TABLES)
def test_a_labelled_table_has_one_label_an_item(read, features, column):
    table, classes = TABLES[features]
    votes = read(table.assign(**{column: classes}))
    assert (votes["label"].tolist(), votes["item"].nunique()) == (list(map(str, classes)), ROWS)


@pytest.mark.parametrize(
    ("others", "option"),
    [
        ({"category": ["a", "b"] * 100, "target": DIAGNOSES}, {"label": "target"}),
        ({"user": RNG.integers(300, size=ROWS), "label": DIAGNOSES}, {"worker": ""}),
    ],
)
def test_a_column_that_may_have_a_role_is_asked_about(save, others, option):
    table = pd.DataFrame({"id": range(ROWS), "text": [f"Note no. {row}" for row in range(ROWS)]} | others)
    path = save(table.to_csv(index=False))
    with pytest.raises(InputError) as refusal:
        read_annotations(path)
    assert suggested(refusal.value)[0] == option
    assert read_annotations(path, **option)["label"].tolist() == DIAGNOSES.tolist()


def test_flags_that_agree_beside_a_target_like_them_may_be_workers(read):
    with pytest.raises(InputError, match="agree as workers do"):
        read(SIGNS.assign(target=IS_ILL).astype(int))


def test_a_duration_names_no_workers(read):
    votes = read(SPARSE.drop(columns="worker").assign(duration=np.arange(len(SPARSE)) % 37))
    assert triples(votes.assign(worker="")) == triples(SPARSE.assign(worker=""))


def test_min_and_max_may_be_workers(read):
    votes = SCORES.replace({"worker": {"ann": "min", "bob": "max"}})
    assert triples(read(wide(votes).reset_index())) == triples(votes)


def test_raters_by_name_need_not_agree(read):
    votes = crowd(["rater_ann", "rater_bob", "rater_eve"], 3)
    votes["label"] = RNG.permutation(votes["label"])
    assert triples(read(wide(votes).reset_index())) == triples(votes)


def test_a_matrix_filled_with_zeros_is_not_read_as_counts(read):
    workers = [f"{letter}en" for letter in "abcdefghijklmnop"]
    with pytest.raises(InputError, match="'0' could be a class or mean no vote"):
        read(wide(crowd(workers, 3, list("123"))).fillna("0").reset_index())


def test_a_confidence_on_another_scale_is_noted(read):
    with pytest.warns(UserWarning, match="'confidence' was not read"):
        votes = read(SPARSE.assign(confidence=np.arange(len(SPARSE)) % 5 + 1))
    assert "confidence" not in votes.columns
