"""Among many classes, families of those that are confused, and what a term says within a family."""

import numpy as np
from scipy import sparse

from crowd_pipeline.arrays import Floats
from crowd_pipeline.models import constants
from crowd_pipeline.models.candidates import Probabilities, among_highest


def families_of(targets: Probabilities) -> sparse.csr_array:
    """Classes x classes. A column marks its class, and the few with which that class shares most doubt."""
    doubts = targets.sparse_from(0.01)
    links = (doubts.T @ doubts).tocsr()
    links = links - sparse.diags_array(links.diagonal())
    links = (sparse.diags_array(1 / (links.sum(axis=1) + 1)) @ links).tocsr()
    links.data *= links.data >= constants.FAMILY_SHARE
    links = links + links.T
    links.data *= among_highest(links.indptr, links.data, constants.RELATIVES)
    close = (links > 0).T + sparse.eye_array(links.shape[0], dtype=bool)
    return close.astype(np.float32).tocsr()


def within_family(count: Floats, share: Floats, in_family: Floats, for_family: Floats) -> Floats:
    """A term's log-evidence for a class against its relatives.

    Args:
        count: The term's count in the class.
        share: The class's share of all its family's terms.
        in_family: The term's count in the family.
        for_family: Its log-evidence for the family. Under one nat, the term is only noise here.
    """
    prior, floor = constants.FAMILY_PRIOR, constants.STRAY_TERMS
    ratio = (count / np.maximum(share, 1e-6) + prior) / (in_family + prior)
    evidence: Floats = np.log(floor + (1 - floor) * ratio) * np.clip(for_family - 1, 0, 1)
    return evidence
