"""What makes one question's tables: every stage for classes, and one step for the other kinds."""

from collections.abc import Sequence
from typing import Protocol

import pandas as pd

from crowd_pipeline.ingest.frames import Question
from crowd_pipeline.kinds import Kind, OneStepKind
from crowd_pipeline.pipeline.questions.one_step_chain import OneStepChain
from crowd_pipeline.pipeline.questions.staged_chain import StagedChain
from crowd_pipeline.pipeline.table import Check, Stage, Table, Tables
from crowd_pipeline.progress import Progress
from crowd_pipeline.settings import Settings


class Chain(Protocol):
    def votes_table(self, name: str, question: Question, settings: Settings, earlier: Table | None) -> Table:
        """`raw_crowd_labels`. `earlier` is the last result's."""

    def gold_table(self, batches: Sequence[pd.DataFrame]) -> Table:
        """`gold_labels`. Of two labels for one item, that of the later batch counts."""

    def check_roots(self, tables: Tables) -> None:
        """Refuse features or gold whose ids are not those of the votes."""

    def compute(self, stage: Stage, tables: Tables, settings: Settings, progress: Progress) -> Table:
        """A later stage's table, from those of its parents."""

    def check(self, name: str, test: Check, table: Table, parents: Tables) -> str | None:
        """What is wrong with a table, or None. `test` is the stage's own check of that name."""


def chain_for(kind: Kind) -> Chain:
    return OneStepChain(kind) if isinstance(kind, OneStepKind) else StagedChain()
