"""What the assets share: their declarations, and the events that a table's step reports."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import dagster as dg

from crowd_pipeline.defs import metadata
from crowd_pipeline.defs.resources import OUTCOME_TAG, LakeRun, plain_failures
from crowd_pipeline.defs.scope import PUBLISHED, SNAPSHOT, AssetOptions, Scope
from crowd_pipeline.errors import count
from crowd_pipeline.lake import Outcome, latest_result
from crowd_pipeline.lake.results.build import BrokenInvariant, checks_of, parents_of
from crowd_pipeline.lake.results.outcome import GATES
from crowd_pipeline.lake.results.published import REPORT
from crowd_pipeline.pipeline import ROOTS, STAGES, Table, Tables
from crowd_pipeline.reports import quality
from crowd_pipeline.settings import Settings

Events = Iterator[Any]

_GATED = "corrected_labels"


def table_options(scope: Scope, name: str) -> AssetOptions:
    """The arguments of `dg.asset` that follow from a stage's declaration."""
    stage = STAGES[name]
    checks = {check: f"{check.replace('_', ' ').capitalize()}." for check in checks_of(stage)}
    gates = {gate: Settings.model_fields[gate].description for gate in GATES if name == _GATED}
    # Without partitions of their own, one dataset's checks would overwrite another's.
    with warnings.catch_warnings(action="ignore", category=dg.PreviewWarning):
        specs = [
            dg.AssetCheckSpec(
                check, asset=scope.key(name), description=text, blocking=True, partitions_def=scope.partitions
            )
            for check, text in (checks | gates).items()
        ]
    return scope.asset_options(
        name,
        ins=_inputs(scope, parents_of(name)),
        deps=[scope.key(SNAPSHOT)] if scope.upstream and name in ROOTS else None,
        description=stage.description,
        code_version=str(stage.version),
        kinds={"parquet"},
        metadata={"dagster/column_schema": metadata.column_schema(stage.schema, stage.columns)},
        check_specs=specs,
    )


def report_options(scope: Scope) -> AssetOptions:
    ins, deps = _inputs(scope, quality.PARENTS), [scope.key("gold_labels"), scope.key(PUBLISHED)]
    return scope.asset_options(REPORT, ins=ins, deps=deps, code_version=str(quality.VERSION), kinds={"html"})


def materialize_table(run: LakeRun, context: dg.AssetExecutionContext, parents: Tables) -> Events:
    """Make a table, or take it from the lake, and report it with the result of each check and gate."""
    name = context.asset_key.path[-1]
    with plain_failures():
        outcome = run.outcome(run.scope.partition(context))
        try:
            table = outcome.build.make(name, parents)
        except BrokenInvariant as broken:
            yield from _check_results(outcome, outcome.build.checked[name])
            raise BrokenInvariant(outcome.failure(str(broken))) from None
        gates = outcome.gates() if name == _GATED else {}
        shown = metadata.table_metadata(outcome, name, table)
    tags = {OUTCOME_TAG: "trial"} if outcome.is_trial else {}
    if held := any(gates.values()):
        tags = tags or {OUTCOME_TAG: "held"}
        shown["not_published"] = outcome.why_held()
        run.tag(tags)
    version = dg.DataVersion(outcome.build.fingerprint(name))
    yield dg.MaterializeResult(value=table, metadata=shown, data_version=version, tags=tags)
    yield from _check_results(outcome, outcome.build.checked[name] | gates)
    if held:  # Dagster's own failure for a blocking check gives only its name, which is no use in an alert.
        with plain_failures():
            outcome.check_gates()


def render_report(outcome: Outcome, **tables: Table) -> str:
    """The HTML of a run's report. Without `tables`, it takes those of the run's build."""
    build, summary = outcome.build, outcome.summary
    build.progress("Writing the report", 0, 1)
    notes = []
    if aside := summary["rows"]["set_aside"]:
        reasons = ", ".join(f"{rows:,} {reason}" for reason, rows in aside.items())
        notes.append(f"Set aside, of {count(summary['rows']['read'], 'row')} read: {reasons}.")
    crowd = f" ({build.partition.noise_model} crowd)" if build.partition.simulated else ""
    latest = latest_result(build.lake, build.dataset.name, build.partition.noise_model)
    published = latest if latest and latest.manifest.key == outcome.key else None
    return quality.render_quality_report(
        build.dataset.name + crowd,
        tables or build.tables(quality.PARENTS),
        summary=summary | {"warnings": [*notes, *summary["warnings"]]},
        changes=outcome.changes.frame() if outcome.changes else None,
        read_image=build.dataset.read_image,
        time=published.time if published else None,
        result_id=published.id if published else None,
    )


def _inputs(scope: Scope, names: Iterable[str]) -> dict[str, dg.AssetIn]:
    return {name: dg.AssetIn(scope.key(name)) for name in names}


def _check_results(outcome: Outcome, problems: dict[str, str | None]) -> Iterator[dg.AssetCheckResult]:
    for check, problem in problems.items():
        shown: dict[str, Any] = {"dataset": outcome.build.partition.key}
        if problem and check == "max_changed_share" and outcome.changes:
            shown["changed_labels"] = metadata.preview(outcome.changes.rows)
        yield dg.AssetCheckResult(
            check_name=check,
            passed=problem is None,
            description=problem and outcome.failure(problem),
            metadata=shown,
        )
