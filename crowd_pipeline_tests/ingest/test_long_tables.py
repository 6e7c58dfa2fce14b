import io
import json

import openpyxl
import pandas as pd
import pytest
from upath import UPath

from crowd_pipeline import InputError, read_annotations
from crowd_pipeline.ingest import Reading, read_export
from crowd_pipeline.ingest.tables import limits
from crowd_pipeline_tests.ingest.support import as_csv, as_xlsx, aside, pairs, saved, triples

HEADER = ["item", "worker", "label"]
VOTES = [("007", "ann", "café"), ("007", "bob", "NA"), ("7", "ann", "tea, iced"), ("NA", "null", "0")]
CLEAN = as_csv(HEADER, *VOTES)

AS_SAVED = {
    "clean": CLEAN,
    "semicolons": as_csv(HEADER, *VOTES, separator=";"),
    "bars": as_csv(HEADER, *VOTES, separator="|"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Excel's Unicode text": as_csv(HEADER, *VOTES, separator="\t").encode("utf-16"),
    "Excel's Windows CSV": CLEAN.encode("cp1252"),
    "LF": CLEAN.replace("\r\n", "\n"),
    "CR": CLEAN.replace("\r\n", "\r"),
    "no last line end": CLEAN.strip(),
    "title": "Votes, by item and worker\n\n" + CLEAN,
    "padded title": "Batch 1,,\n,,\n" + CLEAN,
    "sep line": "sep=;\n" + as_csv(HEADER, *VOTES, separator=";"),
    "blank rows": CLEAN.replace("\r\n", "\n\n  \n,,\n"),
    "header case": as_csv([" Item ID", "WORKER ", "Label"], *VOTES),
    "crowd-kit's names": as_csv(["task", "worker", "label"], *VOTES),
    "spaces around cells": as_csv(HEADER, *([f" {cell}\u00a0" for cell in vote] for vote in VOTES)),
    "index column": as_csv(["", *HEADER], *([number, *vote] for number, vote in enumerate(VOTES))),
    "trailing separator": CLEAN.replace("\r\n", ",\r\n"),
    "joined": as_csv(HEADER, *VOTES[:2]).encode("utf-8-sig") + as_csv(HEADER, *VOTES[2:]).encode("utf-8-sig"),
    "joined in another order": as_csv(
        HEADER, *VOTES[:2], ["Label", "Worker", "Item"], *(v[::-1] for v in VOTES[2:])
    ),
    "joined with itself": CLEAN + CLEAN,
}


@pytest.mark.parametrize("how", AS_SAVED)
def test_a_file_as_people_save_it_gives_the_clean_votes(save, how):
    votes = read_annotations(save(AS_SAVED[how]))
    assert list(votes.columns) == HEADER
    assert triples(votes) == VOTES


def test_every_file_type_gives_the_same_votes(save):
    records = [dict(zip(HEADER, vote, strict=True)) for vote in VOTES]
    files = [
        save(pd.DataFrame(records).set_index("item").to_parquet(), "votes.parquet"),
        save("\r\n".join(map(json.dumps, records)) + "\n\n", "votes.jsonl"),
        save(records, "votes.json"),
        save(as_xlsx(notes=[["Read me"]], data=[["Batch 1"], [], HEADER, *VOTES]), "votes.XLSX"),
    ]
    assert [triples(read_annotations(str(path))) for path in files] == [VOTES] * 4


def test_a_file_in_an_object_store_is_read(tmp_path):
    path = UPath(f"memory://{tmp_path.name}/votes.csv")
    path.write_bytes(CLEAN.encode())
    assert triples(read_annotations(path)) == VOTES


def test_typed_numbers_become_the_text_that_a_csv_would_have(save):
    frame = pd.DataFrame(
        {"item": pd.array([2**60 + 1, None], "Int64"), "worker": [1, 2], "label": [1.0, 2.0]}
    )
    assert triples(read_annotations(save(frame.to_parquet(), "v.parquet"))) == [(str(2**60 + 1), "1", "1")]
    assert triples(read_annotations(save(as_xlsx(a=[HEADER, [7, 1, 0.5]]), "v.xlsx"))) == [("7", "1", "0.5")]


def test_a_cell_merged_over_rows_belongs_to_each(save):
    book = openpyxl.load_workbook(io.BytesIO(as_xlsx(a=[HEADER, ["a", "ann", "x"], [None, "bob", "y"]])))
    book.active.merge_cells("A2:A3")
    assert triples(read_annotations(save(saved(book), "v.xlsx"))) == [("a", "ann", "x"), ("a", "bob", "y")]


def test_options_name_the_columns_and_the_mark_for_no_vote(save):
    path = save("Who,Song,Truth,Guess\nann,s1,pop,rock\nbob,s1,pop,-1\n")
    votes = read_annotations(path, item="song", worker="Who", label="Guess", missing=-1)
    assert triples(votes) == [("s1", "ann", "rock")]


def test_every_row_is_used_or_set_aside_with_its_number(save):
    export = read_export(save("Title\nitem,worker,label\na,w,x\n\nb,w,\n,w,x\nc,,x\na,w,x\n"))
    assert aside(export) == [(5, "blank"), (6, "no item"), (7, "no worker"), (8, "repeated")]
    assert (export.rows_read, export.votes["row"].tolist()) == (5, [3])


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("2024-03-01T10:00:00", "2024-03-01T10:00:01"),
        ("2024-03-01T12:00:00+05:00", "2024-03-01 08:00:00Z"),
        ("999999999", "1700000000.5"),
        ("1700000000001", "1700000000002"),
        ("1/2/2024 9:00", "1/2/2024 10:00"),
        ("9 Jan 2024", "10 Jan 2024"),
    ],
)
def test_the_latest_answer_counts(save, earlier, later):
    export = read_export(
        save(as_csv([*HEADER, "Timestamp"], ["a", "w", "new", later], ["a", "w", "old", earlier]))
    )
    assert triples(export.votes) == [("a", "w", "new")]
    assert aside(export) == [(3, "repeated")]


def test_dates_that_read_two_ways_matter_only_where_they_decide(save):
    rows = "item,worker,label,time\na,w,x,1/2/2024\na,w,{},2/1/2024\n"
    assert triples(read_annotations(save(rows.format("x")))) == [("a", "w", "x")]
    with pytest.raises(InputError, match="which answer came last"):
        read_annotations(save(rows.format("y")))


def test_repeats_that_tie_and_disagree_all_stay(save):
    assert read_annotations(save("item,worker,label\na,w,x\na,w,x\na,w,y\n"))["label"].tolist() == [
        "x",
        "x",
        "y",
    ]


def test_a_worker_may_answer_yes_or_no_for_each_label(save):
    export = read_export(save("item,worker,label,answer\na,w,x,No\na,w,y,no\na,w,y,NO\na,w,x,\n"))
    assert export.votes["answer"].tolist() == ["no", "no", "pick"]
    assert aside(export) == [(4, "repeated")]


def test_an_answer_that_was_judged_is_no_yes_or_no(save):
    votes = read_annotations(save("item,worker,answer,label\na,w,Paris,right\nb,w,no,wrong\nc,w,42,wrong\n"))
    assert (list(votes.columns), votes["label"].tolist()) == (HEADER, ["right", "wrong", "wrong"])


def test_a_question_column_sorts_the_votes_if_an_item_has_several(save):
    path = save("item,worker,question,label\na,w,size,big\na,w,colour,red\n")
    with pytest.raises(InputError, match=r"several questions: 'colour', 'size'\. Choose one with --question"):
        read_export(path)
    assert pairs(read_annotations(path), "question") == [("colour", "red"), ("size", "big")]
    export = read_export(path, Reading(question="colour"))
    assert (triples(export.votes), aside(export)) == ([("a", "w", "red")], [(2, "another question")])
    assert len(read_annotations(save("item,worker,question,label\na,w,Why?,x\nb,w,How?,y\n"))) == 2


def test_only_the_items_own_text_and_image_are_offered(save):
    rows = [
        [
            item,
            worker,
            "x",
            f"the text of {item}",
            f"{item}.jpg",
            f"it is surely {item}",
            "one shared long phrase",
            said,
        ]
        for item in "abc"
        for worker, said in (("ann", f"I was unsure of {item}"), ("bob", ""))
    ]
    header = [*HEADER, "post", "file", "True Label", "kind", "comment"]
    features = read_export(save(as_csv(header, *rows))).features
    assert features.to_numpy().tolist() == [[item, f"the text of {item}", f"{item}.jpg"] for item in "abc"]


FREE_TEXT = as_csv(HEADER, *([number, "w", f"I think that it is {number}"] for number in range(40)))
BAD = {
    "file is empty": ("", "v.csv"),
    "no rows": ("\n\n", "v.csv"),
    "header and no rows": ("item,worker,label\n", "v.csv"),
    "no column 'label'. Its columns are 'item', 'who', 'what'.*--label": (
        "item,who,what\na,w,x\n",
        "v.csv",
    ),
    "could be in any of the columns 'annotator', 'user'": ("item,annotator,user,label\na,w,u,x\n", "v.csv"),
    "More than one column is called 'label'": ("item,worker,label,label\na,w,x,y\n", "v.csv"),
    "Row 3 has more cells": ("item,worker,label\na,w,x\nb,w,tea, iced\n", "v.csv"),
    "Row 202 has more cells": ("item,worker,label\n" + "a,w,x\n" * 200 + "b,w,tea, iced\n", "v.csv"),
    "rows above it look like data": ("a,w,x\nb,w,x\nitem,worker,label\nz,w,x\n", "v.csv"),
    "Row 2 opens a quote": ('item,worker,label\na,w,"x\nb,w,y\n', "v.csv"),
    "row 2 runs on": ('item,worker,label\na,w,"x\nb,w,y"\nc,w,y\n', "v.csv"),
    "has rounded the ids": ("item,worker,label\n1.74325E+18,w,x\n", "v.csv"),
    "worker in row 2 .* rounded": ("item,worker,label\na,1.7432512345678902e+18,x\n", "v.csv"),
    "item in row 2 .* rounded": (as_xlsx(a=[HEADER, [1743251234567890123, "w", "x"]]), "v.xlsx"),
    "item in row 1 .* rounded": ([{"item": 1743251234567890123.0, "worker": "w", "label": "x"}], "v.json"),
    "Unpack it": (b"\x1f\x8b", "v.gz"),
    r"None of its rows is a vote \(1 blank\)": ("item,worker,label\na,w,\n", "v.csv"),
    "free text": (FREE_TEXT, "v.csv"),
    "limit is 10,000 classes": (as_csv(HEADER, *([n, "w", n] for n in range(10_001))), "v.csv"),
    "not text": (as_xlsx(a=[HEADER, *VOTES]), "v.csv"),
    "not a readable xlsx": (CLEAN, "v.xlsx"),
    "not a readable Parquet": (CLEAN, "v.parquet"),
    "Row 2 is not valid JSON": ('{"item": 1}\n{"item":\n', "v.jsonl"),
    "deeper than the limit": ("[" * 100_000, "v.json"),
    "sheets 'a', 'b' each hold a table": (as_xlsx(a=[HEADER, *VOTES], b=[HEADER, *VOTES]), "v.xlsx"),
    "20,000 columns": (as_csv([*HEADER, *range(20_000)], VOTES[0]), "v.csv"),
    "Save it as xlsx or CSV": (b"\xd0\xcf", "v.xls"),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_input_is_named_with_its_cause(save, message):
    with pytest.raises(InputError, match=rf"^v\.\w+: .*{message}"):
        read_annotations(save(*BAD[message]))


def test_a_missing_file_a_folder_and_an_unknown_format_are_named(save, tmp_path):
    with pytest.raises(InputError, match="There is no file"):
        read_annotations(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="cannot be read"):
        read_annotations(tmp_path)
    with pytest.raises(InputError, match="one of mturk, crowdflower"):
        read_annotations(save(CLEAN), format="turk")


def test_a_file_past_the_size_limit_is_refused_unread(save):
    path = save(CLEAN)
    with path.open("ab") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="limit is 4 GB"):
        read_annotations(path)


def test_a_stray_cell_in_a_far_corner_is_refused(save):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD9000"] = "item", "x"
    with pytest.raises(InputError, match="reaches cell XFD9000"):
        read_annotations(save(saved(book), "v.xlsx"))


def test_json_may_nest_to_the_stated_limit(save):
    def nested(depth):
        inner = "[" * (depth - 2) + "1" + "]" * (depth - 2)
        return save(f'[{{"item": 1, "worker": 1, "label": 1, "more": {inner}}}]', "v.json")

    assert len(read_annotations(nested(limits.MAX_JSON_DEPTH))) == 1
    with pytest.raises(InputError, match="deeper than the limit"):
        read_annotations(nested(limits.MAX_JSON_DEPTH + 1))


@pytest.mark.parametrize("orient", ["columns", "records", "table"])
def test_json_as_pandas_writes_it_gives_the_clean_votes(save, orient):
    text = pd.DataFrame(VOTES, columns=HEADER).to_json(orient=orient)
    assert triples(read_annotations(save(text, "votes.json"))) == sorted(VOTES)


def test_json_with_a_list_for_each_column_gives_the_clean_votes(save):
    columns = pd.DataFrame(VOTES, columns=HEADER).to_dict("list")
    assert triples(read_annotations(save(columns, "votes.json"))) == sorted(VOTES)


@pytest.mark.parametrize("name", ["votes.json", "votes.parquet"])
def test_a_list_of_one_label_is_that_label(save, name):
    frame = pd.DataFrame({"item": list("abcd"), "worker": "w", "label": [["cat"], [], ["cat", "dog"], None]})
    content = frame.to_json(orient="records") if name.endswith("json") else frame.to_parquet()
    export = read_export(save(content, name))
    assert triples(export.votes) == [("a", "w", "cat")]
    assert aside(export) == [(2, "blank"), (3, "several answers"), (4, "blank")]


def test_a_path_may_start_at_home_and_other_things_are_no_paths(save, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert triples(read_annotations(f"~/{save(CLEAN).name}")) == sorted(VOTES)
    for given in (io.StringIO(CLEAN), [save(CLEAN)]):
        with pytest.raises(InputError, match="path of one file"):
            read_annotations(given)
