"""Names of datasets and partitions. They become paths, so each is checked before it is used."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, Self, get_args

from crowd_pipeline.errors import InputError

NoiseModel = Literal["observed", "gaussian", "bias"]
NOISE_MODELS: tuple[str, ...] = get_args(NoiseModel)

_LONGEST = 100
_NAME = re.compile(r"[^\W_]+(?:[-_.]+[^\W_]+)*")
_RESERVED = re.compile(r"^(?:con|prn|aux|nul|(?:com|lpt)[0-9¹²³])(?=\.|$)", re.IGNORECASE)
"""Windows takes these for devices, also before a dot, so it could not hold a lake with such a folder."""


def is_name(name: str) -> bool:
    return len(name.encode()) <= _LONGEST and _NAME.fullmatch(_marks_as_letters(name)) is not None


def check_name(name: object) -> str:
    if not isinstance(name, str):
        raise InputError(f"A dataset's name is text, and {name!r} is not. Check the order of the arguments.")
    if not is_name(name):
        raise InputError(
            f"{name!r} cannot name a dataset. Use up to {_LONGEST} letters and digits, "
            f"with '-', '_' or '.' between them, such as {name_from(name)!r}."
        )
    return name


def refuse_reserved(name: str) -> None:
    """For a new dataset or job. One that is stored under such a name still opens."""
    if _RESERVED.match(name) or name.endswith("."):
        raise InputError(
            f"Windows allows no folder called {name!r}. Choose another name, such as {name_from(name)!r}."
        )


def name_from(text: str, stored: Collection[str] = ()) -> str:
    """The valid name that is closest to some text, such as a file's stem.

    A name that Windows reserves gets `-data` after it, unless it is among the `stored`.
    """
    text = unicodedata.normalize("NFC", text).encode()[:_LONGEST].decode(errors="ignore")
    words = _NAME.finditer(_marks_as_letters(text))
    name = "-".join(text[word.start() : word.end()] for word in words) or "dataset"
    if name in stored or not _RESERVED.match(name):
        return name
    return name_from(_RESERVED.sub(r"\g<0>-data", name))


def _marks_as_letters(text: str) -> str:
    """Hindi, Thai and many others write vowels as marks on a letter, and `re` takes no mark for a letter."""
    letters: list[str] = []
    for each in text:
        on_a_letter = letters and letters[-1].isalpha() and unicodedata.category(each) in ("Mn", "Mc")
        letters.append("a" if on_a_letter else each)
    return "".join(letters)


@dataclass(frozen=True)
class Partition:
    """A dataset with its real votes (`observed`), or with a crowd simulated from its truth."""

    dataset: str
    noise_model: str = "observed"

    def __post_init__(self) -> None:
        check_name(self.dataset)
        if self.noise_model not in NOISE_MODELS:
            raise InputError(
                f"There is no noise model called {self.noise_model!r}. Choose from {', '.join(NOISE_MODELS)}."
            )

    @classmethod
    def parse(cls, key: str) -> Self:
        dataset, separator, noise_model = key.rpartition("__")
        if not separator:
            raise InputError(
                f"{key!r} is no partition key. Write the dataset and noise model: {key}__observed."
            )
        return cls(dataset, noise_model)

    @property
    def key(self) -> str:
        return f"{self.dataset}__{self.noise_model}"

    @property
    def simulated(self) -> bool:
        return self.noise_model != "observed"
