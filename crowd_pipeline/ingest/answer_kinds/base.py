"""What the readers need to know of a kind of answer."""

from collections.abc import Mapping, Sequence

import pandas as pd

from crowd_pipeline.ingest.answer_kinds.choice import KindChoice
from crowd_pipeline.ingest.answers.file_answers import FileAnswers
from crowd_pipeline.ingest.reading import Reading
from crowd_pipeline.ingest.tables import FileTable, Texts

Roles = Mapping[str, Sequence[str]]
"""The names under which each column of the votes may come."""


class KindReader:
    """Takes one answer a row as it is typed, which suits a kind that has no reader of its own."""

    has_classes = False
    """Whether the labels name classes, whose spellings are agreed and which a class list can check."""
    has_gold = True
    """Whether a platform's test questions give the whole answer."""
    has_features = True
    """Whether the columns beside the votes describe the item."""
    has_one_row_each = True
    """Whether a worker's second row for an item is a repeat."""

    def shows_in(self, rows: pd.DataFrame, answers: FileAnswers) -> bool:
        """Whether a file's rows are of this kind by their form alone."""
        return False

    def frame_roles(self, table: FileTable, label: str, is_asked: bool) -> Roles | None:
        """The columns of a DataFrame that is of this kind, if they are more than a plain long table's."""
        return None

    def labels(self, labels: Texts, beside: FileTable, choice: KindChoice) -> Texts:
        """Labels that are text, as the kind parses them. `beside` has the other columns."""
        return labels

    def rows(self, rows: pd.DataFrame, answers: FileAnswers, reading: Reading) -> pd.DataFrame:
        """A file's rows with the columns that the kind's votes have."""
        return rows

    def for_users(self, votes: pd.DataFrame) -> pd.DataFrame:
        """The votes of an `Export`, as `correct_labels` takes them."""
        return votes


class ClassReader(KindReader):
    has_classes = True
