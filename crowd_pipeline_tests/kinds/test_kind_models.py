"""What each kind's model must find, on simulated crowds and on the smallest tables."""

import json

import numpy as np
import pandas as pd
import pytest

from crowd_pipeline.features import encode_features
from crowd_pipeline.kinds import kind_named
from crowd_pipeline.kinds.models.worker_bias import _without_what_is_shared
from crowd_pipeline.settings import Settings
from crowd_pipeline_tests.kinds import simulated_answers as simulated

every_kind = pytest.mark.parametrize("name", simulated.CROWDS)


def fit(name, votes, gold=None, features=None):
    kind = kind_named(name)
    return kind.fit(kind.tidy_votes(votes), kind.tidy_gold(gold), features)


def scores(name, votes, truth, **more):
    found = fit(name, votes, **more)
    return kind_named(name).score(found.labels, truth, **found.tables)


def test_the_models_beat_their_plain_rules():
    for name, figure in [("number", "rmse"), ("rating", "mean_error"), ("text", "word_error_rate")]:
        found = scores(name, *simulated.CROWDS[name]())
        assert found[figure] < 0.75 * found[f"majority_{figure}"], name
    found = scores("tags", *simulated.tags())
    assert found["f1"] > found["majority_f1"] + 0.1
    assert scores("pair", *simulated.pairs())["spearman"] > 0.95


@every_kind
def test_tables_have_their_declared_columns_and_spammers_alone_are_flagged(name):
    kind, found = kind_named(name), fit(name, simulated.CROWDS[name](items=1_000)[0])
    common = ["label", "confidence", "source", "majority_label", "votes"]
    own = {"number": ["low", "high"], "rating": ["score"]}.get(name, [])
    assert list(found.labels) == [*kind.key, *common, *own]
    assert list(found.workers) == ["worker", "votes", "skill", *kind.worker_columns, "flag", "reason"]
    flagged = set(found.workers.dropna(subset="flag")["worker"])
    assert flagged
    assert flagged <= {"0", "10", "20"}


@every_kind
def test_neither_row_order_nor_workers_names_matter(name):
    votes = simulated.CROWDS[name](items=100)[0]
    other = votes.assign(worker=99 - votes["worker"]).sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(fit(name, votes).labels, fit(name, other).labels)


@every_kind
@pytest.mark.parametrize("case", ["one vote", "one vote each", "unanimous", "no workers", "gold alone"])
@pytest.mark.filterwarnings("error")
def test_undisputed_answers_are_kept(name, case):
    kind = kind_named(name)
    votes = simulated.CROWDS[name](items=60, each=1, **({"peculiar": 1} if name == "pair" else {}))[0]
    votes = votes.head(1) if case == "one vote" else votes
    expected, gold = kind.tidy_gold(votes)["label"], None
    if case == "unanimous":
        votes = pd.concat([votes.assign(worker=worker) for worker in "abc"])
    elif case == "no workers":
        votes = votes.drop(columns="worker")
    elif case == "gold alone":
        votes, gold = votes.head(50), votes.tail(10)
    found = fit(name, votes, gold)
    assert found.labels["label"].tolist() == expected.tolist()
    assert found.labels["confidence"].between(0, 1).all()
    json.dumps(found.summary, allow_nan=False)


@every_kind
@pytest.mark.filterwarnings("error")
def test_a_crowd_with_one_answer_for_everything(name):
    label = {"tags": "", "pair": "tie"}.get(name, "3")
    rows = [(item, worker, "a", "b", label) for item in range(40) for worker in "xyz"]
    found = fit(name, pd.DataFrame(rows, columns=["item", "worker", "left", "right", "label"]))
    assert set(found.labels["label"]) == {label}
    assert found.workers["flag"].isna().all()
    assert found.labels["confidence"].min() > 0.5


@every_kind
def test_gold_is_kept_against_the_votes(name):
    votes = simulated.CROWDS[name](items=60)[0]
    label = {"tags": "new", "pair": "tie"}.get(name, "7")
    gold = fit(name, votes).labels.head(3).assign(label=label)
    found = fit(name, votes, gold).labels.head(3)
    assert found[["label", "confidence", "source"]].to_numpy().tolist() == [[label, 1, "gold"]] * 3


def test_a_random_sample_of_gold_removes_an_error_that_all_workers_share():
    votes, truth = simulated.numbers()
    votes, gold = votes.assign(label=votes["label"] + 20), truth.head(60).assign(sample="random")
    found = scores("number", votes, truth.tail(240), gold=gold)
    assert found["rmse"] < 4
    assert 0.8 < found["coverage"] < 0.98
    assert scores("number", votes, truth.tail(240), gold=gold.assign(sample="chosen"))["rmse"] > 10

    votes, truth = simulated.ratings()
    votes, gold = votes.assign(label=votes["label"] + 1), truth.head(100).assign(sample="random")
    assert scores("rating", votes, truth.tail(300), gold=gold)["mean_error"] < 0.4

    votes, truth = simulated.tags()
    truth = truth.assign(label=truth["label"] + "|overlooked")
    found = fit("tags", votes, truth.head(100).assign(sample="random"))
    assert found.labels["label"].str.contains("overlooked").mean() > 0.9


@pytest.mark.parametrize(("name", "figure", "sign"), [("rating", "mean_error", -1), ("tags", "f1", 1)])
def test_features_help_and_label_items_without_votes(name, figure, sign):
    votes, truth = simulated.CROWDS[name](items=600, each=3)
    signal = truth["label"].astype(str).str.get_dummies()
    table = signal + np.random.default_rng(0).normal(0, 0.3, signal.shape)
    table = table.add_prefix("x").assign(item=truth["item"])
    features = encode_features(table, Settings()).encoder.transform(table)
    votes, voted, unvoted = votes[votes["item"] < 500], truth.head(500), truth.tail(100)
    gain = scores(name, votes, voted, features=features)[figure] - scores(name, votes, voted)[figure]
    assert sign * gain > 0.04
    assert scores(name, votes, unvoted, features=features)["accuracy"] > 0.4


def test_workers_habits_are_measured():
    for name, habit in [("number", "harshness"), ("rating", "harshness"), ("pair", "side_bias")]:
        workers = fit(name, simulated.CROWDS[name]()[0]).workers.set_index("worker")
        assert workers[habit].idxmax() == "1", name
    missed = fit("tags", simulated.tags()[0]).workers.set_index("worker")["missed_ticks"]
    assert missed["1"] == pytest.approx(0.8, abs=0.08)


def test_numbers_fall_back_to_the_mean_and_resist_outliers():
    votes = simulated.numbers(items=4)[0]
    assert fit("number", votes).summary["method"] in ("mean", "median")
    votes, truth = simulated.numbers(outliers=0.05)
    assert fit("number", votes).summary["plain_rule"] == "median"
    assert scores("number", votes, truth)["rmse"] < 15


def panel(answers):
    """Votes from an array of items x workers."""
    rows = [(item, worker, answer) for (item, worker), answer in np.ndenumerate(answers)]
    return pd.DataFrame(rows, columns=["item", "worker", "label"])


def truth_of(values):
    return pd.DataFrame({"item": range(len(values)), "label": values})


@pytest.mark.parametrize("seed", range(5))
def test_ratings_are_not_stretched_over_levels_that_no_item_has(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(2, 5, 150)
    found = scores("rating", panel(truth[:, None] + rng.integers(-1, 2, (150, 4))), truth_of(truth))
    assert found["mean_error"] < 1.1 * found["majority_mean_error"]


def test_numbers_whose_errors_are_in_proportion_are_fitted_in_logarithms():
    rng = np.random.default_rng(0)
    truth = 100 * rng.lognormal(0, 1.3, 600)
    answers = truth[:, None] * rng.lognormal(0, 0.2, (600, 5))
    found = fit("number", panel(answers), gold=truth_of([123.456]))
    labels = found.labels.astype({"item": int, "label": float, "majority_label": float}).sort_values("item")
    assert found.summary["method"] == "mean, in logarithms"
    assert labels["label"].iloc[0] == 123.456
    assert labels["majority_label"].to_numpy() == pytest.approx(answers.mean(axis=1))
    inside = ((labels["low"] <= truth) & (truth <= labels["high"])).to_numpy()
    assert [inside[truth < 30].mean(), inside[truth > 300].mean()] == pytest.approx([0.9, 0.9], abs=0.07)


def test_a_worker_who_ignores_the_values_still_does_once_the_shared_stretch_is_out():
    bias, stretch = _without_what_is_shared(
        np.ones(3), np.array([0.7, 0.7, -1]), np.full(3, 50.0), np.ones(3), np.ones(3)
    )
    assert stretch == pytest.approx([0, 0, -1], abs=0.001)
    assert bias == pytest.approx([0, 0, 1], abs=0.001)


def test_two_careful_workers_and_one_who_repeats_a_number_beat_the_median():
    rng = np.random.default_rng(0)
    truth = rng.uniform(-50, 50, 500)
    answers = np.column_stack([truth[:, None] + rng.normal(0, 6, (500, 2)), np.zeros(500)])
    median = np.sqrt(np.mean((np.median(answers, axis=1) - truth) ** 2))
    assert scores("number", panel(answers), truth_of(truth))["rmse"] < median


def test_a_worker_who_repeats_a_price_does_not_halve_the_dear_ones():
    rng = np.random.default_rng(0)
    truth = 900 * np.exp(rng.normal(0, 1, 500))
    careful = truth[:, None] * np.exp(rng.normal(0, 0.15, (500, 2)))
    found = fit("number", panel(np.column_stack([careful, np.full(500, 900)]))).labels
    alone = fit("number", panel(careful)).labels
    assert found["label"].astype(float).tolist() == pytest.approx(alone["label"].astype(float), rel=0.02)


def test_of_two_answers_one_with_a_zero_too_many_is_not_averaged_in():
    rng = np.random.default_rng(0)
    truth = rng.uniform(40, 60, 300)
    answers = truth[:, None] + rng.normal(0, 1, (300, 2))
    answers[:5, 0] *= 10
    answers[5:10, 1] /= 10
    assert scores("number", panel(answers), truth_of(truth))["rmse"] < 1


def test_a_worker_who_repeats_a_large_number_does_not_shift_the_others():
    rng = np.random.default_rng(0)
    truth = rng.uniform(20, 60, 300)
    answers = np.column_stack([truth[:, None] + rng.normal(0, 3, (300, 4)), np.full(300, 65)])
    assert scores("number", panel(answers), truth_of(truth))["rmse"] < 1.8


@pytest.mark.parametrize("junk", [0, 50])
def test_a_spammer_does_not_shrink_the_numbers(junk):
    rng = np.random.default_rng(0)
    truth = rng.uniform(-50, 50, 500)
    careful = truth[:, None] + rng.normal(0, 3, (500, 5))
    answers = np.column_stack([careful, rng.uniform(-junk, junk, 500)])
    labels = fit("number", panel(answers)).labels.astype({"item": int, "label": float}).sort_values("item")
    assert np.polyfit(truth, labels["label"], 1)[0] == pytest.approx(1, abs=0.04)


def test_one_wild_answer_does_not_drag_a_giant_among_the_numbers_inward():
    rng = np.random.default_rng(0)
    truth = np.append(300.0, rng.normal(0, 10, 999))
    answers = truth[:, None] + [-5, 0, 5] + rng.standard_t(2, (1_000, 3))
    answers[0] = [305, 290, 1]
    assert float(fit("number", panel(answers)).labels["label"].iloc[0]) == pytest.approx(300, abs=15)


def test_numbers_that_most_workers_get_exactly_right_are_not_averaged_with_the_rest():
    rng = np.random.default_rng(0)
    truth = rng.integers(100, 900, 300)
    answers = truth[:, None] + np.rint(rng.normal(0, 30, (300, 7))) * (rng.random((300, 7)) < 0.2)
    found = fit("number", panel(answers))
    assert found.summary["plain_rule"] == "median"
    assert kind_named("number").score(found.labels, truth_of(truth))["mean_error"] < 0.5


@pytest.mark.parametrize("seed", range(3))
def test_a_pile_of_top_ratings_does_not_push_the_labels_down(seed):
    rng = np.random.default_rng(seed)
    truth = rng.choice(7, 1_000, p=[0.15, 0.02, 0.02, 0.04, 0.08, 0.2, 0.49]) + 1
    seen = truth[:, None] + rng.normal(0, 1.1, (1_000, 4))
    answers = np.where(rng.random(seen.shape) < 0.1, np.where(seen > 4, 7, 1), np.rint(seen).clip(1, 7))
    labels = fit("rating", panel(answers)).labels
    assert labels["label"].astype(float).mean() == pytest.approx(truth.mean(), abs=0.06)


def test_a_rater_who_always_gives_the_top_level_is_ignored():
    rng = np.random.default_rng(0)
    truth = rng.integers(1, 6, 400)
    answers = np.rint(truth[:, None] + rng.normal(0, 0.8, (400, 3))).clip(1, 5)
    alone, beside = (
        scores("rating", panel(each), truth_of(truth))["mean_error"]
        for each in (answers, np.column_stack([answers, np.full(400, 5)]))
    )
    assert beside < 1.05 * alone


def test_a_rare_tag_that_is_ticked_by_mistake_for_another_is_not_spread():
    rng = np.random.default_rng(0)
    truth = rng.random((300, 6)) < [0.3, 0.01, 0.2, 0.2, 0.2, 0.2]
    ticks = truth[:, None] ^ (rng.random((300, 5, 6)) < 0.04)
    ticks[..., 1] |= truth[:, None, 0] & (rng.random((300, 5)) < 0.25)
    answers = np.array([["|".join(np.array(list("abcdef"))[own]) for own in item] for item in ticks])
    assert fit("tags", panel(answers)).labels["label"].str.contains("b").mean() < 0.07


def test_intervals_hold():
    numbers = [scores("number", *simulated.numbers(seed=seed))["coverage"] for seed in range(5)]
    assert 0.85 < np.mean(numbers) < 0.95
    held = []
    for seed in range(5):
        votes, truth = simulated.pairs(seed=seed)
        ranking = fit("pair", votes).tables["scores"].astype({"item": int}).sort_values("item")
        held.append(truth["score"].between(ranking["low"].to_numpy(), ranking["high"].to_numpy()).mean())
    assert 0.85 < np.mean(held) < 0.97


def test_a_pair_is_judged_within_its_item_and_ties_count():
    winners = ["a"] * 20 + ["b", "tie"]
    rows = [(item, worker, "a", "b", winner) for item, winner in enumerate(winners) for worker in "xy"]
    found = fit("pair", pd.DataFrame(rows, columns=["item", "worker", "left", "right", "label"]))
    assert found.labels.set_index("item")["label"][["0", "20", "21"]].tolist() == ["a", "b", "tie"]
    assert found.tables["scores"][["item", "rank"]].to_numpy().tolist() == [["a", 1], ["b", 2]]


@pytest.mark.parametrize(
    ("answers", "consensus"),
    [
        (
            ["The cat sat in the mat.", "The bat sat on the mat.", "The cat sat on a mat."],
            "The cat sat on the mat.",
        ),
        (["to Wopse", "to Wopes", "to Opes", "to Wopest"], "to Wopes"),
        (["send it on Monday", "send it"], "send it on Monday"),
        (["今天天气很号", "今天田气很好", "金天天气很好"], "今天天气很好"),
    ],
)
def test_text_is_put_together_from_faulty_answers(answers, consensus):
    votes = pd.DataFrame({"item": 1, "worker": range(len(answers)), "label": answers})
    assert fit("text", votes).labels["label"].tolist() == [consensus]


def test_a_careless_transcriber_is_found_with_two_answers_an_item():
    found = scores("text", *simulated.texts(items=300, each=2))
    assert found["word_error_rate"] < 0.65 * found["majority_word_error_rate"]


def test_a_tie_in_the_gold_makes_no_other_where_workers_had_to_choose():
    sides = np.random.default_rng(1).choice(["left", "right"], (6, 3))
    rows = [(f"a{pair}", f"b{pair}", worker, side) for (pair, worker), side in np.ndenumerate(sides)]
    votes = pd.DataFrame(rows, columns=["left", "right", "worker", "label"])
    labels = fit("pair", votes, gold=pd.DataFrame({"left": ["a0"], "right": "b0", "label": "tie"})).labels
    assert labels.loc[labels["label"] == "tie", "left"].tolist() == ["a0"]


def test_agreement_is_krippendorffs_alpha():
    # Krippendorff's own example: four observers, twelve units, and some gaps.
    coders = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    rows = [(unit, coder, mark) for coder, marks in enumerate(coders) for unit, mark in enumerate(marks)]
    votes = pd.DataFrame(rows, columns=["item", "worker", "label"]).query("label != '.'")
    for name, expected in [("tags", 0.743), ("rating", 0.815), ("number", 0.849)]:
        assert fit(name, votes).summary["agreement"] == pytest.approx(expected, abs=0.003), name


def amounts(shift=0):
    """Whole answers from 0 up, which all lie `shift` above the truth."""
    rng, truth = np.random.default_rng(0), pd.DataFrame({"item": range(200), "label": np.arange(200) % 50})
    votes = truth.merge(pd.DataFrame({"worker": list("abc")}), how="cross")
    return votes.assign(label=(votes["label"] + shift + rng.integers(-6, 7, 600)).clip(lower=0)), truth


def test_amounts_have_few_digits_and_no_negative_interval():
    number = kind_named("number")
    found = number.fit(number.tidy_votes(amounts()[0]))
    assert found.labels["low"].min() == 0
    assert found.labels[["label", "majority_label"]].map(len).max(axis=None) == len("12.33")
    assert "all share is not covered" in found.summary["interval_basis"]


def test_gold_that_is_no_random_sample_widens_the_intervals_and_never_narrows_them():
    number, (votes, truth) = kind_named("number"), amounts(shift=8)
    tidy = number.tidy_votes(votes)
    blind = number.fit(tidy).labels
    taught = number.fit(tidy, number.tidy_gold(truth[:30])).labels
    assert (
        number.score(blind, truth[30:])["coverage"]
        < 0.3
        < 0.75
        < number.score(taught, truth[30:])["coverage"]
    )
    easy = number.fit(tidy, number.tidy_gold(blind[["item", "label"]][:30])).labels
    assert (easy["high"] - easy["low"])[30:].mean() > 0.8 * (blind["high"] - blind["low"])[30:].mean()
