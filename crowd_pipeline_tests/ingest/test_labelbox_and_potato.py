"""Simulated answers, in the forms that Labelbox and Potato write."""

import json

import pandas as pd
import pytest

from crowd_pipeline import InputError, load_labels, read_annotations
from crowd_pipeline.ingest import Reading, read_export
from crowd_pipeline_tests.ingest.support import aside, triples
from crowd_pipeline_tests.lakes import command

VOTES = [("a", "ann", "oak"), ("a", "bob", "elm"), ("b", "ann", "elm"), ("b", "bob", "elm")]


def lines(records):
    return "\n".join(map(json.dumps, records))


def label(worker, *classifications, objects=(), skipped=False):
    return {
        "label_details": {"created_by": worker, "created_at": "2024-03-01T10:00:00.000+00:00"},
        "performance_details": {"skipped": skipped},
        "annotations": {"objects": objects, "classifications": classifications},
    }


def radio(answer):
    return {"name": "tree", "radio_answer": {"name": answer, "classifications": []}}


def data_row(item, *labels):
    shown = {"id": item, "global_key": f"{item}.jpg", "row_data": f"the photo that is called {item}"}
    return {"data_row": shown, "projects": {"p1": {"name": "Trees", "labels": labels}}}


def test_labelbox(save):
    box = {"name": "trunk", "bounding_box": {"top": 1, "left": 2, "height": 3, "width": 4}}
    rows = [
        data_row("a", label("ann", radio("oak"), objects=[box]), label("bob", radio("elm"))),
        data_row("b", label("ann", radio("elm")), label("bob", radio("elm")), label("eve", skipped=True)),
        data_row("c"),
    ]
    path = save(lines(rows), "export.ndjson")
    export = read_export(path)
    assert (triples(export.votes), aside(export), export.format) == (VOTES, [(2, "skipped")], "labelbox")
    assert set(read_annotations(path, item="global_key")["item"]) == {"a.jpg", "b.jpg"}
    with pytest.raises(InputError, match="are boxes"):
        read_export(path, Reading(question="objects"))


def test_a_labelbox_checklist_is_tags_and_a_text_is_a_question(save):
    parts = {"name": "parts", "checklist_answers": [{"name": "leaf"}, {"name": "bark"}]}
    place = {"name": "place", "text_answer": {"content": "by the river"}}
    votes = read_annotations(save(lines([data_row("a", label("ann", parts, place))]), "export.ndjson"))
    assert dict(zip(votes["question"], votes["label"], strict=True)) == {
        "parts": ["bark", "leaf"],
        "place": "by the river",
    }


def test_labelbox_projects_are_not_pooled(save):
    row = data_row("a", label("ann", radio("oak")))
    row["projects"]["p2"] = row["projects"]["p1"]
    with pytest.raises(InputError, match="labels of 2 projects"):
        read_annotations(save(lines([row]), "export.ndjson"))


def instance(item, forms, **others):
    return {
        "id": item,
        "displayed_text": f"The text of {item}.",
        "label_annotations": forms,
        "span_annotations": [],
    } | others


KEYS = {"oak": "1", "elm": "2"}


def test_potato_in_json_and_in_columns(save):
    records = [instance(item, {"tree": {said: KEYS[said]}}, user_id=who) for item, who, said in VOTES]
    rows = [
        {"user": who, "instance_id": item, "displayed_text": "A text.", f"tree:::{said}": KEYS[said]}
        for item, who, said in VOTES
    ]
    table = pd.DataFrame(rows).assign(**{"span_annotation:::name": "[]"})
    for path in (save(lines(records), "annotated_instances.jsonl"), save(table.to_csv(index=False))):
        assert triples(read_annotations(path)) == VOTES


def test_potato_has_a_folder_for_each_user(lake, save, tmp_path):
    paths = []
    for worker in ("ann", "bob"):
        (tmp_path / worker).mkdir()
        records = [instance(item, {"tree": {said: KEYS[said]}}) for item, who, said in VOTES if who == worker]
        paths.append(save(lines(records), f"{worker}/annotated_instances.jsonl"))
    command(lake, "run", *paths, "--name", "trees")
    workers = load_labels("trees", lake=lake).workers["worker"]
    assert sorted(name.partition("/")[0] for name in workers) == ["ann", "bob"]


@pytest.mark.parametrize(
    ("forms", "answers"),
    [
        ([{"q": {"scale_2": "2"}}, {"q": {"scale_5": "5"}}], ["2", "5"]),
        (
            [{"q": {"leaf": "1", "bark": "2"}}, {"q": {"bark": "2", "root": "3"}}],
            [["bark", "leaf"], ["bark", "root"]],
        ),
        ([{"q": {"select-one": "oak"}}, {"q": {"select-one": "oak"}}], ["oak", "oak"]),
        ([{"slider": {"q": "7"}}, {"slider": {"q": "7"}}], ["7", "7"]),
        ([{"q": {"height": "low"}}, {"q": {"height": "high"}}], ["low", "high"]),
    ],
)
def test_potatos_other_fields(save, forms, answers):
    records = [instance(item, form, user_id="ann") for item, form in enumerate(forms)]
    assert read_annotations(save(lines(records), "annotated_instances.jsonl"))["label"].tolist() == answers
