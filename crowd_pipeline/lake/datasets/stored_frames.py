"""DataFrames as raw files. They are read before they are stored, and then taken exactly."""

import json
from collections.abc import Mapping
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError
from crowd_pipeline.ingest import Export
from crowd_pipeline.ingest.answer_kinds.choice import LONE, KindChoice
from crowd_pipeline.ingest.answer_kinds.pairs import with_pair_names
from crowd_pipeline.ingest.frames import Question, answers_from_frame
from crowd_pipeline.ingest.tables.cells import verbatim
from crowd_pipeline.kinds import kind_named
from crowd_pipeline.lake.datasets.dataset import RawFile, Role
from crowd_pipeline.votes import as_text
from crowd_pipeline.votes.workers import lacks_workers, made_up_workers

_NEEDED = {"annotations": ("item", "worker", "label"), "features": ("item",)}
_OPTIONAL = ("answer", "time", "batch", "confidence", "sample", "origin")
_HEADER = b"crowd_pipeline"
_FORMAT_1_HEADER = b"PANDAS_ATTRS"


def frame_bytes(frame: pd.DataFrame, role: Role) -> bytes:
    """A frame that `ingest.frames` has read, as Parquet. Its ids become text, with their types noted."""
    needed, what = _NEEDED.get(role, ("item", "label")), "votes" if role == "annotations" else role
    frame = frame.reset_index(drop=True).rename(columns=str)
    if role != "features":
        frame = frame[[name for name in (*needed, *_OPTIONAL) if name in frame.columns]]
    stored = frame.assign(**{name: as_text(frame[name]).astype(STRING) for name in needed})
    header = {"id_types": {name: kind for name in needed if (kind := _type_of(frame[name]))}}
    return _parquet(stored, header, what)


def question_bytes(questions: Mapping[str, Question]) -> bytes:
    """Votes that are not one question of classes, as Parquet. All is text, and the kinds are noted."""
    votes = [_votes_as_text(own).assign(question=name) for name, own in questions.items()]
    kinds = {name: own.kind for name, own in questions.items()}
    return _parquet(pd.concat(votes, ignore_index=True), {"kinds": kinds}, "votes")


def answer_bytes(frame: pd.DataFrame, what: str) -> bytes:
    """The gold or truth of such votes, as Parquet, in the columns that a file of it is read into."""
    answers = _as_texts(answers_from_frame(frame, what), "tag", "value", "score", "sample", "origin")
    label = next((name for name in ("label", "value", "score") if name in answers.columns), None)
    if label is None or "item" not in answers.columns:
        raise InputError(f"The {what} need the columns item and label, or for pairs left, right and label.")
    beside = ["value", "score"] if label == "label" else []
    return _parquet(answers.assign(label=answers[label]).drop(columns=beside, errors="ignore"), {}, what)


def exact_bytes(frame: pd.DataFrame, role: Role) -> bytes:
    """What was read from a file of gold, truth or features, as Parquet."""
    return _parquet(frame, {}, role)


def _as_texts(frame: pd.DataFrame, *more: str) -> pd.DataFrame:
    """Lists become JSON, which reads back as the same tags."""
    names = frame.columns.intersection(["question", "item", "left", "right", "worker", "label", *more])
    return with_pair_names(
        pd.DataFrame({name: verbatim(frame[name].reset_index(drop=True)) for name in names})
    )


def _votes_as_text(question: Question) -> pd.DataFrame:
    given = question.votes.reset_index(drop=True)
    votes = _as_texts(given).join(given[given.columns.intersection(list(_OPTIONAL))])
    if (blank := kind_named(question.kind).blank) is not None:
        votes["label"] = votes["label"].fillna(blank)
    return votes.assign(worker=made_up_workers(votes)) if lacks_workers(votes) else votes


def _parquet(stored: pd.DataFrame, header: Mapping[str, object], what: str) -> bytes:
    try:
        rows, stream = pa.Table.from_pandas(stored, preserve_index=False), pa.BufferOutputStream()
        pq.write_table(
            rows.replace_schema_metadata(rows.schema.metadata | {_HEADER: json.dumps(header)}), stream
        )
        return bytes(stream.getvalue())
    except (pa.ArrowException, ValueError) as error:
        raise InputError(f"The {what} cannot be stored: {error}. Give each column one plain type.") from None


def id_types(file: RawFile) -> dict[str, str]:
    """The types of a stored DataFrame's id columns that were not text. Any other file has none."""
    return dict(_header(file).get("id_types", {})) if file.entry.exact else {}


def _header(file: RawFile) -> dict[str, Any]:
    with file.path.open("rb") as stream:
        metadata = pq.read_metadata(stream).metadata or {}
    header = metadata.get(_HEADER) or metadata.get(_FORMAT_1_HEADER, b"{}")
    return dict(json.loads(header))


def read_frame(file: RawFile) -> pd.DataFrame:
    return pd.read_parquet(pa.BufferReader(file.path.read_bytes()))


def frame_exports(file: RawFile, choice: KindChoice) -> dict[str, Export]:
    votes = read_frame(file)
    votes["row"] = votes.index + 1
    if not (kinds := _header(file).get("kinds")):
        return {LONE: _export(votes, choice.known(LONE, votes["label"]) or "class")}
    exports = {}
    for name, kind in kinds.items():
        others = ["question"] if "left" in kind_named(kind).key else ["question", "left", "right", "prompt"]
        rows = votes[votes["question"] == name].drop(columns=others, errors="ignore")
        exports[name] = _export(rows, choice.known(name, rows["label"]) or kind)
    return exports


def _export(votes: pd.DataFrame, kind: str) -> Export:
    blank = votes["label"].isna()
    return Export(
        votes=votes[~blank],
        gold=pd.DataFrame({"item": [], "label": []}, dtype=STRING),
        features=None,
        format="long",
        question=None,
        item_key="item",
        set_aside=votes[blank].assign(reason="blank"),
        respelled={},
        kind=kind,
    )


def _type_of(column: "pd.Series[Any]") -> str | None:
    values = column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else column
    kind = pd.api.types.infer_dtype(values)
    return {"integer": "int64", "floating": "int64", "boolean": "bool"}.get(kind)
