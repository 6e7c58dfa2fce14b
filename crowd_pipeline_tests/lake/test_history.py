import pandas as pd
import pytest

from crowd_pipeline import InputError, load_labels
from crowd_pipeline.lake import (
    Outcome,
    Partition,
    diff_results,
    import_frames,
    latest_result,
    list_results,
    refresh,
    rename_dataset,
    rollback,
)
from crowd_pipeline.lake.results.published import _named
from crowd_pipeline_tests.kinds import simulated_answers
from crowd_pipeline_tests.lakes import command, crowd, csv


@pytest.fixture
def folder(lake):
    """Three results. In the second i000 is a fish, and in the third i001 is too."""
    folder = crowd().save(lake.raw("pets"), 'method = "majority"')
    refresh(lake, "pets")
    for number in (0, 1):
        overrule(folder, number)
        refresh(lake, "pets")
    return folder


def overrule(folder, number):
    csv(folder / f"annotations-{number}.csv", *(f"i00{number},{worker},fish" for worker in "pqrs"))


def fish(lake):
    return list(load_labels("pets", lake=lake).labels.query("label == 'fish'")["item"])


def test_the_history_says_why_each_result_changed(lake, folder):
    results = list_results(lake, "pets")
    assert results["votes"].tolist() == [180, 184, 188]
    assert results["labels_differ"].tolist() == [pd.NA, 1, 1]
    assert "New files: 'annotations-1.csv'" in results["why"][2]
    assert f"{results['id'][1]}\n     60 items, 184 votes, 1 label differs." in command(
        lake, "history", "pets"
    )


def test_any_two_results_can_be_compared(lake, folder, tmp_path):
    assert list(diff_results(lake, "pets").labels["item"]) == ["i001"]
    assert (
        list(diff_results(lake, "pets", 3, list_results(lake, "pets")["id"][0]).labels["before"])
        == ["fish"] * 2
    )
    assert "2 differ (3.3%)" in command(lake, "diff", "pets", 1, "--out", tmp_path / "diff.csv")
    assert list(pd.read_csv(tmp_path / "diff.csv")["item"]) == ["i000", "i001"]
    for wrong in (0, 4, "99990101T000000.000000Z"):
        with pytest.raises(InputError, match="has no result"):
            rollback(lake, "pets", wrong)


def test_a_rollback_stands_until_the_inputs_change(lake, folder, tmp_path):
    assert "2 labels differ" in command(lake, "rollback", "pets", 1)
    restored = latest_result(lake, "pets")
    assert not Outcome.open(lake, Partition("pets")).is_due
    assert refresh(lake, "pets").id == restored.id
    assert "were rolled back" in command(lake, "run", "pets", "--out", tmp_path / "labels.csv")
    assert "fish" not in (tmp_path / "labels.csv").read_text()
    assert fish(lake) == []

    overrule(folder, 2)
    assert "rollback" in refresh(lake, "pets").summary["changes"]["changed"]
    assert fish(lake) == ["i000", "i001", "i002"]


def test_dagster_respects_a_rollback_unless_new_labels_are_accepted(lake, folder):
    from crowd_pipeline.defs.automation import survey
    from crowd_pipeline.defs.own_instance.local import run_partition
    from crowd_pipeline.defs.scope import Scope

    rollback(lake, "pets", 2)
    assert [state.is_due for state in survey(Scope(lake), ["pets"])] == [False]
    run_partition(outcome := Outcome.open(lake, Partition("pets")))
    assert fish(lake) == ["i000"]
    assert "were rolled back" in outcome.report.read_text()
    command(lake, "run", "pets", "--accept")
    assert fish(lake) == ["i000", "i001"]


def test_numbers_are_compared_and_rolled_back(lake):
    votes = simulated_answers.numbers(items=40, workers=6, each=3)[0]
    for shift in (0, 500):
        import_frames(lake, "sizes", source="tests", votes=votes.assign(label=votes["label"] + shift))
        refresh(lake, "sizes")
    assert len(diff_results(lake, "sizes").labels) == 40
    assert rollback(lake, "sizes", 1).result().labels["label"].max() < 200
    assert "w" in command(lake, "workers", "list", "sizes")


def test_a_result_has_the_same_names_everywhere(lake, folder, tmp_path):
    second = list_results(lake, "pets")["id"][1]
    for name in (2, "2", second, f"{second}.json", second[:-3]):
        assert load_labels("pets", as_of=name, lake=lake).provenance.result_id == second
        assert diff_results(lake, "pets", name).before.id == second
    command(lake, "export", "pets", tmp_path / "second.csv", "--as-of", 2)
    assert (tmp_path / "second.csv").read_text().count("fish") == 1
    with pytest.raises(InputError, match="has no result"):
        load_labels("pets", as_of="29990101T1200", lake=lake)
    assert "From the earlier result" in command(lake, "diff", "pets", 3, 1)


def test_the_start_of_several_ids_is_refused():
    ids = ["20261130T101500.000001Z", "20261130T101700.000001Z"]
    assert _named("20261130T101700", ids, "pets") == ids[1]
    with pytest.raises(InputError, match="Several results of pets start with"):
        _named("20261130T10", ids, "pets")


def test_a_rollback_has_the_earlier_results_report(lake, folder):
    command(lake, "run", "pets")
    report = latest_result(lake, "pets").report.read_text()
    overrule(folder, 2)
    refresh(lake, "pets")
    page = rollback(lake, "pets", 3).report.read_text()
    assert "were rolled back" in page
    assert page.endswith(report.partition("</header>")[2])

    page = rollback(lake, "pets", 1).report.read_text()  # That one never had a report.
    assert all(words in page for words in ("were rolled back", "180 votes", 'id="workers"'))


def test_a_rollback_is_not_measured_against_later_votes(lake, folder):
    with pytest.raises(InputError, match="does not hold its votes"):
        rollback(lake, "pets", 1).result().confusion_matrix()
    assert rollback(lake, "pets", 3).result().confusions["votes"].sum() == 188
    rollback(lake, "pets", 1)
    overrule(folder, 2)
    assert "The votes changed, from 180 to 192." in refresh(lake, "pets").summary["changes"]["causes"]


def test_labels_from_before_a_ban_say_so(lake, folder, tmp_path):
    assert "Note" not in command(lake, "export", "pets", tmp_path / "train.csv")
    command(lake, "workers", "ban", "pets", "bo")
    assert "A worker was banned" in command(lake, "export", "pets", tmp_path / "train.csv")
    refresh(lake, "pets")
    assert "other bans" in command(lake, "rollback", "pets", 3)


def test_swapped_arguments_are_named_as_such(lake, folder):
    for words in (
        ["add", "new.csv"],
        ["export", "out/a.csv"],
        ["rollback", 1],
        ["workers", "ban", "a@b.org"],
    ):
        assert f"Swap the two arguments: pets {words[-1]}" in command(lake, *words, "pets", status=1)
    with pytest.raises(InputError, match="order of the arguments"):
        diff_results("pets", 1, 2)


@pytest.mark.parametrize(
    ("source", "title"), [("prelabels in /data/items.csv", "items.csv"), ("week 2026/48", "week 2026/48")]
)
def test_a_stored_frame_goes_by_its_source(lake, source, title):
    for seed in (0, 1):
        votes = crowd().votes.sample(frac=0.9, random_state=seed)
        import_frames(lake, "birds", source=source, votes=votes)
        summary = refresh(lake, "birds").summary
    assert [file["file"] for file in summary["inputs"]] == [title]
    assert f"Changed files: {title!r}." in summary["changes"]["causes"]


def test_a_rollback_keeps_its_report_under_a_new_name(lake, folder):
    rollback(lake, "pets", 1)
    rename_dataset(lake, "pets", "animals")
    command(lake, "run", "animals")
    page = latest_result(lake, "animals").report.read_text()
    assert all(words in page for words in ("animals", "were rolled back", "180 votes"))


def test_a_rollback_keeps_its_own_counts_though_later_votes_add_items(lake, folder, tmp_path):
    csv(folder / "annotations-2.csv", "new,p,cat", "new,q,dog")
    assert refresh(lake, "pets").summary["ties"] == 4
    rollback(lake, "pets", 1)
    said = command(lake, "run", "pets", "--out", tmp_path / "labels.csv")
    assert "3 items had tied votes" in said
    assert len(pd.read_csv(tmp_path / "labels.csv")) == 60


def test_a_rollback_lists_the_rows_that_todays_files_set_aside(lake, folder, tmp_path):
    csv(folder / "annotations-2.csv", "i002,p,fish", "i003,q,")
    rollback(lake, "pets", 1)
    for _ in range(2):
        said = command(lake, "run", "pets", "--set-aside", tmp_path / "aside.csv")
        assert "files and bans of today" in said
    assert pd.read_csv(tmp_path / "aside.csv")["item"].tolist() == ["i003"]


def test_a_listing_keeps_a_copy_of_the_file_that_it_replaces(lake, folder, tmp_path):
    (out := tmp_path / "out" / "history.csv").parent.mkdir()
    out.write_text("My own notes.")
    command(lake, "history", "pets", "--out", out)
    assert "My own notes." in [path.read_text() for path in out.parent.iterdir()]
