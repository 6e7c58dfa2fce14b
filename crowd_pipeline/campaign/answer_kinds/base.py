"""What jobs and the desk ask of a kind of answer. In a job, an item and an answer are each one text."""

from collections import Counter
from collections.abc import Sequence, Set
from typing import NamedTuple

import pandas as pd

from crowd_pipeline.campaign.planning.catalogue import Catalogue
from crowd_pipeline.campaign.planning.kind_catalogue import KindCatalogue
from crowd_pipeline.kinds import Kind


class Shown(NamedTuple):
    """What a worker sees of an item, or of one side of a pair."""

    text: str | None
    image: str | None


class Words(NamedTuple):
    title: str
    prompt: str
    task: str
    """Follows "You will see"."""
    crowd: str
    """Follows "The crowd"."""
    card: tuple[str, str]
    """The title and the line that offer this kind to a requester."""
    option: str = "label"
    options: str = "classes"
    """What the class list holds."""
    unanswered: str = "Choose an answer."


class AnswerKind:
    """By default an answer is one of the job's options, and the commonest wins."""

    kind: Kind
    """What the dataset reads the answers as."""
    words: Words
    template = "work.html"
    """The desk's page for answering."""
    catalogue: type[Catalogue] = KindCatalogue
    jobs: tuple[str, ...] = ("label", "relabel")
    own_options: tuple[str, ...] = ()
    """Stored in place of the requester's class list, without which a dataset needs votes."""
    label_filter: tuple[str, str] | None = None
    """The title and the empty choice of the field that picks items by their label. None if no job can."""
    has_posterior = False
    """Whether a verdict has a probability, as aggregators, thresholds and adaptive assignments need."""
    has_sides = False
    """Whether a question shows two items. It then has no features of its own to be sampled by."""

    def __init__(self) -> None:
        self.name, self.unit, self.has_levels = self.kind.name, self.kind.unit, self.kind.has_levels

    def written(self, answer: str) -> str:
        """The one way to write this answer."""
        return answer

    def in_words(self, answer: str) -> str:
        return answer

    def allows(self, options: Set[str], answer: str) -> bool:
        return answer in options

    def agree(self, options: Sequence[str], answer: str, other: str) -> bool:
        """Whether two answers agree as well as careful people do."""
        return answer == other

    def combined(self, options: Sequence[str], answers: Sequence[str]) -> str:
        return Counter(answers).most_common(1)[0][0]

    def tally(self, answers: dict[str, int]) -> dict[str, int]:
        """The bars of a chart, from how often each answer was given."""
        return answers

    def shown(self, text: str | None) -> tuple[str | None, tuple[Shown, ...]]:
        """A question's stored text, as the text to show and any sides."""
        return text, ()

    def job_rows(self, rows: pd.DataFrame) -> pd.DataFrame:
        """A dataset's labels, gold or review queue, with each `item` and `label` as a job holds it."""
        return rows

    def dataset_rows(self, results: pd.DataFrame) -> pd.DataFrame:
        """A job's results, with each item named as the dataset names it."""
        return results

    def settings(self, options: Sequence[str] = ()) -> dict[str, object]:
        """What a dataset must save for its runs to read such answers."""
        return {"kind": self.name} | ({"levels": list(options)} if self.has_levels and options else {})
