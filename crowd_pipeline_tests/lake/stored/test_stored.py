"""Lakes and ledgers that earlier versions wrote. `make.py` says what is in them."""

import shutil
from decimal import Decimal
from pathlib import Path

import pytest

from crowd_pipeline import load_labels
from crowd_pipeline.campaign import Campaign
from crowd_pipeline.desk.access.accounts import Accounts
from crowd_pipeline.lake import (
    Inputs,
    Lake,
    ban_worker,
    diff_results,
    erase_worker,
    list_results,
    open_dataset,
    refresh,
    remove_dataset,
    rename_dataset,
    result_history,
    rollback,
)
from crowd_pipeline.lake.storage.file_io import FORMAT
from crowd_pipeline_tests.lake.traces import traces
from crowd_pipeline_tests.lakes import command, csv

ARCHIVES = sorted(Path(__file__).parent.glob("*.zip"))


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.stem)
def old(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path / "old")
    return Lake.open(tmp_path / "old")


def test_the_present_format_is_among_them():
    assert any(archive.name.startswith(f"format-{FORMAT}-") for archive in ARCHIVES)


def test_its_results_can_be_read(old):
    first, last = (load_labels("pets", as_of=each.id, lake=old) for each in result_history(old, "pets"))
    assert (first.labels["votes"].sum(), len(first.workers), len(first.review)) == (36, 3, 12)
    assert last.labels["source"].value_counts()["expert"] == 2
    assert list(last.probabilities.columns) == ["bird", "cat", "dog"]
    assert sorted(load_labels("numbers", lake=old).labels["item"]) == list(range(12))


def test_its_raw_files_and_ledger_can_be_read(old):
    inputs = Inputs(open_dataset(old, "pets"))
    assert inputs.joined.facts["rows"] == {"read": 38, "used": 37, "set_aside": {"blank": 1}}
    assert inputs.dataset.read_image(inputs.features["image"][0]).startswith(b"\x89PNG")
    assert sorted(job.spent for job in Campaign(old).jobs("pets")) == [Decimal("0.10"), Decimal("0.20")]
    assert Accounts(old.ledger_url).find("requester").role == "requester"


def test_it_can_go_on_growing(old, tmp_path):
    command(old, "add", "pets", csv(tmp_path / "new.csv", "new,ann,cat"))
    assert old.check() == FORMAT
    summary = refresh(old, "pets").summary
    assert (summary["votes"], summary["sources"]["expert"], summary["changes"]["items_added"]) == (42, 2, 1)


def test_its_results_can_be_compared_and_rolled_back(old):
    assert list(list_results(old, "pets")["number"]) == [1, 2]
    differ = len(diff_results(old, "pets").labels)
    assert rollback(old, "pets", 1).summary["changes"]["labels_differ"] == differ
    assert "expert" not in set(refresh(old, "pets").result().labels["source"])


def test_it_can_be_renamed_erased_from_and_removed(old):
    rename_dataset(old, "pets", "animals")
    assert ban_worker(old, "animals", "bo") == {"bo": 12}
    assert traces(old, "simulated")
    for worker in ("simulated", "dee", "eve"):
        summary = erase_worker(old, "animals", worker).result.summary
    assert (summary["votes"], summary["sources"].get("expert", 0)) == (24, 0)
    assert [path for path in traces(old, "simulated") if "/numbers/" not in path] == []
    assert sorted(erase_worker(old, "numbers", "ann").result.result().labels["item"]) == list(range(12))
    remove_dataset(old, "animals")
    assert sorted(job.spent for job in Campaign(old).jobs()) == [Decimal("0.10"), Decimal("0.20")]


def test_the_commands_work_after_a_rollback_to_its_first_result(old, tmp_path):
    assert "Note" not in command(old, "export", "numbers", tmp_path / "train.csv")
    assert "36 votes" in rollback(old, "pets", 1).report.read_text()
    outputs = ("--out", tmp_path / "labels.csv", "--review", tmp_path / "sheet.xlsx")
    assert "12 items, 36 votes" in command(old, "run", "pets", *outputs, "--issues", tmp_path / "issues.csv")


def test_an_upgrade_is_not_taken_for_a_change_of_the_votes(old):
    changes = refresh(old, "numbers").summary["changes"]
    assert not changes or not {"votes", "gold", "features"} & set(changes["changed"])
