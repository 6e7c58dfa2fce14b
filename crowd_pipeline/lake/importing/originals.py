"""Put copies of users' files into a dataset's folder, without ever overwriting what is there."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from upath import UPath

from crowd_pipeline.errors import InputError
from crowd_pipeline.lake.datasets.dataset import Dataset, Role
from crowd_pipeline.lake.storage.file_io import file_digest, listing, writing
from crowd_pipeline.progress import Progress


@dataclass(frozen=True)
class Original:
    """A user's file, as it was when it was first looked at."""

    path: Path
    stamp: tuple[int, int]
    digest: str

    @classmethod
    def at(cls, path: Path) -> Self:
        if not path.is_file():
            raise InputError(f"There is no file at {path}. Check the path.")
        return cls(path, _stamp(path), file_digest(path))

    def copy_to(self, copy: UPath) -> None:
        if copy.exists():
            if (digest := file_digest(copy)) == self.digest:
                return
            # Someone edited the copy, and their edit is not ours to lose.
            copy.fs.mv(copy.path, f"{copy.path}.{digest[:8]}.changed")
        with writing(copy) as stream, self.path.open("rb") as original:
            shutil.copyfileobj(original, stream, 1 << 20)
            if _stamp(self.path) != self.stamp:
                raise InputError(
                    f"{self.path} changed while it was being imported. Run again once it is written."
                )


def stored_name(role: Role, digest: str, name: str) -> str:
    """The end of the name is kept, because the readers go by it."""
    ending = re.sub(r"[^\w.-]+", "-", name.removeprefix(f"{role}."), flags=re.ASCII)
    return f"{role}.sha-{digest[:12]}.{ending[-80:].strip('.')}"


def source_path(path: str | Path) -> Path:
    """The one name of a source. A link such as `latest.csv` stays itself, whatever it points to today."""
    path = Path(path).expanduser().absolute()
    return path.resolve() if path.name in ("", "..") else path.parent.resolve() / path.name


def store_media(dataset: Dataset, progress: Progress) -> None:
    stored = listing(dataset.folder / "media") if dataset.incoming else {}
    new = [path for path in dataset.incoming if path.removeprefix("media/") not in stored]
    for number, path in enumerate(new):
        progress("Importing images", number, len(new))
        with writing(dataset.folder / path) as stream:
            stream.write(dataset.read_media(path))


def _stamp(path: Path) -> tuple[int, int]:
    stat = path.stat()
    return stat.st_size, stat.st_mtime_ns
