"""How much the constants owe to the crowds that they were chosen on, found by leaving each crowd out."""

from collections.abc import Callable
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.auto import judge
from benchmarks.data import Crowd, data_folder, load_crowd, names, print_table
from benchmarks.gold import LEFT_OUT
from crowd_pipeline import correct_labels
from crowd_pipeline.models import constants

OF_THE_VOTES = (
    "CLASS_VOTES",
    "WORKER_VOTES",
    "LEVEL_VOTES",
    "USUAL_CORRELATION",
    "DEPENDENCE_RATE",
    "ANCHOR",
)
FACTORS = (0.5, 2)
Choices = dict[str, dict[str, Any]]


def without_gold(crowd: Crowd) -> float:
    return judge(correct_labels(crowd.votes), crowd)[0]


def with_gold(crowd: Crowd) -> float:
    drawn = crowd.truth.sample(100, random_state=0).assign(sample="random")
    rest = Crowd(crowd.name, crowd.votes, None, crowd.truth.drop(drawn.index))
    return judge(correct_labels(crowd.votes, gold=drawn), rest)[0]


def compared(crowds: list[Crowd], accuracy: Callable[[Crowd], float], choices: Choices) -> list[float]:
    """The mean with the defaults, with each crowd's choice made without it, and with the worst and best."""
    table = pd.DataFrame({"defaults": list(map(accuracy, crowds))}, index=[crowd.name for crowd in crowds])
    for name, changes in choices.items():
        with patch.multiple(constants, **changes):
            table[name] = [accuracy(crowd) for crowd in crowds]
    # Crowds such as zencrowd_in and zencrowd_us share their items, and leave together.
    family = table.index.str.partition("_").get_level_values(0)
    left_out = [
        row[table[family != own].mean().idxmax()]
        for (_, row), own in zip(table.iterrows(), family, strict=True)
    ]
    return [table["defaults"].mean(), float(np.mean(left_out)), table.mean().min(), table.mean().max()]


def main() -> None:
    data = data_folder(__doc__)
    real, more, panels = (
        [load_crowd(data, kind, name) for name in names(data, kind)]
        for kind in ("votes", "more_votes", "panels")
    )
    of_votes = {
        f"{name} {by}": {name: getattr(constants, name) * by} for name in OF_THE_VOTES for by in FACTORS
    }
    spreads = constants.HEAD_SPREADS
    of_head = {
        f"{name} {by}": {"HEAD_SPREADS": spreads | {name: spreads[name] * by}}
        for name in ("posterior", "worker", "class", "share")
        for by in FACTORS
    }
    taught = [crowd for crowd in real + panels if crowd.name not in LEFT_OUT]
    print_table(
        ["Constants", "Crowds", "Defaults", "Chosen without the crowd", "Worst choice", "Best choice"],
        [
            ("Of the votes", len(real + more), *compared(real + more, without_gold, of_votes)),
            ("Of the gold head", len(taught), *compared(taught, with_gold, of_head)),
        ],
    )


if __name__ == "__main__":
    main()
