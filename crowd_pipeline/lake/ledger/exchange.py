"""The files that pass between a job and the outside, under `jobs/<job>/` in the lake."""

import io
from dataclasses import dataclass

import pandas as pd
from upath import UPath

from crowd_pipeline.lake.layout import Lake
from crowd_pipeline.lake.storage import listing, writing


@dataclass(frozen=True)
class JobFolder:
    lake: Lake
    job: str

    @property
    def path(self) -> UPath:
        return self.lake.root / "jobs" / self.job

    def names(self, prefix: str) -> list[str]:
        return sorted(name for name in listing(self.path) if name.startswith(prefix))

    def put(self, name: str, content: bytes) -> None:
        with writing(self.path / name) as stream:
            stream.write(content)

    def table(self, name: str) -> pd.DataFrame:
        return pd.read_parquet(io.BytesIO((self.path / name).read_bytes()))
