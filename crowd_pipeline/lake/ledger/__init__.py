"""The ledger: jobs, questions, answers, costs and accounts, in SQLite or Postgres.

This module is what the pipeline reads. It loads SQLAlchemy only when there is a ledger to open.
"""

from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd

from crowd_pipeline.dtypes import STRING

ACCOUNT = "account:"
"""Begins a desk account's name in a job, which keeps it apart from the ids that links bring."""

SQLITE = "sqlite:///"


def sqlite_url(path: str) -> str:
    """A `%` or `?` in a folder's name must not be read as part of the URL's syntax."""
    return SQLITE + path.replace("%", "%25").replace("?", "%3F")


def exists(url: str) -> bool:
    """False for a SQLite ledger that nothing has written to yet. A server is taken to have one."""
    return not url.startswith(SQLITE) or Path(unquote(url.removeprefix(SQLITE).partition("?")[0])).exists()


def position(url: str, dataset: str) -> int:
    """A number that grows whenever what the ledger gives this dataset changes, and is 0 before that."""
    if not exists(url):
        return 0
    from crowd_pipeline.lake.ledger.database import open_ledger
    from crowd_pipeline.lake.ledger.snapshot import position_of

    with open_ledger(url).read() as session:
        return position_of(session, dataset)


def contributions(url: str, dataset: str, position: int) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, Any]]:
    """The votes and gold that jobs had given a dataset at a position, and facts about them.

    Votes are `item, worker, label, answer, time, confidence, swapped`, less those of excluded workers and of
    audits. A worker's name begins with their platform, as in `model:NAME`. Gold is `item, label, sample,
    origin`, one row an item: the latest expert's. A position always reads the same.

    The facts name the `answer_kind`.
    """
    if position == 0:
        votes = pd.DataFrame(
            columns=["item", "worker", "label", "answer", "time", "confidence", "swapped"], dtype=STRING
        )
        return votes, pd.DataFrame(columns=["item", "label", "sample", "origin"], dtype=STRING), {}
    from crowd_pipeline.lake.ledger.database import open_ledger
    from crowd_pipeline.lake.ledger.snapshot import contributions_at

    with open_ledger(url).read() as session:
        return contributions_at(session, dataset, position)
