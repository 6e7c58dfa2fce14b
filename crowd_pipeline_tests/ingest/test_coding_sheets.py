"""Simulated sheets of coding teams: items in parts, boxes, references, codebooks and answer keys."""

import csv

import numpy as np
import pandas as pd
import pytest

from crowd_pipeline import read_annotations
from crowd_pipeline.ingest import Reading, Unread, read_export
from crowd_pipeline_tests.ingest.support import as_xlsx, pairs, triples
from crowd_pipeline_tests.ingest.test_made_columns import first_advice
from crowd_pipeline_tests.ingest.test_published_layouts import refusal
from crowd_pipeline_tests.ingest.test_refusals import suggested

ROWS = np.arange(60)
ITEMS = pd.Index([f"p{row}" for row in ROWS], name="item")
WORKERS = ["Ann", "Bob", "Eve"]
TREES = ["oak", "elm", "ash"]


def crowd(workers=WORKERS, classes=TREES, seed=0, run=1):
    """A matrix in which each `run` of items has one class."""
    rng = np.random.default_rng(seed)
    truth = rng.choice(list(classes), 60 // run).repeat(run)
    said = {name: np.where(rng.random(60) < 0.8, truth, rng.choice(list(classes), 60)) for name in workers}
    return pd.DataFrame(said, ITEMS)


def long(matrix):
    return matrix.reset_index().melt("item", var_name="worker", value_name="label").dropna()


def tallies(votes):
    return pd.crosstab(votes["item"], votes["label"]).reindex(ITEMS).rename_axis(columns=None)


def as_rows(table):
    return [list(table.columns), *table.astype(object).where(table.notna(), None).to_numpy().tolist()]


SHEET = crowd()
VOTES = long(SHEET)
UNEVEN = long(crowd([f"w{number}" for number in range(9)])).sample(frac=0.8, random_state=0)
PARTS = {
    "video,segment": [[f"v{row // 4}", row % 4 + 1] for row in ROWS],
    "id,start": [[row // 4, row % 4 * 10] for row in ROWS],
    "patient,eye": [[f"n{row // 2}", "LR"[row % 2]] for row in ROWS],
    "film,scene,shot": [[f"f{row // 12}", row // 4 % 3, row % 4] for row in ROWS],
}


@pytest.mark.parametrize("item", PARTS)
@pytest.mark.parametrize(("table", "votes"), [(tallies(UNEVEN), UNEVEN), (SHEET, VOTES)])
def test_a_row_that_several_columns_name(save, item, table, votes):
    parts = pd.DataFrame(PARTS[item], ITEMS, item.split(",")).astype(str)
    read = first_advice(save(parts.join(table).to_csv(index=False)), "Only together")
    named = votes.assign(item=votes["item"].map(parts.agg(",".join, axis=1)))
    assert sorted(pairs(read)) == sorted(pairs(named))


def test_a_numbering_beside_the_ids_is_no_class_and_no_worker():
    counted = read_annotations(tallies(UNEVEN).assign(segment=ROWS % 4), format="counts")
    assert sorted(pairs(counted)) == sorted(pairs(UNEVEN))
    ratings = crowd(classes="12345")
    with pytest.warns(UserWarning, match="'turn'"):
        assert triples(read_annotations(ratings.assign(turn=ROWS % 4 + 1))) == triples(long(ratings))


@pytest.mark.parametrize(
    ("names", "cause"), [("grader grade", "name workers"), ("rater label", "second part")]
)
def test_two_eyes_that_are_alike_are_two_items(save, names, cause):
    worker, label = names.split()
    table = crowd(run=2).assign(id=ROWS // 2, eye=["left", "right"] * 30)
    table = table.melt(["id", "eye"], var_name=worker, value_name=label)
    votes = first_advice(save(table.to_csv(index=False)), cause)
    assert (len(votes), votes["item"].nunique(), set(votes["worker"])) == (180, 60, set(WORKERS))


@pytest.mark.parametrize("form", ["{0}_{1}", "{1}.{0}", "{0} [{1}]", "{1} ({0})"])
@pytest.mark.parametrize("classes", [TREES, ["Agree", "Disagree", "Comment"]])
def test_a_box_for_each_worker_and_class(save, form, classes):
    sheet = crowd(classes=classes).mask(np.arange(180).reshape(60, 3) % 7 == 0)
    boxes = {form.format(who, label): sheet[who].eq(label) * 1 for who in WORKERS for label in classes}
    assert triples(read_annotations(save(pd.DataFrame(boxes).to_csv()))) == triples(long(sheet))


def test_a_slip_in_one_box_is_named_and_drops_no_column(save):
    boxes = pd.DataFrame({f"{who}_{tree}": SHEET[who].eq(tree) * 1 for who in WORKERS for tree in TREES})
    boxes = boxes.astype(str)
    boxes.loc["p3", "Ann_oak"] = "1?"
    refusal(save(boxes.to_csv()), r"Column 'Ann_oak' has '1\?' in row 5")


def test_workers_in_brackets_after_each_question():
    sheets = {"Tree": crowd(["Coder 1", "Coder 2"]), "Dead": crowd(["Coder 1", "Coder 2"], "yn", seed=1)}
    columns = {f"{asked} ({who})": sheet[who] for asked, sheet in sheets.items() for who in sheet}
    votes = read_annotations(pd.DataFrame(columns))
    for asked, sheet in sheets.items():
        assert triples(votes[votes["question"] == asked]) == triples(long(sheet))


def test_counts_for_two_questions_are_not_pooled():
    plot = long(crowd(seed=1))
    votes = read_annotations(tallies(VOTES).add_prefix("tone_").join(tallies(plot).add_prefix("plot_")))
    assert sorted(pairs(votes[votes["question"] == "plot"])) == sorted(pairs(plot))


@pytest.mark.parametrize(
    "classes",
    [
        ["very good", "quite good", "quite bad", "very bad"],
        ["agree", "disagree", "discuss", "unrelated"],
        ["-2", "-1", "0", "1", "2"],
        ["-1", "0", "+1"],
        ["5", "4", "3", "2", "1"],
    ],
)
def test_counts_whose_classes_could_mislead(save, classes):
    votes = long(crowd(list("abcdefg"), classes))
    path = save(tallies(votes)[classes].rename_axis("statement").to_csv())
    assert sorted(pairs(read_annotations(path))) == sorted(pairs(votes))


@pytest.mark.parametrize("only_changes", [False, True])
def test_a_label_that_was_filled_in_on_each_sheet_is_no_vote(save, only_changes):
    given = crowd(["model"])["model"].sample(frac=1, random_state=0).to_numpy()
    own = SHEET.mask(SHEET.eq(given, axis=0) & only_changes)
    tables = {name: pd.DataFrame({"label": given, "recoded": own[name]}).reset_index() for name in WORKERS}
    path = save(as_xlsx(**{name: as_rows(table) for name, table in tables.items()}), "codes.xlsx")
    assert triples(first_advice(path, "No two workers differ")) == triples(long(own))


def test_a_label_that_was_filled_in_on_one_file_is_asked_about(save):
    path = save(SHEET[["Ann", "Bob"]].set_axis(["label", "your label"], axis=1).to_csv())
    assert first_advice(path, "filled in")["label"].tolist() == SHEET["Bob"].tolist()


@pytest.mark.parametrize(
    "names",
    [
        "Ann,Bob,Eve,majority,biopsy",
        "biopsy,expert1,expert2,expert3",
        "reader_A,reader_B,biopsy",
        "biopsy,JS,MK,AL",
        "Ann,Bob,biopsy",
        "Dr Lee,Dr Kim,biopsy,Dr Roy",
    ],
)
def test_a_column_that_stands_apart_is_no_worker(names):
    with pytest.warns(UserWarning, match="not read as votes: 'biopsy'"):
        votes = read_annotations(crowd(names.split(",")))
    assert set(votes["worker"]) == set(names.split(",")) - {"majority", "biopsy"}


@pytest.mark.parametrize(
    "names", ["r1,r2,r3,gpt4,expert", "Ann Lee,Ann Roy,Bob Kim", "Ann,Bob,Bob notes,Eve", "r1,r2,agreed,r3"]
)
def test_workers_need_not_be_named_alike(names):
    votes = read_annotations(crowd(names.split(",")))
    assert set(votes["worker"]) == set(names.split(",")) - {"Bob notes", "agreed"}


@pytest.mark.parametrize(
    ("vote", "time"), [("{}", "{}_time"), ("{}", "{} Dauer"), ("{}_stars", "{}_seconds")]
)
def test_each_votes_time_is_no_worker_and_no_question(vote, time):
    sheet = crowd(["annotator_1", "annotator_2"], "12345")
    times = pd.DataFrame(np.random.default_rng(0).integers(2, 12, (60, 2)), ITEMS, sheet.columns)
    with pytest.warns(UserWarning, match=time.format("annotator_1")):
        votes = read_annotations(sheet.rename(columns=vote.format).join(times.rename(columns=time.format)))
    assert "question" not in votes.columns
    assert triples(votes) == triples(long(sheet))


@pytest.mark.parametrize("name", ["id", "specimen"])
@pytest.mark.parametrize("table", [SHEET, tallies(VOTES)])
def test_rs_row_numbers_give_way_to_the_ids(save, name, table):
    numbered = table.rename_axis(name).reset_index().set_axis(ROWS + 1)
    votes = read_annotations(save(numbered.to_csv(quoting=csv.QUOTE_NONNUMERIC)))
    assert sorted(pairs(votes)) == sorted(pairs(VOTES))


def test_row_numbers_name_the_rows_of_a_text(save):
    table = SHEET.set_axis("A note about " + ITEMS).rename_axis("text").reset_index().set_axis(ROWS + 1)
    assert set(read_annotations(save(table.to_csv()))["item"]) == set(map(str, ROWS + 1))


CODEBOOK = [
    ["Choose one label"],
    [],
    ["label", "meaning"],
    *([tree, f"Leaves of an {tree}"] for tree in TREES),
]
OWN_SHEETS = {name: [["id", "label"], *SHEET[name].items()] for name in WORKERS}


@pytest.mark.parametrize("sheets", [OWN_SHEETS, {"votes": as_rows(SHEET.reset_index())}])
def test_a_codebook_is_no_worker(save, sheets):
    with pytest.warns(UserWarning, match="'Instructions' lists the classes"):
        votes = read_annotations(save(as_xlsx(Instructions=CODEBOOK, **sheets), "codes.xlsx"))
    assert triples(votes) == triples(VOTES)


def test_advice_is_for_the_sheets_that_are_alike(save):
    sheets = {name: [["id", "Code"], *rows[1:]] for name, rows in OWN_SHEETS.items()}
    path = save(as_xlsx(Readme=[["Step", "What to do"], [1, "Read it all"]], **sheets), "codes.xlsx")
    assert triples(first_advice(path, "'id', 'Code'")) == triples(VOTES)


def test_json_of_one_workers_labels(save):
    labels = SHEET["Ann"].to_dict()
    assert dict(pairs(read_annotations(save(labels, "ann.json")))) == labels
    votes = read_annotations(save({"annotator": "Ann", "labels": labels}, "ann.json"))
    assert triples(votes) == triples(long(SHEET[["Ann"]]))


@pytest.mark.parametrize(("marks", "other"), [(["✓"], ""), (["✓", "x", "X", "✔\ufe0f"], ""), (["✓"], "✗")])
def test_tick_marks(save, marks, other):
    typed = np.resize(marks, len(VOTES))
    table = VOTES.assign(**{tree: np.where(VOTES["label"] == tree, typed, other) for tree in TREES})
    table = table.drop(columns="label")
    assert triples(read_annotations(save(table.to_csv(index=False)))) == triples(VOTES)
    sheets = {name: as_rows(own.drop(columns="worker")) for name, own in table.groupby("worker")}
    assert triples(read_annotations(save(as_xlsx(**sheets), "ticks.xlsx"))) == triples(VOTES)


def test_workers_ticks_and_crosses_are_their_labels(save):
    sheet = crowd(classes="✓x")
    assert triples(read_annotations(save(sheet.to_csv()))) == triples(long(sheet))


@pytest.mark.parametrize("names", ["Answer key,Ann,Bob,Eve", "Ann,Consensus,Bob,Eve", "S1,S2,S3,Teacher"])
def test_an_answer_key_is_no_respondent(save, names):
    path = save(crowd(names.split(",")).T.rename_axis("rater").to_csv())
    with pytest.warns(UserWarning, match="seems to be no worker's"):
        votes = read_annotations(path)
    assert set(votes["worker"]) == set(names.split(",")) - {"Answer key", "Consensus", "Teacher"}
    assert read_export(path, Reading(worker="rater")).votes["worker"].nunique() == 4 - ("key" in names)


@pytest.mark.parametrize("is_question_above", [True, False])
def test_questions_that_share_a_scale_are_all_read(save, is_question_above):
    sheets = {"fluency": crowd(classes="12345"), "adequacy": crowd(classes="12345", seed=1)}
    table = pd.concat(sheets, axis=1).rename_axis(None)
    table = table if is_question_above else table.swaplevel(axis=1).sort_index(axis=1)
    votes = read_annotations(save(table.to_csv()))
    assert {name: triples(own) for name, own in votes.groupby("question")} == {
        name: triples(long(sheet)) for name, sheet in sheets.items()
    }


def test_two_groups_of_workers_are_not_read_as_questions(save):
    path = save(crowd(["expert_1", "expert_2", "crowd_1", "crowd_2"]).to_csv())
    assert {"columns": "expert_*,crowd_*"} in suggested(refusal(path, "several questions"))


@pytest.mark.parametrize("place", [0, 3])
def test_the_workers_mean_is_no_worker_under_any_name(save, place):
    sheet = crowd(classes="12345")
    table = sheet.astype(int)
    table.insert(place, "moyenne", table.mean(axis=1).round(2))
    with pytest.warns(UserWarning, match="'moyenne'"):
        assert triples(read_annotations(save(table.to_csv(sep=";", decimal=",")))) == triples(long(sheet))


def test_a_workers_file_without_a_header(save):
    path = save(SHEET["Ann"].to_csv(header=False))
    assert pairs(first_advice(path, "no column 'label'")) == list(SHEET["Ann"].items())
    assert read_export(path, Reading(format="matrix")).anonymous


def test_a_survey_of_one_row_names_no_worker(save):
    assert read_export(save(SHEET[["Ann"]].T.to_csv(index=False)), Reading(format="survey")).anonymous


def test_among_several_files_the_counts_are_said_to_be_one_files():
    error = Unread("ann.csv: It has no column 'label'.", "ann.csv", [(Reading(label="tree"), "9 votes")])
    assert "For 9 votes:" in str(error)
    assert "For 9 votes in this file:" in error.as_commands("run", "ann.csv", "bob.csv", among_several=True)
