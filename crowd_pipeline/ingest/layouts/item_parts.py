"""Wide tables whose rows are named by several columns together, such as `doc, sentence`."""

from itertools import chain, combinations

import pandas as pd

from crowd_pipeline.errors import some
from crowd_pipeline.ingest.answers.agreement import along_rows, closeness, crossed_columns
from crowd_pipeline.ingest.columns import NAMES_ROUND, NAMES_VOTER, NAMES_WORKER, PERSON
from crowd_pipeline.ingest.layouts import counts
from crowd_pipeline.ingest.layouts.wide_tables import wide
from crowd_pipeline.ingest.layouts.wide_tables.amount_columns import amount_columns
from crowd_pipeline.ingest.layouts.wide_tables.headers import IDS, is_numbered
from crowd_pipeline.ingest.layouts.wide_tables.vote_columns import agreeing_columns
from crowd_pipeline.ingest.reading import Options, Reading, Unclear
from crowd_pipeline.ingest.tables import FileTable, are_numbers


def refuse_item_parts(table: FileTable, reading: Reading) -> None:
    """Ask for --item where the parts would be lost, or pass for a class or a worker."""
    table = table.head(5000)
    ids, column = wide.row_ids(table, None)
    has_ids = column != wide.ROW_NUMBER and ids.dropna().is_unique
    if has_ids or is_numbered(table) or len(ids) < 12 or table.find(*PERSON):
        return
    named = [name for name in table.columns if name.isdigit() or NAMES_VOTER.fullmatch(name)]
    others = [name for name in table.columns if name not in named and not wide.is_summary(name)]
    parts, are_crossed = _parts(table, others[:4])
    if not parts or any(map(NAMES_WORKER.search, parts)):
        return
    are_rounds = column == parts[0] and NAMES_ROUND.search(parts[-1])
    if (are_rounds and reading.format) or (table.find(*IDS) and not are_crossed):
        return
    rest, item = table.without(*parts), ",".join(parts)
    guesses: list[Options] = [{"format": "matrix", "item": item}]
    if are_crossed and counts.tally_columns(rest):
        guesses = [{"format": "counts", "item": item}]
    elif len(named) < 2 and len(amount_columns(rest, rest.columns)) <= (4 if are_crossed else 2):
        if not (are_crossed and (voters := agreeing_columns(rest))):
            return
        # They may also be an item and a worker, beside a few questions whose answers go together.
        first, *_, last = sorted(parts, key=lambda name: -table.text(name).nunique())
        within = max(closeness(table.text(first), rest.text(name)) for name in voters)
        if are_rounds:
            guesses.insert(0, {"format": "matrix"})
        elif len(parts) == 2 and within > 0.2:
            place = 0 if within > along_rows(*map(rest.text, voters)) + 0.1 else 1
            guesses.insert(place, {"format": None, "item": first, "worker": last})
    raise Unclear(
        f"Only together do the columns {some(parts)} name its rows. Name them with --item.", *guesses
    )


def _parts(table: FileTable, names: list[str]) -> tuple[list[str], bool]:
    """The fewest columns that tell the rows apart, and whether they do so by more than chance."""
    cells = pd.DataFrame({name: table.text(name) for name in names})
    cells = cells.loc[:, [cells[name].duplicated().mean() > 0.02 for name in names]]
    for parts in map(list, chain(combinations(cells, 2), combinations(cells, 3))):
        if cells.duplicated(parts).mean() < 0.02:
            outer = cells.groupby(parts[:-1], dropna=False).ngroup()
            are_crossed = bool(crossed_columns(pd.DataFrame({"outer": outer, "inner": cells[parts[-1]]})))
            if are_crossed or (len(parts) == 2 and not any(are_numbers(cells[name]) for name in parts)):
                return list(map(str, parts)), are_crossed
    return [], False
