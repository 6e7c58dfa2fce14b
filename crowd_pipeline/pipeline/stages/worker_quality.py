"""How good each worker is, and which to look at."""

import numpy as np
import pyarrow as pa

from crowd_pipeline.arrays import Ints
from crowd_pipeline.diagnostics.model_agreement import compare_with_people
from crowd_pipeline.diagnostics.worker_flags import flag_workers
from crowd_pipeline.diagnostics.worker_skill import main_confusions, worker_skill
from crowd_pipeline.features import Features
from crowd_pipeline.models.auto import Teaching, fit_auto
from crowd_pipeline.models.candidates import Probabilities
from crowd_pipeline.pipeline.columns import TEXT, codes, joined, names, read_probabilities
from crowd_pipeline.pipeline.inputs.problem import ROOTS, Problem
from crowd_pipeline.pipeline.inputs.stage_inputs import problem_of, stream
from crowd_pipeline.pipeline.stages.corrected_labels import probabilities_of
from crowd_pipeline.pipeline.table import Stage, Table, Tables
from crowd_pipeline.progress import Progress
from crowd_pipeline.settings import Settings
from crowd_pipeline.settings.method import MethodSettings

MODEL_COLUMNS = {
    "agreement": "For a language model: how often its vote matches a person's.",
    "agreement_low": "The lower end of that share's 95% interval.",
    "agreement_high": "Its upper end.",
    "people_agreement": "How often two people's votes match on the model's items.",
    "agrees": "Whether the model agrees with people as well as they do with each other.",
}

STAGE = Stage(
    name="worker_quality",
    description="Each worker's accuracy with a 95% interval, main confusions, and any flag with its reason.",
    version=2,
    schema=pa.schema(
        {
            "worker": TEXT,
            "votes": pa.int64(),
            **dict.fromkeys(("accuracy", "accuracy_low", "accuracy_high"), pa.float64()),
            **dict.fromkeys(("confusions", "flag", "reason"), TEXT),
            **dict.fromkeys(MODEL_COLUMNS, pa.float64()),
            "agrees": TEXT,
        }
    ),
    parents=(*ROOTS, "corrected_labels"),
    reads=(MethodSettings,),
    columns={
        "worker": "The worker's id.",
        "votes": "Their votes.",
        "accuracy": "The share of their votes that the model expects to be right.",
        "accuracy_low": "The lower end of its 95% interval.",
        "accuracy_high": "Its upper end.",
        "confusions": "Their commonest mistakes.",
        "flag": "random, one answer, inverted or copies.",
        "reason": "Why they are flagged, or cannot be judged.",
        **MODEL_COLUMNS,
    },
)


def compute(tables: Tables, settings: Settings, progress: Progress) -> Table:
    return tabulate(problem_of(tables, settings), tables["corrected_labels"], settings)


def tabulate(problem: Problem, corrected: Table, settings: Settings) -> Table:
    votes, is_model = problem.votes, problem.is_model
    if not votes.n_workers:
        return STAGE.skipped("There are no votes.")
    posterior, copy_of = _judged_by(problem, corrected, settings)
    judged = votes
    if is_model.any() and not is_model.all():
        # A model is judged on the items that people saw.
        seen = (votes.of_workers(~is_model).per_item > 0) | (problem.gold >= 0)
        judged = votes.reweighted(votes.weight * seen[votes.item])
    skill = worker_skill(judged, posterior)
    flags, reasons = flag_workers(votes, skill, copy_of, peers=is_model if is_model.all() else ~is_model)
    worker, true, picked, times = main_confusions(judged, posterior.labels)
    phrase = (names(votes.classes, true), " as ", names(votes.classes, picked), " (", pa.array(times), ")")
    models = compare_with_people(votes, is_model)
    compared = (models.agreement, models.low, models.high, models.among_people)
    columns = [
        pa.array(votes.workers),
        votes.per_worker,
        *(values.round(4) for values in (skill.accuracy, skill.low, skill.high)),
        joined(worker, votes.n_workers, *phrase),
        flags,
        reasons,
        *(pa.array(values.round(4), from_pandas=True) for values in compared),
        models.verdicts,
    ]
    facts = {
        "workers": votes.n_workers,
        "flagged": sum(flag is not None for flag in flags),
        "median_accuracy": float(np.median(skill.accuracy)),
    }
    return Table(STAGE.table(columns, facts).rows.sort_by("worker"), facts)


def _judged_by(problem: Problem, corrected: Table, settings: Settings) -> tuple[Probabilities, Ints]:
    """What workers are judged against, in which models have no say beside people; and the copies."""
    votes, parts = problem.votes, corrected.parts
    if "copies" not in parts:
        # Vote shares would call a worker right wherever they voted alone, so judge by the model of `auto`.
        nothing = Features(votes.items, ()), Teaching.none(votes.n_items)
        fit = fit_auto(votes, *nothing, problem.is_model, stream(STAGE, settings))
        return (fit.by_people or fit.opinion.decided).with_gold(problem.gold), fit.copy_of
    copy_of = codes(votes.workers, parts["copies"]["copy_of"])
    if "by_people" in parts:
        return read_probabilities(parts["by_people"], votes.n_classes).with_gold(problem.gold), copy_of
    return probabilities_of(corrected), copy_of
