"""The workers whom a dataset has banned or erased, as one of its jobs names them."""

from dataclasses import dataclass
from functools import cached_property

from crowd_pipeline.campaign.spec import JobSpec
from crowd_pipeline.lake import Lake
from crowd_pipeline.lake.datasets.config import DatasetConfig, read_config
from crowd_pipeline.lake.datasets.refused_workers import RefusedWorkers, is_erased


@dataclass(frozen=True)
class Bans:
    """Reads the dataset's list when it is first asked. Make a new one to see later bans."""

    lake: Lake
    spec: JobSpec

    @cached_property
    def _config(self) -> DatasetConfig:
        return read_config(self.lake.raw(self.spec.dataset))

    @cached_property
    def _refused(self) -> RefusedWorkers:
        return RefusedWorkers.of(self._config)

    @cached_property
    def names(self) -> frozenset[str]:
        """The banned on this job's platform. Erased workers have no name."""
        prefix = f"{self.spec.platform}:"
        here = (name for name in self._refused if name.startswith(prefix) or ":" not in name)
        return frozenset(name.removeprefix(prefix) for name in here)

    def cover(self, worker: str) -> bool:
        """Whether this worker is banned or erased."""
        return f"{self.spec.platform}:{worker}" in self._refused

    def have_erased(self, worker: str) -> bool:
        """Whether nothing may be stored under this name. A banned worker's answers are kept, for an unban."""
        return is_erased(f"{self.spec.platform}:{worker}", self._config)
