"""Where a lake keeps what."""

import json
import os
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from upath import UPath

from crowd_pipeline.errors import CrowdPipelineError, InputError
from crowd_pipeline.lake import ledger
from crowd_pipeline.lake.storage import locks
from crowd_pipeline.lake.storage.file_io import FORMAT, check_format, is_local, storage_errors, write_text
from crowd_pipeline.lake.storage.names import Partition, check_name

LAKE = "CROWD_PIPELINE_LAKE"
LEDGER = "CROWD_PIPELINE_LEDGER"
LOCKS = "CROWD_PIPELINE_LOCKS"
DAGSTER_HOME = "CROWD_PIPELINE_DAGSTER_HOME"


@dataclass(frozen=True)
class Lake:
    """A folder or an S3 prefix that holds raw datasets, derived tables and published results."""

    root: UPath

    @classmethod
    def open(cls, url: "LakeLike" = None) -> "Lake":
        """The lake at `url`, else at `CROWD_PIPELINE_LAKE`, else in `./data_lake`. Nothing is written."""
        if isinstance(url, Lake):
            return url
        url = str(url or os.environ.get(LAKE) or "data_lake")
        try:
            if is_local(root := UPath(url)):
                lake = cls(UPath(Path(root.path).expanduser().resolve()))
            else:
                # Other machines write here too, so a remembered listing would be wrong.
                lake = cls(UPath(url.rstrip("/"), use_listings_cache=False))
            lake.check()
        except CrowdPipelineError:
            raise
        except Exception as error:  # An unknown protocol, or one whose client is not installed.
            raise InputError(
                f"Cannot open a lake at {url}: {error}. "
                "Give a folder, or an s3:// URL with the `s3` extra installed."
            ) from None
        return lake

    @property
    def url(self) -> str:
        return str(self.root)

    @property
    def ledger_url(self) -> str:
        """The SQLAlchemy URL of the ledger of jobs and answers."""
        return os.environ.get(LEDGER) or ledger.sqlite_url(
            self._local("ledger.sqlite", LEDGER, "a database URL")
        )

    @property
    def dagster_home(self) -> Path:
        home = os.environ.get(DAGSTER_HOME) or self._local(".dagster", DAGSTER_HOME, "a local folder")
        return Path(home).expanduser().resolve()

    @property
    def has_history(self) -> bool:
        """Whether Dagster has been used on this lake. One on S3 cannot tell without its variable."""
        return self.dagster_home.exists()

    @property
    def cache(self) -> UPath:
        """Holds only what can be made again."""
        return self.root / ".cache"

    def embeddings(self, dataset: str | None) -> UPath:
        """None is for the vectors of studies and of version 0.1, which may be any dataset's."""
        return self.cache / "encoded" / dataset if dataset else self.cache / "embeddings"

    def digests(self, dataset: str) -> UPath:
        return self.cache / "digests" / f"{dataset}.json"

    def raw(self, dataset: str) -> UPath:
        return self.root / "raw" / check_name(dataset)

    def derived(self, asset: str, partition: Partition) -> UPath:
        return self.root.joinpath("derived", asset, partition.dataset, partition.noise_model)

    def results(self, partition: Partition) -> UPath:
        return self.root.joinpath("results", partition.dataset, partition.noise_model)

    def lock(self, name: str, *, wait: bool = True) -> AbstractContextManager[None]:
        """Keep other processes, on any machine, from holding `name`. Without `wait`, may raise `Busy`."""
        where = os.environ.get(LOCKS) or self._local(
            ".locks", LOCKS, "a Postgres URL (or, for one machine, a folder)"
        )
        return locks.hold(where, name, wait=wait)

    def check(self) -> int:
        """Refuse a lake from a newer version. Returns this one's format, or 0 if it is new."""
        marker = self.root / "lake.json"
        try:
            with storage_errors(f"the lake at {self.url}"):
                found = json.loads(marker.read_bytes())["format"]
        except FileNotFoundError:
            return 0
        except NotADirectoryError:
            raise InputError(f"{self.url} is a file, and a lake is a folder. Give another lake.") from None
        except (ValueError, LookupError, TypeError):
            raise CrowdPipelineError(
                f'{marker} is damaged. Restore it; it held {{"format": {FORMAT}}}.'
            ) from None
        check_format(found, f"The lake at {self.url}")
        return int(found)

    def prepare(self) -> None:
        """Call before writing: records the format, so that an older version leaves the lake alone."""
        if self.check() < FORMAT:
            write_text(self.root / "lake.json", json.dumps({"format": FORMAT}) + "\n")

    def _local(self, name: str, variable: str, what: str) -> str:
        if not is_local(self.root):
            raise InputError(f"The lake at {self.url} is not on this machine, so set {variable} to {what}.")
        return (self.root / name).path


LakeLike = Lake | str | os.PathLike[str] | UPath | None
