"""What a job's answers say about each of its items."""

import numpy as np
import pandas as pd

from crowd_pipeline.campaign.planning.assignment import posterior
from crowd_pipeline.campaign.planning.consensus import apply_rules
from crowd_pipeline.campaign.spec import JobSpec
from crowd_pipeline.campaign.terms import YES, Terms
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError
from crowd_pipeline.lake.ledger.schema import UNSOLVABLE
from crowd_pipeline.models.aggregators import Aggregator, aggregate
from crowd_pipeline.models.aggregators.voting import vote_log_odds
from crowd_pipeline.votes import Votes

PASSED = ("confirmed", "corrected", "labelled")
"""The outcomes of a filter or label job that need no expert."""

_Given = list[tuple[str, float]]
"""A question's answers, each with its worker's quality."""

_ROUNDING = 1e-6
_SHARES = ("majority", "weighted")
_CLEAR_SHARE = 2 / 3
_SUREST_PRIOR = 0.9
"""Where every item is checked, the model is in doubt: its 0.999 must not outweigh all who say no."""


def verdicts(
    terms: Terms, questions: pd.DataFrame, answers: pd.DataFrame, aggregation: str | Aggregator | None = None
) -> pd.DataFrame:
    """A row for each item: `item, proposed, outcome, label, confidence, answers, note`.

    `answers` are those that count. The outcome is `confirmed`, `corrected` (to another label), `mislabelled`
    (a confident no), `unsure`, `rejected` (unsolvable) or `open`. In a label job, `labelled` takes
    the place of the first two. Only those have a `label`.

    An item is `open` for as long as the job wants answers for it. If those that it has are clear already, its
    `note` says what they come to, and it has their `label`.
    """
    questions = questions.set_index("question")
    regular = questions[questions["role"] == "regular"]
    # With one answer an item, an aggregator would find that every worker agrees with themselves.
    lone = terms.spec.most_answers == 1 and terms.spec.aggregation not in _SHARES
    if terms.spec.kind == "relabel":
        found = answers.drop_duplicates("question", keep="last").set_index("question")
        found = found.assign(confidence=1.0, sure=True)
    elif not terms.spec.asks_for.has_posterior and aggregation is not None:
        raise InputError(f"Aggregators are for classes, and the kind is {terms.spec.answer_kind}.")
    elif not terms.spec.asks_for.has_posterior and not terms.spec.rules:
        found = _by_plain_rule(terms, regular, answers)
    elif aggregation is None and _by_share_alone(terms.spec):
        found = _by_share(answers)
    elif aggregation is None and terms.spec.rules:
        found = _by_rules(terms, regular, answers)
    elif aggregation is None and (terms.spec.assignment == "sequential" or lone):
        found = _by_known_quality(terms, regular, answers)
    else:
        method = aggregation or terms.spec.aggregation
        found = _aggregated(terms, questions, answers, method)
        if isinstance(method, str) and method != "majority":
            found = _without_guesses(terms, questions, answers, found)
    found = found.reindex(regular.index, columns=["value", "confidence", "sure", "note"])
    count = answers["question"].value_counts().reindex(regular.index, fill_value=0)

    yes_no = terms.spec.question == "yes-no"
    value = found["value"].astype(STRING)
    sure = found["sure"].eq(True) & ((count > 0) | regular["settled"])
    agrees = value == (YES if yes_no else regular["proposed"].astype(STRING))
    outcome = np.select(
        [~sure, value == UNSOLVABLE, agrees],
        ["unsure", "rejected", "confirmed"],
        "labelled" if terms.spec.kind == "label" else "mislabelled" if yes_no else "corrected",
    )
    table = regular[["item", "proposed"]].assign(
        outcome=np.where(regular["settled"], outcome, "open"),
        label=(regular["proposed"] if yes_no else value).where(np.isin(outcome, PASSED)),
        confidence=found["confidence"].astype(float),
        answers=count,
        note=found["note"].astype(STRING).mask(sure & ~regular["settled"], np.char.add(outcome, " so far")),
    )
    return table.astype(dict.fromkeys(["item", "proposed", "outcome", "label", "note"], STRING)).reset_index(
        drop=True
    )


def out_of_reach(terms: Terms, questions: pd.DataFrame, quality: float) -> int:
    """How many of a plan's items would be unsure even if all their answers, of this quality, agreed."""
    spec = terms.spec
    by_share = spec.aggregation in _SHARES and spec.assignment != "sequential"
    if (
        spec.kind == "relabel"
        or not spec.asks_for.has_posterior
        or spec.rules
        or by_share
        or _by_share_alone(spec)
    ):
        return 0
    cases = questions.assign(prior=_priors(spec, questions)).value_counts(["prior", "planned"], dropna=False)
    proposed, short = terms.options[0], 0
    for prior, planned, items in cases.reset_index().itertuples(index=False):
        best = max(
            _posterior(terms, proposed, prior, [(option, quality)] * planned)[1]
            for option in terms.options[:2]
        )
        short += items * (best < spec.threshold - _ROUNDING)
    return int(short)


def _by_share_alone(spec: JobSpec) -> bool:
    """A model's samples are not independent workers, and a lone label has nothing to be weighed against."""
    return bool(spec.model) or (spec.kind == "label" and spec.most_answers == 1)


def _by_share(answers: pd.DataFrame) -> pd.DataFrame:
    """The commonest answer. Its confidence is its share of several answers, or a lone answer's own."""
    counts = answers.groupby(["question", "value"]).agg(times=("value", "size"), own=("confidence", "first"))
    counts["total"] = counts.groupby("question")["times"].transform("sum")
    top = counts.reset_index().sort_values("times", kind="stable").drop_duplicates("question", keep="last")
    share = top["times"] / top["total"]
    return top.assign(confidence=share.where(top["total"] > 1, top["own"]), sure=share > 0.5).set_index(
        "question"
    )


def _priors(spec: JobSpec, questions: pd.DataFrame) -> "pd.Series[float]":
    """What the model's confidence counts for in a verdict: nothing in an audit, which judges the model."""
    prior = questions["prior"].astype(float)
    if spec.kind != "filter":
        return prior * np.nan
    return prior.clip(1 - _SUREST_PRIOR, _SUREST_PRIOR) if spec.assignment == "fixed" else prior


def _posterior(terms: Terms, proposed: str, prior: float, given: _Given) -> tuple[str, float]:
    return posterior(terms.options, None if np.isnan(prior) else terms.confirming(proposed), prior, given)


def _given(questions: pd.DataFrame, answers: pd.DataFrame) -> list[_Given]:
    given: dict[int, _Given] = {question: [] for question in questions.index.tolist()}
    own = answers.loc[answers["question"].isin(questions.index), ["question", "value", "quality"]]
    for question, value, quality in zip(*(own[column].tolist() for column in own), strict=True):
        given[question].append((value, quality))
    return list(given.values())


def _by_rules(terms: Terms, questions: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for pairs in _given(questions, answers):
        values = [value for value, _ in pairs]
        winner, _ = apply_rules(terms.spec.rules, values)
        share = max(map(values.count, values)) / len(values) if values else np.nan
        rows.append((winner, share, winner is not None))
    return pd.DataFrame(rows, questions.index, ["value", "confidence", "sure"])


def _by_plain_rule(terms: Terms, questions: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    """The confidence is the share of the answers that agree with the verdict."""
    rows: list[tuple[str | None, float]] = []
    for pairs in _given(questions, answers):
        if values := [value for value, _ in pairs]:
            verdict = terms.spec.asks_for.combined(terms.options, values)
            rows.append((verdict, sum(terms.agree(value, verdict) for value in values) / len(values)))
        else:
            rows.append((None, np.nan))
    found = pd.DataFrame(rows, questions.index, ["value", "confidence"])
    return found.assign(sure=found["confidence"] > 0.5)


def _by_known_quality(terms: Terms, questions: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    """By Bayes' rule, with each worker as good as the requester and the golden tasks say."""
    cases = questions["proposed"].tolist(), _priors(terms.spec, questions).tolist()
    rows = [_posterior(terms, *case) for case in zip(*cases, _given(questions, answers), strict=True)]
    found = pd.DataFrame(rows, questions.index, ["value", "confidence"])
    return found.assign(sure=found["confidence"] >= terms.spec.threshold - _ROUNDING)


def _without_guesses(
    terms: Terms, questions: pd.DataFrame, answers: pd.DataFrame, found: pd.DataFrame
) -> pd.DataFrame:
    """Judge even splits again, by what is known of their workers and without the prior.

    An aggregator learns who is good from its own verdicts. In even splits the prior, or any small lean,
    then makes one side look always right and the other always wrong, however little there is to go on.
    """
    tally = answers.value_counts(["question", "value"])
    leaders = (tally == tally.groupby("question").transform("max")).groupby("question").sum()
    split = questions.loc[leaders.index[leaders > 1]].assign(prior=np.nan)
    if split.empty:
        return found
    return pd.concat([found.drop(split.index), _by_known_quality(terms, split, answers)])


def _aggregated(
    terms: Terms, questions: pd.DataFrame, answers: pd.DataFrame, method: str | Aggregator
) -> pd.DataFrame:
    """By one of the pipeline's aggregators. Yes and no are two classes here, and golden tasks are gold."""
    ids = pd.Index(questions.index, dtype=STRING)
    options = pd.Index(sorted(terms.options), dtype=STRING)
    evidence = np.zeros((len(ids), len(options)), dtype=np.float32)
    by_share = method in _SHARES
    if not by_share:
        yes_no = terms.spec.question == "yes-no"
        column = options.get_indexer(pd.Index([YES] * len(ids) if yes_no else questions["proposed"]))
        prior = _priors(terms.spec, questions).to_numpy()
        rows = np.flatnonzero(~np.isnan(prior))
        evidence[rows, column[rows]] = vote_log_odds(prior[rows], len(options))
    if answers.empty:
        probabilities = np.exp(evidence) / np.exp(evidence).sum(axis=1, keepdims=True)
    else:
        picks = answers[["question", "worker", "value"]].set_axis(["item", "worker", "label"], axis=1)
        votes = Votes.from_frame(picks, ids, options)
        order = ids.get_indexer(votes.items)
        gold = options.get_indexer(pd.Index(questions["expected"], dtype=STRING))[order]
        probabilities = aggregate(votes, method, gold=gold, evidence=evidence[order])[np.argsort(order)]
    confidence = probabilities.max(axis=1)
    # A share of the votes is no probability: two of three is a majority, though far below any threshold.
    sure = confidence >= (_CLEAR_SHARE if by_share else terms.spec.threshold) - _ROUNDING
    value = options[probabilities.argmax(axis=1)]
    return pd.DataFrame({"value": value, "confidence": confidence, "sure": sure}, questions.index)
