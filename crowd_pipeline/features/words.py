"""The words block: TF-IDF of words, pairs of words and parts of words, in any script."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from crowd_pipeline.arrays import Floats, Ints, Mask
from crowd_pipeline.features.blocks import Block

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
"""Scripts written without spaces. Each character is a token, so that pairs of tokens stand in for words."""

MAX_TERMS = (100_000, 500_000)
"""As many terms are kept as there are items, within these bounds. A large taxonomy needs its rare words."""
MAX_CHARACTERS = 20_000
SMALL_CORPUS = 500_000
"""Tokens. Below this many forms of a word are seen once, and its parts are worth quadrupling the matrix."""

Unit = Literal["words", "runs", "levels"]
"""What a term is: a word or a pair of words, a run of four letters, or a category's level."""

_Counts = tuple[sparse.csr_array, pa.Array]
"""Items x terms, and the text of each term."""


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """One column's terms of one unit, with their inverse document frequencies."""

    unit: Unit
    terms: pa.Array
    rarity: Floats

    def tf_idf(self, counts: sparse.csr_array, terms: pa.Array) -> sparse.csr_array:
        """Weigh the counts of the terms that are in the vocabulary."""
        # Looking the vocabulary up among the batch's terms spares a small batch a large hash table.
        column = pc.index_in(self.terms, terms).fill_null(-1).to_numpy()
        known = np.flatnonzero(column >= 0).astype(np.int32)
        found = counts[:, column[known]]
        shape = (counts.shape[0], len(self.terms))
        return _weighted(
            sparse.csr_array((found.data, known[found.indices], found.indptr), shape), self.rarity
        )


@dataclass(frozen=True, eq=False)
class WordsEncoder:
    """TF-IDF of columns, each with its own terms and an equal say."""

    vocabularies: dict[str, tuple[Vocabulary, ...]]

    def transform(self, columns: Mapping[str, pa.Array]) -> Block:
        """The block of these columns. Terms that are in no vocabulary are ignored."""
        parts = []
        for name, vocabularies in self.vocabularies.items():
            units = {each.unit for each in vocabularies}
            counts = _levels(columns[name]) if "levels" in units else _words(columns[name], "runs" in units)
            parts += [each.tf_idf(*counts[each.unit]) for each in vocabularies]
        present = _any_filled([columns[name] for name in self.vocabularies])
        return Block("words", "words", _side_by_side(parts), present)


def fit_words(
    texts: Mapping[str, pa.Array], categories: Mapping[str, pa.Array]
) -> tuple[WordsEncoder, Block] | None:
    """Learn the columns' terms, and give their block too, since counting them is the slow part.

    None if most texts share no term with another, as in a column of names.
    """
    if not (columns := {**texts, **categories}):
        return None
    vocabularies: dict[str, tuple[Vocabulary, ...]] = dict.fromkeys(columns, ())
    parts = []
    for name, column in columns.items():
        for unit, (counts, terms) in (_words(column) if name in texts else _levels(column)).items():
            kept, rarity = _common_terms(counts, int(np.clip(len(column), *MAX_TERMS)) // len(columns))
            vocabularies[name] += (Vocabulary(unit, terms.take(kept), rarity),)
            parts.append(_weighted(counts[:, kept], rarity))
    values, present = _side_by_side(parts), _any_filled(list(columns.values()))
    if np.count_nonzero(np.diff(values.indptr)) <= present.sum() / 2:
        return None
    return WordsEncoder(vocabularies), Block("words", "words", values, present)


def _levels(category: pa.Array) -> dict[Unit, _Counts]:
    coded = pc.dictionary_encode(category.drop_null())
    row = np.flatnonzero(_any_filled([category])).astype(np.int32)
    counts = _tally(row, coded.indices.to_numpy(), (len(category), len(coded.dictionary)))
    return {"levels": (counts, coded.dictionary)}


def _words(text: pa.Array, with_runs: bool | None = None) -> dict[Unit, _Counts]:
    """Count words and their pairs, and runs of letters if asked to, which by default a small corpus is."""
    row, token, words = _tokens(text)
    words = words.cast(pa.string())
    neighbours = row[1:] == row[:-1]
    pairs = pc.dictionary_encode(token[:-1][neighbours].astype(np.int64) * len(words) + token[1:][neighbours])
    counts = _tally(
        np.concatenate([row, row[1:][neighbours]]),
        np.concatenate([token, pairs.indices.to_numpy() + len(words)]),
        (len(text), len(words) + len(pairs.dictionary)),
    )
    first, second = np.divmod(pairs.dictionary.to_numpy(), len(words))
    terms = pa.concat_arrays([words, pc.binary_join_element_wise(words.take(first), words.take(second), " ")])
    if not (0 < len(token) <= SMALL_CORPUS if with_runs is None else with_runs):
        return {"words": (counts, terms)}
    padded = pc.binary_join_element_wise(" ", words, " ", "")
    runs = pa.concat_arrays([pc.utf8_slice_codeunits(padded, start, start + 4) for start in range(16)])
    whole = np.flatnonzero(pc.utf8_length(runs).to_numpy() == 4).astype(np.int32)
    coded = pc.dictionary_encode(runs.take(whole))
    runs_of_word = _tally(whole % len(words), coded.indices.to_numpy(), (len(words), len(coded.dictionary)))
    return {"words": (counts, terms), "runs": (counts[:, : len(words)] @ runs_of_word, coded.dictionary)}


def _tally(row: Ints, column: Ints, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(row), dtype=np.float32), (row, column)), shape=shape)


def _common_terms(counts: sparse.csr_array, max_terms: int) -> tuple[Ints, Floats]:
    """The commonest of the terms that two items share, and their inverse document frequencies."""
    items_with = np.bincount(counts.indices, minlength=counts.shape[1])
    shared = np.flatnonzero(items_with > 1)
    kept = np.sort(shared[np.argsort(-items_with[shared], kind="stable")[:max_terms]])
    rarity = 1 + np.log((1 + np.count_nonzero(np.diff(counts.indptr))) / (1 + items_with[kept]))
    return kept, rarity.astype(np.float32)


def _weighted(counts: sparse.csr_array, rarity: Floats) -> sparse.csr_array:
    # In the vocabulary's order, a row's sums are rounded the same way in any batch.
    counts.sort_indices()
    counts.data = (1 + np.log(counts.data)) * rarity[counts.indices]
    return _unit_rows(counts)


def _side_by_side(parts: Sequence[sparse.csr_array]) -> sparse.csr_array:
    return parts[0] if len(parts) == 1 else _unit_rows(sparse.hstack(parts, format="csr"))


def _any_filled(columns: Sequence[pa.Array]) -> Mask:
    return np.asarray(pc.coalesce(*columns).is_valid().to_numpy(zero_copy_only=False))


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
