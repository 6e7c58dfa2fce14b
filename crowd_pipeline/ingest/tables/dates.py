"""Dates and times as people write them."""

import warnings
from typing import Final

import pandas as pd

from crowd_pipeline.ingest.tables.cells import Texts

UTC_TIME: Final = "datetime64[us, UTC]"
_DAY_AND_MONTH = r"^(\d\d?)[/.-] ?(\d\d?)[/.-] ?(\d{4}|\d\d)\b,?"
_YEAR_FIRST = r"\d{4}[/.-](?:0?[1-9]|1[0-2])[/.-]\d"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# dateutil, on which pandas falls back, would also make a date of "May", "1st", "12" or 2024-14-03.
_WHOLE_DATE = rf"(?:{_YEAR_FIRST}|(?:\w+,? )?(?:\d\d?\w*[ -]{_MONTH}|{_MONTH}\.? \d\d?)\D.*\d\d)"
# Read with the day first, this would be a date. It is far more likely a version.
_VERSION = r"\d\.\d\d?\.\d\d|\d\d\.\d\.\d\d"


def date_readings(cells: Texts) -> "list[pd.Series[pd.Timestamp]]":
    """A column's dates in UTC, which a time without a zone is taken to be. Other cells are missing.

    One cell such as 14/03/2024 shows that the whole column has the day first, and there is one reading.
    If no cell shows the order, or cells show both, there are two readings: month first, then day first.
    """
    codes, distinct = cells.factorize()
    typed = pd.Series(distinct)
    has_order = typed.str.match(_DAY_AND_MONTH) & ~typed.str.fullmatch(_VERSION)
    others = _parse(typed[~has_order])
    month_first, day_first = (_parse(_as_iso(typed[has_order], order)) for order in (r"\1-\2", r"\2-\1"))

    only_month_first = (month_first.notna() & day_first.isna()).any()
    only_day_first = (day_first.notna() & month_first.isna()).any()
    if only_month_first != only_day_first or month_first.equals(day_first):
        readings = [day_first if only_day_first else month_first]
    else:
        readings = [month_first.fillna(day_first), day_first.fillna(month_first)]
    return [pd.concat([others, dates]).reindex(codes).set_axis(cells.index) for dates in readings]


def _as_iso(typed: Texts, month_and_day: str) -> Texts:
    """The dates with the year first, so that pandas can't swap a day and month that don't fit."""
    iso = typed.str.replace(_DAY_AND_MONTH, rf"\3-{month_and_day}", regex=True)
    # As strptime has it, a year of two digits lies between 1969 and 2068.
    return iso.str.replace(r"^(69|[7-9]\d)-", r"19\1-", regex=True).str.replace(
        r"^(\d\d)-", r"20\1-", regex=True
    )


def _parse(typed: Texts) -> "pd.Series[pd.Timestamp]":
    # pandas takes the words "now" and "today" for ISO 8601.
    dates = pd.to_datetime(
        typed.where(typed.str.match(r"\d")), format="ISO8601", utc=True, errors="coerce"
    ).astype(UTC_TIME)
    unread = typed[dates.isna() & typed.str.match(_WHOLE_DATE, case=False)]
    with warnings.catch_warnings(action="ignore"):
        spelled = pd.to_datetime(unread, format="mixed", utc=True, errors="coerce")
    return dates.fillna(spelled.astype(UTC_TIME))
