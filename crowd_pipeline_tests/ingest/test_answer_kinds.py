"""Pairs, amounts and tags in the forms that files give them."""

import numpy as np
import pandas as pd
import pytest

from crowd_pipeline import InputError, correct_labels, kinds, load_labels, read_annotations, read_gold
from crowd_pipeline.ingest import Reading
from crowd_pipeline.ingest.answer_kinds.choice import KindChoice
from crowd_pipeline.ingest.export import read_questions
from crowd_pipeline.settings import parse_settings
from crowd_pipeline_tests.ingest.support import as_csv
from crowd_pipeline_tests.lakes import command

BEST_FIRST = ["zed", "kit", "amy"]
BATTLES = pd.DataFrame(
    [(a, b, judge) for a in BEST_FIRST for b in BEST_FIRST if a != b for judge in "uvw"],
    columns=["model_a", "model_b", "judge"],
)
A_WINS = BATTLES["model_a"] > BATTLES["model_b"]
SIDE = np.where(A_WINS, "model_a", "model_b")
WINNER, LOSER = (getattr(BATTLES[["model_a", "model_b"]], end)(axis=1) for end in ("max", "min"))
ARENAS = {
    "sides": BATTLES.assign(winner=SIDE),
    "no judge": BATTLES.assign(winner=SIDE).drop(columns="judge"),
    "names": BATTLES.assign(winner=WINNER),
    "label": BATTLES.assign(label=SIDE),
    "prompts": BATTLES.assign(
        winner=SIDE, question_id=np.arange(18) % 2, turn=np.arange(18) // 9, anony=True
    ),
    "ticks": BATTLES.assign(winner_model_a=A_WINS * 1, winner_model_b=~A_WINS * 1, winner_tie=0),
    "other sides": BATTLES.assign(winner=np.where(A_WINS, "A", "B")).rename(
        columns={"model_a": "system1", "model_b": "system2"}
    ),
    "winner and loser": pd.DataFrame({"judge": BATTLES["judge"], "winner": WINNER, "loser": LOSER}),
}


@pytest.mark.parametrize("form", ARENAS)
def test_battles_are_ranked(save, form):
    for votes in (ARENAS[form], read_annotations(save(ARENAS[form].to_csv(index=False)))):
        result = correct_labels(votes)
        assert result.scores["item"].tolist() == BEST_FIRST
        assert (result.labels["label"] == result.labels[["left", "right"]].max(axis=1)).all()
        assert form == "no judge" or set(result.workers["worker"]) == set("uvw")


def test_a_pair_is_counted_once_whichever_side_came_first(lake, save):
    ties = BATTLES.assign(winner=np.where(BATTLES["judge"] == "u", "tie (bothbad)", SIDE))
    assert "3 pairs, 18 votes, 3 workers" in command(lake, "inspect", save(ties.to_csv(index=False)))


def test_gold_may_be_written_as_battles_are(save):
    gold = read_gold(save("model_a,model_b,winner\nzed,amy,model_b\n"))
    labels = correct_labels(ARENAS["sides"], gold=gold).labels
    assert labels.loc[labels["source"] == "gold", "label"].tolist() == ["amy"]


def one_vote_each(labels):
    return pd.DataFrame({"item": range(len(labels)), "worker": "ann", "label": labels})


@pytest.mark.parametrize("form", ["{}%", "{},0 %", "${:,}", "{} €"])
def test_percentages_and_money_are_numbers(lake, save, form):
    amounts = list(range(990, 1020))
    table = one_vote_each([form.format(amount) for amount in amounts])
    command(lake, "run", save(table.to_csv(index=False), "amounts.csv"))
    for result in (load_labels("amounts", lake=lake), correct_labels(table)):
        assert result.summary["kind"] == "number"
        assert sorted(result.labels["majority_label"]) == amounts


def test_a_stray_word_makes_no_classes_of_percentages():
    with pytest.raises(InputError, match="hold 'unsure', but"):
        correct_labels(one_vote_each(["unsure", *(f"{amount}%" for amount in range(30))]))


LISTS = [["Health|Beauty", "toys"], ["Health|Beauty"], ["toys", "a|b"], [], ["toys", "Health|Beauty"]]
RESULTS = [[{"from_name": "q", "type": "choices", "value": {"choices": tags}}] for tags in LISTS]
TAGGED = {
    "rows.json": one_vote_each(LISTS).to_dict("records"),
    "rows.csv": one_vote_each(LISTS).to_csv(index=False),
    "rows.parquet": one_vote_each(LISTS).to_parquet(),
    "studio.json": [
        {"id": item, "data": {}, "annotations": [{"completed_by": 1, "result": result}]}
        for item, result in enumerate(RESULTS)
    ],
    "appen.csv": as_csv(
        ["_unit_id", "_worker_id", "_tainted", "q", "q_gold"],
        *([item, "w", "false", "\n".join(tags), ""] for item, tags in enumerate(LISTS)),
    ),
}


@pytest.mark.parametrize("name", TAGGED)
def test_a_listed_tag_may_hold_a_bar(save, name):
    assert read_annotations(save(TAGGED[name], name))["label"].tolist() == list(map(sorted, LISTS))


@pytest.mark.parametrize(
    ("settings", "good"), [({"kind": "number"}, "4"), ({"levels": ["bad", "fair"]}, "fair"), ({}, "left")]
)
def test_a_wrong_answer_is_refused_by_its_file_and_row(save, settings, good):
    rows = [[item, "w", "x", f"y{item}", label] for item, label in enumerate([good] * 3 + ["dunno", good])]
    path = save(as_csv(["item", "worker", "left", "right", "label"], *rows))
    choice = KindChoice(parse_settings(settings), kind_named=kinds.kind_named)
    with pytest.raises(InputError, match=r"votes\.csv: Row 5: .*'dunno'"):
        read_questions(path, Reading(), None, (), choice)


def test_a_winner_that_is_neither_side_is_named():
    with pytest.raises(InputError, match=r"'gem'.*neither of the pair"):
        correct_labels(BATTLES[:2].assign(winner=["model_a", "gem"]))
