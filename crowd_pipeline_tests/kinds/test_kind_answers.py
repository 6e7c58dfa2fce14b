"""How each kind is recognised, and how its answers are read."""

import numpy as np
import pandas as pd
import pytest

from crowd_pipeline.errors import InputError
from crowd_pipeline.kinds import KINDS, kind_named, recognise
from crowd_pipeline_tests.kinds import simulated_answers as simulated


def table(labels, **columns):
    return pd.DataFrame({"item": range(len(labels)), "label": pd.Series(labels, dtype=object), **columns})


def crowd(answer):
    """300 items with true values from 0 to 39, and four answers each."""
    rng = np.random.default_rng(0)
    item = np.repeat(np.arange(300), 4)
    return pd.DataFrame({"item": item, "label": answer(rng.integers(40, size=300)[item], rng)})


def slip(true, wrong, rng):
    return np.where(rng.random(len(true)) < 0.25, wrong, true)


@pytest.mark.parametrize(
    ("votes", "kind", "hint"),
    [
        (simulated.numbers()[0], "number", None),
        (simulated.pairs()[0], "pair", None),
        (simulated.texts()[0], "text", None),
        (simulated.ratings()[0], "class", "--kind rating"),
        (simulated.tags()[0], "class", "--kind tags"),
        (table([["a"], []]), "tags", None),
        (table(["['a', 'b']", "[]"]), "tags", None),
        (table(["cat", "dog"]), "class", None),
        (table(["same", "different"], left="x", right="y"), "class", "--kind pair"),
        (
            crowd(lambda true, rng: slip(true, true + rng.choice([-1, 1], len(true)), rng)),
            "class",
            "--kind number",
        ),
        (crowd(lambda true, rng: true + rng.integers(-2, 3, len(true))), "number", None),
        (crowd(lambda true, rng: slip(true, rng.integers(40, size=len(true)), rng)), "class", None),
        (
            crowd(lambda t, rng: slip(t, t // 5 * 5 + rng.integers(5, size=len(t)), rng)),
            "class",
            "--kind number",
        ),
    ],
)
def test_recognition(votes, kind, hint):
    found = recognise(votes)
    assert found.kind == kind
    assert found.hint is None if hint is None else hint in found.hint


@pytest.mark.parametrize(
    ("name", "levels", "given", "read"),
    [
        ("number", (), [" 2.50", 3.0, "1e3", None, ""], ["2.5", "3", "1000"]),
        ("rating", (), ["4.0", " 5"], ["4", "5"]),
        ("rating", ("Bad", "So so"), ["bad", " so  so"], ["Bad", "So so"]),
        ("tags", (), ["b | a", ["b", "a"], '["a"]', None, ["x|y"]], ["a|b", "a|b", "a", "", '["x|y"]']),
        ("pair", (), ["Left", "right", 7, "TIE"], ["7", "b", "7", "tie"]),
        ("text", (), [" a|b ", " "], ["a|b"]),
    ],
)
def test_answers_become_canonical_text(name, levels, given, read):
    assert kind_named(name, levels).tidy_votes(table(given, left=7, right="b"))["label"].tolist() == read


@pytest.mark.parametrize(
    ("name", "levels", "votes", "message"),
    [
        ("number", (), table(["1,200", "inf"]), "'1,200', 'inf'.*without units"),
        ("rating", (), table(["good"]), "give `levels`"),
        ("rating", ("bad", "good"), table(["fine"]), "'fine'.*lack"),
        ("pair", (), table(["c"], left="a", right="b"), "neither of the pair"),
        ("pair", (), table(["a"], left="a", right="a"), "with itself"),
        ("pair", (), table(["right"], left="a", right=None), "no right"),
        ("tags", (), table([[{"a": 1}]]), "flat list"),
        ("text", (), table([None]), "no votes"),
    ],
)
def test_bad_answers_are_named(name, levels, votes, message):
    with pytest.raises(InputError, match=message):
        kind_named(name, levels).tidy_votes(votes)


@pytest.mark.parametrize("name", simulated.CROWDS)
def test_tidy_votes_are_read_back_unchanged(name):
    kind = kind_named(name)
    tidy = kind.tidy_votes(simulated.CROWDS[name](items=50)[0])
    pd.testing.assert_frame_equal(kind.tidy_votes(tidy), tidy)


def test_a_row_for_each_tick_is_one_answer_and_a_later_answer_replaces_it():
    votes = pd.DataFrame({"item": 1, "worker": "w", "label": ["old", "b", "a"], "time": [1, 2, 2]})
    assert kind_named("tags").tidy_votes(votes)[["label", "weight"]].to_numpy().tolist() == [["a|b", 1]]


def test_gold_for_one_tag_leaves_the_others_to_the_votes():
    kind = kind_named("tags")
    gold = kind.tidy_gold(pd.DataFrame({"item": [0], "tag": "a", "value": 0}))
    assert kind.fit(kind.tidy_votes(table(["a|b", "a"])), gold).labels["label"].tolist() == ["b", "a"]


def test_small_moves_and_punctuation_are_no_change():
    after = pd.DataFrame({"label": ["5.1", "9"], "low": [4.0, 8.0], "high": [6.0, 10.0]})
    assert kind_named("number").changed(table(["5", "5"]), after).tolist() == [False, True]
    changed = kind_named("text").changed(table(["hi there", "-5"]), table(["Hi, there!", "5"]))
    assert changed.tolist() == [False, True]


def test_every_kind_with_a_model_of_its_own_has_a_simulated_crowd():
    assert set(simulated.CROWDS) == {name for name, kind in KINDS.items() if not kind.is_staged}
