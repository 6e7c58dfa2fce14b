import pandas as pd
import pytest

from crowd_pipeline import load_labels
from crowd_pipeline.lake import latest_result
from crowd_pipeline_tests.lakes import command, contents, crowd, csv


@pytest.mark.parametrize(
    "line",
    [
        "replay pets/annotations.csv --budget 1 --out pets/annotations.csv",
        "replay pets/annotations.csv --budget 1 --truth pets/truth.csv --out pets/truth.csv",
        "replay pets --budget 1 --out pets/features.csv",
        "run pets --out pets/annotations.csv",
        "run pets --set-aside pets/truth.csv",
    ],
)
def test_no_output_takes_the_place_of_an_input(lake, tmp_path, monkeypatch, line):
    monkeypatch.chdir(tmp_path)
    before = contents(folder := crowd().save(tmp_path / "pets"))
    assert "would overwrite" in command(lake, *line.split(), status=1)
    assert contents(folder) == before


def test_labels_that_were_edited_by_hand_are_kept(lake, tmp_path):
    source, out = tmp_path / "pets.csv", tmp_path / "labels.csv"
    for items in (30, 40):
        crowd(items).votes.to_csv(source, index=False)
        assert "backup" not in command(lake, "run", source, "--out", out)
    out.write_text(edited := out.read_text().replace("cat", "dog", 1))
    assert "labels.backup-1.csv" in command(lake, "run", source, "--out", out)
    assert (tmp_path / "labels.backup-1.csv").read_text() == edited != out.read_text()
    published = latest_result(lake, "pets")
    assert published.id in published.report.read_text()


@pytest.mark.parametrize("option", ["--issues", "--scores"])
def test_an_output_of_another_kind_is_refused_before_anything_is_published(lake, tmp_path, option):
    source = csv(tmp_path / "sizes.csv", "a,ann,1.5", "a,bo,2.5")
    printed = command(lake, "run", source, "--kind", "number", option, tmp_path / "out.csv", status=1)
    assert f"{option} is for the kind" in printed
    assert latest_result(lake, "sizes") is None


def test_rows_without_ids_are_known_by_their_text(lake, tmp_path):
    rows = [(f"it was seen on day {day}", "cat" if day % 2 else "dog") for day in range(20)]
    source = csv(tmp_path / "notes.csv", *map(",".join, rows), header="text,label")
    command(lake, "run", source, "--set", "epochs=2", "--save", "--issues", tmp_path / "issues.csv")
    issues = pd.read_csv(tmp_path / "issues.csv")
    assert set(zip(issues["text"], issues["given_label"], strict=True)) == set(rows)
    exported = load_labels("notes", lake=lake).export(tmp_path / "train.csv")
    assert set(pd.read_csv(exported.path)["text"]) == set(issues["text"])
