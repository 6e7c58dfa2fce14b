"""A small catalogue for jobs to work on, and ways to answer them."""

import io

import numpy as np
import pandas as pd
from PIL import Image

from crowd_pipeline.campaign import JobSpec, import_prelabels
from crowd_pipeline.lake import import_frames, refresh, revising
from crowd_pipeline.lake.ledger import records
from crowd_pipeline.lake.ledger.database import open_ledger

CLASSES = ("bag", "hat", "shoe")
ITEMS = 60
GOLD = 18
TRUTH = {f"i{number:02}": CLASSES[number % 3] for number in range(ITEMS)}
WRONG = {item for number, item in enumerate(TRUTH) if number % 4 == 0 and number >= GOLD}
"""The items that the dataset's one voter got wrong. The first `GOLD` items have gold labels."""


def text_of(item):
    return f"A fine piece for every day, sold under the number {item}"


def item_of(text):
    return text.split()[-1]


def first_label(item):
    return wrong_label(item) if item in WRONG else TRUTH[item]


def prior_of(item):
    return 0.5 if item in WRONG else 0.75


def wrong_label(item):
    return CLASSES[(CLASSES.index(TRUTH[item]) + 1) % 3]


def make_shop(lake, name="shop"):
    """Publish the dataset. Its method is an aggregator, which trains nothing and so is quick."""
    items = list(TRUTH)
    votes = pd.DataFrame({"item": items, "worker": "first", "label": map(first_label, items)})
    features = pd.DataFrame({"item": items, "text": map(text_of, items)})
    gold = pd.DataFrame({"item": items[:GOLD], "label": [TRUTH[item] for item in items[:GOLD]]})
    import_frames(lake, name, votes=votes, features=features, gold=gold, source="the tests")
    with revising(lake, name) as revision:
        revision.configure(settings={"method": "bayesian"})
        revision.commit()
    with open_ledger(lake.ledger_url).write() as session:
        records.set_prelabels(session, name, votes.assign(confidence=[prior_of(item) for item in items]))
    return refresh(lake, name)


def make_gallery(lake):
    """Two pictures whose file names give their classes away. No encoder is loaded for them."""

    def picture(path):
        Image.new("RGB", (2000, 1000), path.removesuffix(".png")).save(stream := io.BytesIO(), "PNG")
        return stream.getvalue()

    table = pd.DataFrame({"item": ["red.png", "blue.png"], "label": ["red", "blue"]})
    with revising(lake, "gallery") as revision:
        revision.configure(source="the tests", settings={"method": "majority", "ignore_columns": ["image"]})
        revision.commit(check=False)
    import_prelabels(lake, "gallery", table.assign(image=table["item"]), "the tests", images=picture)


def spec(**settings):
    return JobSpec(**{"dataset": "shop", "reward": "0.05"} | settings)


def honest(item, proposed):
    """The right answer. `proposed` is None for a choice."""
    return TRUTH[item] if proposed is None else "yes" if proposed == TRUTH[item] else "no"


def liar(item, proposed):
    return wrong_label(item) if proposed is None else "no" if proposed == TRUTH[item] else "yes"


def work(campaign, job, worker, decide=honest, most=1000):
    """Answer as one person at the desk. Returns the items answered."""
    seen, step = [], campaign.serving.next(job, worker)
    while len(seen) < most and (task := step.task):
        taken, step = campaign.serving.submit(job, worker, task.token, decide(task.item, task.proposed))
        assert taken
        seen.append(task.item)
    return seen


def recorded_votes(accuracies, seed=0):
    """Simulated votes on every item, from workers with these accuracies."""
    rng = np.random.default_rng(seed)
    rows = [
        (item, worker, TRUTH[item] if rng.random() < accuracy else wrong_label(item))
        for worker, accuracy in accuracies.items()
        for item in TRUTH
    ]
    return pd.DataFrame(rows, columns=["item", "worker", "label"])


def check_books(campaign, job):
    """The running totals agree with the answers, and the budget holds."""
    status, workers = campaign.status(job), campaign.workers(job)
    assert status.spent == sum(workers["owed"])
    assert status.answers == workers["answers"].sum()
    assert status.spent + status.reserved <= status.budget
    return status
