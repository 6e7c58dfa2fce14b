"""crowd-pipeline against crowd-kit and cleanlab on the same simulated crowds, from DataFrame to labels."""

import time
import warnings
from collections.abc import Callable, Iterator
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
    """Seconds and the error rate in %."""
    start = time.perf_counter()
    labels = labeller(crowd)
    seconds = time.perf_counter() - start
    return seconds, float(
        100 * np.mean(labels[crowd.truth["item"]].to_numpy() != crowd.truth["label"].to_numpy())
    )


def rows() -> Iterator[tuple[object, ...]]:
    ours("auto")(numbers(500))  # Imports are paid for before the clock starts, as the peers' are.
    races = [
        ("majority", "crowd-kit", crowd_kit(MajorityVote()), (40_000, 400_000)),
        ("dawid-skene", "crowd-kit", crowd_kit(DawidSkene()), (40_000, 400_000)),
        ("auto", "CROWDLAB", crowdlab, (5_000, 50_000)),
    ]
    for method, name, peer, sizes in races:
        for items in sizes:
            crowd = numbers(items, seed=1)
            (seconds, errors), (their_seconds, their_errors) = timed(ours(method), crowd), timed(peer, crowd)
            yield (
                f"`{method}`",
                name,
                f"{items:,}",
                seconds,
                their_seconds,
                their_seconds / seconds,
                errors,
                their_errors,
            )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print_table(["Method", "Peer", "Items", "Seconds", "Peer's", "Speed-up", "Errors, %", "Peer's"], rows())
