"""Whether the votes show that two spellings, such as `hid` and `hId`, are two classes."""

import re

import numpy as np
import pandas as pd

from crowd_pipeline.ingest.labels.folding import fold

_MOST_OPTIONS = 10
"""More letters than this are an alphabet, and not the options of a question."""
_MIN_Z = 3.0
_MIN_CORRELATION = 0.2
_MIN_SHARE_USING_BOTH = 0.25


def case_has_a_meaning(counts: "pd.Series[int]", commoner: str, rarer: str) -> bool:
    """With one label an item, only the spellings can show it.

    No typist's habit puts a capital inside a word, and no slip is half as common as the right spelling. Lone
    letters are meant as they are typed too, unless they stand for words such as yes and no.
    """
    are_common = 2 * counts[rarer] >= counts[commoner] > 2
    if len(commoner) == len(rarer) == 1 and commoner.swapcase() == rarer:
        letters = {label.lower() for label in map(str, counts.index) if len(label) == 1}
        return len(letters) > _MOST_OPTIONS or (are_common and not letters <= set("yntfm?"))
    inner_capitals = [re.findall(r"(?<=[a-z])[A-Z]", label) for label in (commoner, rarer)]
    in_capitals = commoner.isupper() or rarer.isupper()
    return are_common and inner_capitals[0] != inner_capitals[1] and not in_capitals


class Twins:
    """Two spellings are two classes if the choice between them depends on the item, as no typo would."""

    def __init__(self, votes: pd.DataFrame) -> None:
        from scipy import sparse
        from scipy.sparse.csgraph import connected_components

        votes = votes[["item", "worker", "label"]].dropna().drop_duplicates()
        label, labels = votes["label"].factorize()
        self._labels = pd.Index(labels)
        self._by_item, self._by_worker = (
            sparse.csr_array((np.ones(len(label)), (label, votes[column].factorize()[0])))
            for column in ("item", "worker")
        )
        self._folds = np.array([fold(label) for label in self._labels])
        _, self._circle = connected_components(self._by_item @ self._by_item.T, directed=False)

    def differ(self, first: str, second: str) -> bool:
        pair = self._labels.get_indexer(pd.Index([first, second]))
        return self._follow_items(pair) and self._same_workers(pair) and not self._two_forms(pair)

    def _follow_items(self, pair: np.ndarray) -> bool:
        """Tarone's test (Biometrika, 1979) that votes on one item share a spelling more than by chance."""
        counts = self._by_item[pair].toarray()
        counts = counts[:, counts.sum(axis=0) > 1]
        if ((counts > 1).sum(axis=1) < 2).any():
            return False
        n = counts.sum(axis=0)
        share = counts[0].sum() / n.sum()
        excess = ((counts[0] - n * share) ** 2).sum() / (share * (1 - share)) - n.sum()
        pairs = (n * (n - 1)).sum()
        return bool(excess > _MIN_Z * np.sqrt(2 * pairs) and excess > _MIN_CORRELATION * pairs)

    def _same_workers(self, pair: np.ndarray) -> bool:
        """Whether workers use both spellings, unlike two teams with their own habits and their own items."""
        counts = self._by_worker[pair].toarray()
        from_both = counts[:, counts.all(axis=0)].sum(axis=1) / counts.sum(axis=1)
        return bool(from_both.max() >= _MIN_SHARE_USING_BOTH)

    def _two_forms(self, pair: np.ndarray) -> bool:
        """Whether they come from two forms that share no item, such as `Cat, Dog` and `cat, dog`."""
        first, second = (self._circle == self._circle[code] for code in pair)
        if (first & second).any():
            return False
        spellings = np.unique(self._folds, return_counts=True)[1]
        all_have_twins = len(spellings) > 1 and spellings.min() > 1
        return bool(all_have_twins or len(np.intersect1d(self._folds[first], self._folds[second])) > 1)
