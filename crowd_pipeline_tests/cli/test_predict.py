import pandas as pd
import pytest

from crowd_pipeline import load_labels
from crowd_pipeline_tests.lakes import command, contents, crowd, csv


@pytest.fixture
def new(lake, tmp_path):
    """New items, in a folder, for the published dataset `pets`."""
    command(lake, "run", crowd().save(tmp_path / "pets"))
    data = crowd(items=30, seed=1)
    data.votes.to_csv(tmp_path / "votes.csv", index=False)
    data.features.to_csv(tmp_path / "features.csv", index=False)
    return data


@pytest.mark.parametrize("given", [["votes"], ["features"], ["votes", "features"]])
def test_predict_gives_the_labels_of_python_and_stores_nothing(lake, tmp_path, new, given):
    before, out = contents(lake.root), tmp_path / "out.parquet"

    command(lake, "predict", "pets", *(f"--{role}={tmp_path / role}.csv" for role in given), "--out", out)

    expected = load_labels("pets", lake=lake).model.predict(**{role: getattr(new, role) for role in given})
    pd.testing.assert_frame_equal(pd.read_parquet(out), expected.labels)
    assert (expected.labels["label"] == new.truth["label"]).mean() > 0.75
    (checksum,) = (lake.cache / "outputs").iterdir()
    assert contents(lake.root) == before | {str(checksum): checksum.read_bytes()}


def test_one_item_on_which_nobody_agrees_is_labelled(lake, tmp_path, new):
    classes = load_labels("pets", lake=lake).model.classes
    votes = csv(
        tmp_path / "one.csv", *(f"n,{w},{c}" for w, c in zip(("ann", "bo", "cy"), classes, strict=True))
    )
    command(lake, "predict", "pets", "--votes", votes, "--out", tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv")["confidence"].item() < 0.7


def test_predict_says_what_is_missing_and_keeps_its_input(lake, tmp_path, new):
    votes = tmp_path / "votes.csv"
    assert "nothing to predict from" in command(
        lake, "predict", "pets", "--out", tmp_path / "o.csv", status=1
    )
    assert "overwrite an input" in command(
        lake, "predict", "pets", "--votes", votes, "--out", votes, status=1
    )


def test_run_writes_the_issues_and_does_not_take_them_for_gold(lake, tmp_path):
    folder, out = crowd().save(tmp_path / "pets"), tmp_path / "issues.csv"
    command(lake, "run", folder, "--issues", out)
    issues = pd.read_csv(out)
    assert issues["item"].tolist() == load_labels("pets", lake=lake).issues["item"].tolist()
    assert issues["error_probability"].is_monotonic_decreasing
    changed = issues[issues["label"] != issues["given_label"]]
    assert (issues["alternative"] != issues["given_label"]).all()
    assert changed["alternative"].tolist() == changed["label"].tolist() != []
    assert "own estimated labels" in command(lake, "run", folder, "--gold", out, status=1)


def test_a_model_from_a_table_without_ids_predicts_without_ids(lake, tmp_path):
    rows = [f"a {name} was seen on day {day},{name}" for day in range(30) for name in ("cat", "dog")]
    command(lake, "run", csv(tmp_path / "notes.csv", *rows, header="text,label"))
    new = csv(tmp_path / "new.csv", "a dog was seen", "a cat was seen", header="text")

    command(lake, "predict", "notes", "--features", new, "--out", tmp_path / "out.csv")

    in_python = load_labels("notes", lake=lake).model.predict(features=pd.read_csv(new)).labels
    for labels in (pd.read_csv(tmp_path / "out.csv"), in_python):
        assert labels[["item", "label"]].to_numpy().tolist() == [[0, "dog"], [1, "cat"]]
