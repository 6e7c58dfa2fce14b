"""Any vendor, by file: a CSV of questions for each round, and answers in any format that we read."""

import hashlib
from collections.abc import Iterable
from typing import ClassVar

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crowd_pipeline.campaign.platforms.base import CANNOT_LABEL, Abilities, Order, Reply
from crowd_pipeline.campaign.platforms.pictures import jpeg_reader
from crowd_pipeline.campaign.running.bans import Bans
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest import ClassList, Reading, read_export, table_bytes
from crowd_pipeline.ingest.tables import FilePath
from crowd_pipeline.kinds.texts import arrow_texts
from crowd_pipeline.lake import Lake
from crowd_pipeline.lake.ledger.exchange import JobFolder


class FilePlatform:
    abilities: ClassVar[Abilities] = Abilities(delivers=True)

    def __init__(self, lake: Lake) -> None:
        self._lake = lake

    def launch(self, order: Order) -> None:
        folder, spec = JobFolder(self._lake, order.job), order.terms.spec
        name = f"questions-{order.round:03}.csv"
        if folder.names(name):
            return
        read, rows = jpeg_reader(self._lake, spec.dataset), []
        for ask in order.asks:
            image = None
            if picture := read(ask.image):
                # Renamed, as a file's name often gives its class away.
                folder.put(image := f"images/{ask.question}.jpg", picture)
            text = ask.text or (None if image else ask.item)
            skip = " ".join(sorted(ask.answered_by | order.excluded)) or None
            rows.append(
                (
                    f"{_stem(order)}-{ask.question}-{order.round}",
                    order.prompt(ask),
                    text,
                    image,
                    ask.answers,
                    skip,
                )
            )
        questions = pd.DataFrame(
            rows, columns=["task", "prompt", "text", "image", "answers_wanted", "not_for"]
        )
        folder.put("options.csv", table_bytes(pd.DataFrame({"option": list(order.choices)}), ".csv"))
        folder.put("guidelines.txt", order.guidelines.encode())
        folder.put(name, table_bytes(questions, ".csv"))

    def stop(self, order: Order) -> None:
        """Nothing goes out by itself, so there is nothing to call back."""

    def retrieve(self, order: Order) -> Iterable[Reply] | pd.DataFrame:
        folder = JobFolder(self._lake, order.job)
        if not (names := folder.names("answers-")):
            return ()
        tables = (folder.table(name).set_axis(["task", "worker", "value"], axis=1) for name in names)
        answers = pd.concat(tables, ignore_index=True).astype(STRING)
        answers["question"] = _task_parts(answers["task"], order)["question"]
        answers["key"] = answers.pop("task") + "/" + answers["worker"]
        # The folder may hold the answers to another job of this name.
        return answers.dropna(subset="question").astype(
            {"question": int, "worker": "category", "value": "category"}
        )

    def receive(self, order: Order, last_question: int, path: FilePath, reading: Reading) -> dict[str, int]:
        """Check a vendor's file and keep its answers. Returns the rows that are none, counted by reason."""
        choices = order.choices
        aliases = [("unsolvable", CANNOT_LABEL)] if CANNOT_LABEL in choices else []
        export = read_export(path, reading, ClassList.of(list(choices), aliases))
        votes, aside = export.votes, export.set_aside
        if len(stray := aside[aside["reason"] == "not in the class list"]):
            raise InputError(
                f"{path.name} has the answers {some(stray['label'].unique())} (first in row "
                f"{stray['row'].iloc[0]}), and the options are {some(choices, 20)}. Correct or empty them."
            )
        tasks = votes["item"].drop_duplicates()
        parts = _task_parts(tasks, order)
        if not (ours := (parts["question"] <= last_question) & (parts["round"] <= order.round)).all():
            raise InputError(
                f"{path.name} answers {some(tasks[~ours])}, which are no tasks of "
                f"{order.job}. Check that it is for this job, or name the column of our `task` with --item."
            )
        bans = Bans(self._lake, order.terms.spec)
        erased = votes["worker"].isin([name for name in votes["worker"].unique() if bans.have_erased(name)])
        counts = aside["reason"].value_counts().to_dict() | {"erased worker": erased.sum()}
        votes = votes[~erased]
        if "time" in votes.columns:
            votes = votes.sort_values("time", kind="stable")
        content = votes[["item", "worker"]].assign(value=votes["label"].map(choices)).to_parquet(index=False)
        folder, ending = (
            JobFolder(self._lake, order.job),
            f"-{hashlib.sha256(content).hexdigest()[:16]}.parquet",
        )
        kept = folder.names("answers-")
        # An old file given again must not undo the corrections of a later one.
        if not any(name.endswith(ending) for name in kept):
            folder.put(f"answers-{len(kept) + 1:05}{ending}", content)
        return {str(reason): int(count) for reason, count in counts.items() if count}


def _task_parts(tasks: "pd.Series[str]", order: Order) -> pd.DataFrame:
    """The `question` and `round` that each task names. They are NaN if it is not one of this job's."""
    pattern = rf"^{_stem(order)}-(?P<question>[1-9]\d{{0,8}})-(?P<round>[1-9]\d{{0,8}})$"
    parts = pa.table(pc.extract_regex(arrow_texts(tasks), pattern).flatten(), ["question", "round"])
    return pd.DataFrame(
        {name: parts[name].cast(pa.int64()).to_numpy() for name in parts.schema.names}, tasks.index
    )


def _stem(order: Order) -> str:
    """Starts with a letter, so that no spreadsheet takes a task for a number or a date."""
    return f"t{order.key[:5]}"
