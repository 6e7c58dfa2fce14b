"""What a user names as a source (a file, a folder, a dataset or DataFrames), taken into the lake."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
from upath import UPath

from crowd_pipeline.errors import InputError
from crowd_pipeline.features import ReadImage
from crowd_pipeline.ingest import Reading
from crowd_pipeline.lake.build import Build
from crowd_pipeline.lake.config import DatasetConfig, FileEntry
from crowd_pipeline.lake.dataset import (
    Dataset,
    RawFile,
    Role,
    check_files,
    dataset_names,
    open_dataset,
    role_of,
    scan,
    unknown_dataset,
)
from crowd_pipeline.lake.frames import frame_bytes
from crowd_pipeline.lake.inputs import Inputs
from crowd_pipeline.lake.layout import Lake
from crowd_pipeline.lake.media import spooled
from crowd_pipeline.lake.names import Partition, is_name, name_from
from crowd_pipeline.lake.revision import Revision, revising
from crowd_pipeline.lake.storage import file_digest
from crowd_pipeline.progress import Progress, silent
from crowd_pipeline.settings import parse_settings


@dataclass(frozen=True)
class Imported:
    build: Build
    """The build that checked the import."""
    notes: list[str]
    """What changed in the raw dataset, in sentences."""

    @property
    def partition(self) -> Partition:
        return self.build.partition


def open_source(lake: Lake, source: str, reading: Reading | None = None, *, table: bool = False) -> Inputs:
    """Read a file (of votes, or a labelled `table`), a folder or a dataset, and import nothing."""
    path, name = _locate(lake, source)
    if path is None:
        dataset = open_dataset(lake, name)
    elif path.is_dir():
        dataset = _folder(path, name)
    else:
        role: Role = "table" if table else "annotations"
        file = RawFile(path.name, role, path, file_digest(path), FileEntry())
        dataset = Dataset(name, UPath(path.parent), DatasetConfig(), (file,))
    options = reading.model_dump(exclude_none=True) if reading else {}
    files = (
        replace(file, entry=file.entry.model_copy(update=options)) if file.role == "annotations" else file
        for file in dataset.files
    )
    return Inputs(replace(dataset, files=tuple(files)))


def import_source(
    lake: Lake,
    source: str,
    name: str | None = None,
    *,
    files: Mapping[Role, Path | None] | None = None,
    reading: Reading | None = None,
    noise_model: str | None = None,
    overrides: Mapping[str, object] | None = None,
    save: bool = False,
    progress: Progress = silent,
) -> Imported:
    """Make a dataset of a source and further `files`, or bring the one that it made up to date.

    `overrides` become the standing settings with `save`, or if the dataset is new and brings none.
    """
    path, own_name = _locate(lake, source)
    if path is None and name not in (None, own_name):
        raise InputError(f"{own_name} is already a dataset of the lake. Leave out --name.")
    simulated = Partition(name or own_name, noise_model or "observed").simulated
    parse_settings(overrides)
    with revising(lake, name or own_name) as revision:
        if path is None:
            _reread(revision, reading, lake)
        elif path.is_dir():
            _add_folder(revision, path, reading)
        else:
            _claim(revision, str(path), path)
            held = {file.role for file in revision.dataset.files if file.entry.source == str(path)}
            table = "table" in held or (simulated and not held and not (files or {}).get("truth"))
            revision.add(path, "table" if table else "annotations", reading)
        for role, file in (files or {}).items():
            if file is not None:
                revision.add(
                    file, role, replaces=_features_to_replace(revision, file) if role == "features" else None
                )

        dataset = revision.dataset
        chosen = parse_settings(dataset.settings, overrides)
        if save or (revision.is_new and not dataset.config.settings):
            revision.configure(settings=_standing(chosen.model_dump(mode="json", exclude_unset=True)))
        noise_model = noise_model or dataset.noise_models[0]
        if (
            revision.is_new
            and simulated
            and not dataset.of("annotations")
            and not dataset.config.noise_models
        ):
            revision.configure(noise_models=(noise_model,))
        elif (
            noise_model not in dataset.noise_models
            and chosen.model_dump() == revision.dataset.settings.model_dump()
        ):
            revision.configure(noise_models=(*dataset.noise_models, noise_model))
        build = revision.commit(noise_model, overrides, progress)
    return Imported(build, [] if revision.is_new else revision.notes)


def import_frames(
    lake: Lake,
    name: str,
    *,
    source: str,
    votes: pd.DataFrame | None = None,
    features: pd.DataFrame | None = None,
    gold: pd.DataFrame | None = None,
    truth: pd.DataFrame | None = None,
    images: ReadImage | None = None,
) -> Dataset:
    """Store DataFrames as a dataset. They replace the last snapshot from `source`, which is any name.

    `images` reads the images that the features name. Without it, none is imported.
    """
    frames: dict[Role, pd.DataFrame | None] = {
        "annotations": votes,
        "features": features,
        "gold": gold,
        "truth": truth,
    }
    with revising(lake, name) as revision, tempfile.TemporaryDirectory() as folder:
        _claim(revision, source)
        for role, frame in frames.items():
            if frame is not None and (role == "annotations" or len(frame)):
                path = Path(folder, f"{role}.parquet")
                path.write_bytes(frame_bytes(frame, role))
                revision.add(
                    path,
                    role,
                    revive=True,
                    frame_from=source,
                    images=images and spooled(images, Path(folder)),
                )
            else:
                for file in revision.dataset.of(role):
                    if file.entry.source == source:
                        revision.withdraw(file.name, left_source=True)
        if votes is None and revision.is_new:
            revision.configure(noise_models=("gaussian", "bias"))
        revision.commit()
    return open_dataset(lake, name)


def _locate(lake: Lake, source: str) -> tuple[Path | None, str]:
    """The source's path, or None if it is a dataset of the lake, and its name."""
    path = Path(source).expanduser().resolve()
    known = is_name(source) and source in dataset_names(lake)
    if path.is_dir() and str(path.parent) == str(lake.root / "raw"):
        return None, path.name
    if path.is_file() or (path.is_dir() and not (known and not scan(UPath(path), source).files)):
        return path, name_from(path.stem if path.is_file() else path.name)
    if known:
        return None, source
    if is_name(source) and not path.suffix:
        raise InputError(f"There is no file or folder at {source}. {unknown_dataset(lake, source)}")
    raise InputError(f"There is no file or folder at {source}. Check the path.")


def _folder(path: Path, name: str) -> Dataset:
    dataset = check_files(scan(UPath(path), name))
    if not dataset.of("annotations", "truth", "table"):
        raise InputError(
            f"The folder {path} has no file whose name starts with annotations. "
            "Rename the file of votes, or give its path."
        )
    return dataset


def _add_folder(revision: Revision, path: Path, reading: Reading | None) -> None:
    folder = _folder(path, revision.dataset.name)
    paths = [Path(str(file.path)) for file in folder.files]
    _claim(
        revision,
        str(path),
        *(each for each, file in zip(paths, folder.files, strict=True) if file.role == "annotations"),
    )
    for file in revision.dataset.files:
        source = Path(file.entry.source or "")
        if source.parent == path and role_of(source.name) and not source.exists():
            revision.withdraw(file.name, left_source=True)
    for file, each in zip(folder.files, paths, strict=True):
        given = reading.model_dump(exclude_none=True) if reading and file.role == "annotations" else {}
        revision.add(each, file.role, file.entry.model_copy(update=given).reading)
    own = folder.config.model_dump(include={"noise_models", "settings", "workers"}, exclude_defaults=True)
    revision.configure(**own)


def _reread(revision: Revision, reading: Reading | None, lake: Lake) -> None:
    if revision.is_new:
        raise unknown_dataset(lake, revision.dataset.name)
    if reading and reading != Reading():
        for file in revision.dataset.of("annotations"):
            revision.reread(file, reading)


def _claim(revision: Revision, source: str, *paths: Path) -> None:
    """Refuse a name that another source has taken. A file that has only moved is no other source."""
    dataset = revision.dataset
    entries = dataset.config.files.values()
    if revision.is_new:
        revision.configure(source=source)
    elif source not in {dataset.config.source, *(entry.source for entry in entries)}:
        known = {file.digest for file in dataset.files} | {entry.sha256 for entry in entries}
        if not paths or not all(file_digest(path) in known for path in paths):
            raise InputError(
                f"The dataset {dataset.name} was made from {dataset.config.source or dataset.folder}, and "
                f"{source} is another source. Give it a name of its own with --name, or add it with "
                f"`crowd-pipeline add {dataset.name} FILE`."
            )


def _features_to_replace(revision: Revision, path: Path) -> str | None:
    """`--features` names the dataset's features, so another file there takes the place of the first."""
    files = revision.dataset.of("features")
    if not files or not path.is_file() or any(file.entry.source == str(path.resolve()) for file in files):
        return None
    return None if file_digest(path) in {file.digest for file in files} else files[0].name


def _standing(settings: Mapping[str, object]) -> dict[str, object]:
    # TOML has no null, and None is always a setting's default.
    return {key: value for key, value in settings.items() if value is not None}
