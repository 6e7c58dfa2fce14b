"""The words block: TF-IDF of words, pairs of words and parts of words, in any script."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from crowd_pipeline.arrays import Ints
from crowd_pipeline.features.blocks import Block

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
"""Scripts written without spaces. Each character is a token, so that pairs of tokens stand in for words."""

MAX_TERMS = 100_000
MAX_CHARACTERS = 20_000
SMALL_CORPUS = 500_000
"""Tokens. Below this many forms of a word are seen once, and its parts are worth quadrupling the matrix."""


def words_block(texts: Sequence[pa.Array], categories: Sequence[pa.Array]) -> Block | None:
    """TF-IDF of columns, each with its own terms and an equal say. A category's level is one term.

    None if most texts share no term with another, as in a column of names.
    """
    if not (columns := [*texts, *categories]):
        return None
    tallies = [*(counts for text in texts for counts in _counts(text)), *map(_levels, categories)]
    parts = [_tf_idf(counts, MAX_TERMS // len(columns)) for counts in tallies]
    values = parts[0] if len(parts) == 1 else _unit_rows(sparse.hstack(parts, format="csr"))
    present = pc.coalesce(*columns).is_valid().to_numpy(zero_copy_only=False)
    sharing = np.count_nonzero(np.diff(values.indptr))
    return Block("words", "words", values, present) if sharing > present.sum() / 2 else None


def _levels(category: pa.Array) -> sparse.csr_array:
    coded = pc.dictionary_encode(category.drop_null())
    row = np.flatnonzero(category.is_valid().to_numpy(zero_copy_only=False)).astype(np.int32)
    return _tally(row, coded.indices.to_numpy(), (len(category), len(coded.dictionary)))


def _counts(text: pa.Array) -> list[sparse.csr_array]:
    """Items x terms: for words and their pairs, and in a small corpus for runs of four letters."""
    row, token, words = _tokens(text)
    neighbours = row[1:] == row[:-1]
    pairs = pc.dictionary_encode(token[:-1][neighbours].astype(np.int64) * len(words) + token[1:][neighbours])
    counts = _tally(
        np.concatenate([row, row[1:][neighbours]]),
        np.concatenate([token, pairs.indices.to_numpy() + len(words)]),
        (len(text), len(words) + len(pairs.dictionary)),
    )
    if not 0 < len(token) <= SMALL_CORPUS:
        return [counts]
    padded = pc.binary_join_element_wise(" ", words.cast(pa.string()), " ", "")
    runs = pa.concat_arrays([pc.utf8_slice_codeunits(padded, start, start + 4) for start in range(16)])
    whole = np.flatnonzero(pc.utf8_length(runs).to_numpy() == 4).astype(np.int32)
    coded = pc.dictionary_encode(runs.take(whole))
    runs_of_word = _tally(whole % len(words), coded.indices.to_numpy(), (len(words), len(coded.dictionary)))
    return [counts, (counts[:, : len(words)] @ runs_of_word).sorted_indices()]


def _tally(row: Ints, column: Ints, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(row), dtype=np.float32), (row, column)), shape=shape)


def _tf_idf(counts: sparse.csr_array, max_terms: int) -> sparse.csr_array:
    items_with = np.bincount(counts.indices, minlength=counts.shape[1])
    shared = np.flatnonzero(items_with > 1)
    kept = np.sort(shared[np.argsort(-items_with[shared], kind="stable")[:max_terms]])
    rarity = 1 + np.log((1 + np.count_nonzero(np.diff(counts.indptr))) / (1 + items_with[kept]))
    weights = counts[:, kept]
    weights.data = (1 + np.log(weights.data)) * rarity.astype(np.float32)[weights.indices]
    return _unit_rows(weights)


def _tokens(text: pa.Array) -> tuple[Ints, Ints, pa.Array]:
    """The row and the code of every token, in reading order, and the word of each code."""
    chunks = pc.utf8_split_whitespace(pc.utf8_slice_codeunits(text, 0, MAX_CHARACTERS))
    coded = pc.dictionary_encode(chunks.flatten())
    # The regular expressions are the slow part, so they see each distinct run of non-spaces only once.
    clean = pc.utf8_lower(pc.utf8_normalize(coded.dictionary, "NFKC"))
    clean = pc.replace_substring_regex(clean, rf"[{UNSPACED}\p{{So}}\p{{Sc}}!?]", r" \0 ")
    pieces = pc.split_pattern_regex(clean, r"[^\pL\pN\pM\p{So}\p{Sc}!?]+")
    words = pc.dictionary_encode(pieces.flatten())
    by_chunk = pa.ListArray.from_arrays(pieces.offsets, words.indices).take(coded.indices)
    token = by_chunk.flatten().to_numpy()
    row = pc.list_parent_indices(chunks).to_numpy()[pc.list_parent_indices(by_chunk).to_numpy()]
    real = pc.not_equal(words.dictionary, "").to_numpy(zero_copy_only=False)[token]
    return row[real].astype(np.int32), token[real], words.dictionary


def _unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    matrix.data /= np.repeat(lengths, np.diff(matrix.indptr))
    return matrix
