from base64 import b64decode
from xml.etree import ElementTree

import numpy as np
import pytest

from crowd_pipeline.errors import count
from crowd_pipeline.reports.charts import axis, line_chart
from crowd_pipeline.reports.figures import confidence_histogram, loss_curves
from crowd_pipeline.reports.pages import percent


def elements(chart, tag):
    return ElementTree.fromstring(chart.svg).findall(f".//{{*}}{tag}")


@pytest.mark.parametrize(
    ("values", "ticks"),
    [
        ([0, 413], ["0", "100", "200", "300", "400", "500"]),
        ([0, 2], ["0", "1", "2"]),
        ([0, 1_900_000], ["0", "500k", "1M", "1.5M", "2M"]),
        ([0.71, 0.74], ["0.71", "0.72", "0.73", "0.74"]),
        ([-0.2, 0.3], ["\N{MINUS SIGN}0.2", "\N{MINUS SIGN}0.1", "0", "0.1", "0.2", "0.3"]),
        ([3], ["2", "3", "4"]),
        ([], ["0", "1"]),
    ],
)
def test_ticks_are_round_and_cover_the_values(values, ticks):
    assert list(axis("", values).ticks.values()) == ticks


def test_points_lie_where_their_values_say():
    chart = line_chart("", {"a": {3: 10, 1: 0, 2: 2.5, 4: float("nan")}}, "", "")
    assert [(dot.get("cx"), dot.get("cy")) for dot in elements(chart, "circle")] == [
        ("0.0%", "100.0%"),
        ("50.0%", "75.0%"),
        ("100.0%", "0.0%"),
    ]


def test_names_stay_text():
    name = '<b a="1">&'
    chart = line_chart(name, {name: {0: 1, 1: 2}, "other": {0: 2}}, name, name)
    assert [text.text for text in elements(chart, "text")].count(name) == 2
    assert "<b " not in chart.__html__()


def test_markdown_holds_the_whole_figure():
    chart = loss_curves({"clean": [0.1, -0.2], "noisy": []})
    assert b64decode(chart.markdown.partition("base64,")[2][:-1]).decode() == chart.svg
    assert len(elements(chart, "polyline")) == 1


def test_the_histogram_counts_every_label():
    chart = confidence_histogram(np.array([0.52, 0.97, 1, 1.0000001]))
    assert [title.text for title in elements(chart, "title")] == ["50% to 55%: 1", "95% to 100%: 3"]


def test_rounding_never_claims_all_or_nothing():
    shares = [0, 0.0001, 0.8126, 0.9999, 1]
    assert [percent(share) for share in shares] == ["0.0%", "<0.1%", "81.3%", ">99.9%", "100.0%"]
    assert [count(1, "class", "classes"), count(1200, "item"), count(2.6)] == ["1 class", "1,200 items", "3"]
