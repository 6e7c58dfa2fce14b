"""How far `auto` can fall behind majority vote, on real crowds and on independently simulated ones."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.auto import judge
from benchmarks.data import Crowd, data_folder, load_crowd, names, print_table
from benchmarks.other_crowds import paper_crowd, realistic_crowd
from benchmarks.votes_only import majority_accuracy
from crowd_pipeline import correct_labels, ingest

FIRST_SEED = 1_000
"""No constant was chosen on a crowd from this seed on."""
RANDOM_RUNS, REALISTIC_RUNS = 300, 100


def random_runs(data: Path) -> Iterator[Crowd]:
    """The SLNC paper's crowd on any table, with 3 to 12 workers, 2 to 8 votes an item and either noise."""
    tables = {path.stem: ingest.read_labelled_table(path) for path in sorted((data / "uci").iterdir())}
    rng = np.random.default_rng(FIRST_SEED)
    for _ in range(RANDOM_RUNS):
        name, workers, noise = rng.choice(list(tables)), rng.integers(3, 13), rng.choice(["gaussian", "bias"])
        each, (features, truth) = min(workers, rng.integers(2, 9)), tables[name]
        yield Crowd(
            f"{name}, {each} of {workers}, {noise}",
            paper_crowd(truth, workers, each, noise, rng),
            features,
            truth,
        )


def realistic_runs() -> Iterator[Crowd]:
    for seed in range(FIRST_SEED, FIRST_SEED + REALISTIC_RUNS):
        crowd = realistic_crowd(seed)
        features = None if crowd.features is None else crowd.features.astype({"item": str})
        yield Crowd(f"seed {seed}", crowd.votes.astype(str), features, crowd.truth.astype(str))


def rows(data: Path) -> Iterator[tuple[object, ...]]:
    groups: dict[str, Iterator[Crowd]] = {}
    for kind in ("votes", "more_votes", "panels"):
        groups[f"`{kind}/`"] = iter([load_crowd(data, kind, name) for name in names(data, kind)])
    for title, crowds in (
        groups | {"The paper's crowd": random_runs(data), "Realistic": realistic_runs()}
    ).items():
        runs = [
            (
                crowd.name,
                judge(correct_labels(crowd.votes, crowd.features), crowd)[0],
                majority_accuracy(crowd),
            )
            for crowd in crowds
        ]
        accuracy, majority = np.array([run[1:] for run in runs]).T
        gain = accuracy - majority
        yield (
            title,
            len(runs),
            accuracy.mean(),
            majority.mean(),
            gain.min(),
            runs[gain.argmin()][0],
            int((gain < -5).sum()),
        )


if __name__ == "__main__":
    print_table(
        ["Crowds", "Runs", "auto", "Majority", "Worst run", "Which", "Runs that lose over 5"],
        rows(data_folder(__doc__)),
    )
