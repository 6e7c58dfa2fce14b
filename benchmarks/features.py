"""The time that encoding features and writing a report take, on simulated data."""

import time
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.data import print_table
from crowd_pipeline.pipeline import gold_labels, item_features, raw_crowd_labels, run_chain
from crowd_pipeline.reports.quality import render_quality_report
from crowd_pipeline.settings import Settings

T = TypeVar("T")


def timed(work: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def encoding(rng: np.random.Generator) -> Iterator[tuple[str, float]]:
    numbers = pd.DataFrame(rng.standard_normal((1_000_000, 64), dtype=np.float32)).rename_axis("item")
    yield "Encode 1,000,000 items of 64 numbers", timed(lambda: item_features(numbers, Settings()))[1]

    vocabulary = np.array([f"word{n}" for n in range(80_000)], dtype=object)
    texts = [" ".join(words) for words in vocabulary[rng.zipf(1.2, (200_000, 12)) % len(vocabulary)]]
    frame = pd.DataFrame({"text": texts}).rename_axis("item")
    yield "Encode 200,000 texts of 12 words", timed(lambda: item_features(frame, Settings()))[1]
    peer = TfidfVectorizer(ngram_range=(1, 2), min_df=2, max_features=100_000, sublinear_tf=True)
    yield "The same with scikit-learn's `TfidfVectorizer`", timed(lambda: peer.fit_transform(texts))[1]


def reporting(items: int, rng: np.random.Generator) -> tuple[str, float]:
    item = np.repeat(np.arange(items), 3)
    label = np.where(rng.random(len(item)) < 0.7, item % 10, rng.integers(10, size=len(item)))
    votes = pd.DataFrame(
        {"item": item, "worker": rng.integers(items // 200 + 30, size=len(item)), "label": label}
    )
    roots = {
        "raw_crowd_labels": raw_crowd_labels(votes),
        "gold_labels": gold_labels(None),
        "item_features": item_features(None, Settings()),
    }
    tables = run_chain(roots, Settings())
    page, seconds = timed(lambda: render_quality_report("simulated", tables))
    return f"Report on {items:,} items ({len(page.encode()) // 1000} kB)", seconds


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    print_table(("Work", "Seconds"), [*encoding(rng), reporting(1_000, rng), reporting(1_000_000, rng)])
