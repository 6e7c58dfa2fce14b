"""`dataset.toml`: a dataset's saved choices, and what is known of each of its files."""

import tomllib
from collections.abc import Mapping, MutableMapping
from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError
from upath import UPath

from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest import Reading
from crowd_pipeline.lake.storage.file_io import FORMAT, check_format, write_text
from crowd_pipeline.lake.storage.names import NoiseModel
from crowd_pipeline.settings import parse_settings

CONFIG = "dataset.toml"


class FileEntry(Reading):
    """A raw file's reading options and, if it was imported, where it came from."""

    batch: int | None = None
    """Of a worker's two votes on an item, or two gold labels, the one from the higher batch counts."""
    source: str | None = None
    added: datetime | None = None
    sha256: str | None = None
    original_sha256: str | None = None
    """The hash of the user's file, if an erased worker was taken out of this copy."""
    exact: bool = False
    """The file is a stored DataFrame, whose values are taken exactly."""
    media: str | None = None
    """The index in `media/` that gives the stored copy of each image that the file names."""
    replaced_by: str | None = None
    withdrawn: bool = False
    left_source: bool = False
    """The file is no longer in the folder or snapshot that it came from."""

    @property
    def active(self) -> bool:
        return not self.withdrawn and not self.left_source and self.replaced_by is None

    @property
    def reading(self) -> Reading:
        return Reading.model_validate(self.model_dump(include=set(Reading.model_fields), exclude_none=True))


class DatasetConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format: int = FORMAT
    source: str | None = None
    """The file, folder or program that the dataset was made from."""
    lake: str | None = None
    """Where the lake was when the sources' paths were written, so that they can move with it."""
    source_choices: str | None = None
    """A hash of the choices that were last taken from a source folder's own `dataset.toml`."""
    noise_models: tuple[NoiseModel, ...] = ()
    settings: dict[str, Any] = {}
    workers: dict[str, str] = {}
    """One name for a person whom several platforms know: `"label-studio:1" = "w1"`."""
    banned: tuple[str, ...] = ()
    """The workers whose votes are set aside."""
    erased: tuple[str, ...] = ()
    """Hashes of the ids of erased workers, by which their votes in later batches are refused."""
    erasure_salt: str = ""
    sheet_marks: tuple[str, ...] = ()
    """How review sheets name the files that an erasure has since changed."""
    files: dict[str, FileEntry] = {}


def read_config(folder: UPath) -> DatasetConfig:
    path = folder / CONFIG
    try:
        values = tomllib.loads(_text(path))
        check_format(values.get("format", FORMAT), path)
        config = DatasetConfig.model_validate(values)
        parse_settings(config.settings)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            raise InputError(
                f"{path} has the unknown key {key}. Check its spelling; settings go under [settings], "
                'and reading options under [files."NAME"].'
            ) from None
        raise InputError(f"{path} has a wrong value for {key}. {problem['msg']}.") from None
    except ValueError as error:
        raise InputError(f"{path} cannot be read. {error}") from None
    return config


def write_config(folder: UPath, config: DatasetConfig) -> None:
    write_text(folder / CONFIG, config_text(folder, config))


def config_text(folder: UPath, config: DatasetConfig) -> str:
    """The config as TOML, with the comments and layout of the file that is there."""
    import tomlkit

    document = tomlkit.parse(_text(folder / CONFIG))
    _update(document, {"format": FORMAT} | config.model_dump(exclude_defaults=True))
    return tomlkit.dumps(document)


def _text(path: UPath) -> str:
    try:
        return path.read_bytes().decode("utf-8-sig")
    except FileNotFoundError:
        return ""


def _update(document: MutableMapping[str, Any], values: Mapping[str, Any]) -> None:
    for key in set(document) - set(values):
        del document[key]
    for key, value in values.items():
        value = list(value) if isinstance(value, tuple) else value
        if isinstance(value, dict) and key in document:
            _update(document[key], value)
        elif document.get(key) != value:
            document[key] = value
