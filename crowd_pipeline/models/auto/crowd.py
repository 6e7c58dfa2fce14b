"""Votes, lined up with the classes that each item may have."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from crowd_pipeline.arrays import Floats, Ints, Mask
from crowd_pipeline.models import constants
from crowd_pipeline.models.aggregators.evidence import answer_log_odds
from crowd_pipeline.models.candidates import Candidates
from crowd_pipeline.models.feature_models.scorer import Scorer
from crowd_pipeline.votes import Votes


@dataclass(frozen=True)
class Crowd:
    votes: Votes
    candidates: Candidates

    @cached_property
    def counts(self) -> Floats:
        """Picks for each item and candidate."""
        return self.tally(self.votes.weight)

    def tally(self, weight: Floats) -> Floats:
        """The same with other weights."""
        return self.candidates.tally(self.votes.item, self.votes.label, weight)

    def answer_evidence(self, accuracy: Floats) -> Floats | float:
        """The log-odds of the yes and no answers, from workers of these accuracies."""
        answers = self.votes.answers
        if not len(answers.item):
            return 0.0
        return self.candidates.tally(answers.item, answers.label, answer_log_odds(answers, accuracy))

    @cached_property
    def by_pick(self) -> sparse.csr_array:
        """Items x (worker, label), so that each half of an EM step is one product."""
        votes = self.votes
        return self._matrix(votes.worker * votes.n_classes + votes.label, votes.n_workers * votes.n_classes)

    @cached_property
    def by_label(self) -> sparse.csr_array:
        """Items x labels."""
        return self._matrix(self.votes.label, self.votes.n_classes)

    @cached_property
    def by_vote(self) -> sparse.csr_array:
        """Items x picks."""
        return self._matrix(np.arange(len(self.votes.item)), len(self.votes.item))

    @cached_property
    def whole_votes(self) -> tuple[Ints, sparse.csr_array, sparse.csr_array]:
        """Picks may share one worker's vote. Gives each pick's vote, votes x picks, and items x votes."""
        votes = self.votes
        keys, group = np.unique(
            votes.item.astype(np.int64) * votes.n_workers + votes.worker, return_inverse=True
        )
        picks, ones = np.arange(len(group)), np.ones(len(keys), dtype=np.float32)
        return (
            group,
            sparse.csr_array((votes.weight, (group, picks)), (len(keys), len(group))),
            sparse.csr_array(
                (ones, (keys // votes.n_workers, np.arange(len(keys)))), (votes.n_items, len(keys))
            ),
        )

    def sample(self, among: Mask) -> tuple["Crowd", Ints]:
        """The picks on an even sample of some items that is small enough for any estimate, and its rows."""
        cells = int(self.votes.per_item[among].sum()) * self.candidates.classes.shape[1]
        rows = np.flatnonzero(among)[:: cells // constants.SAMPLE_CELLS + 1]
        kept = np.zeros(len(among), dtype=bool)
        kept[rows] = True
        return Crowd(self.votes.of_items(kept), self.candidates.of(rows)), rows

    def _matrix(self, column: Ints, width: int) -> sparse.csr_array:
        votes = self.votes
        starts = np.append(0, np.bincount(votes.item, minlength=votes.n_items).cumsum()).astype(np.int32)
        return sparse.csr_array((votes.weight, column.astype(np.int32), starts), (votes.n_items, width))


def choose_candidates(votes: Votes, sizes: Floats, scorers: Sequence[Scorer] = ()) -> Candidates:
    """All classes if they are few.

    Else those that were voted for, then the features' best, then the largest.
    """
    n_items, n_classes, width = votes.n_items, votes.n_classes, constants.CANDIDATES
    if n_classes <= constants.MATRIX_CLASSES:
        return Candidates.all(n_items, n_classes)

    def marked(classes: Ints, preference: Floats | float) -> sparse.csr_array:
        classes = np.broadcast_to(classes, (n_items, classes.shape[-1]))
        return Candidates(classes, n_classes).to_sparse(
            np.broadcast_to(np.float32(preference), classes.shape)
        )

    answers = votes.answers
    confirmed = sparse.csr_array(
        (answers.weight * answers.yes, (answers.item, answers.label)), (n_items, n_classes)
    )
    preferred = np.float32(1e6) * (votes.sparse_counts + confirmed) + marked(
        np.argsort(-sizes, kind="stable")[:width], 1e-3
    )
    for scorer in scorers:
        preferred = preferred + scorer.shortlist(width)
    return Candidates.best(preferred, width)
