"""What 100 gold labels teach, and what people on some of the items teach about language models."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.auto import judge
from benchmarks.data import Crowd, data_folder, load_crowd, names, print_table
from crowd_pipeline import correct_labels, ingest

SEEDS = range(20)
LEFT_OUT = ("adult", "bluebird", "product", "trec")
"""Too small for 100 labels, or with a truth for few of their items."""


def gold_trial(crowd: Crowd, seed: int) -> list[float]:
    plain = correct_labels(crowd.votes, seed=seed)
    drawn = crowd.truth.sample(100, random_state=seed).assign(sample="random")
    rest = Crowd(crowd.name, crowd.votes, None, crowd.truth.drop(drawn.index))
    taught = correct_labels(crowd.votes, gold=drawn, seed=seed)
    overall = {}
    queue = plain.review[["item", "sample"]].merge(crowd.truth)
    for how, gold in {"random": drawn, "doubt": queue.query("sample != 'random'"), "queue": queue}.items():
        labels = (
            taught if how == "random" else correct_labels(crowd.votes, gold=gold.head(100), seed=seed)
        ).labels
        overall[how] = 100 * len(labels.merge(crowd.truth)) / len(crowd.truth)
    holds = taught.summary["accuracy_measured"] and (
        taught.summary["accuracy_low"] <= overall["random"] / 100 <= taught.summary["accuracy_high"]
    )
    return [judge(plain, rest)[0], *judge(taught, rest)[::2], 100 * holds, *overall.values()]


def gold_rows(data: Path) -> Iterator[tuple[object, ...]]:
    for kind in ("votes", "panels"):
        crowds = [load_crowd(data, kind, name) for name in names(data, kind) if name not in LEFT_OUT]
        means = np.array([np.mean([gold_trial(crowd, seed) for seed in SEEDS], axis=0) for crowd in crowds])
        yield f"{len(crowds)} of `{kind}/`", *means.mean(axis=0), (means[:, 1] - means[:, 0]).min()


def accuracy_beside_people(models: Crowd, people: pd.DataFrame, share: float, seed: int) -> float:
    """On the items that no person saw."""
    seen = people["item"].drop_duplicates().sample(frac=share, random_state=seed)
    votes = pd.concat([models.votes, people[people["item"].isin(seen)]])
    result = correct_labels(votes, settings={"models": models.votes["worker"].unique().tolist()})
    return judge(result, Crowd("", votes, None, models.truth[~models.truth["item"].isin(seen)]))[0]


def panel_rows(data: Path) -> Iterator[tuple[object, ...]]:
    for name in names(data, "panels"):
        models, people = (
            load_crowd(data, "panels", name),
            ingest.read_annotations(data / "panels" / name / "people.csv"),
        )
        settings = {"models": models.votes["worker"].unique().tolist()}
        alone, both = (
            correct_labels(people),
            correct_labels(pd.concat([models.votes, people]), settings=settings),
        )
        agreed = (
            people.groupby("item")["label"]
            .agg(["first", "nunique", "size"])
            .query("nunique == 1 and size > 2")
        )
        overruled = (both.labels.set_index("item")["label"][agreed.index] != agreed["first"]).mean()
        flagged = [
            set(each.workers.dropna(subset="flag")["worker"]) & set(people["worker"])
            for each in (both, alone)
        ]
        accuracies = [
            np.mean([accuracy_beside_people(models, people, share, seed) for seed in SEEDS])
            for share in (0, 0.1, 0.2)
        ]
        yield name, *accuracies, 100 * overruled, len(flagged[0] - flagged[1])


if __name__ == "__main__":
    folder = data_folder(__doc__)
    on_the_rest = ["No gold", "100 random", "Calibration error", "Interval holds, %"]
    print_table(
        ["Crowds", *on_the_rest, "All: random", "All: least sure", "All: the queue", "Worst crowd"],
        gold_rows(folder),
    )
    print()
    print_table(
        ["Panel", "Models alone", "People on 10%", "People on 20%", "Overruled, %", "Newly flagged"],
        panel_rows(folder),
    )
