"""Check the counts of the sample exports, and time the reading of large files.

python -m benchmarks.reading [DATA_FOLDER]
"""

import json
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

from crowd_pipeline.ingest import read_annotations, read_features, write_table

VOTES = 5_000_000
ITEMS = 1_000_000


def check_counts(folder: Path) -> bool:
    print("| Export | Votes | Items | Workers | As expected |\n|---|---|---|---|---|")
    exact = []
    for case in json.loads((folder / "expected.json").read_text(encoding="utf-8")):
        votes = read_annotations(folder / case["file"], **case["options"], kind="class")
        counts = len(votes), votes["item"].nunique(), votes["worker"].nunique()
        exact.append(counts == (case["votes"], case["items"], case["workers"]))
        print(f"| {case['file']} | {' | '.join(map(str, counts))} | {'yes' if exact[-1] else 'NO'} |")
    print()
    return all(exact)


def write_inputs(folder: Path) -> None:
    """Votes in random order, a few of them repeats, and a table of features."""
    rng = np.random.default_rng(0)

    def draw(prefix: str, distinct: int) -> "pd.Series[str]":
        return prefix + pd.Series(rng.integers(distinct, size=VOTES)).astype("str")

    votes = pd.DataFrame(
        {"item": draw("item-", ITEMS), "worker": draw("w", 2000), "label": draw("class ", 10)}
    )
    write_table(votes, folder / "votes.csv")
    write_table(votes, folder / "votes.parquet")
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(10**5, size=VOTES), unit="s")
    write_table(votes.assign(time=times), folder / "timed.csv")
    features = pd.DataFrame(rng.standard_normal((ITEMS, 64), dtype=np.float32)).add_prefix("x")
    write_table(features.assign(item=[f"item-{number}" for number in range(ITEMS)]), folder / "features.csv")


def measure(read: Callable[[Path], pd.DataFrame], path: Path) -> str:
    wall, cpu = time.perf_counter(), time.process_time()
    rows = len(read(path))
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return f"{path.stat().st_size / 1e6:.0f} | {rows:,} | {wall:.1f} | {cpu:.1f} | {peak / 1e9:.2f}"


def time_large_files() -> None:
    cases = {
        "5 million votes, CSV": (read_annotations, "votes.csv"),
        "The same, with times": (read_annotations, "timed.csv"),
        "The same, Parquet": (read_annotations, "votes.parquet"),
        "1 million items x 64 features, CSV": (read_features, "features.csv"),
    }
    # Each step gets a fresh process, so that the peak memory is its own.
    pool = ProcessPoolExecutor(1, mp_context=get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as folder, pool:
        pool.submit(write_inputs, Path(folder)).result()
        print("| File | MB | Rows kept | Seconds | CPU seconds | Peak GB |\n|---|---|---|---|---|---|")
        for name, (read, file) in cases.items():
            print(f"| {name} | {pool.submit(measure, read, Path(folder, file)).result()} |")


if __name__ == "__main__":
    all_exact = len(sys.argv) < 2 or check_counts(Path(sys.argv[1], "exports"))
    time_large_files()
    sys.exit(0 if all_exact else 1)
