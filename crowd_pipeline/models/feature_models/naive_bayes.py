"""Naive Bayes on sparse text, whose leave-one-out scores are exact and cost one product.

A network on a few singular directions blurs the rare terms that name a rare class; counts keep them.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from crowd_pipeline.arrays import Floats, Ints, Mask, sum_by
from crowd_pipeline.models import constants
from crowd_pipeline.models.candidates import Candidates, Probabilities, Rows, among_highest, chunks, entries
from crowd_pipeline.models.feature_models.scorer import Scorer

_NEGLIGIBLE = 0.1
"""An item does not count toward a class that is less likely than this, which keeps the counts sparse."""
_LEADS = 6


@dataclass(frozen=True)
class NaiveBayes:
    say: Floats
    """The weight of each term. A rare one's counts are mostly noise."""
    by_term: sparse.csr_array
    """Shape (terms, classes): what a term adds to the classes in which it was seen."""
    by_length: Floats
    """What any term takes from each class."""

    def scorer(self, x: sparse.csr_array, present: Mask) -> Scorer:
        """`log p(terms | class) - log p(terms)` for new items."""
        nothing = sparse.csr_array((len(present), len(self.by_length)), dtype=np.float32)
        return TermScorer.of(self, _weighted(x, self.say), nothing)

    @property
    def n_classes(self) -> int:
        return len(self.by_length)

    @cached_property
    def leads(self) -> sparse.csr_array:
        """Terms x classes: a term's evidence for the few classes that it speaks for most."""
        seen = self.by_term
        evidence = np.maximum(seen.data - self.by_length[seen.indices], 0)
        kept = among_highest(seen.indptr, evidence * np.expm1(seen.data), _LEADS)
        leads = sparse.csr_array((evidence * kept, seen.indices, seen.indptr), seen.shape, copy=True)
        leads.eliminate_zeros()
        return leads


@dataclass(frozen=True)
class TermScorer(Scorer):
    """With many classes it looks up only the candidates' counts, so its cost does not grow with the classes.
    """

    model: NaiveBayes
    x: sparse.csr_array
    """Weighted by the model's `say`."""
    own: sparse.csr_array
    """The scores that take the place of the model's, where it has learnt from the item."""

    @classmethod
    def of(cls, model: NaiveBayes, x: sparse.csr_array, own: sparse.csr_array) -> "TermScorer":
        def score(rows: Rows) -> Floats:
            terms, left_out = x[rows], own[rows].tocoo()
            values: Floats = (terms @ model.by_term).toarray() - terms.sum(axis=1)[:, None] * model.by_length
            values[left_out.coords] = left_out.data
            return values

        return cls(np.diff(x.indptr) > 0, len(model.by_length), score, model, x, own)

    def at(self, candidates: Candidates) -> Floats:
        if candidates.complete:
            return super().at(candidates)
        values = -self.x.sum(axis=1)[:, None] * candidates.spread(self.model.by_length)
        for rows in chunks(len(values), values.shape[1] * (self.x.nnz // len(values) + 1)):
            terms = self.x[rows]
            classes = np.repeat(candidates.classes[rows], np.diff(terms.indptr), axis=0)
            each = sparse.csr_array(
                (terms.data, np.arange(terms.nnz), terms.indptr), (terms.shape[0], terms.nnz)
            )
            values[rows] += each @ entries(self.model.by_term, terms.indices[:, None], classes)
        own = self.own.tocoo()
        column, found = candidates.columns(own.row, own.col)
        values[own.row[found > 0], column[found > 0]] = own.data[found > 0]
        scores: Floats = values
        return scores

    def shortlist(self, width: int) -> sparse.csr_array:
        return self.x @ self.model.leads


class NaiveBayesLearner:
    """Fits `NaiveBayes` on the same rows to one set of targets after another."""

    def __init__(self, x: sparse.csr_array, rows: Ints) -> None:
        texts = np.bincount(x.indices, minlength=x.shape[1])
        self._say = (texts / (texts + constants.RARE_TERM)).astype(np.float32)
        self._x, self._rows = _weighted(x, self._say), rows

    def fit(self, targets: Probabilities) -> tuple[NaiveBayes, Scorer]:
        """The model, and the items' scores, none of which has seen its own target."""
        x, length, weights = self._x, self._x.sum(axis=1), np.zeros_like(targets.values)
        weights[self._rows] = targets.values[self._rows]
        member = targets.candidates.to_sparse(weights * (weights >= _NEGLIGIBLE)).copy()
        member.eliminate_zeros()
        counts = (x.T @ member).tocsr().sorted_indices()
        size = counts.sum(axis=0)
        # Each class's counts are smoothed toward those of all texts: with two classes by as many terms as a
        # class has, and with more by fewer, since their sizes differ more. It is the same whichever item is
        # left out.
        prior = length.sum() / len(size) * (2 / len(size)) ** 0.5 + 1e-12
        smoothing = (x.sum(axis=0) * (prior / (length.sum() + 1e-12)) + 1e-12).astype(np.float32)
        by_term = (sparse.diags_array(1 / smoothing) @ counts).log1p().tocsr()
        model = NaiveBayes(self._say, by_term, np.log1p(size / prior).astype(np.float32))

        item, label = member.tocoo().coords
        terms = x[item]
        pair = np.repeat(np.arange(len(item)), np.diff(terms.indptr))
        others = np.maximum(entries(counts, terms.indices, label[pair]) - member.data[pair] * terms.data, 0)
        own = sum_by(pair, terms.data * np.log1p(others / smoothing[terms.indices]), len(item))
        own -= length[item] * np.log1p(np.maximum(size[label] - member.data * length[item], 0) / prior)

        own_scores = sparse.csr_array((own, member.indices, member.indptr), shape=member.shape)
        return model, TermScorer.of(model, x, own_scores)


def _weighted(x: sparse.csr_array, say: Floats) -> sparse.csr_array:
    return sparse.csr_array((x.data * say[x.indices], x.indices, x.indptr), shape=x.shape)
