"""Write outputs without destroying anything, and refuse a bad path before any work."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import pandas as pd

from crowd_pipeline import ingest
from crowd_pipeline.errors import CrowdPipelineError, InputError, some
from crowd_pipeline.ingest.tables import Source
from crowd_pipeline.ingest.writers.backups import back_up, checksum, has_content
from crowd_pipeline.ingest.writers.table_writer import write_whole
from crowd_pipeline.lake import Lake, dataset_names, open_dataset
from crowd_pipeline.lake.datasets.config import FileEntry, read_config
from crowd_pipeline.lake.datasets.dataset import role_of
from crowd_pipeline.lake.datasets.inputs import Inputs
from crowd_pipeline.lake.storage.file_io import file_digest, fingerprint, write_text
from crowd_pipeline.lake.storage.names import is_name
from crowd_pipeline.votes.own_output import names_own_output

_LAKE_FOLDERS = ("raw", "derived", "results")


def check_outputs(outputs: Iterable[Path | None], lake: Lake, inputs: Iterable[Path | None] = ()) -> None:
    """Check the paths of tables. An input is a file, or a folder laid out like a raw dataset."""
    taken = list(inputs)
    for output in filter(None, outputs):
        ingest.check_output(output)
        refuse_taken(output, lake, taken)
        taken.append(output)
        if not _may_hold_work(output):
            continue
        columns = _columns(output)
        if ingest.names_review_sheet(columns):
            raise _refusal(output, "is a review sheet that someone has worked on")
        digest = file_digest(output)
        for dataset, entry in _imported(lake):
            same_path = entry.source is not None and Path(entry.source).resolve() == output.resolve()
            in_use = entry.active and entry.sha256 == digest
            # The path of a file that was once imported may since have been given to our own labels.
            if in_use or (same_path and not names_own_output(columns)):
                raise _refusal(output, f"is a source of the dataset {dataset}")


def write_output(
    table: pd.DataFrame, path: Path, lake: Lake, heading: str = "Output"
) -> list[tuple[str, str]]:
    """Write a table, and give the lines that say so.

    A file that is not as we last left it is copied first.
    """
    content, lines = ingest.table_bytes(table, path.suffix), [(heading, str(path))]
    # Losing this record costs a needless copy and nothing more, so it lives in the cache.
    record, last = lake.cache / "outputs" / fingerprint(str(path.resolve())), None
    with suppress(OSError):
        last = record.read_text(encoding="utf-8")
    if has_content(path) and checksum(path) != last and path.read_bytes() != content:
        advice = " To make corrected labels count, give them with --gold." if "label" in table.columns else ""
        lines.append(("Note", back_up(path) + advice))
    write_whole(content, path)
    with suppress(OSError, CrowdPipelineError):  # The lake may be read-only.
        write_text(record, checksum(path))
    return lines


def check_review_path(
    path: Path, lake: Lake, inputs: Iterable[Path | None] = (), *, being_imported: bool = False
) -> None:
    """A new review sheet takes the place only of one that holds nothing but labels that are in use."""
    ingest.check_review_output(path)
    refuse_taken(path, lake, inputs)
    if not _may_hold_work(path):
        return
    try:
        gold = ingest.read_gold_file(path)
    except InputError as error:
        raise _refusal(path, f"may hold someone's work ({error})") from None
    if gold.sheet is None:
        raise _refusal(path, "is no review sheet")
    if gold.sheet.edits:
        raise _refusal(
            path,
            f"has edits that are not read: {'; '.join(gold.sheet.edits)}",
            "Move each answer to the label column and undo the edits",
        )
    if gold.labels.empty:
        if gold.sheet.edits is None:
            raise _refusal(path, "was edited, though its label column is empty")
    elif not being_imported:
        _require_labels_used(path, lake)


def _require_labels_used(sheet: Path, lake: Lake) -> None:
    digest = file_digest(sheet)
    holders = (name for name, entry in _imported(lake) if entry.active and entry.sha256 == digest)
    for name in holders:
        inputs = Inputs(open_dataset(lake, name))
        for file in inputs.dataset.of("gold"):
            if file.digest != digest:
                continue
            if typos := inputs.labels_set_aside(file):
                raise _refusal(
                    sheet,
                    f"holds labels that are none of the dataset's classes: {some(typos)}",
                    f"Fix or empty them and give it again with --gold {sheet}",
                )
            return
    raise _refusal(sheet, "holds labels that the lake does not have", f"Use them with --gold {sheet}")


def refuse_taken(output: Path, lake: Lake, inputs: Iterable[Path | None] = ()) -> None:
    taken, path = {each.expanduser().resolve() for each in inputs if each}, output.resolve()
    in_folder = path.parent in taken and path.exists() and role_of(path.name)
    in_lake = any(path.is_relative_to(str(lake.root / folder)) for folder in _LAKE_FOLDERS)
    if path in taken or in_folder or in_lake:
        raise InputError(
            f"Writing {output} would overwrite an input, another output or a file of the lake. "
            "Choose another path."
        )


def _may_hold_work(path: Path) -> bool:
    if not has_content(path):
        return False
    return path.suffix.lower() != ".xlsx" or not ingest.is_untouched_sheet(path)


def _columns(path: Path) -> list[str]:
    try:
        source = Source(path)
        # A review sheet need not be its workbook's first sheet.
        sheet = source.table(ingest.names_review_sheet)
        return sheet.columns if sheet else source.columns()
    except InputError as error:
        raise _refusal(path, f"may hold someone's work ({error})") from None


def _imported(lake: Lake) -> Iterator[tuple[str, FileEntry]]:
    """Every file that a dataset of the lake was made from."""
    for name in filter(is_name, dataset_names(lake)):
        with suppress(InputError):
            yield from ((name, entry) for entry in read_config(lake.raw(name)).files.values())


def _refusal(path: Path, reason: str, way: str | None = None) -> InputError:
    ending = f"{way}, or write to another path" if way else "Write to another path"
    return InputError(f"Writing {path} would overwrite a file that {reason}. {ending}.")
