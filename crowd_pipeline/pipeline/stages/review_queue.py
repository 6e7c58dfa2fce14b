"""The items in the order in which an expert should look at them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crowd_pipeline.arrays import Floats, Ints, Mask
from crowd_pipeline.diagnostics.measured_accuracy import MIN_RANDOM_GOLD
from crowd_pipeline.pipeline.checks import one_row_an_item
from crowd_pipeline.pipeline.columns import TEXT, joined, names
from crowd_pipeline.pipeline.inputs.problem import ROOTS, Problem
from crowd_pipeline.pipeline.inputs.stage_inputs import problem_of, stream
from crowd_pipeline.pipeline.table import Stage, Table, Tables
from crowd_pipeline.progress import Progress
from crowd_pipeline.settings import Settings
from crowd_pipeline.settings.method import MethodSettings, ReviewSettings
from crowd_pipeline.votes import Votes

RANDOM_EVERY = 3
REASONS = (
    "Picked at random, to measure the accuracy",
    "No votes: labelled from its features",
    "Workers rejected a label, and nothing suggests another",
    "The votes tie",
    "The label overrules the majority",
    "Only one vote",
    "The workers disagree",
    "The workers agree",
)

STAGE = Stage(
    name="review_queue",
    description="Items without gold, least sure first, with a random sample that measures the accuracy.",
    version=2,
    schema=pa.schema(
        {
            "rank": pa.int64(),
            "item": TEXT,
            "label": TEXT,
            "confidence": pa.float64(),
            "expected_fix": pa.float64(),
            "sample": TEXT,
            "reason": TEXT,
            "votes": TEXT,
        }
    ),
    parents=(*ROOTS, "corrected_labels"),
    reads=(MethodSettings, ReviewSettings),
    checks={"one_row_an_item": one_row_an_item},
    columns={
        "rank": "The place in the queue.",
        "item": "The item's id.",
        "label": "Its present label.",
        "confidence": "The probability that the label is right.",
        "expected_fix": "The probability that a review changes it.",
        "sample": "random, or uncertain: how the item was picked.",
        "reason": "Why it is here.",
        "votes": "Its votes, most given first.",
    },
)


def compute(tables: Tables, settings: Settings, progress: Progress) -> Table:
    return tabulate(problem_of(tables, settings), tables["corrected_labels"], settings)


def tabulate(problem: Problem, corrected: Table, settings: Settings) -> Table:
    votes, confidence = problem.votes, corrected.rows["confidence"].to_numpy()
    lottery = stream(STAGE, settings).permutation(votes.n_items)
    waiting = lottery[(problem.gold < 0)[lottery] & ~problem.unsolvable[lottery]]
    unsampled = waiting[np.isinf(problem.sample.stands_for[waiting])]
    unresolved = pc.equal(corrected.rows["source"], "unresolved").to_numpy()
    order, sample = queue_order(
        waiting,
        unsampled if len(unsampled) else waiting,
        confidence - unresolved,
        corrected.facts["accuracy_measured"],
        settings.review_size,
    )

    random = np.zeros(votes.n_items, dtype=bool)
    random[sample] = True
    overruled = pc.equal(corrected.rows["source"], "corrected").to_numpy()
    doubt = (1 - confidence[order]).round(6)
    columns = [
        np.arange(1, len(order) + 1),
        *(corrected.rows[name].take(order) for name in ("item", "label", "confidence")),
        doubt,
        names(("uncertain", "random"), random[order].astype(np.int8)),
        names(REASONS, _reasons(votes, random, unresolved, overruled)[order]),
        _votes_as_text(votes).take(order),
    ]
    facts = {
        "items": len(order),
        "random_sample": len(sample),
        "expected_fixes_in_100": float(doubt[:100].sum()),
    }
    return STAGE.table(columns, facts)


def queue_order(
    waiting: Ints, population: Ints, sureness: Floats, measured: bool, sheet_size: int
) -> tuple[Ints, Ints]:
    """The `waiting` rows in the order of review, and the random sample among them.

    The sample is the start of `population`, which is in random order. Every sheet has one, so that each
    review narrows the accuracy's interval.
    """
    share = min(sheet_size, len(population)) // RANDOM_EVERY
    sample = population[: share if measured else max(share, MIN_RANDOM_GOLD)]
    size = len(sample)
    rest = waiting[~np.isin(waiting, sample)]
    rest = rest[np.argsort(sureness[rest], kind="stable")]
    # In a short sheet the sample comes thicker, so that the first review always measures.
    gap = min(RANDOM_EVERY, sheet_size / max(size, 1)) - 1
    return np.insert(rest, np.clip((np.arange(1, size + 1) * gap).astype(int), 0, len(rest)), sample), sample


def _reasons(votes: Votes, random: Mask, unresolved: Mask, overruled: Mask) -> Ints:
    """For each item, the first of `REASONS` that holds."""
    denied = np.bincount(votes.answers.item[~votes.answers.yes], minlength=votes.n_items) > 0
    split = (np.diff(votes.sparse_counts.indptr) > 1) | denied
    holds = [random, votes.per_item == 0, unresolved, votes.tied, overruled, votes.per_item == 1, split]
    return np.select(holds, list(range(len(holds))), len(holds))


def _votes_as_text(votes: Votes) -> pa.Array:
    """Each item's votes, most given first: `cat (3), dog (1), not bird (1)`."""
    answers, width = votes.answers, 2 * votes.n_classes
    item = np.concatenate([votes.item, answers.item]).astype(np.int64)
    choice = np.concatenate([votes.label, answers.label + votes.n_classes * ~answers.yes])
    pairs, times = np.unique(item * width + choice, return_counts=True)
    order = np.argsort(pairs // width * (times.max(initial=0) + 1) - times, kind="stable")
    choices = votes.classes.append("not " + votes.classes)
    phrase = (names(choices, pairs[order] % width), " (", pa.array(times[order]), ")")
    return joined(pairs // width, votes.n_items, *phrase)
