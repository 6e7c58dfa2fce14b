import numpy as np
import pandas as pd
import pytest

from crowd_pipeline.votes.ids import as_given, as_text


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [("int8", 0, 127), ("uint64", 5, 300), ("int64", -20, 20), ("int64", 0, 10**18), ("Int64", 0, 50)],
)
def test_whole_numbers_are_coded_as_their_text_is_and_come_back(dtype, low, high):
    numbers = pd.Series(np.random.default_rng(0).integers(low, high, 200), dtype=dtype)
    coded = as_text(numbers)
    assert coded.categories.tolist() == sorted({str(number) for number in numbers})
    assert list(coded) == [str(number) for number in numbers]
    assert as_given(pd.Series(coded.categories[coded.codes]), numbers).tolist() == numbers.tolist()
