"""Text: transcripts, and other answers that have one right wording."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from crowd_pipeline.arrays import Mask
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import count
from crowd_pipeline.features import Features
from crowd_pipeline.kinds.agreement import one_hot
from crowd_pipeline.kinds.base import Verdict
from crowd_pipeline.kinds.models.word_voting import estimate_texts, word_errors, words_of
from crowd_pipeline.kinds.one_step import Estimate, OneStepKind
from crowd_pipeline.kinds.texts import texts_at
from crowd_pipeline.kinds.worker_flags import worker_mean
from crowd_pipeline.votes import Votes, as_text


class Text(OneStepKind):
    """The consensus, word by word. `confidence` is the share of its words that are expected to be right.

    Case and punctuation are kept in the label, but count neither as errors nor as changes.
    """

    name = "text"
    description = "transcripts"
    plain_rule = "most typical answer"
    agreement_statistic = "Krippendorff's alpha (word edits)"
    confidence_meaning = "the share of the words that are expected to be right"
    worker_columns = ("word_error_rate",)

    @classmethod
    def recognises(cls, votes: pd.DataFrame) -> Verdict:
        """Unlike classes, transcripts seldom recur on other items, and those of one item share words."""
        answers = votes[["item", "label"]].dropna().astype(STRING).drop_duplicates()
        if answers["item"].nunique() < 10 or answers["label"].duplicated(keep=False).mean() > 0.2:
            return "no"
        rows = answers.sort_values(["item", "label"]).head(2_000)
        words = [set(words_of(text)) for text in rows["label"]]
        if np.median([len(some) for some in words]) < 3:
            return "maybe"
        overlap = np.array([len(a & b) / max(len(a | b), 1) for a, b in pairwise(words)])
        same = rows["item"].duplicated().to_numpy()[1:]
        alike = same.sum() >= 5 and np.median(overlap[same]) > 0.25 + overlap[~same].sum() / max(
            (~same).sum(), 1
        )
        return "yes" if alike else "maybe"

    def size(self, items: int, options: int) -> str:
        return count(items, "transcript")

    def parse(self, table: pd.DataFrame, what: str) -> "pd.Series[str]":
        given = as_text(table["label"])
        return texts_at((text.strip() or None for text in given.categories.tolist()), given.codes)

    def changed(self, before: pd.DataFrame, after: pd.DataFrame) -> Mask:
        old, new = (table["label"].fillna("").tolist() for table in (before, after))
        return np.array([a != b and words_of(a) != words_of(b) for a, b in zip(old, new, strict=True)], bool)

    def points(self, votes: pd.DataFrame) -> sparse.csr_array:
        """How often each word occurs."""
        codes, texts = votes["label"].factorize()
        words = [words_of(str(text)) for text in texts.tolist()]
        each = one_hot(pd.Series([word for own in words for word in own], dtype=object).factorize()[0])
        text = np.repeat(np.arange(len(words)), list(map(len, words)))
        return sparse.csr_array((each.data, (text, each.indices)), (len(words), each.shape[1]))[codes]

    def score(self, labels: pd.DataFrame, truth: pd.DataFrame, **tables: pd.DataFrame) -> dict[str, Any]:
        both = self._beside_truth(labels, truth)
        words = max(sum(len(words_of(text)) for text in both["truth"]), 1)
        errors = word_errors(both["label"].fillna("").tolist(), both["truth"].tolist())
        scores = {"word_error_rate": float(errors.sum() / words), "accuracy": float((errors == 0).mean())}
        if "majority_label" in both.columns:
            plain = word_errors(both["majority_label"].fillna("").tolist(), both["truth"].tolist())
            scores["majority_word_error_rate"] = float(plain.sum() / words)
        return {**scores, "scored_items": len(both)}

    def _estimate(
        self, votes: Votes, gold: pd.DataFrame, features: Features | None, rng: np.random.Generator
    ) -> Estimate:
        found = estimate_texts(votes, dict(zip(gold.index, gold["label"], strict=True)), rng)
        return Estimate(
            found.method,
            pd.Index(found.texts, dtype=STRING),
            pd.Index(found.medoids, dtype=STRING),
            found.confidence,
            found.agreement,
            1 - np.minimum(found.error, 1),
            0.0,
            workers={"word_error_rate": worker_mean(votes, found.error)},
        )
