"""The options for reading a file of votes, and what comes of reading it."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd

from crowd_pipeline.errors import InputError
from crowd_pipeline.settings.group import Group


class Reading(Group):
    """How to read a file of votes. Most files need none of these."""

    format: str | None = None
    """The file's format, where its columns don't show it."""
    question: str | None = None
    """The question whose answers are the votes. With `*`, each question that matches is an item."""
    item: str | None = None
    """The column that names the item, or several with commas between them."""
    worker: str | None = None
    """The column that names the worker. Empty, it says that no column does."""
    label: str | None = None
    """The column that holds the label."""
    columns: str | None = None
    """The columns that hold votes in a wide layout, as names or patterns with commas between them."""
    as_worker: str | None = None
    """The one worker whose votes the file holds."""
    missing: str | None = None
    """A label that means "no vote", such as -1."""
    encoding: str | None = None
    """The encoding of a text file, such as shift_jis."""

    @property
    def asked(self) -> str | None:
        """The question to read in a platform's export, where the label's column is a question too."""
        return self.question or self.label

    def changed(self, options: "Options") -> "Reading":
        return self.model_copy(update=options)

    def as_flags(self) -> str:
        """The options as they are typed in a shell."""
        options = self.model_dump(exclude_none=True).items()
        return " ".join(
            f"--{name.replace('_', '-')}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"
            for name, value in options
        )

    def as_arguments(self) -> str:
        """The options as they are typed in Python."""
        return ", ".join(f"{name}={value!r}" for name, value in self.model_dump(exclude_none=True).items())


Options = Mapping[str, str | None]
"""Changes to a `Reading`. None takes an option away."""


class Unclear(InputError):
    """A refusal that other options may lift. Each of `guesses` is tried before it is suggested."""

    def __init__(self, cause: str, *guesses: Options) -> None:
        super().__init__(cause)
        self.guesses = guesses


class Unsupported(InputError):
    """A refusal for which no options are sought, as any that read the file would misread it."""


class Unread(InputError):
    """A refusal, with the readings that were found to work on the file and what each of them gives."""

    def __init__(self, cause: str, path: str = "FILE", working: Sequence[tuple[Reading, str]] = ()) -> None:
        self.cause, self.path, self.working = cause, path, working
        super().__init__(self.as_commands("run", path))

    def as_commands(self, *arguments: str, among_several: bool = False) -> str:
        """The message, with each working reading after `crowd-pipeline` and these arguments."""
        start = shlex.join(["crowd-pipeline", *arguments])
        ways = [f"{start} {reading.as_flags()}".strip() for reading, _ in self.working]
        return self.suggesting(ways, " in this file" if among_several else "")

    def suggesting(self, ways: Sequence[str], where: str = "") -> str:
        """The message, with each of the working readings worded as in `ways`."""
        lines = [
            f"\n  For {gives}{where}:\n    {way}" for way, (_, gives) in zip(ways, self.working, strict=True)
        ]
        return self.cause + "".join(lines)


class Recognition(NamedTuple):
    """The name of the kind that votes show, and any advice about another that they might be."""

    kind: str
    hint: str | None = None


@dataclass(frozen=True)
class Export:
    """What one file holds. A row with answers on several items counts once for each."""

    votes: pd.DataFrame
    """`item, worker, label`, any `answer`, `time` and `confidence`, and `row`, its number in the file."""
    gold: pd.DataFrame
    """`item, label` for the platform's own test questions."""
    features: pd.DataFrame | None
    """`item`, and the columns with its text or image."""
    format: str
    question: str | None
    item_key: str
    """Where the item ids came from."""
    set_aside: pd.DataFrame
    """`row, reason, item, worker, label` for each row that is no vote."""
    respelled: dict[str, str]
    """The labels that were taken for another spelling, with that spelling."""
    anonymous: bool = False
    """Whether the file names no workers, so that those in `votes` are made up."""
    roles: Mapping[str, str] = field(default_factory=dict)
    """What each column was taken for, as far as the reader says."""
    notes: Sequence[str] = ()
    """What was left out by a judgement that the user may want to overrule."""
    kind: str = "class"
    """For any other kind, labels are as typed and repeats are kept. Pairs add `left, right, prompt`."""
    recognition: Recognition | None = None
    """What the labels showed, if their kind was not known beforehand."""

    @property
    def rows_read(self) -> int:
        return len(self.votes) + len(self.set_aside)
