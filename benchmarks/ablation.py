"""What each part of `auto` is worth: the figures of one seed, with that part switched off."""

from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.auto import judge
from benchmarks.data import Crowd, data_folder, load_crowd, names, print_table, simulated_crowd
from crowd_pipeline import correct_labels
from crowd_pipeline.arrays import Floats
from crowd_pipeline.models import constants

SWITCHED_OFF = {
    "Nothing": nullcontext(),
    "Features": patch("crowd_pipeline.models.auto.model.Learners", lambda *_: None),
    "Refitting the feature models": patch.multiple(constants, ROUNDS=1),
    "Dependence (workers taken as independent)": patch.multiple(constants, DEPENDENCE_RATE=0),
    "The pull toward plain voting": patch.multiple(constants, ANCHOR=0),
    "Softening": patch.multiple(constants, SOFTENING=0),
}


def run(crowd: Crowd) -> Floats:
    return judge(correct_labels(crowd.votes, crowd.features), crowd)


def rows(data: Path) -> Iterator[tuple[object, ...]]:
    groups = [
        [load_crowd(data, "real", "music")],
        [load_crowd(data, "real", "labelme")],
        *(
            [simulated_crowd(data, name, noise, 0) for name in names(data, "uci")]
            for noise in ("gaussian", "bias")
        ),
        [load_crowd(data, "votes", name) for name in names(data, "votes")],
    ]
    for part, switch in SWITCHED_OFF.items():
        with switch:
            means = np.array([np.mean([run(crowd) for crowd in crowds], axis=0) for crowds in groups])
        yield part, *means[:, 0], means[-1, 2]


if __name__ == "__main__":
    header = [
        "Without",
        "Music",
        "LabelMe",
        "Tables, Gaussian",
        "Tables, bias",
        "17 crowds",
        "Their calibration error",
    ]
    print_table(header, rows(data_folder(__doc__)))
