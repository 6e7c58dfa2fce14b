from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
from sqlalchemy import event

from crowd_pipeline.campaign import UNSOLVABLE, Campaign
from crowd_pipeline.errors import InputError
from crowd_pipeline.lake import ledger, refresh
from crowd_pipeline.lake.ledger.database import open_ledger
from crowd_pipeline_tests.campaign.shop import GOLD, TRUTH, check_books, honest, liar, spec, work


def launch(campaign, items=None, **settings):
    return campaign.launch(campaign.plan(spec(**settings), items)).name


def gold_of(campaign):
    url = campaign.lake.ledger_url
    return ledger.contributions(url, "shop", ledger.position(url, "shop"))[1].fillna("").set_index("item")


def test_a_link_admits_to_its_job_alone(campaign):
    job, experts = launch(campaign, size=3, blocked=["eve"]), launch(campaign, kind="relabel")
    assert campaign.serving.admit(campaign.status(job).key, "ann") == job
    for key, worker in [("guess", "ann"), (campaign.status(experts).key, "ann")]:
        with pytest.raises(InputError, match="leads to no job"):
            campaign.serving.admit(key, worker)
    for worker in ("eve", "", "a\0", "x" * 201):
        with pytest.raises(InputError):
            campaign.serving.admit(campaign.status(job).key, worker)


def test_a_reload_shows_the_same_question_and_a_double_click_counts_once(campaign):
    job, serving = launch(campaign), campaign.serving
    task = serving.next(job, "ann").task
    assert serving.next(job, "ann").task == task
    assert serving.submit(job, "ann", task.token, "yes") == serving.submit(job, "ann", task.token, "no")
    assert not serving.submit(job, "bob", task.token, "no")[0]
    with pytest.raises(InputError, match="not one of"):
        serving.submit(job, "ann", serving.next(job, "ann").task.token, UNSOLVABLE)
    assert campaign.statistics(job).answers == {"yes": 1}


def test_an_abandoned_item_goes_to_the_next_expert_and_is_labelled_once(campaign, clock):
    job, serving = launch(campaign, kind="relabel", size=3), campaign.serving
    abandoned = serving.next(job, "ann").task
    assert abandoned.item not in work(campaign, job, "bob")
    assert serving.next(job, "bob").may_return
    clock.now += 601
    assert work(campaign, job, "bob") == [abandoned.item]
    assert not serving.submit(job, "ann", abandoned.token, "hat")[0]
    assert check_books(campaign, job).state == "finished"


def test_a_slow_answer_is_taken_if_nobody_needed_its_question(campaign, clock):
    job = launch(campaign)
    task = campaign.serving.next(job, "ann").task
    clock.now += 9000
    assert campaign.serving.submit(job, "ann", task.token, "yes")[0]
    assert campaign.statistics(job).median_seconds == 9000


def test_a_late_answer_counts_while_its_item_wants_one(campaign, clock):
    job, serving = launch(campaign, ["i20", "i21"], answers=2), campaign.serving
    late = {name: serving.next(job, name).task for name in ("ann", "bob")}
    clock.now += 601
    work(campaign, job, "dan")
    assert not serving.submit(job, "bob", late["ann"].token, "yes")[0]
    campaign.exclude(job, "bob")
    assert not serving.submit(job, "bob", late["bob"].token, "yes")[0]

    taken, step = serving.submit(job, "ann", late["ann"].token, "no")
    assert (taken, step.stored, step.answered) == (True, "no", 1)
    assert step.task.item != late["ann"].item
    assert serving.submit(job, "ann", late["ann"].token, "yes")[1].stored == "no"
    assert check_books(campaign, job).answers == 3


def test_a_question_that_was_dealt_again_takes_either_token_once(campaign, clock):
    job, serving = launch(campaign, ["i20"]), campaign.serving
    first = serving.next(job, "ann").task
    clock.now += 601
    serving.next(job, "bob")
    second = serving.next(job, "ann").task
    assert first.token != second.token
    assert [
        serving.submit(job, "ann", *each)[1].stored for each in [(first.token, "no"), (second.token, "yes")]
    ] == ["no", "no"]
    assert check_books(campaign, job).answers == 1


def test_both_items_come_back_after_two_undos_in_a_stopped_job(campaign):
    job, serving = launch(campaign, kind="relabel", size=5), campaign.serving
    tasks = []
    for _ in range(2):
        tasks.append(serving.next(job, "ann").task)
        serving.submit(job, "ann", tasks[-1].token, "hat")
    campaign.stop(job)
    assert [serving.undo(job, "ann", task.token).stored for task in tasks[::-1]] == ["hat", "hat"]
    assert work(campaign, job, "bob") == []
    assert work(campaign, job, "ann") == [task.item for task in tasks]
    assert check_books(campaign, job).answers == 2


def test_an_expert_undoes_a_label_and_marks_the_item_unsolvable(campaign):
    job, serving = launch(campaign, ["i20"], kind="relabel"), campaign.serving
    first = serving.next(job, "ann").task
    serving.submit(job, "ann", first.token, "hat")
    position = ledger.position(campaign.lake.ledger_url, "shop")
    assert serving.undo(job, "bob", first.token).state == "done"
    again = serving.undo(job, "ann", first.token).task
    assert serving.undo(job, "ann", first.token).task == again
    assert (again.item, gold_of(campaign).empty, campaign.status(job).spent) == ("i20", True, 0)

    serving.submit(job, "ann", again.token, UNSOLVABLE, "too blurred")
    assert campaign.results(job)[["outcome", "note"]].to_numpy().tolist() == [["rejected", "too blurred"]]
    assert gold_of(campaign)["origin"].to_dict() == {"i20": "unsolvable"}
    assert check_books(campaign, job).spent == Decimal("0.05")
    assert ledger.contributions(campaign.lake.ledger_url, "shop", position)[1]["label"].tolist() == ["hat"]
    assert "i20" not in refresh(campaign.lake, "shop").table("review_queue").frame("item")["item"].tolist()


def test_the_latest_expert_wins_and_the_conflict_is_reported(campaign):
    work(campaign, launch(campaign, ["i20"], kind="relabel"), "ann", liar)
    work(campaign, launch(campaign, ["i20"], kind="relabel", name="second-look"), "bob")
    assert gold_of(campaign)["label"].to_dict() == {"i20": TRUTH["i20"]}
    assert any("'i20'" in warning for warning in refresh(campaign.lake, "shop").summary["warnings"])


def test_the_review_queue_is_worked_in_its_order_with_its_random_sample(campaign, monkeypatch):
    monkeypatch.setattr("crowd_pipeline.campaign.engine.REVIEW_SIZE", 25)
    queue = refresh(campaign.lake, "shop").table("review_queue").frame("item", "sample")
    seen = []
    for _ in range(2):
        assert campaign.review("shop") == campaign.review("shop")
        seen += work(campaign, campaign.review("shop").name, "ann")
    assert seen == queue["item"].tolist()
    assert gold_of(campaign)["sample"].to_dict() == dict(queue.replace("chosen", "uncertain").to_numpy())
    with pytest.raises(InputError, match="No item of shop is left"):
        campaign.review("shop")


def test_only_those_who_pass_the_qualification_test_work_and_it_is_unpaid(campaign):
    job = launch(campaign, size=5, qualification=4, completion_code="DONE", screened_out_code="OUT")
    assert campaign.serving.next(job, "eve").task.qualifying
    assert set(work(campaign, job, "eve", lambda item, proposed: "yes")) < set(list(TRUTH)[:GOLD])
    assert len(work(campaign, job, "ann")) == 4 + 5
    steps = [campaign.serving.next(job, worker) for worker in ("eve", "ann")]
    assert [(step.state, step.code) for step in steps] == [("failed", "OUT"), ("done", "DONE")]
    assert campaign.workers(job)["owed"].tolist() == [Decimal("0.25"), 0]


def test_a_worker_gets_one_hidden_test_in_each_stretch_until_their_limit(campaign):
    job = launch(campaign, hidden_share=0.25, questions_per_worker=20)
    hidden = [item in list(TRUTH)[:GOLD] for item in work(campaign, job, "ann")]
    assert [sum(hidden[start : start + 4]) for start in range(0, 24, 4)] == [1, 1, 1, 1, 1, 0]


def test_the_sequential_form_stops_as_answers_agree(campaign):
    job = launch(campaign, ["i21", "i22"], assignment="sequential", question="yes-no")
    for worker in "abcde":
        work(
            campaign, job, worker, lambda item, label, w=worker: "no" if (item, w) == ("i22", "a") else "yes"
        )
    results = campaign.results(job).set_index("item").sort_index()
    assert results["answers"].tolist() == [1, 3]
    assert results["confidence"].tolist() == pytest.approx([12 / 13] * 2)


def test_a_named_workers_questions_pass_on_when_they_are_excluded(campaign):
    hires = [{"name": "ann", "price": 1, "quality": 0.95}, {"name": "bob", "price": 2, "quality": 0.95}]
    job = launch(campaign, size=4, assignment="sequential", workers=hires)
    assert work(campaign, job, "bob") == []
    work(campaign, job, "ann", most=1)
    campaign.exclude(job, "ann")
    assert len(work(campaign, job, "bob")) == 4
    assert check_books(campaign, job).spent == 1 + 4 * 2


def crowd_at_once(lake, job):
    campaigns = [Campaign(lake), Campaign(lake)]
    with ThreadPoolExecutor(12) as pool:
        jobs = [
            pool.submit(work, campaigns[n % 2], job, f"w{n}", liar if n % 3 else honest) for n in range(12)
        ]
    return sum(len(each.result()) for each in jobs)


def test_many_people_at_once_keep_the_budget_and_lose_no_answer(campaign):
    job = launch(campaign, rules="[2,2],[9,8],[10,6]", budget="4.4")
    answers = crowd_at_once(campaign.lake, job)
    status = check_books(campaign, job)
    assert (status.answers, status.spent) == (answers, answers * Decimal("0.05"))


def test_serving_reads_through_indexes_alone(campaign):
    job, engine = launch(campaign, hidden_share=0.5), open_ledger(campaign.lake.ledger_url).engine
    statements = {}

    def note(connection, cursor, statement, parameters, context, many):
        statements[statement] = parameters

    event.listen(engine, "before_cursor_execute", note)
    work(campaign, job, "ann", most=4)
    event.remove(engine, "before_cursor_execute", note)
    with engine.connect() as connection:
        selects = (pair for pair in statements.items() if pair[0].startswith("SELECT"))
        steps = {
            row[3]
            for sql, values in selects
            for row in connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {sql}", values)
        }
    assert any("INDEX queue" in step for step in steps)
    assert not [step for step in steps if step.startswith("SCAN") or step.endswith("(job_id=?)")]
