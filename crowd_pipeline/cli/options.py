"""Options that several commands share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

import typer

from crowd_pipeline.errors import InputError

LakeOption = Annotated[
    str | None,
    typer.Option(
        "--lake", metavar="DIR", help="A folder or s3:// URL. Default: CROWD_PIPELINE_LAKE, else ./data_lake."
    ),
]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting; `settings` lists them."),
]

KindOption = Annotated[
    str | None,
    typer.Option(help="class, rating, number, tags, pair or text, where the votes don't show it."),
]
LevelsOption = Annotated[
    str | None, typer.Option(metavar="LOW,...,HIGH", help="A rating's levels, in order.")
]

_READING_OPTIONS = {
    "format": "The platform, or the layout: long, matrix, survey or counts. Most files need none.",
    "question": "The one question to read, in a file with several.",
    "item": "The column that names the item, or several: A,B.",
    "worker": "The column that names the worker.",
    "label": "The column that holds the label.",
    "columns": "The columns that hold votes in a wide layout, such as rater*,gpt*.",
    "as_worker": "Whose votes the file holds. Default, among several files with no workers: its name.",
    "missing": "The value that means no vote.",
    "encoding": "A text file's encoding, such as shift_jis.",
}


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options for reading votes. It gets them as its parameter `reading`."""

    @wraps(command)
    def wrapped(**given: Any) -> None:
        from crowd_pipeline.ingest import Reading

        chosen = {name: value for name in _READING_OPTIONS if (value := given.pop(name)) is not None}
        command(**given, reading=Reading.model_validate(chosen))

    own = [each for each in signature(command).parameters.values() if each.name != "reading"]
    for name, text in _READING_OPTIONS.items():
        option = typer.Option(f"--{name.replace('_', '-')}", help=text, rich_help_panel="Reading the votes")
        own.append(
            Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[str | None, option])
        )
    wrapped.__signature__ = Signature(own)  # type: ignore[attr-defined]
    wrapped.__annotations__ = {each.name: each.annotation for each in own}
    return wrapped


@contextmanager
def suggesting(*arguments: object, among_several: bool = False, **options: object) -> Iterator[None]:
    """Word the reading options that a refusal suggests as this command, with its other `options`."""
    from crowd_pipeline.ingest import Unread

    try:
        yield
    except Unread as error:
        flags = [
            f"--{name.replace('_', '-')}={value}" for name, value in options.items() if value is not None
        ]
        raise InputError(
            error.as_commands(*map(str, arguments), *flags, among_several=among_several)
        ) from None


def parse_pairs(pairs: list[str] | None) -> dict[str, str]:
    """The settings given with `--set`."""
    parsed = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, as in --set epochs=50, and was given {pair!r}.")
        parsed[key.strip()] = value.strip()
    return parsed
