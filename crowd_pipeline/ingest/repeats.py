"""Of a worker's answers on one item, the latest counts."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crowd_pipeline.arrays import Mask
from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.tables import NUMBER, Texts
from crowd_pipeline.ingest.tables.dates import UTC_TIME, date_readings
from crowd_pipeline.votes import is_model, vote_weights
from crowd_pipeline.votes.repeats import coded_votes, needless_repeats, question_codes

# As seconds since 1970 this is the year 5138, so a larger number counts something smaller.
_MAX_SECONDS = 1e11


def parse_times(cells: Texts, pattern: str | None = None) -> "pd.Series[pd.Timestamp]":
    """Times in a platform's `pattern`, in ISO 8601, or as numbers. Any others are missing."""
    start = cells.dropna().iloc[:100]
    if len(start) and start.str.fullmatch(NUMBER).all() and cells.dropna().str.fullmatch(NUMBER).all():
        seconds = cells.astype(float).clip(-_MAX_SECONDS, 1e30)
        while seconds.max() > _MAX_SECONDS:
            seconds /= 1000
        return pd.to_datetime((seconds * 1e6).round(), unit="us", utc=True).astype(UTC_TIME)
    # Arrow is many times faster than pandas, but only where it succeeds: all the cells must be alike.
    for zone in ("UTC", None):
        with suppress(pa.ArrowInvalid):
            pc.cast(pa.array(start), pa.timestamp("us", zone))
            times = pc.cast(pa.array(cells), pa.timestamp("us", zone)).cast(pa.timestamp("us", "UTC"))
            return pd.Series(times.to_pandas().array, index=cells.index)
    times = pd.to_datetime(cells, format=pattern or "ISO8601", utc=True, errors="coerce").astype(UTC_TIME)
    # Where a spreadsheet has rewritten the times, those that still fit may have day and month swapped.
    return (
        pd.Series(index=cells.index, dtype=UTC_TIME) if pattern and times.count() < cells.count() else times
    )


def repeated(votes: pd.DataFrame, typed_times: "Texts | None", models: Sequence[str] = ()) -> Mask:
    """`needless_repeats` for a file's rows, whose times may be in a local form."""
    item, worker = (votes[column].factorize()[0] for column in ("item", "worker"))
    pair = item * (worker.max(initial=0) + 1) + worker
    ordered = np.sort(pair)
    dropped = np.zeros(len(votes), dtype=bool)
    if len(twice := ordered[1:][ordered[1:] == ordered[:-1]]):
        rows = np.flatnonzero(pd.Index(pair).isin(twice))
        repeats = votes.iloc[rows].set_axis(rows)
        if typed_times is not None:
            repeats = repeats.assign(
                time=with_local_times(repeats, typed_times.iloc[rows], models, typed_times)
            )
        dropped[rows] = needless_repeats(repeats, models)
    return dropped


def with_local_times(
    repeats: pd.DataFrame, typed: Texts, models: Sequence[str] = (), column: "Texts | None" = None
) -> "pd.Series[pd.Timestamp]":
    """The times, with any like 1/2/2024 that decide between answers, if the whole `column` settles them."""
    unread = typed.notna().to_numpy() & repeats["time"].isna().to_numpy()
    if unread.any():
        coded = coded_votes(repeats)
        said = coded.groupby(["label", "answer"], observed=True).ngroup()
        disagree = said.groupby(question_codes(coded)).transform("nunique").to_numpy() > 1
        unread = unread & disagree & ~is_model(coded["worker"], models)
    if not unread.any():
        return repeats["time"]
    readings = []
    for dates in date_readings(pd.concat([typed[unread], column])):
        times = dates.iloc[: unread.sum()]
        if times.notna().all():
            time = repeats["time"].fillna(times.set_axis(repeats.index[unread]))
            readings.append(repeats.assign(time=time))
    if not readings or not np.array_equal(vote_weights(readings[0]), vote_weights(readings[-1])):
        raise InputError(
            f"A worker answered an item twice, and times such as {some(typed[unread][:2])} (row "
            f"{typed.index[unread][0]}) don't show which answer came last. Write them as 2024-07-23 14:05:00."
        )
    return readings[0]["time"]
