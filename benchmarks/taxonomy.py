"""A simulated crowd that files products in a large taxonomy: `python -m benchmarks.taxonomy`.

Written without sight of the model or of the other simulators, and not tuned on the model's results.
The tree is department > aisle > class. Each seed draws another catalogue and another crowd.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import crowd_pipeline
from benchmarks.data import Crowd, print_table

Ints = NDArray[np.int64]
SYLLABLES = np.array([c + v for c in "bdfgklmnprstvz" for v in "aeiou"], dtype=object)


def _zipf(rng: np.random.Generator, choices: int, size: int, power: float = 1.0) -> Ints:
    weight = np.arange(1.0, choices + 1) ** -power
    return rng.choice(choices, size, p=weight / weight.sum())


def _parents(rng: np.random.Generator, children: int, parents: int) -> Ints:
    """Each child's parent, sorted. Every parent has a child, and some have many."""
    extra = rng.multinomial(children - parents, rng.dirichlet(np.full(parents, 1.5)))
    return np.repeat(np.arange(parents), 1 + extra)


def _within(rng: np.random.Generator, group: Ints, weight: NDArray[np.float64], of: Ints) -> Ints:
    """For each class in `of`, a class of the same (sorted) group, drawn by weight. It may be itself."""
    edges = np.r_[0, weight.cumsum()]
    low, high = (edges[np.searchsorted(group, group[of], side)] for side in ("left", "right"))
    return np.searchsorted(edges, rng.uniform(low, high), "right") - 1


def _titles(
    rng: np.random.Generator, label: Ints, rival: Ints, aisle: Ints, department: Ints, vague: Ints
) -> list[str]:
    """Titles for items of these classes, aisles and departments. A vague one does not name the product."""
    n, size = len(label), 30_000
    parts = rng.choice(SYLLABLES, (size, 4))
    words = np.where(np.arange(4) < rng.integers(2, 5, (size, 1)), parts, "").sum(axis=1)
    cuts = rng.integers(1, 4, (4, size))  # four misspellings a word: a letter dropped or doubled
    typos = np.array(
        [
            [w[:c] + w[c] * (k % 2 * 2) + w[c + 1 :] for w, c in zip(words, cuts[k], strict=True)]
            for k in range(4)
        ]
    )
    brand, name, kind, attribute, family = (rng.integers(size, size=(size, k)) for k in (25, 6, 4, 30, 40))
    typo_rate, plain = rng.uniform(0.02, 0.07), ~vague.astype(bool)
    slots = [  # the word, and the chance that the title has it
        (brand[np.where(rng.random(n) < 0.6, aisle, -1 - department), _zipf(rng, 25, n)], 0.75),
        (_zipf(rng, 300, n), 0.6),  # colours and sales talk, the same everywhere
        (attribute[aisle, _zipf(rng, 30, n)], 0.55),
        (name[label, _zipf(rng, 6, n, 1.3)], 0.75 * plain),  # the product's name or a synonym
        (kind[aisle, _zipf(rng, 4, n, 1.5)], 0.65 * plain),  # the noun that siblings share
        (attribute[-1 - label, _zipf(rng, 30, n)], 0.35 * plain),
        (name[rival, _zipf(rng, 6, n, 1.3)], 0.15),  # "case for phone", or stuffed keywords
        (family[department, _zipf(rng, 40, n)], 0.5),
        (_zipf(rng, 300, n), 0.35),
        (rng.integers(size, size=n), np.where(plain, 0.5, 1.0)),  # a model name
    ]
    columns = []
    for word, chance in slots:
        spelt = np.where(rng.random(n) < typo_rate, typos[rng.integers(4, size=n), word], words[word])
        columns.append(np.where(rng.random(n) < chance, spelt, ""))
    return [" ".join(filter(None, row)) or "item" for row in zip(*columns, strict=True)]


def taxonomy(items: int, classes: int, seed: int) -> Crowd:
    """A catalogue with titles, and its votes. The rarest classes may have no item."""
    rng = np.random.default_rng(seed)
    aisles = max(1, classes // int(rng.integers(6, 11)))
    aisle = _parents(rng, classes, aisles)
    department = _parents(rng, aisles, round(aisles**0.5))[aisle]
    share = (rng.permutation(classes) + 3.0) ** -rng.uniform(0.9, 1.3)
    label = rng.choice(classes, items, p=share / share.sum())
    fame = np.sqrt(share)  # mistakes lean to the well-known classes
    catch_all = np.searchsorted(department, department)  # a department's first class is its "other"

    def near(of: Ints) -> Ints:
        """Mostly a sibling; a cousin where the draw fell on the class itself."""
        drawn = _within(rng, aisle, fame, of)
        return np.where(drawn == of, _within(rng, department, fame, of), drawn)

    # An item's rival is the wrong class that tempts everybody, often its class's usual look-alike.
    rival = np.where(rng.random(items) < 0.5, near(np.arange(classes))[label], near(label))
    vague = rng.binomial(1, rng.uniform(0.06, 0.16), items)
    hard = rng.random(items) < rng.uniform(0.03, 0.08)
    difficulty = rng.normal(0, 0.5, classes)[label] + rng.normal(0, 0.7, items) + vague + 3 * hard
    difficulty -= 0.15 * np.log(share / np.median(share[label]))[label]  # rare classes are overlooked

    workers = max(20, int(items**0.5 * rng.uniform(0.4, 1.0)))
    workload = rng.lognormal(0, rng.uniform(0.8, 1.4), workers)
    skill = rng.normal(rng.uniform(2.1, 2.7), rng.uniform(0.4, 0.9), (workers, 1))
    skill = skill + rng.normal(0, 0.4, (workers, department[-1] + 1))  # log odds, by department
    spammer = rng.random(workers) < rng.uniform(0.02, 0.08)
    workload[spammer] = np.minimum(workload[spammer], 3)  # the busiest spammers get caught
    several = rng.random(items) < rng.uniform(0.1, 0.3) * (1 + 0.5 * (hard | (vague > 0)))
    item = np.repeat(np.arange(items), np.where(several, rng.choice([2, 3, 3, 5], items), 1))
    n, true = len(item), label[item]
    worker = rng.choice(workers, n, p=workload / workload.sum())

    anything = rng.integers(classes, size=n)
    wrong = np.where(rng.random(n) < np.where(hard[item], 0.8, 0.45), rival[item], near(true))
    wrong = np.where(rng.random(n) < 0.08, anything, wrong)
    gives_up = rng.beta(2, rng.uniform(10, 25), workers)[worker] * (1 + vague[item])
    wrong = np.where(rng.random(n) < gives_up, catch_all[true], wrong)
    vote = np.where(rng.logistic(size=n) < skill[worker, department[true]] - difficulty[item], true, wrong)
    habit = rng.choice(catch_all, workers)[worker]  # half of the spammers keep to one answer
    vote = np.where(spammer[worker], np.where(worker % 2, habit, anything), vote)

    ids = np.array([f"i{i}" for i in range(items)], dtype=object)
    names = np.array([f"c{c}" for c in rng.permutation(classes)], dtype=object)  # they hide the tree
    votes = pd.DataFrame({"item": ids[item], "worker": [f"w{w}" for w in worker], "label": names[vote]})
    titles = _titles(rng, label, rival, aisle[label], department[label], vague)
    return Crowd(
        f"taxonomy-{items}-{classes}-{seed}",
        votes.drop_duplicates(["item", "worker"], ignore_index=True),
        pd.DataFrame({"item": ids, "title": titles}),
        pd.DataFrame({"item": ids, "label": names[label]}),
    )


def score(items: int, classes: int, seed: int) -> list[object]:
    """One row of the table, in percent. Rare classes are the rarer half of those that have an item."""
    crowd = taxonomy(items, classes, seed)
    truth = crowd.truth.set_index("item")["label"]
    labels = crowd_pipeline.correct_labels(crowd.votes, crowd.features).labels.set_index("item")
    right = labels.loc[truth.index, ["label", "majority_label"]].eq(truth, axis=0)
    sizes = truth.groupby(truth).size()
    recall = right.groupby(truth).mean().loc[sizes.nsmallest(len(sizes) // 2).index].mean()
    figures = [*right.mean(), labels["confidence"].mean(), *recall]
    return [items, classes, seed, *(100 * float(figure) for figure in figures)]


if __name__ == "__main__":
    runs = [(20_000, 200, seed) for seed in range(5)] + [(100_000, 1_000, seed) for seed in range(2)]
    print_table(
        ["items", "classes", "seed", "accuracy", "majority", "confidence", "rare recall", "majority's"],
        (score(*run) for run in runs),
    )
