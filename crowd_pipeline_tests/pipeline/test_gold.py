"""Right gold never does harm, and measures only what it could have been drawn from."""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import pytest

from crowd_pipeline import InputError, Settings, correct_labels, load_labels, pipeline
from crowd_pipeline.pipeline.inputs.stage_inputs import problem_of
from crowd_pipeline.pipeline.methods import METHODS, Run
from crowd_pipeline.pipeline.stages.aggregated_labels import first_probabilities
from crowd_pipeline.pipeline.stages.augmented_sets import slnc_tables
from crowd_pipeline.progress import silent
from crowd_pipeline_tests.crowds import simulate, table
from crowd_pipeline_tests.lakes import command

QUICK = {"epochs": 3, "corrector_epochs": 3}


def picked(crowd, result, how, size, rng):
    labels = result.labels.assign(right=crowd.right(result)).sample(frac=1, random_state=rng)
    rows, sample = {
        "corrections": (labels[~labels["right"]], "chosen"),
        "one class": (labels[crowd.truth[labels["item"]] == 0], "chosen"),
        "least sure": (labels.sort_values("confidence", kind="stable"), "uncertain"),
        "random": (labels, "random"),
    }[how]
    return crowd.gold(rows["item"].to_numpy()[:size], sample)


@pytest.mark.parametrize("method", ["auto", "weighted", "bayesian", "dawid-skene"])
@pytest.mark.parametrize(("votes_each", "classes"), [(1, 2), (1, 4), (2, 3), (3, 2), (5, 2), (5, 4)])
def test_right_gold_never_costs_the_other_items_two_points(method, votes_each, classes):
    rng = np.random.default_rng(votes_each)
    crowd = simulate(rng.uniform(0.55, 0.85, 12), items=1_500, classes=classes, votes_each=votes_each)
    plain = correct_labels(crowd.votes, method=method)
    for how, size in product(["corrections", "one class", "least sure", "random"], [1, 3, 10, 40, 200]):
        gold = picked(crowd, plain, how, size, rng)
        others = ~plain.labels["item"].isin(gold["item"]).to_numpy()
        after = crowd.right(correct_labels(crowd.votes, gold=gold, method=method))
        assert after[others].mean() >= crowd.right(plain)[others].mean() - 0.02, (how, size)


@pytest.mark.parametrize("method", ["auto", "weighted", "bayesian", "dawid-skene", "ebcc"])
@pytest.mark.parametrize("sample", ["chosen", "uncertain"])
def test_three_corrections_change_three_labels(method, sample):
    votes = pd.DataFrame({"item": range(100), "worker": "w", "label": [0, 1] * 50})
    gold = pd.DataFrame({"item": [0, 1, 2], "label": [1, 0, 1], "sample": sample})
    assert correct_labels(votes, gold=gold, method=method).summary["labels_changed"] == 3


@pytest.mark.parametrize("method", ["auto", "slnc", "bayesian"])
def test_a_random_gold_items_row_does_not_depend_on_its_label(method):
    crowd, settings = simulate([0.7] * 3, items=200), Settings(method=method, **QUICK)
    crowd.truth[crowd.truth == 2] = 1
    gold, rows = crowd.gold(np.arange(0, 200, 2), "random"), []
    for label in (0, 2):
        gold.loc[0, "label"] = label
        roots = {
            "raw_crowd_labels": pipeline.raw_crowd_labels(crowd.votes),
            "gold_labels": pipeline.gold_labels(gold),
            "item_features": pipeline.item_features(crowd.features, settings),
        }
        tables = pipeline.run_chain(roots, settings, until="augmented_sets")
        problem = problem_of(tables, settings)
        earlier = partial(first_probabilities, tables, problem), partial(slnc_tables, tables, problem)
        run = Run(problem, *earlier, settings, np.random.default_rng(0), silent)
        rows.append(METHODS[method].decide(run).probabilities.values)
    np.testing.assert_array_equal(rows[0][0], rows[1][0])
    assert method == "slnc" or not np.array_equal(*rows)


def grown(ids):
    """1,000 items on which the crowd is right, and 4,000 later ones, a third of which fool everyone."""
    crowd = simulate([0.97] * 3, items=5_000)
    crowd.truth[1_000::3] = (crowd.truth[1_000::3] + 1) % 3
    votes = crowd.votes.assign(item=ids[crowd.votes["item"]], batch=crowd.votes["item"] >= 1_000)
    truth = pd.DataFrame({"item": ids, "label": crowd.truth})
    return votes, truth, truth.head(1_000).sample(100, random_state=0).assign(sample="random")


@pytest.mark.parametrize("told_by", ["ids", "batch"])
def test_a_sample_measures_only_the_items_that_it_could_have_drawn(told_by):
    votes, truth, gold = grown(
        np.arange(5_000) if told_by == "ids" else np.random.default_rng(1).permutation(5_000)
    )
    votes = votes.drop(columns="batch") if told_by == "ids" else votes
    before = correct_labels(votes, gold=gold)
    assert not before.summary["accuracy_measured"]
    sample = before.review.query("sample == 'random'")[["item", "sample"]]
    assert sample["item"].isin(truth["item"][950:]).all()

    after = correct_labels(votes, gold=pd.concat([gold, sample.merge(truth)]))
    accuracy = len(after.labels.merge(truth)) / 5_000
    assert after.summary["accuracy_low"] < accuracy < after.summary["accuracy_high"]


def test_a_fair_sample_of_many_batches_measures():
    crowd, rng = simulate([0.8] * 3, items=2_000), np.random.default_rng(0)
    votes = crowd.votes.assign(batch=crowd.votes["item"] // 100)
    samples = (crowd.gold(rng.choice(2_000, 60, replace=False), "random") for _ in range(40))
    results = (correct_labels(votes, gold=gold, method="majority") for gold in samples)
    assert sum(result.summary["accuracy_measured"] for result in results) >= 38


def test_an_unsolvable_item_is_flagged_and_claims_no_confidence():
    crowd = simulate([1.0] * 3, items=30)
    result = correct_labels(
        crowd.votes, gold=pd.DataFrame({"item": [4], "label": None, "origin": "unsolvable"})
    )
    row = result.labels.set_index("item").loc[4]
    assert (row["source"], round(row["confidence"], 2)) == ("unsolvable", 0.33)
    assert result.summary["sources"]["unsolvable"] == 1


def test_a_hundred_thousand_votes_on_one_item():
    votes = pd.DataFrame({"item": 0, "worker": range(100_000), "label": np.arange(100_000) % 3 > 0})
    result = correct_labels(votes)
    assert result.labels["label"].tolist() == [True]
    assert len(result.workers) == 100_000


def test_a_result_and_a_typo_are_refused_as_gold():
    votes = table("a w1 dog; b w1 cat")
    with pytest.raises(InputError, match="own estimated labels"):
        correct_labels(votes, gold=correct_labels(votes).labels)
    gold = table("a dgo", ("item", "label"))
    with pytest.raises(InputError, match="Did you mean 'dog'"):
        correct_labels(votes, gold=gold)
    assert correct_labels(votes, gold=gold.astype({"label": "category"})).labels["label"][0] == "dgo"


def test_the_lake_knows_which_items_came_after_the_sample(lake, tmp_path):
    votes, _, gold = grown(np.random.default_rng(1).permutation(5_000))
    gold.to_csv(tmp_path / "gold.csv", index=False)
    for rows, measured in ((~votes.pop("batch"), True), (slice(None), False)):
        votes[rows].to_csv(tmp_path / "votes.csv", index=False)
        command(lake, "run", tmp_path / "votes.csv", "--gold", tmp_path / "gold.csv")
        assert load_labels("votes", lake=lake).summary["accuracy_measured"] == measured


def test_gold_in_percent_is_read_as_the_votes_are():
    votes = pd.DataFrame({"item": np.arange(24) // 2, "worker": ["a", "b"] * 12})
    votes["label"] = [f"{share}%" for share in range(30, 54)]
    labels = correct_labels(votes, gold=pd.DataFrame({"item": [0], "label": ["46%"]})).labels
    assert labels["label"][0] / labels["label"][1] == pytest.approx(46 / 32.5, rel=0.1)
    assert labels["source"][0] == "gold"
