"""Simulated crowds whose truth the tests know."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass
class Crowd:
    votes: pd.DataFrame
    features: pd.DataFrame
    truth: np.ndarray

    def right(self, result):
        labels = result.labels
        return labels["label"].to_numpy() == self.truth[labels["item"]]

    def accuracy(self, result):
        return self.right(result).mean()

    def gold(self, items, sample="chosen"):
        return pd.DataFrame({"item": items, "label": self.truth[items], "sample": sample})


def one_accuracy(accuracy, classes):
    """The confusion matrix of a worker whose errors fall evenly."""
    return np.where(np.eye(classes, dtype=bool), accuracy, (1 - accuracy) / (classes - 1))


def simulate(workers, *, items=600, classes=3, votes_each=None, misread=0.0, separation=2.0, seed=0):
    """Items 0 to n with Gaussian features. A worker is an accuracy or a confusion matrix.

    The share `misread` of the items looks like the next class to half of the workers who see it.
    """
    rng = np.random.default_rng(seed)
    matrices = np.array([w if np.ndim(w) else one_accuracy(w, classes) for w in workers])
    truth = rng.integers(classes, size=items)
    worker = np.argsort(rng.random((items, len(workers))), axis=1)[:, :votes_each]
    item = np.repeat(np.arange(items), worker.shape[1])
    fooled = (rng.random(items) < misread)[item] & (rng.random(len(item)) < 0.5)
    seen = (truth[item] + fooled) % classes
    label = (rng.random((len(item), 1)) > matrices[worker.ravel(), seen].cumsum(axis=1)[:, :-1]).sum(axis=1)
    votes = pd.DataFrame({"item": item, "worker": [f"w{w}" for w in worker.ravel()], "label": label})
    x = rng.standard_normal((items, classes + 2)) + separation * np.eye(classes, classes + 2)[truth]
    return Crowd(votes, pd.DataFrame(x).add_prefix("x").assign(item=np.arange(items)), truth)


def table(rows, columns=("item", "worker", "label")):
    """A small table from text such as `"a w1 cat; a w2 dog"`."""
    return pd.DataFrame([row.split() for row in rows.split(";")], columns=list(columns))
