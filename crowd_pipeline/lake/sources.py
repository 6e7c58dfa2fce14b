"""What a user names as a source (a file, a folder or a dataset), taken into the lake."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from upath import UPath

from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest import Reading
from crowd_pipeline.lake.build import Build
from crowd_pipeline.lake.config import DatasetConfig, FileEntry
from crowd_pipeline.lake.copies import source_path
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
from crowd_pipeline.lake.inputs import Inputs
from crowd_pipeline.lake.layout import Lake
from crowd_pipeline.lake.names import Partition, is_name, name_from
from crowd_pipeline.lake.revision import Revision, revising
from crowd_pipeline.lake.storage import file_digest, fingerprint
from crowd_pipeline.progress import Progress, silent
from crowd_pipeline.settings import Settings, parse_settings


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
    files = (file.with_entry(**options) if file.role == "annotations" else file for file in dataset.files)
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

    `overrides` become the standing settings with `save`.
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
            claim(revision, str(path), path)
            held = {file.role for file in revision.dataset.files if file.entry.source == str(path)}
            table = "table" in held or (simulated and not held and not (files or {}).get("truth"))
            revision.add(path, "table" if table else "annotations", reading)
        for role, file in (files or {}).items():
            if file is not None:
                revision.add(
                    file, role, replaces=_features_to_replace(revision, file) if role == "features" else None
                )

        noise_model = noise_model or revision.dataset.noise_models[0]
        _choose(revision, noise_model, overrides, save)
        build = revision.commit(noise_model, overrides, progress)
    return Imported(build, [] if revision.is_new else revision.notes)


def _choose(revision: Revision, noise_model: str, overrides: Mapping[str, object] | None, save: bool) -> None:
    """Record the standing settings, and the partition unless the run is a trial."""
    dataset = revision.dataset
    chosen = parse_settings(dataset.settings, overrides)
    if save:
        # TOML has no null, and None is always a setting's default.
        revision.configure(settings=chosen.model_dump(mode="json", exclude_unset=True, exclude_none=True))
    if revision.is_new and not dataset.of("annotations") and not dataset.config.noise_models:
        revision.configure(noise_models=(noise_model,))
    elif noise_model not in dataset.noise_models and chosen.of(Settings) == revision.dataset.settings.of(
        Settings
    ):
        revision.configure(noise_models=(*dataset.noise_models, noise_model))


def _locate(lake: Lake, source: str) -> tuple[Path | None, str]:
    """The source's path, or None if it is a dataset of the lake, and its name."""
    path = source_path(source)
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
    claim(revision, str(path), *(path / file.name for file in folder.of("annotations")))
    for file in revision.dataset.files:
        source = Path(file.entry.source or "")
        if source.parent == path and role_of(source.name) and not source.exists():
            revision.withdraw(file.name, left_source=True)
    for file in folder.files:
        given = reading.model_dump(exclude_none=True) if reading and file.role == "annotations" else {}
        revision.add(path / file.name, file.role, file.with_entry(**given).entry.reading)
    # The folder's choices are taken when they change, so that they don't undo a later --save.
    choices = folder.config.model_dump(include={"noise_models", "settings", "workers"}, exclude_defaults=True)
    if choices and (mark := fingerprint(choices)) != revision.dataset.config.source_choices:
        revision.configure(**choices, source_choices=mark)


def _reread(revision: Revision, reading: Reading | None, lake: Lake) -> None:
    if revision.is_new:
        raise unknown_dataset(lake, revision.dataset.name)
    if reading and reading != Reading():
        for file in revision.dataset.of("annotations"):
            revision.reread(file, reading)


def claim(revision: Revision, source: str, *paths: Path) -> None:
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
    if not files or not path.is_file() or any(file.entry.source == str(source_path(path)) for file in files):
        return None
    return None if file_digest(path) in {file.digest for file in files} else files[0].name
