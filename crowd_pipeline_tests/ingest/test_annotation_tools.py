"""Prodigy, doccano, Argilla, Ground Truth and peerannot, and regions on every platform."""

import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowd_pipeline import InputError, correct_labels, read_annotations
from crowd_pipeline.ingest import Reading, read_export
from crowd_pipeline_tests.ingest.support import as_csv, aside, pairs, triples
from crowd_pipeline_tests.ingest.test_fuzz import JSON, WORDS, fuzz, read_as_votes
from crowd_pipeline_tests.lakes import command


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def as_cells(*records):
    """CSV, with lists and objects as JSON."""
    cells = [[json.dumps(v) if isinstance(v, list | dict) else v for v in row.values()] for row in records]
    return as_csv(records[0], *cells)


@pytest.fixture(params=["jsonl", "csv", "parquet"])
def contain(request, save):
    write = {"jsonl": lines, "csv": as_cells, "parquet": lambda *rows: pd.DataFrame(rows).to_parquet()}
    return lambda *records: save(write[request.param](*records), f"ann.{request.param}")


def task(item, user, answer, **more):
    return {"text": "a tall old tree", "_input_hash": item, "_annotator_id": user, "answer": answer, **more}


def test_prodigy_choice_counts_only_accepted_tasks(contain):
    answers = [("accept", ["oak"]), ("reject", ["elm"]), ("ignore", ["elm"]), ("accept", [])]
    path = contain(*(task(-5, f"u{n}", a, accept=c, meta={"id": "p1"}) for n, (a, c) in enumerate(answers)))
    export = read_export(path)
    assert (export.format, triples(export.votes)) == ("prodigy", [("-5", "u0", "oak")])
    assert export.set_aside["reason"].tolist() == ["rejected", "skipped", "blank"]
    assert read_annotations(path, item="meta.id")["item"].tolist() == ["p1"]


def test_prodigy_binary_reject_is_a_no(save):
    answers = [("oak", "reject"), ("elm", "accept"), ("ash", "ignore")]
    highlighted = {"spans": [{"start": 0, "end": 1}], "_view_id": "classification"}
    path = save(lines(*(task(1, "u", a, label=label, **highlighted) for label, a in answers)), "a.jsonl")
    assert pairs(read_annotations(path), "label", "answer") == [("oak", "no"), ("elm", "yes")]


def test_prodigy_binary_with_one_label_has_two_classes(save):
    path = save(lines(task(1, "u", "accept", label="spam"), task(2, "u", "reject", label="spam")), "a.jsonl")
    labels = correct_labels(read_annotations(path)).labels
    assert pairs(labels) == [("1", "spam"), ("2", "not spam")]


def test_prodigy_dataset_with_choice_and_binary_tasks(save):
    tasks = task(1, "u", "accept", accept=["oak"], label="TREE"), task(2, "u", "reject", label="elm")
    votes = read_annotations(save(lines(*tasks), "a.jsonl"))
    assert pairs(votes, "label", "answer") == [("oak", "pick"), ("elm", "no")]


def test_doccano_names_the_worker_by_the_file(contain):
    chosen = [["oak"], [], ["elm", "oak"], ["elm"]]
    path = contain(*({"id": n, "text": "a", "label": c, "Comments": ["hm"]} for n, c in enumerate(chosen)))
    export = read_export(path)
    assert (export.format, triples(export.votes)) == ("doccano", [("0", "ann", "oak"), ("3", "ann", "elm")])
    assert export.set_aside["reason"].tolist() == ["blank", "several answers"]


def test_a_doccano_users_second_export_is_the_same_worker_in_the_lake(lake, save):
    def export(user, labels):
        return save(
            as_csv(["id", "text", "label", "Comments"], *([n, "a", c, ""] for n, c in enumerate(labels))),
            f"{user}.csv",
        )

    command(lake, "run", export("ann", "xy"), "--name", "d", "--method", "majority")
    command(lake, "add", "d", export("ann", "xyx"))
    command(lake, "add", "d", export("bob", "xyy"))
    assert "6 votes, 2 workers" in command(lake, "run", "d", "--method", "majority")


def test_doccano_csv_joins_labels_with_a_hash_sign(save):
    export = read_export(save("id,text,label,Comments\n1,a,C#,\n2,b,Go,\n3,c,Go#Rust,\n"))
    assert (pairs(export.votes), aside(export)) == ([("1", "C#"), ("2", "Go")], [(4, "several answers")])


def test_a_long_table_with_comments_is_not_doccano(save):
    assert read_export(save("id,item,worker,text,label,comments\n1,a,w,b,oak,\n")).format == "long"


RESPONSES = [("u1", "oak", "submitted"), ("u2", "elm", "discarded"), ("u3", "elm", "draft")]
USERS, VALUES, STATUSES = map(list, zip(*RESPONSES, strict=True))
FLAT = {
    "id": "p1",
    "text": "a tall old tree",
    "tree.responses": VALUES,
    "tree.responses.users": USERS,
    "tree.responses.status": STATUSES,
    "tree.suggestion": "ash",
}
NESTED = {
    "id": "p1",
    "fields": {"text": "a tall old tree"},
    "suggestions": {"tree": {"value": "ash"}},
    "responses": {"tree": [{"value": "oak", "user_id": "u1"}]},
}
VERSION_1 = {
    "external_id": "p1",
    "text": "a tall old tree",
    "tree": [{"user_id": user, "value": value, "status": status} for user, value, status in RESPONSES],
    "tree-suggestion": "ash",
    "tree-suggestion-metadata": {"agent": "a model of some kind"},
}


@pytest.mark.parametrize("record", [FLAT, NESTED, VERSION_1])
def test_argilla_counts_only_submitted_responses(contain, record):
    export = read_export(contain(record))
    assert (export.format, triples(export.votes)) == ("argilla", [("p1", "u1", "oak")])
    assert export.features.to_dict("list") == {"item": ["p1"], "text": ["a tall old tree"]}


def test_argilla_with_two_questions_and_an_unanswered_record(save):
    more = {"size.responses": [3], "size.responses.users": ["u2"]}
    path = save(lines(FLAT | more, {"id": "p2"}), "a.jsonl")
    assert set(read_annotations(path)["question"]) == {"tree", "size"}
    assert triples(read_annotations(path, question="size")) == [("p1", "u2", "3")]


def test_argilla_refuses_lists_that_do_not_pair_up(save):
    with pytest.raises(InputError, match="not lists of one length"):
        read_annotations(save(lines(FLAT | {"tree.responses.users": ["u1"]}), "a.jsonl"))


def worker_responses(*forms):
    return {"answers": [{"workerId": f"w{n}", "answerContent": form} for n, form in enumerate(forms)]}


def consolidation_request(*forms):
    notes = [{"workerId": f"w{n}", "annotationData": {"content": json.dumps(f)}} for n, f in enumerate(forms)]
    return {"datasetObjectId": "7", "dataObject": {"content": "a tall old tree"}, "annotations": notes}


def test_ground_truth_gives_the_same_votes_from_each_of_its_files(save, tmp_path):
    forms = [{"crowd-classifier": {"label": label}} for label in ("oak", "elm")]
    file = tmp_path / "worker-response/iteration-1/7/2024-01-01_10-00-00.json"
    file.parent.mkdir(parents=True)
    file.write_text(json.dumps(worker_responses(*forms)), encoding="utf-8")
    request = save([consolidation_request(*forms)], "request.json")
    for path in (file, file.parents[1], file.parents[2], request):
        assert triples(read_annotations(path)) == [("7", "w0", "oak"), ("7", "w1", "elm")]
    assert read_export(request).features["content"].tolist() == ["a tall old tree"]
    with pytest.raises(InputError, match=r"only by their folder.*consolidation-request"):
        read_annotations(save(file.read_bytes(), "moved.json"))


def test_peerannot_has_the_item_outside_and_the_worker_inside(save):
    path = save({"0": {"5": 1, "6": 0}, "1": {"6": 2}, "2": {}}, "answers.json")
    expected = [("0", "5", "1"), ("0", "6", "0"), ("1", "6", "2")]
    assert triples(read_annotations(path, format="peerannot")) == expected


def test_peerannot_is_not_held_to_the_limit_on_columns(save):
    path = save({item: {item % 7: item % 2} for item in range(20_001)}, "answers.json")
    assert len(read_annotations(path, format="peerannot")) == 20_001


def label_studio(*values):
    results = [{"from_name": f"q{n}", "value": value} for n, value in enumerate(values)]
    return {"id": 1, "data": {}, "annotations": [{"completed_by": 1, "result": results}]}


SPAN, BOX = {"start": 0, "end": 4, "label": "oak"}, {"x": 1, "y": 1, "width": 5, "height": 5}
HIT = {"HITId": "h", "WorkerId": "w"}
REGIONS = [
    ("spans", HIT | {"Answer.trees": json.dumps([SPAN])}),
    ("boxes", HIT | {"Answer.r.boundingBoxes": json.dumps([BOX]), "Answer.r.inputImageProperties.width": 9}),
    ("masks", HIT | {"Answer.r.labeledImage.pngImageData": "iVBOR", "Answer.r.labelMappings.a.color": "red"}),
    ("boxes", {"_unit_id": 1, "_worker_id": 1, "_trust": 1, "a": json.dumps([BOX]), "a_gold": ""}),
    ("outlines", {"ASSIGNMENT:worker_id": "w", "INPUT:image": "a.png", "OUTPUT:a": '[{"points": []}]'}),
    ("boxes", label_studio(BOX | {"choices": ["oak"]})),
    ("masks", label_studio({"rle": [0, 1], "brushlabels": ["oak"]})),
    ("spans", {"id": 1, "annotator": 1, "annotation_id": 1, "trees": [SPAN]}),
    (
        "points",
        {"user_name": "u", "subject_ids": 1, "annotations": [{"task": "T0", "value": [{"x": 1, "tool": 0}]}]},
    ),
    ("spans", task(1, "u", "accept", spans=[SPAN])),
    ("spans", task(1, "u", "accept", spans=[SPAN], label="TREE", _view_id="ner")),
    ("spans", {"id": 1, "text": "a", "label": [[0, 4, "oak"]], "Comments": []}),
    ("spans", {"id": 1, "a.responses": [[SPAN]], "a.responses.users": ["u"]}),
    ("boxes", consolidation_request({"r": {"boundingBoxes": [BOX], "inputImageProperties": {"width": 9}}})),
    ("masks", consolidation_request({"r": {"labeledImage": {"pngImageData": "iVBOR"}}})),
]


@pytest.mark.parametrize(("kind", "record"), REGIONS)
def test_regions_are_refused_by_name(save, kind, record):
    with pytest.raises(InputError, match=f"are {kind}: JSON objects, not classes"):
        read_annotations(save([record], "a.json"))


def test_a_class_question_is_read_beside_regions(save):
    path = save([label_studio(BOX, {"choices": ["oak"]})], "a.json")
    assert triples(read_annotations(path)) == [("1", "1", "oak")]
    with pytest.raises(InputError, match="'q0' are boxes"):
        read_annotations(path, question="q0")


CELL = WORDS | JSON | st.lists(WORDS, max_size=2)


def records(**fields):
    return st.fixed_dictionaries({name: value | JSON for name, value in fields.items()})


def few(strategy):
    return st.lists(strategy, max_size=2)


ANSWERS = few(records(user_id=WORDS, value=CELL, status=WORDS))
FORM = st.dictionaries(WORDS, st.dictionaries(WORDS | st.just("label"), CELL, max_size=2), max_size=2)
PRESSED = st.sampled_from(["accept", "reject", "ignore"])
CLASSIFICATIONS = few(records(name=WORDS, radio_answer=records(name=WORDS), checklist_answers=few(FORM)))
LABELS = few(
    records(label_details=records(created_by=WORDS), annotations=records(classifications=CLASSIFICATIONS))
)
RECORDS = {
    "labelbox": records(data_row=records(id=WORDS), projects=records(p=records(labels=LABELS))),
    "potato": records(id=WORDS, displayed_text=WORDS, label_annotations=FORM, span_annotations=CELL),
    "prodigy choice": records(_input_hash=WORDS, answer=PRESSED, accept=CELL, label=CELL, meta=CELL),
    "prodigy binary": records(_input_hash=WORDS, answer=PRESSED, label=CELL, spans=CELL, _timestamp=CELL),
    "doccano": records(id=WORDS, text=WORDS, label=CELL, Comments=CELL),
    "argilla flat": records(id=WORDS, **{"a.responses": few(CELL), "a.responses.users": few(WORDS)}),
    "argilla nested": records(id=WORDS, fields=FORM, responses=st.dictionaries(WORDS, ANSWERS, max_size=2)),
    "argilla 1": records(external_id=WORDS, a=ANSWERS, **{"a-suggestion-metadata": CELL}),
    "worker responses": records(
        datasetObjectId=WORDS, answers=few(records(workerId=WORDS, answerContent=FORM))
    ),
    "consolidation": records(
        datasetObjectId=WORDS,
        dataObject=FORM,
        annotations=few(records(workerId=WORDS, annotationData=records(content=FORM.map(json.dumps)))),
    ),
    "zooniverse": records(
        user_name=WORDS,
        subject_ids=WORDS,
        workflow_version=WORDS,
        annotations=few(records(task=st.just("T0"), task_label=WORDS, value=CELL)),
    ),
}


@pytest.mark.parametrize("kind", RECORDS)
@fuzz
@given(data=st.data(), in_csv=st.booleans(), question=st.sampled_from([None, None, "a", "a,b"]))
def test_any_records_give_votes_or_a_message(save, kind, data, in_csv, question):
    rows = data.draw(st.lists(RECORDS[kind], min_size=1, max_size=3))
    read_as_votes(save(as_cells(*rows)) if in_csv else save(rows, "a.json"), Reading(question=question))


@fuzz
@given(tasks=st.dictionaries(WORDS, st.dictionaries(WORDS, CELL, max_size=3), max_size=3) | JSON)
def test_any_json_as_peerannot(save, tasks):
    read_as_votes(save(json.dumps(tasks), "a.json"), Reading(format="peerannot"))
