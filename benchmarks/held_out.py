"""Choose `auto`'s constants by leaving whole crowds out.

Settings are drawn at random from a grid. Each family of crowds is then scored under the setting that is best
on the other families, which shows what to expect of a crowd that had no say in the choice.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.auto import REAL, judge
from benchmarks.data import Crowd, data_folder, load_crowd, names, print_table, simulated_crowd
from benchmarks.gold import LEFT_OUT
from benchmarks.votes_only import majority_accuracy
from crowd_pipeline import correct_labels
from crowd_pipeline.models import constants

Grid = Mapping[str, Sequence[float]]
Case = tuple[str, Callable[[], float]]
"""A crowd's name, and a run that gives its gain in points."""

OF_THE_VOTES: Grid = {
    "WORKER_VOTES": (3, 6, 10),
    "PATTERN_VOTES": (0.25, 0.5, 1),
    "LEVEL_VOTES": (3, 6, 10, 20),
    "USUAL_CORRELATION": (0.02, 0.03, 0.05),
    "DEPENDENCE_RATE": (15, 25, 40),
    "ANCHOR": (0.1, 0.25, 0.5),
    "FAMILIAR_VOTES": (20, 50, 200),
    "SAFE_STEPS": (100, 200, 400),
    "MIN_LEAD": (0.1, 0.2, 0.4),
}
OF_THE_FEATURES: Grid = {
    "CLUSTER_TRUST": (0.3, 0.5, 0.7, 1),
    "RIDGE_CAUTION": (1, 2, 3, 6),
    "FIRST_WEIGHT": (1, 3, 6),
    "WEIGHT_COST": (0.25, 0.5, 1, 2),
}
OF_THE_HEAD: Grid = {
    "HEAD_SMOOTHING": (0.01, 0.02, 0.05),
    "HEAD_SPREAD": (0.7, 1, 1.25, 2),
    "POSTERIOR_SPREAD": (0.2, 0.4, 0.8),
    "HEAD_COST": (0.3, 0.6, 1, 1.5),
}
LOSS_WEIGHT = 3
"""A point lost counts as three gained."""
MOST_ITEMS = 3_000


def over_majority(crowd: Crowd) -> Case:
    plain = majority_accuracy(crowd)
    return crowd.name, lambda: judge(correct_labels(crowd.votes, crowd.features), crowd)[0] - plain


def thinned(crowd: Crowd, each: int, seed: int) -> Crowd:
    """With `each` random votes an item, on a few thousand items. Those that have a truth come first."""
    items = pd.concat([crowd.truth["item"], crowd.votes["item"]]).drop_duplicates().head(MOST_ITEMS)
    votes = crowd.votes[crowd.votes["item"].isin(items)].sample(frac=1, random_state=seed)
    return replace(crowd, votes=votes.groupby("item").head(each))


def vote_cases(crowds: list[Crowd]) -> Iterator[Case]:
    for crowd in crowds:
        yield over_majority(crowd)
        for each in (2, 3, 5):
            if each + 0.5 < len(crowd.votes) / crowd.votes["item"].nunique():
                yield over_majority(thinned(crowd, each, seed=each))


def feature_cases(data: Path) -> Iterator[Case]:
    yield from (over_majority(load_crowd(data, "real", name)) for name in REAL)
    for seed, name in enumerate(names(data, "uci")):
        yield over_majority(simulated_crowd(data, name, ("gaussian", "bias")[seed % 2], seed))


def head_cases(crowds: list[Crowd]) -> Iterator[Case]:
    """What 100 random gold labels gain on the other items, less half of the calibration error."""

    def gain(crowd: Crowd, gold: pd.DataFrame, without: float) -> float:
        accuracy, _, error = judge(correct_labels(crowd.votes, gold=gold), crowd)
        return float(accuracy - without - error / 2)

    for crowd in crowds:
        plain = correct_labels(crowd.votes)
        for seed in range(100, 103):
            gold = crowd.truth.sample(100, random_state=seed).assign(sample="random")
            rest = replace(crowd, truth=crowd.truth.drop(gold.index))
            yield crowd.name, partial(gain, rest, gold, judge(plain, rest)[0])


def gains(cases: list[Case], settings: list[dict[str, float]]) -> pd.DataFrame:
    """A row for each case, named by its family, and a column for each setting."""
    columns = []
    for setting in settings:
        with patch.multiple(constants, **setting):
            columns.append([run() for _, run in cases])
    # Crowds such as zencrowd_in and zencrowd_us share their items, and leave together.
    return pd.DataFrame(columns, columns=[name.partition("_")[0] for name, _ in cases]).T


def drawn(grid: Grid, draws: int) -> list[dict[str, float]]:
    rng = np.random.default_rng(0)
    return [{name: rng.choice(values).item() for name, values in grid.items()} for _ in range(draws)]


def searched(cases: list[Case], grid: Grid, draws: int) -> tuple[object, ...]:
    settings = [{name: getattr(constants, name) for name in grid}, *drawn(grid, draws)]
    table = gains(cases, settings)
    score = table.mask(table < 0, LOSS_WEIGHT * table).groupby(level=0).mean()
    candidates, means = score.iloc[:, 1:], table.groupby(level=0).mean()
    left_out = [means.loc[family, candidates.drop(family).mean().idxmax()] for family in score.index]
    best = settings[int(candidates.mean().idxmax())]
    return len(score), draws, means[0].mean(), float(np.mean(left_out)), means.mean().min(), best


def rows(data: Path) -> Iterator[tuple[object, ...]]:
    crowds = {
        kind: [load_crowd(data, kind, name) for name in names(data, kind)]
        for kind in ("votes", "panels", "more_votes")
    }
    taught = [crowd for crowd in crowds["votes"] + crowds["panels"] if crowd.name not in LEFT_OUT]
    every = [crowd for some in crowds.values() for crowd in some]
    yield "The votes", *searched(list(vote_cases(every)), OF_THE_VOTES, 50)
    yield "The features", *searched(list(feature_cases(data)), OF_THE_FEATURES, 24)
    yield "The gold head", *searched(list(head_cases(taught)), OF_THE_HEAD, 24)


if __name__ == "__main__":
    header = ["Constants of", "Families", "Settings", "Defaults", "Left out", "Worst setting", "Best setting"]
    print_table(header, rows(data_folder(__doc__)))
