import subprocess

import numpy as np
import pandas as pd
import pytest

from crowd_pipeline.study.comparisons import Comparison, comparisons, latex, latex_file
from crowd_pipeline_tests.programs import require


def test_cells_are_means_over_seeds_and_every_best_is_bold():
    results = pd.DataFrame(
        [
            ("my_set", "a", 0.5),
            ("my_set", "a", 0.7),
            ("my_set", "b", 0.6),
            ("two", "a", 0.8),
            ("two", "b", 0.9),
        ],
        columns=["dataset", "method", "accuracy"],
    )
    (comparison,) = comparisons(results.assign(noise_model="bias"), ["b", "a", "failed"])
    lines = latex(comparison).splitlines()
    assert r"my\_set & \textbf{60.00} & \textbf{60.00} & -- \\" in lines
    assert r"mean & \textbf{75.00} & 70.00 & -- \\" in lines


def test_a_method_that_missed_a_dataset_has_no_mean():
    assert Comparison("", pd.DataFrame({"a": [60, 80], "b": [90, None]})).rows[-1][1] == [
        ("70.00", True),
        ("", False),
    ]


def test_only_a_significant_gain_is_a_win():
    base, gains = np.full(8, 70.0), np.arange(1, 9)
    accuracy = pd.DataFrame(
        {"base": base, "same": base, "better": base + gains, "mixed": base + gains * (-1) ** gains}
    )
    wins = Comparison("", accuracy).wins
    assert wins == {("better", "base"): pytest.approx(2 / 2**8), ("better", "same"): pytest.approx(2 / 2**8)}
    assert r"better & $\bullet$ & $\bullet$ & -- &  \\" in latex(Comparison("", accuracy)).splitlines()
    assert not Comparison("", accuracy[:5]).wins


def test_every_winner_of_a_tie_is_named():
    accuracy = pd.DataFrame({"a": [60, 80], "worse": [1, 2], "b": [80.001, 60], "failed": [99, None]})
    assert Comparison("", accuracy).winners == ["a", "b"]


def test_the_latex_carries_the_pages_caveats():
    accuracy = pd.DataFrame({"a": np.arange(8.0), "b": [*range(7), None]})
    few, many = latex(Comparison("", accuracy[:3])), latex(Comparison("", accuracy), seeds=3, failures=1)
    assert "at least 6 datasets" in few
    assert "Wilcoxon" not in few
    for caveat in ("mean over 3 seeds", "1 experiment failed", "has no mean", "not corrected for the number"):
        assert caveat in many


@pytest.mark.parametrize("name", ["tables", "paper"])
def test_the_latex_compiles_alone_and_inside_a_paper(tmp_path, name):
    names = ["my_set", "[a]", "*b", "größe-ę", "数据", r"50% & $1 #2 {x} ~^\\"]
    accuracy = pd.DataFrame({"<lambda>": range(6), "mine.py:k_nn": range(1, 7)}, names, dtype=float)
    text = latex_file([Comparison("Real crowds", accuracy)], {"seeds": [0], "failures": []})
    (tmp_path / "tables.tex").write_text(text)
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\begin{document}\input{tables}\typeout{paper goes on}\end{document}"
    )
    command = [require("pdflatex"), "-interaction=nonstopmode", "-halt-on-error", name]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert (tmp_path / f"{name}.pdf").exists()
    assert ("paper goes on" in done.stdout) == (name == "paper")
