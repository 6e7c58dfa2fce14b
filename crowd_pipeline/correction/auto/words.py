"""Predictors for sparse text, which a network on a few singular directions would blur."""

import numpy as np
from scipy import sparse

from crowd_pipeline.aggregation.posterior import normalise
from crowd_pipeline.arrays import Floats, Ints

_COST = 1_500_000_000
"""Terms x classes that all passes over the texts may visit."""
_MAX_FOLDS, _MAX_EPOCHS = 10, 4
_RATE = 0.5


def sparse_softmax(x: sparse.csr_array, rows: Ints, targets: Floats, rng: np.random.Generator) -> Floats:
    """Out-of-fold probabilities of a softmax regression, trained by AdaGrad with one rate for each term."""
    passes = _COST // (x.nnz * targets.shape[1])
    n_folds = int(min(np.clip(passes // _MAX_EPOCHS, 3, _MAX_FOLDS), len(rows)))
    epochs = int(np.clip(passes // n_folds, 1, _MAX_EPOCHS))
    fold = rng.integers(n_folds, size=len(targets))
    rows = rng.permutation(rows)
    fold[rows] = np.arange(len(rows)) % n_folds
    log_shares = np.log(targets[rows[:50_000]].mean(axis=0) + np.float32(1e-6))
    predicted = np.empty_like(targets)
    for held_out in range(n_folds):
        weights = _train(x, np.tile(rows[fold[rows] != held_out], epochs), targets, log_shares)
        scores = x[fold == held_out] @ weights + log_shares
        normalise(scores)
        predicted[fold == held_out] = scores
    return predicted


def _train(x: sparse.csr_array, order: Ints, targets: Floats, log_shares: Floats) -> Floats:
    weights = np.zeros((x.shape[1], targets.shape[1]), dtype=np.float32)
    squares = np.full(x.shape[1], 0.05, dtype=np.float32)
    for batch in np.array_split(order, min(max(len(order) // 2_000, 20), len(order))):
        texts = x[batch]
        terms, columns = np.unique(texts.indices, return_inverse=True)
        texts = sparse.csr_array((texts.data, columns, texts.indptr), shape=(len(batch), len(terms)))
        touched = weights[terms]
        error = texts @ touched + log_shares
        normalise(error)
        error -= targets[batch]
        gradient = texts.T @ error
        squares[terms] += np.einsum("ij,ij->i", gradient, gradient)
        gradient *= (_RATE / np.sqrt(squares[terms]))[:, None]
        touched -= gradient
        weights[terms] = touched
    return weights
