"""What a stage makes, and how a stage is declared."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar

import pandas as pd
import pyarrow as pa

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.settings.group import Group

_Value = TypeVar("_Value")


@dataclass(frozen=True, eq=False)
class Table:
    """A stage's output: rows with a declared schema, facts about them, and any side tables."""

    rows: pa.Table
    facts: Mapping[str, Any] = field(default_factory=dict)
    """Plain JSON values. `skipped` says why a stage that the method does not need has no rows."""
    parts: Mapping[str, pa.Table] = field(default_factory=dict)
    memo: dict[object, Any] = field(default_factory=dict, init=False, repr=False)
    """What later stages have derived from this table. It lives with the object, and is not stored."""

    def frame(self, *columns: str) -> pd.DataFrame:
        """The rows as a DataFrame: all columns, or the named ones."""
        rows = self.rows.select(columns) if columns else self.rows
        frame: pd.DataFrame = rows.to_pandas(types_mapper={pa.large_string(): STRING}.get)
        return frame


class Lazy(Mapping[str, _Value]):
    """Values that are each made or read on first use."""

    def __init__(self, makers: Mapping[str, Callable[[], _Value]]) -> None:
        self._makers = {name: cache(make) for name, make in makers.items()}

    def __getitem__(self, name: str) -> _Value:
        return self._makers[name]()

    def __contains__(self, name: object) -> bool:
        return name in self._makers

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)


LazyParts = Lazy[pa.Table]
"""Side tables can cost far more than the rows."""

Tables = Mapping[str, Table]
"""Tables by the name of their stage."""

Check = Callable[[Table, Tables], str | None]
"""Given a stage's table and its parents', says what is wrong, or returns None."""


@dataclass(frozen=True)
class Stage:
    """One link of the chain: all that an interface needs to fingerprint, store and check its table."""

    name: str
    description: str
    version: int
    """Raised whenever a change of code changes the table, so that stored ones are rebuilt."""
    schema: pa.Schema
    parents: tuple[str, ...] = ()
    reads: tuple[type[Group], ...] = ()
    checks: Mapping[str, Check] = field(default_factory=dict)
    columns: Mapping[str, str] = field(default_factory=dict)
    """What each column of the schema holds."""

    def table(self, columns: Sequence[Any], facts: Mapping[str, Any], **parts: pa.Table) -> Table:
        """This stage's table, from one array for each column of its schema."""
        arrays = [
            column.cast(kind) if isinstance(column, pa.Array | pa.ChunkedArray) else pa.array(column, kind)
            for column, kind in zip(columns, self.schema.types, strict=True)
        ]
        return Table(pa.table(arrays, schema=self.schema), facts, parts)

    def skipped(self, reason: str) -> Table:
        """The empty table of a stage that this run does not need."""
        return Table(self.schema.empty_table(), {"skipped": reason})
