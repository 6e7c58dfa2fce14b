"""Work out what erasing a person does to a dataset's raw files and to its jobs' files. Nothing is written."""

import hashlib
import io
import re
import secrets
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

import pandas as pd
from upath import UPath

from crowd_pipeline.errors import InputError, count
from crowd_pipeline.ingest import FORMATS, table_bytes
from crowd_pipeline.lake import ledger
from crowd_pipeline.lake.datasets.config import CONFIG, DatasetConfig, FileEntry, config_text
from crowd_pipeline.lake.datasets.dataset import IMPORTED, RawFile, is_image, open_dataset, role_of
from crowd_pipeline.lake.datasets.gold_files import sheet_marks
from crowd_pipeline.lake.datasets.inputs import Inputs
from crowd_pipeline.lake.datasets.refused_workers import erasure_hash, is_erased, spellings, without_erased
from crowd_pipeline.lake.importing.cutting import Ids
from crowd_pipeline.lake.importing.originals import stored_name
from crowd_pipeline.lake.importing.scrubbing import (
    Scrubbed,
    other_meanings,
    scrub,
    scrub_table,
    without_erased_names,
)
from crowd_pipeline.lake.ledger.exchange import JobFolder
from crowd_pipeline.lake.ledger.receipts import check_ledger
from crowd_pipeline.lake.storage.file_io import file_digest, files_below
from crowd_pipeline.lake.storage.layout import Lake
from crowd_pipeline.lake.workers.roster import Voter, matching, resolve, roster, unknown_worker
from crowd_pipeline.votes.workers import ANONYMOUS, GIVEN

_MADE_UP = re.compile(rf"{GIVEN}|{ANONYMOUS}\d+")
_LEFT_OVER = re.compile(
    r"(annotations|features|gold).*(~|\.bak|\.swp|\.changed)|\..*\.unfinished", re.IGNORECASE
)


@dataclass
class ErasurePlan:
    config: DatasetConfig
    """As it will be. Its hashes say who is erased."""
    put: dict[UPath, bytes] = field(default_factory=dict)
    delete: list[UPath] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)
    """What is done, in sentences."""
    left: list[str] = field(default_factory=list)
    """Where the id stays, in sentences."""


def plan_erasure(lake: Lake, dataset: str, worker: str) -> ErasurePlan:
    """A plan without steps means that the person is erased already."""
    check_ledger(lake, dataset)
    before = Inputs(open_dataset(lake, dataset))
    voters = roster(lake, before)
    names = _names(worker, voters, before.dataset.config)
    plan = ErasurePlan(_with_erased(before.dataset.config, names))
    inputs = Inputs(replace(before.dataset, config=plan.config), earlier=before)
    ids = _ids(names, voters, inputs)

    for file in _listed_files(inputs):
        _plan_file(plan, inputs, file, ids)
    if inputs.dataset.of("annotations") and not any(
        _stays(plan, file) for file in inputs.dataset.of("annotations")
    ):
        raise InputError(
            f"Every vote in the files of {dataset} is {worker}'s, so no dataset would be left. "
            f"Add other workers' votes first, or delete it all with `crowd-pipeline remove {dataset}`."
        )
    _plan_other_files(plan, inputs.dataset.folder, ids)
    if ledger.exists(lake.ledger_url):
        _plan_jobs(plan, lake, dataset)
    if not plan.steps:
        known = (f"{platform}:{worker}" for platform in (*FORMATS, "desk"))
        if any(is_erased(name, before.dataset.config) for name in (worker, *known)):
            return plan
        if not set(names) & set(before.dataset.config.banned):
            raise unknown_worker(dataset, worker, voters)
        plan.steps.append("The ban: now kept without the id.")

    source = plan.config.source and without_erased_names(plan.config.source, plan.config)
    plan.config = plan.config.model_copy(update={"source": source})
    text = _without_comments(config_text(inputs.dataset.folder, plan.config), ids)
    plan.put[inputs.dataset.folder / CONFIG] = text.encode()
    if ids.are_in(text):
        plan.left.append(f"{inputs.dataset.folder / CONFIG} has the id in a path or a setting.")
    return plan


def _names(worker: str, voters: dict[str, Voter], config: DatasetConfig) -> set[str]:
    """Every name that the person goes by."""
    names = resolve(worker, voters)
    if any(_MADE_UP.fullmatch(spellings(name)[-1]) for name in names):
        raise InputError(f"{worker} is no person, but a name made up for votes that came without a worker.")
    # A number alone would stand for that user of every platform.
    meant = {*(name for name in matching(names, voters) if not name.isdigit()), *names}
    joined = (old for old, new in config.workers.items() if new in meant and not old.isdigit())
    return {*meant, *joined, *(each for name in matching(names, voters) for each in voters[name].ids)}


def _ids(names: set[str], voters: dict[str, Voter], inputs: Inputs) -> Ids:
    """The names as files have them. Another platform may use one of them for a worker who stays."""
    dataset = inputs.dataset
    typed = {full: full.partition(":")[2] for voter in voters.values() for full in voter.ids}
    ids = {typed.get(name, name) for name in names}
    namesakes = {own for full, own in typed.items() if not is_erased(full, dataset.config)}
    exports = (export for file in dataset.of("annotations") for export in inputs.exports(file).values())
    return Ids.of(ids, namesakes | other_meanings(exports, ids))


def _with_erased(config: DatasetConfig, names: set[str]) -> DatasetConfig:
    salt = config.erasure_salt or secrets.token_hex(16)
    hashes = sorted({*config.erased, *(erasure_hash(name, salt) for name in names)})
    return without_erased(config.model_copy(update={"erased": tuple(hashes), "erasure_salt": salt}))


def _listed_files(inputs: Inputs) -> Iterator[RawFile]:
    """The files in use, and those that were withdrawn or replaced."""
    dataset = inputs.dataset
    yield from dataset.files
    for name, entry in dataset.config.files.items():
        if not entry.active and (role := role_of(name)) and (path := dataset.folder / name).exists():
            yield RawFile(name, role, path, file_digest(path), entry)


def _stays(plan: ErasurePlan, file: RawFile) -> bool:
    path = file.path
    return path not in plan.delete or any(
        e.original_sha256 == _original(file) for e in plan.config.files.values()
    )


def _original(file: RawFile) -> str:
    return file.entry.original_sha256 or file.digest


def _plan_file(plan: ErasurePlan, inputs: Inputs, file: RawFile, ids: Ids) -> None:
    title = file.title + ("" if file.entry.active else ", which is no longer in use")
    scrubbed = _scrubbed(inputs, file, ids)
    source = file.entry.source and without_erased_names(file.entry.source, plan.config)
    if scrubbed is None and (source, without_erased_names(file.name, plan.config)) == (
        file.entry.source,
        file.name,
    ):
        if ids.are_in_file(file.path.read_bytes(), file.entry.encoding):
            plan.left.append(f"{file.path} has the id outside its votes.")
        return
    marks = tuple(sorted({*plan.config.sheet_marks, *sheet_marks(file)}))
    plan.config = plan.config.model_copy(update={"sheet_marks": marks})
    folder = inputs.dataset.folder
    if scrubbed and scrubbed.content is None:
        plan.delete.append(folder / file.name)
        plan.config = _with_entry(plan.config, file.name, None, None)
        plan.steps.append(
            f"{title}: deleted" + f", with {count(scrubbed.votes, 'vote')}" * bool(scrubbed.votes) + "."
        )
        return

    scrubbed = scrubbed or Scrubbed(file.path.read_bytes(), file.entry, 0)
    assert scrubbed.content is not None
    name = without_erased_names(file.name, plan.config) + scrubbed.suffix
    update: dict[str, object] = {"source": source, "original_sha256": _original(file)}
    if IMPORTED.match(file.name):
        update["sha256"] = digest = hashlib.sha256(scrubbed.content).hexdigest()
        name = stored_name(file.role, digest, IMPORTED.sub("", name).lstrip("."))
    plan.put[folder / name] = scrubbed.content
    plan.delete += [folder / file.name] * (name != file.name)
    plan.config = _with_entry(plan.config, file.name, name, scrubbed.entry.model_copy(update=update))
    plan.steps.append(
        f"{title}: {count(scrubbed.votes, 'vote') if scrubbed.votes else 'the id'} taken out."
        + " The rest is stored as it was read, without the columns and questions that are not in use."
        * bool(scrubbed.suffix)
    )
    if ids.are_in_file(scrubbed.content, file.entry.encoding):
        plan.left.append(f"{folder / name} has the id outside its votes.")


def _scrubbed(inputs: Inputs, file: RawFile, ids: Ids) -> Scrubbed | None:
    if file.role != "annotations":
        return scrub_table(inputs, file, ids)
    try:
        return scrub(inputs, file, ids.distinctive)
    except InputError:
        if file.entry.active:
            raise
    # A broken file was withdrawn. Its votes cannot be told apart, and a number could be anyone's id.
    suspect = ids.all != ids.distinctive or ids.are_in_file(file.path.read_bytes(), file.entry.encoding)
    return Scrubbed(None, file.entry, 0) if suspect else None


def _with_entry(config: DatasetConfig, old: str, new: str | None, entry: FileEntry | None) -> DatasetConfig:
    """The config once the file `old` has become `new`, or has gone."""
    follow = {"replaced_by": new} | ({} if new else {"withdrawn": True})
    files = {
        name: each.model_copy(update=follow) if each.replaced_by == old else each
        for name, each in config.files.items()
        if name != old
    }
    return config.model_copy(update={"files": files | ({new: entry} if new and entry else {})})


def _plan_other_files(plan: ErasurePlan, folder: UPath, ids: Ids) -> None:
    """Delete the copies that an import or an editor has left. A user's other files are only named."""
    for name in files_below(folder):
        path, is_orphan = folder / name, IMPORTED.match(name) and name not in plan.config.files
        if path in plan.delete or path in plan.put or name == CONFIG or is_image(name):
            continue
        if "/" not in name and (is_orphan or _LEFT_OVER.fullmatch(name)):
            could_be_a_number = ids.all != ids.distinctive and not name.startswith(("features", "gold"))
            if could_be_a_number or ids.are_in(name) or ids.are_in_file(path.read_bytes()):
                plan.delete.append(path)
                plan.steps.append(f"{name}, a copy that is not in use: deleted.")
        elif ("/" in name or not role_of(name)) and (ids.are_in(name) or ids.are_in_file(path.read_bytes())):
            plan.left.append(f"{path} has the id, and is no file that we read.")


def _plan_jobs(plan: ErasurePlan, lake: Lake, dataset: str) -> None:
    from crowd_pipeline.lake.ledger import erasure

    steps, left = erasure.describe_erasure(lake, dataset, lambda name: is_erased(name, plan.config))
    plan.steps += steps
    plan.left += left
    for job, platform in erasure.job_platforms(lake, dataset).items():
        folder = JobFolder(lake, job)
        changed = {
            folder.path / name: content
            for name in folder.names("")
            if (content := _job_file(folder, name, f"{platform}:", plan.config)) is not None
        }
        plan.put |= changed
        plan.steps += [f"{job}: taken out of {count(len(changed), 'file')} in jobs/."] * bool(changed)


def _job_file(folder: JobFolder, name: str, prefix: str, config: DatasetConfig) -> bytes | None:
    """A file of answers or of questions without the person, if it has them."""
    if name.endswith(".parquet"):
        rows = folder.table(name)
        theirs = [
            each for each in rows.get("worker", pd.Series()).unique() if is_erased(prefix + each, config)
        ]
        return rows[~rows["worker"].isin(theirs)].to_parquet(index=False) if theirs else None
    if name.startswith("questions-"):
        with suppress(KeyError, ValueError):
            rows = pd.read_csv(io.BytesIO(folder.get(name)), dtype=object, keep_default_na=False)
            others = rows["not_for"].map(
                {cell: _others(cell, prefix, config) for cell in set(rows["not_for"])}
            )
            if not others.equals(rows["not_for"]):
                return table_bytes(rows.assign(not_for=others), ".csv")
    return None


def _others(names: str, prefix: str, config: DatasetConfig) -> str:
    """Names are joined by spaces, and may have some of their own."""
    words = names.split(" ")
    for start in range(len(words)):
        for end in range(start + 1, min(start + 5, len(words) + 1)):
            if is_erased(prefix + " ".join(words[start:end]).lstrip("'"), config):
                return _others(" ".join(words[:start] + words[end:]), prefix, config)
    return names


def _without_comments(text: str, ids: Ids) -> str:
    """TOML without the comments that name the person."""
    import tomlkit

    values, lines = tomlkit.parse(text).unwrap(), text.split("\n")
    for number, line in enumerate(lines):
        for mark in re.finditer("#", line) if ids.are_in(line) else ():
            shorter = [*lines[:number], line[: mark.start()].rstrip(), *lines[number + 1 :]]
            with suppress(ValueError):  # That `#` was inside a string.
                if ids.are_in(line[mark.start() :]) and tomlkit.parse("\n".join(shorter)).unwrap() == values:
                    lines = shorter
                    break
    return "\n".join(lines)
