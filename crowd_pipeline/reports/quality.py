"""The quality report: can these labels be trusted, and what next?"""

from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crowd_pipeline.features import ReadImage
from crowd_pipeline.pipeline.questions.stacking import is_staged
from crowd_pipeline.pipeline.results.majorities import majorities, picks_of
from crowd_pipeline.pipeline.stages.item_features import item_features
from crowd_pipeline.pipeline.table import Tables
from crowd_pipeline.reports import figures
from crowd_pipeline.reports.pages import templates
from crowd_pipeline.reports.pictures import thumbnail
from crowd_pipeline.reports.questions import question_sections
from crowd_pipeline.reports.report_tables import (
    Rows,
    class_balance,
    confusions,
    corrected_sample,
    judged_workers,
    language_models,
    likeliest_errors,
    measured_shares,
    with_columns,
    workers_to_read,
)
from crowd_pipeline.reports.statistics import krippendorff_alpha
from crowd_pipeline.settings.features import FeatureSettings

PARENTS = (
    "raw_crowd_labels",
    "item_features",
    "clean_noisy_partitions",
    "corrected_labels",
    "worker_quality",
    "review_queue",
)
VERSION = 3
"""Raised whenever the page changes, so that stored reports are made again."""

NEXT_REVIEW = 100
SHOWN_ITEMS = 12
LISTED = 500


def render_quality_report(
    title: str,
    tables: Tables,
    *,
    summary: Mapping[str, Any] | None = None,
    changes: pd.DataFrame | None = None,
    read_image: ReadImage | None = None,
    time: datetime | None = None,
    result_id: str | None = None,
) -> str:
    """One HTML page that needs no other file, no script and no network.

    Args:
        title: The dataset's name.
        tables: Those in `PARENTS`. Without the first three, the sections that need them are left out.
        summary: Adds to the facts of `corrected_labels`: the scores of `scoring.score`, `trial`, `warnings`,
            and `changes` (the facts of `lake.changes.compare`).
        changes: `item, before, after`, for the labels that differ from the previous result's.
        read_image: Opens the items' pictures.
        time: When the result was made. By default, now.
        result_id: That of a published result.
    """
    corrected, workers, queue = (tables[name] for name in PARENTS[3:])
    features = tables.get("item_features") or item_features(None, FeatureSettings())
    split = tables.get("clean_noisy_partitions")
    summary = {**corrected.facts, **(summary or {})}

    def shown(rows: Rows) -> Rows:
        rows = with_columns(rows, features.rows, "text", "image")
        return [row | {"picture": row["image"] and thumbnail(row["image"], read_image)} for row in rows]

    since = summary.get("changes")
    common = {
        "title": title,
        "time": _in_utc(time or datetime.now(UTC)),
        "result_id": result_id,
        "summary": summary,
        "warnings": dict.fromkeys([*features.facts["warnings"], *summary.get("warnings", ())]),
        "since": since,
        "previous_time": since and _in_utc(since["previous_time"]),
        "differences": [] if changes is None else shown(pa.table(changes.head(SHOWN_ITEMS // 2)).to_pylist()),
    }
    if not is_staged(summary):
        sections = question_sections(tables, summary, shown)
        return templates().get_template("questions.html").render(**common, sections=sections)

    picks = picks_of(tables["raw_crowd_labels"], corrected) if "raw_crowd_labels" in tables else None
    led = picks and majorities(picks, corrected)
    confidence = corrected.rows["confidence"].to_numpy()
    loss = figures.loss_curves(split.facts.get("loss_curves", {}) if split else {})
    next_review = queue.rows.slice(0, NEXT_REVIEW)
    unsolvable = corrected.rows.select(["item", "label", "source"]).filter(pc.field("source") == "unsolvable")
    page = templates().get_template("quality.html")
    return page.render(
        **common,
        next_review=len(next_review),
        expected_fixes=next_review["expected_fix"].to_numpy().sum(),
        random_sample=pc.equal(next_review["sample"], "random").to_numpy().sum(),
        doubtful=shown(
            next_review.sort_by([("expected_fix", "descending")]).slice(0, SHOWN_ITEMS // 2).to_pylist()
        ),
        has_votes=picks is not None,
        majorities=led,
        alpha=picks and krippendorff_alpha(picks.item, picks.label, picks.weight),
        balance=class_balance(corrected, LISTED),
        confusions=picks and confusions(picks, corrected, 10 if len(summary["classes"]) > 8 else 6),
        confidence=confidence,
        confidence_chart=figures.confidence_histogram(confidence),
        loss=loss if any(len(points) > 1 for points in loss.lines.values()) else None,
        split=split and split.facts,
        judged=judged_workers(workers, corrected),
        workers=workers_to_read(workers, LISTED),
        models=language_models(workers, LISTED),
        shares=measured_shares(corrected, LISTED),
        issues=shown(likeliest_errors(corrected, SHOWN_ITEMS // 2)),
        worker_facts=workers.facts,
        corrected=shown(corrected_sample(corrected, queue, led.overruled if led else None, SHOWN_ITEMS)),
        unsolvable=shown(unsolvable.slice(0, SHOWN_ITEMS).to_pylist()),
        unsolvable_count=len(unsolvable),
        columns=_by_use(features.facts["columns"]),
    )


def _in_utc(time: datetime | str) -> str:
    return f"{datetime.fromisoformat(str(time)).astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def _by_use(columns: Mapping[str, str]) -> dict[str, list[str]]:
    names = defaultdict(list)
    for name, use in columns.items():
        names[use].append(name)
    return dict(sorted(names.items(), key=lambda entry: entry[0].startswith("unused")))
