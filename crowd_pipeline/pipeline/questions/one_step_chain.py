"""The stages' tables for a kind that is fitted in one step. Every label in them is text."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from crowd_pipeline.diagnostics.measured_accuracy import MIN_RANDOM_GOLD
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError, count
from crowd_pipeline.ingest.frames import Question
from crowd_pipeline.intervals import wilson
from crowd_pipeline.kinds import Kind, KindFit, OneStepKind
from crowd_pipeline.pipeline.columns import TEXT, joined, vectors
from crowd_pipeline.pipeline.inputs.consistency import check_ids
from crowd_pipeline.pipeline.inputs.problem import ROOTS
from crowd_pipeline.pipeline.inputs.stage_inputs import stream
from crowd_pipeline.pipeline.questions.one_step_checks import CHECKS
from crowd_pipeline.pipeline.stages import corrected_labels, review_queue
from crowd_pipeline.pipeline.stages.item_features import features_of
from crowd_pipeline.pipeline.table import Check, Stage, Table, Tables
from crowd_pipeline.progress import Progress
from crowd_pipeline.settings import Settings
from crowd_pipeline.votes import latest_gold

_SHOWN_ANSWERS = 10


@dataclass(frozen=True)
class OneStepChain:
    kind: OneStepKind

    def votes_table(self, name: str, question: Question, settings: Settings, earlier: Table | None) -> Table:
        tidy = self.kind.tidy_votes(question.votes, settings.models)
        counted = round(float(tidy["weight"].to_numpy().sum(dtype=float)))
        facts = {
            "votes": counted,
            "items": self.kind.row_ids(tidy).nunique(),
            "workers": tidy["worker"].nunique(),
            "blank_or_repeated": len(question.votes) - counted,
        }
        return _table(self.kind, tidy, facts)

    def gold_table(self, batches: Sequence[pd.DataFrame]) -> Table:
        kind = self.kind
        tidied = [kind.tidy_gold(batch) for batch in batches]
        latest, conflicts = latest_gold([t.assign(own=t["item"], item=kind.row_ids(t)) for t in tidied])
        gold = (
            kind.tidy_gold(None) if latest is None else latest.assign(item=latest["own"]).drop(columns="own")
        )
        gold, known = gold.sort_values(list(kind.key)), gold["label"].notna()
        disagree = f"Gold labels disagree about {count(len(conflicts), 'item')}. The latest counts."
        facts = {
            "gold": int(known.sum()),
            "random_gold": int((known & (gold["sample"] == "random")).sum()),
            "unsolvable": int((~known).sum()),
            "warnings": [disagree] if conflicts else [],
        }
        return _table(kind, gold, facts)

    def check_roots(self, tables: Tables) -> None:
        check_labelled_ids(self.kind, tables, "gold labels")

    def compute(self, stage: Stage, tables: Tables, settings: Settings, progress: Progress) -> Table:
        kind = self.kind
        if settings.method != "auto":
            raise InputError(
                f"The method {settings.method} is for classes, and the kind is {kind.name}. Use the method "
                "auto, whose column majority_label has the plain rule's answer, or give --kind class."
            )
        if stage.name in _STAGES:
            return _STAGES[stage.name](kind, tables, settings)
        skipped = stage.skipped(f"The kind {kind.name} is fitted in one step, in corrected_labels.")
        return replace(skipped, facts={**skipped.facts, "kind": kind.name})

    def check(self, name: str, test: Check, table: Table, parents: Tables) -> str | None:
        """A stage that the kind skips has nothing to check."""
        return None if "skipped" in table.facts or name not in CHECKS else CHECKS[name](table, parents)


def check_labelled_ids(kind: Kind, tables: Tables, what: str) -> None:
    """Refuse features, or the labels in `gold_labels`, whose ids are not those of the votes."""
    raw, gold, features = (tables[name] for name in ROOTS)
    if len(gold.rows) or len(features.rows):
        voted, known = (pa.array(kind.row_ids(t.frame(*kind.key)).unique(), TEXT) for t in (raw, gold))
        described = features.rows["item"].combine_chunks()
        if kind.uses_features:
            check_ids("features", described, voted)
        check_ids(what, known, pa.concat_arrays([voted, described]))


def _corrected(kind: OneStepKind, tables: Tables, settings: Settings) -> Table:
    check_labelled_ids(kind, tables, "gold labels")
    votes, gold = tables["raw_crowd_labels"].frame(), tables["gold_labels"].frame()
    described = tables["item_features"]
    features = features_of(described) if described.facts["blocks"] else None

    def fit_to(known: pd.DataFrame) -> KindFit:
        return kind.fit(votes, known, features, stream(corrected_labels.STAGE, settings))

    fit = fit_to(gold)
    labels = fit.labels.copy()
    origin = gold["origin"].set_axis(kind.row_ids(gold)).reindex(kind.row_ids(labels)).array
    labels["source"] = pd.Series(origin).fillna(labels["source"])
    random = (gold["sample"] == "random") & gold["label"].notna()
    random &= kind.row_ids(gold).isin(kind.row_ids(labels[labels["votes"] > 0]))
    waiting = int((~labels["source"].isin(["gold", "expert", "unsolvable"])).sum())
    facts = {
        **fit.summary,
        "classes": [] if fit.probabilities is None else fit.probabilities.columns.tolist(),
        "sources": {str(source): int(size) for source, size in labels["source"].value_counts().items()},
        "noise_rate": None,
        "estimated_accuracy": fit.summary["mean_confidence"],
        **_measurement(kind, gold[random], waiting, lambda: fit_to(gold[~random])),
        "warnings": [] if kind.uses_features or not features else [f"The kind {kind.name} uses no features."],
    }
    parts = {"workers": fit.workers, "reasons": fit.reasons.to_frame("reason"), **fit.tables}
    table = _table(kind, labels, facts, parts)
    if fit.probabilities is None:
        return table
    return replace(
        table, rows=table.rows.append_column("probabilities", vectors(fit.probabilities.to_numpy()))
    )


def _measurement(
    kind: OneStepKind, random: pd.DataFrame, waiting: int, blind: Callable[[], KindFit]
) -> dict[str, Any]:
    """The figures of the random gold, against a fit that has not seen it."""
    needed = min(max(MIN_RANDOM_GOLD - len(random), 0), waiting)
    if needed or random.empty:
        more = count(needed or MIN_RANDOM_GOLD, f"{'more ' * bool(len(random))}random gold label")
        return {
            "accuracy_measured": False,
            "accuracy_low": None,
            "accuracy_high": None,
            "accuracy_basis": f"not measured: it takes {more}, which the review queue asks for",
            "gold_needed": needed,
        }
    fit = blind()
    figures = kind.score(fit.labels, random, **fit.tables)
    exact = "accuracy" in figures
    share = figures["accuracy" if exact else "coverage"]
    low, high = wilson(share, len(random))
    what = "" if exact else "the share of true values inside their 90% interval, "
    return {
        "estimated_accuracy": share,
        "accuracy_measured": True,
        "accuracy_low": float(low),
        "accuracy_high": float(high),
        "accuracy_basis": f"{what}measured on {count(len(random), 'random gold label')}, with a 95% interval",
        "gold_needed": 0,
        "gold_scores": figures,
    }


def _workers(kind: Kind, tables: Tables, settings: Settings) -> Table:
    workers = tables["corrected_labels"].parts["workers"].to_pandas()
    return _table(kind, workers, {"workers": len(workers), "flagged": int(workers["flag"].count())})


def _review(kind: Kind, tables: Tables, settings: Settings) -> Table:
    corrected = tables["corrected_labels"]
    labels = corrected.frame(*kind.key, "label", "confidence", "source")
    lottery = stream(review_queue.STAGE, settings).permutation(len(labels))
    waiting = lottery[~labels.pop("source").isin(["gold", "expert", "unsolvable"]).to_numpy()[lottery]]
    confidence = labels["confidence"].to_numpy()
    order, sample = review_queue.queue_order(
        waiting, waiting, confidence, corrected.facts["accuracy_measured"], settings.review_size
    )
    random = np.isin(np.arange(len(labels)), sample)
    queue = labels.assign(
        label=kind.written(labels["label"]),
        expected_fix=(1 - confidence).round(6),
        sample=pd.array(np.where(random, "random", "uncertain"), dtype=STRING),
        reason=corrected.parts["reasons"]["reason"].to_pandas().mask(random, review_queue.REASONS[0]),
        votes=pd.array(_votes_as_text(kind, tables["raw_crowd_labels"].frame(), labels), dtype=STRING),
    ).take(order)
    queue.insert(0, "rank", np.arange(1, len(queue) + 1))
    return _table(kind, queue, {"items": len(queue), "random_sample": len(sample)})


def _votes_as_text(kind: Kind, votes: pd.DataFrame, labels: pd.DataFrame) -> pa.Array:
    """Each row's commonest answers: `4 (3), 5 (1)`."""
    row = pd.Index(kind.row_ids(labels)).get_indexer(pd.Index(kind.row_ids(votes)))
    given = pd.DataFrame({"row": row, "label": kind.written(votes["label"])})
    times = given.groupby(["row", "label"]).size().rename("times").reset_index()
    times = times.sort_values(["row", "times"], ascending=[True, False]).groupby("row").head(_SHOWN_ANSWERS)
    phrase = (_array(times["label"]), " (", _array(times["times"]), ")")
    return joined(times["row"].to_numpy(), len(labels), *phrase)


def _table(
    kind: Kind, rows: pd.DataFrame, facts: Mapping[str, Any], parts: Mapping[str, pd.DataFrame] | None = None
) -> Table:
    def arrow(frame: pd.DataFrame) -> pa.Table:
        return pa.table({name: _array(column) for name, column in frame.items()})

    named = {**facts, "kind": kind.name, "levels": list(kind.levels)}
    return Table(arrow(rows), named, {name: arrow(part) for name, part in (parts or {}).items()})


def _array(column: "pd.Series[Any]") -> pa.Array:
    """In the types of the tables of classes, so that the tables of several questions can be stacked."""
    if column.dtype.kind in "iu":
        return pa.array(column.to_numpy(np.int64))
    if column.dtype.kind == "f":
        return pa.array(column.to_numpy(np.float32 if column.name == "weight" else float), from_pandas=True)
    text = pa.array(column.astype(STRING), TEXT)
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text


_STAGES = {"corrected_labels": _corrected, "worker_quality": _workers, "review_queue": _review}
