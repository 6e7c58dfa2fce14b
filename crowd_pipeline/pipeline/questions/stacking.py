"""The tables of several questions as one, with a `question` column, and back."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from crowd_pipeline.ingest.answer_kinds.choice import LONE
from crowd_pipeline.kinds import kind_in
from crowd_pipeline.pipeline.columns import TEXT
from crowd_pipeline.pipeline.table import LazyParts, Table, Tables

SEVERAL = "several"
"""The fact `kind` of a stacked table."""


def is_stacked(facts: Mapping[str, Any]) -> bool:
    """Whether a table or a summary is of several questions."""
    return facts.get("kind") == SEVERAL


def is_staged(facts: Mapping[str, Any]) -> bool:
    """Whether it is of one question, which runs through every stage."""
    return not is_stacked(facts) and kind_in(facts).is_staged


def stack(tables: Tables, facts: Mapping[str, Any] | None = None) -> Table:
    """One table for the questions' own. That of a lone question stays as it is."""
    if LONE in tables:
        return tables[LONE]
    rows, layout = [], []
    parts: dict[str, Callable[[], pa.Table]] = {}
    for number, (name, table) in enumerate(tables.items()):
        coded = {field.name for field in table.rows.schema if pa.types.is_dictionary(field.type)}
        plain = pa.schema(f.with_type(TEXT) if f.name in coded else f for f in table.rows.schema)
        question = pa.repeat(pa.scalar(name, TEXT), len(table.rows))
        rows.append(table.rows.cast(plain).add_column(0, "question", question))
        layout += [{"number": number, "column": column, "coded": column in coded} for column in plain.names]
        parts |= {f"{number}-{part}": partial(table.parts.__getitem__, part) for part in table.parts}
    return Table(
        pa.concat_tables(rows, promote_options="default"),
        {**(facts or {}), "kind": SEVERAL, "questions": {name: dict(t.facts) for name, t in tables.items()}},
        LazyParts(parts | {"layout": lambda: pa.Table.from_pylist(layout)}),
    )


def unstack(table: Table) -> dict[str, Table]:
    """Undo `stack`."""
    if not is_stacked(table.facts):
        return {LONE: table}
    if unstack not in table.memo:
        table.memo[unstack] = {
            name: _one(table, number, name) for number, name in enumerate(table.facts["questions"])
        }
    tables: dict[str, Table] = table.memo[unstack]
    return tables


def of_question(tables: Tables, question: str) -> dict[str, Table]:
    """One question's tables. The features are those of every question."""
    return {name: unstack(table).get(question, table) for name, table in tables.items()}


def _one(table: Table, number: int, name: str) -> Table:
    rows, prefix = table.rows.filter(pc.field("question") == name), f"{number}-"
    columns = {}
    for entry in table.parts["layout"].filter(pc.field("number") == number).to_pylist():
        column = rows[entry["column"]].combine_chunks()
        columns[entry["column"]] = column.cast(pa.string()).dictionary_encode() if entry["coded"] else column
    parts = {
        part.removeprefix(prefix): partial(table.parts.__getitem__, part)
        for part in table.parts
        if part.startswith(prefix)
    }
    return Table(pa.table(columns), table.facts["questions"][name], LazyParts(parts))
