"""Label errors in tables with one label an item, clean tables, and a saved model on new items."""

from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from benchmarks.auto import REAL, SEEDS, judge
from benchmarks.data import Crowd, data_folder, load_crowd, names, print_table
from crowd_pipeline import correct_labels, ingest
from crowd_pipeline.models import constants


def one_label(data: Path, name: str, seed: int) -> Crowd:
    """The news articles, or a real crowd thinned to one random vote an item."""
    if name != "news":
        crowd = load_crowd(data, "real", name)
        votes = crowd.votes.sample(frac=1, random_state=seed).drop_duplicates("item")[["item", "label"]]
        return Crowd(name, votes, crowd.features, crowd.truth)
    table = pd.read_csv(data / "one_label/news/labelled.csv", dtype=str)
    return Crowd(
        name,
        table[["item", "label"]],
        table[["item", "text"]],
        ingest.read_gold(data / "one_label/news/truth.csv"),
    )


def precision(crowd: Crowd, seed: int) -> float:
    issues = correct_labels(crowd.votes, crowd.features, seed=seed).issues.merge(crowd.truth, on="item")
    return 100 * average_precision_score(
        issues["given_label"] != issues["label_y"], issues["error_probability"]
    )


def precision_rows(data: Path) -> Iterator[tuple[object, ...]]:
    for name in ("news", "music", "labelme", "sentiment_polarity"):
        crowds = [one_label(data, name, seed) for seed in SEEDS]
        with patch.multiple(constants, SLNC_WEIGHT=0):
            without = np.mean([precision(crowd, seed) for seed, crowd in enumerate(crowds)])
        yield name, np.mean([precision(crowd, seed) for seed, crowd in enumerate(crowds)]), without


def changed_in_clean_tables(data: Path) -> pd.Series:
    tables = {
        name: ingest.read_labelled_table(next((data / "uci").glob(f"{name}.*")))
        for name in names(data, "uci")
    }
    crowds = [*(load_crowd(data, "real", name) for name in REAL), one_label(data, "news", 0)]
    tables |= {crowd.name: (crowd.features, crowd.truth[["item", "label"]]) for crowd in crowds}
    kept = {
        name: len(correct_labels(truth, features).labels.merge(truth)) / len(truth)
        for name, (features, truth) in tables.items()
    }
    return 100 - 100 * pd.Series(kept)


def gain_on_new_items(crowd: Crowd, seed: int) -> float:
    """Over majority vote, on 300 items that the model was not fitted on."""
    new = crowd.truth["item"].sample(300, random_state=seed)
    fitted, unseen = (
        [frame[frame["item"].isin(new) == side] for frame in (crowd.votes, crowd.features)]
        for side in (False, True)
    )
    return float(np.subtract(*judge(correct_labels(*fitted, seed=seed).model.predict(*unseen), crowd)[:2]))


if __name__ == "__main__":
    folder = data_folder(__doc__)
    print_table(["Labels", "Average precision", "Without SLNC's stages"], precision_rows(folder))
    changed = changed_in_clean_tables(folder)
    print(
        f"\nChanged in {len(changed)} clean tables: mean {changed.mean():.2f}%",
        f"most {changed.nlargest(3).round(2).to_dict()}",
    )
    labelme = load_crowd(folder, "real", "labelme")
    print("Gain on 300 new LabelMe items:", [round(gain_on_new_items(labelme, seed), 1) for seed in SEEDS])
