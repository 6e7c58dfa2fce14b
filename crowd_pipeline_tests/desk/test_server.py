"""The real command, on loopback."""

import re
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest

from crowd_pipeline.campaign import Campaign
from crowd_pipeline.cli import main
from crowd_pipeline_tests.campaign.shop import check_books, honest, spec
from crowd_pipeline_tests.desk.visitors import PASSWORD, Visitor, make_account, running_desk


def test_the_first_start_prints_a_link_that_makes_a_requester(tmp_path):
    command = [sys.executable, "-m", "crowd_pipeline", "desk", "--lake", tmp_path / "new", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            link = next(line.strip() for line in process.stdout if line.startswith("http"))
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+/invitation/\S{32}", link)
            with httpx.Client(trust_env=False, timeout=60) as client:
                person = Visitor(client).get(link).post(link, name="first", password=PASSWORD, again=PASSWORD)
            assert "No jobs yet" in person.text()
        finally:
            process.kill()


def test_confirmed_answers_and_logins_survive_a_kill(lake):
    campaign = Campaign(lake)
    job = campaign.launch(campaign.plan(spec(answers=6, question="choice", aggregation="majority")))
    confirmed, enough = {f"p{number}": [] for number in range(6)}, threading.Event()

    def work_until_cut_off(name):
        worker = workers[name]
        with suppress(httpx.TransportError):
            while worker.state == "question":
                item = worker.item
                assert worker.answer({"value": honest(item, None)}).status == 200
                confirmed[name].append(item)
                if len(confirmed[name]) == 8:
                    enough.set()

    with running_desk(lake) as (site, process), ThreadPoolExecutor(6) as pool:
        clients = {name: httpx.Client(base_url=site, trust_env=False, timeout=60) for name in confirmed}
        workers = {name: Visitor(client).join(job.key, name) for name, client in clients.items()}
        working = pool.map(work_until_cut_off, workers)
        assert enough.wait(60)
        process.kill()
        list(working)

    stored = campaign.workers(job.name).set_index("worker")["answers"]
    assert all(len(items) <= stored[name] <= len(items) + 1 for name, items in confirmed.items())
    assert campaign.status(job.name).state == "running"
    with running_desk(lake, port=httpx.URL(site).port):
        # Each page still shows the question that was cut off, and its answer may or may not have been stored.
        for name, worker in workers.items():
            seen = confirmed[name] + worker.work()
            assert len(seen) == len(set(seen)) == job.items
            worker.client.close()
    status = check_books(campaign, job.name)
    assert (status.state, status.answers, status.spent) == ("finished", 6 * job.items, job.budget)


def test_a_new_password_from_the_command_line(lake, accounts, visitor, clock, capsys):
    make_account(accounts, "requester")
    clock.now = 0
    with pytest.raises(SystemExit, match="0"):
        main(["desk", "--lake", lake.url, "--new-password", "Requester"])
    assert (
        "For the account requester" in visitor().get(httpx.URL(capsys.readouterr().out.strip()).path).text()
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give another --port"),
        (["--url", "desk.example.org/app"], "a host with no path"),
        (["--database", "postgresql://user:secret@db/shop?sslmode=require"], "NAME=URL"),
        (["--endpoint", "own=https://me:secret@127.0.0.1/v1"], "put the key in OWN_API_KEY"),
        (["--new-password", "nobody"], "no account called 'nobody'"),
    ],
)
def test_a_bad_option_or_a_taken_port_is_explained(lake, capsys, arguments, message):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SystemExit, match="1"):
        main(["desk", "--lake", lake.url, "--port", str(taken.getsockname()[1]), *arguments])
    error = capsys.readouterr().err
    assert message in error
    assert "secret" not in error
