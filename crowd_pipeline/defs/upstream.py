"""The asset that takes a project's own votes, features and gold into the lake."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import dagster as dg
import pandas as pd

from crowd_pipeline.defs.resources import DATASET_TAG, current_run, plain_failures
from crowd_pipeline.defs.scope import SNAPSHOT, Scope
from crowd_pipeline.errors import InputError
from crowd_pipeline.lake.importing.partitioned_frames import Parts, import_partitioned

_SOURCE = "Dagster assets"
# Read by Dagster's IO managers for files, which otherwise fail on a week that was never materialised.
_SOME_PARTITIONS = {"allow_missing_partitions": True}


def snapshot_asset(
    scope: Scope, upstream: Mapping[str, dg.AssetKey], settings: Mapping[str, Any]
) -> dg.AssetsDefinition:
    """`upstream` names the project's assets that give the `votes`, and maybe `features` and `gold`."""

    @dg.asset(
        **scope.asset_options(SNAPSHOT),
        ins={role: dg.AssetIn(key, metadata=_SOME_PARTITIONS) for role, key in upstream.items()},
    )
    def raw_dataset(context: dg.AssetExecutionContext, **values: Any) -> dg.MaterializeResult[Any]:
        """The upstream assets' rows, stored in the lake: a batch for each partition, or else one snapshot."""
        assert scope.dataset is not None
        current_run(scope, context).tag({DATASET_TAG: scope.dataset})
        with plain_failures():
            frames = {role: _frames(context, role, key, values[role]) for role, key in upstream.items()}
            dataset = import_partitioned(scope.lake, scope.dataset, _SOURCE, frames, settings, _local_image)
        shown: dict[str, Any] = {f"{role}_rows": _rows(given) for role, given in frames.items()}
        shown |= {
            "batches": len(dataset.of("annotations")),
            "path": dg.MetadataValue.path(str(dataset.folder)),
        }
        return dg.MaterializeResult(metadata=shown, data_version=dg.DataVersion(dataset.fingerprint))

    return raw_dataset


def _frames(
    context: dg.AssetExecutionContext, role: str, asset: dg.AssetKey, value: Any
) -> pd.DataFrame | Parts:
    """For several partitions, an IO manager gives a dict or one table. For one, it gives the bare value."""
    if context.job_def.asset_layer.get(asset).is_partitioned:
        keys = context.asset_partition_keys_for_input(role)
        if value is None or (len(keys) == 1 and not isinstance(value, Mapping)):
            value = dict.fromkeys(keys, value)
        if isinstance(value, Mapping):
            return {key: None if value.get(key) is None else _checked(asset, value[key]) for key in keys}
    return _checked(asset, value)


def _checked(asset: dg.AssetKey, value: object) -> pd.DataFrame:
    if not isinstance(value, pd.DataFrame):
        given = f"The asset {asset.to_user_string()} gives a {type(value).__name__}"
        raise InputError(f"{given}, and must give a pandas DataFrame.")
    return value


def _rows(given: pd.DataFrame | Parts) -> int:
    return (
        sum(len(each) for each in given.values() if each is not None)
        if isinstance(given, Mapping)
        else len(given)
    )


def _local_image(path: str) -> bytes:
    return Path(path).expanduser().read_bytes()
