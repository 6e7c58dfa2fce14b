"""What the ledger gives a dataset, as of a position."""

from typing import Any

import pandas as pd
from sqlalchemy import Select, and_, or_, select
from sqlalchemy.orm import Session

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.lake.ledger.schema import SWAPPED, UNSOLVABLE, Answer, DatasetRow, Job, Question, Worker
from crowd_pipeline.votes import latest_gold


def frame(session: Session, query: Select[*tuple[Any, ...]]) -> pd.DataFrame:
    """A query's rows, under its columns' names."""
    rows = session.connection().execute(query)
    # pandas asks each row for two attributes, which SQLAlchemy's rows are slow to deny.
    return pd.DataFrame(list(map(tuple, rows.all())), columns=list(rows.keys()))


def position_of(session: Session, dataset: str) -> int:
    return session.scalar(select(DatasetRow.position).where(DatasetRow.name == dataset)) or 0


def contributions_at(
    session: Session, dataset: str, position: int
) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, Any]]:
    # Read in Python: Postgres refuses to look inside JSON that holds a NUL.
    terms = session.scalar(select(Job.terms).where(Job.dataset == dataset).order_by(Job.id).limit(1))
    kind = terms["spec"].get("answer_kind", "class") if terms else "class"
    answers = frame(
        session,
        select(Question.item, Question.proposed, Question.sample, Job.kind, Job.question, Job.platform)
        .add_columns(Answer.worker, Answer.value, Answer.time, Answer.confidence)
        .add_columns(
            (Answer.note == SWAPPED).label("swapped"), (Worker.excluded <= position).label("excluded")
        )
        .select_from(Answer)
        .join(Job, Job.id == Answer.job_id)
        .join(Question, Question.id == Answer.question_id)
        .join(Worker, and_(Worker.job_id == Answer.job_id, Worker.name == Answer.worker))
        .where(Job.dataset == dataset, Job.kind != "audit", Answer.set_aside.is_(None))
        .where(Answer.position <= position, or_(Answer.withdrawn.is_(None), Answer.withdrawn > position))
        .order_by(Answer.position, Answer.id),
    ).astype(dict.fromkeys(["item", "proposed", "sample", "platform", "worker", "value"], STRING))
    answers["worker"] = answers["platform"] + ":" + answers["worker"]
    excluded = answers["excluded"].eq(True)
    counted = answers[~excluded]
    gold, disputed = _gold(counted[counted["kind"] == "relabel"])
    facts = {
        "ledger_position": position,
        "excluded_workers": sorted(answers.loc[excluded, "worker"].unique()),
        "expert_conflicts": disputed,
    }
    votes = _votes(counted[counted["kind"] != "relabel"])
    return votes, gold, facts | {"answer_kind": kind}


def _votes(answers: pd.DataFrame) -> pd.DataFrame:
    picks = answers["question"] == "choice"
    return (
        answers[["item", "worker"]]
        .assign(
            label=answers["value"].where(picks, answers["proposed"]),
            answer=answers["value"].mask(picks, "pick"),
            time=pd.to_datetime(answers["time"].astype(float), unit="s", utc=True).dt.as_unit("us"),
            confidence=answers["confidence"].astype(float),
            swapped=answers["swapped"].eq(True),
        )
        .reset_index(drop=True)
    )


def _gold(answers: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The experts' last word on each item, and the items on which they differ."""
    given = answers[["item", "value", "sample"]].rename(columns={"value": "label"})
    latest, disputed = latest_gold([given])
    gold = (given if latest is None else latest).reset_index(drop=True)
    solved = gold["label"] != UNSOLVABLE
    origin = solved.map({True: "expert", False: "unsolvable"})
    return gold.assign(label=gold["label"].where(solved), origin=origin).astype(STRING), disputed
