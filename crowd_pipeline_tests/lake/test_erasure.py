import io
import json
import shutil
from decimal import Decimal
from itertools import count
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from fsspec.implementations.local import LocalFileSystem
from sqlalchemy import Engine, event
from sqlalchemy.orm import Session

from crowd_pipeline import InputError, load_labels
from crowd_pipeline.campaign import Campaign
from crowd_pipeline.desk.access.accounts import Accounts
from crowd_pipeline.ingest import Reading, write_review_sheet
from crowd_pipeline.lake import (
    Inputs,
    Lake,
    ban_worker,
    banned_workers,
    erase_worker,
    import_frames,
    import_source,
    list_workers,
    open_dataset,
    refresh,
    result_history,
    revising,
)
from crowd_pipeline.lake.datasets.gold_files import sheet_stamp
from crowd_pipeline.lake.storage.journal import Unfinished
from crowd_pipeline.lake.workers import erasure
from crowd_pipeline_tests.campaign import shop
from crowd_pipeline_tests.campaign.kills import killed_at
from crowd_pipeline_tests.kinds import simulated_answers
from crowd_pipeline_tests.lake.traces import traces
from crowd_pipeline_tests.lakes import command, contents, crowd, csv

ID = "Zq7person"
VOTES = crowd(24).votes.replace({"bo": ID})
WIDE = VOTES.pivot(index="item", columns="worker", values="label").reset_index()
QUICK = {"overrides": {"method": "majority"}, "save": True}


def by_item(make):
    return [make(item, rows) for item, rows in VOTES.groupby("item")]


def as_json(records, path):
    lines = records if path.suffix == ".jsonl" else [records]
    path.write_text("\n".join(map(json.dumps, lines)))


def sheets(path):
    with pd.ExcelWriter(path) as book:
        for worker, rows in VOTES.groupby("worker"):
            rows[["item", "label"]].to_excel(book, sheet_name=worker, index=False)


def label_studio(item, rows):
    def annotation(worker, label):
        choice = {"from_name": "pet", "to_name": "text", "type": "choices", "value": {"choices": [label]}}
        return {"completed_by": worker, "result": [choice], "was_cancelled": False}

    annotations = [annotation(*vote) for vote in zip(rows["worker"], rows["label"], strict=True)]
    return {"id": int(item[1:]), "data": {"text": f"About the photo {item}"}, "annotations": annotations}


def argilla(item, rows):
    responses = {"pet.responses": list(rows["label"]), "pet.responses.users": list(rows["worker"])}
    return {
        "id": item,
        "text": f"About the photo {item}",
        **responses,
        "pet.responses.status": ["submitted"] * 3,
    }


FILES = {
    "long.csv": lambda path: VOTES.assign(checked_by=ID).to_csv(path, index=False, sep=";"),
    "utf16.tsv": lambda path: VOTES.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "long.parquet": lambda path: VOTES.astype("category").to_parquet(path),
    "long.xlsx": lambda path: VOTES.to_excel(path, index=False),
    "long.jsonl": lambda path: as_json(VOTES.to_dict("records"), path),
    "matrix.csv": lambda path: WIDE.to_csv(path, index=False),
    "matrix.parquet": lambda path: WIDE.to_parquet(path),
    "survey.csv": lambda path: VOTES.pivot(index="worker", columns="item", values="label").to_csv(path),
    "sheets.xlsx": sheets,
    "mturk.csv": lambda path: VOTES.set_axis(["HITId", "WorkerId", "Answer.pet"], axis=1).to_csv(path),
    "studio.json": lambda path: as_json(by_item(label_studio), path),
    "keyed.json": lambda path: as_json(
        dict(by_item(lambda item, rows: (item, dict(zip(rows["worker"], rows["label"], strict=True))))), path
    ),
    "ceka.response.txt": lambda path: VOTES[["worker", "item", "label"]].to_csv(
        path, sep="\t", header=False, index=False
    ),
    "argilla.jsonl": lambda path: as_json(by_item(argilla), path),
    "packed.csv": lambda path: VOTES.groupby("item").agg(",".join).add_suffix("s").to_csv(path),
}
CONVERTED = ("argilla.jsonl", "packed.csv")


def votes_of(lake, dataset="pets"):
    votes = Inputs(open_dataset(lake, dataset)).votes[["item", "worker", "label"]]
    return sorted(map(tuple, votes.to_numpy()))


@pytest.mark.parametrize("name", FILES)
def test_a_person_leaves_a_file_of_any_format_and_stays_out_of_it(lake, tmp_path, name):
    FILES[name](path := tmp_path / name)
    reading = Reading(format="peerannot" if name == "keyed.json" else None)
    import_source(lake, str(path), "pets", reading=reading, **QUICK)
    refresh(lake, "pets")
    before, features = votes_of(lake), Inputs(open_dataset(lake, "pets")).features
    assert traces(lake, ID)

    done = erase_worker(lake, "pets", ID)
    assert traces(lake, ID) == []
    assert votes_of(lake) == [vote for vote in before if vote[1] != ID]
    assert (done.result.summary["votes"], len(done.left)) == (48, 1)
    dataset = open_dataset(lake, "pets")
    assert dataset.files[0].name.endswith(f"{name}.votes.zip" if name in CONVERTED else name)
    assert features is None or features.equals(Inputs(dataset).features)

    stored = contents(lake.raw("pets"))
    assert import_source(lake, str(path), "pets", reading=reading).notes == []
    assert contents(lake.raw("pets")) == stored
    assert not done.result.summary["inputs"][0]["source_changed"]


def test_later_batches_are_stored_without_them(lake, tmp_path):
    import_frames(lake, "pets", source="tests", votes=VOTES)
    erase_worker(lake, "pets", ID)
    assert f"desk:{ID}" in banned_workers(lake, "pets")

    said = command(lake, "add", "pets", csv(tmp_path / f"week2-{ID}.csv", f"new,{ID},cat", "new,ann,dog"))
    assert "1 vote of erased workers" in said
    assert "Left out" in command(lake, "add", "pets", csv(tmp_path / "theirs.csv", f"new,{ID},cat"))
    import_frames(
        lake, "pets", source="tests", votes=pd.concat([VOTES, VOTES.assign(item=VOTES["item"] + "b")])
    )
    assert refresh(lake, "pets").summary["votes"] == 97
    assert traces(lake, ID) == []

    csv(lake.raw("pets") / "annotations-9.csv", f"late,{ID},cat", "late,ann,cat")
    summary = refresh(lake, "pets").summary
    assert (summary["votes"], summary["rows"]["set_aside"]) == (98, {"erased": 1})
    assert traces(lake, ID) == ["/raw/pets/annotations-9.csv"]
    erase_worker(lake, "pets", ID)
    assert traces(lake, ID) == []


def test_a_file_that_is_named_for_them_goes(lake, tmp_path):
    paths = [tmp_path / f"{worker}.csv" for worker in (ID, "ann", "cy")]
    for path in paths:
        VOTES[VOTES["worker"] == path.stem][["item", "label"]].to_csv(path, index=False)
    first, *more = map(str, paths)
    import_source(lake, first, "pets", more=more, **QUICK)
    erase_worker(lake, "pets", ID)
    import_source(lake, first, "pets", more=more)
    assert set(refresh(lake, "pets").result().workers["worker"]) == {"ann", "cy"}
    assert traces(lake, ID) == []


def test_a_number_is_erased_as_a_worker_and_stays_as_an_item_and_a_label(lake):
    votes = simulated_answers.ratings(items=30, workers=6, each=3)[0]
    lake.raw("pets").mkdir(parents=True)
    votes.to_csv(lake.raw("pets") / "annotations.csv", index=False)
    erase_worker(lake, "pets", "3")
    kept = votes[votes["worker"] != 3].reset_index(drop=True)
    assert pd.read_csv(lake.raw("pets") / "annotations.csv").equals(kept)
    assert erase_worker(lake, "pets", "3").steps == ["Nothing: the worker was erased before."]


@pytest.mark.parametrize("kind", ["numbers", "tags", "pairs", "several"])
def test_other_kinds_of_answer(lake, kind):
    if kind == "several":
        votes = pd.concat([VOTES.assign(question=name) for name in ("pet", "mood")])
    else:
        votes = getattr(simulated_answers, kind)(items=60, workers=6, each=3)[0]
        votes["worker"] = votes["worker"].map(lambda number: f"w{number}" if number else ID)
    if kind == "tags":
        votes["label"] = pd.Series([cell.split("|") if cell else [] for cell in votes["label"]])
    import_frames(lake, "other", source="tests", votes=votes)
    before = refresh(lake, "other").summary
    after = erase_worker(lake, "other", ID).result.summary
    assert (after["kind"], after["workers"]) == (before["kind"], before["workers"] - 1)
    assert traces(lake, ID) == []


def test_a_review_sheet_from_before_is_still_the_datasets_own(lake, tmp_path):
    FILES["long.csv"](path := tmp_path / "pets.csv")
    import_source(lake, str(path), **QUICK)
    stamp = sheet_stamp(open_dataset(lake, "pets"))
    erase_worker(lake, "pets", ID)
    assert sheet_stamp(open_dataset(lake, "pets")) != stamp
    queue = load_labels("pets", lake=lake).review.head(1)
    write_review_sheet(queue, ["bird", "cat", "dog"], sheet := tmp_path / "sheet.xlsx", stamp)
    book = openpyxl.load_workbook(sheet)
    header, row = book.worksheets[0].iter_rows()
    row[[cell.value for cell in header].index("label")].value = "cat"
    book.save(sheet)
    command(lake, "add", "pets", sheet, "--as", "gold")
    assert len(Inputs(open_dataset(lake, "pets")).gold) == 1


def test_a_mistake_changes_nothing(lake):
    import_frames(lake, "pets", source="tests", votes=VOTES)
    import_frames(lake, "alone", source="tests", votes=VOTES[VOTES["worker"] == ID])
    before = contents(lake.root / "raw")
    refusals = {
        ("pets", "Zq7persn"): f"Did you mean {ID}",
        ("pets", None): "Name the worker",
        ("pets", "anonymous-1"): "no person",
        ("alone", ID): "remove alone",
    }
    for arguments, message in refusals.items():
        with pytest.raises(InputError, match=message):
            erase_worker(lake, *arguments)
    assert "24 votes taken out" in erase_worker(lake, "pets", ID, dry_run=True).steps[0]
    lake.dagster_home.mkdir()
    with pytest.raises(InputError, match="forget_runs"):
        erase_worker(lake, "pets", ID)
    assert contents(lake.root / "raw") == before


def fill(lake, folder):
    """Put the person in every place. Returns the two jobs that they worked on."""
    shop.make_shop(lake)
    with revising(lake, "shop") as revision:
        revision.add(csv(folder / "old.csv", f"i00,{ID},hat", "i00,ann,bag"), "annotations")
        revision.withdraw(revision.find("old.csv"))
        revision.add(csv(folder / f"{ID}-and-ann.csv", f"i01,{ID},hat", "i01,ann,hat"), "annotations")
        revision.add(csv(folder / "gold.csv", f"i30,bag,{ID}", header="item,label,checked_by"), "gold")
        revision.commit()
    (lake.raw("shop") / "annotations.csv.bak").write_text(f"item,worker,label\ni02,{ID},hat\n")
    config = lake.raw("shop") / "dataset.toml"
    config.write_text(f"# Ask {ID} about this.\n{config.read_text()}")
    refresh(lake, "shop")

    campaign, accounts = Campaign(lake), Accounts(lake.ledger_url)
    accounts.log_in(account=accounts.accept(accounts.invite("worker", None), ID, "no password's hash"))
    desk = campaign.launch(campaign.plan(shop.spec(size=3, answers=2))).name
    accounts.log_in(job=desk, worker=ID)
    for worker in (ID, "eve"):
        shop.work(campaign, desk, worker)
    vendor = campaign.launch(campaign.plan(shop.spec(platform="files", size=2, answers=2, seed=1))).name
    tasks = pd.read_csv(io.BytesIO((lake.root / "jobs" / vendor / "questions-001.csv").read_bytes()))["task"]
    rows = (f"{task},{worker},yes" for task in tasks for worker in (ID, "eve"))
    campaign.collect(vendor, csv(folder / "answers.csv", *rows, header="task,worker,label"))
    campaign.stop(campaign.launch(campaign.plan(shop.spec(size=1, blocked=[ID]))).name)
    refresh(lake, "shop")
    return desk, vendor


def check_erased(lake, jobs):
    assert traces(lake, ID) == []
    campaign = Campaign(lake)
    assert [shop.check_books(campaign, job).spent for job in jobs] == [Decimal("0.30"), Decimal("0.20")]
    assert [campaign.results(job)["answers"].max() for job in jobs] == [1, 1]
    (result,) = result_history(lake, "shop")
    assert (result.summary["votes"], result.summary["ledger_votes"]) == (shop.ITEMS + 6, 5)
    assert set(list_workers(lake, "shop")["worker"]) == {"first", "ann", "desk:eve", "files:eve"}


@pytest.fixture
def deleted_rows_linger():
    """As in most builds of SQLite. Debian's overwrites them, which would hide a missing VACUUM."""

    def keep(connection, record):
        connection.execute("PRAGMA secure_delete = 0")

    event.listen(Engine, "connect", keep)
    yield
    event.remove(Engine, "connect", keep)


@pytest.mark.usefixtures("deleted_rows_linger")
def test_the_command_asks_and_then_leaves_no_byte(lake, tmp_path, monkeypatch):
    jobs = fill(lake, tmp_path)
    ban_worker(lake, "shop", ID)
    command(lake, "run", "shop")
    assert {path.split("/")[1] for path in traces(lake, ID)} >= {
        "raw",
        "derived",
        "results",
        "jobs",
        ".dagster",
    }
    monkeypatch.setattr("sys.stdin", io.StringIO("n\ny\n"))
    assert "3 answers and the id taken out" in command(lake, "workers", "erase", "shop", ID, status=1)
    assert traces(lake, ID)
    said = command(lake, "workers", "erase", "shop", ID)
    assert "Report" in said
    check_erased(lake, jobs)


def test_a_live_job_of_theirs_must_be_stopped_first(lake):
    shop.make_shop(lake)
    campaign = Campaign(lake)
    job = campaign.launch(campaign.plan(shop.spec(size=3))).name
    shop.work(campaign, job, ID, most=1)
    with pytest.raises(InputError, match=f"job stop {job}"):
        erase_worker(lake, "shop", ID)
    campaign.stop(job)
    erase_worker(lake, "shop", ID)
    assert traces(lake, ID) == []


class Killed(BaseException):
    pass


def test_an_erasure_that_stops_before_any_step_is_finished_by_the_next(lake, tmp_path, monkeypatch):
    """Each write, deletion and commit is whole or absent, so a kill is a stop between two of them."""
    jobs, outcomes = fill(lake, tmp_path), set()
    for last in count():
        copy, steps = Lake.open(shutil.copytree(lake.root.path, tmp_path / str(last))), count()

        def stopping(step, last=last, steps=steps):
            def stop(*arguments, **options):
                # The derived tables go one after another, all alike.
                if "/derived/" not in str(arguments[1:]) and next(steps) >= last:
                    raise Killed
                return step(*arguments, **options)

            return stop

        with monkeypatch.context() as patch:
            for owner, name in ((Path, "replace"), (LocalFileSystem, "rm"), (Session, "commit")):
                patch.setattr(owner, name, stopping(getattr(owner, name)))
            patch.setattr(erasure, "refresh", lambda *arguments: None)
            try:
                erase_worker(copy, "shop", ID)
                break
            except Killed:
                pass
        try:
            outcomes.add("whole" if open_dataset(copy, "shop") else None)
        except Unfinished:
            outcomes.add("closed")
        with monkeypatch.context() as patch:
            patch.setattr(erasure, "refresh", lambda *arguments: None)
            erase_worker(copy, "shop", ID)
        assert traces(copy, ID) == [], last
        assert len(Inputs(open_dataset(copy, "shop")).votes) == shop.ITEMS + 1
        assert shop.check_books(Campaign(copy), jobs[0]).answers == 3
    assert last > 15
    assert outcomes == {"whole", "closed"}


def test_a_killed_command_is_finished_without_the_name(lake, tmp_path):
    jobs = fill(lake, tmp_path)
    assert killed_at("after commit 1", lake, ["workers", "erase", "shop", ID, "--yes"])
    assert "workers erase shop`" in command(lake, "run", "shop", status=1)
    erase_worker(lake, "shop")
    check_erased(lake, jobs)
    assert len(load_labels("shop", lake=lake).labels) == shop.ITEMS


def test_an_erased_address_is_refused_in_any_case(lake, tmp_path):
    import_frames(lake, "pets", source="tests", votes=VOTES.replace({ID: "Zq7@example.com"}))
    assert "None since" not in command(lake, "workers", "erase", "pets", "Zq7@example.com", "--yes")
    more = csv(tmp_path / "more.csv", "new,ann,cat", "new,ZQ7@example.com,dog", "new,zq7@example.com,dog")
    assert "2 votes of erased workers" in command(lake, "add", "pets", more)
    assert "was erased" in command(lake, "workers", "ban", "pets", "zq7@example.com")
    assert [traces(lake, name) for name in ("Zq7@", "ZQ7@", "zq7@")] == [[], [], []]


def test_the_kind_outlives_the_results_that_held_it(lake):
    votes = simulated_answers.ratings(items=30, workers=6, each=3)[0]
    (folder := lake.raw("stars")).mkdir(parents=True)
    votes.to_csv(folder / "annotations.csv", index=False)
    (folder / "dataset.toml").write_text('[settings]\nkind = "rating"\n')
    refresh(lake, "stars")
    (folder / "dataset.toml").unlink()  # These votes alone would be read as classes.
    assert erase_worker(lake, "stars", 3).result.summary["kind"] == "rating"
    assert open_dataset(lake, "stars").settings.kind == "rating"


def account_at_work(lake):
    """The person answers through an account, as the desk names it. Returns the desk's accounts."""
    shop.make_shop(lake)
    campaign, accounts = Campaign(lake), Accounts(lake.ledger_url)
    accounts.accept(accounts.invite("worker", None), ID, "no password's hash")
    job = campaign.launch(campaign.plan(shop.spec(size=2, answers=1))).name
    shop.work(campaign, job, f"account:{ID}")
    return accounts


@pytest.mark.parametrize("name", [ID, f"desk:account:{ID}"])
def test_an_account_goes_with_its_answers(lake, name):
    account_at_work(lake)
    assert ban_worker(lake, "shop", name) == {f"desk:account:{ID}": 2}
    erase_worker(lake, "shop", name)
    assert traces(lake, ID) == []


def test_a_guest_is_not_the_account_of_the_same_name(lake):
    accounts, campaign = account_at_work(lake), Campaign(lake)
    shop.work(campaign, campaign.launch(campaign.plan(shop.spec(size=2, answers=1, seed=1))).name, ID)
    erase_worker(lake, "shop", f"desk:{ID}")
    assert accounts.find(ID)
    assert set(list_workers(lake, "shop")["worker"]) == {"first", f"desk:account:{ID}"}


def test_an_account_stays_for_its_work_on_another_dataset(lake, tmp_path):
    accounts = account_at_work(lake)
    VOTES.to_csv(tmp_path / "pets.csv", index=False)
    import_source(lake, str(tmp_path / "pets.csv"), **QUICK)
    assert any("also worked on 'shop'" in note for note in erase_worker(lake, "pets", ID).left)
    assert accounts.find(ID)


def with_file(lake, folder, role, name, text):
    FILES["long.csv"](votes := folder / "pets.csv")
    (folder / name).write_text(text)

    def load():
        import_source(lake, str(votes), files={role: folder / name}, **QUICK)
        return Inputs(open_dataset(lake, "pets"))

    return load


@pytest.mark.parametrize(
    ("role", "name", "text", "stored_as"),
    [
        ("features", "f.csv", f"item,size,{ID}\ni000,1,2\ni001,3,4\n", "f.csv"),
        # There are more commas than semicolons, so a cut at the commas would spoil the rows.
        ("features", "f.csv", f"item;note;{ID}\ni000;a, b, c, d, e;2\ni001;f, g, h, i;4\n", "f.csv.parquet"),
        ("features", "f.jsonl", json.dumps({"item": "i000", "size": 1, ID: 2}), "f.jsonl.parquet"),
        ("gold", "g.csv", f"item,label,by\ni000,cat,{ID}\n", "g.csv"),
        ("gold", "g.csv", f'item;label;by;note\ni000;cat;{ID};"a, b, c, d, e, f, g, h"\n', "g.csv.parquet"),
        ("gold", "g.jsonl", json.dumps({"item": "i000", "label": "cat", "by": ID}), "g.jsonl.parquet"),
    ],
)
def test_gold_and_features_read_as_before_but_for_the_person(lake, tmp_path, role, name, text, stored_as):
    load = with_file(lake, tmp_path, role, name, text)
    before = getattr(load(), role).drop(columns=ID, errors="ignore")
    assert erase_worker(lake, "pets", ID).result
    for inputs in (Inputs(open_dataset(lake, "pets")), load()):
        pd.testing.assert_frame_equal(getattr(inputs, role), before)
        assert inputs.dataset.of(role)[0].name.endswith(stored_as)
        assert traces(lake, ID) == []


def test_gold_keeps_an_item_that_is_called_as_the_person(lake, tmp_path):
    before = with_file(lake, tmp_path, "gold", "g.csv", f"item,label\ni000,cat\n{ID},dog\n")().gold
    assert "has the id outside its votes" in erase_worker(lake, "pets", ID).left[0]
    assert Inputs(open_dataset(lake, "pets")).gold.equals(before)


def test_features_that_were_all_the_persons_go(lake, tmp_path):
    with_file(lake, tmp_path, "features", "f.csv", f"item,{ID}\ni000,1\ni001,3\n")()
    assert erase_worker(lake, "pets", ID).result
    assert traces(lake, ID) == []
