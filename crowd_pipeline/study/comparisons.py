"""A study's tables: accuracy by dataset and method, and which differences are significant."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from typing import Any

import pandas as pd
from scipy.stats import wilcoxon

from crowd_pipeline.errors import count

COLUMNS = ["dataset", "noise_model", "method", "seed", "accuracy", "macro_f1", "seconds"]
TITLES = {"gaussian": "Gaussian noise", "bias": "Bias noise", "observed": "Real crowds"}
SIGNIFICANCE = 0.05
FEWEST_DATASETS = 6
"""With fewer, not even a win on every dataset is significant."""

_LATEX_SIGNS = {
    **{sign: f"\\{sign}" for sign in "_&%$#{}"},
    **{sign: f"${sign}$" for sign in "<>|"},
    # At the start of a row, these would be read as options of the line break before it.
    **{sign: f"{{{sign}}}" for sign in "[*"},
    **{"\\": r"\textbackslash{}", "~": r"\~{}", "^": r"\^{}", "ß": r"\ss{}", "ø": r"\o{}"},
}
_LATEX_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))
_LATEX_FILE = r"""% Compile this file, or \input it after \begin{document}.
\expandafter\ifx\csname @nodocument\endcsname\relax
\def\studybegin{}\def\studyend{}
\else
\def\studybegin{\documentclass{article}\begin{document}}\def\studyend{\end{document}}
\fi
\studybegin

TABLES
\studyend
"""


@dataclass(frozen=True)
class Comparison:
    """The methods under one noise model."""

    title: str
    accuracy: pd.DataFrame
    """Datasets x methods, in percent, as means over the seeds."""

    @cached_property
    def mean(self) -> "pd.Series[float]":
        """Missing for a method that failed somewhere: its mean would cover easier or harder datasets."""
        return self.accuracy.mean(skipna=False)

    @cached_property
    def rows(self) -> list[tuple[str, list[tuple[str, bool]]]]:
        """Each dataset and then the mean, with each cell's text and whether it is the best of its row."""
        lines = [*self.accuracy.iterrows(), ("mean", self.mean)]
        return [
            (
                str(name),
                [("" if pd.isna(x) else f"{x:.2f}", f"{x:.2f}" == f"{row.max():.2f}" != "nan") for x in row],
            )
            for name, row in lines
        ]

    @cached_property
    def winners(self) -> list[str]:
        """Every method that has the best mean, to the two decimals that are shown."""
        return [str(name) for name, (_, best) in zip(self.accuracy, self.rows[-1][1], strict=True) if best]

    @cached_property
    def wins(self) -> dict[tuple[str, str], float]:
        """The p-value of each pair whose first method is significantly better (Wilcoxon signed-rank test)."""
        wins = {}
        for first, second in permutations(self.accuracy.columns, 2):
            # Rounded, so that equal differences tie and equal accuracies drop out.
            gains = (self.accuracy[first] - self.accuracy[second]).dropna().round(9)
            gains = gains[gains != 0]
            if len(gains) >= FEWEST_DATASETS and (gains.abs().rank() * gains / gains.abs()).sum() > 0:
                wins[first, second] = float(wilcoxon(gains).pvalue)
        return {pair: p for pair, p in wins.items() if p < SIGNIFICANCE}


def comparisons(results: pd.DataFrame, methods: Sequence[str]) -> list[Comparison]:
    """One for each noise model in the results."""
    found = []
    for noise_model, title in TITLES.items():
        if len(rows := results[results["noise_model"] == noise_model]):
            means = rows.pivot_table("accuracy", "dataset", "method", sort=False)
            found.append(Comparison(title, 100 * means.reindex(columns=list(methods))))
    return found


def latex_file(found: Sequence[Comparison], record: Mapping[str, Any]) -> str:
    """A file that compiles as it is, and that a paper can also `\\input`. `record` is study.json."""
    tables = "\n".join(latex(each, len(record["seeds"]), len(record["failures"])) for each in found)
    return _LATEX_FILE.replace("TABLES", tables or "No experiment succeeded.\n")


def latex(comparison: Comparison, seeds: int = 1, failures: int = 0) -> str:
    """The accuracy table and, with enough datasets, the Wilcoxon table. They need no package."""
    methods = list(comparison.accuracy.columns)
    head = [_escaped(method) for method in methods]
    *datasets, mean = (
        [_escaped(name), *(rf"\textbf{{{text}}}" if best else text or "--" for text, best in cells)]
        for name, cells in comparison.rows
    )
    is_tested = len(comparison.accuracy) >= FEWEST_DATASETS
    runs = f"as the mean over {seeds} seeds" if seeds > 1 else "from one seed"
    caption = [f"{comparison.title}: accuracy in percent, {runs}. The best of each row is bold."]
    if failures:
        caption.append(f"In the study, {count(failures, 'experiment')} failed.")
    if comparison.mean.isna().any():
        caption.append("A dash marks a missing result, and a method that lacks one has no mean.")
    if not is_tested:
        caption.append(
            f"It takes at least {FEWEST_DATASETS} datasets to show that a difference is significant."
        )
    accuracy = _table(" ".join(caption), [["Dataset", *head]], datasets, [mean])
    if not is_tested:
        return accuracy
    marks = dict.fromkeys(comparison.wins, r"$\bullet$") | {(method, method): "--" for method in methods}
    wins = [[_escaped(row), *(marks.get((row, column), "") for column in methods)] for row in methods]
    test = (
        "a dot says that the row's method is better than the column's across the datasets (Wilcoxon "
        f"signed-rank test, two-sided, $p < {SIGNIFICANCE}$, not corrected for the number of pairs)"
    )
    return accuracy + _table(f"{comparison.title}: {test}.", [["", *head]], wins)


def _table(caption: str, *sections: list[list[str]]) -> str:
    ruled = "".join("".join(f"{' & '.join(row)} \\\\\n" for row in rows) + "\\hline\n" for rows in sections)
    columns = "l" + "r" * (len(sections[0][0]) - 1)
    return (
        f"\\begin{{table}}\n\\centering\n\\caption{{{caption}}}\n"
        f"\\begin{{tabular}}{{{columns}}}\n\\hline\n{ruled}\\end{{tabular}}\n\\end{{table}}\n"
    )


def _escaped(name: str) -> str:
    """Without packages, LaTeX sets ASCII and the commonest accents. Other letters come as code points."""

    def sign(character: str) -> str:
        if character in _LATEX_SIGNS or character.isascii():
            return _LATEX_SIGNS.get(character, character)
        letter, *accents = list(unicodedata.normalize("NFD", character))
        if letter.isascii() and len(accents) == 1 and accents[0] in _LATEX_ACCENTS:
            return f"\\{_LATEX_ACCENTS[accents[0]]}{{{letter}}}"
        return f"(U+{ord(character):04X})"

    return "".join(map(sign, unicodedata.normalize("NFC", name)))
