"""Run a study's experiments on all cores, keeping each result as it comes, and write what they found."""

import json
import os
import platform
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Parallel, cpu_count, delayed
from upath import UPath

from crowd_pipeline.errors import CrowdPipelineError, InputError
from crowd_pipeline.ingest import write_table
from crowd_pipeline.lake import Lake
from crowd_pipeline.lake.layout import LakeLike
from crowd_pipeline.lake.storage import fingerprint, write_text
from crowd_pipeline.pipeline import STAGES
from crowd_pipeline.progress import Progress, silent
from crowd_pipeline.settings import Settings, parse_settings
from crowd_pipeline.study.experiments import Flipping, Trial
from crowd_pipeline.study.methods import DEFAULT_METHODS, Function, parse_methods
from crowd_pipeline.study.page import render_page
from crowd_pipeline.study.sources import load_sources
from crowd_pipeline.study.tables import COLUMNS, comparisons, latex

FORMAT = 1
OUTPUTS = ("results.csv", "study.json", "tables.tex", "index.html")
PACKAGES = ("crowd-pipeline", "torch", "numpy", "scipy", "pandas", "scikit-learn", "imbalanced-learn")

Experiment = Trial | Flipping


@dataclass(frozen=True)
class Study:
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

    Seeds count up from the setting `seed`. `jobs` is the number of processes, by default one a core.
    """
    chosen, parsed, folder = (
        parse_settings(settings),
        parse_methods(methods),
        Path(out).expanduser().resolve(),
    )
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
    found, reused, failures = _complete([*trials, *flippings], folder / "runs", versions, jobs, progress)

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
        "machine": f"{platform.system()} {platform.machine()}, {cpu_count()} cores",
        "failures": failures,
    }
    curves = {each.source.name: found[each.title] for each in flippings if found.get(each.title)}
    _write(folder, rows, curves, record)
    return Study(rows[COLUMNS], sum(trial.title in reused for trial in done), failures)


def _check_folder(folder: Path) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file, and a study writes a folder. Give another --out.")
    theirs = [name for name in OUTPUTS if (folder / name).exists()]
    if theirs and not (folder / "runs").is_dir():
        raise InputError(f"{folder} holds a {theirs[0]} that no study wrote. Give another --out.")


def _complete(
    experiments: Sequence[Experiment],
    store: Path,
    versions: Mapping[str, str],
    jobs: int | None,
    progress: Progress,
) -> tuple[dict[str, dict[str, Any]], set[str], list[str]]:
    """What each experiment found, by its title; the titles that were stored already; and the failures."""
    code = [FORMAT, versions, {name: stage.version for name, stage in STAGES.items()}]
    files = {}
    for each in experiments:
        key = fingerprint(code, each.title, each.code, each.source.fingerprint, each.settings.model_dump())
        files[each.title] = store / f"{key}.json"
    store.mkdir(parents=True, exist_ok=True)
    found = {title: stored for title, file in files.items() if (stored := _read(file)) is not None}
    reused, failures = set(found), []
    # The largest go first, so that no core is left with a long run at the end.
    waiting = sorted(
        (each for each in experiments if each.title not in found), key=lambda each: -len(each.source.truth)
    )
    pool = Parallel(
        min(jobs or cpu_count(), max(len(waiting), 1)),
        return_as="generator_unordered",
        batch_size=1,
        max_nbytes=None,
    )
    _report(progress, len(found), len(experiments))
    for title, outcome in pool(delayed(_attempt)(each) for each in waiting):
        if isinstance(outcome, str):
            failures.append(f"{title}: {outcome}")
        else:
            write_text(UPath(files[title]), json.dumps(outcome))
            found[title] = outcome
        _report(progress, len(found) + len(failures), len(experiments))
    return found, reused, sorted(failures)


def _report(progress: Progress, done: int, total: int) -> None:
    # A log shows each task's name once, so the name holds the tenths.
    progress(f"Running {total:,} experiments: {10 * (10 * done // total)}%", done, total)


def _attempt(experiment: Experiment) -> tuple[str, dict[str, Any] | str]:
    """One failure, most likely in a user's method, must not cost the other experiments."""
    try:
        return experiment.title, experiment.run()
    except CrowdPipelineError as error:
        return experiment.title, str(error)
    except Exception as error:
        where = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{Path(where.filename).name}, line {where.lineno}"
        return experiment.title, f"{type(error).__name__}: {error} ({place})"


def _read(file: Path) -> dict[str, Any] | None:
    try:
        stored: dict[str, Any] = json.loads(file.read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    return stored


def _write(folder: Path, rows: pd.DataFrame, curves: Mapping[str, Any], record: Mapping[str, Any]) -> None:
    write_table(rows[COLUMNS], folder / "results.csv")
    compared = comparisons(rows, record["methods"])
    write_text(UPath(folder / "study.json"), json.dumps(record, indent=2) + "\n")
    write_text(UPath(folder / "tables.tex"), "\n".join(map(latex, compared)))
    write_text(UPath(folder / "index.html"), render_page(rows, compared, curves, record))
