"""Write a result as a training set, without losing anything that was at the path."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

import pandas as pd

from crowd_pipeline.errors import InputError, count, some
from crowd_pipeline.export.card import EarlierCard, card_text, with_checksums
from crowd_pipeline.export.examples import Examples, check_confidence, examples_of
from crowd_pipeline.export.hugging_face import ParquetSplits, config_names, front_matter
from crowd_pipeline.export.splits import Split, split_shares
from crowd_pipeline.features import ReadImage
from crowd_pipeline.ingest.answer_kinds.choice import LONE
from crowd_pipeline.ingest.tables.cells import verbatim
from crowd_pipeline.ingest.writers.backups import back_up, checksum, has_content
from crowd_pipeline.ingest.writers.table_writer import (
    check_output,
    check_writable,
    table_bytes,
    write_whole,
    writing_whole,
)
from crowd_pipeline.lake.ids import are_among
from crowd_pipeline.pipeline.results.provenance import ItemColumns
from crowd_pipeline.pipeline.results.result import Result
from crowd_pipeline.votes import as_text, require_columns


@dataclass(frozen=True)
class Exported:
    """What an export wrote.

    Example:
        >>> from crowd_pipeline import correct_labels
        >>> votes = pd.DataFrame({"item": [1, 1, 2, 2], "worker": ["a", "b"] * 2, "label": list("xxyy")})
        >>> correct_labels(votes).export("train.csv").card.name
        'train.csv.card.md'
    """

    path: Path
    card: Path
    rows: int
    splits: dict[str, int]
    """The rows in each split, if there are splits."""
    left_out: dict[str, int]
    """The labels that were left out, by the reason."""
    notes: list[str]


def training_table(
    result: Result, soft: bool = False, min_confidence: float = 0, split: Split = None
) -> pd.DataFrame:
    """The rows that `Result.export` writes to a file.

    Args:
        result: From `correct_labels`, `load_labels` or `Model.predict`.
        soft: Add a column `p_<class>` with the probability of each class.
        min_confidence: Leave out the labels that are less sure than this.
        split: Shares such as `(80, 10, 10)`, which add the column `split`.

    Returns:
        `item`, the items' own columns, `label, confidence, source`, then any split and probabilities.

    Raises:
        InputError: An argument cannot be used, or no label is left.

    Example:
        >>> from crowd_pipeline import correct_labels
        >>> votes = pd.DataFrame({"item": [1, 1, 2, 2], "worker": ["a", "b"] * 2, "label": list("xxyy")})
        >>> training_table(correct_labels(votes), soft=True).columns.tolist()
        ['item', 'label', 'confidence', 'source', 'p_x', 'p_y']
    """
    check_confidence(min_confidence)
    return _one_table(_sets(result, result.provenance.items(), soft, min_confidence, split_shares(split)))


def _names_folder(path: str | os.PathLike[str]) -> bool:
    """Whether an export to this path is a folder: it has no suffix, ends in a slash, or is one already."""
    return (
        not Path(path).suffix or os.fspath(path).endswith(("/", os.sep)) or Path(path).expanduser().is_dir()
    )


def export_result(
    result: Result,
    path: str | os.PathLike[str],
    soft: bool = False,
    min_confidence: float = 0,
    split: Split = None,
    items: pd.DataFrame | None = None,
) -> Exported:
    """See `Result.export`."""
    check_confidence(min_confidence)
    shares, is_folder, path = split_shares(split), _names_folder(path), Path(path).expanduser()
    card = path / "README.md" if is_folder else path.with_name(f"{path.name}.card.md")
    earlier = EarlierCard.read(card)
    _check_path(path, is_folder, earlier)
    own = result.provenance.items() if items is None else ItemColumns(_checked(items, result))
    sets = _sets(result, own, soft, min_confidence, shares)

    writer = _Writer(card.parent, earlier)
    sizes = {name: sum(int((each.rows["split"] == name).sum()) for each in sets.values()) for name in shares}
    notes = [*own.notes, *(f"No item falls in the split {name}." for name, size in sizes.items() if not size)]
    head = ""
    if is_folder:
        head, unread = _write_folder(writer, sets, [*shares] or ["train"], own.read_image)
        if unread:
            names = some(sorted(Path(name).name for name in unread), 3)
            notes.append(f"Pictures that are missing or broken, and so empty: {len(unread):,} ({names}).")
    else:
        content = table_bytes(_one_table(sets), path.suffix)
        with writer.file(path.name) as stream:
            stream.write(content)

    options = {"soft": bool(soft), "min_confidence": float(min_confidence), "split": shares or None}
    if has_content(card) and not earlier.is_untouched:
        writer.backups.append(back_up(card))
    write_whole(with_checksums(head + card_text(result, sets, options, notes), writer.checksums), card)
    if is_folder:
        writer.remove_stale()
    left_out = sum((Counter(each.left_out) for each in sets.values()), Counter[str]())
    rows = sum(len(each.rows) for each in sets.values())
    return Exported(path, card, rows, sizes, dict(left_out), notes + writer.backups)


class _Writer:
    """Writes over an earlier export's files, and keeps a copy of any that was edited since."""

    def __init__(self, folder: Path, earlier: EarlierCard) -> None:
        self._folder, self._earlier = folder, earlier.checksums
        self.checksums: dict[str, str] = {}
        self.backups: list[str] = []

    @contextmanager
    def file(self, name: str) -> Iterator[IO[bytes]]:
        if has_content(path := self._folder / name) and checksum(path) != self._earlier.get(name):
            self.backups.append(back_up(path))
        with writing_whole(path) as stream:
            yield stream
        self.checksums[name] = checksum(path)

    def remove_stale(self) -> None:
        """Delete the earlier export's splits that this one has not replaced, unless they were edited."""
        for path in self._folder.glob("*/*.parquet"):
            name = path.relative_to(self._folder).as_posix()
            if name not in self.checksums and name in self._earlier and checksum(path) == self._earlier[name]:
                path.unlink()


def _write_folder(
    writer: _Writer, sets: Mapping[str, Examples], splits: list[str], read_image: ReadImage | None
) -> tuple[str, set[str]]:
    """Gives the head of the card, and the pictures that could not be read."""
    files: dict[str, dict[str, str]] = {}
    unread: set[str] = set()
    for question, config in config_names(name for name in sets if len(sets[name].rows)).items():
        parquet, folder = ParquetSplits(sets[question], read_image), config if question else "data"
        files[config] = {split: f"{folder}/{split}.parquet" for split in splits if split in parquet.names}
        for split, name in files[config].items():
            with writer.file(name) as stream:
                parquet.write(split, stream)
        unread |= parquet.unread_pictures
    return front_matter(files, writer.checksums), unread


def _check_path(path: Path, is_folder: bool, earlier: EarlierCard) -> None:
    if not is_folder:
        try:
            check_output(path)
        except InputError as error:
            raise InputError(
                f"{error} For a folder that Hugging Face datasets loads, end it with /."
            ) from None
        return
    check_writable(path / "README.md")
    if not earlier.is_ours and (others := sorted(entry.name for entry in path.glob("[!.]*"))):
        raise InputError(
            f"{path} holds {some(others, 3)}, and is no earlier export. Give a new or empty folder."
        )


def _checked(items: pd.DataFrame, result: Result) -> pd.DataFrame:
    items = require_columns(items, ["item"], "items")
    ids = pd.Index(as_text(items["item"]))
    if ids.has_duplicates:
        raise InputError(
            f"The items have {some(ids[ids.duplicated()].unique())} twice. Keep one row for each."
        )
    rows = result.table("corrected_labels").rows
    labelled = [
        rows[name].to_pandas().dropna() for name in ("item", "left", "right") if name in rows.column_names
    ]
    if not are_among(known := pd.concat(labelled), ids).any():
        raise InputError(
            f"The items have the ids {some(ids, 3)}, and the labels {some(known, 3)}. Use the same ids."
        )
    return items


def _sets(
    result: Result, own: ItemColumns, soft: bool, min_confidence: float, shares: Mapping[str, float]
) -> dict[str, Examples]:
    results = {name: result.question(name) for name in result.summary.get("questions", ())} or {LONE: result}
    sets = {
        name: examples_of(each, own.frame, soft, min_confidence, shares) for name, each in results.items()
    }
    if soft and all(each.probabilities is None for each in sets.values()):
        raise InputError("Numbers and text have no probabilities. Export them without soft labels.")
    if not any(len(each.rows) for each in sets.values()):
        reasons = (f"{count(size)} {why}" for each in sets.values() for why, size in each.left_out.items())
        surest = f" The surest has the confidence {result.labels['confidence'].max():.3g}." * (
            min_confidence > 0
        )
        raise InputError(f"No label is left to export: {', '.join(reasons)}.{surest}")
    return sets


def _one_table(sets: Mapping[str, Examples]) -> pd.DataFrame:
    """Several questions' labels share a column, so they are text there."""
    if LONE in sets:
        return sets[LONE].table()
    tables = []
    for name, examples in sets.items():
        rows = examples.rows.assign(**{c: verbatim(examples.rows[c]) for c in {"label"} & {*examples.rows}})
        tables.append(
            pd.concat(
                [pd.Series(name, rows.index, name="question"), replace(examples, rows=rows).table()], axis=1
            )
        )
    return pd.concat([table for table in tables if len(table)], ignore_index=True)
