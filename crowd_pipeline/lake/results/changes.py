"""How a result differs from the one before it, and why."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa

from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import some
from crowd_pipeline.ingest.answer_kinds.choice import LONE
from crowd_pipeline.ingest.answer_kinds.pairs import with_pair_names
from crowd_pipeline.kinds import kind_in
from crowd_pipeline.kinds.classes import Class
from crowd_pipeline.lake import ledger
from crowd_pipeline.lake.datasets.dataset import Dataset, title_of
from crowd_pipeline.lake.results.build import Build
from crowd_pipeline.lake.results.published import Published
from crowd_pipeline.lake.storage.table_files import MissingTable
from crowd_pipeline.pipeline import STAGES
from crowd_pipeline.pipeline.questions.stacking import unstack
from crowd_pipeline.pipeline.table import Table
from crowd_pipeline.settings import Settings

SCHEMA = pa.schema(dict.fromkeys(("item", "before", "after"), pa.large_string()))

_COMPARED = ("item", "left", "right", "label", "low", "high")
_INPUTS = {
    "raw_crowd_labels": ("votes", "The votes changed"),
    "gold_labels": ("gold", "The gold labels changed"),
    "item_features": ("features", "The features changed"),
}


@dataclass(frozen=True)
class _Cause:
    what: str
    sentence: str


def compare(previous: Published, build: Build) -> Table:
    """The items of both results whose label differs. The facts count them and give the causes."""
    causes = [
        *_input_causes(previous, build),
        *file_causes(previous, build.dataset),
        *_other_causes(previous, build),
    ]
    return since(previous, build.table("corrected_labels"), causes)


def rolled_back(to: str) -> _Cause:
    return _Cause("rollback", f"Rolled back to {to}.")


def since(previous: Published, labels: Table, causes: list[_Cause]) -> Table:
    facts: dict[str, Any] = {
        "previous_id": previous.id,
        "previous_time": previous.time.isoformat(timespec="seconds"),
        "changed": list(dict.fromkeys(cause.what for cause in causes)),
        "causes": [cause.sentence for cause in causes],
    }
    table = between(previous.table("corrected_labels"), labels)
    return Table(table.rows, facts | dict(table.facts))


def between(before: Table, after: Table) -> Table:
    """The labels that differ between two versions of `corrected_labels`, with facts that count them."""
    old, new = unstack(before), unstack(after)
    compared = [_side_by_side(old[name], new[name]).assign(question=name) for name in new if name in old]
    both = pd.concat(compared) if compared else pd.DataFrame(columns=[*SCHEMA.names, "question", "differs"])
    differ = both[both["differs"].astype(bool)]
    facts = {
        "labels_differ": len(differ),
        "share": len(differ) / max(len(both), 1),
        "items_added": len(after.rows) - len(both),
        "items_removed": len(before.rows) - len(both),
    }
    schema = SCHEMA if LONE in new else SCHEMA.insert(0, pa.field("question", pa.large_string()))
    columns = [pa.array(differ[name].astype(STRING)) for name in schema.names]
    return Table(pa.table(columns, schema=schema), facts)


def _side_by_side(old: Table, new: Table) -> pd.DataFrame:
    """`item, before, after, differs` for the rows of both. A number differs once it leaves its interval."""
    before, after = (
        with_pair_names(table.frame(*(name for name in _COMPARED if name in table.rows.column_names)))
        for table in (old, new)
    )
    before = before[["item", "label"]].astype(STRING).rename(columns={"label": "before"})
    both = before.merge(after.astype({"item": STRING, "label": STRING}), on="item")
    # Across a change of kind, labels are compared as they are written.
    kind = kind_in(new.facts) if old.facts.get("kind") == new.facts.get("kind") else Class()
    differs = kind.changed(both["before"].to_frame("label"), both)
    return both[["item", "before"]].assign(after=both["label"], differs=differs)


def _input_causes(previous: Published, build: Build) -> list[_Cause]:
    causes = []
    for name, (what, sentence) in _INPUTS.items():
        if what == "votes" and previous.manifest.rollback:  # Its table of votes is that of a later result.
            then, now = previous.summary["votes"], build.table("corrected_labels").facts["votes"]
            if then != now:
                causes.append(_Cause(what, f"{sentence}, from {then:,} to {now:,}."))
                continue
        if previous.manifest.tables[name] == build.fingerprint(name):
            continue
        # One file can feed all three roots, so a new fingerprint does not yet mean new content.
        new = build.table(name)
        try:
            old = previous.table(name)
            if _same(old, new, with_parts=name == "item_features"):
                continue
            if len(old.rows) != len(new.rows):
                sentence += f", from {len(old.rows):,} to {len(new.rows):,}"
        except MissingTable:
            sentence = sentence.replace("changed", "may have changed")
        causes.append(_Cause(what, f"{sentence}."))
    return causes


def _same(old: Table, new: Table, with_parts: bool) -> bool:
    """An empty column or a side table that only a later version stores is no change."""

    def plain(rows: pa.Table) -> pa.Table:
        filled = rows.select([name for name in rows.column_names if rows[name].null_count < len(rows)])
        types = (
            each.with_type(each.type.value_type) if pa.types.is_dictionary(each.type) else each
            for each in filled.schema
        )
        return filled.cast(pa.schema(types))

    if len(old.rows) != len(new.rows) or not plain(old.rows).equals(plain(new.rows)):
        return False
    return not with_parts or all(
        name in new.parts and old.parts[name] == new.parts[name] for name in old.parts
    )


def file_causes(previous: Published, dataset: Dataset) -> list[_Cause]:
    """How a dataset's files and bans differ from those that a result was made from."""
    # A file is the same one if its source has since been renamed.
    titles = {name: {"title": title_of(name, entry)} for name, entry in dataset.config.files.items()}
    old, new = [file | titles.get(file["file"], {}) for file in previous.manifest.inputs], dataset.inputs()
    before, after = ({str(file["title"]) for file in files} for files in (old, new))
    earlier = [file | {"refused": None} for file in old]
    edited = {str(file["title"]) for file in new if file | {"refused": None} not in earlier} & before
    groups = {"New files": after - before, "Changed files": edited, "Files no longer in use": before - after}
    causes = [_Cause("files", f"{kind}: {some(sorted(names))}.") for kind, names in groups.items() if names]
    then, now = ({file["refused"] for file in files if "refused" in file} for files in (old, new))
    return causes if then == now else [*causes, _Cause("bans", "A worker was banned, or a ban was lifted.")]


def pending_causes(latest: Published, dataset: Dataset) -> list[_Cause]:
    """What has changed since a result, and counts from the next run."""
    causes = [*file_causes(latest, dataset), *_setting_causes(latest, dataset.settings)]
    position = 0 if latest.partition.simulated else ledger.position(latest.lake.ledger_url, dataset.name)
    if position > latest.manifest.ledger_position:
        causes.append(_Cause("answers", "Its jobs have new or excluded answers."))
    return causes


def _setting_causes(previous: Published, settings: Settings) -> list[_Cause]:
    old = previous.manifest.settings
    differences = [
        f"{key} from {old[key]} to {value}"
        for key, value in settings.model_dump(mode="json").items()
        if old.get(key, value) != value
    ]
    return [_Cause("settings", f"The settings changed: {'; '.join(differences)}.")] if differences else []


def _other_causes(previous: Published, build: Build) -> list[_Cause]:
    causes, old = [], previous.manifest
    if old.rollback:
        causes.append(_Cause("rollback", "The rollback ended."))
    classes = build.table("corrected_labels").facts["classes"]
    if new := [name for name in classes if name not in previous.summary["classes"]]:
        causes.append(_Cause("classes", f"New classes: {some(new)}."))
    causes += _setting_causes(previous, build.settings)
    if stages := [name for name, stage in STAGES.items() if old.versions.get(name) != stage.version]:
        causes.append(_Cause("code", f"The code changed, in {', '.join(stages)}."))
    return causes
