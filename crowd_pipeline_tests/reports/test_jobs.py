from datetime import UTC, datetime
from types import SimpleNamespace

import pandas as pd

from crowd_pipeline.campaign import JobSpec
from crowd_pipeline.reports import jobs


def statistics(outcomes=None, answers=None, **settings):
    status = SimpleNamespace(spec=JobSpec(dataset="shop", **settings))
    return SimpleNamespace(status=status, outcomes=outcomes or {}, answers=answers or {})


def counts(figure):
    return {name: count for name, count, _ in figure.parts if count}


def test_outcomes_are_named_for_the_kind_of_job():
    crowd = jobs.outcomes(statistics({"confirmed": 6, "mislabelled": 3, "open": 1}))
    assert counts(crowd) == {"Confirmed": 6, "Mislabelled": 3, "Still open": 1}
    assert "30%" in crowd.__html__()
    experts = jobs.outcomes(statistics({"corrected": 2, "rejected": 1}, kind="relabel"))
    assert counts(experts) == {"Relabelled": 2, "Unsolvable": 1}


def test_yes_against_no_even_before_any_answer():
    assert counts(jobs.answer_distribution(statistics(answers={"no": 5, "yes": 2}))) == {"Yes": 2, "No": 5}
    assert jobs.answer_distribution(statistics()).__html__().count("0%") == 2


def test_many_classes_are_folded_and_none_is_lost():
    figure = jobs.answer_distribution(
        statistics(answers={f"<b>{n}": 2 for n in range(300)}, question="choice")
    )
    assert (len(figure.parts), figure.total, figure.parts[-1][0]) == (10, 600, "291 other answers")
    assert "<b>" not in figure.__html__()


def test_audits_of_one_class_get_a_line_of_their_own_and_every_interval_fits():
    audits = pd.DataFrame({"label": [None, "hat", None], "accuracy": [0.7, 0.5, 0.9]})
    audits = audits.assign(
        time=datetime(2026, 3, 4, tzinfo=UTC), low=[0.6, 0.31, 0.85], high=[0.8, 0.7, 0.95]
    )
    chart = jobs.audit_history(audits)
    assert chart.lines == {"All classes": [(0, 0.7), (2, 0.9)], "Only hat": [(1, 0.5)]}
    assert (chart.y.low <= 0.31, chart.y.high) == (True, 1)
    assert "Only hat: 50.0% (31.0% to 70.0%)" in chart.svg
