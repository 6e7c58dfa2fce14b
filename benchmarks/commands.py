"""Every command that a dataset meets in a month, and the same from Python, on a small and a large crowd."""

import multiprocessing
import pickle
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path

from benchmarks.data import print_table
from benchmarks.interfaces import whole_process
from benchmarks.scale import save
from benchmarks.simulated import catalogue, numbers
from crowd_pipeline import correct_labels, load_model
from crowd_pipeline.lake import Lake, result_history

SIZES = (1_000, 200_000)


def commands(folder: Path, items: int) -> Iterator[tuple[str, float]]:
    maker = multiprocessing.Process(target=save, args=(partial(numbers, items, seed=3), folder))
    maker.start()
    maker.join()
    votes, features, lake = folder / "votes.csv", folder / "features.parquet", folder / "lake"

    def seconds(*arguments: object) -> float:
        return whole_process(*arguments, "--lake", lake)[0]

    run = ("run", votes, "--features", features, "--out", folder / "labels.csv")
    yield "`inspect`", whole_process("inspect", votes)[0]
    yield "`run`", seconds(*run)
    yield "`run`, unchanged", seconds(*run)
    yield (
        "`predict`",
        seconds("predict", "votes", "--votes", votes, "--features", features, "--out", folder / "p.csv"),
    )
    for suffix in ("parquet", "jsonl"):
        yield f"`export --soft`, {suffix}", seconds("export", "votes", folder / f"set.{suffix}", "--soft")
    yield "`workers ban`, and its run", seconds("workers", "ban", "votes", "w1") + seconds("run", "votes")
    yield "`history`", seconds("history", "votes")
    yield "`diff`", seconds("diff", "votes")
    first = result_history(Lake.open(lake), "votes")[0]
    yield "`rollback`", seconds("rollback", "votes", first.id)
    yield "`workers erase`, and its run", seconds("workers", "erase", "votes", "w2", "--yes")
    yield "`rename`", seconds("rename", "votes", "renamed")
    yield "`remove`", seconds("remove", "renamed", "--yes")


def in_python(folder: Path, items: int) -> Iterator[tuple[str, float]]:
    crowd, start = numbers(items, seed=3), time.perf_counter()
    result = correct_labels(crowd.votes, crowd.features)
    yield "`correct_labels`", time.perf_counter() - start
    steps: dict[str, Callable[[], object]] = {
        "`issues`, which runs SLNC's stages": lambda: result.issues,
        "`workers` and `review`": lambda: (result.workers, result.review),
        "`worker_agreement`": lambda: result.worker_agreement,
        "The inline report": result._repr_html_,
        "`export`, Parquet": partial(result.export, folder / "own.parquet", soft=True),
        "Pickling": partial(pickle.dumps, result),
    }
    for name, step in steps.items():
        yield name, least_seconds(step, 1)
    result.model.save(folder / "model")
    one = partial(load_model(folder / "model").predict, crowd.votes[:5], crowd.features[:1])
    yield "`predict`, one item", least_seconds(lambda: one().labels, 10)


def least_seconds(step: Callable[[], object], runs: int) -> float:
    moments = [time.perf_counter(), *((step(), time.perf_counter())[1] for _ in range(runs))]
    return min(after - before for before, after in pairwise(moments))


def main() -> None:
    small = numbers(500)
    _ = correct_labels(small.votes, small.features).issues  # Python's rows leave out the imports.
    for interface, timings in (("Command", commands), ("Python", in_python)):
        columns = []
        for items in SIZES:
            with tempfile.TemporaryDirectory() as scratch:
                columns.append(dict(timings(Path(scratch), items)))
        rows = [(name, *(f"{column[name]:.3g}" for column in columns)) for name in columns[0]]
        print_table([interface, *(f"{items:,} items" for items in SIZES)], rows)
    votes = catalogue(10_000, classes=5_000, seed=3).votes
    print(f"10,000 items in 5,000 classes: {least_seconds(lambda: correct_labels(votes).labels, 1):.2f} s")


if __name__ == "__main__":
    main()
