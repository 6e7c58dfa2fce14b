import io

import pandas as pd
import pytest
from PIL import Image

from crowd_pipeline import InputError, load_labels
from crowd_pipeline.ingest import Reading, write_table
from crowd_pipeline.lake import (
    Inputs,
    Partition,
    dataset_names,
    import_frames,
    import_source,
    open_dataset,
    open_source,
    refresh,
    revising,
)
from crowd_pipeline_tests.lakes import contents, crowd, csv

MAJORITY = {"method": "majority"}


def inputs(lake, name="votes"):
    return Inputs(open_dataset(lake, name))


def votes_of(lake, name="votes"):
    return sorted(map(",".join, inputs(lake, name).votes[["item", "worker", "label"]].to_numpy()))


def add(lake, path, role="annotations", **options):
    with revising(lake, "votes") as revision:
        revision.add(path, role, **options)
        revision.commit()


@pytest.fixture
def source(lake, tmp_path):
    path = csv(tmp_path / "votes.csv", "a,ann,cat", "b,ann,dog")
    import_source(lake, str(path), overrides=MAJORITY)
    return path


@pytest.mark.parametrize(
    "key", ["../up__observed", "a/b__observed", "__observed", "a__real", "a", ".a__bias"]
)
def test_a_partition_key_cannot_leave_the_lake(key):
    with pytest.raises(InputError):
        Partition.parse(key)


def test_new_content_from_a_source_is_a_new_version_and_the_old_one_stays(lake, source):
    first = source.read_bytes()
    csv(source, "a,ann,dog")
    import_source(lake, str(source))
    assert votes_of(lake) == ["a,ann,dog"]
    assert first in contents(lake.raw("votes")).values()

    source.write_bytes(first)
    import_source(lake, str(source))
    assert votes_of(lake) == ["a,ann,cat", "b,ann,dog"]


def test_another_source_under_a_taken_name_is_refused_but_a_moved_one_is_not(lake, source, tmp_path):
    before = contents(lake.raw("votes"))
    with pytest.raises(InputError, match=r"another source.*--name"):
        import_source(lake, str(csv(tmp_path / "other" / "votes.csv", "z,bo,cat")))
    assert contents(lake.raw("votes")) == before
    import_source(lake, str(moved := source.rename(tmp_path / "other" / "votes.csv")))
    import_source(lake, str(csv(moved, "a,ann,dog")))
    assert votes_of(lake) == ["a,ann,dog"]


@pytest.mark.parametrize(
    ("role", "text", "message"),
    [
        ("features", "item,x\nq,1\nr,2\n", "none of the items"),
        ("gold", "item,label\nq,cat\n", "none of the items"),
        ("truth", "item,label\nq,cat\n", "none of the items"),
        ("features", "", "empty"),
        ("gold", "item,label\na,cat\na,dog\n", "disagree"),
    ],
)
def test_bad_input_leaves_no_dataset(lake, tmp_path, role, text, message):
    (tmp_path / "extra.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        import_source(lake, str(csv(tmp_path / "v.csv", "a,ann,cat")), files={role: tmp_path / "extra.csv"})
    assert dataset_names(lake) == []


def test_the_later_batch_wins_even_over_a_new_version_of_an_earlier_one(lake, source, tmp_path):
    add(lake, csv(tmp_path / "more.csv", "a,ann,Dog ", "c,bo,cat"))
    csv(source, "a,ann,cat", "b,ann,dog", "b,bo,dog")
    import_source(lake, str(source))
    assert votes_of(lake) == ["a,ann,dog", "b,ann,dog", "b,bo,dog", "c,bo,cat"]
    joined = inputs(lake).joined
    assert joined.facts["rows"] == {"read": 5, "used": 4, "set_aside": {"repeated": 1}}
    assert joined.set_aside[["file", "row", "reason"]].to_numpy().tolist() == [["votes.csv", 2, "repeated"]]


def test_files_that_are_dropped_in_count_in_the_order_of_their_numbers(lake, tmp_path):
    for name, label in [("annotations", "a"), ("annotations-2", "b"), ("annotations-10", "c")]:
        csv(lake.raw("votes") / f"{name}.csv", f"x,ann,{label}")
    assert votes_of(lake) == ["x,ann,c"]
    add(lake, csv(tmp_path / "late.csv", "x,ann,d"))
    assert votes_of(lake) == ["x,ann,d"]


def test_workers_of_two_formats_are_apart_until_the_config_joins_them(lake, source, tmp_path):
    add(
        lake,
        csv(tmp_path / "wide.csv", "a,dog", header="item,ann"),
        reading=Reading(format="matrix"),
    )
    assert votes_of(lake) == ["a,long:ann,cat", "a,matrix:ann,dog", "b,long:ann,dog"]
    config = lake.raw("votes") / "dataset.toml"
    config.write_text(config.read_text() + '\n[workers]\n"matrix:ann" = "Ann"\n"long:ann" = "Ann"\n')
    assert votes_of(lake) == ["a,Ann,dog", "b,Ann,dog"]


def test_reading_options_and_comments_stay_in_the_config(lake, tmp_path):
    path = csv(tmp_path / "votes.csv", "a,ann,cat", header="photo,who,said")
    import_source(lake, str(path), reading=Reading(item="photo", worker="who", label="said"))
    config = lake.raw("votes") / "dataset.toml"
    config.write_text("# Ask Ann first.\n" + config.read_text())
    csv(path, "b,bo,dog", header="photo,who,said")
    import_source(lake, str(path), overrides={"seed": "3"}, save=True)
    assert votes_of(lake) == ["b,bo,dog"]
    assert open_dataset(lake, "votes").settings.seed == 3
    assert "# Ask Ann first." in config.read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("method = 'slnc'", r"\[settings\]"),
        ("[settings]\nepoch = 3", "epochs"),
        ("noise_models = ['x']", "noise_models"),
        ("[", "cannot be read"),
    ],
)
def test_a_wrong_config_is_named_with_its_fix(lake, text, message):
    csv(lake.raw("votes") / "annotations.csv", "a,ann,cat")
    (lake.raw("votes") / "dataset.toml").write_text(text)
    with pytest.raises(InputError, match=f"dataset.toml.*{message}"):
        open_dataset(lake, "votes")


def test_a_folder_is_followed_as_its_files_come_and_go(lake, tmp_path):
    folder = crowd().save(tmp_path / "pets")
    extra = csv(folder / "annotations-2.csv", "new,dee,cat")
    import_source(lake, str(folder))
    assert "new,dee,cat" in votes_of(lake, "pets")
    assert open_dataset(lake, "pets").settings.epochs == 4
    extra.unlink()
    import_source(lake, str(folder))
    assert "new,dee,cat" not in votes_of(lake, "pets")
    csv(extra, "new,dee,cat")
    import_source(lake, str(folder))
    assert "new,dee,cat" in votes_of(lake, "pets")


def test_a_folders_own_settings_do_not_undo_saved_ones_until_they_change(lake, tmp_path):
    folder = crowd().save(tmp_path / "pets")
    import_source(lake, str(folder), overrides={"epochs": 9}, save=True)
    assert import_source(lake, str(folder)).inputs.dataset.settings.epochs == 9
    (folder / "dataset.toml").write_text("[settings]\nepochs = 5")
    assert import_source(lake, str(folder)).inputs.dataset.settings.epochs == 5


def test_a_link_that_points_to_a_newer_export_is_the_same_source(lake, tmp_path):
    for label in ("cat", "dog"):
        (link := tmp_path / "votes.csv").unlink(missing_ok=True)
        link.symlink_to(csv(tmp_path / f"{label}.csv", f"a,ann,{label}"))
        import_source(lake, str(link))
        assert votes_of(lake) == [f"a,ann,{label}"]


def test_a_second_gold_file_with_other_ids_is_pointed_out(lake, source, tmp_path):
    for item in "az":
        add(lake, csv(tmp_path / f"{item}.csv", f"{item},cat", header="item,label"), "gold")
    assert "None of the items in z.csv" in refresh(lake, "votes").summary["warnings"][0]


def test_the_summary_names_final_spellings_and_classes_that_only_gold_has(lake, source, tmp_path):
    add(lake, csv(tmp_path / "more.csv", "a,bo,CAT", "a,cy,CAT", "a,dee,Cat"))
    add(lake, csv(tmp_path / "gold.csv", "b,dgo", header="item,label"), "gold")
    respelt, typo = refresh(lake, "votes").summary["warnings"]
    assert respelt == "more.csv: read 'CAT' as 'cat', 'Cat' as 'cat'."
    assert "set aside as none of the dataset's classes: 'dgo'" in typo


def test_a_source_can_be_read_without_importing_it(lake, tmp_path):
    opened = open_source(lake, str(crowd().save(tmp_path / "pets")))
    assert (len(opened.votes), len(opened.features), len(opened.truth)) == (180, 60, 60)
    assert not lake.root.exists()


def test_other_features_take_the_place_of_the_first_and_added_ones_join_them(lake, source, tmp_path):
    for name in "xy":
        path = csv(tmp_path / f"{name}.csv", "a,1", "b,2", header=f"item,{name}")
        import_source(lake, "votes", files={"features": path})
    add(lake, csv(tmp_path / "z.csv", "a,5", "b,6", header="item,z"), "features")
    assert inputs(lake).features.to_dict("list") == {"item": ["a", "b"], "y": [1, 2], "z": [5, 6]}


def test_the_latest_gold_counts_and_the_conflict_is_reported(lake, source, tmp_path):
    add(lake, csv(tmp_path / "g1.csv", "a,cat,random", header="item,label,sample"), "gold")
    add(lake, csv(tmp_path / "g2.csv", "a,DOG", header="item,label"), "gold")
    result = refresh(lake, "votes")
    assert result.table("gold_labels").frame().to_numpy().tolist() == [["a", "dog", "random", "gold"]]
    assert "disagree about 1 item ('a')" in result.summary["warnings"][0]


def test_a_review_sheet_saved_over_the_last_one_keeps_both_rounds(lake, source, tmp_path):
    for item in "ab":
        sheet = pd.DataFrame({"item": [item], "label": "cat", "suggested": "dog", "sample": "chosen"})
        write_table(sheet, tmp_path / "review.xlsx")
        import_source(lake, "votes", files={"gold": tmp_path / "review.xlsx"})
    assert inputs(lake).gold["item"].tolist() == ["a", "b"]


def picture(colour):
    sink = io.BytesIO()
    Image.new("RGB", (8, 8), colour).save(sink, "PNG")
    return sink.getvalue()


def test_images_are_imported_by_content_and_no_other_file_can_be_read(lake, tmp_path):
    (tmp_path / "pictures").mkdir()
    (tmp_path / "pictures" / "a.png").write_bytes(picture("red"))
    features = csv(tmp_path / "f" / "f.csv", "a,../pictures/a.png", "b,gone.png", header="item,image")

    def imported():
        with revising(lake, "votes") as revision:
            revision.add(csv(tmp_path / "votes.csv", "a,ann,cat"), "annotations")
            revision.add(features, "features")
            revision.commit(check=False)  # The check would load an image encoder.
        return inputs(lake)

    first = imported()
    (tmp_path / "pictures" / "a.png").write_bytes(picture("blue"))
    second = imported()
    assert first.dataset.fingerprint != second.dataset.fingerprint
    assert second.dataset.read_image(first.features["image"][0]) == picture("red")
    assert second.dataset.read_image(second.features["image"][0]) == picture("blue")
    for path in ("gone.png", "../../../pictures/a.png", str(tmp_path / "pictures" / "a.png"), "dataset.toml"):
        with pytest.raises(FileNotFoundError):
            second.dataset.read_image(path)


def test_frames_are_read_as_files_are_and_come_back_with_their_types(lake):
    votes = pd.DataFrame({"task": [7, 10, 10], "worker": [1, 1, 2], "label": ["Cat", "cat ", "cat "]})
    import_frames(lake, "votes", source="warehouse", votes=votes)
    refresh(lake, "votes")
    result = load_labels("votes", lake=lake)
    assert result.labels.set_index("item")["label"].to_dict() == {7: "cat", 10: "cat"}
    assert sorted(result.workers["worker"]) == [1, 2]
    with pytest.raises(InputError, match="another source"):
        import_frames(lake, "votes", source="elsewhere", votes=votes)


def test_a_source_folder_brings_its_bans(lake, tmp_path):
    source = crowd().save(tmp_path / "pets", 'method = "majority"')
    config = source / "dataset.toml"
    config.write_text(f'banned = ["bo"]\n{config.read_text()}')
    assert "bo" not in set(import_source(lake, str(source)).inputs.votes["worker"])
