"""The workers whose votes a dataset does not take: the banned by name, and the erased by a hash."""

import hmac
import re
from collections.abc import Iterable
from typing import Self

from crowd_pipeline.lake.datasets.config import DatasetConfig
from crowd_pipeline.lake.ledger import ACCOUNT

_ADDRESS = re.compile(r"[^@\s]+@[^@\s]+\.[^@\s]+")


def canonical(worker: object) -> str:
    """An id as it is banned or erased. An e-mail address is one person's however it is capitalised."""
    name = str(worker).strip()
    return name.lower() if _ADDRESS.fullmatch(name) else name


def spellings(worker: str) -> list[str]:
    """`desk:ann` and `desk:account:ann` are also `ann`, which stands for that id on every platform."""
    own = worker.partition(":")[2]
    names = [worker, *filter(None, [own, own.removeprefix(ACCOUNT)])]
    return list(dict.fromkeys([*names, *(canonical(name) for name in names if "@" in name)]))


def erasure_hash(worker: str, salt: str) -> str:
    """The salt is the dataset's own, so that two datasets' hashes do not show that they erased one person."""
    return hmac.digest(salt.encode(), worker.encode(errors="surrogatepass"), "sha256").hex()[:32]


def is_erased(worker: str, config: DatasetConfig) -> bool:
    return bool(config.erased) and any(
        erasure_hash(name, config.erasure_salt) in config.erased for name in spellings(worker)
    )


def without_erased(config: DatasetConfig) -> DatasetConfig:
    """The config without the bans and the `[workers]` that name an erased worker."""
    workers = {
        old: new
        for old, new in config.workers.items()
        if not (is_erased(old, config) or is_erased(new, config))
    }
    banned = tuple(name for name in config.banned if not is_erased(name, config))
    return config.model_copy(update={"workers": workers, "banned": banned})


class RefusedWorkers(frozenset[str]):
    """The banned names. `in` also finds them behind a platform's prefix, and finds erased workers."""

    _config: DatasetConfig

    def __new__(cls, names: Iterable[str] = (), config: DatasetConfig | None = None) -> Self:
        refused = super().__new__(cls, names)
        refused._config = config or DatasetConfig()
        return refused

    @classmethod
    def of(cls, config: DatasetConfig) -> Self:
        """With the other names that `[workers]` gives the same people."""
        banned = cls(config.banned)
        return cls([*banned, *(old for old, new in config.workers.items() if new in banned)], config)

    def __contains__(self, worker: object) -> bool:
        return isinstance(worker, str) and (
            not self.isdisjoint(spellings(worker)) or is_erased(worker, self._config)
        )

    def __bool__(self) -> bool:
        return bool(len(self) or self._config.erased)
