import json
import shutil

import pandas as pd
import pytest

from crowd_pipeline import correct_labels, ingest
from crowd_pipeline.cli import main
from crowd_pipeline.errors import CrowdPipelineError, InputError
from crowd_pipeline.evaluation.scoring import score
from crowd_pipeline.study import DEFAULT_METHODS, run_study
from crowd_pipeline.study.experiments import THRESHOLDS

OWN = """
def first_vote(votes, features, seed):
    assert features.shape == (150, 6) and votes["item"].isin(features.index).all()
    return votes.drop_duplicates("item")[["item", "label"]]

def tally(votes, evidence):
    return votes.counts

def abstain(votes, features, seed):
    return votes.drop_duplicates("item")[1:]

def dies(votes, features, seed):
    import os
    os._exit(9)

def broken(votes, features, seed):
    raise KeyError("<script>")
"""


def stored(out, key):
    runs = [json.loads(path.read_text()) for path in (out / "study-runs").iterdir()]
    return [run[key] for run in runs if key in run]


def test_the_command_runs_every_experiment(sources, tmp_path, capsys):
    out = tmp_path / "out"
    with pytest.raises(SystemExit) as stop:
        main(
            [
                "study",
                str(sources),
                "--set",
                "epochs=20",
                "--set",
                "corrector_epochs=20",
                "--jobs",
                "1",
                "--out",
                str(out),
            ]
        )
    assert stop.value.code == 0
    assert "index.html" in capsys.readouterr().out

    results = pd.read_csv(out / "results.csv")
    assert list(results) == ["dataset", "noise_model", "method", "seed", "accuracy", "macro_f1", "seconds"]
    accuracy = results.pivot_table("accuracy", ["dataset", "noise_model"], "method", sort=False)
    assert list(accuracy.index) == [("pets", "gaussian"), ("pets", "bias"), ("real_crowd", "observed")]
    assert tuple(accuracy.columns) == DEFAULT_METHODS
    assert accuracy["slnc"].mean() > accuracy["majority"].mean() + 0.03

    record = json.loads((out / "study.json").read_text())
    assert record["settings"]["epochs"] == 20
    assert "torch" in record["versions"]
    assert (out / "tables.tex").read_text().count(r"\begin{table}") == 3
    page = (out / "index.html").read_text()
    assert page.count('aria-label="Loss of clean') == page.count('aria-label="The filter') == 2
    assert page.count('aria-label="Accuracy against the threshold') == 3
    assert all(losses["noisy"][-1] > losses["clean"][-1] for losses in stored(out, "losses"))
    assert all(curve[-1] > 0.7 for curve in stored(out, "filter_accuracy"))
    assert not (tmp_path / "data_lake").exists()


def test_accuracies_are_those_of_correct_labels_at_each_threshold(sources, tmp_path):
    crowd = sources / "real_crowd"
    results = run_study([crowd], tmp_path / "out", methods=["slnc"], settings={"seed": 5}, jobs=1).results
    (swept,) = stored(tmp_path / "out", "by_threshold")
    votes, features = (
        ingest.read_annotations(crowd / "annotations.csv"),
        ingest.read_features(crowd / "features.csv"),
    )
    truth = ingest.read_gold(crowd / "truth.csv").query("item in @votes.item")
    for threshold in (0.95, 1, 0.7):
        labels = correct_labels(
            votes, features, method="slnc", seed=5, settings={"threshold": threshold}
        ).labels
        assert swept[THRESHOLDS.index(threshold)] == score(labels, truth)["accuracy"]
    assert results["accuracy"].item() == swept[THRESHOLDS.index(0.7)]


def test_an_interrupted_study_resumes(sources, tmp_path):
    def interrupt(task, done, total):
        if task.startswith("Running") and done == 2:
            raise KeyboardInterrupt

    options = {"methods": ["majority", "dawid-skene"], "jobs": 1}
    with pytest.raises(KeyboardInterrupt):
        run_study([sources], tmp_path / "out", progress=interrupt, **options)
    resumed = run_study([sources], tmp_path / "out", **options)
    assert (resumed.reused, len(resumed.results)) == (2, 6)
    assert run_study([sources], tmp_path / "out", seeds=2, **options).reused == 6


def test_changed_data_settings_and_damaged_runs_are_not_reused(sources, tmp_path):
    def reused(**options):
        return run_study([sources], tmp_path / "out", methods=["majority"], jobs=1, **options).reused

    reused()
    next((tmp_path / "out" / "study-runs").iterdir()).write_text("{")
    assert reused() == 2
    assert reused(settings={"crowd_size": 3}) == 0
    pd.read_csv(sources / "pets.csv")[1:].to_csv(sources / "pets.csv", index=False)
    assert reused() == 1


def test_own_methods_join_on_several_cores_and_rerun_when_edited(sources, tmp_path):
    (tmp_path / "mine.py").write_text(OWN)
    methods = ["majority", "mine.py:tally", "mine.py:first_vote"]
    study = run_study([sources], tmp_path / "out", methods=methods, jobs=2)
    accuracy = study.results.pivot_table("accuracy", ["dataset", "noise_model"], "method")
    assert not study.failures
    assert accuracy["tally"].equals(accuracy["majority"])
    assert accuracy["first_vote"].mean() < accuracy["majority"].mean()
    (tmp_path / "mine.py").write_text(OWN + "\n# edited\n")
    assert run_study([sources], tmp_path / "out", methods=methods, jobs=1).reused == 3


def test_a_failing_method_is_reported_and_costs_no_other(sources, tmp_path, capsys):
    (tmp_path / "mine.py").write_text(OWN)
    methods = "majority, mine.py:broken,mine.py:abstain"
    with pytest.raises(SystemExit) as stop:
        main(["study", str(sources), "--methods", methods, "--jobs", "1", "--out", "out"])
    assert stop.value.code == 1
    assert "6 of the experiments failed" in capsys.readouterr().err
    assert pd.read_csv("out/results.csv")["method"].tolist() == ["majority"] * 3
    page = (tmp_path / "out" / "index.html").read_text()
    assert "Return one for each item" in page
    assert "mine.py, line" in page
    assert "<script>" not in page


def test_a_process_that_dies_gives_a_message(sources, tmp_path):
    (tmp_path / "mine.py").write_text(OWN)
    with pytest.raises(CrowdPipelineError, match="fewer --jobs"):
        run_study([sources], tmp_path / "out", methods=["mine.py:dies"], jobs=2)


def test_a_study_in_which_everything_fails_still_reports(sources, tmp_path):
    def nothing(votes, evidence):
        return None

    study = run_study([sources], tmp_path / "out", methods=[nothing], jobs=1)
    assert study.results.empty
    assert "3 experiments failed" in (tmp_path / "out" / "index.html").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["slcn"]}, "no method called 'slcn'"),
        ({"methods": ["gone.py:fix"]}, "Cannot load"),
        ({"methods": ["math:pi"]}, "Name a function"),
        ({"methods": ["crowd_pipeline.models.aggregators:majority"]}, "already called"),
        ({"methods": []}, "needs a method"),
        ({"settings": {"method": "slnc"}}, "--methods"),
        ({"sources": ["gone.csv"]}, "no file or folder"),
        ({"sources": ["data/real_crowd/annotations.csv"]}, "holds votes"),
        ({"sources": ["data/pets.csv", "pets.csv"]}, "More than one source"),
        ({"out": "pets.csv"}, "is a file"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(sources, tmp_path, options, message):
    shutil.copy(sources / "pets.csv", tmp_path)
    with pytest.raises(InputError, match=message):
        run_study(**{"sources": [sources], "out": "out", **options})
    assert not (tmp_path / "out").exists()


def test_a_crowd_without_truth_is_refused(sources):
    (sources / "real_crowd" / "truth.csv").unlink()
    with pytest.raises(InputError, match="no truth"):
        run_study([sources], "out")


def test_someone_elses_files_are_not_overwritten(sources, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(InputError, match="no study wrote"):
        run_study([sources], tmp_path)
    assert (tmp_path / "index.html").read_text() == "mine"


def test_an_own_method_need_not_take_a_seed(sources, tmp_path):
    def first(votes, features):
        return votes.drop_duplicates("item")

    done = run_study([sources / "real_crowd"], tmp_path / "out", methods=[first], jobs=1)
    assert done.failures == []
    assert done.results["accuracy"].item() > 1 / 3
