"""The quality report for answers that are not one class, and for several questions."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from crowd_pipeline.ingest.answer_kinds.choice import LONE
from crowd_pipeline.ingest.answer_kinds.pairs import with_pair_names
from crowd_pipeline.kinds import kind_in
from crowd_pipeline.pipeline.questions.stacking import of_question
from crowd_pipeline.pipeline.results.majorities import majorities, picks_of
from crowd_pipeline.pipeline.table import Tables
from crowd_pipeline.reports import figures
from crowd_pipeline.reports.report_tables import Rows, judged_workers
from crowd_pipeline.reports.statistics import krippendorff_alpha

_SHOWN_ITEMS = 6
_LISTED = 200
_WORKER_MEASURES = {
    "skill": "agreement with the other workers, from 0 (chance) to 1",
    "accuracy": "the share of their answers that the model expects to be right",
    "harshness": "how far their answers lie below the labels, on average",
    "error": "how far their answers lie from the labels, on average",
    "missed_ticks": "the share of the tags that apply which they left out",
    "false_ticks": "the share of their ticks that do not apply",
    "side_bias": "how much more often they choose the left than is due",
    "word_error_rate": "their wrong, missing and extra words, as a share of the label's",
}


def question_sections(tables: Tables, summary: Mapping[str, Any], shown: Callable[[Rows], Rows]) -> Rows:
    """What the page says of each question. `shown` adds the items' text and pictures to rows."""
    questions = summary.get("questions", {LONE: summary})
    return [_section(name, own, of_question(tables, name), shown) for name, own in questions.items()]


def _section(
    name: str, summary: Mapping[str, Any], tables: Tables, shown: Callable[[Rows], Rows]
) -> dict[str, Any]:
    corrected, workers = tables["corrected_labels"], tables["worker_quality"].frame()
    measures = {key: meaning for key, meaning in _WORKER_MEASURES.items() if key in workers.columns}
    skill = workers[next(iter(measures))].fillna(np.inf)
    weakest = np.lexsort((skill, workers["reason"].notna(), workers["flag"].isna()))
    queue = tables["review_queue"].rows.slice(0, 10 * _SHOWN_ITEMS).to_pandas()
    led, kind = None, kind_in(summary)
    if kind.is_staged:  # A kind that is fitted in one step has its agreement in its summary.
        picks = picks_of(tables["raw_crowd_labels"], corrected) if "raw_crowd_labels" in tables else None
        alpha = picks and krippendorff_alpha(picks.item, picks.label, picks.weight)
        summary = {**summary, "agreement_statistic": kind.agreement_statistic, "agreement": alpha}
        led = picks and majorities(picks, corrected)
    confidence = corrected.rows["confidence"].to_numpy()
    ranking = corrected.parts.get("scores")
    return {
        "name": name,
        "summary": summary,
        "flagged": int(workers["flag"].count()),
        "judged": judged_workers(tables["worker_quality"], corrected),
        "majorities": led,
        "confidence_meaning": kind.confidence_meaning,
        "measures": measures,
        "workers": _rows(workers.take(weakest[:_LISTED])),
        "confidence": confidence,
        "confidence_chart": figures.confidence_histogram(confidence),
        "doubtful": shown(_rows(with_pair_names(queue.nlargest(_SHOWN_ITEMS, "expected_fix")))),
        "ranking": ranking.slice(0, _LISTED).to_pylist() if ranking else [],
        "ranked": len(ranking) if ranking else 0,
    }


def _rows(frame: pd.DataFrame) -> Rows:
    plain = frame.astype(object).where(frame.notna(), None)
    return [{str(key): value for key, value in row.items()} for row in plain.to_dict("records")]
