"""Simulated votes in shapes that could pass for others. Each is read right, at once or as first suggested."""

import json

import numpy as np
import pandas as pd
import pytest

from crowd_pipeline import InputError, read_annotations
from crowd_pipeline_tests.ingest.support import as_csv, triples
from crowd_pipeline_tests.ingest.test_refusals import suggested

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

RNG = np.random.default_rng(0)
TREES = ["oak", "elm", "ash"]


def crowd(workers, each, classes=TREES, items=60):
    item = np.repeat(np.arange(items), each)
    true = RNG.integers(len(classes), size=items)[item]
    said = np.where(RNG.random(len(item)) < 0.7, true, RNG.integers(len(classes), size=len(item)))
    return pd.DataFrame(
        {
            "item": [f"p{number}" for number in item],
            "worker": np.concatenate([RNG.permutation(workers)[:each] for _ in range(items)]),
            "label": np.array(classes)[said],
        }
    )


SPARSE = crowd(["ann", "bob", "eve", "ida", "raj", "tom", "uma", "wen", "yao", "zoe", "kim", "lee"], 5)
FULL = crowd(["ann", "bob", "eve"], 3, items=120)
SCORES = crowd(["ann", "bob", "eve", "ida"], 4, list("12345"))
NUMBERED = SPARSE.assign(label=SPARSE["label"].map({"oak": "1", "elm": "2", "ash": "3"}))
NUMBER = SPARSE["item"].str[1:].astype(int)


def records(**cells):
    groups = SPARSE.groupby("item", sort=False)
    return [{"id": item, **{name: cell(own) for name, cell in cells.items()}} for item, own in groups]


def labels(own):
    return list(own["label"])


def majority(own):
    return own["label"].mode()[0]


def wide(votes):
    return votes.pivot(index="item", columns="worker", values="label").rename_axis(index="id", columns=None)


def tallies(votes):
    return pd.crosstab(votes["item"], votes["label"]).rename_axis("photo_id")


def joined(form, joint):
    return pd.DataFrame(records(labels=lambda own: form.format(joint.join(own["label"]))))


def counted(form, joint):
    def cell(own):
        return joint.join(form.format(*each) for each in own["label"].value_counts().items())

    return pd.DataFrame(records(votes=cell))


def seats(worker, label, names):
    table = SPARSE.assign(seat=list(names) * 60).pivot(index="item", columns="seat")
    return table.set_axis([{"worker": worker, "label": label}[role].format(n) for role, n in table], axis=1)


WITH_WORKERS = {
    "an object of parallel lists": records(annotators=lambda own: own[["label", "worker"]].to_dict("list")),
    "keyed votes beside joined workers": records(
        annotators=lambda own: ",".join(own["worker"]),
        annotations=lambda own: dict(zip(own["worker"], own["label"], strict=True)),
    ),
    "workers keyed by class": records(
        label_distribution=lambda own: {tree: list(own["worker"][own["label"] == tree]) for tree in TREES}
    ),
    "a rarer key for the worker": records(
        labels=lambda own: own[["worker", "label"]].rename(columns={"worker": "human_id"}).to_dict("records")
    ),
    "pairs": records(annotations=lambda own: own[["label", "worker"]].to_numpy().tolist()),
    "workers listed under another name": records(
        annotations=labels, anon_raters=lambda own: list(own["worker"])
    ),
    "votes two objects deep": records(
        state=lambda own: "done",
        results=lambda own: {
            "judgments": [{"worker_id": who, "data": {"tree": said}} for _, who, said in own.to_numpy()]
        },
    ),
    "a record for each worker": [
        {"annotator": name, "annotations": own[["item", "label"]].to_dict("records")}
        for name, own in SPARSE.groupby("worker")
    ],
    "a key for each worker": {
        name: own[["item", "label"]].rename(columns={"item": "id"}).to_dict("records")
        for name, own in SPARSE.groupby("worker")
    },
    "pandas' split": json.loads(SPARSE.to_json(orient="split")),
    "rows as lists": SPARSE.to_numpy().tolist(),
    "no header": SPARSE[["worker", "item", "label"]].to_csv(header=False, index=False, sep="\t"),
    "worker:label": pd.DataFrame(records(votes=lambda own: ";".join(own["worker"] + ":" + own["label"]))),
    "a form in a cell": SPARSE.assign(info='{"tree": "' + SPARSE["label"] + '"}').drop(columns="label"),
    "the item's category": SPARSE.rename(columns={"label": "verdict"}).assign(category=NUMBER % 2),
    "the item's author": SPARSE.rename(columns={"worker": "labeler"}).assign(user=NUMBER % 40),
    "merged cells": SPARSE.assign(item=SPARSE["item"].mask(SPARSE["item"].duplicated())),
    "objects beside the item's author": records(
        user=lambda own: "someone", annotations=lambda own: own[["worker", "label"]].to_dict("records")
    ),
    "objects that name their task": records(
        annotations=lambda own: own[["worker", "label"]].assign(task="trees").to_dict("records")
    ),
    "votes under their own keys": {"votes": {f"v{row}": vote for row, vote in SPARSE.T.to_dict().items()}},
    "forms keyed by item and worker": {
        item: {who: {"tree": said} for _, who, said in own.to_numpy()} for item, own in SPARSE.groupby("item")
    },
    "a cross under the class": SPARSE[["item", "worker"]].assign(
        **{tree: np.where(SPARSE["label"] == tree, "x", "") for tree in TREES}
    ),
    "the vote's category": SPARSE.set_axis(["photo_id", "user_id", "tree"], axis=1).assign(
        category=["first", "later", "later", "last"] * 75
    ),
    "seats by letter": seats("annotator_{}", "label_{}", "ABCDE").reset_index(),
}
WITHOUT_WORKERS = {
    "a wrapper": {"version": 1, "examples": records(labels=labels)},
    "splits": {"train": records(labels=labels)[:40], "test": records(labels=labels)[40:]},
    "lists under a question": records(annotations=lambda own: {"tree": {"scores": labels(own)}}),
    "a list beside its majority": records(label=majority, raw=labels),
    "an inner list beside its majority": records(label=majority, meta=lambda own: {"raw": labels(own)}),
    "counts under another name": records(votes=lambda own: own["label"].value_counts().to_dict()),
    "a list beside other objects": records(steps=lambda own: [{"task": "a"}, {"task": "b"}], labels=labels),
    "tuples": joined("('{}')", "', '"),
    "lists without quotes": joined("[{}]", ", "),
    "vectors of R": joined('c("{}")', '", "'),
    "slashes": joined("{}", "/"),
    "hashes": joined("{}", "#"),
    "counts as text": counted("{}:{}", ", "),
    "counts in brackets": counted("{} ({})", "; "),
    "a row for each count": SPARSE.groupby(["item", "label"]).size().reset_index(name="count"),
    "counts beside other numbers": tallies(SPARSE)
    .assign(year=np.arange(60) % 9 + 2000, size=7)
    .reset_index(),
    "counts beside their total": tallies(SPARSE).assign(all_of_them=5).reset_index(),
}
MATRIX, RATINGS = wide(FULL), wide(SCORES).astype(int)
STATISTICS = RATINGS.agg(["mean", "min", "max", "count"], axis=1).rename(columns={"mean": "score"})
WIDE = {
    "the item's user": (MATRIX.assign(user=[f"u{row}" for row in range(120)]), FULL),
    "the item's category": (MATRIX.assign(category=["news", "blog"] * 60), FULL),
    "the text that was judged": (MATRIX.assign(response=[f"it is tree no. {n}" for n in range(120)]), FULL),
    "their majority": (MATRIX.assign(tree=MATRIX.mode(axis=1)[0]), FULL),
    "their statistics": (RATINGS.join(STATISTICS), SCORES),
    "last rows of statistics": (pd.concat([RATINGS, RATINGS.agg(["mean", "std"])]).rename_axis("id"), SCORES),
    "0 for no vote": (wide(NUMBERED).fillna("0"), NUMBERED),
    "999 for no vote": (wide(NUMBERED).fillna("999"), NUMBERED),
    "workers' numbers in seats": (
        seats("rater{}_id", "rater{}", "12345").replace(
            {name: str(ord(name[0])) for name in SPARSE["worker"]}
        ),
        SPARSE.assign(worker=SPARSE["worker"].str[0].map(ord).astype(str)),
    ),
}


@pytest.fixture
def read(save):
    def votes(content):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False)
        path = save(content, "votes.csv" if isinstance(content, str) else "votes.json")
        try:
            return read_annotations(path)
        except InputError as refusal:
            if not suggested(refusal):
                raise
            return read_annotations(path, **suggested(refusal)[0])

    return votes


def without_workers(votes):
    return triples(votes.assign(worker=""))


@pytest.mark.parametrize("shape", WITH_WORKERS)
def test_votes_with_workers(read, shape):
    assert triples(read(WITH_WORKERS[shape])) == triples(SPARSE)


@pytest.mark.parametrize("shape", WITHOUT_WORKERS)
def test_votes_without_workers(read, shape):
    assert without_workers(read(WITHOUT_WORKERS[shape])) == without_workers(SPARSE)


@pytest.mark.parametrize("beside", WIDE)
def test_a_column_for_each_worker(read, beside):
    table, votes = WIDE[beside]
    assert triples(read(table.reset_index())) == triples(votes)


def test_the_points_of_a_scale_head_their_counts(read):
    assert without_workers(read(tallies(SCORES).reset_index())) == without_workers(SCORES)


def test_a_letter_for_each_vote(read):
    letters = SPARSE.assign(label=SPARSE["label"].str[0].str.upper())
    table = letters.groupby("item")["label"].sum().reset_index(name="votes")
    assert without_workers(read(table)) == without_workers(letters)


def test_workers_above_their_questions(save):
    rows = [[item, *(cell for said in own for cell in (said, "yes"))] for item, *own in MATRIX.itertuples()]
    path = save(as_csv(["", "ann", "", "bob", "", "eve", ""], ["id", *["tree", "sure"] * 3], *rows))
    assert triples(read_annotations(path, question="tree")) == triples(FULL)


def test_an_item_of_two_unknown_columns_is_suggested(read):
    table = SPARSE.assign(system=NUMBER % 6, utterance=NUMBER // 6).drop(columns="item")
    votes = read(table.rename(columns={"worker": "listener", "label": "score"}))
    assert triples(votes) == triples(
        SPARSE.assign(item=(NUMBER % 6).astype(str) + "," + (NUMBER // 6).astype(str))
    )


@pytest.mark.parametrize("classes", [["5/5", "4/5"], ["food:good,price:low", "food:bad,price:high"]])
def test_a_class_with_parts_is_one_label(read, classes):
    table = pd.DataFrame({"id": range(30), "label": classes * 15})
    assert read(table)["label"].tolist() == table["label"].tolist()


PANEL = crowd([f"R_{number}" for number in range(12)], 12, items=10)
ANSWERS = wide(PANEL).T


def test_a_surveys_questions_about_its_respondents_are_no_items(read):
    own = {"Do you consent?": "I agree", "What is your gender?": "oak", "Which hand?": ["left", "right"] * 6}
    table = ANSWERS.assign(**own).rename_axis("Response ID").reset_index()
    names = ["ResponseId", *ANSWERS.columns, "p97", "p98", "p99"]
    ids = [json.dumps({"ImportId": f"QID{number}"}) for number in range(len(names))]
    assert triples(read(as_csv(names, table.columns, ids, *table.to_numpy()))) == triples(PANEL)


def test_among_many_classes_an_item_may_have_its_own(read):
    votes = crowd(list("abcdefgh"), 8, [f"class {number}" for number in range(40)], items=12)
    assert triples(read(wide(votes).T.reset_index(names="rater"))) == triples(votes)


def test_a_sentence_about_consent_is_an_item(read):
    table = ANSWERS.rename(columns=lambda item: f"They did not consent to {item}.")
    assert read(table.reset_index(names="rater"))["item"].nunique() == 10


def test_an_anonymous_microsoft_form(read):
    own = {
        "ID": range(12),
        "Start time": "3/1/24",
        "Completion time": "3/1/24",
        "Email": "anonymous",
        "Name": "",
    }
    votes = read(pd.DataFrame(own, ANSWERS.index).join(ANSWERS))
    assert (without_workers(votes), votes["worker"].nunique()) == (without_workers(PANEL), 12)
