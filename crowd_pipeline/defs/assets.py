"""The assets, from raw crowd labels to published ones. An asset's parameters are the tables that it reads.

Each table is computed by the stage of the same name in `pipeline/stages/`, which knows nothing of Dagster.
"""

import dagster as dg

from crowd_pipeline.defs import metadata
from crowd_pipeline.defs.resources import OUTCOME_TAG, current_run, plain_failures
from crowd_pipeline.defs.scope import PUBLISHED, Scope
from crowd_pipeline.defs.steps import Events, materialize_table, render_report, report_options, table_options
from crowd_pipeline.lake.results.published import KEPT
from crowd_pipeline.lake.storage.file_io import write_text
from crowd_pipeline.pipeline import ROOTS, Table

Context = dg.AssetExecutionContext


def label_assets(scope: Scope) -> list[dg.AssetsDefinition]:
    """The assets of one scope, which gives them their key prefix, partitions and resources."""

    def materialize(context: Context, **parents: Table) -> Events:
        return materialize_table(current_run(scope, context), context, parents)

    @dg.asset(**table_options(scope, "raw_crowd_labels"))
    def raw_crowd_labels(context: Context) -> Events:
        yield from materialize(context)

    @dg.asset(**table_options(scope, "gold_labels"))
    def gold_labels(context: Context) -> Events:
        yield from materialize(context)

    @dg.asset(**table_options(scope, "item_features"))
    def item_features(context: Context, raw_crowd_labels: Table) -> Events:
        yield from materialize(context, raw_crowd_labels=raw_crowd_labels)

    @dg.asset(**table_options(scope, "aggregated_labels"))
    def aggregated_labels(
        context: Context, raw_crowd_labels: Table, gold_labels: Table, item_features: Table
    ) -> Events:
        yield from materialize(
            context, raw_crowd_labels=raw_crowd_labels, gold_labels=gold_labels, item_features=item_features
        )

    @dg.asset(**table_options(scope, "loss_histories"))
    def loss_histories(
        context: Context,
        raw_crowd_labels: Table,
        gold_labels: Table,
        item_features: Table,
        aggregated_labels: Table,
    ) -> Events:
        yield from materialize(
            context,
            raw_crowd_labels=raw_crowd_labels,
            gold_labels=gold_labels,
            item_features=item_features,
            aggregated_labels=aggregated_labels,
        )

    @dg.asset(**table_options(scope, "clean_noisy_partitions"))
    def clean_noisy_partitions(
        context: Context,
        raw_crowd_labels: Table,
        gold_labels: Table,
        item_features: Table,
        aggregated_labels: Table,
        loss_histories: Table,
    ) -> Events:
        yield from materialize(
            context,
            raw_crowd_labels=raw_crowd_labels,
            gold_labels=gold_labels,
            item_features=item_features,
            aggregated_labels=aggregated_labels,
            loss_histories=loss_histories,
        )

    @dg.asset(**table_options(scope, "augmented_sets"))
    def augmented_sets(
        context: Context,
        raw_crowd_labels: Table,
        gold_labels: Table,
        item_features: Table,
        clean_noisy_partitions: Table,
    ) -> Events:
        yield from materialize(
            context,
            raw_crowd_labels=raw_crowd_labels,
            gold_labels=gold_labels,
            item_features=item_features,
            clean_noisy_partitions=clean_noisy_partitions,
        )

    @dg.asset(**table_options(scope, "corrected_labels"))
    def corrected_labels(
        context: Context,
        raw_crowd_labels: Table,
        gold_labels: Table,
        item_features: Table,
        aggregated_labels: Table,
        loss_histories: Table,
        clean_noisy_partitions: Table,
        augmented_sets: Table,
    ) -> Events:
        yield from materialize(
            context,
            raw_crowd_labels=raw_crowd_labels,
            gold_labels=gold_labels,
            item_features=item_features,
            aggregated_labels=aggregated_labels,
            loss_histories=loss_histories,
            clean_noisy_partitions=clean_noisy_partitions,
            augmented_sets=augmented_sets,
        )

    @dg.asset(**table_options(scope, "worker_quality"))
    def worker_quality(
        context: Context,
        raw_crowd_labels: Table,
        gold_labels: Table,
        item_features: Table,
        corrected_labels: Table,
    ) -> Events:
        yield from materialize(
            context,
            raw_crowd_labels=raw_crowd_labels,
            gold_labels=gold_labels,
            item_features=item_features,
            corrected_labels=corrected_labels,
        )

    @dg.asset(**table_options(scope, "review_queue"))
    def review_queue(
        context: Context,
        raw_crowd_labels: Table,
        gold_labels: Table,
        item_features: Table,
        corrected_labels: Table,
    ) -> Events:
        yield from materialize(
            context,
            raw_crowd_labels=raw_crowd_labels,
            gold_labels=gold_labels,
            item_features=item_features,
            corrected_labels=corrected_labels,
        )

    @dg.asset(
        **scope.asset_options(PUBLISHED),
        deps=[scope.key(name) for name in (*ROOTS, *KEPT)],
        output_required=False,
    )
    def published_labels(context: Context) -> Events:
        """The result that `load_labels` gives, with its report. Trials and held runs do not change it."""
        run = current_run(scope, context)
        with plain_failures():
            outcome = run.outcome(scope.partition(context))
            if published := outcome.publish():
                run.tag({OUTCOME_TAG: "rolled back" if outcome.rolled_back else "published"})
            elif not (published := outcome.previous):
                # With nothing to show, the asset stays missing. Dagster then skips `quality_report`.
                write_text(outcome.report, render_report(outcome))
                key = context.partition_key if scope.partitions else None
                shown = metadata.unpublished(outcome)
                yield dg.AssetObservation(context.asset_key, partition=key, metadata=shown)
                return
        yield dg.MaterializeResult(
            value=published,
            metadata=metadata.published_metadata(published) | metadata.unpublished(outcome),
            data_version=dg.DataVersion(published.id),
        )

    @dg.asset(**report_options(scope))
    def quality_report(
        context: Context,
        raw_crowd_labels: Table,
        item_features: Table,
        clean_noisy_partitions: Table,
        corrected_labels: Table,
        worker_quality: Table,
        review_queue: Table,
    ) -> Events:
        """Can this run's labels be trusted, and what next?"""
        run = current_run(scope, context)
        with plain_failures():
            outcome = run.outcome(scope.partition(context))
            if outcome.rolled_back and outcome.report.exists():  # That page is about the labels that stand.
                page = outcome.report.read_bytes().decode()
            else:
                page = render_report(
                    outcome,
                    raw_crowd_labels=raw_crowd_labels,
                    item_features=item_features,
                    clean_noisy_partitions=clean_noisy_partitions,
                    corrected_labels=corrected_labels,
                    worker_quality=worker_quality,
                    review_queue=review_queue,
                )
        yield dg.MaterializeResult(
            value=page,
            metadata=metadata.report_metadata(outcome),
            data_version=dg.DataVersion(outcome.key),
            tags={OUTCOME_TAG: "trial"} if outcome.is_trial else None,
        )
        run.release()

    return [
        raw_crowd_labels,
        gold_labels,
        item_features,
        aggregated_labels,
        loss_histories,
        clean_noisy_partitions,
        augmented_sets,
        corrected_labels,
        worker_quality,
        review_queue,
        published_labels,
        quality_report,
    ]
