import hashlib
import io
import json
import pickle

import numpy as np
import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

from crowd_pipeline import InputError, correct_labels
from crowd_pipeline.campaign import Campaign
from crowd_pipeline.cli.datasets.export import export
from crowd_pipeline.export import export_labels, training_table
from crowd_pipeline.lake import ban_worker, import_source, refresh, revising
from crowd_pipeline_tests.campaign import shop
from crowd_pipeline_tests.lakes import crowd

CROWD = crowd(90)
ITEMS = CROWD.features.assign(source="camera", note=[f'=cmd|{n}\n"é"' for n in range(90)])
READ = {
    "jsonl": lambda path: pd.read_json(path, lines=True),
    "parquet": pd.read_parquet,
    "csv": pd.read_csv,
    "xlsx": pd.read_excel,
}


@pytest.fixture(scope="module")
def result():
    return correct_labels(CROWD.votes)


def answers(*labels):
    """Three workers who agree, on an item for each label."""
    rows = [(f"i{n}", worker, label) for n, label in enumerate(labels) for worker in "abc"]
    return pd.DataFrame(rows, columns=["item", "worker", "label"])


def pairs():
    rows = [("p1", "x", "y", "y"), ("p1", "x", "z", "x"), ("p2", "z", "y", "tie"), ("p2", "z", "x", "z")]
    frame = pd.DataFrame(rows, columns=["item", "left", "right", "label"])
    return frame.merge(pd.DataFrame({"worker": list("abc")}), how="cross")


def several():
    return pd.concat(
        [
            answers("cat", "dog", "cat").assign(question="pet"),
            answers(["a", "b"], [], ["b"]).assign(question="tags: a/b"),
            answers(1.5, 20.25, 7.5).assign(question="size"),
        ]
    )


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    datasets = pytest.importorskip("datasets")
    return lambda folder, *config: datasets.load_dataset(str(folder), *config, cache_dir=tmp_path / "cache")


@pytest.fixture
def birds(lake, tmp_path):
    """A published dataset with a picture for every item but the last, whose file is broken."""
    for number in range(90):
        Image.new("RGB", (8, 8), (number, 0, 0)).save(tmp_path / f"{number}.png")
    (tmp_path / "89.png").write_text("no picture")
    items = CROWD.features.assign(photo=[f"{n}.png" for n in range(90)], age=np.arange(90) % 7)
    items.to_csv(tmp_path / "items.csv", index=False)
    CROWD.votes.to_csv(tmp_path / "birds.csv", index=False)

    def publish():
        files, settings = {"features": tmp_path / "items.csv"}, {"method": "majority"}
        import_source(lake, str(tmp_path / "birds.csv"), files=files, overrides=settings, save=True)
        return refresh(lake, "birds")

    return publish


@pytest.mark.parametrize("suffix", READ)
def test_a_file_holds_the_items_columns_labels_and_probabilities(result, tmp_path, suffix):
    done = result.export(tmp_path / f"train.{suffix}", soft=True, items=ITEMS.iloc[::-1])
    rows = READ[suffix](done.path)
    assert list(rows) == [
        *("item", "x", "y", "z", "item_source", "note", "label", "confidence", "source"),
        *("p_bird", "p_cat", "p_dog"),
    ]
    assert rows["label"].tolist() == result.labels["label"].tolist()
    assert rows["x"].tolist() == pytest.approx(ITEMS["x"].tolist())
    assert rows.filter(like="p_").to_numpy() == pytest.approx(result.probabilities.to_numpy(), abs=1e-6)
    assert rows["note"][0] == "'" * (suffix == "csv") + ITEMS["note"][0]
    if suffix == "xlsx":
        assert openpyxl.load_workbook(done.path).active["F2"].data_type == "s"


def test_unsure_and_unsolvable_items_are_left_out(tmp_path):
    gold = pd.DataFrame({"item": ["i000"], "label": [None], "origin": ["unsolvable"]})
    result = correct_labels(CROWD.votes, gold=gold)
    assert "i000" not in set(training_table(result)["item"])
    done = result.export(tmp_path / "train.csv", min_confidence=0.8)
    sure = result.labels[result.labels["confidence"] >= 0.8]
    assert pd.read_csv(done.path)["item"].tolist() == sure["item"].tolist()
    assert done.left_out == {"unsolvable": 1, "below confidence 0.8": 89 - len(sure)}
    assert "**not measured**" in done.card.read_text()


def test_the_card_gives_a_measured_accuracy(tmp_path):
    result = correct_labels(CROWD.votes, gold=CROWD.truth.iloc[::3].assign(sample="random"))
    card = result.export(tmp_path / "train.csv").card.read_text()
    assert f"{result.summary['estimated_accuracy']:.1%} (" in card
    assert "not measured" not in card


def test_an_item_keeps_its_split_as_the_dataset_grows(result):
    few = training_table(result, split="80,10,10").set_index("item")["split"]
    many = training_table(correct_labels(crowd(1000, seed=1).votes), split=(0.8, 0.1, 0.1)).set_index("item")
    assert many["split"][few.index].tolist() == few.tolist()
    shares = many["split"].value_counts(normalize=True)
    assert shares[["train", "validation", "test"]].tolist() == pytest.approx([0.8, 0.1, 0.1], abs=0.04)
    as_documented = [int(hashlib.sha256(item.encode()).hexdigest()[:16], 16) / 2**64 for item in few.index]
    assert (few == "train").tolist() == [place < 0.8 for place in as_documented]


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("train.csv", {"split": "80,10"}, "add up to 100"),
        ("train.csv", {"split": 0.2}, "add up to 100"),
        ("train.csv", {"split": (120, -20)}, "add up to 100"),
        ("train.csv", {"split": {"../up": 100}}, "cannot be called"),
        ("train.csv", {"min_confidence": 90}, "0 to 1"),
        ("train.csv", {"min_confidence": 1}, "No label is left"),
        ("train.csv", {"items": ITEMS.assign(item=range(90))}, "same ids"),
        ("train.cvs", {}, "must end in"),
    ],
)
def test_a_bad_argument_writes_nothing(result, tmp_path, name, arguments, message):
    with pytest.raises(InputError, match=message):
        result.export(tmp_path / name, **arguments)
    assert not list(tmp_path.iterdir())


def test_pairs_come_as_chosen_and_rejected(tmp_path):
    texts = pd.DataFrame({"item": list("xyz"), "text": ["ex", "why", "zed"]})
    done = correct_labels(pairs()).export(tmp_path / "pairs.jsonl", soft=True, split=(50, 50), items=texts)
    rows = READ["jsonl"](done.path)
    assert rows[["item", "chosen", "rejected", "chosen_text", "rejected_text"]].to_numpy().tolist() == [
        ["p1", "y", "x", "why", "ex"],
        ["p1", "x", "z", "ex", "zed"],
        ["p2", "z", "x", "zed", "ex"],
    ]
    assert rows["p_chosen"].tolist() == pytest.approx(rows["confidence"].tolist(), abs=1e-5)
    assert rows["split"][0] == rows["split"][1]
    assert done.left_out == {"tied": 1}


@pytest.mark.parametrize(
    ("kind", "labels"),
    [("tags", [["a", "b"], []]), ("rating", [1, 3, 2]), ("number", [1.5, 9.25]), ("text", ["a b", "c d"])],
)
def test_each_kind_keeps_its_type(tmp_path, kind, labels):
    result = correct_labels(answers(*labels), settings={"kind": kind})
    lines = result.export(tmp_path / "train.jsonl").path.read_text().splitlines()
    assert [json.loads(line)["label"] for line in lines] == result.labels["label"].tolist()
    assert len(pq.read_table(result.export(tmp_path / "folder").path / "data/train.parquet")) == len(labels)
    if kind in ("number", "text"):
        with pytest.raises(InputError, match="no probabilities"):
            training_table(result, soft=True)


def test_several_questions_share_a_file(tmp_path):
    result = correct_labels(several(), settings={"kind": "size=number"})
    rows = pd.read_parquet(result.export(tmp_path / "all.parquet", soft=True).path).set_index("question")
    assert rows.loc["tags: a/b", "label"].tolist() == ['["a", "b"]', "[]", '["b"]']
    assert rows.loc["pet", "p_cat"].gt(0.5).tolist() == [True, False, True]
    assert rows.loc["size", "low"].notna().all()


def test_an_edited_export_is_kept_and_an_untouched_one_replaced(result, tmp_path):
    done = result.export(tmp_path / "train.csv")
    assert not result.export(done.path, soft=True).notes
    edited = {path: path.read_text() + "mine\n" for path in (done.path, done.card)}
    for path, text in edited.items():
        path.write_text(text)
    with pytest.warns(UserWarning, match="kept as"):
        result.export(done.path)
    assert {path.read_text() for path in tmp_path.glob("*backup*")} == set(edited.values())


def test_a_folder_is_new_or_an_earlier_export(result, tmp_path):
    result.export(tmp_path / "set", split=(50, 50))
    result.export(tmp_path / "set")
    assert [path.name for path in (tmp_path / "set/data").iterdir()] == ["train.parquet"]
    with pytest.raises(InputError, match="no earlier export"):
        result.export(tmp_path)


def test_an_earlier_result_has_the_columns_of_its_time(lake, birds, tmp_path):
    first = birds()
    pd.read_csv(tmp_path / "items.csv").assign(age=99).to_csv(tmp_path / "items.csv", index=False)
    birds()
    now, then = (
        export_labels("birds", tmp_path / f"{number}.jsonl", as_of=as_of, lake=lake)
        for number, as_of in enumerate([None, first.id])
    )
    assert set(READ["jsonl"](now.path)["age"]) == {99}
    row = json.loads(then.path.read_text().splitlines()[3])
    assert repr(row["age"]) == "3"
    assert Image.open(row["photo"]).getpixel((0, 0)) == (3, 0, 0)
    assert first.id in then.card.read_text()
    assert '"method": "majority"' in then.card.read_text()


def test_the_command_puts_the_pictures_in_a_folder(lake, birds, tmp_path):
    birds()
    app = typer.Typer()
    app.command()(export)

    def run(path, *options):
        return CliRunner().invoke(app, ["birds", str(path), *options, "--lake", lake.url])

    assert "missing or broken, and so empty: 1" in run(tmp_path / "set", "--soft").output
    rows = pq.read_table(tmp_path / "set/data/train.parquet").to_pylist()
    assert Image.open(io.BytesIO(rows[5]["photo"]["bytes"])).getpixel((0, 0)) == (5, 0, 0)
    assert rows[89]["photo"] is None
    assert "is a source" in str(run(tmp_path / "birds.csv").exception)
    assert "a file of the lake" in str(run(lake.root / "raw/birds/set").exception)


def test_hugging_face_loads_class_names_pictures_and_splits(lake, birds, tmp_path, load):
    labels = birds().result().labels.set_index("item")["label"]
    done = export_labels("birds", tmp_path / "set", soft=True, split="60,20,20", lake=lake)
    loaded = load(done.path)
    assert loaded.num_rows == done.splits
    names = loaded["test"].features["label"].names
    assert names == ["bird", "cat", "dog"]
    for row in loaded["test"].select(range(5)):
        assert names[row["label"]] == labels[row["item"]] == names[np.argmax(row["probabilities"])]
        assert row["photo"].getpixel((0, 0)) == (int(row["item"][1:]), 0, 0)
    again = export_labels("birds", tmp_path / "set", min_confidence=0.9, split="60,20,20", lake=lake)
    assert load(again.path).num_rows == again.splits != done.splits


def test_hugging_face_loads_each_question_as_a_config(tmp_path, load):
    folder = correct_labels(several(), settings={"kind": "size=number"}).export(tmp_path / "set").path
    tags = load(folder, "tags_a_b")["train"]
    assert tags.features["label"].feature.names == ["a", "b"]
    assert list(tags["label"]) == [[0, 1], [], [1]]
    assert list(load(folder, "size")["train"]["label"]) == pytest.approx([1.5, 20.25, 7.5])


def test_a_result_in_memory_knows_its_features_and_settings(tmp_path):
    result = correct_labels(CROWD.votes, CROWD.features, method="majority", seed=5)
    done = pickle.loads(pickle.dumps(result)).export(tmp_path / "train.parquet")
    assert pd.read_parquet(done.path)["x"].tolist() == CROWD.features["x"].tolist()
    assert '"seed": 5' in done.card.read_text()
    assert "x" in training_table(result.model.predict(CROWD.votes, CROWD.features))


@pytest.mark.parametrize(
    ("change", "cause"),
    [("answer", "new or excluded answers"), ("ban", "was banned"), ("setting", "seed from 0 to 7")],
)
def test_an_export_says_what_its_labels_have_yet_to_count(lake, tmp_path, change, cause):
    shop.make_shop(lake)
    campaign = Campaign(lake)
    job = campaign.launch(campaign.plan(shop.spec(size=2))).name

    def notes():
        return " ".join(export_labels("shop", tmp_path / "set.csv", lake=lake).notes)

    assert not notes()
    if change == "answer":
        shop.work(campaign, job, "eve")
    elif change == "ban":
        ban_worker(lake, "shop", "eve")
    else:
        with revising(lake, "shop") as revision:
            revision.configure(settings={"method": "bayesian", "seed": 7})
            revision.commit()
    assert cause in notes()
    refresh(lake, "shop")
    assert not notes()
