from dataclasses import replace
from datetime import date, timedelta

import pytest

from crowd_pipeline import InputError, load_labels
from crowd_pipeline.lake import (
    Build,
    Held,
    Inputs,
    Outcome,
    latest_result,
    open_dataset,
    refresh,
    result_history,
)
from crowd_pipeline.lake.results.build import parents_of
from crowd_pipeline.pipeline import STAGES
from crowd_pipeline_tests.lakes import crowd, csv

MAJORITY = 'method = "majority"'


@pytest.fixture
def folder(lake):
    return crowd().save(lake.raw("pets"), MAJORITY)


def overrule(folder, *items):
    csv(folder / "annotations-2.csv", *(f"{item},{worker},fish" for item in items for worker in "pqrs"))


def build(lake, **overrides):
    return Build(lake, Inputs(open_dataset(lake, "pets")), overrides=overrides)


def test_a_setting_changes_the_fingerprints_from_the_stage_that_reads_it_on(lake, folder):
    saved, other = build(lake), build(lake, threshold=0.9)
    changed = [name for name in STAGES if saved.fingerprint(name) != other.fingerprint(name)]
    assert changed == ["corrected_labels", "worker_quality", "review_queue"]


def test_the_features_depend_on_the_votes(lake, folder):
    assert build(lake).fingerprint("item_features") != build(lake, models="gpt*").fingerprint("item_features")


def test_truth_reaches_no_table_of_the_real_votes(lake, folder):
    before = refresh(lake, "pets")
    crowd().truth.assign(label="cat").to_csv(folder / "truth.csv", index=False)
    after = refresh(lake, "pets")
    assert after.manifest.tables == before.manifest.tables
    assert after.summary["accuracy"] < before.summary["accuracy"]


def test_nothing_new_publishes_nothing(lake, folder):
    assert refresh(lake, "pets").id == refresh(lake, "pets").id
    assert len(result_history(lake, "pets")) == 1


def test_a_trial_stores_its_tables_and_publishes_nothing(lake, folder):
    trial = build(lake, method="dawid-skene")
    for name in STAGES:
        trial.store(name, trial.make(name, trial.tables(parents_of(name))))
    assert Outcome(trial).publish() is None
    assert trial.file("corrected_labels").is_whole()
    assert latest_result(lake, "pets") is None


def test_old_labels_can_be_had_again_and_other_old_tables_are_pruned(lake, folder):
    first = refresh(lake, "pets")
    labels = first.result().labels
    overrule(folder, "i000")
    second = refresh(lake, "pets")
    for as_of in (first.id, first.time, first.time.isoformat(), second.time - timedelta(microseconds=1)):
        assert load_labels("pets", as_of=as_of, lake=lake).labels.equals(labels)
    today = second.time.astimezone().date()
    assert load_labels("pets", as_of=today.isoformat(), lake=lake).labels["label"][0] == "fish"
    assert not first.file("aggregated_labels").path.exists()
    assert not first.file("raw_crowd_labels").path.with_suffix(".parts").exists()
    assert all(second.file(name).is_whole() for name in STAGES)


def test_an_old_result_keeps_the_side_tables_of_its_labels(lake):
    folder = crowd().save(lake.raw("pets"))
    first = refresh(lake, "pets")
    parts = dict(first.table("corrected_labels").parts)
    overrule(folder, "i000")
    refresh(lake, "pets")
    assert parts
    kept = first.table("corrected_labels").parts
    assert kept.keys() == parts.keys()
    # As DataFrames, since in Arrow no NaN equals another.
    assert all(kept[name].to_pandas().equals(part.to_pandas()) for name, part in parts.items())


def test_min_accuracy_goes_by_a_measured_accuracy_alone(lake):
    data = crowd(300)
    folder = data.save(lake.raw("pets"), f"{MAJORITY}\nmin_accuracy = 0.1")
    with pytest.raises(Held, match=r"not measured.*--review"):
        refresh(lake, "pets")
    data.truth[::2].assign(sample="random").to_csv(folder / "gold.csv", index=False)
    assert refresh(lake, "pets").summary["accuracy_measured"]
    (folder / "dataset.toml").write_text(f"[settings]\n{MAJORITY}\nmin_accuracy = 0.99")
    with pytest.raises(Held, match=r"The accuracy is \d"):
        refresh(lake, "pets")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"dataset": "pest"}, "Did you mean pets"),
        ({"dataset": "pets", "noise_model": "bias"}, "no published result"),
        ({"dataset": "pets", "as_of": date(2020, 1, 1)}, "no result yet"),
        ({"dataset": "pets", "as_of": "last month"}, "has no result 'last month'"),
    ],
)
def test_a_result_that_is_not_there_is_explained(lake, folder, arguments, message):
    refresh(lake, "pets")
    with pytest.raises(InputError, match=message):
        load_labels(**arguments, lake=lake)


def test_each_result_says_which_labels_differ_and_why(lake, folder, monkeypatch):
    before = refresh(lake, "pets").result().labels["label"][0]
    overrule(folder, "i000", "new")
    result = refresh(lake, "pets")
    assert result.changes().frame().to_numpy().tolist() == [["i000", before, "fish"]]
    changes = result.summary["changes"]
    assert (changes["labels_differ"], changes["items_added"]) == (1, 1)
    assert changes["causes"] == [
        "The votes changed, from 180 to 188.",
        "New files: 'annotations-2.csv'.",
        "New classes: 'fish'.",
    ]

    csv(folder / "gold.csv", "i001,bird", header="item,label")
    assert refresh(lake, "pets").summary["changes"]["changed"] == ["gold", "files"]
    (folder / "dataset.toml").write_text(f"[settings]\n{MAJORITY}\nseed = 1")
    assert refresh(lake, "pets").summary["changes"]["causes"] == ["The settings changed: seed from 0 to 1."]
    monkeypatch.setitem(STAGES, "aggregated_labels", replace(STAGES["aggregated_labels"], version=99))
    assert refresh(lake, "pets").summary["changes"]["changed"] == ["code"]


@pytest.mark.parametrize("gate", ["max_changed_share = 0.02", "min_accuracy = 0.999"])
def test_a_result_that_fails_a_gate_leaves_the_last_one_published(lake, folder, gate):
    first = refresh(lake, "pets")
    (folder / "dataset.toml").write_text(f"[settings]\n{MAJORITY}\n{gate}")
    overrule(folder, "i000", "i001")
    with pytest.raises(Held, match=gate.split()[0]):
        refresh(lake, "pets")
    assert latest_result(lake, "pets").id == first.id
    assert all(first.file(name).is_whole() for name in STAGES)
