"""Many people answering at once on a real desk, on loopback: `python -m benchmarks.desk_load [SECONDS]`.

Each person joins by the job's link and answers as the page's script does, with hidden tests mixed in. One
answer in twenty is sent twice. A run lasts SECONDS (60), or until the job has no more questions.
"""

import random
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from decimal import Decimal
from http.client import HTTPConnection
from urllib.parse import urlencode

import numpy as np
import pandas as pd

from crowd_pipeline.campaign import Campaign, JobSpec, Status
from crowd_pipeline.lake import Lake, import_frames, refresh, revising

SIZES = (1_000, 100_000)
CROWDS = ((50, 1.0), (200, 1.0), (50, 0.0))
"""People, and the mean seconds that each thinks about a question."""
GOLD = 200
CLASSES = 10
REWARD = Decimal("0.01")


class Person:
    """The standard library's client, which takes the least processor time away from the server."""

    def __init__(self, port: int, name: str) -> None:
        self.connection = HTTPConnection("127.0.0.1", port, timeout=60)
        self.name = name
        self.cookies: list[str] = []
        self.waits: list[float] = []
        self.errors = 0

    def send(self, path: str, **form: str) -> str:
        headers = {"Cookie": "; ".join(self.cookies)}
        if form:
            headers |= {"Content-Type": "application/x-www-form-urlencoded", "X-Part": "step"}
        self.connection.request("POST" if form else "GET", path, urlencode(form).encode(), headers)
        response = self.connection.getresponse()
        self.errors += response.status >= 400
        self.cookies += [cookie.partition(";")[0] for cookie in response.headers.get_all("set-cookie", [])]
        return response.read().decode()

    def work(self, job: Status, think: float, seconds: float, start: threading.Barrier) -> None:
        rng, link, here = random.Random(self.name), f"/join/{job.key}", f"/work/{job.name}"
        with closing(self.connection):
            self.send(link, csrf=field(self.send(link), "csrf"), worker=self.name)
            page = self.send(here)
            csrf = field(page, "csrf")
            start.wait(120)
            end = time.perf_counter() + seconds
            time.sleep(think * rng.random())
            while (token := field(page, "token")) and (began := time.perf_counter()) < end:
                truth, proposed = re.findall(r"class-\d+", page)[:2]
                answer = {"csrf": csrf, "token": token, "value": "yes" if truth == proposed else "no"}
                page = self.send(here, **answer)
                self.waits.append(time.perf_counter() - began)
                if rng.random() < 0.05:
                    page = self.send(here, **answer)
                time.sleep(think * rng.uniform(0.5, 1.5))


def field(page: str, name: str) -> str:
    found = re.search(f'name="{name}" value="([^"]*)"', page)
    return found[1] if found else ""


def make_dataset(lake: Lake, size: int) -> None:
    numbers = np.arange(size + GOLD)
    items = pd.DataFrame({"item": numbers, "label": [f"class-{number % CLASSES}" for number in numbers]})
    features = items[["item"]].assign(text=items["label"] + " is what this is, number " + numbers.astype(str))
    votes = items.assign(worker="model", label=items["label"].mask(numbers % 7 == 0, "class-0"))
    import_frames(lake, "load", votes=votes, features=features, gold=items.head(GOLD), source="the benchmark")
    with revising(lake, "load") as revision:
        revision.configure(settings={"method": "majority"})
        revision.commit()
    refresh(lake, "load")


@contextmanager
def desk(lake: Lake) -> Iterator[int]:
    command = [sys.executable, "-m", "crowd_pipeline", "desk", "--lake", lake.url, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield int(re.findall(r"127\.0\.0\.1:(\d+)", process.stdout.readline())[0])
        finally:
            process.terminate()


def measure(campaign: Campaign, port: int, count: int, think: float, seconds: float) -> list[str]:
    spec = JobSpec(dataset="load", answers=5, hidden_share=0.1, reward=REWARD)
    job = campaign.launch(campaign.plan(spec))
    people, began = [Person(port, f"p{number}") for number in range(count)], []
    start = threading.Barrier(count, lambda: began.append(time.perf_counter()))
    with ThreadPoolExecutor(count) as pool:
        list(pool.map(lambda person: person.work(job, think, seconds, start), people))
    taken = time.perf_counter() - began[0]

    status, stored = campaign.stop(job.name), campaign.workers(job.name).set_index("worker")["answers"]
    waits = 1000 * np.concatenate([person.waits for person in people])
    kept = status.spent == REWARD * len(waits) and status.spent + status.reserved <= status.budget
    return [
        *(f"{job.items:,}", str(count), f"{think:g} s", f"{len(waits):,}", f"{len(waits) / taken:.0f}"),
        *(f"{wait:.0f} ms" for wait in np.percentile(waits, [50, 95])),
        str(sum(person.errors for person in people)),
        str(sum(abs(stored[person.name] - len(person.waits)) for person in people)),
        "yes" if kept else "NO",
    ]


def main(seconds: float = 60) -> None:
    columns = ["Questions", "People", "Thinking", "Answers", "A second", "Median", "95th percentile"]
    columns += ["Errors", "Lost or doubled", "Budget kept"]
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            make_dataset(lake := Lake.open(folder), size)
            with desk(lake) as port:
                for count, think in CROWDS:
                    row = measure(Campaign(lake), port, count, think, seconds)
                    print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
