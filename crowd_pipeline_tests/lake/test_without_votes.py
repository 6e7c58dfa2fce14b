"""A dataset of items and classes, whose votes come from jobs."""

import pandas as pd
import pytest

from crowd_pipeline import InputError
from crowd_pipeline.campaign.prelabels import import_items
from crowd_pipeline.lake import Inputs, import_frames, ledger, refresh
from crowd_pipeline_tests.lakes import command, csv

TEXTS = pd.DataFrame({"item": [1, 2], "text": ["It crashes", "Add a dark theme"]})


@pytest.fixture
def inbox(lake):
    return import_frames(lake, "inbox", source="me", features=TEXTS, classes=["bug", "idea"])


def test_it_is_stored_and_a_run_says_what_to_do(lake, inbox):
    assert (inbox.noise_models, Inputs(inbox).classes.names) == (("observed",), ("bug", "idea"))
    assert "job launch label inbox" in command(lake, "run", "inbox", status=1)


def test_classes_alone_are_refused(lake):
    with pytest.raises(InputError, match="neither votes nor features"):
        import_frames(lake, "inbox", source="me", classes=["bug", "idea"])


@pytest.fixture
def answered(lake, inbox, monkeypatch):
    _, gold, _ = ledger.contributions(lake.ledger_url, "inbox", 0)
    votes = pd.DataFrame(
        {"item": ["1", "2"], "worker": "desk:ann", "label": ["Bug", "idea"], "answer": "pick"}
    )
    votes["confidence"], votes["swapped"] = [0.5, 1], False
    monkeypatch.setattr(ledger, "position", lambda *_: 1)
    monkeypatch.setattr(ledger, "contributions", lambda *_: (votes.copy(), gold.copy(), {}))


def test_its_votes_can_come_from_the_ledger_alone(lake, answered):
    result = (published := refresh(lake, "inbox")).result()
    assert result.labels[["item", "label"]].to_numpy().tolist() == [[1, "bug"], [2, "idea"]]
    assert result.summary["ledger_votes"] == 2
    assert published.table("raw_crowd_labels").frame()["confidence"].tolist() == [0.5, 1]


def test_a_first_file_of_votes_on_other_items_can_follow_the_ledgers(lake, answered):
    refresh(lake, "inbox")
    votes = pd.DataFrame({"item": [3, 4], "worker": "bo", "label": ["bug", "idea"]})
    texts = pd.concat([TEXTS, TEXTS.assign(item=[3, 4])])
    dataset = import_frames(lake, "inbox", source="me", votes=votes, features=texts, classes=["bug", "idea"])
    assert Inputs(dataset).votes["item"].tolist() == ["3", "4"]


@pytest.mark.parametrize("more", [None, pd.DataFrame({"item": [1, 2], "stars": [1, 5]})])
def test_a_stored_table_of_one_label_an_item_keeps_its_features(lake, more):
    labelled = TEXTS.assign(label=["bug", "idea"])
    stored = Inputs(import_frames(lake, "inbox", source="me", votes=labelled, features=more)).features
    assert stored["text"].tolist() == TEXTS["text"].tolist()
    assert more is None or stored["stars"].tolist() == [1, 5]


def test_a_stored_dataframe_keeps_its_voters_confidence(lake):
    votes = pd.DataFrame({"item": [1, 2], "worker": "ann", "label": ["bug", "idea"], "confidence": [0.5, 1]})
    import_frames(lake, "inbox", source="me", votes=votes)
    assert refresh(lake, "inbox").table("raw_crowd_labels").frame()["confidence"].tolist() == [0.5, 1]


@pytest.mark.parametrize(
    ("kind", "header", "good", "bad"),
    [
        ("tags", "item,label", "1,bug|idea", "7,bug"),
        ("tags", "item,tag,value", "1,bug,yes", "7,bug,yes"),
        ("rating", "item,label", "1,idea", "1,great"),
        ("pair", "left,right,label", "1,2,2", "1,2,3"),
    ],
)
def test_gold_is_checked_as_the_kind_that_the_jobs_will_ask_for(lake, tmp_path, kind, header, good, bad):
    import_items(lake, "inbox", TEXTS, ["bug", "idea"], "me", kind=kind)
    command(lake, "add", "inbox", csv(tmp_path / "bad.csv", bad, header=header), "--as", "gold", status=1)
    printed = command(lake, "add", "inbox", csv(tmp_path / "good.csv", good, header=header), "--as", "gold")
    assert "Added good.csv" in printed
    assert "set aside" not in printed
