"""What a job's answers say about each of its items."""

import numpy as np
import pandas as pd

from crowd_pipeline.aggregation import Aggregator, aggregate
from crowd_pipeline.aggregation.voting import vote_log_odds
from crowd_pipeline.campaign.assignment import posterior
from crowd_pipeline.campaign.consensus import apply_rules
from crowd_pipeline.campaign.terms import YES, Terms
from crowd_pipeline.lake.ledger.tables import UNSOLVABLE
from crowd_pipeline.votes import Votes, tidy_votes

PASSED = ("confirmed", "corrected")
"""The outcomes of a filter job that need no expert."""

_SHARES = ("majority", "weighted")
_CLEAR_SHARE = 2 / 3
_SUREST_PRIOR = 0.9
"""Where every item is checked, the model is in doubt: its 0.999 must not outweigh all who say no."""


def verdicts(
    terms: Terms, questions: pd.DataFrame, answers: pd.DataFrame, aggregation: str | Aggregator | None = None
) -> pd.DataFrame:
    """A row for each item: `item, proposed, outcome, label, confidence, answers, note`.

    `answers` are those that count. The outcome is `confirmed`, `corrected` (to another label), `mislabelled`
    (a confident no), `unsure`, `rejected` (unsolvable) or `open`. Only the first two have a `label`.
    """
    questions = questions.set_index("question")
    regular = questions[questions["role"] == "regular"]
    if terms.spec.kind == "relabel":
        found = answers.drop_duplicates("question", keep="last").set_index("question")
        found = found.assign(confidence=1.0, sure=True)
    elif aggregation is None and terms.spec.assignment in ("rules", "sequential"):
        found = _one_by_one(terms, questions, answers)
    else:
        found = _aggregated(terms, questions, answers, aggregation or terms.spec.aggregation)
    found = found.reindex(regular.index, columns=["value", "confidence", "sure", "note"])
    count = answers["question"].value_counts().reindex(regular.index, fill_value=0)

    yes_no = terms.spec.question == "yes-no"
    value = found["value"].astype("str")
    sure = found["sure"].eq(True) & ((count > 0) | regular["settled"])
    agrees = value == (YES if yes_no else regular["proposed"].astype("str"))
    outcome = np.select(
        [~sure & ~regular["settled"], ~sure, value == UNSOLVABLE, agrees],
        ["open", "unsure", "rejected", "confirmed"],
        "mislabelled" if yes_no else "corrected",
    )
    table = regular[["item", "proposed"]].assign(
        outcome=outcome,
        label=(regular["proposed"] if yes_no else value).where(np.isin(outcome, PASSED)),
        confidence=found["confidence"].astype(float),
        answers=count,
        note=found["note"],
    )
    return table.astype(dict.fromkeys(["item", "proposed", "outcome", "label", "note"], "str")).reset_index(
        drop=True
    )


def _one_by_one(terms: Terms, questions: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    """By the same rule that decided when to stop asking."""
    given: dict[int, list[tuple[str, float]]] = {question: [] for question in questions.index.tolist()}
    for question, value, quality in zip(
        *(answers[c].tolist() for c in ("question", "value", "quality")), strict=True
    ):
        given[question].append((value, quality))
    rows: list[tuple[str | None, float, bool]] = []
    for pairs, proposed, prior in zip(
        given.values(), questions["proposed"].tolist(), questions["prior"].fillna(0.5).tolist(), strict=True
    ):
        if terms.spec.rules:
            values = [value for value, _ in pairs]
            winner, _ = apply_rules(terms.spec.rules, values)
            share = max(map(values.count, values)) / len(values) if values else np.nan
            rows.append((winner, share, winner is not None))
        else:
            winner, confidence = posterior(terms.options, terms.confirming(proposed), prior, pairs)
            rows.append((winner, confidence, confidence >= terms.spec.threshold))
    return pd.DataFrame(rows, questions.index, ["value", "confidence", "sure"])


def _aggregated(
    terms: Terms, questions: pd.DataFrame, answers: pd.DataFrame, method: str | Aggregator
) -> pd.DataFrame:
    """By one of the pipeline's aggregators. Yes and no are two classes here, and golden tasks are gold."""
    ids = pd.Index(questions.index, dtype="str")
    options = pd.Index(sorted(terms.options), dtype="str")
    evidence = np.zeros((len(ids), len(options)), dtype=np.float32)
    by_share = method in _SHARES
    if terms.spec.kind == "filter" and not by_share:
        yes_no = terms.spec.question == "yes-no"
        column = options.get_indexer(pd.Index([YES] * len(ids) if yes_no else questions["proposed"]))
        rows = np.flatnonzero(questions["prior"].notna())
        prior = questions["prior"].to_numpy()[rows]
        if terms.spec.assignment == "fixed":
            prior = prior.clip(1 - _SUREST_PRIOR, _SUREST_PRIOR)
        evidence[rows, column[rows]] = vote_log_odds(prior, len(options))
    if answers.empty:
        probabilities = np.exp(evidence) / np.exp(evidence).sum(axis=1, keepdims=True)
    else:
        picks = answers[["question", "worker", "value"]].set_axis(["item", "worker", "label"], axis=1)
        votes = Votes.from_tidy(tidy_votes(picks), ids, options)
        order = ids.get_indexer(votes.items)
        gold = options.get_indexer(pd.Index(questions["expected"], dtype="str"))[order]
        probabilities = aggregate(votes, method, gold=gold, evidence=evidence[order])[np.argsort(order)]
    confidence = probabilities.max(axis=1)
    # A share of the votes is no probability: two of three is a majority, though far below any threshold.
    sure = confidence >= (_CLEAR_SHARE if by_share else terms.spec.threshold) - 1e-6
    value = options[probabilities.argmax(axis=1)]
    return pd.DataFrame({"value": value, "confidence": confidence, "sure": sure}, questions.index)
