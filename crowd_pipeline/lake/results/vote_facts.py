"""What a result made of its votes: majorities overruled, ties, and the voters' own confidences."""

from typing import Any

import numpy as np

from crowd_pipeline.models.auto.voters import Voters
from crowd_pipeline.pipeline.inputs.stage_inputs import problem_of
from crowd_pipeline.pipeline.results.majorities import majorities, picks_of
from crowd_pipeline.pipeline.table import Tables
from crowd_pipeline.settings import Settings

VOTE_FACTS = ("majorities_overruled", "ties", "confidence_workers")


def vote_facts(tables: Tables, settings: Settings) -> dict[str, Any]:
    """For the summary of one question of classes. `tables` are its roots and its `corrected_labels`."""
    raw, corrected = tables["raw_crowd_labels"], tables["corrected_labels"]
    led = majorities(picks_of(raw, corrected), corrected)
    facts = {"majorities_overruled": int(led.overruled.sum()), "ties": int(led.tied.sum())}
    if raw.rows["confidence"].null_count < len(raw.rows):
        votes = problem_of(tables, settings).votes
        edges = Voters.of(votes, np.full(votes.n_workers, -1)).edges
        used = int(np.isfinite(edges).any(axis=1).sum())
        facts["confidence_workers"] = used if corrected.facts["method"] == "auto" else 0
    return facts
