import pytest

from crowd_pipeline_tests.campaign.shop import ITEMS, TRUTH, WRONG, honest, liar, spec, work

AGREED = {f"i{number:02}" for number in range(0, 60, 7)}


def contrary(item, proposed):
    return (honest if item in AGREED else liar)(item, proposed)


@pytest.mark.parametrize("aggregation", ["bayesian", "weighted", "majority", "dawid-skene"])
@pytest.mark.parametrize("question", ["choice", "yes-no"])
@pytest.mark.parametrize("kind", ["filter", "audit"])
def test_an_even_split_between_untested_workers_is_unsure(campaign, kind, question, aggregation):
    settings = spec(kind=kind, question=question, answers=2, aggregation=aggregation)
    job = campaign.launch(campaign.plan(settings)).name
    work(campaign, job, "w1")
    work(campaign, job, "w2", contrary, most=35)  # Being ahead must not make w1 the better worker.
    split = campaign.results(job).query("answers == 2 and item not in @AGREED")
    assert set(split["outcome"]) == {"unsure"}
    assert split["confidence"].max() <= 0.5


def test_golden_tasks_settle_an_even_split(campaign):
    settings = spec(question="choice", answers=2, hidden_share=0.3, pass_mark=0.001)
    job = campaign.launch(campaign.plan(settings)).name
    work(campaign, job, "w1")
    work(campaign, job, "w2", liar)
    found = campaign.results(job)
    assert set(found["answers"]) == {2}
    assert found["label"].tolist() == [TRUTH[item] for item in found["item"]]


@pytest.mark.parametrize(
    ("settings", "short"),
    [
        ({"kind": "audit", "answers": 1}, ITEMS),
        ({"answers": 1}, len(WRONG)),
        ({"answers": 1, "assignment": "sequential", "max_answers": 1}, len(WRONG)),
        ({"answers": 1, "threshold": 0.8}, 0),
        ({"answers": 1, "aggregation": "majority"}, 0),
        ({"kind": "relabel"}, 0),
    ],
)
def test_a_plan_warns_of_the_items_that_will_be_unsure(campaign, settings, short):
    plan = campaign.plan(spec(**settings))
    assert f"{short} items cannot reach the threshold of 0.9" in plan.warning if short else not plan.warning
    work(campaign, job := campaign.launch(plan).name, "w1")
    assert (campaign.results(job)["outcome"] == "unsure").sum() == short
