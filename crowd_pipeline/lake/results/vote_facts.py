"""What a result made of its votes: majorities overruled, ties, and the voters' own confidences."""

from typing import Any

import numpy as np

from crowd_pipeline.models.auto.voters import Voters
from crowd_pipeline.pipeline.columns import codes
from crowd_pipeline.pipeline.inputs.stage_inputs import problem_of
from crowd_pipeline.pipeline.table import Tables
from crowd_pipeline.settings import Settings

VOTE_FACTS = ("majorities_overruled", "ties", "confidence_workers")


def vote_facts(tables: Tables, settings: Settings) -> dict[str, Any]:
    """For the summary of one question of classes. `tables` are its roots and its `corrected_labels`."""
    votes, corrected = problem_of(tables, settings).votes, tables["corrected_labels"]
    differs = (votes.majority >= 0) & (codes(votes.classes, corrected.rows["label"]) != votes.majority)
    facts = {"majorities_overruled": int((differs & ~votes.tied).sum()), "ties": int(votes.tied.sum())}
    if votes.confidence is not None:
        edges = Voters.of(votes, np.full(votes.n_workers, -1)).edges
        used = int(np.isfinite(edges).any(axis=1).sum())
        facts["confidence_workers"] = used if corrected.facts["method"] == "auto" else 0
    return facts
