import pandas as pd
import pytest

from crowd_pipeline import kinds
from crowd_pipeline.lake import latest_result
from crowd_pipeline_tests.lakes import command, crowd, csv


@pytest.fixture
def stars(tmp_path):
    return csv(tmp_path / "stars.csv", *(f"i{n},{name},{n % 5 + 1}" for n in range(10) for name in "abc"))


@pytest.mark.parametrize(("option", "rule"), [("--kind=rating", "median"), ("--method=majority", "majority")])
def test_the_plain_rule_is_not_compared_with_itself(lake, stars, option, rule):
    printed = command(lake, "run", stars, option)
    assert f"the {rule}" in printed
    assert "changed from" not in printed


def test_a_files_kind_is_recognised_once(lake, stars, monkeypatch):
    calls, recognise = [], kinds.recognise
    monkeypatch.setattr(kinds, "recognise", lambda votes: calls.append(1) or recognise(votes))
    assert "--kind rating" in command(lake, "run", stars, "--method=majority")
    assert len(calls) == 1


@pytest.mark.parametrize("questions", [["pet"], ["pet", "toy"]])
def test_ties_are_counted_apart_as_in_the_report(lake, tmp_path, questions):
    picks = ["ab", "ab", "ab", "aab", "bbb"]
    rows = (f"i{n},w{w},{x},{q}" for q in questions for n, row in enumerate(picks) for w, x in enumerate(row))
    votes = csv(tmp_path / "ties.csv", *rows, header="item,worker,label,question")
    labels = (f"i{n},b,{question}" for question in questions for n in (0, 1, 3))
    gold = csv(tmp_path / "gold.csv", *labels, header="item,label,question")
    printed = command(lake, "run", votes, "--gold", gold, "--set=epochs=2", "--save")
    line = "1 majority overruled (20.0%), by auto; 3 items had tied votes"
    assert printed.count(line) == len(questions)
    published = latest_result(lake, "ties")
    assert '<p class="big">1 <small>of 5' in published.report.read_text()
    assert published.summary["labels_changed"] >= 3 * len(questions)


@pytest.mark.parametrize(
    ("items", "method", "said"),
    [(150, "auto", "used for 2 workers"), (149, "auto", "not used"), (150, "majority", "not used")],
)
def test_it_says_whether_the_votes_confidence_was_used(lake, tmp_path, items, method, said):
    votes = crowd(items).votes
    stated = (0.5 + votes.index.to_series() % 5 / 10).where(votes["worker"] != "cy")
    votes.assign(confidence=stated).to_csv(path := tmp_path / "pets.csv", index=False)
    assert f"their confidence is {said}" in command(lake, "run", path, f"--method={method}")


def test_it_says_that_ratings_have_no_use_for_a_confidence(lake, stars):
    pd.read_csv(stars).assign(confidence=0.9).to_csv(stars, index=False)
    assert "stars.csv: its confidence is used only for classes" in command(
        lake, "run", stars, "--kind=rating"
    )
