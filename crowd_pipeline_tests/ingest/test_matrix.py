import numpy as np
import pandas as pd
import pytest

from crowd_pipeline import InputError, read_annotations
from crowd_pipeline.ingest import Reading, read_export
from crowd_pipeline_tests.ingest.support import as_xlsx, triples

MATRIX = pd.DataFrame([[0, None, 1], [None, None, None], [1, 1, None], [0, 1, 0], [1, None, 1]], dtype=float)
VOTES = [(str(i), str(w), str(int(label))) for (i, w), label in MATRIX.stack().dropna().items()]
BARE = MATRIX.to_csv(header=False, index=False)


def read(path, **options):
    return triples(read_annotations(path, format="matrix", **options))


@pytest.mark.parametrize(
    "text",
    [
        BARE,
        MATRIX.to_csv(),
        MATRIX.to_csv(index=False),
        MATRIX.to_csv(index_label="item"),
        MATRIX.to_csv(sep=";", decimal=","),
        "My votes\n\n" + BARE,
        "My votes,,\n,,\n" + BARE,
        "My votes\n\n" + MATRIX.to_csv(),
        BARE.replace("\n", "\n\n \n"),
    ],
)
def test_with_or_without_header_and_ids(save, text):
    assert read(save(text)) == VOTES


def test_minus_one_must_be_explained_unless_the_file_shows_its_meaning(save, tmp_path):
    path = tmp_path / "answers.txt"
    np.savetxt(path, MATRIX.fillna(-1))
    assert read(path, missing="-1") == VOTES
    assert len(read(path, missing="")) == MATRIX.size
    with pytest.raises(InputError, match="--missing=-1"):
        read(path)
    assert len(read(save("1,-1\n-1,-1\n"))) == 4
    assert len(read(save("1,-1\n0,\n1,-1\n1,0\n"))) == 7


def test_an_item_without_votes_keeps_its_number(save):
    assert read(save(",\nx,\nx,x\n")) == [("1", "0", "x"), ("2", "0", "x"), ("2", "1", "x")]


@pytest.mark.parametrize(
    "text", ["cat,cat,cat\ndog,dog,dog\n", "cat,dog,cat\ncat,cat,cat\n", "a,,\n,a,a\nb,c,d\n"]
)
def test_a_row_of_votes_is_not_taken_for_a_header(save, text):
    assert len(read(save(text))) == 6


def test_ids_without_a_header(save):
    assert read(save("007,x,y\n008,,x\n")) == [("007", "1", "x"), ("007", "2", "y"), ("008", "2", "x")]


def test_a_spreadsheet_with_text_and_truth_beside_the_workers(save):
    rows = [
        ["Photo", "Text", "Ann", "Bob", "True label", "Notes"],
        ["p1", "purr", "Cat", "cat", "cat"],
        ["p2", "yap", None, "cat", "dog", "blurred"],
    ]
    export = read_export(save(as_xlsx(a=rows), "votes.xlsx"), Reading(format="matrix"))
    assert triples(export.votes) == [("p1", "Ann", "cat"), ("p1", "Bob", "cat"), ("p2", "Bob", "cat")]
    assert export.item_key == "Photo"
    assert export.features.to_dict("list") == {"item": ["p1", "p2"], "Text": ["purr", "yap"]}


def test_votes_under_no_name_are_refused(save):
    with pytest.raises(InputError, match="Column 3 has no name"):
        read(save("item,ann,,eve\na,x,y,x\nb,x,y,y\n"))


def test_a_long_table_is_no_matrix(save):
    with pytest.raises(InputError, match="one vote in each row"):
        read_annotations(save("item,worker,label\na,ann,cat\nb,ann,cat\n"), format="matrix")
