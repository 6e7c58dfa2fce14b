import subprocess
import sys

import openpyxl
import pandas as pd
import pytest

from crowd_pipeline import correct_labels, load_labels
from crowd_pipeline.defs.own_instance.instance import open_instance
from crowd_pipeline.lake import dataset_names, latest_result, open_dataset, result_history
from crowd_pipeline_tests.lakes import QUICK, command, contents, crowd, csv


def test_help_loads_nothing_heavy():
    code = "import sys, crowd_pipeline.cli; print({'torch', 'dagster', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("method", ["auto", "slnc"])
def test_run_gives_the_labels_of_python_whatever_the_row_order(lake, tmp_path, method):
    data = crowd()
    expected = correct_labels(data.votes, data.features, method=method, seed=2, settings=QUICK).labels
    data.votes, data.features = data.votes[::-1], data.features[::-1]
    folder, out = data.save(tmp_path / "pets"), tmp_path / "labels.parquet"

    printed = command(lake, "run", folder, "--method", method, "--seed", 2, "--save", "--out", out)

    pd.testing.assert_frame_equal(pd.read_parquet(out), expected)
    pd.testing.assert_frame_equal(load_labels("pets", lake=lake).labels, expected)
    for words in ("60 items", "180 read, 180 used", "not measured", "measured on 60 items", str(out)):
        assert words in printed
    assert str(latest_result(lake, "pets").report) in printed
    with open_instance(lake) as instance:
        (run,) = instance.get_runs()
    assert (run.is_success, run.tags["dagster/partition"]) == (True, "pets__observed")


def test_other_settings_than_the_saved_ones_are_a_trial_until_saved(lake, tmp_path):
    crowd().votes.to_csv(source := tmp_path / "My pets (1).csv", index=False)
    assert "trial (method=majority)" in command(lake, "run", source, "--method", "majority")
    assert not result_history(lake, "My-pets-1")
    assert "trial" not in command(lake, "run", source)
    assert "None since" in command(lake, "run", source)

    printed = command(lake, "run", "My-pets-1", "--set", "method=dawid-skene", "--out", tmp_path / "t.csv")
    assert "trial (method=dawid-skene)" in printed
    assert len(pd.read_csv(tmp_path / "t.csv")) == 60
    assert len(result_history(lake, "My-pets-1")) == 1

    assert "method from auto to ebcc" in command(lake, "run", source, "--method", "ebcc", "--save")
    assert load_labels("My-pets-1", lake=lake).summary["method"] == "ebcc"
    assert 'method = "ebcc"' in command(lake, "settings", "My-pets-1")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", [], "empty"),
        ("item,worker\na,ann\n", [], "label"),
        ("item,worker,label\na,ann,cat\n", ["--set", "epoch=3"], "Did you mean epochs"),
        ("item,worker,label\na,ann,cat\n", ["--set", "epochs"], "KEY=VALUE"),
        ("item,worker,label\na,ann,cat\n", ["--method", "best"], "method"),
        ("item,worker,label\na,ann,cat\n", ["--noise-model", "pink"], "noise model"),
        ("item,worker,label\na,ann,cat\n", ["--name", "../up"], "cannot name"),
        ("item,worker,label\na,ann,cat\n", ["--features", "nowhere.csv"], "no file"),
        ("item,worker,label\na,ann,cat\n", ["--out", "labels.pdf"], ".csv"),
        ("item,worker,label\na,ann,cat\n", ["--out", "votes.csv"], "overwrite"),
        ("item,worker,label\na,ann,cat\n", ["--review", "review.csv"], ".xlsx"),
    ],
)
def test_bad_input_gets_one_message_and_makes_no_dataset(lake, tmp_path, monkeypatch, text, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "votes.csv").write_text(text)
    assert message in command(lake, "run", "votes.csv", *options, status=1).partition("Error: ")[2]
    assert dataset_names(lake) == []


def test_a_labelled_table_gets_a_partition_for_each_simulated_crowd(lake, tmp_path):
    data = crowd()
    data.features.merge(data.truth).to_csv(table := tmp_path / "pets.csv", index=False)
    command(lake, "run", table, "--noise-model", "gaussian", "--method", "majority")
    command(lake, "run", table, "--noise-model", "bias")
    assert open_dataset(lake, "pets").noise_models == ("gaussian", "bias")
    assert load_labels("pets", "bias", lake=lake).summary["votes"] == 8 * 60


def test_rows_outside_the_class_list_are_counted_and_listed(lake, tmp_path):
    votes = csv(tmp_path / "votes.csv", "a,ann,cat", "a,bo,catt", "b,ann,dog", "b,bo,")
    classes, aside = csv(tmp_path / "classes.csv", "cat", "dog", header="name"), tmp_path / "aside.csv"
    assert "4 read, 2 used, 2 set aside" in command(
        lake, "run", votes, "--classes", classes, "--set-aside", aside
    )
    assert pd.read_csv(aside)[["row", "reason"]].to_numpy().tolist() == [
        [3, "not in the class list"],
        [5, "blank"],
    ]


def test_a_review_sheet_comes_back_as_gold_and_is_never_overwritten_unread(lake, tmp_path):
    data, sheet = crowd(200), tmp_path / "review.xlsx"
    command(lake, "run", data.save(tmp_path / "pets", 'method = "dawid-skene"'), "--review", sheet)
    book, truth = openpyxl.load_workbook(sheet), data.truth.set_index("item")["label"]
    for item, label, *_ in book["review"].iter_rows(min_row=2, max_row=190):
        label.value = truth[item.value]
    book.save(sheet)

    assert "holds labels" in command(lake, "run", "pets", "--review", sheet, status=1)
    assert "random gold labels, with a 95% interval" in command(
        lake, "run", "pets", "--gold", sheet, "--review", sheet
    )
    assert (load_labels("pets", lake=lake).labels["source"] == "gold").sum() == 189
    assert len(pd.read_excel(sheet, engine="openpyxl")) == 11


def test_a_workbook_that_cannot_be_read_as_gold_is_not_overwritten_either(lake, tmp_path):
    pd.DataFrame({"item": [None], "label": ["cat"]}).to_excel(sheet := tmp_path / "review.xlsx", index=False)
    votes, before = csv(tmp_path / "votes.csv", "a,ann,cat"), sheet.read_bytes()
    assert "another path" in command(lake, "run", votes, "--review", sheet, status=1)
    assert sheet.read_bytes() == before


def test_a_dataset_grows_and_shrinks_by_batches(lake, tmp_path):
    def labels():
        command(lake, "run", "votes")
        return load_labels("votes", lake=lake).labels.set_index("item")["label"].to_dict()

    command(lake, "run", csv(tmp_path / "votes.csv", "a,ann,cat"))
    second = csv(tmp_path / "second.csv", "b,bo,dog")
    assert "has 1 item and shares none" in command(lake, "add", "votes", second)
    before = contents(lake.raw("votes"))
    assert "Nothing changed" in command(lake, "add", "votes", second)
    assert contents(lake.raw("votes")) == before

    fixed = csv(tmp_path / "fixed.csv", "a,bo,cat", "c,bo,dog")
    assert "1 of them in other files" in command(lake, "add", "votes", fixed, "--replaces", "second.csv")
    assert labels() == {"a": "cat", "c": "dog"}
    command(lake, "withdraw", "votes", "fixed.csv")
    assert labels() == {"a": "cat"}
    assert "only votes" in command(lake, "withdraw", "votes", "votes.csv", status=1)
    assert "uses no file" in command(lake, "withdraw", "votes", "fixed.csv", status=1)
    command(lake, "add", "votes", fixed)
    assert labels() == {"a": "cat", "c": "dog"}


def test_a_failed_gate_fails_the_run_until_it_is_accepted(lake, tmp_path):
    source, out = csv(tmp_path / "votes.csv", "a,ann,cat", "b,ann,dog"), tmp_path / "out.csv"
    command(lake, "run", source, "--set", "max_changed_share=0.1", "--save")
    csv(source, "a,ann,dog", "b,ann,dog")
    assert "1 label differs (50.0%)" in command(lake, "run", source, "--out", out, status=1)
    assert not out.exists()
    assert load_labels("votes", lake=lake).labels["label"][0] == "cat"
    with open_instance(lake) as instance:
        assert [run.is_success for run in instance.get_runs()] == [False, True]
    command(lake, "run", source, "--accept")
    assert load_labels("votes", lake=lake).labels["label"][0] == "dog"


def test_the_demo_beats_the_majority_under_both_noise_models(lake):
    command(lake, "demo")
    for noise_model in ("gaussian", "bias"):
        summary = load_labels("digits", noise_model, lake=lake).summary
        assert summary["accuracy"] > summary["majority_accuracy"]
