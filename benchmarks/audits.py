"""How often an audit's 95% interval holds the true accuracy, over 200 simulated audits for each crowd.

A model is right 60% to 97% of the time. Each of 300 items gets answers from some of 20 workers. The plain
interval is Wilson's on the share of items that a majority confirms.

Then one audit on each recorded crowd with enough votes: an item's first vote is the model's label, and five
others say whether they agree.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.data import data_folder, load_crowd, names, print_table
from crowd_pipeline.campaign.audit import estimate_accuracy
from crowd_pipeline.intervals import wilson

AUDITS, ITEMS, WORKERS, GOLDEN = 200, 300, 20, 50


@dataclass(frozen=True)
class Crowd:
    name: str
    confirms_right: float
    refuses_wrong: float
    hard_items: bool = False
    """A tenth of the right labels and three tenths of the wrong ones leave everyone nearly guessing."""


CROWDS = (
    Crowd("95% right", 0.95, 0.95),
    Crowd("85% right", 0.85, 0.85),
    Crowd("75% right", 0.75, 0.75),
    Crowd("Leans to yes: 90% and 70%", 0.9, 0.7),
    Crowd("The same, with hard items", 0.9, 0.7, hard_items=True),
)


def audit(crowd: Crowd, answers: int, golden: int, rng: np.random.Generator) -> tuple[float, ...]:
    accuracy = rng.uniform(0.6, 0.97)
    right = rng.random(ITEMS) < accuracy
    confirms, refuses = (
        rng.beta(20 * mean, 20 * (1 - mean), WORKERS) for mean in (crowd.confirms_right, crowd.refuses_wrong)
    )
    who = rng.random((ITEMS, WORKERS)).argsort(axis=1)[:, :answers]
    skill = np.where(right[:, None], confirms[who], refuses[who])
    if crowd.hard_items:
        skill[rng.random(ITEMS) < np.where(right, 0.1, 0.3)] = 0.55
    yes = ((rng.random(skill.shape) < skill) == right[:, None]).sum(axis=1)
    tests = [(int(rng.binomial(golden, each.mean())), golden) for each in (confirms, refuses)]
    found = estimate_accuracy(yes, np.full(ITEMS, answers), *tests)
    low, high = wilson((2 * yes > answers).mean(), ITEMS)
    return (
        found.low <= accuracy <= found.high,
        found.high - found.low,
        abs(found.accuracy - accuracy),
        low <= accuracy <= high,
    )


def rows() -> Iterator[list[object]]:
    for answers, golden in ((5, 0), (3, GOLDEN)):
        for crowd in CROWDS:
            rng = np.random.default_rng(1)
            means = np.mean([audit(crowd, answers, golden, rng) for _ in range(AUDITS)], axis=0)
            yield [crowd.name, answers, 2 * golden, *(f"{100 * mean:.1f}" for mean in means)]


def recorded_rows(data: Path) -> Iterator[list[object]]:
    for name in names(data, "votes"):
        crowd = load_crowd(data, "votes", name)
        truth = crowd.truth.set_index("item")["label"]
        votes = crowd.votes[crowd.votes["item"].isin(truth.index)].sample(frac=1, random_state=0)
        votes = votes.assign(place=votes.groupby("item").cumcount())
        six = votes.pivot(index="item", columns="place", values="label").reindex(columns=range(6)).dropna()
        if len(six) >= 100:
            accuracy = (six[0] == truth[six.index]).mean()
            drawn = six.sample(min(ITEMS, len(six)), random_state=0).to_numpy()
            found = estimate_accuracy((drawn[:, 1:] == drawn[:, :1]).sum(axis=1), np.full(len(drawn), 5))
            held = "yes" if found.low <= accuracy <= found.high else "no"
            yield [name, 100 * accuracy, 100 * found.low, 100 * found.high, held]


if __name__ == "__main__":
    data = data_folder(__doc__)
    header = [
        "Crowd",
        "Answers an item",
        "Golden answers",
        "Held, %",
        "Width",
        "Error",
        "Plain interval held, %",
    ]
    print_table(header, rows())
    print()
    print_table(["Recorded crowd", "Accuracy", "Low", "High", "Held"], recorded_rows(data))
