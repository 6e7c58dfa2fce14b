"""Stores the assets' values in the lake, and hands them to other assets."""

from collections.abc import Callable
from typing import Any, get_args, get_origin

import dagster as dg

from crowd_pipeline.defs.resources import LakeRun, current_run, plain_failures
from crowd_pipeline.defs.scope import PUBLISHED, Scope
from crowd_pipeline.lake import Partition, find_result
from crowd_pipeline.lake.results.published import REPORT
from crowd_pipeline.lake.storage.file_io import write_text
from crowd_pipeline.pipeline import STAGES, Model, Result, Table

_VIEWS = {
    PUBLISHED: "labels",
    "corrected_labels": "labels",
    "worker_quality": "workers",
    "review_queue": "review",
}


class LakeIOManager(dg.IOManager):
    """Writes a table as Parquet and the report as HTML. An input gets a `Result`, `Model` or DataFrame."""

    def __init__(self, run: LakeRun) -> None:
        self._scope, self._run = run.scope, run

    def handle_output(self, context: dg.OutputContext, obj: Any) -> None:
        with plain_failures():
            if (asset := context.asset_key.path[-1]) in STAGES:
                self._run.outcome(self._scope.partition(context)).build.store(asset, obj)
            elif asset == REPORT:
                write_text(self._run.outcome(self._scope.partition(context)).report, obj)

    def load_input(self, context: dg.InputContext) -> Any:
        asset, wanted = context.asset_key.path[-1], context.dagster_type.typing_type
        with plain_failures():
            if wanted is Table:
                return self._run.outcome(self._scope.partition(context)).build.table(asset)
            partitions = self._partitions(context)
            if len(partitions) != 1 or get_origin(wanted) is dict:
                wanted = get_args(wanted)[1] if get_origin(wanted) is dict else Any
                return {each.key: self._published(each, asset, wanted) for each in partitions}
            if asset not in self._run.materialised():
                return self._published(partitions[0], asset, wanted)
            if (outcome := self._run.outcome(partitions[0])).rolled_back:
                return self._published(partitions[0], asset, wanted)
            return _view(asset, wanted, outcome.result, outcome.build.table)

    def _published(self, partition: Partition, asset: str, wanted: Any) -> Any:
        """What stands: never a table of a trial, or one that was held or rolled back."""
        published = find_result(self._scope.lake, partition.dataset, noise_model=partition.noise_model)
        if asset == REPORT and wanted not in (Result, Model):
            return str(published.report)
        return _view(asset, wanted, published.result, published.table)

    def _partitions(self, context: dg.InputContext) -> list[Partition]:
        if self._scope.dataset:
            return [Partition(self._scope.dataset)]
        return [Partition.parse(key) for key in context.asset_partition_keys]


def _view(asset: str, wanted: Any, result: Callable[[], Result], table: Callable[[str], Table]) -> Any:
    if wanted is Result:
        return result()
    if wanted is Model:
        return result().model
    return getattr(result(), _VIEWS[asset]) if asset in _VIEWS else table(asset).frame()


def lake_io_manager(scope: Scope) -> dg.IOManagerDefinition:
    @dg.io_manager(required_resource_keys={scope.name("lake")}, description=LakeIOManager.__doc__)
    def manager(context: dg.InitResourceContext) -> LakeIOManager:
        return LakeIOManager(current_run(scope, context))

    return manager
