"""What a user names as a source (a file, a folder or a dataset), taken into the lake."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from upath import UPath

from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest import Reading
from crowd_pipeline.lake.datasets.config import DatasetConfig, FileEntry
from crowd_pipeline.lake.datasets.dataset import (
    Dataset,
    RawFile,
    Role,
    check_all_read,
    check_files,
    dataset_names,
    open_dataset,
    role_of,
    scan,
    unknown_dataset,
)
from crowd_pipeline.lake.datasets.inputs import Inputs
from crowd_pipeline.lake.datasets.origins import is_gone
from crowd_pipeline.lake.datasets.refused_workers import canonical, without_erased
from crowd_pipeline.lake.importing.identity import check_same_project, check_same_question
from crowd_pipeline.lake.importing.originals import source_path
from crowd_pipeline.lake.importing.revision import Revision, revising
from crowd_pipeline.lake.importing.scrubbing import without_erased_names
from crowd_pipeline.lake.storage.file_io import file_digest, fingerprint
from crowd_pipeline.lake.storage.layout import Lake
from crowd_pipeline.lake.storage.names import Partition, is_name, name_from
from crowd_pipeline.lake.workers.bans import ban_in_jobs
from crowd_pipeline.progress import Progress, silent
from crowd_pipeline.settings import Settings, parse_settings
from crowd_pipeline.settings.kind import KindSettings

_FOLDER_CHOICES = {"noise_models", "settings", "workers", "banned"}
"""What an import takes from a source folder's own `dataset.toml`."""


@dataclass(frozen=True)
class Imported:
    inputs: Inputs
    """What the import has read, so that a run need not read it again."""
    partition: Partition
    notes: list[str]
    """What changed in the raw dataset, in sentences."""
    reminders: list[str]
    """The notes that the same import would give again."""


def open_source(
    lake: Lake, source: str, reading: Reading | None = None, *, table: bool = False, more: Sequence[str] = ()
) -> Inputs:
    """Read a file (of votes, or a labelled `table`), a folder or a dataset, and import nothing.

    `more` are further files of votes.
    """
    path, name = _locate(lake, source)
    others = _more_files(path, source, more)
    if path is None:
        dataset = open_dataset(lake, name)
    elif path.is_dir():
        dataset = _folder(path, name)
    else:
        role: Role = "table" if table else "annotations"
        given = (
            RawFile(each.name, role, each, file_digest(each), FileEntry(source=str(each)))
            for each in (path, *others)
        )
        dataset = Dataset(name, UPath(path.parent), DatasetConfig(), tuple(given))
    files = (file.with_entry(**_options(reading, file.role)) for file in dataset.files)
    return Inputs(replace(dataset, files=tuple(files)))


def import_source(
    lake: Lake,
    source: str,
    name: str | None = None,
    *,
    more: Sequence[str] = (),
    files: Mapping[Role, Path | None] | None = None,
    reading: Reading | None = None,
    noise_model: str | None = None,
    overrides: Mapping[str, object] | None = None,
    save: bool = False,
    progress: Progress = silent,
) -> Imported:
    """Make a dataset of a source and further `files`, or bring the one that it made up to date.

    `more` are further files of votes. `overrides` become the saved settings with `save`.
    """
    path, own_name = _locate(lake, source)
    others = _more_files(path, source, more)
    if path is None and name not in (None, own_name):
        raise InputError(f"{own_name} is already a dataset of the lake. Leave out --name.")
    simulated = Partition(name or own_name, noise_model or "observed").simulated
    parse_settings(overrides)
    given = {role: file for role, file in (files or {}).items() if file is not None}
    left_out = []
    with revising(lake, name or own_name) as revision:
        named: list[RawFile | None] = []
        if path is None:
            _reread(revision, reading, lake, with_files=bool(given))
        elif path.is_dir():
            folder = _folder(path, revision.dataset.name)
            named += _add_folder(revision, folder, reading)
        else:
            claim(revision, str(path), path)
            entries = revision.dataset.config.files
            held = {role_of(stored) for stored, entry in entries.items() if entry.source == str(path)}
            table = "table" in held or (simulated and not held and "truth" not in given)
            named.append(_add_named(revision, path, "table" if table else "annotations", reading))
            if table and others:
                raise InputError("A crowd is simulated from one labelled table. Give only that file.")
            named += [_add_named(revision, other, "annotations", reading) for other in others]
            left_out = _copies([path, *others]) if others else []
        named += [_add_named(revision, file, role, reading) for role, file in given.items()]
        before = Inputs(revision.before, earlier=revision.inputs)
        check_same_question(before, revision.inputs)
        check_same_project(lake, before, revision.inputs, {file.name for file in named if file})
        if path and path.is_dir():
            left_out = _left_out(revision, folder)

        noise_model = noise_model or revision.dataset.noise_models[0]
        _choose(revision, noise_model, overrides, save)
        revision.commit(noise_model, overrides, progress)
        if revision.dataset.config.banned != revision.before.config.banned:
            ban_in_jobs(revision)
    notes = [*(() if revision.is_new else revision.notes), *left_out]
    reminders = notes if revision.dataset.config == revision.before.config else left_out
    return Imported(revision.inputs, Partition(revision.dataset.name, noise_model), notes, reminders)


def _more_files(first: Path | None, source: str, more: Sequence[str]) -> list[Path]:
    paths = [source_path(each) for each in more]
    for path, typed in zip([first, *paths], [source, *more], strict=True) if more else ():
        if path is None or not path.is_file():
            raise InputError(f"There is no file at {typed}. Several sources must each be a file of votes.")
    return [path for path in dict.fromkeys(paths) if path != first]


def _copies(paths: Sequence[Path]) -> list[str]:
    first: dict[str, Path] = {}
    return [
        f"{path.name} is a copy of {original.name}, so its votes count once."
        for path in paths
        if (original := first.setdefault(file_digest(path), path)) != path
    ]


def _options(reading: Reading | None, role: Role) -> dict[str, str]:
    """The reading options describe the votes. The encoding alone is that of a command's other files too."""
    keys = None if role in ("annotations", "table") else {"encoding"}
    return reading.model_dump(include=keys, exclude_none=True) if reading else {}


def _add_named(revision: Revision, path: Path, role: Role, reading: Reading | None) -> RawFile | None:
    """A file that the user names is used, even if it was withdrawn or another has taken its place."""
    replaces = _features_to_replace(revision, path) if role == "features" else None
    options = Reading.model_validate(_options(reading, role))
    return revision.add(path, role, options, replaces=revision.successor(path, role) or replaces, revive=True)


def _choose(revision: Revision, noise_model: str, overrides: Mapping[str, object] | None, save: bool) -> None:
    """Record the saved settings, and the partition unless the run is a trial."""
    dataset = revision.dataset
    chosen = parse_settings(dataset.settings, overrides)
    if not save and (kinds := _kind_to_keep(dataset, chosen, overrides)):
        revision.configure(settings=dataset.config.settings | kinds)
    if save:
        # TOML has no null, and None is always a setting's default.
        revision.configure(settings=chosen.model_dump(mode="json", exclude_unset=True, exclude_none=True))
    if revision.is_new and not dataset.of("annotations") and not dataset.config.noise_models:
        revision.configure(noise_models=(noise_model,))
    elif noise_model not in dataset.noise_models and chosen.of(Settings) == revision.dataset.settings.of(
        Settings
    ):
        revision.configure(noise_models=(*dataset.noise_models, noise_model))


def _kind_to_keep(
    dataset: Dataset, chosen: Settings, overrides: Mapping[str, object] | None
) -> dict[str, object]:
    """The kind says what the votes are, so it needs no --save unless it would change a published one."""
    given = {key: value for key, value in chosen.of(KindSettings).items() if key in (overrides or {})}
    if not given:
        return {}
    kept = dataset.kept_kinds.items()
    same_levels = not kept or chosen.levels == dataset.settings.levels
    return given if same_levels and all(chosen.kind_of(name) in (None, kind) for name, kind in kept) else {}


def _locate(lake: Lake, source: str) -> tuple[Path | None, str]:
    """The source's path, or None if it is a dataset of the lake, and its name."""
    path = source_path(source)
    known = is_name(source) and source in dataset_names(lake)
    if path.is_dir() and str(path.parent) == str(lake.root / "raw"):
        return None, path.name
    if path.is_file() or (path.is_dir() and not (known and not scan(UPath(path), source).files)):
        return path, name_from(path.stem if path.is_file() else path.name, dataset_names(lake))
    if known:
        return None, source
    if is_name(source) and not path.suffix:
        raise InputError(f"There is no file or folder at {source}. {unknown_dataset(lake, source)}")
    raise InputError(f"There is no file or folder at {source}. Check the path.")


def _folder(path: Path, name: str) -> Dataset:
    dataset = check_files(scan(UPath(path), name))
    if not dataset.of("annotations", "truth", "table"):
        others = f" It has {some(dataset.unread)}." if dataset.unread else ""
        raise InputError(
            f"The folder {path} has no file whose name starts with annotations.{others} "
            "Rename the file of votes, or give its path."
        )
    return dataset


def _add_folder(revision: Revision, folder: Dataset, reading: Reading | None) -> list[RawFile | None]:
    path = Path(folder.folder.path)
    claim(revision, str(path), *(path / file.name for file in folder.of("annotations")))
    config = revision.dataset.config
    present = {without_erased_names(file.name, config) for file in folder.files}
    for file in revision.dataset.files:
        source = Path(file.entry.source or "")
        if source.parent == path and role_of(source.name) and not (source.name in present or source.exists()):
            revision.withdraw(file.name, left_source=True)
    added = [
        revision.add(
            path / file.name, file.role, file.with_entry(**_options(reading, file.role)).entry.reading
        )
        for file in folder.files
    ]
    # The folder's choices are taken when they change, so that they don't undo a later --save.
    choices = folder.config.model_dump(include=_FOLDER_CHOICES, exclude_defaults=True)
    if choices and (mark := fingerprint(choices)) != config.source_choices:
        banned = tuple(sorted({*config.banned, *map(canonical, folder.config.banned)}))
        revision.configure(**choices | {"banned": banned}, source_choices=mark)
        kept = without_erased(revision.dataset.config)
        revision.configure(workers=kept.workers, banned=kept.banned)
    return added


def _left_out(revision: Revision, folder: Dataset) -> list[str]:
    """A user's folder also holds their own work, so other files are named and do not stop the run."""
    known = {entry.source for entry in revision.dataset.config.files.values()}
    if not (names := [name for name in folder.unread if str(Path(folder.folder.path, name)) not in known]):
        return []
    return [
        f"Left out of the folder: {some(names, 20)}. To use a file of votes, start its name with "
        f"annotations, or run `crowd-pipeline add {folder.name} FILE`."
    ]


def _reread(revision: Revision, reading: Reading | None, lake: Lake, with_files: bool) -> None:
    check_all_read(revision.dataset)
    if revision.is_new:
        raise unknown_dataset(lake, revision.dataset.name)
    if reading and with_files:  # The encoding is that of the files named, not of those in the lake.
        reading = reading.model_copy(update={"encoding": None})
    for file in revision.dataset.files:
        if (file.role == "annotations" or file.entry.source is None) and (
            options := _options(reading, file.role)
        ):
            revision.reread(file, Reading.model_validate(options))


def claim(revision: Revision, source: str, *paths: Path) -> None:
    """Refuse a name that another source has taken. A file that has only moved is no other source."""
    dataset = revision.dataset
    entries, source = dataset.config.files.values(), without_erased_names(source, dataset.config)
    if revision.is_new:
        revision.configure(source=source)
    elif source not in {dataset.config.source, *(entry.source for entry in entries)}:
        known = {file.digest for file in dataset.files} | {entry.sha256 for entry in entries}
        known |= {entry.original_sha256 for entry in entries}
        if not paths or not all(file_digest(path) in known for path in paths):
            raise InputError(
                f"The dataset {dataset.name} was made from {dataset.config.source or dataset.folder}, and "
                f"{source} is another source. Give it a name of its own with --name, or add it with "
                f"`crowd-pipeline add {dataset.name} FILE`."
            )
        if is_gone(dataset.config.source):
            revision.configure(source=source)


def _features_to_replace(revision: Revision, path: Path) -> str | None:
    """`--features` names the dataset's features, so another file there takes the place of the first."""
    files = revision.dataset.of("features")
    if not files or not path.is_file() or any(file.entry.source == str(source_path(path)) for file in files):
        return None
    return None if file_digest(path) in {file.digest for file in files} else files[0].name
