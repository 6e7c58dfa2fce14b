"""`crowd-pipeline run` on large simulated crowds, from CSV votes to a file of labels."""

import multiprocessing
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.data import Crowd, print_table
from benchmarks.interfaces import whole_process
from benchmarks.simulated import catalogue, numbers, rare_recall
from crowd_pipeline.evaluation.scoring import score

CROWDS = {
    "100,000 items, 5 votes each, 64 numbers": partial(numbers, 100_000, seed=2),
    "1 million of the same": partial(numbers, 1_000_000, seed=2),
    "20,000 titles, 300 classes, 2,000 workers": partial(catalogue, 20_000, seed=2),
    "200,000 of the same": partial(catalogue, 200_000, seed=2),
    "500,000 titles, 5,000 classes": partial(catalogue, 500_000, classes=5_000, seed=2),
}
LARGEST = {"10 million of the same": partial(numbers, 10_000_000, seed=2)}


def save(make: Callable[[], Crowd], folder: Path) -> None:
    crowd = make()
    crowd.votes.to_csv(folder / "votes.csv", index=False)
    crowd.features.to_parquet(folder / "features.parquet")
    crowd.truth.to_parquet(folder / "truth.parquet")


def rows(crowds: Mapping[str, Callable[[], Crowd]]) -> Iterator[tuple[object, ...]]:
    for name, make in crowds.items():
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            # In another process: a command's peak memory starts from that of the process that launched it.
            maker = multiprocessing.Process(target=save, args=(make, folder))
            maker.start()
            maker.join()
            out = folder / "labels.parquet"
            options = ("--features", folder / "features.parquet", "--lake", folder / "lake", "--out", out)
            seconds, _, gigabytes = whole_process("run", folder / "votes.csv", *options)
            labels, truth = pd.read_parquet(out), pd.read_parquet(folder / "truth.parquet")
        scores = score(labels, truth)
        recalls = (100 * rare_recall(labels, truth, column) for column in ("label", "majority_label"))
        yield name, seconds, gigabytes, 100 * scores["accuracy"], 100 * scores["majority_accuracy"], *recalls


if __name__ == "__main__":
    chosen = LARGEST if "--largest" in sys.argv else CROWDS
    print_table(
        ["Crowd", "Seconds", "Peak GB", "Accuracy", "Majority's", "Rarer half's recall", "Majority's"],
        rows(chosen),
    )
