"""Jobs that take up where another left off."""

from crowd_pipeline_tests.campaign.shop import liar, spec, work
from crowd_pipeline_tests.lakes import command


def test_items_that_become_doubtful_later_get_a_job_of_their_own(campaign):
    crowd = campaign.launch(campaign.plan(spec(size=12, answers=1, aggregation="majority"))).name
    to_experts = spec(kind="relabel", after=crowd)
    work(campaign, crowd, "ann", lambda *_: "no", most=5)
    first = campaign.launch(campaign.plan(to_experts))
    assert (first.items, campaign.plan(to_experts).repeats) == (5, first.name)
    work(campaign, crowd, "ann", lambda *_: "no")
    second = campaign.launch(campaign.plan(to_experts))
    assert second.items == 7
    assert campaign.plan(to_experts).repeats == second.name
    sent = [item for job in (first, second) for item in campaign.results(job.name)["item"]]
    assert sorted(sent) == sorted(campaign.results(crowd)["item"])


def test_fewer_doubtful_items_launch_nothing_new(campaign):
    settings = {"size": 6, "answers": 1, "aggregation": "majority", "budget": 1}
    crowd = campaign.launch(campaign.plan(spec(**settings))).name
    work(campaign, crowd, "ann", lambda *_: "no", most=2)
    work(campaign, crowd, "bob", lambda *_: "no", most=2)
    job = campaign.launch(campaign.plan(spec(kind="relabel", after=crowd))).name
    campaign.exclude(crowd, "bob")
    assert campaign.plan(spec(kind="relabel", after=crowd)).repeats == job


def test_an_exclusion_sends_experts_no_item_whose_other_answers_are_clear(campaign):
    crowd = campaign.launch(campaign.plan(spec(size=12, aggregation="majority"))).name
    for worker in ("ann", "bob", "cy"):
        work(campaign, crowd, worker)
    doubtful = campaign.statistics(crowd).outcomes["mislabelled"]
    campaign.exclude(crowd, "cy")
    assert campaign.plan(spec(kind="relabel", after=crowd)).items == doubtful < 12


def test_a_job_without_a_reward_costs_nothing_whatever_its_budget(campaign):
    job = campaign.launch(campaign.plan(spec(size=3, answers=1, reward=0, budget=5)))
    assert (job.budget, len(work(campaign, job.name, "ann", liar))) == (0, 3)


def test_the_commands_raise_a_budget_or_give_the_open_items_to_a_new_job(campaign):
    def run(*words, status=0):
        return command(campaign.lake, "job", *words, status=status)

    job = campaign.launch(campaign.plan(spec(size=4, answers=1))).name
    work(campaign, job, "ann")
    assert "raise-budget" in run("exclude", job, "ann")
    assert "0.20 of 0.30 spent" in run("raise-budget", job, "0.30")
    work(campaign, job, "bob")
    rest = ("launch", "filter", "shop", "--rest-of", job, "--answers", "1", "--yes")
    assert "2 items" in run(*rest)
    assert campaign.open_items("shop-filter-2") == campaign.open_items(job)
    assert campaign.status("shop-filter-2").spec.blocked == ("ann",)
    work(campaign, "shop-filter-2", "cy", most=1)
    assert "launched shop-filter-2 already" in run(*rest)
    work(campaign, "shop-filter-2", "cy")
    assert "no open item" in run(*rest, status=1)


def test_the_commands_start_a_rating_job_and_take_up_open_pairs(campaign, tmp_path):
    def run(*words, status=0):
        return command(campaign.lake, "job", *words, status=status)

    (items := tmp_path / "items.csv").write_text("id,text\n1,It was fine\n2,It was awful\n3,It was great\n")
    run("import", "stars", items, "--answer-kind", "rating", "--classes", "poor,fair,good")
    run("launch", "label", "stars", "--yes")
    assert campaign.status("stars-label-1").options == ("poor", "fair", "good")

    run("import", "duels", items, "--answer-kind", "pair")
    run("launch", "label", "duels", "--answers", "1", "--yes")
    run("stop", "duels-label-1")
    rest = ("launch", "label", "duels", "--rest-of", "duels-label-1", "--answers", "1", "--yes")
    assert "3 pairs" in run(*rest)
    work(campaign, "duels-label-2", "ann", lambda *_: "tie")
    assert "no open item" in run(*rest, status=1)
