"""Numbers: counts, prices, sliders."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from crowd_pipeline.arrays import Floats, Mask
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError, count, some
from crowd_pipeline.features import Features
from crowd_pipeline.ingest.answer_kinds.amounts import plain_numbers
from crowd_pipeline.ingest.tables.cells import is_text
from crowd_pipeline.kinds.agreement import alpha, midranks, on_a_line, others_mean, rank_match
from crowd_pipeline.kinds.base import Verdict
from crowd_pipeline.kinds.models.number_estimates import Numbers, estimate_numbers
from crowd_pipeline.kinds.one_step import Estimate, OneStepKind, fairly_sampled
from crowd_pipeline.kinds.texts import texts_at
from crowd_pipeline.kinds.worker_flags import worker_mean
from crowd_pipeline.votes import Votes, as_text

MAX_LEVELS = 10
"""Whole numbers with no more distinct values than this may as well be classes."""


class Number(OneStepKind):
    """An estimate with a 90% interval. `confidence` is the share of the items' variance that it resolves."""

    name = "number"
    description = "amounts or scores"
    plain_rule = "average"
    agreement_statistic = "Krippendorff's alpha (interval)"
    confidence_meaning = "no probability, but how narrow the interval is beside the spread of the items"
    worker_columns = ("harshness", "error")

    @classmethod
    def recognises(cls, votes: pd.DataFrame) -> Verdict:
        if (values := all_numbers(votes["label"])) is None:
            # A stray word among amounts is then refused by name, and does not make classes of them.
            words = votes["label"].astype(STRING).str.contains("[A-Za-z?]").fillna(False)
            return "yes" if 0 < words.mean() < 0.05 and cls.recognises(votes[~words]) == "yes" else "no"
        answered = np.isfinite(values)
        distinct, code = np.unique(values[answered], return_inverse=True)
        whole = bool((distinct % 1 == 0).all())
        if len(distinct) <= (MAX_LEVELS if whole else 2):
            return "no"
        item = votes["item"].astype(STRING).factorize(sort=True)[0][answered]
        # Each answer is paired with another to its item, by a lottery that the order of rows can't change.
        order = np.lexsort((code, item))
        order = order[np.lexsort((np.random.default_rng(0).random(len(order)), item[order]))]
        same_item = np.diff(item[order]) == 0
        first, second = order[:-1][same_item], order[1:][same_item]
        differ = code[first] != code[second]
        recur = len(distinct) < len(np.unique(item)) / 2
        if differ.sum() < 5:
            return "yes" if not whole and not recur else "maybe"

        ranks, shares = midranks(code), np.bincount(code) / len(code)
        by_chance = 1 - shares @ shares
        below = shares.cumsum()[:-1]
        chance_gap = 2 * (below * (1 - below)) @ np.diff(shares.cumsum() - shares / 2) / by_chance
        gaps = np.abs(ranks[first] - ranks[second])[differ] / chance_gap
        kappa = 1 - differ.mean() / by_chance
        # People who estimate choose round numbers, and seldom the very same one.
        if kappa < 0.3 and (values[answered & (values != 0)] % 5 == 0).mean() > 0.6:
            return "yes"
        if gaps.mean() + 2 * gaps.std() / np.sqrt(len(gaps)) > 1:
            return "no" if whole and recur and kappa > 0.3 else "maybe"
        # Class ids are close too where similar classes are numbered together. But workers mostly agree on
        # them exactly, and do not slip to the very next value as they do when they count.
        next_value = (np.abs(code[first] - code[second])[differ] == 1).mean()
        measured = kappa < 0.15 or (kappa < 0.3 and gaps.mean() < 0.7) or (kappa < 0.5 and next_value > 0.7)
        return "yes" if measured or not whole or (not recur and gaps.mean() < 0.5) else "maybe"

    def size(self, items: int, options: int) -> str:
        return f"{count(items, 'item')} with a number each"

    def parse(self, table: pd.DataFrame, what: str) -> "pd.Series[str]":
        given = as_text(amounts_in(table, what))
        values = read_numbers(given.categories)
        if (bad := np.isnan(values) & (given.categories.str.strip() != "")).any():
            raise InputError(
                f"The {what} hold {some(given.categories[bad])}, but the kind is number. Write plain numbers "
                "such as 1250.5, without units or commas, and leave the label empty where there is no answer."
            )
        return texts_at(number_texts(values), given.codes)

    def values(self, labels: "pd.Series[str]") -> "pd.Series[Any]":
        return labels.astype(np.float64)

    def changed(self, before: pd.DataFrame, after: pd.DataFrame) -> Mask:
        """Any new vote moves every estimate a little, so the old one must lie outside the new interval."""
        old = before["label"].astype(np.float64).to_numpy()
        low, high = (after.get(end, after["label"]).astype(np.float64).to_numpy() for end in ("low", "high"))
        return np.asarray(~((low <= old) & (old <= high)))

    def points(self, votes: pd.DataFrame) -> sparse.csr_array:
        return on_a_line(self.values(votes["label"]).to_numpy())

    def score(self, labels: pd.DataFrame, truth: pd.DataFrame, **tables: pd.DataFrame) -> dict[str, Any]:
        both = self._beside_truth(labels, truth)
        true = self.values(both["truth"])
        error = self.values(both["label"]) - true
        scores = {"rmse": float((error**2).mean() ** 0.5), "mean_error": float(error.abs().mean())}
        if "low" in both.columns:
            scores["coverage"] = float(true.between(both["low"], both["high"]).mean())
        if "majority_label" in both.columns and both["majority_label"].count():
            scores["majority_rmse"] = float(((self.values(both["majority_label"]) - true) ** 2).mean() ** 0.5)
        return {**scores, "scored_items": len(both)}

    def _estimate(
        self, votes: Votes, gold: pd.DataFrame, features: Features | None, rng: np.random.Generator
    ) -> Estimate:
        answers, known = read_numbers(votes.classes)[votes.label], np.full(votes.n_items, np.nan)
        known[gold.index] = self.values(gold["label"])
        found, average = estimate_numbers(votes, answers, known, fairly_sampled(votes, gold), rng)
        digits = _useful_decimals(np.append(read_numbers(votes.classes), known[gold.index]), found)
        label, plain = (number_texts(_rounded(each, digits)) for each in (found.value, average))
        value = read_numbers(label)
        checked = np.isfinite(others_mean(votes, answers)) | np.isfinite(known)[votes.item]
        below = np.where(checked, value[votes.item] - answers, np.nan)
        return Estimate(
            found.method,
            label,
            plain,
            found.confidence,
            alpha(votes, answers),
            rank_match(votes, answers),
            0.0,
            workers={"harshness": worker_mean(votes, below), "error": worker_mean(votes, np.abs(below))},
            columns={
                "low": np.minimum(_rounded(found.low, digits), value),
                "high": np.maximum(_rounded(found.high, digits), value),
            },
            summary={"plain_rule": found.plain_rule, "interval_basis": found.interval_basis},
        )


def amounts_in(table: pd.DataFrame, what: str) -> "pd.Series[Any]":
    """The labels, where gold or truth such as `46%` is made a plain number, as the readers make a vote."""
    labels = table["label"]
    return plain_numbers(labels.astype(STRING)) if what != "votes" and is_text(labels) else labels


def _useful_decimals(given: Floats, found: Numbers) -> int | None:
    """Two more than the answers have, or more if the intervals need them. None keeps every digit."""
    own = next((digits for digits in range(13) if (given.round(digits) == given).all()), None)
    widths = (found.high - found.low)[found.high > found.low]
    needed = int(np.ceil(-np.log10(np.median(widths)))) if len(widths) else 0
    return None if own is None else max(own, needed) + 2


def _rounded(values: Floats, digits: int | None) -> Floats:
    return values if digits is None else values.round(digits)


def read_numbers(texts: "pd.Index[str]") -> Floats:
    """Each text as a finite number, or NaN."""
    cleaned = pd.Series(texts, dtype=STRING).str.strip().str.replace("\N{MINUS SIGN}", "-")
    plain = cleaned.str.fullmatch(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?", na=False)
    values = cleaned.where(plain).astype(np.float64).to_numpy()
    return np.where(np.isfinite(values), values, np.nan)


def number_texts(values: Floats) -> "pd.Index[str]":
    """The canonical text of each number. 15 digits drop the noise of floating point, and no more."""
    texts = [None if value != value else f"{value + 0.0:.15g}" for value in values.tolist()]
    return pd.Index(texts, dtype=STRING)


def all_numbers(labels: "pd.Series[Any]") -> Floats | None:
    """The labels as numbers, with NaN for gaps. None if any is something else, or a code such as `007`."""
    if labels.dtype.kind in "iu":
        return labels.to_numpy(np.float64, na_value=np.nan)
    try:
        given = as_text(labels)
    except InputError:
        return None
    values, texts = read_numbers(given.categories), given.categories.str.strip()
    if (np.isnan(values) & (texts != "")).any() or texts.str.match(r"0\d").any():
        return None
    return np.asarray(np.append(values, np.nan)[given.codes])
