"""Large simulated crowds for the timings."""

import numpy as np
import pandas as pd

from benchmarks.data import Crowd
from crowd_pipeline.arrays import Ints


def numbers(
    items: int, *, workers: int = 200, votes_each: int = 5, classes: int = 10, seed: int = 0
) -> Crowd:
    """Items with 64 numeric features. A class is three overlapping clusters, so no border is straight."""
    rng = np.random.default_rng(seed)
    cluster = rng.integers(3 * classes, size=items)
    x = rng.standard_normal((items, 64), dtype=np.float32)
    x += (0.45 * rng.standard_normal((3 * classes, 64), dtype=np.float32))[cluster]
    truth = cluster % classes
    features = pd.DataFrame(x, columns=[f"x{column}" for column in range(64)], copy=False)
    accuracy = rng.uniform(0.3, 0.85, workers)
    return _crowd(truth, np.full(items, votes_each), accuracy, features, rng)


def catalogue(items: int = 200_000, *, classes: int = 300, workers: int = 2_000, seed: int = 0) -> Crowd:
    """Short product titles in long-tailed classes. Four in five have one vote, and the rest have three."""
    rng = np.random.default_rng(seed)
    shares = 1 / np.arange(1, classes + 1)
    truth = rng.choice(classes, size=items, p=shares / shares.sum())
    # A word belongs to the class, to its family of ten classes, or to no class.
    shape = (items, 8)
    rank = rng.zipf(1.3, shape)
    kinds = [
        truth[:, None] * 40 + rank % 40,
        40 * classes + truth[:, None] % (classes // 10) * 100 + rank % 100,
    ]
    draw = rng.random(shape)
    words = np.select([draw < 0.25, draw < 0.5], kinds, 50 * classes + rank % 20_000)
    titles = [" ".join(f"w{word}" for word in row) for row in words.tolist()]
    votes_each = np.where(rng.random(items) < 0.8, 1, 3)
    return _crowd(truth, votes_each, rng.beta(7, 2, workers), pd.DataFrame({"title": titles}), rng)


def rare_recall(labels: pd.DataFrame, truth: pd.DataFrame, column: str) -> float:
    """The mean recall of the rarer half of the classes, by one column of the labels."""
    both = labels.merge(truth, on="item", suffixes=("", "_true"))
    by_class = (both[column] == both["label_true"]).groupby(both["label_true"]).agg(["mean", "size"])
    return float(by_class.nsmallest(len(by_class) // 2, "size")["mean"].mean())


def _crowd(
    truth: Ints, votes_each: Ints, accuracy: np.ndarray, features: pd.DataFrame, rng: np.random.Generator
) -> Crowd:
    """Half of the wrong votes go to a class that is easily confused with the right one."""
    classes, workers = truth.max() + 1, len(accuracy)
    item = np.repeat(np.arange(len(truth)), votes_each)
    step = rng.integers(1, workers // votes_each.max(), size=len(item))
    before = np.repeat(np.cumsum(step)[np.cumsum(votes_each) - 1], votes_each) - np.cumsum(step)
    worker = (rng.integers(workers, size=len(truth))[item] + before) % workers
    slip = np.where(
        rng.random(len(item)) < 0.5, max(classes // 10, 1), rng.integers(1, classes, size=len(item))
    )
    label = (truth[item] + slip * (rng.random(len(item)) > accuracy[worker])) % classes

    def named(prefix: str, codes: Ints) -> "pd.Series[str]":
        return (
            (prefix + pd.Series(np.arange(codes.max() + 1)).astype("str")).take(codes).reset_index(drop=True)
        )

    ids = named("item-", np.arange(len(truth)))
    votes = pd.DataFrame(
        {"item": named("item-", item), "worker": named("w", worker), "label": named("c", label)}
    )
    return Crowd(
        "simulated", votes, features.assign(item=ids), pd.DataFrame({"item": ids, "label": named("c", truth)})
    )
