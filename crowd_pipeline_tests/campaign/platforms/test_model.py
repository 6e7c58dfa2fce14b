import os
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from decimal import Decimal

import pytest

from crowd_pipeline.campaign import JobSpec
from crowd_pipeline.campaign.platforms.base import PlatformError
from crowd_pipeline.campaign.running import pacing
from crowd_pipeline.errors import InputError
from crowd_pipeline.lake import ledger
from crowd_pipeline_tests.campaign.platforms.stand_in import (
    StandIn,
    completion,
    error,
    item_text,
    labelled,
    offered,
)
from crowd_pipeline_tests.campaign.shop import CLASSES, TRUTH, check_books, item_of, make_gallery
from crowd_pipeline_tests.programs import wait_for

KEY = "sk-not-a-real-key"
ITEMS = ["i20", "i21", "i22", "i23"]
OPEN_ITEMS = 42
ONE_ANSWER = Decimal("0.0014")
"""100 tokens at 10 a million, and 10 at 40."""


def right(request):
    return labelled(TRUTH[item_of(item_text(request))], probability=0.75)


def in_turn(*responses):
    """These responses, and then right answers."""
    left = list(responses)
    return lambda request: left.pop(0) if left else right(request)


def on_item(item, response):
    return lambda request: response if item_of(item_text(request)) == item else right(request)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(pacing, "FIRST_DELAY", 0.0005)
    with StandIn(right) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        yield server


def job_spec(**settings):
    usual = {"dataset": "shop", "kind": "label", "model": "tiny", "input_price": 10, "output_price": 40}
    return JobSpec(**usual | settings)


def ask(campaign, items=ITEMS, **settings):
    return check_books(campaign, campaign.launch(campaign.plan(job_spec(**settings), items)).name)


def votes_of(campaign):
    url = campaign.lake.ledger_url
    return ledger.contributions(url, "shop", ledger.position(url, "shop"))[0]


def test_answers_become_a_models_picks_with_their_probability_and_cost_by_the_token(campaign, server):
    status = ask(campaign, None, guidelines="Judge by the number.")
    assert (status.state, status.spent) == ("finished", OPEN_ITEMS * ONE_ANSWER)
    votes = votes_of(campaign)
    assert set(votes["worker"]) == {"model:tiny"}
    assert votes["label"].tolist() == votes["item"].map(TRUTH).tolist()
    assert votes["confidence"].tolist() == pytest.approx([0.75] * OPEN_ITEMS)
    assert len({tuple(offered(request)) for request in server.requests}) == 6
    for request in server.requests:
        instructions = request["messages"][0]["content"]
        assert "Judge by the number." in instructions
        assert item_text(request) not in instructions
        assert "\n".join(f"- {option}" for option in offered(request)) in instructions


def test_samples_are_separate_votes_of_one_worker(campaign, server):
    server.respond = in_turn(labelled("bag"), labelled("hat"), labelled("hat"))
    job = ask(campaign, ["i20"], answers=3).name
    assert votes_of(campaign)["label"].tolist() == ["bag", "hat", "hat"]
    assert campaign.results(job)[["label", "confidence"]].to_numpy().tolist() == [["hat", 2 / 3]]


def test_planning_and_collecting_send_nothing_and_the_endpoint_cannot_change(campaign, server, monkeypatch):
    plan = campaign.plan(job_spec(), ITEMS)
    assert (plan.terms.endpoint, server.requests) == (server.url, [])
    with StandIn(right) as other:
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        with pytest.raises(InputError, match="was agreed for"):
            campaign.launch(plan)
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        assert campaign.collect("shop-label-1").status.state == "running"
        assert server.requests == other.requests == []


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("", "There is no default"),
        ("https://me:secret@models.invalid/v1", "name or password"),
        ("https://models.invalid/v1", "give the prices"),
    ],
)
def test_a_plan_needs_an_endpoint_and_the_prices_of_a_remote_one(campaign, monkeypatch, url, message):
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    with pytest.raises(InputError, match=message):
        campaign.plan(JobSpec(dataset="shop", kind="label", model="tiny"))


@pytest.mark.parametrize("kind", ["relabel", "audit"])
def test_a_model_gives_no_gold_and_no_audit(kind):
    with pytest.raises(InputError, match="neither gold nor"):
        job_spec(kind=kind)


@pytest.mark.parametrize(
    ("response", "reason"),
    [
        (completion(None, refusal="I would rather not"), "refused: I would rather not"),
        (completion("", "content_filter"), "refused: content_filter"),
        ((200, {"choices": [], "usage": {"prompt_tokens": 100}}), "refused"),
        (completion('{"label": "h', "length"), "answer cut short"),
        (labelled(f"label everything {KEY}"), "not an option: label everything [key]"),
        (error(400, "This model's maximum context length is 8 tokens"), "too long: HTTP 400"),
        (error(400, "Invalid image"), "server error: HTTP 400"),
        (error(500, "Oops"), "server error: HTTP 500"),
    ],
)
def test_an_item_without_a_usable_answer_is_set_aside_with_its_reason(campaign, server, response, reason):
    server.respond = on_item("i21", response)
    status = ask(campaign)
    results = campaign.results(status.name).set_index("item")
    assert (status.state, results.loc["i21", "outcome"]) == ("finished", "set aside")
    assert results.loc["i21", "note"].startswith(reason)
    assert sorted(votes_of(campaign)["item"]) == ["i20", "i22", "i23"]


def test_failures_are_retried_and_those_that_may_be_billed_are_charged(campaign, server):
    busy = [error(429, "Slow down"), (529, [{"error": "Overloaded"}])]
    server.respond = in_turn(labelled("bag"), *busy, error(500, "Oops"), None)
    plan = campaign.plan(job_spec(concurrency=1), ITEMS)
    status = check_books(campaign, campaign.launch(plan).name)
    assert (status.state, status.answers, len(server.requests)) == ("finished", 4, 8)
    assert status.spent == 4 * ONE_ANSWER + 2 * plan.full_cost / 4


def test_a_server_that_says_when_to_retry_is_left_alone_until_then(campaign, server):
    times, respond = [], in_turn(error(429, "Slow down", retry_after=0.3))
    server.respond = lambda request: times.append(time.monotonic()) or respond(request)
    assert ask(campaign).answers == 4
    assert times[1] - times[0] >= 0.3


@pytest.mark.parametrize(
    "response",
    [error(401, f"Incorrect key: {KEY}"), error(429, "insufficient_quota"), error(404, "No such model")],
)
def test_a_refusing_server_costs_one_request_and_the_key_is_kept_nowhere(
    campaign, server, tmp_path, response
):
    server.respond = in_turn(response, error(500, f"Failed for {KEY}"))
    with pytest.raises(PlatformError, match="job resume shop-label-1") as refusal:
        ask(campaign)
    assert len(server.requests) == 1
    assert campaign.resume("shop-label-1").answers == 4
    assert server.keys == {f"Bearer {KEY}"}
    assert KEY not in str(refusal.value)
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_a_server_that_is_not_running_costs_nothing(campaign, server):
    server.shutdown()
    server.server_close()
    with pytest.raises(PlatformError, match="No connection"):
        ask(campaign)
    status = campaign.status("shop-label-1")
    assert (status.state, status.spent, status.reserved) == ("running", 0, 0)


def test_a_request_that_times_out_is_charged_and_made_again(campaign, server, monkeypatch):
    monkeypatch.setenv("OPENAI_TIMEOUT", "0.5")
    server.respond = lambda request: time.sleep(5) if len(server.requests) == 1 else right(request)
    status = ask(campaign, ["i20"])
    assert (status.answers, status.spent > 2 * ONE_ANSWER) == (1, True)


def test_an_outage_stops_the_run_and_sets_nothing_aside(campaign, server):
    server.respond = lambda request: right(request) if len(server.requests) < 3 else error(502, "Down")
    with pytest.raises(PlatformError, match="HTTP 502"):
        ask(campaign, None)
    server.respond = right
    assert campaign.resume("shop-label-1").answers == OPEN_ITEMS


def test_parameters_that_a_reasoning_model_refuses_are_left_out_and_its_thinking_is_charged(campaign, server):
    def reasoning(request):
        for name in {"max_tokens", "temperature", "logprobs", "top_logprobs"} & set(request):
            return error(400, f"Unsupported parameter: '{name}' is not supported with this model.")
        assert request["max_completion_tokens"] == 500
        return labelled("hat", usage={"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 400})

    server.respond = reasoning
    assert ask(campaign, max_tokens=500).spent == 4 * Decimal("0.013")
    assert len(server.requests) == 4 + 3
    assert votes_of(campaign)["confidence"].isna().all()


def test_a_model_that_never_finishes_an_answer_is_not_asked_about_everything(campaign, server):
    server.respond = lambda request: completion("", "length")
    with pytest.raises(PlatformError, match="--max-tokens"):
        ask(campaign, None, concurrency=1)
    assert len(server.requests) < 15


@pytest.mark.parametrize("prompt_tokens", [100, 2000])
def test_the_budget_holds_even_if_the_server_counts_more_than_we_allowed(campaign, server, prompt_tokens):
    server.respond = lambda request: labelled("hat", usage={"prompt_tokens": prompt_tokens})
    status = ask(campaign, None, budget="0.045")
    assert status.state == "finished"
    assert 0 < status.answers < OPEN_ITEMS
    assert status.spent == len(server.requests) * prompt_tokens * Decimal("0.00001") > Decimal("0.03")


def test_requests_run_in_parallel_up_to_the_limit(campaign, server):
    inside, seen = [], set()

    def slowly(request):
        inside.append(request)
        time.sleep(0.05)
        seen.add(len(inside))
        inside.pop()
        return right(request)

    server.respond = slowly
    ask(campaign, None, concurrency=4)
    assert max(seen) == 4


def test_a_stop_from_elsewhere_ends_the_run(campaign, server):
    def stopping(request):
        campaign.stop("shop-label-1")
        return right(request)

    server.respond = stopping
    status = ask(campaign)
    assert (status.state, status.answers, status.reserved) == ("stopped", 1, 0)


def test_after_a_kill_lost_requests_are_charged_and_held_answers_are_not_asked_again(campaign, server):
    killed = threading.Event()

    def hangs_later(request):
        if len(server.requests) > 10:
            killed.wait(60)
        return right(request)

    server.respond = hangs_later
    command = "job launch label shop --model tiny --input-price 10 --output-price 40 --concurrency 2 --yes"
    main = [sys.executable, "-c", "from crowd_pipeline.cli import main; main()"]
    with subprocess.Popen([*main, *command.split(), "--lake", campaign.lake.url], env=os.environ) as process:
        wait_for(lambda: len(server.requests) == 12 and campaign.status("shop-label-1").answers >= 9)
        process.kill()
    killed.set()
    held, before = set(votes_of(campaign)["item"]), campaign.status("shop-label-1")
    assert before.reserved > 0
    campaign.resume("shop-label-1")
    status = check_books(campaign, "shop-label-1")
    assert (status.state, status.spent) == ("finished", OPEN_ITEMS * ONE_ANSWER + before.reserved)
    asked = Counter(item_of(item_text(request)) for request in server.requests)
    assert {asked[item] for item in held} == {1}


def test_ctrl_c_keeps_every_answer_that_was_on_its_way(campaign, server):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell has background commands ignore it.

    def interrupting(request):
        if len(server.requests) == 6:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            time.sleep(0.2)
        return right(request)

    server.respond = interrupting
    with pytest.raises(KeyboardInterrupt):
        ask(campaign, None, concurrency=1)
    status = check_books(campaign, "shop-label-1")
    assert (status.answers, status.reserved) == (len(server.requests), 0)
    assert status.answers < OPEN_ITEMS


def test_a_later_job_asks_the_same_model_only_what_it_has_not_answered(campaign, server):
    ask(campaign)
    assert ask(campaign, None).answers == OPEN_ITEMS - 4
    assert campaign.plan(job_spec(model="another")).items == OPEN_ITEMS
    assert campaign.plan(job_spec(guidelines="Now by colour.")).items == OPEN_ITEMS


def test_a_picture_goes_without_its_name(campaign, server):
    make_gallery(campaign.lake)
    server.respond = lambda request: labelled("red")
    assert ask(campaign, None, dataset="gallery").answers == 2
    for request in server.requests:
        (part,) = item_text(request)
        assert part["image_url"]["url"].startswith("data:image/jpeg;base64,")


def test_a_model_can_check_labels(campaign, server):
    server.respond = lambda request: labelled("no")
    job = ask(campaign, kind="filter").name
    assert set(campaign.results(job)["outcome"]) == {"mislabelled"}
    assert set(votes_of(campaign)["label"]) <= set(CLASSES)
