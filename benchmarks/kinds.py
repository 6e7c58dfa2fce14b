"""Ratings, numbers, tags, pairs and text: against the plain rules and crowd-kit, intervals, and speed."""

import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import other_answers
from benchmarks.data import data_folder, print_table
from benchmarks.other_transcripts import transcript_project
from crowd_pipeline.kinds import KindFit, kind_named
from crowd_pipeline.kinds.models.word_voting import words_of
from crowd_pipeline.kinds.tags import split_tags
from crowd_pipeline_tests.kinds import simulated_answers as simulated

Rows = Iterator[tuple[object, ...]]
Answer = tuple[pd.DataFrame, dict[str, pd.DataFrame]]
_FRESH_SEEDS = range(8_000, 8_200)
"""The defaults were chosen on seeds below 7,200."""


def fit(kind: str, votes: pd.DataFrame) -> KindFit:
    return kind_named(kind).fit(kind_named(kind).tidy_votes(votes))


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """Processor seconds, which other programs on the machine do not lengthen."""
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def fastest(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """The best of as many runs as fit in three seconds. A first run also pays for loading libraries."""
    runs = [timed(work, *arguments)]
    while sum(seconds for _, seconds in runs) < 3:
        runs.append(timed(work, *arguments))
    return min(runs, key=lambda run: run[1])


def crowds(data: Path) -> Iterator[tuple[str, str, pd.DataFrame, pd.DataFrame]]:
    folders = [(path.parent.name, path) for path in sorted((data / "kinds").glob("*/*"))]
    for kind, folder in [("rating", data / "votes" / name) for name in ("web", "adult")] + folders:
        votes, truth = (
            pd.read_csv(folder / f"{name}.csv", keep_default_na=False) for name in ("annotations", "truth")
        )
        if "question" not in votes.columns:
            yield kind, folder.name, votes, truth
            continue
        for question, own in votes.groupby("question"):
            yield kind, f"{folder.name}: {question}", own, truth[truth["question"] == question]


def errors(kind: str, votes: pd.DataFrame, truth: pd.DataFrame) -> tuple[str, float, float]:
    """The method, its error, and the plain rule's. For tags it is 1 - F1, and for pairs 1 - Spearman."""
    found = fit(kind, votes)
    scores = kind_named(kind).score(found.labels, truth, **found.tables)
    method, ours = found.summary["method"], next(iter(scores.values()))
    if kind == "tags":
        return method, 1 - ours, 1 - scores["majority_f1"]
    if kind == "text":
        return method, ours, scores["majority_word_error_rate"]
    if kind == "pair":
        won = votes["label"].map({"left": 1, "right": 0, "tie": 0.5})
        wins = (
            pd.concat([won.set_axis(votes["left"]), 1 - won.set_axis(votes["right"])]).groupby(level=0).mean()
        )
        return method, 1 - ours, 1 - wins.corr(truth.set_index("item")["score"], method="spearman")
    answers, true = votes.groupby("item")["label"], truth.set_index("item")["label"]
    if kind == "rating":
        return method, ours, (answers.median() - true).abs().mean()
    return (
        method,
        ours,
        min(((rule - true) ** 2).mean() ** 0.5 for rule in (answers.mean(), answers.median())),
    )


def plain_rules(data: Path) -> Rows:
    for kind, name, votes, truth in crowds(data):
        if kind in ("rating", "number"):
            method, ours, plain = errors(kind, votes, truth)
            yield kind, name, method, f"{ours:.3f}", f"{plain:.3f}", ours / plain


def other_projects(seeds: range = _FRESH_SEEDS) -> Rows:
    """Our error over the plain rule's."""
    for kind in ("rating", "number", "tags", "pair", "text"):
        projects = [
            (f"seed {seed}", *transcript_project(seed))
            if kind == "text"
            else getattr(other_answers, kind)(seed)
            for seed in seeds
        ]
        found = [errors(kind, votes, truth)[1:] for _, votes, truth in projects]
        yield _ratios(kind, [name for name, _, _ in projects], found)


def other_transcripts(seeds: range = _FRESH_SEEDS[:40]) -> Rows:
    """Our word error rate over that of crowd-kit's ROVER."""
    found = []
    for seed in seeds:
        votes, truth = transcript_project(seed)
        theirs = kind_named("text").score(rover(votes)[0], truth)["word_error_rate"]
        found.append((errors("text", votes, truth)[1], theirs))
    yield _ratios("text", [f"seed {seed}" for seed in seeds], found)


def _ratios(kind: str, names: list[str], found: list[tuple[float, float]]) -> tuple[object, ...]:
    """Of our error to another's. Where an error can be zero, 0.003 is added to both."""
    ratios = np.divide(*(np.array(found) + 0.003 * (kind != "number")).T)
    worst, above = int(ratios.argmax()), [int((ratios > limit).sum()) for limit in (1.05, 1.1)]
    which = "{}: {:.3f} against {:.3f}".format(names[worst], *found[worst])
    return kind, float(np.exp(np.log(ratios).mean())), *above, ratios[worst], which


def by_task(labels: "pd.Series[Any]") -> Answer:
    return pd.DataFrame({"item": labels.index, "label": labels.to_numpy()}), {}


def rover(votes: pd.DataFrame) -> Answer:
    from crowdkit.aggregation import ROVER

    return by_task(
        ROVER(words_of, " ".join).fit_predict(votes.rename(columns={"item": "task", "label": "text"}))
    )


def peers(data: Path) -> Rows:
    from crowdkit.aggregation import BinaryRelevance, DawidSkene, NoisyBradleyTerry

    def tags(votes: pd.DataFrame) -> Answer:
        table = votes.assign(task=votes["item"], label=votes["label"].map(split_tags))
        return by_task(BinaryRelevance(DawidSkene(n_iter=10)).fit_predict(table))

    def pair(votes: pd.DataFrame) -> Answer:
        scores = NoisyBradleyTerry().fit_predict(votes)
        return votes, {"scores": pd.DataFrame({"item": scores.index, "score": scores.to_numpy()})}

    races = {"tags": ("BinaryRelevance", tags), "pair": ("NoisyBradleyTerry", pair), "text": ("ROVER", rover)}
    for kind, name, votes, truth in crowds(data):
        if kind in races:
            found, seconds = fastest(fit, kind, votes)
            (labels, tables), theirs = fastest(races[kind][1], votes)
            figure, ours = next(iter(kind_named(kind).score(found.labels, truth, **found.tables).items()))
            peer = kind_named(kind).score(labels, truth, **tables)[figure]
            yield (
                name,
                figure,
                f"{ours:.4f}",
                races[kind][0],
                f"{peer:.4f}",
                seconds,
                theirs,
                theirs / seconds,
            )


def intervals(seeds: range = range(100, 110)) -> Rows:
    def number(seed: int, **crowd: Any) -> float:
        votes, truth = simulated.numbers(seed=seed, **crowd)
        return float(kind_named("number").score(fit("number", votes).labels, truth)["coverage"])

    def pair(seed: int, **crowd: Any) -> float:
        votes, truth = simulated.pairs(seed=seed, **crowd)
        both = fit("pair", votes).tables["scores"].astype({"item": int}).merge(truth, on="item")
        return float(both["score_y"].between(both["low"], both["high"]).mean())

    cases: list[tuple[Callable[..., float], dict[str, Any]]] = [
        (number, {}),
        (number, {"bias": 0, "spammers": False}),
        (number, {"each": 2}),
        (number, {"each": 10}),
        (number, {"workers": 300}),
        (number, {"outliers": 0.05}),
        (pair, {}),
        (pair, {"ids": 200, "each": 1, "items": 2_000}),
        (pair, {"peculiar": 1.0}),
    ]
    for coverage, crowd in cases:
        yield (
            coverage.__name__,
            crowd or "",
            100 * float(np.mean([coverage(seed, **crowd) for seed in seeds])),
        )


def real_intervals(data: Path, gold_items: int = 30, draws: int = 5) -> Rows:
    """On the items that are not gold: without gold, with gold that is not marked as random, and with it."""
    number = kind_named("number")
    for kind, name, votes, truth in crowds(data):
        if kind != "number":
            continue
        tidy, held = number.tidy_votes(votes), [[number.score(fit(kind, votes).labels, truth)["coverage"]]]
        for sample in ("chosen", "random"):
            golds = (
                truth.sample(gold_items, random_state=seed).assign(sample=sample) for seed in range(draws)
            )
            held.append(
                [
                    number.score(number.fit(tidy, number.tidy_gold(gold)).labels, truth.drop(gold.index))[
                        "coverage"
                    ]
                    for gold in golds
                ]
            )
        yield name, *(100 * float(np.mean(shares)) for shares in held)


def speed() -> Rows:
    for kind, crowd in simulated.CROWDS.items():
        size = {"items": 20_000 if kind == "text" else 200_000, "workers": 2_000, "each": 5}
        votes = crowd(**size, **({"ids": 10_000} if kind == "pair" else {}))[0]
        yield kind, f"{len(votes):,}", timed(fit, kind, votes)[1]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder = data_folder(__doc__)
    print_table(["Kind", "Crowd", "Method", "Error", "Plain rule's", "Ratio"], plain_rules(folder))
    ratios = ["Geometric mean", "Runs above 1.05", "Above 1.1", "Worst", "Which"]
    print_table(["Against the plain rule", *ratios], other_projects())
    print_table(["Against ROVER", *ratios], other_transcripts())
    print_table(["Crowd", "Figure", "Ours", "Peer", "Peer's", "Seconds", "Peer's", "Speed-up"], peers(folder))
    print_table(["Kind", "Simulation", "90% intervals that hold, %"], intervals())
    print_table(
        ["Crowd", "Hold without gold, %", "With 30 gold", "With 30 random gold"], real_intervals(folder)
    )
    print_table(["Kind", "Answers", "Seconds"], speed())
