"""Transcription projects with simulated labels, written without sight of the model. A seed draws one."""

import numpy as np
import pandas as pd

_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_SYLLABLES = [
    c + v + end for c in "bcdfghklmnprstvw" for v in "aeiou" for end in ("", "", "n", "r", "s", "t")
]
# Mean words an item, most words an item, and most syllables a word.
_STYLES = {
    "speech": (10, 40, 3),
    "passage": (22, 40, 3),
    "query": (4, 10, 3),
    "name": (2, 4, 4),
    "field": (1.5, 5, 4),
}


def _typo(rng: np.random.Generator, word: str) -> str:
    """Change, add, drop or transpose a character."""
    at = rng.integers(len(word))
    keys = "0123456789" if word.isdigit() else _LETTERS
    key, pair = keys[rng.integers(len(keys))], word[at : at + 2]
    edit = (key + pair[1:], key + pair, pair[1:], pair[::-1])[rng.integers(4)]
    return word[:at] + edit + word[at + 2 :] or key


def _vocabulary(rng: np.random.Generator, style: str) -> list[str]:
    """Made-up words, the commonest first. As in real languages, common words tend to be short."""
    lengths = rng.integers(1, _STYLES[style][2] + 1, rng.integers(300, 3000))
    lengths = lengths + 1 if style == "name" else np.where(np.arange(len(lengths)) < 30, 1, lengths)
    words = ["".join(_SYLLABLES[s] for s in rng.integers(len(_SYLLABLES), size=k)) for k in lengths]
    if style == "field":
        words = [
            str(rng.integers(10 ** rng.integers(2, 7))) if rng.random() < 0.4 else word for word in words
        ]
    return list(dict.fromkeys(words))


def _copy(
    rng: np.random.Generator, words: list[str], rivals: list[list[str]], risk: np.ndarray, mix: np.ndarray
) -> list[str]:
    """One honest attempt: each word goes wrong with its own risk, in a way drawn from the worker's mix."""
    faults = rng.choice(["similar", "delete", "insert", "typo", "split", "join"], len(words), p=mix)
    faults[rng.random(len(words)) >= risk] = "none"
    text = ""
    for word, similar, fault in zip(words, rivals, faults, strict=True):
        typed = word
        if fault == "similar":
            typed = similar[min(rng.geometric(0.6), len(similar)) - 1]
        elif fault == "delete":
            typed = ""
        elif fault == "insert":
            typed = f"{word} {(word, similar[-1], 'uh')[rng.integers(3)]}"
        elif fault == "typo":
            typed = _typo(rng, word)
        elif fault == "split":
            at = rng.integers(1, max(2, len(word)))
            typed = f"{word[:at]} {word[at:]}"
        text += typed if fault == "join" else f"{typed} "
    return text.split() or [rivals[0][0]]  # forms refuse an empty answer


def _written(words: list[str], case: str, stop: str) -> str:
    text = " ".join(words)
    return {"lower": text, "sentence": text.capitalize(), "title": text.title(), "upper": text.upper()}[
        case
    ] + stop


def transcript_project(seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the votes (item, worker, label) and the truth (item, label) of one project."""
    rng = np.random.default_rng([seed, 5])
    style = str(rng.choice(list(_STYLES), p=[0.4, 0.15, 0.15, 0.15, 0.15]))
    n, m = (
        int(rng.integers(100, 601)),
        int(rng.integers(5, 16) if rng.random() < 0.35 else rng.integers(20, 200)),
    )
    counts = rng.choice([2, 3, 3, 3, 4, 5, 5, 7, 9]) + rng.integers(-2, 3, n) * (rng.random() < 0.5)
    load = rng.lognormal(0, rng.uniform(0.4, 1.5), m)
    error = rng.uniform(0.03, 0.2) * rng.lognormal(0, rng.uniform(0.2, 0.8), m)
    usual = rng.dirichlet([12, 4, 2, 6, 1, 1])
    mixes = rng.dirichlet(20 * usual + 0.1, m)
    spam = rng.random(m) < rng.choice([0, 0.05, 0.15])
    spam &= np.cumsum(spam * load) < 0.25 * load.sum()  # a minority of the votes too
    quits, pastes = (
        rng.uniform(0, 0.06) * rng.exponential(size=m),
        rng.uniform(0, 0.02) * rng.exponential(size=m),
    )
    house = ("title", "") if style == "name" else (("lower", ""), ("sentence", "."))[rng.integers(2)]
    strays = rng.random(m) < rng.choice([0, 0.1, 0.4])  # workers who ignore the rule on case and punctuation
    cases = rng.choice(["lower", "sentence", "title", "upper"], m, p=[0.45, 0.4, 0.05, 0.1])

    vocabulary = np.array(_vocabulary(rng, style))
    zipf = (np.arange(len(vocabulary)) + 2.7) ** -rng.uniform(0.8, 1.2)
    lengths = np.clip(np.rint(rng.gamma(4, _STYLES[style][0] / 4, n)), 1, _STYLES[style][1]).astype(int)
    drawn = rng.choice(vocabulary, lengths.sum(), p=zipf / zipf.sum())
    texts = [part.tolist() for part in np.split(drawn, np.cumsum(lengths)[:-1])]
    # Workers share their mistakes: a word has the same few look-alikes wherever it occurs.
    ordered = np.sort(vocabulary).tolist()
    neighbour = dict(zip(ordered, [*ordered[1:], ordered[-2]], strict=True))
    similar = {
        w: rng.permutation([neighbour[w], _typo(rng, w), _typo(rng, w)]).tolist() for w in np.unique(drawn)
    }
    hard_share, spread = rng.uniform(0.03, 0.3), rng.uniform(0.2, 0.8)

    rows = []
    for i, words in enumerate(texts):
        difficulty = rng.lognormal(0, spread) * rng.lognormal(-0.2, 0.6, len(words))
        hard = np.zeros(len(words))
        start = rng.integers(len(words))
        hard[start : start + rng.integers(1, 5)] = rng.uniform(0.7, 2) * (rng.random() < hard_share)
        for w in rng.choice(m, np.clip(counts[i], 2, min(9, m)), replace=False, p=load / load.sum()):
            risk = 1 - np.exp(-error[w] * difficulty - hard * np.sqrt(error[w] / error.mean()))
            typed = _copy(rng, words, [similar[word] for word in words], risk, mixes[w])
            if spam[w] and rng.random() < 0.9:
                keys = "".join(rng.choice(list("asdfghjkl"), rng.integers(2, 12)))
                typed = ([keys], ["inaudible"], rng.choice(vocabulary, rng.integers(1, 7)).tolist())[w % 3]
            elif rng.random() < pastes[w]:
                typed = texts[(i + rng.integers(1, n)) % n]
            elif rng.random() < quits[w]:
                typed = typed[: rng.integers(1, max(2, len(typed)))]
            case, stop = house
            if strays[w] and rng.random() < 0.8:
                case, stop = cases[w], ("", "", ".", "?")[rng.integers(4)]
                typed = [word + "," * (rng.random() < 0.06) for word in typed[:-1]] + typed[-1:]
            rows.append((f"i{i:04d}", f"w{w:04d}", _written(typed, case, stop)))
    truth = [(f"i{i:04d}", _written(words, *house)) for i, words in enumerate(texts)]
    return pd.DataFrame(rows, columns=["item", "worker", "label"]), pd.DataFrame(
        truth, columns=["item", "label"]
    )
