import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from crowd_pipeline import InputError, read_annotations
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.ingest.numbers import number_share, parse_numbers
from crowd_pipeline.ingest.tables.dates import date_readings


@pytest.mark.parametrize(
    ("cells", "readings"),
    [
        (["14/03/2024", "02/04/2024", None], [["2024-03-14", "2024-04-02", None]]),
        (["3/14/24 2:05 PM", "2/4/99"], [["2024-03-14 14:05", "1999-02-04"]]),
        (["14.03.2024, 09:30", "2. 4. 2024"], [["2024-03-14 09:30", "2024-04-02"]]),
        (["01/02/2024"], [["2024-01-02"], ["2024-02-01"]]),
        (["01/01/2024", "2024-02-03T10:00+01:00"], [["2024-01-01", "2024-02-03 09:00"]]),
        (
            ["14/03/2024", "03/15/2024", "01/02/2024"],
            [["2024-03-14", "2024-03-15", "2024-01-02"], ["2024-03-14", "2024-03-15", "2024-02-01"]],
        ),
        (["14 March 2024", "Apr 2, 2024", "2-Apr-24", "2024/4/2"], [["2024-03-14", *["2024-04-02"] * 3]]),
        (["Mon May 06 12:00:00 2019"], [["2019-05-06 12:00"]]),
        (["May", "1st", "12", "1.2.10", "31/31/2024", "2024-14-03", "May 5", "today", "now"], [[None] * 9]),
        ([None], [[None]]),
    ],
)
def test_the_whole_column_settles_whether_the_day_comes_first(cells, readings):
    column = pd.Series(cells, dtype=STRING, index=[7] * len(cells))
    found = date_readings(column)
    assert [dates.tolist() for dates in found] == [
        [pd.Timestamp(date, tz="UTC") for date in dates] for dates in readings
    ]
    assert all(dates.index.equals(column.index) for dates in found)


@pytest.mark.parametrize(
    ("cells", "numbers", "share"),
    [
        (["1", "2.5", None], [1, 2.5, np.nan], 1),
        (["$1,200.50", "45%", "(3)", "n/a"], [1200.5, 45, -3, np.nan], 1),
        (["1.200,5", "1.200", "\u22122,5", "oak"], [1200.5, 1200, -2.5, np.nan], 0.75),
        (["1,200"], [1200], 1),
        ([], [], 0),
    ],
)
def test_a_columns_numbers(cells, numbers, share):
    text = pa.array(cells, pa.large_string())
    np.testing.assert_array_equal(parse_numbers(text), numbers)
    assert number_share(text) == share


def test_another_rows_date_settles_which_answer_came_last(save):
    text = "item,worker,label,time\na,w,oak,02/04/2024\na,w,elm,04/02/2024\nb,w,ash,{}/2024\n"
    assert read_annotations(save(text.format("14/03")))["label"].tolist() == ["oak", "ash"]
    assert read_annotations(save(text.format("03/14")))["label"].tolist() == ["elm", "ash"]
    with pytest.raises(InputError, match="don't show which answer came last"):
        read_annotations(save(text.format("03/03")))


def test_full_width_digits_are_digits(save):
    rows = "a,ann,\uff11\uff12\uff0e\uff15,\uff10\uff0e\uff19\na,bob,13.5,0.5\n"
    votes = read_annotations(save("item,worker,label,confidence\n" + rows), kind="number")
    assert (votes["label"].tolist(), votes["confidence"].tolist()) == (["12.5", "13.5"], [0.9, 0.5])
