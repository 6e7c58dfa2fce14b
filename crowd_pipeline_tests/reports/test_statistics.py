import numpy as np
import pytest

from crowd_pipeline.reports.statistics import krippendorff_alpha, most_confused


def alpha(*workers):
    """Each worker is a string with a digit for each item, or a dot for no vote."""
    item, label = np.array([(n, int(c)) for row in workers for n, c in enumerate(row) if c != "."]).T
    return krippendorff_alpha(item, label, np.ones(len(item)))


@pytest.mark.parametrize(
    ("workers", "expected"),
    [
        # The three nominal examples of Krippendorff (2011).
        (("0100000010", "1110010000"), 0.095),
        (("112243335441", "212223335444"), 0.692),
        (("123321412...", "1233224125.3", ".3332342251.", "12332441251."), 0.743),
        (("0101", "0101"), 1),
        (("0101", "1010"), -0.75),
    ],
)
def test_alpha_has_its_known_values(workers, expected):
    assert alpha(*workers) == pytest.approx(expected, abs=5e-4)


@pytest.mark.parametrize("workers", [("01..", "..10"), ("0001", "000.")])
def test_alpha_is_undefined_without_pairs_or_variety(workers):
    assert alpha(*workers) is None


def test_a_worker_who_ties_does_not_agree_with_themself():
    item, label = np.array([0, 0, 0, 1, 1, 2, 2]), np.array([0, 0, 1, 1, 1, 0, 1])
    weight = np.array([1, 0.5, 0.5, 1, 1, 0.5, 0.5])
    # Four pairable values, 1.5 and 2.5 of each label, and one disagreement among them.
    assert krippendorff_alpha(item, label, weight) == pytest.approx(1 - 1 / (7.5 / 3))


def test_confusions_are_ranked_by_votes():
    final, voted = np.array([0, 0, 0, 0, 1, 1]), np.array([0, 0, 2, 2, 0, 1])
    assert most_confused(final, voted, np.ones(6), 5) == [(0, 2, 2, 0.5), (1, 0, 1, 0.5)]
    assert most_confused(final, final, np.ones(6), 5) == []
