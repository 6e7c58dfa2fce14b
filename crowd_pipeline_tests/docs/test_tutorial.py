"""The README and the tutorial work with nothing but a clone's files, and show what really comes out."""

import re
import runpy
import shutil
from pathlib import Path

import pandas as pd
import pytest

from crowd_pipeline import load_labels
from crowd_pipeline_tests.docs.examples import README, ROOT, TUTORIAL, shown_output
from crowd_pipeline_tests.docs.following import follow

EXAMPLES = ROOT / "examples"


@pytest.fixture(autouse=True)
def clone(project):
    shutil.copytree(EXAMPLES, "examples")


def without_figures(text):
    """Figures move a little between machines, and columns with them."""
    return re.sub(r" +", " ", re.sub(r"(?<!\w)\d[\d.]*", "0", text)).strip()


def test_the_tutorial_ends_in_a_measured_training_set(capsys):
    follow(TUTORIAL, provide=False)

    printed = without_figures(capsys.readouterr().out)
    assert [line for line in shown_output(TUTORIAL) if without_figures(line) not in printed] == []
    truth = pd.read_csv("examples/truth.csv", index_col="item")["label"]
    result = load_labels("tickets")
    accuracy = (result.labels["label"] == result.labels["item"].map(truth)).mean()
    assert result.summary["accuracy_low"] <= accuracy <= result.summary["accuracy_high"]
    rows = pd.read_json("train.jsonl", lines=True)
    assert len(rows) > 500
    assert (rows["label"] == rows["item"].map(truth)).mean() > 0.95
    assert "random gold labels" in Path("train.jsonl.card.md").read_text(encoding="utf-8")


def test_the_readme_shows_rows_of_the_files_that_it_reads_and_writes():
    follow(README, provide=False)

    names, *rows = (re.split(r" {2,}", line) for line in shown_output(README))
    for column, name in enumerate(names):
        path = Path(name if name == "labels.csv" else f"examples/{name}")
        lines = set(map(without_figures, path.read_text(encoding="utf-8").splitlines()))
        assert {without_figures(row[column]) for row in rows if column < len(row)} <= lines


def test_the_example_files_are_what_their_script_writes(tmp_path):
    runpy.run_path(str(EXAMPLES / "simulate.py"))["simulate"](tmp_path)
    for name in ("items.csv", "votes.csv", "truth.csv"):
        assert (tmp_path / name).read_text("utf-8") == (EXAMPLES / name).read_text("utf-8")
