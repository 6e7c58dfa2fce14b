"""Seconds to plan, launch, serve and collect a job, at 1,000 and at 100,000 items of short text."""

import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.data import print_table
from crowd_pipeline.campaign import Campaign, JobSpec
from crowd_pipeline.lake import Lake, import_frames, refresh, revising

SIZES = (1_000, 100_000)
PEOPLE, ANSWERS = 50, 1_000
PLANS: dict[str, dict[str, object]] = {
    "Plan, rules": {"rules": "[3,3],[4,3]"},
    "Plan, sequential": {"assignment": "sequential"},
    "Plan, Algorithm 1 with 20 prices": {
        "assignment": "plan",
        "workers": [{"name": f"w{n}", "price": n + 1, "quality": 0.6 + n / 55} for n in range(20)],
    },
    "Plan, clusters": {"sampling": "clusters"},
    "Plan, topics": {"sampling": "topics"},
}


def catalogue(folder: Path, size: int) -> Campaign:
    rng, lake = np.random.default_rng(0), Lake.open(folder / "lake")
    items, classes = np.arange(size).astype(str), rng.integers(20, size=size)
    words = (classes[:, None] * 100 + rng.zipf(1.5, (size, 8)) % 300).astype(str)
    features = pd.DataFrame({"item": items, "text": ["w" + " w".join(row) for row in words]})
    labels = np.where(rng.random(2 * size) < 0.7, np.tile(classes, 2), rng.integers(20, size=2 * size))
    votes = pd.DataFrame(
        {"item": np.tile(items, 2), "worker": rng.integers(500, size=2 * size), "label": labels}
    )
    import_frames(lake, "goods", votes=votes, features=features, source="a simulation")
    with revising(lake, "goods") as revision:
        revision.configure(settings={"method": "bayesian"})
        revision.commit()
    refresh(lake, "goods")
    return Campaign(lake)


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def answer(campaign: Campaign, count: int, worker: str) -> None:
    step = campaign.serving.next("served", worker)
    for _ in range(count):
        assert step.task
        _, step = campaign.serving.submit("served", worker, step.task.token, "yes")


def crowd(campaign: Campaign) -> None:
    with ThreadPoolExecutor(PEOPLE) as pool:
        list(pool.map(partial(answer, campaign, ANSWERS // PEOPLE), map(str, range(PEOPLE))))


def timings(folder: Path, size: int) -> dict[str, float]:
    campaign = catalogue(folder, size)
    spec = partial(JobSpec, dataset="goods", reward="0.01")
    found = {name: seconds(partial(campaign.plan, spec(**more))) for name, more in PLANS.items()}

    found["Launch on the desk"] = seconds(partial(campaign.launch, campaign.plan(spec(name="served"))))
    found[f"{ANSWERS:,} answers from one person"] = seconds(partial(answer, campaign, ANSWERS - 1, "alone"))
    found[f"{ANSWERS:,} answers from {PEOPLE} at once"] = seconds(partial(crowd, campaign))
    campaign.stop("served")

    by_file = campaign.plan(spec(name="filed", platform="files", rules="[3,3],[4,3]"))
    found["Launch by file"] = seconds(partial(campaign.launch, by_file))
    tasks = pd.read_csv(folder / "lake/jobs/filed/questions-001.csv")["task"]
    labels = np.where(np.random.default_rng(0).random(3 * size) < 0.9, "yes", "no")
    answers = pd.DataFrame({"task": tasks.repeat(3), "worker": np.arange(3 * size) % 200, "label": labels})
    answers.to_csv(folder / "answers.csv", index=False)
    found["Collect three answers an item"] = seconds(
        partial(campaign.collect, "filed", folder / "answers.csv")
    )
    found["Collect again"] = seconds(partial(campaign.collect, "filed"))
    found["Statistics"] = seconds(partial(campaign.statistics, "filed"))
    return found


if __name__ == "__main__":
    columns = []
    for size in SIZES:
        with tempfile.TemporaryDirectory() as name:
            columns.append(timings(Path(name), size))
    print_table(
        ["Seconds", *(f"{size:,} items" for size in SIZES)],
        ([step, *(each[step] for each in columns)] for step in columns[0]),
    )
