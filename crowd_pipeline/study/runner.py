"""Plan a study's experiments, have them run, and write what they found."""

import json
import os
import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import cpu_count
from upath import UPath

from crowd_pipeline.errors import InputError, count
from crowd_pipeline.ingest import write_table
from crowd_pipeline.lake import Lake
from crowd_pipeline.lake.storage.file_io import fingerprint, write_text
from crowd_pipeline.lake.storage.layout import LakeLike
from crowd_pipeline.pipeline import STAGES
from crowd_pipeline.progress import Progress, silent
from crowd_pipeline.settings import Settings, parse_settings
from crowd_pipeline.study.comparisons import COLUMNS, comparisons, latex_file
from crowd_pipeline.study.experiments import Experiment, Flipping, Trial
from crowd_pipeline.study.methods import DEFAULT_METHODS, Function, parse_methods
from crowd_pipeline.study.page import render_page
from crowd_pipeline.study.pool import complete
from crowd_pipeline.study.sources import load_sources

FORMAT = 1
STORE = "study-runs"
OUTPUTS = ("results.csv", "study.json", "tables.tex", "index.html")
PACKAGES = ("crowd-pipeline", "torch", "numpy", "scipy", "pandas", "scikit-learn", "imbalanced-learn")


@dataclass(frozen=True)
class Study:
    """What `run_study` found.

    Example:
        >>> study = run_study(["birds"], "study", methods=["majority", "auto"])  # doctest: +SKIP
        >>> study.results.groupby("method")["accuracy"].mean()  # doctest: +SKIP
    """

    results: pd.DataFrame
    """`dataset, noise_model, method, seed, accuracy, macro_f1, seconds`, as in results.csv."""
    reused: int
    """Rows of `results` that an earlier call had finished."""
    failures: list[str]
    """A sentence for each experiment that raised an error. The next call tries those again."""


def run_study(
    sources: Sequence[str | os.PathLike[str]],
    out: str | os.PathLike[str],
    *,
    methods: Sequence[str | Function] = DEFAULT_METHODS,
    seeds: int = 1,
    settings: Mapping[str, Any] | Settings | None = None,
    jobs: int | None = None,
    lake: LakeLike = None,
    progress: Progress = silent,
) -> Study:
    """Run every source, noise model, method and seed that the folder `out` does not hold yet.

    Args:
        sources: Datasets with their truth: files, folders, or names in the lake.
        out: The folder for the results, the tables and the report.
        methods: Names of methods, `file.py:function`, or functions.
        seeds: How many seeds to run. They count up from the setting `seed`.
        settings: The keys that `--set` takes, for all methods.
        jobs: The number of processes, by default one a core.
        lake: Where the named datasets are. By default, the lake that the command line uses.
        progress: Called with a task's name, the steps done and the steps in all.

    Returns:
        Each experiment's scores, and the failures.

    Raises:
        InputError: A source, method or setting cannot be used, or `out` holds files that no study wrote.

    Example:
        >>> run_study(["birds"], "study", methods=["majority", "auto"], seeds=5).failures  # doctest: +SKIP
        []
    """
    chosen, parsed = parse_settings(settings), parse_methods(methods)
    folder = Path(out).expanduser().resolve()
    if "method" in chosen.model_fields_set:
        raise InputError("A study does not take the setting method. Name the methods with --methods.")
    if seeds < 1 or (jobs is not None and jobs < 1):
        raise InputError("A study needs at least one seed and one job.")
    _check_folder(folder)
    loaded = load_sources([str(each) for each in sources], Lake.open(lake), chosen, progress)

    seeded = [parse_settings(chosen, {"seed": chosen.seed + step}) for step in range(seeds)]
    trials = [
        Trial(source, each, noise_model, method)
        for source in loaded
        for noise_model in source.noise_models
        for method in parsed
        for each in seeded
    ]
    names = [method.name for method in parsed]
    flippings = [Flipping(source, chosen) for source in loaded if "slnc" in names]
    versions = {name: version(name) for name in PACKAGES} | {"python": platform.python_version()}
    (folder / STORE).mkdir(parents=True, exist_ok=True)
    experiments: list[Experiment] = [*trials, *flippings]
    files = {folder / STORE / f"{_key(each, versions)}.json": each for each in experiments}
    outcomes = complete(files, jobs, progress)
    found = outcomes.found

    progress("Writing the report", 0, 1)
    done = [trial for trial in trials if trial.title in found]
    rows = pd.DataFrame(
        [
            {"dataset": each.source.name, "noise_model": each.noise_model, "method": each.method.name}
            | {"seed": each.settings.seed, **found[each.title]}
            for each in done
        ],
        columns=[*COLUMNS, "by_threshold"],
    )
    record = {
        "format": FORMAT,
        "sources": {source.name: source.fingerprint for source in loaded},
        "methods": names,
        "seeds": [each.seed for each in seeded],
        "settings": chosen.model_dump(mode="json", exclude={"method"}),
        "versions": versions,
        "machine": f"{platform.system()} {platform.machine()}, {count(cpu_count(), 'core')}",
        "failures": outcomes.failures,
    }
    curves = {each.source.name: found[each.title] for each in flippings if found.get(each.title)}
    _write(folder, rows, curves, record)
    return Study(rows[COLUMNS], sum(trial.title in outcomes.reused for trial in done), outcomes.failures)


def _check_folder(folder: Path) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file, and a study writes a folder. Give another --out.")
    theirs = [name for name in OUTPUTS if (folder / name).exists()]
    if theirs and not (folder / STORE).is_dir():
        raise InputError(f"{folder} holds a {theirs[0]} that no study wrote. Give another --out.")


def _key(experiment: Experiment, versions: Mapping[str, str]) -> str:
    """A hash of all that decides what an experiment finds."""
    code = [FORMAT, versions, {name: stage.version for name, stage in STAGES.items()}, experiment.code]
    inputs = [experiment.source.fingerprint, experiment.settings.model_dump()]
    return fingerprint(experiment.title, code, inputs)


def _write(folder: Path, rows: pd.DataFrame, curves: Mapping[str, Any], record: Mapping[str, Any]) -> None:
    write_table(rows[COLUMNS], folder / "results.csv")
    compared = comparisons(rows, record["methods"])
    write_text(UPath(folder / "study.json"), json.dumps(record, indent=2) + "\n")
    write_text(UPath(folder / "tables.tex"), latex_file(compared, record))
    write_text(UPath(folder / "index.html"), render_page(rows, compared, curves, record))
