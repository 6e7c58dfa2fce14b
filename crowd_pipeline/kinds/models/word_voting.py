"""Text: align each answer to the most typical one, and vote word by word, with more say for careful workers.

Each distinct word is coded as one character, so that RapidFuzz's string distances count edits of words.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import exp, log
from typing import cast

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cpdist

from crowd_pipeline.arrays import Floats, Ints, sum_by
from crowd_pipeline.kinds.models.transcriber_weights import errors_by_partners, partners, say_of
from crowd_pipeline.votes import Votes

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
"""Thai, Lao, Japanese and Chinese have no spaces, so each character counts as a word."""
_MARK_IN_WORD = r"(?<=[^\W\d])[-,;:.?!]+(?=[^\W\d]{2})"
_TOKEN = re.compile(rf"(?:[{_UNSPACED}]|[^\s{_UNSPACED}]+?(?:{_MARK_IN_WORD}|(?![^\s{_UNSPACED}])))\s*")
"""A word and what follows it. Punctuation between letters ends a word too: `well-known` and `so,then`."""
_FAMILIAR = 0.6
"""The bonus, in log-odds, of a word that also occurs in other items: a misspelling seldom does."""
_OMITTED = -0.3
"""The bonus of no word at all: workers drop words more often than they make them up."""
_NEAR_MISS = 0.7
"""How much of an answer's say goes to a rival word that is spelt almost alike."""
_CLEAR = 0.75
"""The share of the say that makes a clear majority."""
_PARAPHRASE = 0.6
"""Answers that differ by more than this share of their words can't be mixed into one that makes sense."""


@dataclass(frozen=True)
class Transcripts:
    method: str
    texts: list[str]
    medoids: list[str | None]
    confidence: Floats
    agreement: float | None
    error: Floats
    """Each vote's word error rate against the label, or NaN if nothing checks it."""


def words_of(text: str) -> list[str]:
    """The words, without case or the punctuation around them."""
    return [word for token in _TOKEN.findall(text) if (word := _word(token))]


def word_errors(texts: Sequence[str], references: Sequence[str]) -> Floats:
    """How many words of each text must be changed, added or removed to give its reference."""
    pairs = zip(map(words_of, texts), map(words_of, references), strict=True)
    return np.array([Levenshtein.distance(text, right) for text, right in pairs])


def estimate_texts(votes: Votes, gold: Mapping[int, str], rng: np.random.Generator) -> Transcripts:
    """The consensus of each item's answers, or its gold."""
    code = _Codes()
    texts = votes.classes.tolist()
    answers = np.array([code.of(text) for text in texts], dtype=object)[votes.label]
    known = {item: code.of(text) for item, text in gold.items()}
    starts = np.searchsorted(votes.item, np.arange(votes.n_items + 1)).tolist()
    first, second = partners(votes)
    distance = _distances(answers[first], answers[second])
    on_gold, by_partners = np.isin(votes.item, list(gold)), errors_by_partners(votes, first, second, distance)
    checked = (votes.per_item > 1)[votes.item] | on_gold

    def medoids(say: Floats) -> Ints:
        support = sum_by(first, say[second] * (1 - distance), len(say)) + say
        order = np.lexsort((-support, votes.item))
        return np.asarray(order.take(starts[:-1], mode="clip"))

    def errors(labels: list[str]) -> Floats:
        return np.where(checked, _distances(answers, np.array(labels, dtype=object)[votes.item]), np.nan)

    def says_given(labels: list[str]) -> Floats:
        # With few answers, whoever is believed makes the label, and would then seem never to err.
        error, share = errors(labels), np.maximum(votes.per_item[votes.item] - 1, 1) ** -0.5
        return say_of(votes, np.where(on_gold, error, error + share * (by_partners - error)))

    plain, items = medoids(votes.weight), range(votes.n_items)
    say = says_given([known.get(item, answers[plain[item]]) for item in items])
    labels = [known.get(item, answers[at]) for item, at in enumerate(medoids(say))]
    spread = Counter(
        word for item in items for word in set("".join(answers[starts[item] : starts[item + 1]]))
    )
    bonuses = {word: _FAMILIAR * log(min(times, 3), 3) for word, times in spread.items()}
    confidence, vocabulary = np.ones(votes.n_items), _Vocabulary(code.spellings(), bonuses)
    for _ in range(2):
        says = says_given(labels).tolist()
        for item in items:
            if item not in known:
                own = slice(starts[item], starts[item + 1])
                labels[item], confidence[item] = _vote(
                    labels[item], answers[own].tolist(), says[own], vocabulary
                )

    written = []
    for item in items:
        own_votes = sorted(range(starts[item], starts[item + 1]), key=lambda vote: -says[vote])
        sources = [(answers[vote], texts[votes.label[vote]]) for vote in own_votes]
        written.append(gold[item] if item in gold else _written(labels[item], sources))
    by_chance = _distances(answers, rng.permutation(answers)).mean()
    return Transcripts(
        "word voting",
        written,
        [texts[votes.label[at]] if voted else None for at, voted in zip(plain, votes.per_item, strict=True)],
        confidence,
        float(1 - distance.mean() / by_chance) if len(distance) and by_chance else None,
        errors(labels),
    )


@lru_cache(maxsize=2**17)
def _word(token: str) -> str:
    word = (
        unicodedata.normalize("NFKC", token)
        .casefold()
        .replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
        .strip()
    )
    marks = "".join(mark for mark in word if unicodedata.category(mark)[0] == "P" and mark not in "%#&@")
    # A minus sign or a point in front of a number is part of it.
    return word.rstrip(marks) if re.match(r"[-.]\d", word) else word.strip(marks)


class _Codes(dict[str, str]):
    """The character for each token, which is the same for tokens that are the same word."""

    def __init__(self) -> None:
        self._words = {"": ""}

    def __missing__(self, token: str) -> str:
        self[token] = self._words.setdefault(_word(token), chr(len(self._words) % 0x110000))
        return self[token]

    def of(self, text: str) -> str:
        return "".join(map(self.__getitem__, _TOKEN.findall(text)))

    def spellings(self) -> dict[int, str]:
        """The table with which `str.translate` turns codes back into letters."""
        return {ord(code): word for word, code in self._words.items() if code}


@dataclass(frozen=True)
class _Vocabulary:
    spellings: Mapping[int, str]
    bonuses: Mapping[str, float]

    def bonus(self, words: str) -> float:
        """The log-odds that these words are right, before any vote."""
        return min(map(self.bonuses.__getitem__, words)) if words else _OMITTED

    def near_misses(self, says: Mapping[str, float]) -> dict[str, float]:
        """What each rival gains from the others, which may be misspellings of it."""
        spelt = {words: words.translate(self.spellings) for words in says}
        return {
            words: _NEAR_MISS
            * sum(
                says[rival] * Levenshtein.normalized_similarity(letters, other)
                for rival, other in spelt.items()
                if rival != words
            )
            for words, letters in spelt.items()
        }


def _distances(first: Sequence[str] | Floats, second: Sequence[str] | Floats) -> Floats:
    return np.asarray(cpdist(first, second, scorer=Levenshtein.normalized_distance), dtype=np.float64)


def _vote(draft: str, answers: list[str], says: list[float], vocabulary: _Vocabulary) -> tuple[str, float]:
    """Vote on each place where an answer departs from the draft. Also gives the share likely right."""
    # Place 2i is the gap before word i, and place 2i + 1 is the word.
    options: dict[int, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    total = unlike = 0.0
    for answer, say in zip(answers, says, strict=True):
        edits: dict[int, str] = defaultdict(str)
        # RapidFuzz annotates these as `Editop` objects, but gives tuples.
        steps = cast("list[tuple[str, int, int]]", Levenshtein.editops(draft, answer).as_list())
        if len(steps) > max(_PARAPHRASE * max(len(draft), len(answer)), 2):
            unlike += say
            continue
        for step, at, source in steps:
            edits[2 * at + (step != "insert")] += "" if step == "delete" else answer[source]
        for place, words in edits.items():
            options[place][words] += say
        total += say

    places = [part for word in draft for part in ("", word)] + [""]
    # Beside the words proposed stands one that nobody wrote, with the score 0.
    wrong = (len(draft) - sum(place % 2 for place in options)) / (1 + exp(min(total, 30)))
    for place, rivals in options.items():
        rivals[places[place]] = total - sum(rivals.values())
        scores = {words: say + vocabulary.bonus(words) for words, say in rivals.items() if say > 1e-9}
        best = max(scores, key=scores.__getitem__)
        # A clear majority stands even for a rare spelling, such as a name's.
        if rivals[best] < _CLEAR * total:
            gains = vocabulary.near_misses({words: rivals[words] for words in scores})
            best = max((score + gains[words], words == best, words) for words, score in scores.items())[2]
        places[place] = best
        wrong += 1 - 1 / sum(exp(score - scores[best]) for score in (0, *scores.values()))
    label = "".join(places)
    return label, max(1 - wrong / max(len(label), 1), 0) * (total + 1e-9) / (total + unlike + 1e-9)


def _written(label: str, sources: list[tuple[str, str]]) -> str:
    """The label as the workers wrote it. `sources` are the coded and written answers, the best first."""
    if same := [text for answer, text in sources if answer == label]:
        return max(same, key=same.count)
    tokens: dict[int, str] = {}
    for answer, text in sources:
        own = _tokens(text)
        for block in Levenshtein.opcodes(label, answer).as_matching_blocks():
            for step in range(block.size):
                tokens.setdefault(block.a + step, own[block.b + step])
        if len(tokens) == len(label):
            break
    for place in set(range(len(label))) - set(tokens):
        tokens[place] = next(
            _tokens(text)[answer.index(label[place])] for answer, text in sources if label[place] in answer
        )
    return "".join(tokens[place] for place in range(len(label))).strip() or sources[0][1]


def _tokens(text: str) -> list[str]:
    """Each word as written, with the punctuation and space that follow it."""
    tokens: list[str] = []
    for token in _TOKEN.findall(text if re.match(f"[{_UNSPACED}]", text[-1]) else text + " "):
        if _word(token):
            tokens.append(token)
        elif tokens:
            tokens[-1] += token
    return tokens
