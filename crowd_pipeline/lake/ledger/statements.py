"""Run one statement for many rows, or on many values."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from sqlalchemy import ColumnElement, Connection, Insert, Update
from sqlalchemy.orm import QueryableAttribute

_CHUNK = 10_000
_FEW = 100
"""SQLite takes tuples in half the time of dictionaries. For more rows than this, that pays for compiling."""


def chunks(values: list[Any]) -> Iterable[list[Any]]:
    """Databases limit the number of values in one statement."""
    return (values[start : start + _CHUNK] for start in range(0, len(values), _CHUNK))


def covering(column: QueryableAttribute[int], values: Iterable[int]) -> Iterator[ColumnElement[bool]]:
    """Conditions that between them find these values, and a few others: a range is quicker than a list."""
    for chunk in chunks(sorted(set(values))):
        is_dense = chunk[-1] - chunk[0] < 2 * len(chunk)
        yield column.between(chunk[0], chunk[-1]) if is_dense else column.in_(chunk)


def for_each_row(
    connection: Connection, statement: Insert | Update, columns: Mapping[str, Sequence[Any]]
) -> None:
    """Run a statement for each row of these columns, whose values must need no conversion for SQLite."""
    if not connection.dialect.positional or len(next(iter(columns.values()))) <= _FEW:
        values = zip(*columns.values(), strict=True)
        connection.execute(statement, [dict(zip(columns, row, strict=True)) for row in values])
        return
    compiled = statement.compile(connection, column_keys=list(columns))
    rows = zip(*(columns[name] for name in compiled.positiontup or ()), strict=True)
    if isinstance(statement, Update):
        connection.exec_driver_sql(str(compiled), list(rows))
        return
    head, marks = str(compiled).split(" VALUES ")
    while cells := tuple(chain.from_iterable(islice(rows, _CHUNK // len(columns)))):
        connection.exec_driver_sql(f"{head} VALUES {','.join([marks] * (len(cells) // len(columns)))}", cells)
