"""A table whose columns are found by name, however the name was typed."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self

import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.tables.cells import Texts, to_text
from crowd_pipeline.ingest.tables.files import FilePath


@lru_cache(maxsize=2**16)
def key(name: str) -> str:
    """What `Worker ID`, `worker_id` and `WorkerId` have in common."""
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", name)).casefold()


def grouped(names: Iterable[str], by: Callable[[str], str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(by(name), []).append(name)
    return groups


def matching(name: str, among: Iterable[str]) -> list[str]:
    """The names that mean `name`. Itself, if it is there, is the only one."""
    found = [other for other in among if key(other) == key(name)]
    return [name] if name in found else found


@dataclass(frozen=True)
class FileTable:
    """A file's rows, indexed by their number in the file."""

    frame: pd.DataFrame
    is_text: bool = False
    """Whether every column is already as `to_text` gives it."""
    path: "FilePath | None" = None
    """Where it was read from. Some platforms name the worker or the item only there."""

    @cached_property
    def columns(self) -> list[str]:
        return list(self.frame.columns)

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        return grouped(self.columns, key)

    def rows(self, places: "slice | pd.Series[int]") -> Self:
        return replace(self, frame=self.frame.iloc[places])

    def head(self, rows: int) -> Self:
        return self.rows(slice(rows))

    def without(self, *names: str | None) -> Self:
        """The table less any column that `find` gives for one of the names."""
        return replace(self, frame=self.frame.drop(columns=[*filter(None, map(self.find, names))]))

    def joined(self, fields: pd.DataFrame, prefix: str) -> Self:
        """The table with more columns for the same rows, under a prefix such as `meta.`."""
        return replace(self, frame=self.frame.join(fields.add_prefix(prefix)), is_text=False)

    def find(self, *names: str | None) -> str | None:
        """The column for the first of these names that the table has."""
        for name in filter(None, names):
            found = matching(name, self._by_key.get(key(name), []))
            if len(found) > 1:
                raise InputError(f"The columns {some(found)} could each be {name!r}. Rename all but one.")
            if found:
                return found[0]
        return None

    def require(self, *names: str) -> str:
        if (found := self.find(*names)) is None:
            raise InputError(f"There is no column {names[0]!r}. The columns are {some(self.columns, 40)}.")
        return found

    def text(self, *names: str | None) -> Texts:
        """The cells of the column that `find` gives, all missing if there is none."""
        column = self.find(*names)
        if column is None:
            return pd.Series(index=self.frame.index, dtype=STRING)
        return self.frame[column] if self.is_text else to_text(self.frame[column])

    def is_true(self, name: str) -> "pd.Series[bool]":
        return self.text(name).str.lower().isin(["true", "t", "1", "yes"])

    def under(self, prefix: str) -> pd.DataFrame:
        columns = self.prefixed(prefix)
        return self.frame[list(columns.values())].set_axis(list(columns), axis=1)

    def prefixed(self, prefix: str) -> dict[str, str]:
        """The columns under a prefix such as `Input.`, by the rest of their names."""
        parts = {column: column.partition(prefix[-1]) for column in self.columns}
        own = [name for name, (start, _, rest) in parts.items() if rest and key(start) == key(prefix[:-1])]
        return {parts[name][2].strip(): name for name in own}


def require_distinct(names: Sequence[str]) -> None:
    index = pd.Index(names)
    if index.has_duplicates:
        twice = index[index.duplicated()].unique()
        beside = " If it has tables side by side, put one under the other." if len(twice) > 1 else ""
        raise InputError(f"More than one column is called {some(twice)}. Rename or remove one.{beside}")
