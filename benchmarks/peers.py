"""crowd-pipeline against crowd-kit and cleanlab on the same simulated crowds, from DataFrame to labels."""

import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from cleanlab.multiannotator import get_label_quality_multiannotator, get_majority_vote_label
from crowdkit.aggregation import DawidSkene, MajorityVote
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from benchmarks.data import Crowd, print_table
from benchmarks.simulated import numbers
from crowd_pipeline import correct_labels

Labeller = Callable[[Crowd], "pd.Series[Any]"]


def ours(method: str) -> Labeller:
    return lambda crowd: correct_labels(crowd.votes, crowd.features, method=method).labels.set_index("item")[
        "label"
    ]


def crowd_kit(model: Any) -> Labeller:
    return lambda crowd: model.fit_predict(crowd.votes.rename(columns={"item": "task"}))


def crowdlab(crowd: Crowd) -> "pd.Series[Any]":
    codes, classes = pd.factorize(crowd.votes["label"], sort=True)
    wide = crowd.votes.assign(label=codes).pivot(index="item", columns="worker", values="label")
    x = crowd.features.set_index("item").loc[wide.index].to_numpy()
    predicted = cross_val_predict(
        LogisticRegression(), x, get_majority_vote_label(wide), cv=5, method="predict_proba"
    )
    quality = get_label_quality_multiannotator(
        wide, predicted, verbose=False, return_detailed_quality=False, return_annotator_stats=False
    )
    return pd.Series(classes[quality["label_quality"]["consensus_label"].to_numpy(int)], index=wide.index)


def timed(labeller: Labeller, crowd: Crowd) -> tuple[float, float]:
    """The least seconds of up to seven runs, and the error rate in %."""
    seconds: list[float] = []
    while len(seconds) < 7 and sum(seconds) < 5:
        start = time.perf_counter()
        labels = labeller(crowd)
        seconds.append(time.perf_counter() - start)
    return min(seconds), float(
        100 * np.mean(labels[crowd.truth["item"]].to_numpy() != crowd.truth["label"].to_numpy())
    )


def numbered(crowd: Crowd) -> Crowd:
    """The same votes with whole numbers for ids and labels."""

    def convert(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.apply(lambda column: column.str.replace(r"\D", "", regex=True).astype("int64"))

    return Crowd(crowd.name, convert(crowd.votes), None, convert(crowd.truth))


def races() -> Iterator[tuple[str, str, Labeller, Crowd]]:
    text = replace(numbers(400_000, seed=1), features=None)
    shuffled = replace(text, votes=text.votes.sample(frac=1, random_state=0, ignore_index=True))
    inputs = {
        "text ids": text,
        "whole-number ids": numbered(text),
        "text ids, shuffled": shuffled,
        "whole-number ids, shuffled": numbered(shuffled),
        "whole-number ids, 3 an item, 2 classes": numbered(numbers(666_667, votes_each=3, classes=2, seed=1)),
    }
    for method, peer in (("majority", MajorityVote()), ("dawid-skene", DawidSkene())):
        for ids, crowd in inputs.items():
            yield method, f"2 million votes, {ids}", crowd_kit(peer), crowd
    for items in (5_000, 50_000):
        yield "auto", f"{items:,} items with features", crowdlab, numbers(items, seed=1)


def rows() -> Iterator[tuple[object, ...]]:
    ours("auto")(numbers(500))  # Imports are paid for before the clock starts, as the peers' are.
    for method, name, peer, crowd in races():
        (seconds, errors), (their_seconds, their_errors) = timed(ours(method), crowd), timed(peer, crowd)
        yield f"`{method}`", name, seconds, their_seconds, their_seconds / seconds, errors, their_errors


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print_table(["Method", "Input", "Seconds", "Peer's", "Speed-up", "Errors, %", "Peer's"], rows())
