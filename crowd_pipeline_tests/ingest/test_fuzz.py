"""Any file gives a result or an InputError, and whatever we write we read back."""

import json
from contextlib import suppress

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crowd_pipeline import InputError
from crowd_pipeline.ingest import (
    Reading,
    read_classes,
    read_export,
    read_features,
    read_gold,
    read_labelled_table,
    table_bytes,
)
from crowd_pipeline.votes import tidy_votes
from crowd_pipeline_tests.ingest.support import as_csv, as_xlsx, pairs
from crowd_pipeline_tests.ingest.test_items import ARFF

fuzz = settings(
    max_examples=40, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)

KEYS = st.sampled_from(
    "id data annotations result value choices taxonomy from_name completed_by task choice label a".split()  # noqa: SIM905
)
WORDS = st.sampled_from(
    ["", "", "a", "A", "b", "1", "1.0", "-1", "1,5", "true", "no", "1e999", "2024-01-01", "1/2/24"]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)
FORMS = st.lists(st.fixed_dictionaries({"task": WORDS, "from_name": WORDS, "value": JSON}), max_size=2)
CELLS = st.one_of(WORDS, WORDS, WORDS, st.text(max_size=4), JSON.map(json.dumps))
HEADERS = {
    "long": "item worker label time question text",
    "answers": "item worker label answer time",
    "mturk": "HITId WorkerId SubmitTime Input.item Input.a1 Answer.a1 Answer.b.x Answer.b.y",
    "mturk in JSON": "HITId WorkerId Answer.taskAnswers",
    "crowdflower": "_unit_id _worker_id _created_at _golden a a_gold text",
    "toloka": "INPUT:text INPUT:b OUTPUT:a GOLDEN:a ASSIGNMENT:worker_id ASSIGNMENT:started",
    "label-studio": "id annotator annotation_id created_at a text",
    "zooniverse": "user_name subject_ids annotations subject_data gold_standard",
    "potato": "user instance_id displayed_text label_annotations a:::b a:::c",
    "lists": "id annotators labels",
    "one label": "item label confidence x",
    "wide": "id r1_a r1_b r2_a r2_b total",
    "survey": "Timestamp ResponseId Status a1 a2",
    "classes": "id name aliases",
}
READINGS = st.builds(
    Reading, question=st.sampled_from([None, None, "a", "b", "a*"]), missing=st.none() | WORDS
)


def read_as_votes(path, reading=None):
    with suppress(InputError):
        export = read_export(path, reading)
        assert len(tidy_votes(export.votes))
        assert export.set_aside["reason"].notna().all()
        assert export.gold["item"].is_unique


def read_as_anything(path):
    for format in (None, "matrix", "survey", "counts", "ceka"):
        read_as_votes(path, Reading(format=format))
    for read in (read_features, read_gold, read_labelled_table, read_classes):
        with suppress(InputError):
            read(path)


@st.composite
def damaged(draw, data):
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(data)))
        patch = draw(
            st.binary(max_size=3) | st.sampled_from([bytes([mark]) for mark in b"\"',;\t\r\n{}%@\\ "])
        )
        data = data[:start] + patch + data[start + draw(st.sampled_from([0, 1, 5, len(data)])) :]
    return data


@pytest.mark.parametrize("kind", HEADERS)
@fuzz
@given(data=st.data(), reading=READINGS)
def test_any_cells_under_a_known_header(save, kind, data, reading):
    header = HEADERS[kind].split()
    in_json = ("annotations", "subject_data", "Answer.taskAnswers")
    row = st.tuples(*((FORMS | JSON).map(json.dumps) if name in in_json else CELLS for name in header))
    path = save(as_csv(header, *data.draw(st.lists(row, min_size=1, max_size=4))))
    read_as_votes(path, reading)
    with suppress(InputError):
        (read_classes if kind == "classes" else read_features)(path)


@fuzz
@given(rows=st.lists(st.lists(CELLS, max_size=4), max_size=5), separator=st.sampled_from(",;\t "))
def test_any_grid(save, rows, separator):
    read_as_anything(save(as_csv(*rows, separator=separator)))


@fuzz
@given(data=st.data())
def test_any_label_studio_tasks(save, data):
    value = st.fixed_dictionaries({"choices": JSON}) | JSON
    results = st.lists(st.fixed_dictionaries({"from_name": WORDS, "value": value}), max_size=2) | JSON
    note = st.fixed_dictionaries(
        {"completed_by": JSON, "result": results, "ground_truth": JSON, "created_at": JSON}
    )
    task = st.fixed_dictionaries({"id": JSON, "data": JSON, "annotations": st.lists(note, max_size=2) | JSON})
    read_as_anything(save(json.dumps(data.draw(st.lists(task, max_size=2) | JSON)), "a.json"))


ROWS = [["item", "worker", "label"], ["a", "w", "x"], ["b", "w", "y, z"]]
SOUND = {
    "a.csv": as_csv(*ROWS).encode(),
    "a.arffx": (ARFF + "@ID-MAP\n1\n2\n3\n").encode(),
    "a.jsonl": b'{"item": 1, "worker": "w", "label": "x"}\n' * 2,
    "a.xlsx": as_xlsx(a=ROWS),
    "a.parquet": pd.DataFrame(ROWS[1:], columns=ROWS[0]).to_parquet(),
}


@pytest.mark.parametrize("name", SOUND)
@fuzz
@given(data=st.data())
def test_damaged_files(save, name, data):
    read_as_anything(save(data.draw(damaged(SOUND[name])), name))


TYPED = st.text(
    st.sampled_from("=+-@'\",;\t\r\n 0.1ex_é") | st.characters(categories=["L", "P", "S"]), min_size=1
)
TRIMMED = TYPED.filter(lambda text: text == text.strip())


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".parquet"])
@fuzz
@given(labels=st.dictionaries(TRIMMED, TRIMMED, min_size=1, max_size=4))
def test_any_text_comes_back_as_written(save, suffix, labels):
    frame = pd.DataFrame(labels.items(), columns=["item", "label"])
    assert pairs(read_gold(save(table_bytes(frame, suffix), f"a{suffix}"))) == list(labels.items())
