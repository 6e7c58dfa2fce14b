"""Naive Bayes on sparse text, whose leave-one-out scores are exact and cost one product.

A network on a few singular directions blurs the rare terms that name a rare class; counts keep them.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from crowd_pipeline.arrays import Floats, Ints, Mask, rising_order
from crowd_pipeline.models import constants
from crowd_pipeline.models.candidates import (
    Candidates,
    Probabilities,
    Rows,
    among_highest,
    chunks,
    entries_in_order,
)
from crowd_pipeline.models.feature_models.families import families_of, within_family
from crowd_pipeline.models.feature_models.scorer import Scorer

_NEGLIGIBLE = 0.1
"""An item does not count toward a class that is less likely than this, which keeps the counts sparse."""
_LEADS = 6
"""The classes that each term puts on an item's shortlist."""


@dataclass(frozen=True)
class NaiveBayes:
    term_weights: Floats
    """The weight of each term. A rare one's counts are mostly noise."""
    by_term: sparse.csr_array
    """Shape (terms, classes): what a term adds to the classes in which it was seen."""
    by_length: Floats
    """What any term takes from each class."""

    def scorer(self, x: sparse.csr_array, present: Mask) -> Scorer:
        """`log p(terms | class) - log p(terms)` for new items."""
        nothing = sparse.csr_array((len(present), len(self.by_length)), dtype=np.float32)
        return TermScorer.of(self, _weighted(x, self.term_weights), nothing)

    @property
    def n_classes(self) -> int:
        return len(self.by_length)

    @cached_property
    def by_class(self) -> sparse.csr_array:
        return self.by_term.T.tocsr()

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
    """With many classes, only the candidates' counts are looked up."""

    model: NaiveBayes
    x: sparse.csr_array
    """Weighted by the model's `term_weights`."""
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
        classes, sums = candidates.classes.ravel(), np.empty(candidates.classes.size, dtype=np.float32)
        order = rising_order(classes)
        for run, texts in _texts(self.x, order // candidates.classes.shape[1], classes[order]):
            sums[order[run]] = texts.sum(
                entries_in_order(self.model.by_class, texts.each(texts.label), texts.terms.indices)
            )
        values = sums.reshape(candidates.classes.shape)
        values -= self.x.sum(axis=1)[:, None] * candidates.spread(self.model.by_length)
        own = self.own.tocoo()
        column, found = candidates.columns(own.row, own.col)
        values[own.row[found > 0], column[found > 0]] = own.data[found > 0]
        return values

    def shortlist(self, width: int) -> sparse.csr_array:
        return self.x @ self.model.leads


class NaiveBayesLearner:
    """Fits `NaiveBayes` on the same rows to one set of targets after another."""

    def __init__(self, x: sparse.csr_array, rows: Ints) -> None:
        texts = np.bincount(x.indices, minlength=x.shape[1])
        self._term_weights = (texts / (texts + constants.RARE_TERM)).astype(np.float32)
        self._x, self._learnt = _weighted(x, self._term_weights), np.bincount(rows, minlength=x.shape[0]) > 0

    def fit(self, targets: Probabilities) -> list[tuple[NaiveBayes, Scorer]]:
        """Each model, and the items' scores, none of which has seen its own target.

        With many classes there are two models, which the pool weighs apart. One finds an item's family of
        classes, and one its class within that. Otherwise a rare class would lose to a large relative on every
        word of their family that its few texts happen to lack.
        """
        x, candidates = self._x, targets.candidates
        learnt = Probabilities(targets.values * self._learnt[:, None], candidates)
        member = learnt.sparse_from(_NEGLIGIBLE)
        group = _Counts(x, member if candidates.complete else member @ families_of(targets))
        own = None if candidates.complete else _Counts(x, member)
        # Each class's counts are smoothed toward those of all texts, by (total / K) x sqrt(2 / K) terms for K
        # classes: less than a class's worth where there are many, since their sizes differ more.
        prior = x.sum() / candidates.n_classes * (2 / candidates.n_classes) ** 0.5 + 1e-12
        smoothing = (x.sum(axis=0) * (prior / (x.sum() + 1e-12)) + 1e-12).astype(np.float32)

        def evidence(term: Ints, label: Ints, without: _Texts | None = None) -> list[Floats]:
            count, size = group.at(term, label, without)
            found = [np.log1p(count / smoothing[term]) - np.log1p(size / np.float32(prior))]
            if own is not None:
                own_count, own_size = own.at(term, label, without)
                found.append(within_family(own_count, own_size / (size + 1e-9), count, found[0]))
            return found

        label, term = group.by_class.tocoo().coords
        by_term = evidence(term, label)
        by_length = [np.log1p(group.size / prior, dtype=np.float32), np.zeros(len(group.size), np.float32)]
        by_term[0] += by_length[0][label]

        label, item = group.members.tocoo().coords
        left_out = np.empty((len(by_term), len(item)), dtype=np.float32)
        for run, texts in _texts(x, item, label):
            left_out[:, run] = [
                texts.sum(each) for each in evidence(texts.terms.indices, texts.each(texts.label), texts)
            ]
        fits: list[tuple[NaiveBayes, Scorer]] = []
        for number, values in enumerate(by_term):
            model = NaiveBayes(self._term_weights, _like(group.by_class, values).T.tocsr(), by_length[number])
            fits.append((model, TermScorer.of(model, x, _like(group.members, left_out[number]).T.tocsr())))
        return fits


@dataclass(frozen=True)
class _Texts:
    """Pairs of an item and a class, with a row of the item's terms for each."""

    item: Ints
    label: Ints
    terms: sparse.csr_array

    def each(self, values: NDArray[Any]) -> NDArray[Any]:
        """One value a pair, repeated for each of its terms."""
        return values.repeat(np.diff(self.terms.indptr))

    def sum(self, values: Floats) -> Floats:
        """For each pair, the sum of its terms' values by their weights."""
        sums: Floats = _like(self.terms, values * self.terms.data).sum(axis=1)
        return sums


def _texts(x: sparse.csr_array, item: Ints, label: Ints) -> Iterator[tuple[slice, _Texts]]:
    """The pairs, a few at a time."""
    for run in chunks(len(item), x.nnz // x.shape[0] + 1):
        yield run, _Texts(item[run], label[run], x[item[run]])


class _Counts:
    """The terms of each class, given each item's share in it."""

    def __init__(self, x: sparse.csr_array, member: sparse.csr_array) -> None:
        self.members = member.T.tocsr()
        self.by_class = self.members @ x
        self.size = self.by_class.sum(axis=1)

    def at(self, term: Ints, label: Ints, without: _Texts | None) -> tuple[Floats, Floats]:
        """Each term's count in its class, and the count of all terms there. `label` is rising."""
        count, size = entries_in_order(self.by_class, label, term), self.size[label]
        if without is None:
            return count, size
        share = entries_in_order(self.members, without.label, without.item)
        count -= without.each(share) * without.terms.data
        size -= without.each(share * without.terms.sum(axis=1))
        return np.maximum(count, 0), np.maximum(size, 0)


def _like(matrix: sparse.csr_array, values: Floats) -> sparse.csr_array:
    """Other values in the same places."""
    return sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def _weighted(x: sparse.csr_array, term_weights: Floats) -> sparse.csr_array:
    return _like(x, x.data * term_weights[x.indices]).sorted_indices()
