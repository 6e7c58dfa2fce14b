"""Pairs: which of two is better, or neither."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from crowd_pipeline.arrays import Ints, Mask
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError, some
from crowd_pipeline.features import Features
from crowd_pipeline.ingest.tables.cells import trim
from crowd_pipeline.kinds.agreement import alpha, one_hot
from crowd_pipeline.kinds.base import Verdict
from crowd_pipeline.kinds.models.pair_outcomes import OUTCOMES, SAID, estimate_pairs
from crowd_pipeline.kinds.one_step import Estimate, OneStepKind, coded_votes
from crowd_pipeline.kinds.texts import arrow_texts, text_series, texts_at
from crowd_pipeline.kinds.worker_flags import worker_mean
from crowd_pipeline.votes import Votes, as_text
from crowd_pipeline.votes.ids import require_values

_JOIN = "\N{SYMBOL FOR UNIT SEPARATOR}"
_TIE = pa.scalar("tie", pa.large_string())
_TIES = ("tie", "tie (bothbad)", "draw", "equal", "same", "both", "neither")
_WORDS = {"left": 0, "a": 0, "right": 1, "b": 1, **dict.fromkeys(_TIES, 2)}
"""The outcome that each word names."""
_CODES = pd.Index(list("012345"), dtype=STRING)


class Pair(OneStepKind):
    """The winner's id, or `tie`, for each pair, and a ranking of the ids in `tables["scores"]`.

    Tidy votes keep the sides as they were shown. In labels and tidy gold, `left` is the id that sorts first.
    The truth may be labels of pairs, or `item, score` for the ranking.
    """

    name = "pair"
    description = "choices between the columns left and right"
    plain_rule = "majority"
    agreement_statistic = "Krippendorff's alpha (nominal)"
    unit = "pair"
    tables = ("scores",)
    key = ("item", "left", "right")
    required = ("left", "right")
    worker_columns = ("accuracy", "side_bias")

    @classmethod
    def recognises(cls, votes: pd.DataFrame) -> Verdict:
        """Two texts to compare also come as `left` and `right`, with classes such as `duplicate`."""
        try:
            winner = _winners(*(_texts(votes, column) for column in ("label", "left", "right")))
        except InputError:
            return "no"
        return "yes" if pc.not_equal(winner, _TIE).true_count or "item" not in votes.columns else "maybe"

    def parse(self, table: pd.DataFrame, what: str) -> "pd.Series[str]":
        label, left, right = (_texts(table, column) for column in ("label", "left", "right"))
        winner = _winners(label, left, right)
        if winner.null_count > label.null_count:
            bad = np.all([_mask(each.is_valid()) for each in (label, left, right)], axis=0) & _mask(
                winner.is_null()
            )
            if bad.any():
                raise InputError(
                    f"The {what} hold {some(label.filter(bad).unique())} (at index "
                    f"{some(table.index[bad])}), neither of the pair. "
                    "Give the winner's id, or left, right or tie."
                )
        # A row that lacks a side keeps its label, so that it is refused rather than dropped.
        return text_series(pc.coalesce(winner, label))

    def row_ids(self, table: pd.DataFrame) -> "pd.Series[str]":
        item, left, right = (arrow_texts(table[column]) for column in self.key)
        in_order = pc.less_equal(left, right)
        sides = pc.if_else(in_order, left, right), pc.if_else(in_order, right, left)
        joined = pc.binary_join_element_wise(item.fill_null(""), *sides, pa.scalar(_JOIN, pa.large_string()))
        return text_series(joined, table.index)

    def keys_of(self, ids: "pd.Index[str]") -> pd.DataFrame:
        return pd.DataFrame(dict(zip(self.key, map(text_series, _split_ids(ids)), strict=True)), copy=False)

    def points(self, votes: pd.DataFrame) -> sparse.csr_array:
        """The side that was chosen, whichever way round the pair was shown."""
        return one_hot(SAID[_shown_codes(votes)])

    def score(self, labels: pd.DataFrame, truth: pd.DataFrame, **tables: pd.DataFrame) -> dict[str, Any]:
        if "left" not in truth.columns and {"item", "score"} <= set(truth.columns):
            return _score_ranking(tables["scores"], truth)
        both = self._beside_truth(labels, truth)
        scores = {"accuracy": float((both["label"] == both["truth"]).mean())}
        if "majority_label" in both.columns:
            scores["majority_accuracy"] = float((both["majority_label"] == both["truth"]).mean())
        return {**scores, "scored_items": len(both)}

    def _keys(self, table: pd.DataFrame, what: str) -> pd.DataFrame:
        texts = {column: _texts(table, column) for column in self.key}
        keys = pd.DataFrame({name: text_series(column) for name, column in texts.items()}, copy=False)
        for side in self.required:
            if texts[side].null_count:
                require_values(keys.set_axis(table.index), side, what)
            ids = texts[side].unique()
            if len(reserved := ids.filter(pc.or_(pc.equal(ids, _TIE), pc.match_substring(ids, _JOIN)))):
                raise InputError(f"The {what} have the id {some(reserved, 1)}. Rename it.")
        if (alone := _mask(pc.equal(texts["left"], texts["right"]))).any():
            raise InputError(
                f"The {what} compare {some(keys['left'][alone].unique())} with itself (at index "
                f"{some(table.index[alone])}). Correct or drop those rows."
            )
        return keys

    def _code(self, votes: pd.DataFrame, unvoted: "pd.Index[str]") -> Votes:
        texts = {"item": arrow_texts(self.row_ids(votes)), "worker": arrow_texts(votes["worker"])}
        coded = coded_votes(
            {**texts, "label": arrow_texts(pd.Series(_CODES)).take(_shown_codes(votes))}, votes, unvoted
        )
        label = np.array(coded.classes.tolist(), dtype=int)[coded.label]
        return replace(coded, label=label, classes=_CODES)

    def _estimate(
        self, votes: Votes, gold: pd.DataFrame, features: Features | None, rng: np.random.Generator
    ) -> Estimate:
        prompts, left, right = _split_ids(votes.items)
        ids = pc.unique(both := pa.concat_arrays([left, right])).sort()
        known = np.full(votes.n_items, -1)
        known[gold.index] = _shown_codes(gold)
        prompt = prompts.dictionary_encode().indices.fill_null(-1).to_numpy().astype(np.int64)
        found = estimate_pairs(votes, pc.index_in(both, ids).to_numpy().reshape(2, -1), prompt, known)

        def winners(outcome: Ints) -> "pd.Index[str]":
            names: pd.Index[str] = pd.Index(text_series(pc.choose(outcome, left, right, _TIE)))
            return names

        score, low, high = (values.round(6) for values in (found.score, found.low, found.high))
        order = np.argsort(-score, kind="stable")
        scores = {
            "item": text_series(ids.take(order)),
            "score": score[order],
            "low": low[order],
            "high": high[order],
            "rank": np.searchsorted(-score[order], -score[order]) + 1,
        }
        return Estimate(
            found.method,
            winners(found.probabilities.argmax(axis=1)),
            winners(found.majority),
            found.probabilities.max(axis=1),
            alpha(votes, one_hot(found.said)),
            found.match,
            0.0,
            workers={
                "accuracy": worker_mean(votes, found.probabilities[votes.item, found.said]),
                "side_bias": worker_mean(votes, found.side_bias),
            },
            probabilities=pd.DataFrame(found.probabilities, columns=pd.Index(OUTCOMES, dtype=STRING)),
            tables={"scores": pd.DataFrame(scores, copy=False)},
        )


def _texts(table: pd.DataFrame, column: str) -> pa.Array:
    """A column as text without spaces around it. It is null where it is blank, or absent."""
    if column not in table.columns:
        return pa.nulls(len(table), pa.large_string())
    if (given := table[column]).dtype == STRING:
        return trim(arrow_texts(given))
    coded = as_text(given)
    return trim(arrow_texts(texts_at(coded.categories.tolist(), coded.codes)))


def _winners(label: pa.Array, left: pa.Array, right: pa.Array) -> pa.Array:
    """The id that each label names, or `tie`. Null where it is neither. An id goes before a word."""
    named = pc.or_kleene(pc.equal(label, left), pc.equal(label, right)).fill_null(False)
    word = pc.index_in(pc.utf8_lower(label), pa.array([*_WORDS], pa.large_string()))
    return pc.if_else(named, label, pc.choose(pa.array([*_WORDS.values()]).take(word), left, right, _TIE))


def _split_ids(ids: "pd.Index[str]") -> tuple[pa.Array, pa.Array, pa.Array]:
    """Undo `row_ids`: the item or null, and the two sides."""
    parts = pc.split_pattern(arrow_texts(pd.Series(ids)), _JOIN, max_splits=2, reverse=True)
    item, left, right = (pc.list_element(parts, place) for place in range(3))
    return trim(item), left, right


def _shown_codes(table: pd.DataFrame) -> Ints:
    """The side that was chosen, or 2 for a tie, plus 3 if the id that sorts first was shown on the right."""
    label, left, right = (arrow_texts(table[column]) for column in ("label", "left", "right"))
    chosen = np.where(_mask(pc.equal(label, left)), 0, 2 - _mask(pc.equal(label, right)))
    codes: Ints = chosen + 3 * _mask(pc.greater(left, right))
    return codes


def _mask(holds: pa.Array) -> Mask:
    return np.asarray(holds.to_numpy(zero_copy_only=False), dtype=bool)


def _score_ranking(scores: pd.DataFrame, truth: pd.DataFrame) -> dict[str, Any]:
    true = pd.DataFrame(
        {"item": text_series(_texts(truth, "item")), "true": pd.to_numeric(truth["score"]).to_numpy()}
    )
    both = scores.assign(item=text_series(_texts(scores, "item")).array).merge(true.dropna(), on="item")
    if len(both) < 2:
        raise InputError(
            f"The truth covers fewer than two of the ranked items. It has {some(true['item'], 3)}, and the "
            f"votes have {some(scores['item'], 3)}. Use the same ids in both."
        )
    return {"spearman": float(both["score"].corr(both["true"], method="spearman")), "scored_items": len(both)}
