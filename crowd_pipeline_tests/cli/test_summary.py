import pytest

from crowd_pipeline import kinds
from crowd_pipeline_tests.lakes import command, csv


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
