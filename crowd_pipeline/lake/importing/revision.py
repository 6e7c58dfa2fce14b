"""A change to a dataset's raw files. It is checked in memory, and then stored whole or not at all."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from crowd_pipeline.errors import InputError, count, some
from crowd_pipeline.ingest import Reading
from crowd_pipeline.lake.datasets import media
from crowd_pipeline.lake.datasets.batches import batch_notes
from crowd_pipeline.lake.datasets.config import FileEntry, write_config
from crowd_pipeline.lake.datasets.dataset import (
    IMPORTED,
    Dataset,
    RawFile,
    Role,
    check_files,
    in_batch_order,
    scan_lake,
    title_of,
)
from crowd_pipeline.lake.datasets.inputs import Inputs
from crowd_pipeline.lake.datasets.origins import is_gone, lake_place, relocated
from crowd_pipeline.lake.datasets.overlap import share_held
from crowd_pipeline.lake.importing.identity import check_ids_of_answers, check_name_is_free
from crowd_pipeline.lake.importing.originals import Original, source_path, store_media, stored_name
from crowd_pipeline.lake.importing.scrubbing import scrub, without_erased_names
from crowd_pipeline.lake.importing.validation import validate
from crowd_pipeline.lake.storage.file_io import file_digest, remove_drafts
from crowd_pipeline.lake.storage.layout import Lake
from crowd_pipeline.lake.storage.names import Partition, refuse_reserved
from crowd_pipeline.progress import Progress, silent
from crowd_pipeline.settings import parse_settings

_IN_USE = {"withdrawn": False, "left_source": False, "replaced_by": None}
_ONE_OF_A_KIND = ("truth", "classes", "table")


class Revision:
    """Make one with `revising`. Nothing reaches the lake before `commit`."""

    def __init__(self, lake: Lake, name: str, scratch: Callable[[], Path]) -> None:
        self.lake, self._scratch = lake, scratch
        self.before = scan_lake(lake, name)
        self.is_new = not self.before.files and not self.before.config.files
        self.notes: list[str] = []
        """What the revision does, in sentences."""
        self.inputs = Inputs(relocated(self.before, lake))
        self._copies: dict[str, Original] = {}
        self._images: dict[str, media.Find] = {}

    @property
    def dataset(self) -> Dataset:
        """The dataset as it will be."""
        return self.inputs.dataset

    def configure(self, **choices: Any) -> None:
        self._become(config=self.dataset.config.model_copy(update=choices))

    def add(
        self,
        path: Path,
        role: Role,
        reading: Reading | None = None,
        *,
        replaces: str | None = None,
        revive: bool = False,
        as_batch: bool = False,
        frame_from: str | None = None,
        images: media.Find | None = None,
    ) -> RawFile | None:
        """Use a file. New content from a known source replaces the old, and known content changes nothing.

        With `as_batch`, it replaces the old only if it holds most of its rows, and otherwise joins it.
        `revive` takes the file back into use even if it was withdrawn or replaced. `frame_from` is the source
        of a stored DataFrame, whose images only `images` can find.
        """
        original, config = Original.at(path), self.dataset.config
        source = frame_from or str(source_path(path))
        options: dict[str, Any] = reading.model_dump(exclude_none=True) if reading else {}
        if config.erased:
            if not (kept := self._without_erased(original, role, source, options, frame_from is not None)):
                return None
            (original, options), source = kept, without_erased_names(source, config)
        digest, entries = original.digest, self._entries(role)
        same = next((name for name in entries if self._digest(name) == digest), None)
        versions = [name for name, entry in entries.items() if entry.source == source]
        outdated = [name for name in versions if entries[name].active and name != same]
        if same in versions and entries[same].active:
            outdated = []
        if same and not entries[same].active and not (outdated or revive or entries[same].left_source):
            self.notes.append(
                f"{path.name} was withdrawn or replaced, and stays out. `add` would use it again."
            )
            return None

        name = same or stored_name(role, digest, without_erased_names(original.path.name, config))
        known = entries.get(same or (versions[-1] if versions else ""), FileEntry())
        update: dict[str, Any] = {}
        if not same:
            update = {"sha256": digest, "original_sha256": None, "exact": frame_from is not None}
        if not same or not known.active:
            batches = [entry.batch or 0 for entry in self._entries().values()]
            update |= {
                "source": source,
                "added": datetime.now(UTC).replace(microsecond=0),
                "batch": max(batches, default=0) + 1,
            }
        elif frame_from is None and not known.exact and is_gone(known.source):
            known = known.model_copy(update={"source": source})  # The file has only moved.
        entry = known.model_copy(update=update | options | _IN_USE)
        if IMPORTED.match(name) and not any(
            old.name == name and old.digest == digest for old in self.before.files
        ):
            self._copies[name] = original
        if IMPORTED.match(name) and (images or frame_from is None):
            self._images[name] = images or media.beside(path)
        file = self._put(RawFile(name, role, original.path, digest, entry))

        if role in _ONE_OF_A_KIND:
            outdated = [other.name for other in self.dataset.of(role)]
        elif replaces in outdated:
            outdated = []
        elif outdated:
            outdated = self._superseded(outdated, file, as_batch)
        if replaced := [old for old in dict.fromkeys([*outdated, replaces]) if old and old != name]:
            self._replace(replaced, file)
        elif entry != known:
            again = same and known.active
            self.notes.append(f"{file.title} is read with new options." if again else f"Added {file.title}.")
        return file

    def successor(self, path: Path, role: Role) -> str | None:
        """The file in use that took the place of this one, if this one was replaced."""
        entries, digest = self._entries(role), Original.at(path).digest
        held = (each for own, each in entries.items() if digest in (self._digest(own), each.original_sha256))
        name = next((each.replaced_by for each in held), None)
        for _ in entries:  # Bounded, because an edited dataset.toml can hold a cycle.
            if name in entries and entries[name].replaced_by:
                name = entries[name].replaced_by
        return name if name in entries and entries[name].active else None

    def reread(self, file: RawFile, reading: Reading) -> None:
        """Change some of a file's reading options."""
        if self._put(file.with_entry(**reading.model_dump(exclude_none=True))) != file:
            self.notes.append(f"{file.title} is read with new options.")

    def withdraw(self, name: str, left_source: bool = False) -> None:
        self._retire(name, withdrawn=not left_source, left_source=left_source)
        self.notes.append(
            f"{title_of(name, self._entries()[name])} is no longer used. It stays in the lake as {name}."
        )

    def find(self, file: str) -> str:
        """The stored name of the file in use that a user means by a name or a path."""
        used = {name: entry for name, entry in self._entries().items() if entry.active}
        path = source_path(file)
        exact = [name for name, entry in used.items() if file == name or str(path) == entry.source]
        found = exact or [name for name, entry in used.items() if path.name in (name, title_of(name, entry))]
        if len(found) > 1:
            raise InputError(
                f"{self.dataset.name} uses several files called {file}. Name one of {some(found, 20)}."
            )
        if not found:
            titles = some((title_of(name, entry) for name, entry in used.items()), 20)
            raise InputError(f"{self.dataset.name} uses no file called {file}. It uses {titles}.")
        return found[0]

    def commit(
        self,
        noise_model: str | None = None,
        overrides: Mapping[str, object] | None = None,
        progress: Progress = silent,
        check: bool = True,
    ) -> None:
        """Store the revision, if a run with this noise model and these settings could start from it."""
        if self.is_new:
            refuse_reserved(self.dataset.name)
            check_name_is_free(self.lake, self.dataset.name)
        self._gather_images(progress)
        self.configure(lake=lake_place(self.dataset, self.lake))
        dataset, folder = self.dataset, self.dataset.folder
        if check:
            check_files(dataset)
            if dataset.config != self.before.config:
                check_ids_of_answers(self.lake, self.inputs, self._new_batches())
                partition = Partition(dataset.name, noise_model or dataset.noise_models[0])
                progress("Checking the files", 0, 1)
                validate(self.lake, self.inputs, partition, parse_settings(dataset.settings, overrides))
                self._note_batches()
        self.lake.prepare()
        remove_drafts(folder)
        store_media(dataset, progress)
        for name, original in self._copies.items():
            original.copy_to(folder / name)
        if dataset.config != self.before.config:
            write_config(folder, dataset.config)

    def _without_erased(
        self, given: Original, role: Role, source: str, options: dict[str, Any], exact: bool
    ) -> tuple[Original, dict[str, Any]] | None:
        """The file to store in place of the given one, and its entry's values. None if no vote is left."""
        stored_as = without_erased_names(source, self.dataset.config)
        entries, known = self._entries(role), FileEntry()
        for name, entry in entries.items():
            if entry.source == stored_as:
                known = entry
            if given.digest == self._digest(name):
                return given, options
            reads_alike = entry.reading.changed(options) == entry.reading
            if entry.original_sha256 == given.digest and reads_alike and self._is_whole(name):
                return self._spooled(name, (self.dataset.folder / name).read_bytes()), {}
        if role != "annotations":
            return given, options
        entry = FileEntry(**known.reading.changed(options).model_dump(), source=source, exact=exact)
        if not (found := scrub(self.inputs, RawFile(given.path.name, role, given.path, given.digest, entry))):
            return given, options
        self.notes.append(f"Left out of {given.path.name}: {count(found.votes, 'vote')} of erased workers.")
        if found.content is None:
            return None
        values = found.entry.model_dump(include={*Reading.model_fields, "exact"})
        copy = self._spooled(given.path.name + found.suffix, found.content)
        return copy, values | {"original_sha256": given.digest}

    def _is_whole(self, name: str) -> bool:
        path = self.dataset.folder / name
        return path.exists() and file_digest(path) == self._digest(name)

    def _spooled(self, name: str, content: bytes) -> Original:
        (path := self._scratch() / name).write_bytes(content)
        return Original.at(path)

    def _entries(self, role: Role | None = None) -> dict[str, FileEntry]:
        """Every file that the dataset has known, those that were dropped in too."""
        entries = self.dataset.config.files | {file.name: file.entry for file in self.dataset.files}
        return {name: entry for name, entry in entries.items() if name.lower().startswith(role or "")}

    def _digest(self, name: str) -> str | None:
        if digest := self._entries()[name].sha256:
            return digest
        present = (file.digest for file in self.dataset.files if file.name == name)
        return next(present, None) or (
            file_digest(path) if (path := self.dataset.folder / name).exists() else None
        )

    def _superseded(self, versions: list[str], file: RawFile, as_batch: bool) -> list[str]:
        """Which of the files in use from the same source give way to `file`."""
        # Each review sheet holds other items, so one that is saved over the last must not undo that one.
        if file.role == "gold" and self.inputs.is_review_sheet(file):
            return []
        if len(versions) == 1 and not as_batch:
            return versions
        present = {each.name: each for each in self.dataset.files}
        held = [
            name
            for name in versions
            if name not in present or share_held(self.inputs, present[name], file) > 0.5
        ]
        if as_batch and not held:
            self.notes.append(
                f"{file.title} has few or none of the rows that it had before, so its earlier version stays "
                f"in use. To drop that: `crowd-pipeline withdraw {self.dataset.name} {versions[-1]}`."
            )
        return held if held or as_batch else versions[-1:]

    def _new_batches(self) -> list[RawFile]:
        before = {file.name for file in self.before.files}
        return [file for file in self.dataset.of("annotations") if file.name not in before]

    def _note_batches(self) -> None:
        for file in self._new_batches():
            number = self.dataset.of("annotations").index(file)
            self.notes += batch_notes(self.inputs.joined.facts["files"], number)

    def _replace(self, names: list[str], file: RawFile) -> None:
        for name in names:
            self._retire(name, replaced_by=file.name)
        old = self._entries()[names[0]]
        # It takes its forerunner's place, so that the later batches still win.
        self._put(file.with_entry(batch=old.batch))
        what = "its earlier version" if (title := title_of(names[0], old)) == file.title else title
        self.notes.append(f"{file.title} replaces {what}, which stays in the lake.")

    def _put(self, file: RawFile) -> RawFile:
        files = {each.name: each for each in self.dataset.files} | {file.name: file}
        # Files that were dropped in came before this one, and need numbers to stay there.
        for number, each in enumerate(self.before.files, -len(self.before.files)):
            if each.name in files and files[each.name].entry.batch is None and file.entry.batch is not None:
                files[each.name] = files[each.name].with_entry(batch=number)
        entries = {name: each.entry for name, each in files.items() if each.entry != FileEntry()}
        config = self.dataset.config.model_copy(update={"files": self.dataset.config.files | entries})
        self._become(files=in_batch_order(list(files.values())), config=config)
        return file

    def _retire(self, name: str, **why: object) -> None:
        self.configure(files=self.dataset.config.files | {name: self._entries()[name].model_copy(update=why)})
        self._become(files=tuple(file for file in self.dataset.files if file.name != name))

    def _become(self, **changes: Any) -> None:
        self.inputs = Inputs(replace(self.dataset, **changes), earlier=self.inputs)

    def _gather_images(self, progress: Progress) -> None:
        for file in self.dataset.of("annotations", "features", "table"):
            if (find := self._images.get(file.name)) is None:
                continue
            before = media.read_index(file, self.dataset)
            paths = list(before)
            if file.entry != self.before.config.files.get(file.name):
                progress(f"Reading {file.title}", 0, 1)
                paths = media.image_paths(self.inputs.features_in(file))
            if paths:
                index, files = media.gather(paths, find, before)
                self._become(incoming={**self.dataset.incoming, **files})
                self._put(file.with_entry(media=index))


@contextmanager
def revising(lake: Lake, name: str) -> Iterator[Revision]:
    """Lock a dataset's raw files, and give a `Revision` of them. The dataset need not exist yet."""
    with lake.lock(f"{lake.raw(name).name}__raw"), ExitStack() as folders:
        yield Revision(lake, name, lambda: Path(folders.enter_context(TemporaryDirectory())))
