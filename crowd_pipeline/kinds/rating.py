"""Ratings: one of a few ordered levels."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from crowd_pipeline.arrays import Floats
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError, count, some
from crowd_pipeline.features import Features
from crowd_pipeline.kinds.agreement import alpha, midranks, on_a_line, others_mean, rank_match
from crowd_pipeline.kinds.base import Verdict
from crowd_pipeline.kinds.models.worker_types import estimate_ratings
from crowd_pipeline.kinds.number import MAX_LEVELS, all_numbers, amounts_in, number_texts, read_numbers
from crowd_pipeline.kinds.one_step import Estimate, OneStepKind, fairly_sampled
from crowd_pipeline.kinds.texts import texts_at
from crowd_pipeline.kinds.worker_flags import worker_mean
from crowd_pipeline.votes import Votes, as_text

_MOST_LEVELS = 101


class Rating(OneStepKind):
    """A level, and `score`, the expected level: on the levels' own scale, or from 1 up if they are words."""

    name = "rating"
    description = "ordered levels, such as stars"
    plain_rule = "median"
    agreement_statistic = "Krippendorff's alpha (ordinal)"
    worker_columns = ("accuracy", "harshness", "error")
    has_levels = True
    uses_features = True
    is_one_class = True

    @classmethod
    def recognises(cls, votes: pd.DataFrame) -> Verdict:
        values = all_numbers(votes["label"])
        few = values is not None and 2 < len(np.unique(values[np.isfinite(values)])) <= MAX_LEVELS
        return "maybe" if few else "no"

    def size(self, items: int, options: int) -> str:
        return f"{count(items, 'item')} rated on {count(options, 'level')}"

    def parse(self, table: pd.DataFrame, what: str) -> "pd.Series[str]":
        given = as_text(table["label"] if self.levels else amounts_in(table, what))
        blank = given.categories.str.strip() == ""
        if self.levels:
            known = _comparable(pd.Index(self.levels, dtype=STRING))
            if known.has_duplicates:
                raise InputError(f"The levels name {some(known[known.duplicated()])} twice. Give each once.")
            texts = pd.Index(texts_at(self.levels, known.get_indexer(_comparable(given.categories))))
            advice = f"which the levels {some(self.levels, 12)} lack. Correct them, or add them to `levels`."
        else:
            texts = number_texts(read_numbers(given.categories))
            advice = "whose order is unknown. For a rating in words, give `levels`, from lowest to highest."
        if (bad := texts.isna() & ~blank).any():
            raise InputError(f"The {what} hold {some(given.categories[bad])}, {advice}")
        return texts_at(texts, given.codes)

    def values(self, labels: "pd.Series[str]") -> "pd.Series[Any]":
        if self._in_words():
            return labels
        numbers = labels.astype(np.float64)
        if not (numbers.dropna() % 1 == 0).all():
            return numbers
        return numbers.astype("Int64" if numbers.hasnans else "int64")

    def points(self, votes: pd.DataFrame) -> sparse.csr_array:
        return on_a_line(self._scale(pd.Index(votes["label"])))

    def score(self, labels: pd.DataFrame, truth: pd.DataFrame, **tables: pd.DataFrame) -> dict[str, Any]:
        both = self._beside_truth(labels, truth)

        def errors(column: str) -> Floats:
            return np.abs(self._scale(pd.Index(both[column])) - self._scale(pd.Index(both["truth"])))

        scores = {
            "mean_error": float(errors("label").mean()),
            "accuracy": float((errors("label") == 0).mean()),
        }
        if "majority_label" in both.columns and both["majority_label"].count():
            scores["majority_mean_error"] = float(np.nanmean(errors("majority_label")))
        return {**scores, "scored_items": len(both)}

    def _in_words(self) -> bool:
        return bool(np.isnan(read_numbers(pd.Index(self.levels, dtype=STRING))).any())

    def _scale(self, texts: "pd.Index[str]") -> Floats:
        if not self._in_words():
            return read_numbers(texts)
        return np.where(texts.isna(), np.nan, pd.Index(self.levels).get_indexer(texts) + 1.0)

    def _estimate(
        self, votes: Votes, gold: pd.DataFrame, features: Features | None, rng: np.random.Generator
    ) -> Estimate:
        seen = votes.classes.append(pd.Index(gold["label"], dtype=STRING)).unique()
        levels = pd.Index(self.levels, dtype=STRING) if self.levels else seen[np.argsort(read_numbers(seen))]
        if len(levels) > _MOST_LEVELS:
            raise InputError(
                f"The rating has {len(levels):,} levels, and the limit is {_MOST_LEVELS}. Use --kind number."
            )
        answers, known = levels.get_indexer(votes.classes)[votes.label], np.full(votes.n_items, -1)
        known[gold.index] = levels.get_indexer(pd.Index(gold["label"]))
        found = estimate_ratings(
            votes, answers, len(levels), known, fairly_sampled(votes, gold), features, rng
        )
        score, given = found.probabilities @ self._scale(levels), self._scale(levels)[answers]
        checked = np.isfinite(others_mean(votes, given)) | (known >= 0)[votes.item]
        below = np.where(checked, score[votes.item] - given, np.nan)
        return Estimate(
            found.method,
            levels[found.level],
            levels[found.median],
            found.probabilities[np.arange(votes.n_items), found.level],
            alpha(votes, midranks(answers)),
            rank_match(votes, answers),
            0.0,
            workers={
                "accuracy": worker_mean(votes, found.probabilities[votes.item, answers] + 0 * below),
                "harshness": worker_mean(votes, below),
                "error": worker_mean(votes, np.abs(below)),
            },
            columns={"score": score},
            probabilities=pd.DataFrame(found.probabilities, columns=levels),
            summary={"classes": levels.tolist(), "features_used": found.features_used},
        )


def _comparable(texts: "pd.Index[str]") -> "pd.Index[str]":
    """Case, spacing and the way a number is written do not tell levels apart."""
    numbers = number_texts(read_numbers(texts))
    return numbers.where(numbers.notna(), texts.str.strip().str.replace(r"\s+", " ", regex=True).str.lower())
