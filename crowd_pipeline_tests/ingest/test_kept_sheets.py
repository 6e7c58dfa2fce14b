"""Wide tables with the formulas, footers and odd names that people add, over simulated votes."""

import warnings

import numpy as np
import pandas as pd
import pytest

from crowd_pipeline import read_annotations
from crowd_pipeline.ingest import read_export
from crowd_pipeline_tests.ingest.support import as_csv, triples
from crowd_pipeline_tests.ingest.test_published_layouts import TREES, VOTES, refusal
from crowd_pipeline_tests.ingest.test_refusals import suggested

WORKERS = ["ann", "bob", "eve"]
SHEET = pd.DataFrame(VOTES["label"].to_numpy().reshape(40, 3), columns=WORKERS)
SHEET.insert(0, "item", VOTES["item"].unique())
TICKS = SHEET.assign(**{name: SHEET[name].eq("oak").astype(int) for name in WORKERS})


def votes_in(sheet):
    return triples(sheet.melt("item", var_name="worker", value_name="label").astype(str))


def read(path, **options):
    with warnings.catch_warnings(action="ignore"):
        return read_annotations(path, **options)


@pytest.mark.parametrize("row", ["{},{}; {}", "{};{},{}", "{},{}\t{}", "{}, {} | {}"])
def test_columns_are_split_at_each_of_a_headers_separators(save, row):
    lines = [row.format(*cells) for cells in [VOTES.columns, *VOTES.to_numpy()]]
    assert triples(read(save("\n".join(lines)))) == triples(VOTES)


def test_a_column_that_an_option_names_stays_whole(save):
    table = pd.DataFrame({"id,side": SHEET["item"] + ",east", "label": SHEET["ann"]})
    votes = read(save(table.to_csv(sep=";", index=False)), item="id,side")
    assert list(votes["item"]) == list(table["id,side"])


@pytest.mark.parametrize("workers", [WORKERS, WORKERS[:2]])
def test_formulas_over_the_votes_are_no_workers(save, workers):
    sheet, spread = TICKS[["item", *workers]], np.ptp(TICKS[workers].to_numpy(), axis=1)
    table = sheet.assign(same=1 - spread, gap=spread, points=sheet[workers].sum(axis=1))
    with pytest.warns(UserWarning, match="'same', 'gap', 'points'"):
        assert triples(read_annotations(save(table.to_csv(index=False)))) == votes_in(sheet)


def test_a_worker_who_always_says_the_same_is_no_formula(save):
    sheet = TICKS.assign(sam=0)
    assert triples(read(save(sheet.to_csv(index=False)))) == votes_in(sheet)


def test_a_key_to_the_classes_is_no_worker(save):
    table = SHEET.assign(Codes=pd.Series(TREES))
    assert triples(read(save(table.to_csv(index=False)))) == votes_in(SHEET)


@pytest.mark.parametrize(
    ("sheet", "footer"),
    [
        (SHEET, "\nFleiss kappa,0.61\n% agreement,72%"),
        (SHEET, "oak,14,12,13\nelm,11,15,12"),
        (SHEET, "Share of oaks,0.35,0.3,0.33"),
        (TICKS, "Krippendorff's alpha,0.61"),
    ],
)
def test_statistics_under_the_votes_are_no_items(save, sheet, footer):
    assert triples(read(save(sheet.to_csv(index=False) + footer))) == votes_in(sheet)


@pytest.mark.parametrize("row", [["alpha", 1, 0, 1], ["i40", 0.5, 1, 1]])
def test_a_last_row_with_one_sign_of_a_statistic_is_an_item(save, row):
    votes = read(save(TICKS.to_csv(index=False) + as_csv(row)))
    assert list(votes["label"][votes["item"] == row[0]]) == list(map(str, row[1:]))


@pytest.mark.parametrize("no", ["N", "no"])
def test_n_is_a_class_unless_it_is_the_total(save, no):
    yes = TICKS[WORKERS].sum(axis=1)
    table = pd.DataFrame({"item": TICKS["item"], "Y": yes, no: 3 - yes} | ({} if no == "N" else {"N": 3}))
    votes = read(save(table.to_csv(index=False)))
    assert votes["label"].value_counts().to_dict() == {"Y": yes.sum(), no: 120 - yes.sum()}


def test_a_few_rows_without_an_id_do_not_cost_the_others_theirs(save):
    counts = pd.crosstab(VOTES["item"], VOTES["label"])
    names = [None, None, *counts.index[2:]]
    table = counts.assign(Usage="train", Image=names)[["Usage", "Image", *TREES]]
    export = read_export(save(table.to_csv(index=False)))
    assert set(export.votes["item"]) == set(names[2:])
    assert set(export.set_aside["reason"]) == {"no item"}


@pytest.mark.parametrize("name", ["goldstandard", "reading"])
def test_columns_that_agree_do_not_hide_the_votes_in_a_cell(save, name):
    most = SHEET[WORKERS].mode(axis=1)[0]
    table = SHEET[["item"]].assign(judgements=SHEET[WORKERS].agg("#".join, axis=1))
    path = save(table.assign(**{f"{name}1": most, f"{name}2": most}).to_csv(index=False))
    votes = read(path, **suggested(refusal(path, "judgements"))[0])
    assert sorted(votes["item"] + votes["label"]) == sorted(VOTES["item"] + VOTES["label"])


def test_a_first_row_with_a_list_of_votes_is_no_header(save):
    ratings = (2 * TICKS[WORKERS] + 1).to_numpy().tolist()
    rows = [[f"w{row}", round(np.mean(own) + row / 999, 3), str(own)] for row, own in enumerate(ratings)]
    path = save(as_csv(*rows, separator="\t"))
    votes = read(path, **suggested(refusal(path, "--label"))[0])
    assert list(votes["label"].astype(int)) == list(np.ravel(ratings))


def test_a_form_may_ask_the_same_question_of_each_item(save):
    rows = [[f"2024-01-02 10:0{place}:00", *SHEET[name]] for place, name in enumerate(WORKERS)]
    votes = read(save(as_csv(["Timestamp", *["Which tree?"] * 40], *rows)))
    assert list(votes["item"]) == [f"Which tree? {number}" for number in range(1, 41)] * 3
    assert list(votes["label"]) == list(SHEET[WORKERS].to_numpy().T.ravel())
