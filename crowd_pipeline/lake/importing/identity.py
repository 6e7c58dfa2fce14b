"""Are new votes about the same items as the gold, features, answers and results that a dataset has kept?"""

from collections.abc import Collection

import pandas as pd

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError, some
from crowd_pipeline.lake import ledger
from crowd_pipeline.lake.datasets.dataset import Dataset, RawFile, role_of
from crowd_pipeline.lake.datasets.inputs import Inputs
from crowd_pipeline.lake.datasets.overlap import votes_in
from crowd_pipeline.lake.ids import are_among
from crowd_pipeline.lake.results.published import Published, latest_result
from crowd_pipeline.lake.storage.layout import Lake
from crowd_pipeline.lake.storage.table_files import MissingTable
from crowd_pipeline.pipeline.inputs.consistency import check_id_spelling

# Unrelated labels have a Cohen's kappa of 0, give or take 1/sqrt(n). Two exports of one project are near 1,
# and two poor crowds on the same items can be near 0.1, which many pairs still tell from 0.
_LEAST_KAPPA = 0.25
_STANDARD_ERRORS = 4
_FEWEST_PAIRS = 30


def check_same_project(lake: Lake, before: Inputs, after: Inputs, named: Collection[str]) -> None:
    """Refuse unrelated votes at a known path, if files that were not `named`, or answers, would apply."""
    name = after.dataset.name
    old, new = ({file.name: file for file in each.dataset.files} for each in (before, after))
    gone = [file for file in before.dataset.of("annotations") if file.name not in new]
    come = [file for file in after.dataset.of("annotations") if file.name not in old]
    if not gone or not come:
        return
    kept = [file.title for file in new.values() if file.name in old and file.name not in named]
    if ledger.position(lake.ledger_url, name):
        kept.append("the answers to its jobs")
    if not kept:
        return
    try:
        earlier = pd.concat(votes_in(before, file) for file in gone)
    except InputError:  # This import may be what fixes it.
        return
    later = pd.concat(votes_in(after, file) for file in come)
    if reason := _difference(earlier, later, _FEWEST_PAIRS):
        raise InputError(
            f"{come[0].title} looks like another project's votes than those of the dataset {name}: {reason}. "
            f"The dataset would apply {', '.join(kept)} to them. Give them a dataset of their own with "
            f"--name. If they do belong here: `crowd-pipeline add {name} {come[0].path} "
            f"--replaces {gone[0].name}`."
        )


def check_same_question(before: Inputs, after: Inputs) -> None:
    """Refuse a `--question` that would put another question's labels in the place of published ones."""
    for new in after.dataset.of("annotations"):
        for old in before.dataset.of("annotations"):
            same_file = old.name == new.name or (old.entry.source and old.entry.source == new.entry.source)
            if not same_file or old.entry.question == new.entry.question or not before.dataset.kept_kinds:
                continue
            try:
                held = [export.question for export in before.exports(old).values()]
            except InputError:  # This import may be what fixes it.
                continue
            if all(held) and held != [export.question for export in after.exports(new).values()]:
                raise InputError(
                    f"The dataset {after.dataset.name} holds the labels for {some(held, 10)}, which those "
                    f"for {new.entry.question!r} would replace. Run {new.title} with a --name of its own for "
                    "this question."
                )


def check_name_reuse(lake: Lake, inputs: Inputs) -> None:
    """Refuse votes that would inherit the results and the jobs' answers of a dataset that was deleted."""
    dataset, name = inputs.dataset, inputs.dataset.name
    last = latest_result(lake, name)
    # A result whose votes all came from jobs has no file that the dataset could descend from.
    if last is None or not last.summary["files"] or _descends_from(dataset, last):
        return
    answered = ledger.position(lake.ledger_url, name) > 0
    overwritten = {file.name for file in dataset.of("annotations")} & {
        file["file"] for file in last.manifest.inputs
    }
    if overwritten and not answered:
        return
    try:
        old = last.table("corrected_labels").frame("item", "majority_label").dropna()
    except MissingTable:
        return
    old = old.rename(columns={"majority_label": "label"}).astype(STRING)
    reason = _difference(old, inputs.votes, 1 if answered else _FEWEST_PAIRS)
    if answered and not are_among(inputs.votes["item"], old["item"]).any():
        reason = "they share no item"
    if reason and answered:
        raise InputError(
            f"The ledger holds the answers to the jobs of an earlier dataset called {name}, and these votes "
            f"look like another project's: {reason}. Give them another name, with --name or as their "
            f"folder's in raw/. If it is the same project, restore its earlier votes and `add` these. "
            f"`crowd-pipeline remove {name}` deletes all that the lake has under the name."
        )
    if reason:
        raise InputError(
            f"The lake holds the results of an earlier dataset called {name}, and these votes look like "
            f"another project's: {reason}. Give them another name, with --name or as their folder's in "
            f"raw/, or delete all that the lake has under the name with `crowd-pipeline remove {name}`."
        )


def check_name_is_free(lake: Lake, name: str) -> None:
    """Refuse a new dataset whose name has answers in the ledger, and no result to compare its votes with."""
    if latest_result(lake, name) is None and ledger.position(lake.ledger_url, name):
        raise InputError(
            f"The ledger holds the answers to the jobs of a deleted dataset called {name}, and they would be "
            f"applied to these votes. Choose another name with --name, restore {lake.raw(name)}, or "
            f"delete those answers with `crowd-pipeline remove {name}`."
        )


def check_ids_of_answers(lake: Lake, inputs: Inputs, files: Collection[RawFile]) -> None:
    """The ledger's answers keep the ids of the votes that these files may be replacing."""
    if files and (position := ledger.position(lake.ledger_url, inputs.dataset.name)):
        votes, gold, _ = ledger.contributions(lake.ledger_url, inputs.dataset.name, position)
        answered = pd.concat([votes["item"], gold["item"]])
        for file in files:
            items = votes_in(inputs, file)["item"]
            check_id_spelling(file.title, items, "the answers to the dataset's jobs", answered)


def _descends_from(dataset: Dataset, result: Published) -> bool:
    """Whether the dataset has, or has retired, one of the files of votes that the result was made from."""
    entries = dataset.config.files
    digests = {file.digest for file in dataset.files} | {entry.sha256 for entry in entries.values()}
    retired = {name for name, entry in entries.items() if not entry.active}
    return any(
        file["sha256"] in digests or file["file"] in retired
        for file in result.manifest.inputs
        if role_of(file["file"]) == "annotations"
    )


def _difference(old: pd.DataFrame, new: pd.DataFrame, fewest: int) -> str | None:
    """Why two tables of labels cannot be about the same items, or None if they may be."""
    old, new = (frame.assign(label=frame["label"].str.lower()) for frame in (old, new))
    pairs = _paired(old, new, fewest)
    before, after = pairs["label_x"], pairs["label_y"]
    if set(old["label"].unique()).isdisjoint(new["label"].unique()):
        renamed = len(pairs) >= _FEWEST_PAIRS and len(pairs.drop_duplicates()) == before.nunique() > 1
        if renamed:
            return None
        return f"they have the classes {some(new['label'].unique(), 3)}, not {some(old['label'].unique(), 3)}"
    if len(pairs) < fewest:
        return None
    agreed = (before == after).mean()
    chance = (before.value_counts(normalize=True) * after.value_counts(normalize=True)).sum()
    least = min(_LEAST_KAPPA, _STANDARD_ERRORS / len(pairs) ** 0.5)
    # Far below chance is no accident either: two classes were swapped.
    if agreed < 1 and abs(agreed - chance) < least * (1 - chance):
        return f"under the same item ids, {agreed:.0%} of the labels agree, where chance gives {chance:.0%}"
    return None


def _paired(old: pd.DataFrame, new: pd.DataFrame, fewest: int) -> pd.DataFrame:
    """Old beside new labels: of each worker's vote if enough are in both, else each item's commonest."""
    if "worker" in old.columns:
        keys = ["item", "worker"]
        pairs = old.drop_duplicates(keys).merge(new.drop_duplicates(keys), on=keys)
        if len(pairs) >= fewest:
            return pairs[["label_x", "label_y"]]
    old, new = (
        frame.value_counts(["item", "label"]).reset_index().drop_duplicates("item") for frame in (old, new)
    )
    return old.merge(new, on="item")[["label_x", "label_y"]]
