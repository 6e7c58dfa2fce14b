import io

import pandas as pd
import pytest

from crowd_pipeline import load_labels
from crowd_pipeline.cli import main
from crowd_pipeline_tests.campaign.shop import GOLD, ITEMS, TRUTH, WRONG, first_label, recorded_votes, text_of


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(line, status=0):
        with pytest.raises(SystemExit) as ended:
            main([*line.split(), "--lake", "lake"])
        shown = "".join(capsys.readouterr())
        assert ended.value.code == status, shown
        return shown

    return command


def test_a_whole_round(lake, run):
    recorded_votes(dict.fromkeys("abcde", 1)).to_csv("crowd.csv", index=False)
    rehearsed = "--platform replay --recorded crowd.csv --yes"
    assert "Largest possible cost: 3.36" in run(
        f"job launch filter shop --rules [3,3],[4,3] --reward 0.02 {rehearsed}"
    )
    assert "relabel shop --after shop-filter-1" in run("job collect shop-filter-1")
    assert f"confirmed {ITEMS - GOLD - len(WRONG)}, mislabelled {len(WRONG)}" in run(
        "job status shop-filter-1"
    )
    run("job workers shop-filter-1 --out pay.csv")
    assert pd.read_csv("pay.csv")["owed"].sum() == pytest.approx(2.52)
    run(f"job launch relabel shop --after shop-filter-1 {rehearsed}")
    run("job collect shop-relabel-1")
    assert "corrected" in run("job results shop-relabel-1")
    run(f"job launch audit shop {rehearsed}")
    labels = load_labels("shop", lake=lake).labels
    assert dict(zip(labels["item"], labels["label"], strict=True)) == TRUTH
    run("job collect shop-audit-1")
    assert "to 100.0%)" in run("job status shop-audit-1")
    assert "shop-audit-1" in run("job audits shop")
    assert run("job list").count("is finished") == 3


@pytest.mark.parametrize(("typed", "jobs"), [("", 0), ("n\n", 0), ("y\n", 1)])
def test_a_launch_shows_its_cost_and_waits_for_a_yes(campaign, run, monkeypatch, typed, jobs):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    line = "job launch filter shop --size 2 --assignment sequential --hire w1=2@0.9 --hire w2=1"
    assert "Largest possible cost: 6.00" in run(f"{line} --dry-run") + run(line, status=1 - jobs)
    assert len(campaign.jobs()) == jobs


def test_a_file_of_prelabels_becomes_a_dataset(run):
    rows = {
        "item": TRUTH.keys(),
        "label": map(first_label, TRUTH),
        "confidence": 0.95,
        "text": map(text_of, TRUTH),
    }
    pd.DataFrame(rows).to_csv("model.csv", index=False)
    assert "60 items in 3 classes" in run("job import goods model.csv")
    assert "settles 60 of them" in run("job launch filter goods --assignment plan --dry-run")
    assert "Give a FILE" in run("job import goods", status=1)


def test_replay_writes_its_labels_and_leaves_the_lake_alone(run, tmp_path):
    recorded_votes(dict.fromkeys("abcde", 0.8)).to_csv("votes.csv", index=False)
    pd.DataFrame({"item": TRUTH.keys(), "label": TRUTH.values()}).to_csv("truth.csv", index=False)
    shown = run("replay votes.csv --budget 0.5 --expert-budget 0.1 --truth truth.csv --out labels.csv")
    assert "Bought 150 of 300 votes (50.0%), and expert labels for 6 of 60 items." in shown
    assert (pd.read_csv("labels.csv")["source"] == "expert").sum() == 6
    assert [path.name for path in (tmp_path / "lake").iterdir()] == [".cache"]  # It notes what --out wrote.


def test_a_preview_counts_one_of_a_thing_and_warns_of_too_few_answers(lake, run):
    shown = run("job launch audit shop --size 1 --answers 1 --yes")
    assert "desk: 1 item." in shown
    assert "1 item cannot reach the threshold of 0.9" in shown
    assert "0 of 1 item settled" in shown


def test_resume_says_when_there_is_nothing_to_resume(lake, run):
    run("job launch filter shop --name whole --yes")
    assert "Nothing to resume" in run("job resume whole")
    run("job stop whole")
    assert "stays stopped" in run("job resume whole")


def test_experts_get_the_filter_jobs_guidelines_unless_given_others(campaign, run):
    run("job launch filter shop --name first --guidelines Look --yes")
    run("job stop first")
    run("job launch relabel shop --after first --size 1 --yes")
    assert "already" in run("job launch relabel shop --after first --size 1 --yes")
    run("job launch relabel shop --after first --guidelines Think --yes")
    assert [job.spec.guidelines for job in campaign.jobs()] == ["Look", "Look", "Think"]
