"""Files saved over each other, named again, moved or mixed up: the right ones are used, or none."""

import shutil

import numpy as np
import pandas as pd
import pytest

from crowd_pipeline import InputError, correct_labels
from crowd_pipeline.cli.runs.summary import result_lines
from crowd_pipeline.ingest import Reading
from crowd_pipeline.lake import Inputs, Lake, import_source, open_dataset, refresh
from crowd_pipeline_tests.lakes import command, contents, crowd, csv

ARCHIVE = "crowd_pipeline_tests/lake/stored/format-1-ledger-0001.zip"


def run(lake, source, name=None, reading=None, **files):
    return import_source(
        lake, str(source), name, files=files, reading=reading, overrides={"method": "majority"}, save=True
    )


def inputs(lake, name="votes"):
    return Inputs(open_dataset(lake, name))


def titles(lake, role):
    return [file.title for file in open_dataset(lake, "votes").of(role)]


def votes(path, items, worker="ann", label="cat"):
    return csv(path, *(f"{item},{worker},{label}" for item in items))


def labels(path, items, label="cat"):
    return csv(path, *(f"{item},{label}" for item in items), header="item,label")


def saved(frame, path):
    frame.to_csv(path, index=False)
    return path


def unrelated(frame):
    """The same ids, workers and classes, about other things."""
    return frame.assign(label=np.random.default_rng(1).permutation(frame["label"].to_numpy()))


@pytest.fixture
def old(tmp_path, request):
    """A lake whose dataset `pets` has answers in the ledger."""
    shutil.unpack_archive(request.config.rootpath / ARCHIVE, tmp_path / "old")
    return Lake.open(tmp_path / "old")


@pytest.mark.parametrize(("second", "expected"), [("efg", "abcdefg"), ("abe", "abcde"), ("abce", "abce")])
def test_add_replaces_a_file_only_with_one_that_holds_most_of_its_rows(lake, tmp_path, second, expected):
    run(lake, votes(tmp_path / "votes.csv", "abcd"))
    command(lake, "add", "votes", votes(tmp_path / "votes.csv", second))
    assert "".join(sorted(inputs(lake).votes["item"])) == expected


@pytest.mark.parametrize(("second", "expected"), [("de", "abcde"), ("ab", "ab")])
def test_so_it_does_with_gold(lake, tmp_path, second, expected):
    run(lake, votes(tmp_path / "votes.csv", "abcde"), gold=labels(tmp_path / "gold.csv", "abc"))
    command(lake, "add", "votes", labels(tmp_path / "gold.csv", second), "--as", "gold")
    assert "".join(sorted(inputs(lake).gold["item"])) == expected


def test_run_replaces_the_latest_batch_from_its_path_and_keeps_the_earlier(lake, tmp_path):
    run(lake, path := votes(tmp_path / "votes.csv", "ab"))
    command(lake, "add", "votes", votes(path, "cd"))
    run(lake, path)
    assert sorted(inputs(lake).votes["item"]) == list("abcd")
    run(lake, votes(path, "e"))
    assert sorted(inputs(lake).votes["item"]) == list("abe")


@pytest.mark.parametrize(
    ("role", "good", "bad"),
    [
        ("features", "item,x\na,1\nb,2", "item,y\na,3\nb,4"),
        ("truth", "item,label\na,cat", "item,label\na,dog"),
        ("classes", "name\ncat\ndog", "name\ncat\nemu"),
    ],
)
def test_the_file_that_is_named_is_the_one_used(lake, tmp_path, role, good, bad):
    source, files = votes(tmp_path / "votes.csv", "ab"), {"good.csv": good, "bad.csv": bad}
    for name in ("good.csv", "bad.csv", "good.csv", "bad.csv"):
        run(lake, source, **{role: csv(tmp_path / name, header=files[name])})
        assert titles(lake, role) == [name]


def test_votes_that_are_named_again_take_back_their_place(lake, tmp_path):
    run(lake, good := votes(tmp_path / "votes.csv", "ab"))
    command(lake, "add", "votes", votes(tmp_path / "bad.csv", "ab", label="dog"), "--replaces", "votes.csv")
    run(lake, good)
    assert titles(lake, "annotations") == ["votes.csv"]


@pytest.mark.parametrize(
    "other",
    [
        unrelated,
        lambda frame: unrelated(frame).assign(worker=frame["worker"] + "2"),
        lambda frame: unrelated(frame).assign(label=lambda new: new["label"] + "fish"),
    ],
)
def test_another_projects_votes_at_an_old_path_do_not_get_the_old_gold(lake, tmp_path, other):
    data, path = crowd(200), tmp_path / "votes.csv"
    run(lake, saved(data.votes, path), gold=saved(data.truth[:9], tmp_path / "gold.csv"))
    before = contents(lake.raw("votes"))
    with pytest.raises(InputError, match=r"another project's.*apply gold.csv.*--name") as refusal:
        run(lake, saved(other(data.votes), path))
    assert contents(lake.raw("votes")) == before
    command(lake, *str(refusal.value).split("`")[1].split()[1:])
    assert len(inputs(lake).votes) == 600


@pytest.mark.parametrize(
    "later",
    [
        crowd(300)
        .votes[lambda frame: frame["item"] >= "i200"]
        .pipe(lambda new: pd.concat([crowd(200).votes, new])),
        crowd(200, seed=1).votes.assign(worker=lambda frame: frame["worker"] + "2"),
        crowd(200).votes.assign(label=lambda frame: frame["label"] + "s"),
    ],
    ids=["more items", "another crowd", "renamed classes"],
)
def test_a_later_export_of_the_same_project_keeps_its_features(lake, tmp_path, later):
    data, path = crowd(200), tmp_path / "votes.csv"
    run(lake, saved(data.votes, path), features=saved(data.features, tmp_path / "items.csv"))
    run(lake, saved(later, path))
    assert (len(inputs(lake).votes), titles(lake, "features")) == (len(later), ["items.csv"])


def test_so_does_a_poor_new_crowd_on_many_items(lake, tmp_path):
    data, path = crowd(2000), tmp_path / "votes.csv"
    run(lake, saved(data.votes, path), features=saved(data.features, tmp_path / "items.csv"))
    guessed = unrelated(data.truth)["label"].where(data.truth.index >= 400, data.truth["label"])
    run(lake, saved(data.truth.assign(worker="dee", label=guessed), path))
    assert set(inputs(lake).votes["worker"]) == {"dee"}


def test_a_deleted_datasets_results_are_not_passed_on_to_another_project(lake, tmp_path):
    data, path = crowd(200), tmp_path / "votes.csv"
    run(lake, saved(data.votes, path))
    refresh(lake, "votes")
    shutil.rmtree(lake.raw("votes"))
    with pytest.raises(InputError, match="results of an earlier dataset called votes"):
        run(lake, saved(unrelated(data.votes), path))
    run(lake, saved(data.votes[1:], path))
    assert refresh(lake, "votes").summary["votes"] == 599


def test_nor_are_its_experts_labels(old, tmp_path):
    own = inputs(old, "pets").votes[["item", "worker", "label"]]
    other = own.assign(label=own["label"] + "fish")
    shutil.rmtree(old.raw("pets"))
    with pytest.raises(InputError, match="answers to the jobs of an earlier dataset"):
        run(old, saved(other, tmp_path / "pets.csv"))
    old.raw("pets").mkdir()
    saved(other, old.raw("pets") / "annotations.csv")
    with pytest.raises(InputError, match="answers to the jobs of an earlier dataset"):
        refresh(old, "pets")

    shutil.rmtree(old.raw("pets"))
    run(old, saved(own, tmp_path / "pets.csv"))
    assert "2 experts' labels" in dict(result_lines(refresh(old, "pets").summary))["Inputs"]

    for folder in (old.raw("pets"), old.root / "results" / "pets"):
        shutil.rmtree(folder)
    with pytest.raises(InputError, match="answers to the jobs of a deleted dataset"):
        run(old, saved(other, tmp_path / "pets.csv"))


def test_the_summary_names_every_input_and_a_source_that_has_changed(lake, tmp_path):
    gold, features = labels(tmp_path / "g.csv", "a"), csv(tmp_path / "f.csv", "a,1", "b,2", header="item,x")
    run(lake, votes(tmp_path / "votes.csv", "ab"), gold=gold, features=features)
    first = refresh(lake, "votes")
    assert not any(file["source_changed"] for file in first.summary["inputs"])
    labels(gold, "b")
    printed = command(lake, "run", "votes")
    for words in ("features: f.csv", "gold: g.csv", f"{gold} has changed since", "None since the result"):
        assert words in printed
    assert printed.count("has changed since") == 1


PADDED, PLAIN = [f"{number:03}" for number in range(200)], [str(number) for number in range(200)]
LOWER, UPPER = [f"img{number}" for number in range(9)], [f"IMG{number}" for number in range(9)]


@pytest.mark.parametrize(("ids", "resaved", "cause"), [(PADDED, PLAIN, "numbers"), (LOWER, UPPER, "case")])
@pytest.mark.parametrize("kind", ["votes", "gold", "features", "truth"])
def test_a_file_whose_ids_match_only_loosely_is_refused(lake, tmp_path, ids, resaved, cause, kind):
    features = csv(tmp_path / "f.csv", *(f"{item},{n}" for n, item in enumerate(ids)), header="item,x")
    run(lake, votes(tmp_path / "votes.csv", ids), gold=labels(tmp_path / "g.csv", ids), features=features)
    header, cells = {"votes": ("worker,label", "bo,cat"), "features": ("y", "1")}.get(kind, ("label", "cat"))
    second = csv(tmp_path / "second.csv", *(f"{item},{cells}" for item in resaved), header=f"item,{header}")
    printed = command(lake, "add", "votes", second, "--as", kind, status=1)
    assert "are in second.csv, where" in printed
    assert cause in printed


def test_so_are_workers_and_dropped_truth_and_ids_in_the_ledger(lake, old, tmp_path):
    run(lake, votes(tmp_path / "votes.csv", "ab", worker="007"))
    assert "workers '7'" in command(lake, "add", "votes", votes(tmp_path / "b.csv", "ab", "7"), status=1)

    votes(lake.raw("dropped") / "annotations.csv", PADDED)
    labels(lake.raw("dropped") / "truth.csv", PLAIN)
    with pytest.raises(InputError, match=r"in truth\.csv, where the votes have '000'"):
        refresh(lake, "dropped")

    resaved = votes(tmp_path / "resaved.csv", [f"I{number:03}" for number in range(12)])
    assert "the dataset's jobs" in command(old, "add", "pets", resaved, status=1)


@pytest.mark.parametrize("given", ["features", "gold"])
def test_correct_labels_refuses_ids_in_another_case(given):
    frame = pd.DataFrame({"item": ["a", "b"], "worker": "ann", "label": ["cat", "dog"]})
    values = {"label": ["cat", "dog"]} if given == "gold" else {"x": [0.5, 2.0]}
    other = pd.DataFrame({"item": ["a", "B"], **values})
    with pytest.raises(InputError, match=r"'B' .* the votes have 'b'.*letter case"):
        correct_labels(frame, **{given: other})


def test_ids_that_differ_only_so_within_one_file_stay_apart(lake, tmp_path):
    run(
        lake, votes(tmp_path / "votes.csv", ["7", "007", "a", "A", "b"]), gold=labels(tmp_path / "g.csv", "A")
    )
    command(lake, "add", "votes", votes(tmp_path / "more.csv", ["7", "B", "x", "y"], "bo"))
    assert refresh(lake, "votes").summary["items"] == 8


def test_a_source_folder_runs_and_names_what_it_left_out(lake, tmp_path):
    folder = crowd().save(tmp_path / "pets")
    for name in ("week2.csv", "notes.tmp", "README.txt", "cat.png", ".DS_Store"):
        votes(folder / name, "z")
    assert run(lake, folder).notes[0].startswith("Left out of the folder: 'notes.tmp', 'week2.csv'. ")
    command(lake, "add", "pets", folder / "week2.csv")
    assert "week2" not in run(lake, folder).notes[-1]
    assert refresh(lake, "pets").summary["votes"] == 181


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
@pytest.mark.parametrize("recorded", [True, False])
def test_a_project_folder_can_move_with_its_lake(tmp_path, move, recorded):
    here, there = tmp_path / "here", tmp_path / "deep" / "there"
    run(Lake.open(here / "lake"), votes(here / "in" / "votes.csv", "ab"), gold=labels(here / "g.csv", "a"))
    move(here, there)
    lake = Lake.open(there / "lake")
    if not recorded:  # As in format 1, where only a move can be told.
        shutil.rmtree(here, ignore_errors=True)
        config = lake.raw("votes") / "dataset.toml"
        config.write_text(config.read_text().replace("\nlake = ", "\n# "))
    run(lake, votes(there / "in" / "votes.csv", "bc"), gold=labels(there / "g.csv", "b"))
    assert (sorted(inputs(lake).votes["item"]), list(inputs(lake).gold["item"])) == (["b", "c"], ["b"])


def test_the_encoding_is_stored_for_every_file_of_the_command_and_no_other(lake, tmp_path):
    files = {
        "features": csv(tmp_path / "f.csv", "a,1", "b,2", header="item,x"),
        "gold": labels(tmp_path / "g.csv", "a"),
        "truth": labels(tmp_path / "t.csv", "b"),
        "classes": csv(tmp_path / "c.csv", "cat", "dog", header="name"),
    }
    reading = Reading(encoding="shift_jis", label="label")
    run(lake, votes(tmp_path / "votes.csv", "ab"), reading=reading, **files)
    run(lake, "votes", reading=Reading(encoding="koi8_r"), gold=labels(tmp_path / "more.csv", "b"))
    stored = [(file.entry.encoding, file.entry.label) for file in open_dataset(lake, "votes").files]
    assert stored == [("shift_jis", "label"), *[("shift_jis", None)] * 4, ("koi8_r", None)]


def test_new_items_get_no_warning_and_a_new_class_gets_a_note(lake, tmp_path):
    run(lake, votes(tmp_path / "votes.csv", "ab"))
    assert "shares none" not in command(lake, "add", "votes", votes(tmp_path / "week2.csv", "cd"))
    assert refresh(lake, "votes").summary["warnings"] == []
    third = csv(tmp_path / "week3.csv", "e,ann,cat", "f,ann,emu")
    assert "week3.csv brings 1 new class: 'emu'" in command(lake, "add", "votes", third)
    assert "New classes: 'emu'." in refresh(lake, "votes").summary["changes"]["causes"]


def test_label_studios_that_number_the_same_tasks_differently_are_matched_by_a_field(lake, tmp_path):
    paths = []
    for day, name in enumerate(("ann", "bob"), start=1):
        rows = [
            f"{100 * day + n},note {n} here,1,{n},2024-03-0{day}T10:00:00Z,{'xy'[n % 2]}" for n in range(8)
        ]
        paths.append(tmp_path / f"{name}.csv")
        paths[-1].write_text("\n".join(["id,text,annotator,annotation_id,created_at,label", *rows]))
    assert "Give --item text" in command(lake, "inspect", *paths, status=1)
    assert "8 items, 16 votes, 2 workers" in command(lake, "inspect", *paths, "--item", "text")
    assert "16 items" in command(lake, "inspect", *paths, "--item", "id")
