"""What the UI shows beside each materialisation."""

import math
import os
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import dagster as dg
import pyarrow as pa

from crowd_pipeline.lake import Outcome, Partition, Published
from crowd_pipeline.lake.results.published import REPORT
from crowd_pipeline.pipeline import Table
from crowd_pipeline.reports.figures import loss_curves

REPORTS_PATH = "/reports"
"""Where `crowd-pipeline ui` serves the reports. A link without a host works on whichever port it has."""
REPORTS_URL = "CROWD_PIPELINE_REPORTS_URL"
"""The address of another server of `derived/quality_report/`."""

_PREVIEW_ROWS = 10
_LONGEST_LIST = 500
_LONGEST_CELL = 200


def table_metadata(outcome: Outcome, asset: str, table: Table) -> dict[str, Any]:
    build = outcome.build
    facts = dict(table.facts) if asset != "corrected_labels" else outcome.summary | _accuracy(outcome.summary)
    shown: dict[str, Any] = {"dagster/row_count": len(table.rows)}
    if "accuracy" in facts:
        facts["accuracy_source"] = "measured on the truth"
    if "median_accuracy" in facts:
        facts["accuracy_basis"] = "not measured: judged against the corrected labels"
    if curves := facts.pop("loss_curves", None):
        shown["loss_curves"] = dg.MetadataValue.md(loss_curves(curves).markdown)
    if len(table.rows):
        shown["preview"] = preview(table.rows)
    if outcome.is_trial:
        shown |= {"trial_settings": dg.MetadataValue.json(build.trial_settings), **_trial_note(outcome)}
    if outcome.rolled_back:
        shown["not_published"] = outcome.rolled_back.rollback_note
    where = {
        "path": dg.MetadataValue.path(str(build.file(asset).path)),
        "reused": asset not in build.computed,
    }
    return _plain(facts) | shown | _nested(facts) | where


def published_metadata(published: Published) -> dict[str, Any]:
    return {
        "published_result": published.id,
        **({"rollback": note} if (note := published.rollback_note) else {}),
        REPORT: _report_link(published.partition, published.manifest.key),
        "dagster/row_count": published.summary["items"],
        **_headline(published.summary),
        "path": dg.MetadataValue.path(str(published.file("corrected_labels").path)),
    }


def unpublished(outcome: Outcome) -> dict[str, Any]:
    """What a trial adds to `published_labels`, beside the result that stands."""
    if not outcome.is_trial:
        return {}
    return _trial_note(outcome) | {"trial_report": _report_link(outcome.build.partition, outcome.key)}


def report_metadata(outcome: Outcome) -> dict[str, Any]:
    return {
        REPORT: _report_link(outcome.build.partition, outcome.key),
        "path": dg.MetadataValue.path(str(outcome.report)),
        **_headline((outcome.rolled_back or outcome).summary),
        **(_trial_note(outcome) if outcome.is_trial else {}),
    }


def column_schema(schema: pa.Schema, descriptions: Mapping[str, str]) -> dg.TableSchema:
    return dg.TableSchema(
        [dg.TableColumn(field.name, _type_name(field.type), descriptions.get(field.name)) for field in schema]
    )


def preview(rows: pa.Table) -> dg.MetadataValue[Any]:
    """The first rows, as a table rather than Markdown, so that users' text stays text."""
    head = rows.slice(0, _PREVIEW_ROWS).select(
        [f.name for f in rows.schema if not pa.types.is_nested(f.type)]
    )
    records = [dg.TableRecord({key: _cell(value) for key, value in row.items()}) for row in head.to_pylist()]
    return dg.MetadataValue.table(records, schema=column_schema(head.schema, {}))


def _report_link(partition: Partition, key: str) -> dg.MetadataValue[Any]:
    base = os.environ.get(REPORTS_URL, REPORTS_PATH).rstrip("/")
    return dg.MetadataValue.url(f"{base}/{quote(partition.dataset)}/{partition.noise_model}/{key}.html")


def _trial_note(outcome: Outcome) -> dict[str, Any]:
    note = f"This run is a trial, and publishes nothing. To publish its labels: `{outcome.publish_command}`."
    return {"not_published": note}


def _headline(summary: Mapping[str, Any]) -> dict[str, Any]:
    keys = ("method", "labels_changed", "majorities_overruled", "ties", "changes")
    facts = {key: summary.get(key) for key in keys} | _accuracy(summary)
    return _plain(facts) | _nested(facts)


def _accuracy(summary: Mapping[str, Any]) -> dict[str, Any]:
    """What the model believes of itself is not shown as an accuracy."""
    estimate = summary["estimated_accuracy"] if summary["accuracy_measured"] else "not measured"
    return {"estimated_accuracy": estimate, "accuracy_basis": summary["accuracy_basis"]}


def _plain(facts: Mapping[str, Any]) -> dict[str, Any]:
    values = {key: _rounded(value) for key, value in facts.items()}
    return {key: value for key, value in values.items() if isinstance(value, str | int | float)}


def _nested(facts: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: dg.MetadataValue.json(_rounded(value))
        for key, value in facts.items()
        if isinstance(value, dict | list) and 0 < len(value) <= _LONGEST_LIST
    }


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_rounded(each) for each in value]
    if isinstance(value, float):
        return round(value, 4) if math.isfinite(value) else None
    return value


def _cell(value: Any) -> Any:
    return value[:_LONGEST_CELL] if isinstance(value, str) else _rounded(value)


def _type_name(kind: pa.DataType) -> str:
    if pa.types.is_nested(kind):
        return f"list of {_type_name(kind.value_type)}"
    if pa.types.is_dictionary(kind) or pa.types.is_string(kind) or pa.types.is_large_string(kind):
        return "string"
    return "float" if pa.types.is_floating(kind) else "int" if pa.types.is_integer(kind) else str(kind)
