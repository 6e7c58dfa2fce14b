"""`build_definitions`: everything that a Dagster project needs to correct a lake's labels."""

from collections.abc import Mapping, Sequence
from typing import Any

import dagster as dg

from crowd_pipeline.defs.assets import label_assets
from crowd_pipeline.defs.automation import nightly_schedule, raw_files_sensor
from crowd_pipeline.defs.campaign import answers_sensor
from crowd_pipeline.defs.io_manager import lake_io_manager
from crowd_pipeline.defs.resources import lake_resource
from crowd_pipeline.defs.run_settings import RunSettings
from crowd_pipeline.defs.scope import Scope
from crowd_pipeline.defs.upstream import snapshot_asset
from crowd_pipeline.errors import InputError
from crowd_pipeline.lake import Lake, Outcome, check_name
from crowd_pipeline.lake.storage.layout import LakeLike
from crowd_pipeline.settings import Settings, parse_settings

Upstream = str | Sequence[str] | dg.AssetKey | dg.AssetsDefinition | dg.AssetSpec


def build_definitions(
    lake: LakeLike = None,
    key_prefix: str | Sequence[str] | None = None,
    automation: bool = True,
    *,
    dataset: str | None = None,
    votes: Upstream | None = None,
    features: Upstream | None = None,
    gold: Upstream | None = None,
    settings: Mapping[str, Any] | Settings | None = None,
) -> dg.Definitions:
    """The assets, their job and their resources, ready for `Definitions.merge`.

    No executor or default IO manager is claimed, and every other name starts with `crowd_` and the prefix.

    Args:
        lake: A folder or `s3://` URL. By default `CROWD_PIPELINE_LAKE`, else `./data_lake`.
        key_prefix: Goes before every asset key. Each call within one project needs its own.
        automation: Whether to include the sensors and the nightly schedule.
        dataset: Serve this one dataset, with unpartitioned assets. By default each dataset and noise model
            of the lake is a partition.
        votes: An asset of the project that gives the dataset's votes as a DataFrame. Each of its partitions
            is a batch. Without partitions, each snapshot replaces the last.
        features: The same for the items' features.
        gold: The same for gold labels.
        settings: Settings to save in the dataset with those votes, and again whenever they change here.

    Returns:
        The assets with their checks, the job, the resources and any automation.

    Raises:
        InputError: The lake cannot be opened, a setting is wrong, or upstream assets or settings come
            without `dataset` and `votes`.

    Example:
        >>> labels = build_definitions("lake", "labels", dataset="tickets", votes="ticket_votes")
        >>> defs = dg.Definitions.merge(my_definitions, labels)  # doctest: +SKIP
    """
    given = {"votes": votes, "features": features, "gold": gold}
    upstream = {role: _key(asset) for role, asset in given.items() if asset is not None}
    if upstream and (dataset is None or votes is None):
        raise InputError("Upstream assets need both dataset=, a name to store them under, and votes=.")
    if settings and not upstream:
        raise InputError("settings= needs votes=. A dataset of files keeps its settings in its dataset.toml.")
    saved = parse_settings(settings).model_dump(mode="json", exclude_unset=True)
    prefix = (key_prefix,) if isinstance(key_prefix, str) else tuple(key_prefix or ())
    scope = Scope(Lake.open(lake), prefix, None if dataset is None else check_name(dataset), bool(upstream))

    assets = [*([snapshot_asset(scope, upstream, saved)] if upstream else []), *label_assets(scope)]
    sensors = [answers_sensor(scope), *([] if upstream else [raw_files_sensor(scope)])]
    return dg.Definitions(
        assets,
        jobs=[scope.job],
        resources=resources(scope),
        sensors=sensors if automation else None,
        schedules=[nightly_schedule(scope)] if automation else None,
    )


def resources(scope: Scope, outcome: Outcome | None = None) -> dict[str, Any]:
    return {
        scope.name("settings"): RunSettings(),
        scope.name("lake"): lake_resource(scope, outcome),
        scope.name("io_manager"): lake_io_manager(scope),
    }


def _key(asset: Upstream) -> dg.AssetKey:
    if isinstance(asset, dg.AssetsDefinition | dg.AssetSpec):
        return asset.key
    return dg.AssetKey.from_coercible(asset)
