"""About the most bytes that a method holds at once, beside its inputs."""

from crowd_pipeline.models import constants
from crowd_pipeline.votes import Votes


def dense_memory(votes: Votes, by_cell: bool = False) -> int:
    """Ten arrays of items x classes. Confusion matrices add four with a row for each worker and label."""
    cells = min(len(votes.item), votes.n_workers * votes.n_classes) * by_cell
    return 4 * votes.n_classes * (10 * votes.n_items + 4 * cells)


def auto_memory(votes: Votes) -> int:
    """Twenty arrays of items x candidates, and without confusion matrices five of votes x candidates."""
    if votes.n_classes <= constants.MATRIX_CLASSES:
        return 4 * 20 * votes.n_items * votes.n_classes
    return 4 * constants.CANDIDATES * (20 * votes.n_items + 5 * len(votes.item))
